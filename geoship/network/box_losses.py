"""Box losses. Boxes are (centres, sizes), two tensors of shape (n, 2)."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

Boxes = tuple[Tensor, Tensor]
EPSILON = 1e-7


def _extents(a: Boxes, b: Boxes) -> tuple[Tensor, Tensor]:
    """Sides of the intersection and of the enclosing box."""
    lows, highs = [[centre + sign * size / 2 for centre, size in (a, b)] for sign in (-1, 1)]
    shared = (torch.minimum(*highs) - torch.maximum(*lows)).clamp(min=0)
    return shared, torch.maximum(*highs) - torch.minimum(*lows)


def iou(a: Boxes, b: Boxes) -> Tensor:
    shared = _extents(a, b)[0].prod(-1)
    return shared / (a[1].prod(-1) + b[1].prod(-1) - shared + EPSILON)


def eiou(a: Boxes, b: Boxes) -> Tensor:
    """Efficient IoU (Zhang et al. 2022): less the errors in centre, width and height."""
    enclosing = _extents(a, b)[1].square() + EPSILON
    centre_error = (a[0] - b[0]).square().sum(-1) / enclosing.sum(-1)
    return iou(a, b) - centre_error - ((a[1] - b[1]).square() / enclosing).sum(-1)


def reiou_loss(a: Boxes, b: Boxes) -> Tensor:
    """He et al. 2023: steeper than 1 - EIoU for poor boxes, and equal to it for good ones."""
    return (2 ** (1 - eiou(a, b)) - 1) / math.log(2)


BOX_LOSSES: dict[str, Callable[[Boxes, Boxes], Tensor]] = {
    "iou": lambda a, b: 1 - iou(a, b),
    "eiou": lambda a, b: 1 - eiou(a, b),
    "reiou": reiou_loss,
}
