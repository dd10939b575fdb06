"""The bundled land: OpenStreetMap's coastline less GSHHG's large lakes, in one-degree tiles."""

import logging
import math
import shutil
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from geoship.errors import OutputError
from geoship.files import DRAFT_PREFIX, replacing
from geoship.geo.earth import DATA
from geoship.geo.shapes import Bounds, polygons_of, simple_parts
from geoship.machine import cache_path

log = logging.getLogger(__name__)
CACHE_NAME = "coastline-1.sqlite"
_BATCH_BYTES = 2**23


def bundled_land(bounds: Bounds) -> NDArray:
    """The land polygons of the tiles that touch these bounds."""
    path = cache_path(CACHE_NAME)
    try:
        return _read(path, bounds)
    except sqlite3.Error:
        from filelock import FileLock

        with FileLock(path.with_suffix(".lock")):
            try:  # Another run may have built it meanwhile.
                return _read(path, bounds)
            except sqlite3.Error:
                _build(path)
        return _read(path, bounds)


def _read(path: Path, bounds: Bounds) -> NDArray:
    with closing(
        sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1&mode=ro", uri=True)
    ) as db:
        query = "SELECT wkb FROM tiles WHERE lon >= ? AND lat >= ? AND lon <= ? AND lat <= ?"
        rows = db.execute(query, [math.floor(side) for side in bounds]).fetchall()
    return simple_parts(shapely.from_wkb([wkb for (wkb,) in rows]))


def _build(path: Path) -> None:
    log.info("indexing the coastline into %s; this happens once", path.parent)
    for leftover in path.parent.glob(f"{DRAFT_PREFIX}*"):  # Of a build that was killed.
        shutil.rmtree(leftover, ignore_errors=True)
    with np.load(DATA / "lakes.npz") as file:
        offsets = file["rings"], file["polygons"]
        lakes = shapely.from_ragged_array(shapely.GeometryType.POLYGON, file["points"], offsets)
    tree = shapely.STRtree(shapely.make_valid(lakes, method="structure"))
    try:
        with replacing(path) as draft, closing(sqlite3.connect(draft)) as db, db:
            db.execute("CREATE TABLE tiles (lon INTEGER, lat INTEGER, wkb BLOB)")
            for polygons in _osm_polygons():
                db.executemany("INSERT INTO tiles VALUES (?, ?, ?)", _tiles(polygons, tree))
            db.execute("CREATE INDEX position ON tiles (lon, lat)")
    except (OSError, sqlite3.Error) as error:
        raise OutputError(f"{path}: can't write the coastline cache: {error}") from error


def _osm_polygons() -> Iterator[NDArray]:
    """The source's one multipolygon in batches, since parsing it whole takes a gigabyte."""
    from roaring_landmask import LandmaskProvider, Shapes

    wkb = Shapes.wkb(LandmaskProvider.Osm)
    count_at = struct.Struct("<I").unpack_from
    start = end = 9  # Byte order, type and count.
    count = 0
    while end < len(wkb):
        (rings,) = count_at(wkb, end + 5)
        end += 9
        for _ in range(rings):
            end += 4 + 16 * count_at(wkb, end)[0]
        count += 1
        if end - start > _BATCH_BYTES or end == len(wkb):
            batch = wkb[:5] + struct.pack("<I", count) + wkb[start:end]
            yield shapely.get_parts(shapely.from_wkb(batch))
            start, count = end, 0


def _tiles(polygons: NDArray, water: shapely.STRtree) -> Iterator[tuple[int, int, bytes]]:
    bounds = shapely.bounds(polygons)
    small = (np.ceil(bounds[:, 2:]) - np.floor(bounds[:, :2]) <= 1).all(1)
    cut = [piece for polygon in polygons[~small] for piece in _cut(polygon)]
    pieces = np.concatenate([polygons[small], np.array(cut, object)])
    for index, lake in water.query(pieces).T:
        land = shapely.make_valid(pieces[index], method="structure")
        pieces[index] = polygons_of(land - water.geometries[lake])
    pieces = simple_parts(pieces)
    corners = np.floor(shapely.bounds(pieces)[:, :2]).astype(int)
    tiles, member = np.unique(corners, axis=0, return_inverse=True)
    order = np.argsort(member)
    grouped = shapely.multipolygons(pieces[order], indices=member[order])
    return zip(*tiles.T.tolist(), shapely.to_wkb(grouped), strict=True)


def _cut(polygon: shapely.Geometry) -> Iterator[shapely.Geometry]:
    """Halve a polygon at whole degrees until each piece lies in one tile."""
    if polygon.is_empty:
        return
    low, high = np.floor(polygon.bounds[:2]), np.ceil(polygon.bounds[2:])
    axis = int((high - low).argmax())
    if high[axis] - low[axis] <= 1:
        yield polygon
        return
    first, second = np.array([[*low - 1, *high + 1]] * 2)
    first[axis + 2] = second[axis] = (low[axis] + high[axis]) // 2
    halves = [shapely.clip_by_rect(polygon, *half) for half in (first, second)]
    if not math.isclose(sum(shapely.area(halves)), polygon.area, rel_tol=1e-9):
        # That quick cut turns a few polygons inside out, as in Hudson Bay.
        valid = shapely.make_valid(polygon, method="structure")
        halves = [polygons_of(valid & shapely.box(*half)) for half in (first, second)]
    for half in halves:
        yield from _cut(half)
