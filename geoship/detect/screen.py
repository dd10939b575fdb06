"""A cheap test that keeps empty sea from the network.

A cell passes when its brightest spot stands further above the clutter level than the
brightest spots of the cells round it do. That follows the sea's spread as well as its level.
"""

import numpy as np
from numpy.typing import NDArray

from geoship.detect.clutter import CELL_PX, local_quantile, shrink

PEAK_FACTORS = (1.9, 2.2)
"""How many times the usual excess a 2 x 2 or a 4 x 4 mean must reach."""
SURE_CONTRAST = 6.0
"""A 2 x 2 mean of this many times the level passes, however rough its surroundings."""


def cell_statistics(amplitude: NDArray) -> NDArray:
    """Each cell's mean, largest 2 x 2 mean and largest 4 x 4 mean: (3, rows, columns)."""
    half = shrink(amplitude, 2)
    quarter = shrink(half, 2)
    means = shrink(quarter.astype(np.float32), CELL_PX // 4)
    return np.stack([means, _maxima(half, CELL_PX // 2), _maxima(quarter, CELL_PX // 4)])


def _maxima(image: NDArray, side: int) -> NDArray:
    maxima = image.reshape(-1, side, image.shape[1]).max(1)
    while side > 1:  # Halving is many times faster than reducing a short last axis.
        maxima, side = np.maximum(maxima[:, ::2], maxima[:, 1::2]), side // 2
    return maxima


def salience(peaks: NDArray, level: NDArray, whole: NDArray) -> NDArray:
    """How much each cell stands out. It passes the screen at 1."""
    result = peaks[0] / (SURE_CONTRAST * level)
    for peak, factor in zip(peaks, PEAK_FACTORS, strict=True):
        usual = local_quantile(np.where(whole, peak, np.nan))
        excess = np.fmax(usual - level, 0.1 * level)
        result = np.maximum(result, (peak - level) / (factor * excess))
    return result
