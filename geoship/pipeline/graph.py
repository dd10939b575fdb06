"""Scan one scene: plan its Dask graph, run it, and assemble the result."""

import logging
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from dask.task_spec import Task
from numpy.typing import NDArray

from geoship import __version__
from geoship.detect.clutter import CELL_PX, cell_fill
from geoship.detect.model import Model
from geoship.detect.stitch import stitch
from geoship.detect.tiling import Window, split, trimmed
from geoship.pipeline import vet
from geoship.pipeline.measure import iso_time, measure, rows_of
from geoship.pipeline.overview import geocoded
from geoship.pipeline.surroundings import Surroundings
from geoship.pipeline.task import PEAK, Findings, Job, scan_part
from geoship.results import Detection, SceneResult

log = logging.getLogger(__name__)
Compute = Callable[[dict[Any, Task], list[Any]], list[Findings]]

STRIPE_CELLS = (80, 960)
"""The largest task in a file of strips: wide, since a strip is read whole."""
COLUMN_PX = (20_480, 7168)
"""The largest task in a file of tiles: tall, since tiles on its sides are decoded twice."""


def parts_of(job: Job, wanted: NDArray) -> list[Window]:
    """The cells of each task, in the shape that the file's layout rewards."""
    raster, grid = job.scene.raster, job.grid
    if raster.sequential:
        most = grid.rows, grid.cols
    elif raster.block[1] < raster.width:
        most = COLUMN_PX[0] // grid.cell_rows, COLUMN_PX[1] // max(grid.cell_cols, CELL_PX)
    elif raster.compressed:
        most = STRIPE_CELLS
    else:  # Parts of plain strips are cheap to read, so floats needn't take more memory.
        resampled = (grid.cell_rows, grid.cell_cols) != (CELL_PX, CELL_PX)
        weight = 4 if resampled else 1 if raster.dtype == "uint16" else 2
        most = STRIPE_CELLS[0] * weight, STRIPE_CELLS[1] // weight
    parts = list(split(grid.window, *most))
    if job.overview_factor:
        return parts
    return [part for part in (trimmed(wanted, whole) for whole in parts) if part]


def scan_scene(job: Job, around: Surroundings, compute: Compute, model: Model) -> SceneResult:
    scene, grid, options = job.scene, job.grid, job.options
    asked, inland, shore = around.cell_masks(grid)
    wanted, graph = asked & ~inland, {}
    name = f"scan-{uuid.uuid4().hex}"
    for index, part in enumerate(parts_of(job, wanted)):
        masks = [mask[job.context(part).slices] for mask in (wanted, shore)]
        graph[name, index] = Task((name, index), scan_part, job, part, *masks)
    findings = compute(graph, list(graph)) if graph else []
    network_mpx = sum(part.network_px for part in findings) / 1e6
    log.debug("%s: the network saw %.1f Mpx", scene.name, network_mpx)

    overview = None
    if job.overview_factor:
        pieces = [piece for part in findings for piece in part.overview]
        overview = geocoded(scene, grid, job.overview_factor, pieces)
    cell_km2 = grid.cell_rows * grid.cell_cols * scene.spacing_m[0] * scene.spacing_m[1] / 1e6
    fill = cell_fill(asked.shape, *(scene.raster.height, scene.raster.width) / grid.source_px[::-1])
    settings = {
        "geoship": __version__,
        "model": Path(options.model).name,
        "confidence": job.confidence,
        "dense": options.dense,
        "nms": options.nms,
        "band": scene.raster.bands[0],
        "units": scene.raster.units,
        "spacing_m": round(grid.spacing_m, 2),
        "georeference": scene.georeference.method,
    }
    for key in ("land", "aoi", "exclude"):  # Outputs are passed on, so they hold no folders.
        settings[key] = Path(value).name if (value := getattr(options, key)) else None
    return SceneResult(
        scene.name,
        scene.sensor,
        scene.polarization,
        iso_time(scene.start),
        around.footprint,
        around.area,
        round(cell_km2 * sum(part.scanned_cells for part in findings), 1),
        round(cell_km2 * float(fill[asked & inland].sum()), 1),
        settings,
        _detections(job, around, findings, model),
        overview,
    )


def _detections(
    job: Job, around: Surroundings, findings: list[Findings], model: Model
) -> list[Detection]:
    seen = [box for part in findings for box in part.boxes]
    if not seen:
        return []
    chips = np.array([chip for part in findings for chip in part.chips])
    pictures = [picture for part in findings for picture in part.pictures]
    numbered = np.column_stack([seen, np.arange(len(seen))])
    boxes = stitch(numbered, chips, job.confidence, job.options.nms, model.recipe.nms_iou)
    boxes = boxes[np.lexsort((boxes[:, 0], boxes[:, 1]))]

    columns, outlines = measure(job.scene, boxes, job.grid.source_px, model.measures_hulls)
    points = around.plane.project(np.column_stack([columns["lon"], columns["lat"]]))
    shore_m = vet.shore_distance_m(around, points)
    columns["shore_m"] = shore_m.clip(0)
    rows = rows_of(job.scene, columns, boxes[:, PEAK][:, 0])
    reasons = vet.reasons(around, points, shore_m)
    asked = around.aoi.contains(points) if around.aoi else np.ones(len(boxes), bool)
    return [
        Detection(
            rows[index],
            outlines[index] if model.measures_hulls else None,
            pictures[int(boxes[index, -1])] if pictures else None,
            reasons[index],
        )
        for index in np.flatnonzero(asked)
    ]
