"""Score the network's outputs against the labelled ships."""

import torch
from torch import Tensor
from torch.nn import functional

from geoship.detect import decode
from geoship.network.assignment import assign
from geoship.network.box_losses import BOX_LOSSES, iou
from geoship.recipe import Recipe

BOX_WEIGHT, SCORE_WEIGHT, HULL_WEIGHT = 1.5, 3.5, 0.4
FOCAL_EXPONENTS = {"quality": 2, "focal": 3}


def detection_loss(maps: list[Tensor], ships: Tensor, anchors: Tensor, recipe: Recipe) -> Tensor:
    """The box, score and hull terms, each per assigned anchor.

    `ships` has rows of chip, x, y, width, height, hull length, hull width and angle; the
    hull is NaN where it is unknown. By quality focal loss (Li et al. 2020) the score learns
    the box's IoU, so that it ranks well-placed boxes first.
    """
    per_cell, training = decode.ANCHORS_PER_CELL, recipe.training
    outputs = maps[0].shape[1] // per_cell
    logits = torch.cat([raw.float().permute(0, 2, 3, 1).reshape(-1, outputs) for raw in maps])
    anchors = anchors.reshape(-1, 2)
    strides = anchors.new_tensor(recipe.network.strides).repeat_interleave(per_cell)[:, None]
    ship, anchor, cell = assign(ships, anchors, strides, training.assignment)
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
    predicted = decode.decode_box(unit, cell, anchors[anchor], strides[anchor])
    wanted = (truth[:, 1:3], truth[:, 3:5])
    quality = iou(predicted, wanted).detach()
    nothing = torch.zeros_like(logits[:, 0])
    # An anchor that two ships claim serves the one that it already fits better.
    serves = quality >= nothing.scatter_reduce(0, slot, quality, "amax")[slot]
    if training.score_loss == "quality":
        quality = quality * _decisiveness(predicted[0].detach(), ship[inside], ships)
    else:
        quality = torch.ones_like(quality)
    target = nothing.scatter_reduce(0, slot[serves], quality[serves], "amax")

    score = focal_loss(logits[:, decode.SCORE_LOGIT], target, FOCAL_EXPONENTS[training.score_loss])
    hull = _hull_loss(unit[serves], truth[serves]) if recipe.network.hulls else score.new_zeros(())
    box = BOX_LOSSES[training.box_loss](predicted, wanted)[serves].sum()
    terms = torch.stack([BOX_WEIGHT * box, SCORE_WEIGHT * score, HULL_WEIGHT * hull])
    return terms / serves.sum().clamp(min=16)


def focal_loss(logits: Tensor, target: Tensor, exponent: int) -> Tensor:
    """Cross-entropy, weighted by a power of the error (Lin et al. 2017), and summed."""
    entropy = functional.binary_cross_entropy_with_logits(logits, target, reduction="none")
    return (entropy * (logits.sigmoid() - target).abs() ** exponent).sum()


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
