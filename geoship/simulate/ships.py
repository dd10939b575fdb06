"""Ships as a radar sees them: a hull of scatterers, with side lobes and azimuth smear."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from geoship.detect.boxes import hull_corners


@dataclass(frozen=True)
class Ship:
    """A ship in pixels. Its angle runs from +x toward +y."""

    x: float
    y: float
    length_px: float
    width_px: float
    angle_deg: float = 0.0
    contrast: float = 10.0
    """The hull's typical amplitude over that of the sea."""

    @property
    def corners(self) -> NDArray:
        hull = np.array([[self.length_px, self.width_px, math.radians(self.angle_deg)]])
        return hull_corners(np.array([[self.x, self.y]]), hull)[0]

    @property
    def box(self) -> NDArray:
        """The upright box of the echo, which the radar's blur makes a pixel larger."""
        angle = math.radians(self.angle_deg)
        cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
        # The rounded bow and stern leave the hull's corners empty.
        half_x = max(self.length_px * cos + 0.5 * self.width_px * sin, self.width_px) / 2 + 0.7
        half_y = max(self.length_px * sin + 0.5 * self.width_px * cos, self.width_px) / 2 + 0.7
        return np.array([self.x - half_x, self.y - half_y, self.x + half_x, self.y + half_y])

    @property
    def reach_px(self) -> int:
        """How far from the centre the echo extends."""
        return math.ceil(self.length_px / 2) + 20

    def alongside(self, gap_px: float) -> "Ship":
        """A twin, moored beside this ship."""
        angle, step = math.radians(self.angle_deg), self.width_px + gap_px
        x, y = self.x - step * math.sin(angle), self.y + step * math.cos(angle)
        return Ship(x, y, self.length_px, self.width_px, self.angle_deg, self.contrast)


def echo_power(ship: Ship, rng: np.random.Generator) -> NDArray:
    """The ship's power over that of the sea, on a square about the pixel of its centre."""
    offsets = np.arange(-ship.reach_px, ship.reach_px + 1, dtype=np.float32) + 0.5
    x, y = offsets - np.float32(ship.x % 1), offsets[:, None] - np.float32(ship.y % 1)
    cos, sin = math.cos(math.radians(ship.angle_deg)), math.sin(math.radians(ship.angle_deg))
    along, across = np.abs(x * cos + y * sin), np.abs(y * cos - x * sin)
    taper = 1 - rng.uniform(0, 0.7) * np.minimum(2 * along / ship.length_px, 1) ** 4
    hull = (ship.length_px / 2 - along + 0.5).clip(0, 1)
    hull *= (taper * ship.width_px / 2 - across + 0.5).clip(0, 1)
    glints = np.exp(rng.uniform(0.2, 1.5) * rng.standard_normal(hull.shape, np.float32))
    power = cv2.GaussianBlur(hull * glints, (0, 0), rng.uniform(0.3, 0.8))
    power *= ship.contrast**2 * hull.sum() / (power.sum() + 1e-9)

    distance = np.abs(np.arange(-18, 19, dtype=np.float32))
    smear = np.exp(-distance / rng.uniform(1.5, 5))[:, None] * 10 ** rng.uniform(-4, -2)
    lobes = (10 ** rng.uniform(-3, -1.3) / (1 + distance) ** 1.5)[None]
    peaks = np.where(power > 0.6 * power.max(), power, 0)
    streaks = sum(
        cv2.filter2D(source, -1, kernel.astype(np.float32))
        for source, kernel in ((power, smear), (peaks, lobes), (peaks, lobes.T))
    )
    return power + streaks * rng.standard_gamma(3, hull.shape, np.float32) / 3


def add_ship(amplitude: NDArray, ship: Ship, rng: np.random.Generator, sea_level: float) -> None:
    """Add the part of a ship's echo that falls on a float image."""
    power = echo_power(ship, rng)
    top, left = math.floor(ship.y) - ship.reach_px, math.floor(ship.x) - ship.reach_px
    view = amplitude[max(top, 0) : max(top + len(power), 0)]
    view = view[:, max(left, 0) : max(left + len(power), 0)]
    part = power[max(-top, 0) :, max(-left, 0) :][: view.shape[0], : view.shape[1]]
    view[:] = np.sqrt(view**2 + sea_level**2 * part.clip(0))
