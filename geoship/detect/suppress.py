"""Soft-NMS (Bodla et al. 2017) at a cost that grows with the boxes, not with their square."""

import heapq
import math
from collections import defaultdict
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from geoship.detect.boxes import BOX, HULL, SCORE, areas, centres, intersection, iou, sizes

Method = Literal["linear", "gaussian", "hard"]
GAUSSIAN_SIGMA = 0.3
VOTING_IOU = 0.65
ABREAST_WIDTHS, BLUR_PX = 0.65, 2.0
NESTED_SHARE = 0.8
SAME_HULL_OVERLAP = 0.6
ASTRIDE_SCORE = 0.85


def overlap(best: NDArray, others: NDArray) -> NDArray:
    """How much other boxes look like views of the best one's ship: their IoU, amended.

    The upright boxes of two ships that lie abreast on a slant overlap although their hulls
    don't. A box on one part of a ship, or astride two ships, has a low IoU with theirs, yet
    is no other ship.
    """
    shared, area, other_areas = intersection(best, others), areas(best), areas(others)
    plain = shared / np.maximum(area + other_areas - shared, 1e-12)
    nested = shared > NESTED_SHARE * np.minimum(area, other_areas)
    length, width, angle = best[HULL]
    cos, sin = math.cos(angle), math.sin(angle)
    along, across = np.abs((centres(others) - centres(best)) @ ((cos, -sin), (sin, cos))).T
    abreast = across > ABREAST_WIDTHS * (width + others[:, HULL][:, 1]) / 2 + BLUR_PX
    astride = (plain > 0.1) & (along < 0.2 * length)
    return np.where(abreast, 0, np.maximum(plain, SAME_HULL_OVERLAP * (nested | astride)))


def decay(amount: NDArray, method: Method, above: float) -> NDArray:
    """The factor on a box's score when a better box overlaps it by this much."""
    if method == "gaussian":
        return np.exp(-(amount**2) / GAUSSIAN_SIGMA)
    return np.where(amount > above, 1 - amount if method == "linear" else 0, 1.0)


class Neighbours:
    """A grid of buckets that finds the boxes which may touch a given one."""

    def __init__(self, boxes: NDArray) -> None:
        side = max(2 * float(np.median(sizes(boxes).max(1))), 16) if len(boxes) else 1
        self.spans = (boxes[:, :4] // side).astype(int).tolist()
        self.buckets: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        for index in range(len(boxes)):
            for key in self._keys(index):
                self.buckets[key].append(index)

    def _keys(self, index: int) -> list[tuple[int, int]]:
        left, top, right, bottom = self.spans[index]
        return [(x, y) for x in range(left, right + 1) for y in range(top, bottom + 1)]

    def of(self, index: int) -> NDArray:
        return np.array(sorted({near for key in self._keys(index) for near in self.buckets[key]}))


def soft_nms(boxes: NDArray, least_score: float, method: Method, above: float) -> NDArray:
    """Keep boxes from the best down, each lowering the scores of those that it overlaps.

    The linear and hard methods leave alone an overlap that isn't `above` this much.
    """
    boxes = boxes[boxes[:, SCORE] >= least_score]
    scores = boxes[:, SCORE]
    neighbours = Neighbours(boxes)
    waiting = np.ones(len(boxes), bool)
    queue = [(-score, index) for index, score in enumerate(scores.tolist())]
    heapq.heapify(queue)
    kept = []
    while queue:
        negated, index = heapq.heappop(queue)
        if scores[index] < least_score or scores[index] <= 0:
            continue
        if scores[index] < -negated:
            heapq.heappush(queue, (-float(scores[index]), index))
            continue
        kept.append(index)
        waiting[index] = False
        near = neighbours.of(index)
        near = near[waiting[near]]
        if len(near):
            scores[near] *= decay(overlap(boxes[index], boxes[near]), method, above)
    return boxes[kept]


def vote(boxes: NDArray, least_score: float) -> NDArray:
    """Merge the many anchors that see one object into their weighted mean, with the best score.

    Soft-NMS only lowers the scores of such twins, so some would pass any useful threshold.
    """
    boxes = boxes[np.argsort(-boxes[:, SCORE], kind="stable")]
    neighbours = Neighbours(boxes)
    waiting = np.ones(len(boxes), bool)
    merged = []
    for index in range(int((boxes[:, SCORE] >= least_score).sum())):
        if not waiting[index]:
            continue
        near = neighbours.of(index)
        near = near[waiting[near]]
        near = near[(iou(boxes[index], boxes[near]) > VOTING_IOU) | (near == index)]
        waiting[near] = False
        weights = boxes[near, SCORE] ** 2
        mean = weights @ boxes[near] / weights.sum()
        angle = np.angle(weights @ np.exp(2j * boxes[near, HULL][:, 2])) / 2 % np.pi
        merged.append([*mean[BOX], boxes[index, SCORE], *mean[HULL][:2], angle])
    return np.reshape(merged, (-1, boxes.shape[1]))


def without_astride(boxes: NDArray) -> NDArray:
    """Drop each box that lies across two ships abreast, which score nearly as well as it does.

    Ships about one stride apart share the cell between them, and its box would suppress both.
    """
    neighbours = Neighbours(boxes)
    kept = np.ones(len(boxes), bool)
    for index, box in enumerate(boxes):
        near = boxes[neighbours.of(index)]
        if len(near) > 2:
            twins = near[(overlap(box, near) > 0.5) & (near[:, SCORE] > ASTRIDE_SCORE * box[SCORE])]
            kept[index] = all(overlap(twin, twins).all() for twin in twins)
    return boxes[kept]
