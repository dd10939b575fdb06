"""Users' areas: a box in degrees, or a vector file in any CRS."""

import hashlib
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio import warp
from rasterio.crs import CRS

from geoship.errors import UsageError
from geoship.geo.earth import wrapped
from geoship.geo.georeference import WGS84, to_wgs84
from geoship.geo.shapes import WORLD, Bounds, enclosed_by, simple_parts

_CSV_COLUMNS = {
    "X_POSSIBLE_NAMES": "lon,long,lng,longitude,x",
    "Y_POSSIBLE_NAMES": "lat,latitude,y",
}


@dataclass(frozen=True)
class BoxArea:
    """A west side beyond the east side crosses 180 degrees."""

    west: float
    south: float
    east: float
    north: float

    def __post_init__(self) -> None:
        longitudes_fit = all(-180 <= lon <= 360 for lon in (self.west, self.east))
        if not (longitudes_fit and self.west != self.east and -90 <= self.south < self.north <= 90):
            raise UsageError("--aoi must be W,S,E,N in degrees, with S below N, or a file")

    @property
    def fingerprint(self) -> str:
        return repr(self)

    def shapes(self, bounds: Bounds) -> NDArray:
        west = float(wrapped(np.array(self.west)))
        east = west + ((self.east - self.west) % 360 or 360)
        boxes = [shapely.box(west - t, self.south, east - t, self.north) for t in (0, 360)]
        return _clipped(np.array(boxes), bounds)


class FileArea:
    """Every layer of a vector file, read only where a scene needs it."""

    def __init__(self, path: Path, polygons_only: bool) -> None:
        import pyogrio

        if not path.exists():
            raise UsageError(f"{path}: no such file")
        self.path, self.polygons_only = path, polygons_only
        self.options: dict[str, Any] = _CSV_COLUMNS if path.suffix.lower() == ".csv" else {}
        self.source = str(path.absolute())
        try:
            names = [name for name, _ in pyogrio.list_layers(self.source)]
            infos = [
                pyogrio.read_info(self.source, name, force_total_bounds=True, **self.options)
                for name in names
            ]
        except RuntimeError as error:
            raise UsageError(
                f"{path}: not a vector file that GDAL reads; save it as GeoPackage or UTF-8 GeoJSON"
            ) from error
        self.layers = {
            name: (self._crs(info), info["total_bounds"])
            for name, info in zip(names, infos, strict=True)
            if info["geometry_type"] and info["features"]
            if not (polygons_only and re.search("Point", info["geometry_type"]))
        }
        if polygons_only and not any(len(self._read(name, None, 1000)) for name in self.layers):
            raise UsageError(f"{path}: holds no polygons")
        if not any(info["geometry_type"] for info in infos):
            raise UsageError(f"{path}: holds no geometry; a CSV needs the columns lon and lat")

    def _crs(self, info: dict[str, Any]) -> CRS:
        crs = CRS.from_user_input(info["crs"]) if info["crs"] else WGS84
        west, south, east, north = info["total_bounds"] or WORLD
        if crs.is_geographic and (max(-west, east) > 360 or max(-south, north) > 90.001):
            raise UsageError(f"{self.path}: its coordinates aren't degrees; save it with its CRS")
        return crs

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(b"".join(shapely.to_wkb(self.shapes(WORLD)))).hexdigest()

    def shapes(self, bounds: Bounds) -> NDArray:
        """The points, lines and polygons within these bounds, in degrees."""
        found = []
        for name, (crs, extent) in self.layers.items():
            for part in self._read(name, _filter(crs, extent, bounds)):
                found.append(_in_degrees(part, crs))
        return _clipped(np.array(found, object), bounds)

    def _read(self, layer: str, bbox: Bounds | None, most: int | None = None) -> NDArray:
        from pyogrio.raw import read

        with warnings.catch_warnings(action="ignore"):
            wkb = read(
                self.source, layer, columns=[], force_2d=True, bbox=bbox, max_features=most,
                **self.options,
            )[2]  # fmt: skip
        parts = simple_parts(shapely.from_wkb(wkb, on_invalid="fix"))
        return parts[shapely.get_dimensions(parts) == 2] if self.polygons_only else parts


Area = BoxArea | FileArea


def open_aoi(text: str) -> Area:
    """`W,S,E,N` in degrees, or a file of polygons."""
    if Path(text).exists() or re.search(r"[A-Za-z]{2}", text):
        return FileArea(Path(text), polygons_only=True)
    try:
        west, south, east, north = map(float, re.split(r"[,;\s]+", text.strip(" ()[]")))
    except ValueError as error:
        raise UsageError(f"--aoi must be four numbers W,S,E,N or a file, not {text!r}") from error
    return BoxArea(west, south, east, north)


def _filter(crs: CRS, extent: Bounds | None, bounds: Bounds) -> Bounds | None:
    """A box in a layer's CRS that is sure to catch what lies in `bounds`, if there is one."""
    if extent is None or bounds[2] - bounds[0] > 20:
        return None
    if crs.is_geographic:
        # Longitudes may run to 360, or a ring may jump from 179 to -179.
        plain = extent[0] >= -180 and extent[2] <= 180 and max(-bounds[0], bounds[2]) < 150
        west, east = (bounds[0] - 3, bounds[2] + 3) if plain else (-540, 540)
        return (west, bounds[1] - 0.1, east, bounds[3] + 0.1) if crs == WGS84 else None
    try:
        box = warp.transform_bounds(WGS84, crs, *bounds)
    except Exception:  # GDAL's own error class: the scene is outside the projection's domain.
        return None
    return box if np.isfinite(box).all() and box[0] < box[2] else None


def _in_degrees(part: shapely.Geometry, crs: CRS) -> shapely.Geometry:
    if not crs.is_geographic:  # Edges are straight on the map, not in degrees.
        part = shapely.segmentize(part, max(2000, part.length / 10_000))
    if not isinstance(part, shapely.Polygon):
        return shapely.transform(part, lambda points: to_wgs84(crs, points))
    rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(part)]
    outer, *holes = (enclosed_by(ring if crs == WGS84 else to_wgs84(crs, ring)) for ring in rings)
    return outer - shapely.union_all(holes) if holes else outer


def _clipped(geometries: NDArray, bounds: Bounds) -> NDArray:
    return simple_parts(shapely.intersection(geometries, shapely.box(*bounds)))
