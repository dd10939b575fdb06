"""The CPU back end: an int8 network on ONNX Runtime."""

import importlib
import os
from pathlib import Path
from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from geoship.errors import InputError

INPUT_NAME = "chips"


def runtime() -> ModuleType:
    """ONNX Runtime without its telemetry, which only the environment can stop in time."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    return importlib.import_module("onnxruntime")


class OnnxBackend:
    """Safe to call from many threads; each call uses `threads` cores."""

    batch_px = 2**18

    def __init__(self, path: Path, threads: int) -> None:
        if not path.is_file():
            weights = path.with_suffix(".safetensors")
            raise InputError(f"{path}: missing; make it with `geoship export {weights} --data DIR`")
        onnxruntime = runtime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # It would keep a plan for every shape of chip.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # The runtime's errors share no narrower base.
            raise InputError(f"{path}: damaged; make it again with `geoship export`") from error

    def __call__(self, chips: NDArray) -> list[NDArray]:
        return self.session.run(None, {INPUT_NAME: chips.astype(np.float32)})
