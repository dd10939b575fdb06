"""Augmentations of brightness: other seas, other sensors, and the ways that users export."""

import cv2
import numpy as np
from numpy.typing import NDArray

from geoship.simulate.sea import sea_texture, smooth_noise, speckle

BANK_PX = 768


class Radiometry:
    """Alters images that are scaled to a clutter level of 1, and keeps them at about that."""

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng(seed)
        shape = (BANK_PX, BANK_PX)
        self.speckles = [
            speckle(rng, shape, looks, blur_px)
            for looks in (1, 2, 4.4, 4.4, 10)
            for blur_px in (0, 0.6, 0.9)
        ]

    def speckle(self, rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray:
        """A piece of ready-made speckle, which is far cheaper than drawing it anew."""
        bank = self.speckles[rng.integers(len(self.speckles))]
        top, left = (rng.integers(BANK_PX - size + 1) for size in shape)
        return bank[top : top + shape[0], left : left + shape[1]]

    def sea(self, rng: np.random.Generator, shape: tuple[int, int]) -> NDArray:
        """Simulated sea, at times with a slick, rain, a step between swaths or interference."""
        texture = sea_texture(rng, shape, rng.uniform(0, 1.1) ** 2)
        if rng.random() < 0.15:
            slick = (3 * smooth_noise(rng, shape, rng.uniform(15, 80))).clip(-1, 1)
            texture *= rng.uniform(1.2, 2) ** (slick + 0.5)
        if rng.random() < 0.1:  # Rain cells: bright and mottled, with soft edges.
            cells = (smooth_noise(rng, shape, rng.uniform(40, 120)) - 0.5).clip(0, 1)
            texture *= 1 + rng.uniform(0.4, 1.2) * cells * (1 + 0.2 * smooth_noise(rng, shape, 9))
        if rng.random() < 0.1:
            texture[:, rng.integers(shape[1]) :] *= rng.uniform(0.6, 1.7)
        if rng.random() < 0.08:  # Radio interference: streaks that are long in range.
            rows, cols = shape
            streaks = cv2.resize(smooth_noise(rng, (rows, 3), rng.uniform(1, 5)), (cols, rows))
            texture *= 1 + rng.uniform(0.3, 1.5) * streaks.clip(0)
        return texture * self.speckle(rng, shape)

    def resample_speckle(self, rng: np.random.Generator, ratio: NDArray, zoom: float) -> NDArray:
        """Give back the speckle that shrinking averaged away, and sometimes dim the ships."""
        if rng.random() < 0.2:
            # A higher noise floor: what cross-polarisation or a stronger wind does to contrast.
            scene = cv2.blur(ratio, (2, 2)) * rng.uniform(0.3, 0.8)
            return _level_like(np.hypot(scene, self.speckle(rng, ratio.shape)), ratio)
        if rng.random() < (0.6 if zoom < 0.7 else 0.1):
            return ratio * (1 + rng.uniform(0.3, 0.9) * (self.speckle(rng, ratio.shape) - 1))
        return ratio

    def restretch(self, rng: np.random.Generator, ratio: NDArray, plain: bool) -> NDArray:
        """Another mapping to pixel values. Only `plain`, large ships survive the harshest."""
        choice = rng.random()
        if choice < 0.25:
            ratio = _level_like(ratio ** np.float32(rng.uniform(0.6, 1.4)), ratio)
        elif choice < 0.31:  # Thermal noise subtracted, or the darkest pixels cut off.
            ratio = _level_like(np.sqrt((ratio**2 - rng.uniform(0.2, 0.9)).clip(0)), ratio)
        elif choice < 0.38:  # An 8-bit stretch that saturates.
            ratio = np.minimum(ratio, rng.uniform(2.5, 10))
        elif choice < 0.52 and plain:
            ratio = _percentile_stretch(rng, ratio)
        elif choice > 0.94:
            ratio = _despeckled(rng, ratio, 1.2 if plain else 0.7)
        return ratio * np.float32(np.exp(rng.normal(0, 0.17)))


def smoothed(rng: np.random.Generator, ratio: NDArray) -> NDArray:
    """With little speckle left, by a filter or by many looks, and somewhat off its level."""
    if rng.random() < 0.25:
        ratio = _despeckled(rng, ratio, 12)
    else:
        ratio = _level_like(ratio ** np.float32(rng.uniform(0.01, 0.8)), ratio)
    return ratio * np.exp(rng.uniform(-0.4, 0.9))


def _despeckled(rng: np.random.Generator, ratio: NDArray, most_px: float) -> NDArray:
    """As after a speckle filter or a resampling to finer pixels."""
    sigma = np.exp(rng.uniform(np.log(0.5), np.log(most_px)))
    return cv2.GaussianBlur(ratio, (0, 0), sigma)


def _percentile_stretch(rng: np.random.Generator, ratio: NDArray) -> NDArray:
    """A viewer's default on open sea: the speckle fills the range, and ships are just white."""
    values = np.log(ratio + 0.01) if rng.random() < 0.5 else ratio
    sea = values[(ratio > 0) & (ratio < 2.5)][::3]
    if len(sea) < 0.25 * ratio.size:
        return ratio
    low, high = np.quantile(sea, [0.02, rng.uniform(0.97, 0.999)]).tolist()
    return _level_like(((values - low) / (high - low + 1e-3)).clip(0, 1), ratio)


def _level_like(changed: NDArray, original: NDArray) -> NDArray:
    sea = (original[::3, ::3] > 0) & (original[::3, ::3] < 2.5)
    if sea.sum() < 30:
        return changed
    after = float(changed[::3, ::3][sea].mean())
    return changed * (max(float(original[::3, ::3][sea].mean()), 0.5) / max(after, 0.2))
