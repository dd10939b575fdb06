"""Score a detector on labelled images."""

from collections.abc import Sequence

from numpy.typing import NDArray

from geoship.detect.boxes import BOX
from geoship.detect.clutter import contrast, pad_to_cells, to_grey
from geoship.detect.decode import decode
from geoship.detect.suppress import Method, soft_nms
from geoship.training.datasets import Sample

LEAST_SCORE = 0.02


def detect_in(samples, backend, anchors, method="hard"):
    found = []
    for sample in samples:
        chip = to_grey(pad_to_cells(contrast(sample.image)))
        boxes = decode(backend(chip[None, None]), anchors, LEAST_SCORE)[0]
        boxes[:, BOX] = boxes[:, BOX].clip(0, sample.image.shape[::-1] * 2)
        found.append(soft_nms(boxes, LEAST_SCORE, method))
    return found
