"""The neck, which mixes the backbone's three deepest maps."""

import torch
from torch import Tensor, nn

from geoship.network.blocks import C3, Activation, Conv


class WeightedFusion(nn.Module):
    """A BiFPN node (He et al. 2023): a learnt weighted mean, activation and convolution."""

    def __init__(self, inputs: int, channels: int, act: Activation):
        super().__init__()
        self.weights = nn.Parameter(torch.ones(inputs))
        self.mix = nn.Sequential(act(channels), Conv(channels, channels, act))

    def forward(self, *maps: Tensor) -> Tensor:
        weights = self.weights.relu()
        weights = weights / (weights.sum() + 1e-4)
        total = weights[0] * maps[0]
        for index in range(1, len(maps)):
            total = total + weights[index] * maps[index]
        return self.mix(total)


class Concatenation(nn.Module):
    """A PANet node."""

    def forward(self, *maps: Tensor) -> Tensor:
        return torch.cat(maps, 1)


class Neck(nn.Module):
    """A top-down and a bottom-up pass over strides 8, 16 and 32: PANet or BiFPN."""

    def __init__(
        self, widths: list[int], act: Activation, block: type[C3], depth: int, weighted: bool
    ):
        super().__init__()
        c3, c4, c5 = widths

        def node(inputs: int, channels: int, c_out: int) -> nn.ModuleList:
            if weighted:
                join: nn.Module = WeightedFusion(inputs, channels, act)
            else:
                join, channels = Concatenation(), 2 * channels
            return nn.ModuleList([join, block(channels, c_out, act, depth, shortcut=False)])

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
