"""Join the detections of overlapping chips into one box per ship.

A chip answers for the ships whose centres lie in its core, and its margin shows those whole.
Cores reach a little into each other, since two chips place one centre slightly differently,
and Soft-NMS removes the twins that this leaves. An object longer than the margin allows for
is cut in every chip, and its pieces are joined.
"""

import numpy as np
from numpy.typing import NDArray

from geoship.detect.boxes import BOX, HULL, SCORE, areas, centres, iou, sizes
from geoship.detect.suppress import Method, Neighbours, soft_nms
from geoship.detect.tiling import Window

CORE_SLACK_PX = 6
EDGE_PX = 3


def corners_of(window: Window) -> NDArray:
    return np.array([window.left, window.top, window.right, window.bottom], float)


def in_core(boxes: NDArray, core: Window) -> NDArray:
    """Which boxes a chip with this core answers for."""
    limits = corners_of(core.grown(CORE_SLACK_PX))
    slack = 0.1 * sizes(boxes)
    middle = centres(boxes)
    return ((middle >= limits[:2] - slack) & (middle <= limits[2:] + slack)).all(1)


def stitch(
    boxes: NDArray, chips: NDArray, least_score: float, method: Method, above: float
) -> NDArray:
    """One row per ship. Row i of `chips` has the corners of the chip that saw box i.

    Columns after the detection's own are carried along.
    """
    boxes = boxes.copy()
    cut = (np.abs(boxes[:, BOX] - chips) < EDGE_PX).any(1)
    for members in _views_of_cut_objects(boxes[:, BOX], chips, cut):
        if cut[members].all():
            best = members[areas(boxes[members]).argmax()]
            whole = np.concatenate([boxes[members, :2].min(0), boxes[members, 2:4].max(0)])
            boxes[best, HULL.start] *= np.hypot(*sizes(whole)) / np.hypot(*sizes(boxes[best]))
            boxes[best, BOX], boxes[best, SCORE] = whole, boxes[members, SCORE].max()
            cut[best] = False
        boxes[members[cut[members]], SCORE] = 0
    return soft_nms(boxes, least_score, method, above)


def _views_of_cut_objects(boxes: NDArray, chips: NDArray, cut: NDArray) -> list[NDArray]:
    """Groups of boxes, from several chips, that show one object which some chip cuts."""
    neighbours = Neighbours(boxes)
    groups: dict[int, frozenset[int]] = {}
    for index in np.flatnonzero(cut).tolist():
        near = neighbours.of(index)
        near = near[(chips[near] != chips[index]).any(1)]
        # Compare two views only where both chips could see.
        low = np.tile(np.maximum(chips[near, :2], chips[index, :2]), 2)
        high = np.tile(np.minimum(chips[near, 2:], chips[index, 2:]), 2)
        same = near[iou(boxes[index].clip(low, high), boxes[near].clip(low, high)) > 0.5].tolist()
        group = frozenset().union(*(groups.get(one, [one]) for one in (index, *same)))
        groups.update(dict.fromkeys(group, group))
    return [np.array(sorted(group)) for group in set(groups.values()) if len(group) > 1]
