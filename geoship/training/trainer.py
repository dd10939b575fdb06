"""The training loop, with checkpoints that resume."""

import csv
import dataclasses
import logging
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from safetensors.torch import save
from torch.utils.data import DataLoader
from tqdm import tqdm

from geoship.detect.model import TRAINED_NAME, Model
from geoship.detect.torch_backend import TorchBackend
from geoship.errors import UsageError
from geoship.files import replacing
from geoship.recipe import Recipe
from geoship.training.anchors import default_boxes, kmeans_anchors
from geoship.training.batches import Batches
from geoship.training.datasets import Sample
from geoship.training.evaluate import detect_in
from geoship.training.learner import Learner
from geoship.training.metrics import measure
from geoship.training.optimizer import learning_rate
from geoship.training.plots import plot_history

log = logging.getLogger(__name__)
CHECKPOINT_EVERY_S = 60
VALIDATIONS = 16
ANCHOR_PX = 2**23
"""Anchors are fitted to the ships in so many pixels of training batches."""
MOST_BOXES = 200
"""In each validation image. Early weights give thousands, which are slow to suppress."""


class Trainer:
    """One run's state. It resumes from the checkpoint in `folder`, if there is one."""

    def __init__(
        self, recipe: Recipe, batches: Batches, folder: Path, device: str, mixed: bool | None = None
    ) -> None:
        torch.manual_seed(batches.seed)
        self.recipe, self.batches, self.folder, self.device = recipe, batches, folder, device
        self.checkpoint, self.step = folder / "checkpoint.pt", 0
        saved = self._saved() if self.checkpoint.exists() else None
        anchors = saved["anchors"] if saved else torch.tensor(self._first_anchors()).float()
        self.learner = Learner(recipe, anchors, device, mixed)
        if saved:
            self.step = saved["step"]
            self.learner.restore(saved)
            log.info("resuming at step %d", self.step)

    def _first_anchors(self) -> np.ndarray:
        strides = self.recipe.network.strides
        if self.recipe.training.anchors == "strides":
            return default_boxes(strides)
        steps = range(ANCHOR_PX // self.recipe.training.batch_px + 1)
        sizes = np.concatenate([self.batches[step][1][:, 3:5] for step in steps])
        return kmeans_anchors(sizes, len(strides))

    def run(self, validation: Sequence[Sample]) -> Model:
        """Train to the recipe's last step, and write the averaged weights."""
        steps, on_gpu = self.recipe.training.steps, self.device == "cuda"
        threads = min(os.cpu_count() or 1, 2 * torch.get_num_threads())  # Two to a core.
        loader: DataLoader = DataLoader(
            self.batches,  # type: ignore[arg-type]
            batch_size=None,
            sampler=range(self.step, steps),
            num_workers=max(threads - 1, 1) if on_gpu else 0,
            pin_memory=on_gpu,
            worker_init_fn=_use_one_thread,
        )
        losses, saved_at = [], time.monotonic()
        for batch in tqdm(loader, initial=self.step, total=steps, unit="step", disable=None):
            losses.append(self._learn(*batch))
            if self.step % max(steps // VALIDATIONS, 300) == 0 and self.step < steps:
                self._publish(validation, losses)
                losses.clear()
            if time.monotonic() - saved_at > CHECKPOINT_EVERY_S:
                self.save()
                saved_at = time.monotonic()
        self.save()
        return self._publish(validation, losses)

    def _learn(self, chips: torch.Tensor, ships: torch.Tensor) -> torch.Tensor:
        terms = self.learner.learn(chips, ships, learning_rate(self.step, self.recipe.training))
        self.step += 1
        return terms

    def _identity(self) -> dict[str, object]:
        """What must not change when a run resumes."""
        return {
            "network": dataclasses.asdict(self.recipe.network),
            "optimizer": self.recipe.training.optimizer,
            "seed": self.batches.seed,
            "data": [len(sample.boxes) for sample in self.batches.labelled],
        }

    def save(self) -> None:
        state = {"step": self.step, "anchors": self.learner.anchors, "identity": self._identity()}
        with replacing(self.checkpoint) as draft:
            torch.save(state | self.learner.state(), draft)

    def _saved(self) -> dict[str, Any]:
        state = torch.load(self.checkpoint, "cpu", weights_only=True)
        if "moments" not in state:
            raise UsageError(
                f"{self.folder}: holds a run of another geoship; choose another folder"
            )
        for key, value in self._identity().items():
            if state["identity"][key] != value:
                raise UsageError(
                    f"{self.folder}: holds a run whose {key} differs; choose another folder"
                )
        return state

    def _publish(self, validation: Sequence[Sample], losses: list[torch.Tensor]) -> Model:
        """Validate the averaged weights, log the figures and write the model."""
        network = self.learner.average
        slanted = any(np.isfinite(sample.corners).any() for sample in self.batches.labelled)
        anchors = tuple(self.learner.anchors.ravel().tolist())
        hulls = slanted and self.recipe.network.hulls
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


def _use_one_thread(worker: int) -> None:
    cv2.setNumThreads(1)
