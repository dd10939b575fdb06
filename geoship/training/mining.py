"""The places in the training images where a model errs, which it is then shown more often."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from geoship.detect.boxes import BOX, SCORE, iou
from geoship.training.datasets import Sample
from geoship.training.metrics import best_of, hits_of

HARMLESS_SCORE, SURE_SCORE = 0.2, 0.65
"""A false alarm errs by its score above the first, and a ship by its score below the second."""
GOOD_IOU = 0.6
LARGEST_ERROR = 0.3
"""Larger errors count no more, since the largest are often the labels' own."""


def mistakes_in(found: Sequence[NDArray], samples: Sequence[Sample], indices: NDArray) -> NDArray:
    """Rows of a box, its image's index and the size of the error."""
    rows = []
    for boxes, sample, index in zip(map(best_of, found), samples, indices, strict=True):
        false = boxes[~hits_of(boxes, sample.boxes)[0][0]]
        fits = iou(sample.boxes[:, None], boxes) >= GOOD_IOU
        scores = (fits * boxes[:, SCORE]).max(1, initial=0)
        errors = np.append(false[:, SCORE] - HARMLESS_SCORE, SURE_SCORE - scores)
        places = np.vstack([false[:, BOX], sample.boxes])
        table = np.column_stack(
            [places, np.full(len(places), index), errors.clip(0, LARGEST_ERROR)]
        )
        rows.append(table[errors > 0])
    return np.vstack(rows)
