"""Replay work on CUDA as a recorded graph.

A small network's step has thousands of kernels, and takes far longer to launch than to run.
"""

from collections.abc import Callable

import torch
from torch import Tensor


class Replay:
    """A function of tensors, which is recorded on its second call with the same shapes.

    It must keep its state in tensors that it changes in place, and read no value back.
    """

    def __init__(self, function: Callable[..., Tensor]) -> None:
        self.function, self.pool = function, torch.cuda.graph_pool_handle()
        self.inputs: dict[object, list[Tensor]] = {}
        self.recorded: dict[object, tuple[torch.cuda.CUDAGraph, Tensor]] = {}

    def __call__(self, *tensors: Tensor) -> Tensor:
        key = tuple(tensor.shape for tensor in tensors)
        if key not in self.inputs:
            self.inputs[key] = [tensor.to("cuda", copy=True) for tensor in tensors]
            return self.function(*self.inputs[key])
        for place, tensor in zip(self.inputs[key], tensors, strict=True):
            place.copy_(tensor.pin_memory(), non_blocking=True)
        if key not in self.recorded:
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, self.pool, capture_error_mode="thread_local"):
                self.recorded[key] = graph, self.function(*self.inputs[key])
        graph, result = self.recorded[key]
        graph.replay()
        return result.clone()
