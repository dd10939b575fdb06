"""The optimisers and the schedules of their learning rate."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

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


def make_optimizers(network: nn.Module, recipe: TrainingRecipe) -> list[torch.optim.Optimizer]:
    """One optimiser for the hidden kernels, which decay, and one for all else."""
    kernels: list[nn.Parameter] = []
    others: list[nn.Parameter] = []
    for name, parameter in network.named_parameters():
        mixes_channels = parameter.ndim == 4 and min(parameter.shape[:2]) > 1
        hidden = mixes_channels and not name.startswith(("stem", "heads"))
        (kernels if hidden else others).append(parameter)
    rate, decay = recipe.learning_rate, recipe.weight_decay

    def plain(parameters: list[nn.Parameter], decay: float) -> torch.optim.Optimizer:
        if recipe.optimizer == "sgd":
            return torch.optim.SGD(parameters, rate, 0.937, weight_decay=decay, nesterov=True)
        return torch.optim.AdamW(parameters, rate, weight_decay=decay, fused=True)

    first = Muon(kernels, rate, decay) if recipe.optimizer == "muon" else plain(kernels, decay)
    return [first, plain(others, 0)]


def learning_rate(step: int, recipe: TrainingRecipe) -> float:
    """A short rise, then the recipe's fall. On the plateau a run can be lengthened unharmed."""
    left = 1 - step / recipe.steps
    fall = {
        "plateau": max(left / 0.6, 0.01),
        "cosine": 0.1 + 0.9 * math.sin(math.pi / 2 * left) ** 2,
        "polynomial": left**0.9,
    }[recipe.schedule]
    return recipe.learning_rate * min((step + 1) / min(150, recipe.steps / 10), 1, fall)
