"""One Dask task: read a part of a scene from the top down, and detect in its chips."""

import functools
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from geoship.detect import clutter, screen
from geoship.detect.backend import load_backend
from geoship.detect.boxes import BOX, COLUMNS, centres, intersection, shifted, sizes
from geoship.detect.clutter import CELL_PX
from geoship.detect.detector import Detector
from geoship.detect.model import open_model
from geoship.detect.stitch import corners_of, in_core
from geoship.detect.tiling import Window, cover, margin_cells, split
from geoship.errors import GeoshipError
from geoship.geo.georeference import ground_axes
from geoship.options import Options
from geoship.pipeline.buffer import Buffer, read_ahead
from geoship.pipeline.overview import reduced
from geoship.pipeline.pictures import picture_of
from geoship.products.pixels import Slab, WorkingGrid, read_slabs
from geoship.products.scene import Scene
from geoship.results import Picture

PEAK = slice(COLUMNS, COLUMNS + 3)
"""Columns that follow a detection's own: its largest amplitude, and that pixel's x and y."""
FRINGE_CELLS = 64
FRINGE_AMPLITUDE = 22.0
"""Below Sentinel-1's thermal noise, so no sea is this dark."""
SLABS_AHEAD = 6


@dataclass(frozen=True)
class Job:
    """What all the tasks of one scene share."""

    scene: Scene
    grid: WorkingGrid
    options: Options
    confidence: float
    threads: int
    pictures: bool
    overview_factor: int | None
    progress: Callable[[float], None] | None = None
    """Told each share of the scene as it is done. It raises to stop the task."""

    @property
    def margin(self) -> int:
        return margin_cells(self.grid.spacing_m)

    def context(self, cells: Window) -> Window:
        """All that the result in these cells depends on, so that seams change nothing."""
        return cells.grown(self.margin + clutter.REACH_CELLS + 2).within(self.grid.window)


@dataclass
class Findings:
    """A task's result, in working pixels of the whole scene."""

    boxes: list[NDArray] = field(default_factory=list)
    chips: list[NDArray] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    overview: list[tuple[Window, NDArray]] = field(default_factory=list)
    scanned_cells: float = 0
    network_px: int = 0


def scan_part(job: Job, cells: Window, wanted: NDArray, shore: NDArray) -> Findings:
    """Detect in `cells`. The masks cover `job.context(cells)`."""
    context, findings = job.context(cells), Findings()
    slabs = read_slabs(job.scene, job.grid, context)
    if job.scene.raster.sequential:
        slabs = read_ahead(slabs, SLABS_AHEAD)

    def watched() -> Iterator[Slab]:
        for slab in slabs:
            own = slab.cells.within(cells)
            if job.progress:
                job.progress(max(own.shape[0], 0) * own.shape[1] / job.grid.rows / job.grid.cols)
            if job.overview_factor and own.shape[0] > 0:
                pixels = slab.amplitude[own.relative_to(slab.cells).scaled(CELL_PX).slices]
                findings.overview.append((own, reduced(pixels, job.overview_factor)))
            yield slab

    with closing(slabs):
        buffer, detector = Buffer(watched()), _detector(job)
        side = max(job.options.chip_px // CELL_PX - 2 * job.margin, 2 * job.margin)
        for _, same_row in groupby(split(cells, side, side), lambda core: core.top):
            cores = list(same_row)
            own = cells._replace(top=cores[0].top, bottom=cores[0].bottom)
            masks = job.context(own).relative_to(context).slices
            if wanted[masks].any():
                row = _Row(job, buffer, own)
                findings.scanned_cells += row.coverage(wanted[masks])
                row.detect(detector, cores, row.passed(wanted[masks], shore[masks]), findings)
        for _ in buffer.source:  # The overview needs the rest, and so does an archive's checksum.
            pass
    return findings


def _detector(job: Job) -> Detector:
    try:
        model = open_model(job.options.model)
        backend = load_backend(model, job.options.device, job.threads)
    except GeoshipError as error:  # A worker's set-up is no fault of the scene's.
        raise GeoshipError(str(error)) from error
    return Detector(backend, model, job.confidence)


class _Row:
    """One row of chips. Its arrays have a value for each cell of `self.cells`."""

    def __init__(self, job: Job, buffer: Buffer, own: Window) -> None:
        self.job, self.buffer, self.own, self.cells = job, buffer, own, job.context(own)
        raster = job.scene.raster
        self.extent = np.tile((raster.width, raster.height) / job.grid.source_px, 2)
        self.statistics = buffer.slide_to(self.cells)
        cols, rows = self.extent[:2] - CELL_PX * np.array([self.cells.left, self.cells.top])
        self.fill = clutter.cell_fill(self.cells.shape, rows, cols)
        self.means = self.statistics[0]
        self.means /= self.fill
        if job.scene.fringed:
            self.means[self._fringe()] = 0
        is_picture = (raster.dtype, raster.units, raster.scale) == ("uint8", "amplitude", 1)
        self.floor = clutter.BYTE_FLOOR if is_picture else 0
        self.level = clutter.clutter_level(self.means, self.floor)

    def _fringe(self) -> NDArray:
        """The low values that early processors left along the borders instead of zeros."""
        inner = self.job.grid.window.grown(-FRINGE_CELLS).relative_to(self.cells)
        rows, cols = np.ogrid[: self.cells.shape[0], : self.cells.shape[1]]
        outer = (rows < inner.top) | (rows >= inner.bottom) | (cols < inner.left)
        outer |= cols >= inner.right
        return outer & (self.means < min(FRINGE_AMPLITUDE, 0.6 * np.quantile(self.means, 0.7)))

    def coverage(self, wanted: NDArray) -> float:
        """How many of this row's wanted cells hold data."""
        own = self.own.relative_to(self.cells).slices
        return float((self.fill * (wanted & ((self.means > 0) | (self.floor > 0))))[own].sum())

    def passed(self, wanted: NDArray, shore: NDArray) -> NDArray:
        """The cells that the network should see."""
        passed = wanted & (self.means > 0)
        if not self.job.options.dense:
            passed &= screen.passes(self.statistics, self.level, self.floor > 0) | shore
        return passed

    def detect(
        self, detector: Detector, cores: list[Window], passed: NDArray, findings: Findings
    ) -> None:
        margin = self.job.margin
        parts = [
            part.moved(self.cells.top, self.cells.left)
            for core in cores
            for part in cover(passed, core.relative_to(self.cells), margin)
        ]
        chips = [part.grown(margin).within(self.job.grid.window) for part in parts]
        greys = [self._grey(chip) for chip in chips]
        findings.network_px += sum(grey.size for grey in greys)
        for part, chip, found in zip(parts, chips, detector(greys), strict=True):
            boxes = shifted(found, chip.left * CELL_PX, chip.top * CELL_PX)
            limits = np.minimum(corners_of(chip.scaled(CELL_PX)), self.extent)
            boxes[:, BOX] = boxes[:, BOX].clip(np.tile(limits[:2], 2), np.tile(limits[2:], 2))
            boxes = boxes[sizes(boxes).min(1) > 0.5]
            cols, rows = (centres(boxes) // CELL_PX).astype(int).T
            # The screen may have passed only the bow, and then no chip has the ship's centre.
            orphans = ~passed[rows - self.cells.top, cols - self.cells.left]
            orphans &= intersection(boxes, corners_of(part.scaled(CELL_PX))) > 0
            for box in boxes[in_core(boxes, part.scaled(CELL_PX)) | orphans]:
                findings.boxes.append(np.append(box, self._peak(box)))
                findings.chips.append(corners_of(part.grown(margin).scaled(CELL_PX)))
                if self.job.pictures:
                    findings.pictures.append(self._picture(box))

    def _grey(self, chip: Window) -> NDArray:
        first = chip.relative_to(self.cells)
        amplitude = self.buffer.cut(chip.scaled(CELL_PX))
        return clutter.to_grey(clutter.over_level(amplitude, self.level, first.top, first.left))

    def _peak(self, box: NDArray) -> tuple[float, float, float]:
        (left, top), (right, bottom) = box[:2].astype(int), np.ceil(box[2:4]).astype(int)
        values = self.buffer.cut(Window(top, left, bottom, right), peaks=True)
        row, col = divmod(int(values.argmax()), values.shape[1])
        return values[row, col], left + col + 0.5, top + row + 0.5

    @functools.cached_property
    def _axes_m(self) -> NDArray:
        """The ground axes of a working pixel, at each column of cells."""
        x = np.arange(self.cells.left, self.cells.right) + 0.5
        middle = np.column_stack([x, np.full_like(x, (self.own.top + self.own.bottom) / 2)])
        source_px = self.job.grid.source_px
        return ground_axes(self.job.scene.georeference, middle * CELL_PX * source_px) * source_px

    def _picture(self, box: NDArray) -> Picture:
        col, row = (centres(box) // CELL_PX).astype(int) - (self.cells.left, self.cells.top)
        return picture_of(self.buffer, box, self.level[row, col], self._axes_m[col])
