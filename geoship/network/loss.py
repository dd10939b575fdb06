"""Assign ships to anchors, and score the network's outputs against them."""

import torch
from torch import Tensor
from torch.nn import functional

from geoship.detect import decode
from geoship.network.box_losses import BOX_LOSSES, iou

BOX_WEIGHT, SCORE_WEIGHT, HULL_WEIGHT = 1.5, 3.5, 0.4


def assign(ships: Tensor, anchors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """YOLOv5's rule: every anchor of a like size, in the three cells nearest the centre.

    `ships` has rows of chip, x, y, width, height; `anchors` is (9, 2). Returns, for each
    pair, the ship's index, the anchor's index and the cell (column, row).
    """
    ratio = ships[:, None, 3:5] / anchors
    misfit = torch.maximum(ratio, 1 / ratio).amax(-1)
    fits = (misfit < 0.75 * decode.MAX_GROWTH) | (misfit == misfit.amin(1, keepdim=True))
    ship, anchor = fits.nonzero(as_tuple=True)
    stride = anchors.new_tensor(decode.STRIDES)[anchor // decode.ANCHORS_PER_CELL]
    position = ships[ship, 1:3] / stride[:, None]
    home = position.floor().long()
    toward = torch.where(position - home < 0.5, -1, 1)
    steps = home.new_tensor([[[0, 0]], [[1, 0]], [[0, 1]]])
    return ship.repeat(3), anchor.repeat(3), (home + steps * toward).reshape(-1, 2)


def detection_loss(maps: list[Tensor], ships: Tensor, anchors: Tensor, box_loss: str) -> Tensor:
    """The box, score and hull terms, each per assigned anchor.

    `ships` has rows of chip, x, y, width, height, hull length, hull width and angle; the
    hull is NaN where it is unknown. The score learns the box's IoU by quality focal loss
    (Li et al. 2020), so that it ranks well-placed boxes first.
    """
    per_cell = decode.ANCHORS_PER_CELL
    logits = torch.cat(
        [raw.float().permute(0, 2, 3, 1).reshape(-1, decode.OUTPUTS) for raw in maps]
    )
    anchors = anchors.reshape(-1, 2)
    ship, anchor, cell = assign(ships, anchors)
    level = anchor // per_cell
    grid = cell.new_tensor([(raw.shape[3], raw.shape[2]) for raw in maps])
    slots = grid.prod(1) * len(maps[0]) * per_cell
    row = ships[ship, 0].long() * grid[level, 1] + cell[:, 1]
    slot = (slots.cumsum(0) - slots)[level] + (row * grid[level, 0] + cell[:, 0]) * per_cell
    inside = ((cell >= 0) & (cell < grid[level])).all(1)
    slot, truth, anchor, cell = (
        (slot + anchor % per_cell)[inside],
        ships[ship[inside]],
        anchor[inside],
        cell[inside],
    )

    unit = logits[slot].sigmoid()
    stride = anchors.new_tensor(decode.STRIDES)[anchor // per_cell, None]
    predicted = decode.decode_box(unit, cell, anchors[anchor], stride)
    wanted = (truth[:, 1:3], truth[:, 3:5])
    quality = iou(predicted, wanted).detach()
    nothing = torch.zeros_like(logits[:, 0])
    # An anchor that two ships claim serves the one that it already fits better.
    serves = quality >= nothing.scatter_reduce(0, slot, quality, "amax")[slot]
    quality = quality * _decisiveness(predicted[0].detach(), ship[inside], ships)
    target = nothing.scatter_reduce(0, slot[serves], quality[serves], "amax")
    count = serves.sum().clamp(min=16)

    score = logits[:, decode.SCORE_LOGIT]
    entropy = functional.binary_cross_entropy_with_logits(score, target, reduction="none")
    terms = [
        BOX_WEIGHT * BOX_LOSSES[box_loss](predicted, wanted)[serves].sum(),
        SCORE_WEIGHT * (entropy * (score.sigmoid() - target).square()).sum(),
        HULL_WEIGHT * _hull_loss(unit[serves], truth[serves]),
    ]
    return torch.stack(terms) / count


def _decisiveness(centres: Tensor, ship: Tensor, ships: Tensor) -> Tensor:
    """1 for a box on its own ship, falling to 0 halfway to the nearest other one.

    A box between two moored ships overlaps both well, and would suppress both.
    """
    distance = (centres[:, None] - ships[:, 1:3]).norm(dim=2)
    is_own = ship[:, None] == torch.arange(len(ships), device=ship.device)
    others = distance.masked_fill(is_own | (ships[ship, :1] != ships[:, 0]), 1e6)
    own, other = distance[is_own], functional.pad(others, (0, 1), value=1e6).amin(1)
    return (1.6 * (other - own) / (other + own + 1e-6)).clamp(0, 1)


def _hull_loss(unit: Tensor, truth: Tensor) -> Tensor:
    known = ~truth[:, 5].isnan()
    (sides, doubled), truth = decode.decode_hull(unit[known]), truth[known]
    wanted = truth[:, 5:7] / truth[:, 3:5].norm(dim=1, keepdim=True)
    direction = torch.stack([(2 * truth[:, 7]).cos(), (2 * truth[:, 7]).sin()], 1)
    # A hull as wide as it is long has no direction to learn.
    slender = 1 - truth[:, 6:7] / truth[:, 5:6]
    return 2 * (sides - wanted).abs().sum() + (slender * (doubled - direction).abs()).sum()
