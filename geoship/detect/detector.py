"""Run a back end over chips of any shapes, and get one candidate box per object."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from geoship.detect.backend import Backend
from geoship.detect.decode import decode
from geoship.detect.model import Model
from geoship.detect.suppress import vote, without_astride


@dataclass(frozen=True)
class Detector:
    backend: Backend
    model: Model
    least_score: float
    most_boxes: int | None = None
    """For each chip. With a low `least_score`, a weak model would give a box in every cell."""

    def __call__(self, chips: Sequence[NDArray]) -> list[NDArray]:
        """The detections in each grey chip, in that chip's pixels."""
        by_shape = defaultdict(list)
        for index, chip in enumerate(chips):
            by_shape[chip.shape].append(index)
        found: dict[int, NDArray] = {}
        anchors, strides = self.model.anchors, self.model.recipe.network.strides
        for (rows, cols), indices in by_shape.items():
            size = max(self.backend.batch_px // (rows * cols), 1)
            for start in range(0, len(indices), size):
                batch = indices[start : start + size]
                maps = self.backend(np.stack([chips[index] for index in batch])[:, None])
                # Anchors that score under the threshold still help to place a box.
                decoded = decode(maps, anchors, strides, self.least_score / 2)
                found.update(zip(batch, decoded, strict=True))
        voted = (vote(found[index], self.least_score) for index in range(len(chips)))
        return [without_astride(boxes[: self.most_boxes]) for boxes in voted]
