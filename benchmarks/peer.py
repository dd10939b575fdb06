"""Print the seconds per megapixel of SAHI with YOLO11n. Runs in the peer's own environment."""

import os
import sys
import time

import numpy as np
import torch
from sahi import AutoDetectionModel
from sahi.predict import get_sliced_prediction
from ultralytics import YOLO

network = YOLO("yolo11n.yaml")  # Untrained: it finds nothing, which only saves it time.
model = AutoDetectionModel.from_pretrained("ultralytics", model=network, device="cpu")
image = np.repeat(np.load(sys.argv[1])[..., None], 3, -1)
slicing = {
    "slice_height": 640,
    "slice_width": 640,
    "overlap_height_ratio": 0.2,
    "overlap_width_ratio": 0.2,
    "perform_standard_pred": False,
    "verbose": 0,
}
get_sliced_prediction(image[:1152, :1152], model, **slicing)
torch.set_num_threads(len(os.sched_getaffinity(0)))  # After the warm-up, which lowers it.
start = time.perf_counter()
get_sliced_prediction(image, model, **slicing)
print((time.perf_counter() - start) / (image.shape[0] * image.shape[1] / 1e6))
