"""The few slabs of a scene that a task holds at one time."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from geoship.detect.clutter import CELL_PX
from geoship.detect.screen import cell_statistics
from geoship.detect.tiling import Window
from geoship.products.pixels import Slab

T = TypeVar("T")


def read_ahead(items: Generator[T], depth: int) -> Generator[T]:
    """Run a generator in a thread of its own, so many items ahead."""
    with ThreadPoolExecutor(1) as thread:
        pending = deque(thread.submit(next, items, None) for _ in range(depth))
        try:
            while (item := pending.popleft().result()) is not None:
                pending.append(thread.submit(next, items, None))
                yield item
        finally:
            for future in pending:
                future.cancel()
            thread.submit(items.close).result()


class Buffer:
    """A window that slides down a stream of slabs, which are never copied together."""

    def __init__(self, slabs: Iterator[Slab]) -> None:
        self.source = slabs
        self.held: deque[tuple[Slab, NDArray]] = deque()

    def slide_to(self, cells: Window) -> NDArray:
        """Hold these cells, and return their statistics."""
        while self.held and self.held[0][0].cells.bottom <= cells.top:
            self.held.popleft()
        while not self.held or self.held[-1][0].cells.bottom < cells.bottom:
            slab = next(self.source)
            if slab.cells.bottom > cells.top:
                self.held.append((slab, cell_statistics(slab.amplitude)))
        rows, cols = cells.relative_to(self.held[0][0].cells).slices
        return np.concatenate([statistics for _, statistics in self.held], 1)[:, rows, cols]

    def cut(self, pixels: Window, peaks: bool = False) -> NDArray:
        """A window of working pixels as float32, with no-data where nothing is held."""
        result = np.zeros(pixels.shape, np.float32)
        for slab, _ in self.held:
            extent = slab.cells.scaled(CELL_PX)
            shared = extent.within(pixels)
            if min(shared.shape) > 0:
                source = slab.peaks if peaks else slab.amplitude
                result[shared.relative_to(pixels).slices] = source[
                    shared.relative_to(extent).slices
                ]
        return result
