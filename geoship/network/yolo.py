"""YOLOv5 v6.1 and its variants, assembled from a recipe."""

import math

import torch
from torch import Tensor, nn

from geoship.detect.decode import ANCHORS_PER_CELL, OUTPUTS, SCORE_LOGIT
from geoship.network import blocks
from geoship.network.blocks import C3, Activation, Conv
from geoship.recipe import SCALES, NetworkRecipe


class Neck(nn.Module):
    """A top-down and a bottom-up pass over strides 8, 16 and 32: PANet or BiFPN."""

    def __init__(self, widths: list[int], act: Activation, depth: int, weighted: bool):
        super().__init__()
        c3, c4, c5 = widths

        def node(inputs: int, channels: int, c_out: int) -> nn.ModuleList:
            if weighted:
                join: nn.Module = blocks.WeightedFusion(inputs, channels, act)
            else:
                join, channels = blocks.Concatenation(), 2 * channels
            return nn.ModuleList([join, C3(channels, c_out, act, depth, shortcut=False)])

        middle = c4 if weighted else c3
        self.weighted = weighted
        self.up = nn.Upsample(scale_factor=2)
        self.lateral5, self.lateral4 = Conv(c5, c4, act), Conv(c4, c3, act)
        self.down3, self.down4 = Conv(c3, middle, act, 3, 2), Conv(c4, c4, act, 3, 2)
        self.top4, self.out3 = node(2, c4, c4), node(2, c3, c3)
        self.out4, self.out5 = node(3, middle, c4), node(2, c4, c5)

    def forward(self, p3: Tensor, p4: Tensor, p5: Tensor) -> list[Tensor]:
        def fuse(node: nn.ModuleList, *maps: Tensor) -> Tensor:
            return node[1](node[0](*maps))

        lateral5 = self.lateral5(p5)
        top4 = fuse(self.top4, self.up(lateral5), p4)
        lateral4 = self.lateral4(top4)
        out3 = fuse(self.out3, self.up(lateral4), p3)
        out4 = fuse(self.out4, self.down3(out3), *((top4, p4) if self.weighted else (lateral4,)))
        return [out3, out4, fuse(self.out5, self.down4(out4), lateral5)]


class Yolo(nn.Module):
    """Grey chips (n, 1, rows, columns), 0 to 255, to one map of logits per stride."""

    def __init__(self, recipe: NetworkRecipe):
        super().__init__()
        depth_scale, width_scale = SCALES[recipe.scale]
        widths = [8 * math.ceil(width * width_scale / 8) for width in recipe.widths]
        depths = [max(round(depth * depth_scale), 1) for depth in (*recipe.depths, 3)]
        act = blocks.ACTIVATIONS[recipe.activation]
        self.channels = recipe.channels
        self.stem = Conv(recipe.channels, widths[0], act, 6, 2)
        self.stages = nn.ModuleList(
            nn.Sequential(Conv(c_in, c_out, act, 3, 2), C3(c_out, c_out, act, depth, True))
            for c_in, c_out, depth in zip(widths[:4], widths[1:], depths[:4], strict=True)
        )
        self.context = nn.Sequential()
        if recipe.attention == "coordinate":
            self.context.append(blocks.CoordinateAttention(widths[4], act, recipe.attention_window))
        self.context.append(blocks.SPPF(widths[4], act, recipe.pool_size))
        self.neck = Neck(widths[2:], act, depths[4], weighted=recipe.neck == "bifpn")
        self.heads = nn.ModuleList(_head(width) for width in widths[2:])

    def forward(self, chips: Tensor) -> list[Tensor]:
        x = chips / 64
        if self.channels > 1:
            x = x.expand(-1, self.channels, -1, -1)
        levels = [self.stem(x)]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        features = self.neck(levels[2], levels[3], self.context(levels[4]))
        return [head(feature) for head, feature in zip(self.heads, features, strict=True)]


def _head(channels: int) -> nn.Conv2d:
    head = nn.Conv2d(channels, ANCHORS_PER_CELL * OUTPUTS, 1)
    bias = torch.zeros(ANCHORS_PER_CELL, OUTPUTS)
    bias[:, SCORE_LOGIT] = -5  # Nearly every cell is empty.
    head.bias = nn.Parameter(bias.flatten())
    return head
