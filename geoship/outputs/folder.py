"""A folder with one GeoJSON file for each scene."""

from __future__ import annotations

import sqlite3
from pathlib import Path

from geoship.errors import OutputError
from geoship.outputs.register import Register
from geoship.outputs.store import Request, Status
from geoship.outputs.tables import read_geojson, write_geojson
from geoship.results import SceneResult

REGISTER_NAME = ".geoship.sqlite"


class FolderStore(Register):
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        super().__init__(folder / REGISTER_NAME)

    def has_entry(self, entry: str) -> bool:
        return (self.folder / entry).exists()

    def _is_registered(self, entry: str) -> bool:
        query = "SELECT 1 FROM geoship_scenes WHERE entry = ?"
        return (
            self.path.exists()
            and self.has_table("geoship_scenes")
            and bool(self.db.execute(query, [entry]).fetchone())
        )

    def status(self, request: Request) -> Status | None:
        status, entry = super().status(request), f"{request.candidate.name}.geojson"
        if status is None and not request.rescan and self.has_entry(entry):
            with self.naming_errors():  # The file may have been copied here without the register.
                return None if self._is_registered(entry) else "skipped"
        return status

    def write(self, scene: sqlite3.Row, result: SceneResult, replaced: bool) -> str:
        entry = scene["entry"] or f"{result.name}.geojson"
        if not scene["entry"] and self._is_registered(entry):
            entry = f"{result.name}-{scene['content'][:8]}.geojson"
        path, rows = self.folder / entry, [ship.row for ship in result.ships]
        if result.area is not None and not replaced and path.exists():
            import shapely

            try:
                earlier = read_geojson(path)
                rows += [
                    r for r in earlier if not shapely.intersects_xy(result.area, r["lon"], r["lat"])
                ]
            except (ValueError, KeyError, TypeError) as error:
                raise OutputError(f"{path}: can't be added to; move it away") from error
        write_geojson(path, rows)
        return entry
