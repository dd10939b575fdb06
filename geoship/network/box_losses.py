"""Box losses. Boxes are (centres, sizes), two tensors (..., 2) whose leading axes broadcast."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

Boxes = tuple[Tensor, Tensor]
EPSILON = 1e-7


def _area(sides: Tensor) -> Tensor:
    return sides[..., 0] * sides[..., 1]  # The gradient of `prod` would wait for the device.


def _extents(a: Boxes, b: Boxes) -> tuple[Tensor, Tensor]:
    """Sides of the intersection and of the enclosing box."""
    lows, highs = [[centre + sign * size / 2 for centre, size in (a, b)] for sign in (-1, 1)]
    shared = (torch.minimum(*highs) - torch.maximum(*lows)).clamp(min=0)
    return shared, torch.maximum(*highs) - torch.minimum(*lows)


def iou(a: Boxes, b: Boxes) -> Tensor:
    shared = _area(_extents(a, b)[0])
    return shared / (_area(a[1]) + _area(b[1]) - shared + EPSILON)


def giou(a: Boxes, b: Boxes) -> Tensor:
    """Generalised IoU (Rezatofighi et al. 2019): less the empty share of the enclosing box."""
    shared, enclosing = map(_area, _extents(a, b))
    union = _area(a[1]) + _area(b[1]) - shared
    return iou(a, b) - (enclosing - union) / (enclosing + EPSILON)


def _diou(a: Boxes, b: Boxes) -> Tensor:
    diagonal_squared = _extents(a, b)[1].square().sum(-1) + EPSILON
    return iou(a, b) - (a[0] - b[0]).square().sum(-1) / diagonal_squared


def ciou(a: Boxes, b: Boxes) -> Tensor:
    """Complete IoU (Zheng et al. 2020): less the errors in centre and in aspect."""
    slant_a, slant_b = (torch.atan2(size[..., 0], size[..., 1] + EPSILON) for _, size in (a, b))
    aspect = (2 / math.pi * (slant_a - slant_b)).square()
    return _diou(a, b) - (aspect / (1 - iou(a, b) + aspect + EPSILON)).detach() * aspect


def eiou(a: Boxes, b: Boxes) -> Tensor:
    """Efficient IoU (Zhang et al. 2022): less the errors in centre, width and height."""
    enclosing = _extents(a, b)[1].square() + EPSILON
    return _diou(a, b) - ((a[1] - b[1]).square() / enclosing).sum(-1)


def siou(a: Boxes, b: Boxes) -> Tensor:
    """SCYLLA-IoU (Gevorgyan 2022, as used by Liu et al. 2023): less distance and shape costs."""
    offset = a[0] - b[0]
    # The paper's 1 - 2 sin^2(angle - pi/4) is sin(2 angle), and this form has no steep arcsine.
    angle = 2 * _area(offset).abs() / (offset.square().sum(-1) + EPSILON)
    distance = -(2 - angle[..., None]) * (offset / (_extents(a, b)[1] + EPSILON)).square()
    shape = -(a[1] - b[1]).abs() / (torch.maximum(a[1], b[1]) + EPSILON)
    return iou(a, b) - (1 - distance.exp() + (1 - shape.exp()) ** 4).sum(-1) / 2


def reiou_loss(a: Boxes, b: Boxes) -> Tensor:
    """He et al. 2023: steeper than 1 - EIoU for poor boxes, and equal to it for good ones."""
    return ((1 - eiou(a, b)).exp2() - 1) / math.log(2)


def smooth_l1_loss(a: Boxes, b: Boxes) -> Tensor:
    """SSD's (Liu et al. 2016), on offsets in tenths of `b`'s sides and on log sizes in fifths."""
    errors = torch.cat([10 * (a[0] - b[0]) / b[1], 5 * ((a[1] + EPSILON) / b[1]).log()], -1)
    return functional.smooth_l1_loss(errors, torch.zeros_like(errors), reduction="none").mean(-1)


BOX_LOSSES: dict[str, Callable[[Boxes, Boxes], Tensor]] = {
    "iou": lambda a, b: 1 - iou(a, b),
    "giou": lambda a, b: 1 - giou(a, b),
    "ciou": lambda a, b: 1 - ciou(a, b),
    "eiou": lambda a, b: 1 - eiou(a, b),
    "siou": lambda a, b: 1 - siou(a, b),
    "reiou": reiou_loss,
    "smooth-l1": smooth_l1_loss,
}
