"""The GeoPackage that accumulates ships, and is its own ledger."""

from __future__ import annotations

import json
import sqlite3
from pathlib import Path

from geoship.errors import OutputError
from geoship.outputs import gpkg_format, merge
from geoship.outputs.gpkg_format import point_blob, to_blob
from geoship.outputs.layers import LAYERS
from geoship.outputs.merge import Feature, Layer
from geoship.outputs.register import Register
from geoship.outputs.store import Request
from geoship.outputs.styles import add_default_style
from geoship.results import Detection, SceneResult


class GeoPackageStore(Register):
    def __init__(self, path: Path, pictures: bool) -> None:
        self.has_pictures = pictures
        super().__init__(path)
        if self.connection is None or self.is_ready:
            return
        with self.naming_errors():  # One snapshot, since another run may be creating the tables.
            tables = {name.lower() for (name,) in self.db.execute("SELECT name FROM sqlite_master")}
        if tables and "gpkg_contents" not in tables:
            raise OutputError(f"{path}: not a GeoPackage; choose another output")
        if "geoship_format" not in tables and (taken := tables & LAYERS.keys()):
            raise OutputError(
                f"{path}: its layer `{min(taken)}` isn't geoship's; choose another output"
            )

    def connect(self) -> sqlite3.Connection:
        connection = super().connect()
        gpkg_format.add_functions(connection)
        return connection

    def create(self) -> None:
        gpkg_format.create_core(self.db)
        self.db.execute(merge.SCHEMA)
        for name in LAYERS:
            self._layer(name, 0)

    def _layer(self, name: str, scene: int) -> Layer:
        if not self.has_table(name):
            gpkg_format.create_layer(self.db, name, *LAYERS[name])
            add_default_style(self.db, name)
            self.db.execute("DELETE FROM geoship_rows WHERE layer = ?", [name])
        return Layer(self.db, name, scene)

    def write(self, scene: sqlite3.Row, result: SceneResult, replaced: bool) -> str:
        import shapely

        ships, outlines, rejected, scenes = (self._layer(name, scene["id"]) for name in LAYERS)
        area = None if replaced else result.area

        def was_scanned(lon: float, lat: float) -> bool:
            return area is None or bool(shapely.intersects_xy(area, lon, lat))

        gone = ships.merge([self._point(one) for one in result.ships], was_scanned)
        outlines.merge(
            [_outline(one) for one in result.ships if one.outline is not None], was_scanned
        )
        rejected.merge([self._point(one) for one in result.rejected], was_scanned)
        if replaced:  # The old pixels are gone, so these could never be found again.
            for row in gone:
                rejected.insert(row | {"reason": "superseded"})
            gpkg_format.touch(self.db, "rejected", [row["geom"] for row in gone])

        summary = {
            "geom": to_blob(result.footprint),
            "scene": result.name,
            "time": result.time,
            "sensor": result.sensor,
            "polarization": result.polarization,
            "ships": ships.count(),
            "rejected": rejected.count(),
            "scanned_km2": result.scanned_km2,
            "masked_km2": result.masked_km2,
            "settings": json.dumps(result.settings, ensure_ascii=False),
        }
        scenes.merge([Feature(0, 0, summary)], lambda lon, lat: True)
        return result.name

    def _point(self, detection: Detection) -> Feature:
        lon, lat = detection.row["lon"], detection.row["lat"]
        values = detection.row | {"geom": point_blob(lon, lat)}
        if detection.reason:
            values["reason"] = detection.reason
        values["picture"] = (
            detection.picture.jpeg if self.has_pictures and detection.picture else None
        )
        return Feature(lon, lat, values)

    def write_failure(self, request: Request, message: str | None, old: int | None) -> int | None:
        if message is None and old is None:
            return None
        scenes = self._layer("scenes", 0)
        values = {
            "scene": request.candidate.name,
            "error": message and message.encode(errors="replace").decode(),
        }
        if message is None:
            self.db.execute("DELETE FROM scenes WHERE fid = ?", [old])
        elif old and self.db.execute("SELECT 1 FROM scenes WHERE fid = ?", [old]).fetchone():
            scenes.update(old, values)
            return old
        else:
            return scenes.insert(values)
        return None


def _outline(ship: Detection) -> Feature:
    import numpy as np
    import shapely

    from geoship.geo.shapes import enclosed_by, polygons_of

    corners = np.asarray(ship.outline).round(7)
    if np.ptp(corners[:, 0]) > 180:
        outline = polygons_of(enclosed_by(corners[[0, 1, 2, 3, 0]]))
    else:
        outline = shapely.multipolygons([shapely.polygons(corners)])
    values = {field.name: ship.row[field.name] for field in LAYERS["outlines"][1]}
    return Feature(ship.row["lon"], ship.row["lat"], values | {"geom": to_blob(outline)})
