"""Convolutions and the blocks made of them. Every tensor is (chips, channels, rows, columns)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from geoship.network.deformable import DeformableConv

Activation = Callable[[int], nn.Module]
"""Makes an activation for this many channels."""


def batch_norm(channels: int) -> nn.BatchNorm2d:
    return nn.BatchNorm2d(channels, eps=1e-3, momentum=0.03)


class FReLU(nn.Module):
    """The larger of a value and a learnt view of its surroundings (Ma et al. 2020)."""

    def __init__(self, channels: int):
        super().__init__()
        self.funnel = nn.Sequential(
            nn.Conv2d(channels, channels, 3, 1, 1, groups=channels, bias=False),
            batch_norm(channels),
        )

    def forward(self, x: Tensor) -> Tensor:
        # This is max(x, funnel), in operations that int8 has and whose gradient is cheap.
        return x + (self.funnel(x) - x).relu()


ACTIVATIONS: dict[str, Activation] = {
    "relu": lambda _: nn.ReLU(inplace=True),
    "leaky": lambda _: nn.LeakyReLU(0.01, inplace=True),
    "silu": lambda _: nn.SiLU(inplace=True),
    "frelu": FReLU,
}


class Conv(nn.Sequential):
    """Convolution, batch norm and activation."""

    def __init__(
        self,
        c_in: int,
        c_out: int,
        act: Activation,
        size: int = 1,
        stride: int = 1,
        *,
        dilation: int = 1,
        groups: int = 1,
    ):
        padding = dilation * (size - 1) // 2
        super().__init__(
            nn.Conv2d(c_in, c_out, size, stride, padding, dilation, groups, bias=False),
            batch_norm(c_out),
            act(c_out),
        )


class Focus(nn.Module):
    """The early YOLOv5's stem: each 2x2 square of pixels becomes four channels."""

    def __init__(self, c_in: int, c_out: int, act: Activation):
        super().__init__()
        self.mix = Conv(4 * c_in, c_out, act, 3)

    def forward(self, x: Tensor) -> Tensor:
        quarters = [x[..., row::2, col::2] for row in (0, 1) for col in (0, 1)]
        return self.mix(torch.cat(quarters, 1).contiguous(memory_format=torch.channels_last))


class Bottleneck(nn.Module):
    """A 1x1 and a 3x3 convolution, with or without a shortcut round them."""

    def __init__(self, channels: int, act: Activation, shortcut: bool, deformable: bool):
        super().__init__()
        spatial = Conv(channels, channels, act, 3)
        if deformable:
            spatial[0] = DeformableConv(channels, channels)
        self.body = nn.Sequential(Conv(channels, channels, act), spatial)
        self.shortcut = shortcut

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x) if self.shortcut else self.body(x)


class C3(nn.Module):
    """YOLOv5's cross-stage block: half of the channels pass through bottlenecks."""

    def __init__(
        self,
        c_in: int,
        c_out: int,
        act: Activation,
        depth: int,
        shortcut: bool,
        deformable: bool = False,
    ):
        super().__init__()
        half = c_out // 2
        bottlenecks = [Bottleneck(half, act, shortcut, deformable) for _ in range(depth)]
        self.deep = nn.Sequential(Conv(c_in, half, act), *bottlenecks)
        self.shallow: nn.Module = Conv(c_in, half, act)
        self.join: nn.Module = Conv(2 * half, c_out, act)

    def forward(self, x: Tensor) -> Tensor:
        return self.join(torch.cat([self.deep(x), self.shallow(x)], 1))


class BottleneckCSP(C3):
    """C3's forerunner: both halves end in a bare convolution, and are normalised together."""

    def __init__(
        self,
        c_in: int,
        c_out: int,
        act: Activation,
        depth: int,
        shortcut: bool,
        deformable: bool = False,
    ):
        super().__init__(c_in, c_out, act, depth, shortcut, deformable)
        half = c_out // 2
        self.deep.append(nn.Conv2d(half, half, 1, bias=False))
        self.shallow = nn.Conv2d(c_in, half, 1, bias=False)
        self.join = nn.Sequential(batch_norm(2 * half), act(2 * half), self.join)


BLOCKS: dict[str, type[C3]] = {"c3": C3, "csp": BottleneckCSP}
