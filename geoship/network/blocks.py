"""Building blocks. Every tensor is (chips, channels, rows, columns)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

Activation = Callable[[], nn.Module]
ACTIVATIONS: dict[str, Activation] = {
    "relu": lambda: nn.ReLU(inplace=True),
    "silu": lambda: nn.SiLU(inplace=True),
}


class Conv(nn.Sequential):
    """Convolution, batch norm and activation."""

    def __init__(self, c_in: int, c_out: int, act: Activation, size: int = 1, stride: int = 1):
        super().__init__(
            nn.Conv2d(c_in, c_out, size, stride, (size - 1) // 2, bias=False),
            nn.BatchNorm2d(c_out, eps=1e-3, momentum=0.03),
            act(),
        )


class Bottleneck(nn.Module):
    """A 1x1 and a 3x3 convolution, with or without a shortcut round them."""

    def __init__(self, channels: int, act: Activation, shortcut: bool):
        super().__init__()
        self.body = nn.Sequential(Conv(channels, channels, act), Conv(channels, channels, act, 3))
        self.shortcut = shortcut

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x) if self.shortcut else self.body(x)


class C3(nn.Module):
    """YOLOv5's cross-stage block: half of the channels pass through bottlenecks."""

    def __init__(self, c_in: int, c_out: int, act: Activation, depth: int, shortcut: bool):
        super().__init__()
        half = c_out // 2
        self.deep = nn.Sequential(
            Conv(c_in, half, act), *(Bottleneck(half, act, shortcut) for _ in range(depth))
        )
        self.shallow = Conv(c_in, half, act)
        self.join = Conv(2 * half, c_out, act)

    def forward(self, x: Tensor) -> Tensor:
        return self.join(torch.cat([self.deep(x), self.shallow(x)], 1))


class SPPF(nn.Module):
    """YOLOv5's spatial pyramid: one max pool applied three times over."""

    def __init__(self, channels: int, act: Activation, size: int):
        super().__init__()
        self.reduce = Conv(channels, channels // 2, act)
        self.pool = nn.MaxPool2d(size, 1, size // 2)
        self.join = Conv(2 * channels, channels, act)

    def forward(self, x: Tensor) -> Tensor:
        pyramid = [self.reduce(x)]
        for _ in range(3):
            pyramid.append(self.pool(pyramid[-1]))
        return self.join(torch.cat(pyramid, 1))


class CoordinateAttention(nn.Module):
    """Gates from the mean along each axis (Hou et al. 2021, as used by He et al. 2023).

    With a `window`, each mean spans that many cells rather than the whole chip.
    """

    def __init__(self, channels: int, act: Activation, window: int = 0):
        super().__init__()
        reduced = max(8, channels // 32)
        self.window = window
        self.reduce = Conv(channels, reduced, act)
        self.row_gate = nn.Conv2d(reduced, channels, 1)
        self.column_gate = nn.Conv2d(reduced, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        if self.window:
            size, pad = self.window, self.window // 2
            rows = functional.avg_pool2d(x, (1, size), 1, (0, pad), count_include_pad=False)
            columns = functional.avg_pool2d(x, (size, 1), 1, (pad, 0), count_include_pad=False)
            rows, columns = self.reduce(torch.cat([rows, columns], 2)).chunk(2, 2)
        else:
            means = [x.mean(3, keepdim=True), x.mean(2, keepdim=True).transpose(2, 3)]
            mixed = self.reduce(torch.cat(means, 2))
            rows, columns = mixed[:, :, : x.shape[2]], mixed[:, :, x.shape[2] :].transpose(2, 3)
        return x * self.row_gate(rows).sigmoid() * self.column_gate(columns).sigmoid()


class WeightedFusion(nn.Module):
    """A BiFPN node (He et al. 2023): a learnt weighted mean, activation and convolution."""

    def __init__(self, inputs: int, channels: int, act: Activation):
        super().__init__()
        self.weights = nn.Parameter(torch.ones(inputs))
        self.mix = nn.Sequential(act(), Conv(channels, channels, act))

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
