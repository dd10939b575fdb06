"""From the many boxes that see a ship to one: voting, and Soft-NMS (Bodla et al. 2017)."""

import heapq
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from geoship.detect.boxes import HULL, SCORE, areas, centres, intersection, iou, sizes
from geoship.detect.pairs import both_ways, overlapping, partners

Method = Literal["linear", "gaussian", "hard"]
GAUSSIAN_SIGMA = 0.3
VOTING_IOU = 0.65
ABREAST_WIDTHS, BLUR_PX = 0.65, 1.0
NESTED_SHARE = 0.8
SAME_HULL_OVERLAP = 0.6
ASTRIDE_SCORE, ASTRIDE_BLUR_PX, ASTRIDE_WIDTH_PX = 0.45, 3.25, 10.0


def overlap(best: NDArray, others: NDArray, blur_px: float = BLUR_PX) -> NDArray:
    """How much other boxes look like views of the best one's ship: their IoU, amended.

    The upright boxes of two ships that lie abreast on a slant overlap although their hulls
    don't. A box on one part of a ship, or astride two ships, has a low IoU with theirs, yet
    is no other ship. The leading axes broadcast.
    """
    plain = iou(best, others)
    nested = intersection(best, others) > NESTED_SHARE * np.minimum(areas(best), areas(others))
    length, width, angle = np.moveaxis(best[..., HULL], -1, 0)
    turned = (centres(others) - centres(best)) @ (1, 1j) * np.exp(-1j * angle)
    along, across = np.abs(turned.real), np.abs(turned.imag)
    abreast = across > ABREAST_WIDTHS * (width + others[..., HULL][..., 1]) / 2 + blur_px
    astride = (plain > 0.1) & (along < 0.2 * length)
    return np.where(abreast, 0, np.maximum(plain, SAME_HULL_OVERLAP * (nested | astride)))


def decay(amount: NDArray, method: Method, above: float) -> NDArray:
    """The factor on a box's score when a better box overlaps it by this much."""
    if method == "gaussian":
        return np.exp(-(amount**2) / GAUSSIAN_SIGMA)
    return np.where(amount > above, 1 - amount if method == "linear" else 0, 1.0)


def soft_nms(boxes: NDArray, least_score: float, method: Method, above: float) -> NDArray:
    """Keep boxes from the best down, each lowering the scores of those that it overlaps.

    The linear and hard methods leave alone an overlap that isn't `above` this much.
    """
    boxes = boxes[boxes[:, SCORE] >= least_score]
    scores = boxes[:, SCORE]
    first, second = both_ways(overlapping(boxes))
    factors = decay(overlap(boxes[first], boxes[second]), method, above)
    rivals = partners(first[factors < 1], np.flatnonzero(factors < 1))
    waiting = np.ones(len(boxes), bool)
    queue = sorted((-scores[index], index) for index in {*rivals, *second[factors < 1].tolist()})
    while queue:
        negated, index = heapq.heappop(queue)
        if scores[index] < least_score or scores[index] <= 0:
            continue
        if scores[index] < -negated:
            heapq.heappush(queue, (-scores[index], index))
            continue
        waiting[index] = False
        if index in rivals:
            pairs = rivals[index][waiting[second[rivals[index]]]]
            scores[second[pairs]] *= factors[pairs]
    kept = boxes[(scores >= least_score) & (scores > 0)]
    return kept[np.argsort(-kept[:, SCORE], kind="stable")]


def vote(boxes: NDArray, chips: NDArray, least_score: float) -> tuple[NDArray, NDArray]:
    """Merge the many anchors that see one object into their weighted mean, with the best score.

    Soft-NMS only lowers the scores of such twins, so some would pass any useful threshold.
    `chips` numbers each box's chip. Returns the same two, by chip and then best first.
    """
    order = np.lexsort((-boxes[:, SCORE], chips))
    boxes, chips = boxes[order], chips[order]
    # Twins have so much in common that even these middles overlap, which few other boxes' do.
    reach = sizes(boxes) / 2 * (1 - VOTING_IOU) / (1 + VOTING_IOU)
    better, worse = overlapping(np.hstack([centres(boxes) - reach, centres(boxes) + reach]), chips)
    twins = iou(boxes[better], boxes[worse]) > VOTING_IOU
    leads = _leaders(boxes[:, SCORE] >= least_score, better[twins], worse[twins])
    nobody = len(boxes)
    leader = np.where(leads, np.arange(len(boxes)), nobody)
    twins &= leads[better]
    np.minimum.at(leader, worse[twins], better[twins])

    weights = boxes[:, SCORE] ** 2

    def mean(values: NDArray) -> NDArray:
        sums = [np.bincount(leader, w, nobody)[:nobody][leads] for w in (weights * values, weights)]
        return sums[0] / sums[1]

    merged = np.column_stack([mean(column) for column in boxes.T])
    doubled = 2 * boxes[:, HULL][:, 2]
    merged[:, HULL][:, 2] = np.arctan2(mean(np.sin(doubled)), mean(np.cos(doubled))) / 2 % np.pi
    merged[:, SCORE] = boxes[leads, SCORE]
    return merged, chips[leads]


def _leaders(eligible: NDArray, better: NDArray, worse: NDArray) -> NDArray:
    """The boxes that greedy suppression keeps, found for all objects at once."""
    undecided, leads = eligible.copy(), np.zeros_like(eligible)
    while undecided.any():
        unopposed = undecided.copy()
        unopposed[worse[undecided[better]]] = False
        leads |= unopposed
        undecided &= ~unopposed
        undecided[worse[unopposed[better]]] = False
    return leads


def is_astride(boxes: NDArray, chips: NDArray) -> NDArray:
    """Which boxes lie across two narrow ships abreast, both of which score fairly well.

    Ships about one stride apart share the cell between them, and its box would suppress both.
    """
    first, second = both_ways(overlapping(boxes, chips))
    alike = overlap(boxes[first], boxes[second], ASTRIDE_BLUR_PX) > 0.5
    alike &= boxes[second, HULL][:, 1] < ASTRIDE_WIDTH_PX
    alike &= boxes[second, SCORE] > ASTRIDE_SCORE
    alike &= np.bincount(first[alike], minlength=len(boxes))[first] > 1
    astride = np.zeros(len(boxes), bool)
    for index, twins in partners(first[alike], boxes[second[alike]]).items():
        astride[index] = not overlap(twins[:, None], twins).all()
    return astride
