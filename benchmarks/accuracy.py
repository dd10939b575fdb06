"""The figures of the model card that `geoship eval` doesn't give: hulls, and false alarms."""

import numpy as np
import scenes
from common import parser

from geoship.detect.backend import load_backend
from geoship.detect.boxes import HULL, SCORE, hull_of, iou
from geoship.detect.model import open_model
from geoship.machine import cores
from geoship.training.datasets import Sample, read_split
from geoship.training.evaluate import detect_in

data = parser(__doc__).parse_args().data
model = open_model("geoship-n")
backend = load_backend(model, "cpu", cores())


def detect(samples: list[Sample]) -> list[np.ndarray]:
    found = detect_in(samples, backend, model)
    return [boxes[boxes[:, SCORE] >= model.confidence] for boxes in found]


samples, pairs = read_split(data / "ssdd", "test"), []
for sample, boxes in zip(samples, detect(samples), strict=True):
    for box, hull in zip(sample.boxes, hull_of(sample.corners), strict=True):
        overlaps = iou(box, boxes)
        if hull[0] > 20 and overlaps.max(initial=0) >= 0.5:
            pairs.append((hull, boxes[overlaps.argmax(), HULL]))
labelled, measured = np.moveaxis(pairs, 1, 0)
length, width = np.median(np.abs(measured[:, :2] / labelled[:, :2] - 1), 0)
turn_deg = np.median(np.abs((np.degrees(measured - labelled)[:, 2] + 90) % 180 - 90))
print(f"{len(pairs)} hulls: length {length:.1%}, width {width:.1%}, direction {turn_deg:.1f} deg")

views = [
    Sample(np.ascontiguousarray(np.rot90(side, turns)))
    for tile in scenes.real_sea(data)
    for side in (tile, tile.T)
    for turns in range(4)
]
print(f"false alarms on {len(views)} views of held-out sea: {sum(map(len, detect(views)))}")
