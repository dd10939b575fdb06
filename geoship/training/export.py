"""Export trained weights as an int8 network for the CPU runtime."""

import importlib
import logging
import re
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray

from geoship.detect.model import Model
from geoship.detect.onnx_backend import INPUT_NAME, runtime
from geoship.detect.torch_backend import load_network
from geoship.files import replacing
from geoship.network.network import GREY_UNIT
from geoship.training.batches import Batches

CALIBRATION_BATCHES = 32


class _Feed:
    def __init__(self, batches: Iterable[NDArray]) -> None:
        self.feeds = ({INPUT_NAME: chips.astype(np.float32)} for chips in batches)

    def get_next(self) -> dict[str, NDArray] | None:
        return next(self.feeds, None)


def export_model(model: Model, batches: Batches) -> Path:
    """Write `NAME.onnx` beside the weights, with ranges measured on training batches."""
    runtime()
    quantization = importlib.import_module("onnxruntime.quantization")
    network = load_network(model)
    with replacing(model.exported) as draft, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        plain = draft.with_name("float.onnx")
        torch.onnx.export(
            network,
            (torch.zeros(1, 1, 160, 160),),
            plain,
            input_names=[INPUT_NAME],
            dynamic_axes={INPUT_NAME: {0: "chips", 2: "rows", 3: "columns"}},
            opset_version=17,
            dynamo=False,
        )
        graph = onnx.load(plain).graph
        logging.disable(logging.WARNING)  # The quantiser logs advice on the root logger.
        try:
            quantization.quantize_static(
                plain,
                draft,
                _Feed(batches[step][0][:4] for step in range(CALIBRATION_BATCHES)),
                per_channel=True,
                # Seven-bit weights can't saturate the 16-bit sums of CPUs without VNNI.
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
                nodes_to_exclude=_float_nodes(graph, model),
                extra_options={
                    "CalibMovingAverage": True,
                    "CalibMovingAverageConstant": 0.1,
                    "TensorQuantOverrides": _exact_input(graph, model),
                },
            )
        finally:
            logging.disable(logging.NOTSET)
    return model.exported


def _float_nodes(graph: onnx.GraphProto, model: Model) -> list[str]:
    """A stem of few channels, which is faster in float, and the logits and positions."""
    stem = "" if model.recipe.network.stem == "patch" else "|/stem/"
    pattern = f"/Div|/heads|.*/sampler/{stem}"
    return [node.name for node in graph.node if re.match(pattern, node.name)]


def _exact_input(graph: onnx.GraphProto, model: Model) -> dict[str, list[dict[str, NDArray]]]:
    """Give an int8 stem the very bytes of the chips, rather than a measured range of them."""
    if model.recipe.network.stem != "patch":
        return {}
    first = next(node for node in graph.node if node.op_type == "Conv")
    exact = {"scale": np.array(1 / GREY_UNIT, np.float32), "zero_point": np.array(0, np.uint8)}
    return {first.input[0]: [exact]}
