"""Print the seconds per megapixel of SAHI with YOLO11n, on the device that is named.

The CPU has two figures: on torch, and as OpenVINO int8. This runs in the peer's own environment,
in the folder that holds peer.npy.
"""

import os
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from sahi import AutoDetectionModel
from sahi.predict import get_sliced_prediction
from ultralytics import YOLO

SLICING = {
    "slice_height": 640,
    "slice_width": 640,
    "overlap_height_ratio": 0.2,
    "overlap_width_ratio": 0.2,
    "perform_standard_pred": False,
    "verbose": 0,
}
device = sys.argv[1]
image = np.repeat(np.load("peer.npy")[..., None], 3, -1)


def seconds_per_megapixel(**source: object) -> float:
    model = AutoDetectionModel.from_pretrained("ultralytics", device=device, **source)
    get_sliced_prediction(image[:1152, :1152], model, **SLICING)
    torch.set_num_threads(len(os.sched_getaffinity(0)))  # After the warm-up, which lowers it.
    start = time.perf_counter()
    get_sliced_prediction(image, model, **SLICING)
    return (time.perf_counter() - start) / (image.shape[0] * image.shape[1] / 1e6)


def as_openvino() -> str:
    exported = Path("yolo11n_int8_openvino_model")
    if not exported.exists():
        Path("calibration/images").mkdir(parents=True, exist_ok=True)
        for index in range(4):
            cv2.imwrite(f"calibration/images/{index}.png", image[:640, 640 * index :][:, :640])
        labels = Path("calibration/data.yaml")
        labels.write_text(f"path: {labels.parent.absolute()}\ntrain: images\nval: images\nnc: 80\n")
        YOLO("yolo11n.yaml").export(format="openvino", quantize=8, data=str(labels))
    return str(exported)


# Untrained, it finds nothing, which only saves it time.
figures = [seconds_per_megapixel(model=YOLO("yolo11n.yaml"))]
if device == "cpu":
    figures.append(seconds_per_megapixel(model_path=as_openvino()))
print(*figures)
