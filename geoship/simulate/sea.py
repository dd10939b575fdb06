"""Speckle and sea texture, as float32 amplitudes with a mean near 1."""

import cv2
import numpy as np
from numpy.typing import NDArray


def smooth_noise(rng: np.random.Generator, shape: tuple[int, int], grain_px: float) -> NDArray:
    """Roughly standard normal noise whose features are `grain_px` across."""
    coarse = [int(size / grain_px) + 3 for size in shape]
    noise = rng.standard_normal(coarse, np.float32)
    return cv2.resize(noise, shape[::-1], interpolation=cv2.INTER_CUBIC)


def speckle(
    rng: np.random.Generator, shape: tuple[int, int], looks: float = 4.4, blur_px: float = 0.6
) -> NDArray:
    """Speckle of so many looks, correlated as in a product whose pixels oversample it."""
    if not blur_px:
        amplitude = np.sqrt(rng.standard_gamma(looks, shape, np.float32))
        return amplitude / amplitude.mean()
    power = np.zeros(shape, np.float32)
    for _ in range(round(2 * looks)):
        power += cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), blur_px) ** 2
    amplitude = np.sqrt(power)
    return amplitude / amplitude.mean()


def sea_texture(rng: np.random.Generator, shape: tuple[int, int], roughness: float) -> NDArray:
    """Wind patches and swell. A `roughness` of 0 is flat, and 1 is a gale."""
    wind = smooth_noise(rng, shape, rng.uniform(60, 200))
    waves = smooth_noise(rng, shape, rng.uniform(3, 12))
    return np.exp(roughness * (0.25 * wind + 0.15 * waves))


def land_texture(rng: np.random.Generator, shape: tuple[int, int]) -> NDArray:
    """Fields and ridges, strewn with bright buildings."""
    relief = np.exp(0.3 * smooth_noise(rng, shape, 40) + 0.3 * smooth_noise(rng, shape, 6))
    towns = (rng.random(shape, np.float32) < 0.01) & (smooth_noise(rng, shape, 80) > 0.8)
    return relief + cv2.GaussianBlur(25 * towns.astype(np.float32), (0, 0), 0.9)
