import json

import cv2
import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

import geoship
from geoship.detect.backend import resolve_device
from geoship.recipe import TrainingRecipe
from geoship.simulate.scene import Simulation, scatter_ships
from geoship.training.batches import Batches
from geoship.training.datasets import Sample, read_split
from geoship.training.radiometry import Radiometry
from geoship.training.trainer import Trainer
from tests.helpers import assert_finds

RECIPE = """
[network]
widths = [32, 64, 128, 128, 128]
activation = "relu"
attention = "coordinate"
neck = "bifpn"
[training]
steps = 400
batch_px = 73728
crop_px = [96]
learning_rate = 0.01
"""


@pytest.fixture
def voc(tmp_path):
    root = tmp_path / "voc"
    for folder in ("Annotations", "JPEGImages", "ImageSets/Main"):
        (root / folder).mkdir(parents=True)
    for seed in range(16):
        ships = scatter_ships(4, 192, 192, seed, length_px=(12, 34))
        cv2.imwrite(str(root / f"JPEGImages/{seed}.png"), Simulation(192, 192, ships, seed).image())
        box = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
        objects = [
            f"<object><bndbox>{box.format(*ship.box - 0.5)}</bndbox></object>" for ship in ships
        ]
        (root / f"Annotations/{seed}.xml").write_text(
            f"<annotation>{''.join(objects)}</annotation>"
        )
    (root / "ImageSets/Main/train.txt").write_text("\r\n".join(map(str, range(16))), "utf-8-sig")
    (root / "ImageSets/Main/val.txt").write_text("12\n13\n14\n15\n")
    (tmp_path / "tiny.toml").write_text(RECIPE)
    return root


def test_train_then_evaluate_and_scan(voc, tmp_path, scene, command):
    run = tmp_path / "run"
    assert command("train", tmp_path / "tiny.toml", "--data", voc, "-o", run)[0] == 0
    for flags in ([], ["--float"]):
        assert command("eval", run, "--data", voc, "--json", *flags)[0] == 0
        assert json.loads(command.out)["ap50"] > 0.8
    ships = geoship.scan(scene, model=run, confidence=0.4)
    assert_finds(ships, tolerance=5)
    assert ships.length_m.isna().all()  # These labels have no oriented boxes.
    (run / "model.onnx").unlink()
    assert command("export", run, "--data", voc)[0] == 0
    assert (run / "model.onnx").exists()


def test_interrupted_run_ends_with_the_same_weights(voc, tmp_path, monkeypatch):
    def train(name, seed=0):
        path = geoship.train(
            tmp_path / "tiny.toml", voc, tmp_path / name, steps=6, seed=seed, device="cpu"
        )
        return load_file(path)

    def learn_until_stopped(self, *batch):
        if self.step == 3:
            raise KeyboardInterrupt
        return learn(self, *batch)

    monkeypatch.setattr("geoship.training.export.export_model", lambda *arguments: None)
    monkeypatch.setattr("geoship.training.trainer.CHECKPOINT_EVERY_S", 0)
    whole, learn = train("whole"), Trainer._learn
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "_learn", learn_until_stopped)
        train("resumed")
    assert torch.load(tmp_path / "resumed" / "checkpoint.pt")["step"] == 3
    resumed = train("resumed")
    assert all(np.array_equal(whole[name], resumed[name]) for name in whole)
    with pytest.raises(geoship.GeoshipError, match="seed differs"):
        train("resumed", seed=1)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_mixed_precision(device, voc, tmp_path, monkeypatch):
    if device == "cuda" and resolve_device("auto") == "cpu":
        pytest.skip("no CUDA GPU")
    monkeypatch.setattr("geoship.training.export.export_model", lambda *arguments: None)
    path = geoship.train(
        tmp_path / "tiny.toml", voc, tmp_path / "run", steps=2, device=device, mixed_precision=True
    )
    assert all(np.isfinite(tensor).all() for tensor in load_file(path).values())


def test_validation_images_stay_out_of_training(voc):
    assert [len(read_split(voc, split)) for split in ("train", "val", "test")] == [12, 4, 0]


def test_yolo_layout_and_bad_labels(tmp_path):
    for folder in ("images/train", "labels/train"):
        (tmp_path / folder).mkdir(parents=True)
    for name in "ab":
        cv2.imwrite(str(tmp_path / f"images/train/{name}.png"), np.ones((100, 200), np.uint8))
    label = tmp_path / "labels/train/a.txt"
    label.write_text("0 0.5 0.25 0.1 0.2\r\n\r\n")
    first, unlabelled = read_split(tmp_path, "train")
    assert (first.boxes.tolist(), len(unlabelled.boxes)) == ([[90, 15, 110, 35]], 0)
    for text in ("0 0.5 0.5 0.1", "0 100 25 20 20", "0 0.5 0.5 0 0.1", "ship a b c d"):
        label.write_text(text)
        with pytest.raises(geoship.GeoshipError, match=r"a\.txt"):
            read_split(tmp_path, "train")


def test_missing_image_and_misspelt_recipe_are_named(voc, tmp_path, command):
    (voc / "JPEGImages/3.png").unlink()
    arguments = ("train", tmp_path / "tiny.toml", "--data", voc, "-o", tmp_path / "run")
    assert "3.jpg: no such image" in command(*arguments)[1]
    (tmp_path / "tiny.toml").write_text(RECIPE.replace("neck", "nek"))
    assert "unknown option 'nek'; did you mean 'neck'?" in command(*arguments)[1]


def test_labels_follow_the_pixels_through_every_augmentation(monkeypatch):
    monkeypatch.setattr(Radiometry, "restretch", lambda self, rng, ratio, plain: ratio)
    monkeypatch.setattr(Radiometry, "resample_speckle", lambda self, rng, ratio, zoom: ratio)
    monkeypatch.setattr("geoship.training.batches.TWINNED", 0)
    corners = np.array([[[60, 70], [110, 95], [106, 103], [56, 78.0]]])
    image = np.full((200, 240), 10, np.uint16)
    cv2.fillPoly(image, [(corners[0] - 0.5).round().astype(int)], 250)
    sample = Sample(image, np.array([[56, 70, 110, 103.0]]), corners, (corners[0],))
    recipe = TrainingRecipe(crop_px=(128,), simulated=0, background=0)
    chips, labels = Batches([[sample]], [], recipe, seed=0)[0]
    whole = labels[np.isfinite(labels[:, 7])]
    assert len(whole) > 10
    for chip, x, y, width, height, _, _, angle in whole:
        points = np.argwhere(chips[int(chip), 0] > 170)[:, ::-1] + 0.5
        assert (points.min(0) + points.max(0)) / 2 == pytest.approx((x, y), abs=2)
        assert np.ptp(points, axis=0) + 1 == pytest.approx((width, height), abs=4)
        axis = np.linalg.eigh(np.cov(points.T))[1][:, 1]
        assert abs(axis @ (np.cos(angle), np.sin(angle))) > 0.99


def test_shipped_model_on_ssdd(data):
    quantised = geoship.evaluate("geoship-n", data / "ssdd", "test", device="cpu")
    exact = geoship.evaluate("geoship-n", data / "ssdd", "test", float_weights=True)
    assert quantised.ap50 >= 0.93
    assert abs(quantised.ap50 - exact.ap50) <= 0.005
