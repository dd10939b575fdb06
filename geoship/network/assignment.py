"""Which anchors, in which cells, answer for each ship."""

import torch
from torch import Tensor

from geoship.detect.decode import MAX_GROWTH
from geoship.network.box_losses import iou

POSITIVE_IOU = 0.5


def assign(ships: Tensor, anchors: Tensor, strides: Tensor, rule: str) -> tuple[Tensor, ...]:
    """Choose among the anchors of the three cells nearest each ship's centre.

    `ships` has rows of chip, x, y, width, height; `anchors` is (n, 2), and `strides` (n, 1).
    The best anchor always serves. Returns, for each pair, the ship's index, the anchor's
    index and the cell (column, row).
    """
    centres, sizes = ships[:, None, None, 1:3], ships[:, None, None, 3:5]
    position = centres / strides
    home = position.floor()
    steps = home.new_tensor([[[0, 0]], [[1, 0]], [[0, 1]]])
    cells = home + steps * torch.where(position - home < 0.5, -1, 1)
    if rule == "shape":
        fit = torch.minimum(sizes / anchors, anchors / sizes).amin(-1).expand(-1, 3, -1)
        least = 1 / (0.75 * MAX_GROWTH)
    else:
        fit, least = iou(((cells + 0.5) * strides, anchors), (centres, sizes)), POSITIVE_IOU
        fit = fit * (cells >= 0).all(-1)
    chosen = (fit > least) | (fit == fit.amax((1, 2), keepdim=True))
    ship, _, anchor = chosen.nonzero(as_tuple=True)
    return ship, anchor, cells[chosen].long()
