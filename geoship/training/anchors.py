"""Anchors by k-means, with 1 - IoU as the distance (Redmon and Farhadi 2017)."""

import numpy as np
from numpy.typing import NDArray

from geoship.detect.decode import ANCHORS_PER_CELL, STRIDES


def kmeans_anchors(sizes: NDArray) -> NDArray:
    """Anchors (strides, 3, 2), smallest first, for boxes of these widths and heights (n, 2)."""
    count = len(STRIDES) * ANCHORS_PER_CELL
    ordered = sizes[np.argsort(sizes.prod(1))].astype(float)
    anchors = ordered[((np.arange(count) + 0.5) * len(ordered) / count).astype(int)]
    for _ in range(100):
        shared = np.minimum(ordered[:, None], anchors).prod(-1)
        nearest = (shared / (ordered.prod(1)[:, None] + anchors.prod(1) - shared)).argmax(1)
        for index in np.unique(nearest):
            anchors[index] = ordered[nearest == index].mean(0)
    return anchors[np.argsort(anchors.prod(1))].reshape(len(STRIDES), ANCHORS_PER_CELL, 2)
