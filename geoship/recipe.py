"""A recipe: the TOML file that says which detector to build and how to train it."""

from dataclasses import dataclass, field
from typing import Literal

from geoship.errors import UsageError

SCALES = {
    "n": (0.33, 0.25),
    "s": (0.33, 0.5),
    "m": (0.67, 0.75),
    "l": (1.0, 1.0),
    "x": (1.33, 1.25),
}
"""YOLOv5's multipliers of depth and width."""


@dataclass(frozen=True)
class NetworkRecipe:
    scale: Literal["n", "s", "m", "l", "x"] = "n"
    widths: tuple[int, ...] = (64, 128, 256, 512, 1024)
    """Channels at strides 2 to 32, before scaling."""
    depths: tuple[int, ...] = (3, 6, 9, 3)
    """Bottlenecks at strides 4 to 32, before scaling."""
    channels: int = 1
    activation: Literal["relu", "silu"] = "silu"
    attention: Literal["none", "coordinate"] = "none"
    attention_window: int = 0
    """Cells that attention pools over; 0 is the whole chip."""
    pool_size: int = 5
    neck: Literal["panet", "bifpn"] = "panet"

    def __post_init__(self) -> None:
        if len(self.widths) != 5 or len(self.depths) != 4 or min(*self.widths, self.channels) < 1:
            raise UsageError("a network needs five positive widths, four depths and a channel")
        if self.pool_size % 2 == 0 or (self.attention_window and self.attention_window % 2 == 0):
            raise UsageError("pool_size and attention_window must be odd")


@dataclass(frozen=True)
class TrainingRecipe:
    box_loss: Literal["iou", "eiou", "reiou"] = "reiou"
    steps: int = 10_000
    batch_px: int = 2**19
    crop_px: tuple[int, ...] = (128, 192, 256)
    learning_rate: float = 0.004
    weight_decay: float = 0.05
    mosaic: float = 0.6
    """Share of the crops that join four images."""
    simulated: float = 0.12
    """Share of the pieces that show simulated ships."""
    background: float = 0.1
    """Share of the pieces that show no ship."""

    def __post_init__(self) -> None:
        if self.steps < 1:
            raise UsageError("steps must be at least 1")
        if not self.crop_px or any(side % 32 or not 64 <= side <= 768 for side in self.crop_px):
            raise UsageError("crop_px must list multiples of 32, from 64 to 768")


@dataclass(frozen=True)
class Recipe:
    description: str = ""
    network: NetworkRecipe = field(default_factory=NetworkRecipe)
    training: TrainingRecipe = field(default_factory=TrainingRecipe)
