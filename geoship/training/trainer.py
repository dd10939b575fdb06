"""The training loop, with checkpoints that resume."""

import csv
import dataclasses
import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader
from tqdm import tqdm

from geoship.detect.model import TRAINED_NAME, Model
from geoship.detect.torch_backend import TorchBackend
from geoship.errors import UsageError
from geoship.files import replacing
from geoship.network.families import build_network
from geoship.network.loss import detection_loss
from geoship.recipe import Recipe
from geoship.training.anchors import default_boxes, kmeans_anchors
from geoship.training.batches import Batches
from geoship.training.datasets import Sample
from geoship.training.evaluate import detect_in
from geoship.training.metrics import measure
from geoship.training.optimizer import learning_rate, make_optimizers
from geoship.training.plots import plot_history

log = logging.getLogger(__name__)
CHECKPOINT_EVERY_S = 60
VALIDATIONS = 16
MOST_BOXES = 200
"""In each validation image. Early weights give thousands, which are slow to suppress."""


class Trainer:
    """One run's state. It resumes from the checkpoint in `folder`, if there is one."""

    def __init__(
        self, recipe: Recipe, batches: Batches, folder: Path, device: str, mixed: bool | None = None
    ) -> None:
        torch.manual_seed(batches.seed)
        self.recipe, self.batches, self.folder, self.device = recipe, batches, folder, device
        if mixed is None:  # Emulated bfloat16 is many times slower than float32.
            mixed = device == "cuda" or torch.ops.mkldnn._is_mkldnn_bf16_supported()
        half = torch.float16 if device == "cuda" else torch.bfloat16
        self.autocast = torch.autocast(device, half, enabled=mixed)
        self.scaler = torch.amp.GradScaler(device, enabled=mixed and device == "cuda")
        self.network = build_network(recipe.network).to(device)
        self.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        decay = 1 - 1 / np.clip(recipe.training.steps / 50, 1, 1000)
        self.average = AveragedModel(
            self.network, multi_avg_fn=get_ema_multi_avg_fn(float(decay)), use_buffers=True
        )
        self.optimizers = make_optimizers(self.network, recipe.training)
        self.parts: list[Any] = [self.network, self.average, self.scaler, *self.optimizers]
        self.checkpoint = folder / "checkpoint.pt"
        if self.checkpoint.exists():
            self._resume()
        else:
            self.anchors = torch.tensor(self._first_anchors(), dtype=torch.float32, device=device)
            self.step = 0

    def _first_anchors(self) -> np.ndarray:
        strides = self.recipe.network.strides
        if self.recipe.training.anchors == "strides":
            return default_boxes(strides)
        sizes = np.concatenate([self.batches[step][1][:, 3:5] for step in range(60)])
        return kmeans_anchors(sizes, len(strides))

    def run(self, validation: Sequence[Sample]) -> Model:
        """Train to the recipe's last step, and write the averaged weights."""
        steps = self.recipe.training.steps
        loader: DataLoader = DataLoader(
            self.batches,  # type: ignore[arg-type]
            batch_size=None,
            sampler=range(self.step, steps),
            num_workers=max(torch.get_num_threads() - 1, 1) if self.device == "cuda" else 0,
        )
        losses, saved_at = [], time.monotonic()
        for chips, ships in tqdm(loader, initial=self.step, total=steps, unit="step", disable=None):
            losses.append(self._learn(chips.to(self.device), ships.to(self.device)))
            if self.step % max(steps // VALIDATIONS, 300) == 0 and self.step < steps:
                self._publish(validation, losses)
                losses.clear()
            if time.monotonic() - saved_at > CHECKPOINT_EVERY_S:
                self.save()
                saved_at = time.monotonic()
        self.save()
        return self._publish(validation, losses)

    def _learn(self, chips: torch.Tensor, ships: torch.Tensor) -> torch.Tensor:
        with self.autocast:
            maps = self.network(chips.float().contiguous(memory_format=torch.channels_last))
        terms = detection_loss(maps, ships, self.anchors, self.recipe)
        self.network.zero_grad()
        self.scaler.scale(terms.sum()).backward()
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate(self.step, self.recipe.training)
            self.scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 5.0)
        for optimizer in self.optimizers:
            self.scaler.step(optimizer)
        self.scaler.update()
        self.average.update_parameters(self.network)
        self.step += 1
        return terms.detach()

    def _identity(self) -> dict[str, object]:
        """What must not change when a run resumes."""
        return {
            "network": dataclasses.asdict(self.recipe.network),
            "seed": self.batches.seed,
            "data": [len(sample.boxes) for sample in self.batches.labelled],
        }

    def save(self) -> None:
        state = {"step": self.step, "anchors": self.anchors, "identity": self._identity()}
        with replacing(self.checkpoint) as draft:
            torch.save(state | {"parts": [part.state_dict() for part in self.parts]}, draft)

    def _resume(self) -> None:
        state = torch.load(self.checkpoint, self.device, weights_only=True)
        for key, value in self._identity().items():
            if state["identity"][key] != value:
                raise UsageError(
                    f"{self.folder}: holds a run whose {key} differs; choose another folder"
                )
        self.step, self.anchors = state["step"], state["anchors"]
        for part, saved in zip(self.parts, state["parts"], strict=True):
            if saved:  # A run on the CPU has no loss scale to restore.
                part.load_state_dict(saved)
        log.info("resuming at step %d", self.step)

    def _publish(self, validation: Sequence[Sample], losses: list[torch.Tensor]) -> Model:
        """Validate the averaged weights, log the figures and write the model."""
        network = self.average.module
        slanted = any(np.isfinite(sample.corners).any() for sample in self.batches.labelled)
        anchors, hulls = tuple(self.anchors.ravel().tolist()), slanted and self.recipe.network.hulls
        model = Model(self.folder / TRAINED_NAME, self.recipe, anchors, 0.5, hulls)
        found = detect_in(
            validation, TorchBackend(network, self.device), model, most_boxes=MOST_BOXES
        )
        metrics = measure(found, [sample.boxes for sample in validation])
        if losses:
            terms = torch.stack(losses).mean(0).tolist()
            row = dict(zip(("box_loss", "score_loss", "hull_loss"), terms, strict=True))
            row = {key: round(v, 4) for key, v in (row | dataclasses.asdict(metrics)).items()}
            with (self.folder / "history.csv").open("a", newline="") as file:
                writer = csv.DictWriter(file, ["step", *row])
                if not file.tell():
                    writer.writeheader()
                writer.writerow({"step": self.step} | row)
            plot_history(self.folder / "history.csv", self.folder / "curves.png")
            log.info("step %d: loss %.3f, AP50 %.3f", self.step, sum(terms), metrics.ap50)
        model = dataclasses.replace(model, confidence=round(metrics.confidence, 3))
        tensors = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
        model.exported.unlink(missing_ok=True)  # It was made from earlier weights.
        with replacing(model.weights) as draft:
            draft.write_bytes(save(tensors, model.header()))
        return model
