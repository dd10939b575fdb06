"""Modulated deformable convolution (Zhu et al. 2019), in operations that ONNX has."""

import torch
from torch import Tensor, nn
from torch.nn import functional

TAPS = 9
STEERING_GAIN = 0.1
"""It slows the learning of offsets, which otherwise leave the map in the first steps."""


class Sampler(nn.Module):
    """Reads each cell's 3x3 taps at their offsets, and weights them: 9 times the channels.

    Its `steering` has 9 offsets in x, 9 in y and 9 logits of weights, taps row by row.
    """

    def forward(self, x: Tensor, steering: Tensor) -> Tensor:
        chips, channels, rows, cols = x.shape
        across, down, logits = steering.float().chunk(3, 1)
        tap = torch.arange(TAPS, device=x.device)[:, None, None]
        across = across + (tap % 3 - 1 + torch.arange(cols, device=x.device))
        down = down + (tap // 3 - 1 + torch.arange(rows, device=x.device)[:, None])
        grid = torch.stack([(2 * across + 1) / cols - 1, (2 * down + 1) / rows - 1], -1)
        taps = functional.grid_sample(x.float(), grid.flatten(1, 2), align_corners=False)
        taps = taps.reshape(chips, channels, TAPS, rows, cols) * logits.sigmoid()[:, None]
        return taps.flatten(1, 2).to(x.dtype)


class DeformableConv(nn.Module):
    """A 3x3 convolution whose every tap has a learnt offset and a weight from 0 to 1."""

    def __init__(self, c_in: int, c_out: int):
        super().__init__()
        self.steer = nn.Conv2d(c_in, 3 * TAPS, 3, 1, 1)
        for parameter in self.steer.parameters():
            nn.init.zeros_(parameter)
        self.sampler = Sampler()
        self.mix = nn.Conv2d(TAPS * c_in, c_out, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.mix(self.sampler(x, STEERING_GAIN * self.steer(x)))
