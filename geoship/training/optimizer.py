"""Muon for the convolutions and AdamW for the rest, with their schedule."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from geoship.network.yolo import Yolo
from geoship.recipe import TrainingRecipe


class Muon(torch.optim.Optimizer):
    """Momentum whose update is made orthogonal (Jordan et al. 2024).

    torch's own takes only matrices and works in bfloat16, which many CPUs must emulate.
    """

    def __init__(self, kernels: Iterable[nn.Parameter], lr: float, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for kernel in group["params"]:
                if "momentum" not in self.state[kernel]:
                    self.state[kernel]["momentum"] = torch.zeros_like(kernel)
                momentum = self.state[kernel]["momentum"].lerp_(kernel.grad, 0.08)
                update = _orthogonal(kernel.grad.lerp(momentum, 0.92).flatten(1))
                # This size matches AdamW's, so that both share one learning rate.
                size = 0.2 * max(update.shape) ** 0.5
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.add_(update.reshape(kernel.shape), alpha=-group["lr"] * size)


def _orthogonal(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    x = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


def make_optimizers(network: Yolo, recipe: TrainingRecipe) -> list[torch.optim.Optimizer]:
    kernels: list[nn.Parameter] = []
    others: list[nn.Parameter] = []
    for name, parameter in network.named_parameters():
        hidden = parameter.ndim == 4 and not name.startswith(("stem", "heads"))
        (kernels if hidden else others).append(parameter)
    return [
        Muon(kernels, recipe.learning_rate, recipe.weight_decay),
        torch.optim.AdamW(others, recipe.learning_rate, weight_decay=0, fused=True),
    ]


def learning_rate(step: int, recipe: TrainingRecipe) -> float:
    """A short rise, a plateau on which a run can be lengthened, then a fall over the last 60%."""
    rise = (step + 1) / min(150, recipe.steps / 10)
    fall = (recipe.steps - step) / (0.6 * recipe.steps)
    return recipe.learning_rate * min(rise, 1, max(fall, 0.01))
