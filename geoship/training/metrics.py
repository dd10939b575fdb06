"""Average precision as COCO defines it, and precision and recall at a threshold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from geoship.detect.boxes import SCORE, iou

IOU_LEVELS = np.linspace(0.5, 0.95, 10)
MOST_PER_IMAGE = 100


@dataclass(frozen=True)
class Metrics:
    """Precision, recall and F1 are at an IoU of 0.5, for scores of `confidence` and above."""

    ap50: float
    ap50_95: float
    precision: float
    recall: float
    f1: float
    confidence: float


def _hits(found: NDArray, truth: NDArray) -> NDArray:
    """Whether each detection, best first, claims a ship at each IoU level: (10, n)."""
    hits = np.zeros((len(IOU_LEVELS), len(found)), bool)
    overlaps = iou(found[:, None], truth[None])
    free = np.ones((len(IOU_LEVELS), len(truth)), bool)
    for index in np.flatnonzero((overlaps >= IOU_LEVELS[0]).any(1)):
        open_overlaps = overlaps[index] * free
        hit = hits[:, index] = open_overlaps.max(1) >= IOU_LEVELS
        free[hit, open_overlaps.argmax(1)[hit]] = False
    return hits


def measure(
    detections: Sequence[NDArray], truths: Sequence[NDArray], confidence: float | None = None
) -> Metrics:
    """Score each image's detections. Without a `confidence`, choose one by F1."""
    best = [d[np.argsort(-d[:, SCORE], kind="stable")[:MOST_PER_IMAGE]] for d in detections]
    scores = np.concatenate([[], *(found[:, SCORE] for found in best)])
    if not len(scores):
        return Metrics(0, 0, 0, 0, 0, 0.5 if confidence is None else confidence)
    order = np.argsort(-scores, kind="stable")
    scores = scores[order]
    true = np.hstack([_hits(*pair) for pair in zip(best, truths, strict=True)])[:, order].cumsum(1)
    recall = true / max(sum(len(truth) for truth in truths), 1)
    precision = true / np.arange(1, len(scores) + 1)
    envelope = np.pad(np.maximum.accumulate(precision[:, ::-1], 1)[:, ::-1], ((0, 0), (0, 1)))
    average = [
        curve[np.searchsorted(reached, np.linspace(0, 1, 101))].mean()
        for curve, reached in zip(envelope, recall, strict=True)
    ]
    f1 = 2 * precision[0] * recall[0] / np.maximum(precision[0] + recall[0], 1e-12)
    if confidence is None:
        # F1 has a broad and noisy top, whose middle is steadier than its highest point.
        near_best = scores[f1 >= f1.max() - 0.01]
        confidence = float(near_best[0] + near_best[-1]) / 2
    kept = int((scores >= confidence).sum())
    p, r, f = (float(curve[kept - 1]) if kept else 0.0 for curve in (precision[0], recall[0], f1))
    return Metrics(float(average[0]), float(np.mean(average)), p, r, f, confidence)
