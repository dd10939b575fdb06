"""Bring a scene's new rows into a layer without undoing anything that the user did there.

`geoship_rows` remembers each row as it was written. Whatever differs now is the user's.
"""

from __future__ import annotations

import json
import sqlite3
import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from geoship.outputs.gpkg_format import touch, wkb_of
from geoship.results import Row

SAME_PLACE_M = 100.0
SCHEMA = (
    "CREATE TABLE geoship_rows (scene INTEGER NOT NULL, layer TEXT NOT NULL, fid INTEGER NOT NULL,"
    " lon REAL, lat REAL, written TEXT NOT NULL, PRIMARY KEY (scene, layer, fid)) WITHOUT ROWID"
)


class Feature(NamedTuple):
    lon: float
    lat: float
    values: Row
    """By column, with the geometry's blob under `geom`."""


class Layer:
    """One scene's rows in one table. The user may have added columns, or dropped ours."""

    def __init__(self, db: sqlite3.Connection, name: str, scene: int) -> None:
        self.db, self.name, self.scene = db, name, scene
        self.defaults = {
            column["name"]: db.execute(f"SELECT {column['dflt_value'] or 'NULL'}").fetchone()[0]
            for column in db.execute(f"PRAGMA table_info({name})").fetchall()
            if not column["pk"]
        }

    def insert(self, values: Row) -> int:
        known = {name: value for name, value in values.items() if name in self.defaults}
        columns, marks = ", ".join(f'"{name}"' for name in known), ", ".join("?" * len(known))
        query = f"INSERT INTO {self.name} ({columns}) VALUES ({marks})"
        return self.db.execute(query, list(known.values())).lastrowid or 0

    def update(self, fid: int, values: Row) -> None:
        if known := {name: value for name, value in values.items() if name in self.defaults}:
            settings = ", ".join(f'"{name}" = ?' for name in known)
            query = f"UPDATE {self.name} SET {settings} WHERE fid = ?"
            self.db.execute(query, [*known.values(), fid])

    def count(self) -> int:
        query = f"SELECT count(*) FROM geoship_rows JOIN {self.name} USING (fid)"
        where = " WHERE geoship_rows.scene = ? AND geoship_rows.layer = ?"
        return self.db.execute(query + where, [self.scene, self.name]).fetchone()[0]

    def merge(
        self, features: Sequence[Feature], was_scanned: Callable[[float, float], bool]
    ) -> list[Row]:
        """Replace the rows where the scan looked. Returns those that it no longer finds."""
        query = "SELECT * FROM geoship_rows WHERE scene = ? AND layer = ?"
        earlier = self.db.execute(query, [self.scene, self.name]).fetchall()
        pairs = _pair_up([(row["lon"], row["lat"]) for row in earlier], [f[:2] for f in features])
        for index, feature in enumerate(features):
            if index in pairs:
                fid = earlier[pairs[index]]["fid"]
                if current := self._current(earlier[pairs[index]]):  # Or the user deleted it.
                    edits = self._edits(earlier[pairs[index]], current)
                    self.update(fid, {k: v for k, v in feature.values.items() if k not in edits})
            else:
                fid = self.insert(feature.values)
            written = {name: _comparable(name, value) for name, value in feature.values.items()}
            self.db.execute(
                "INSERT OR REPLACE INTO geoship_rows VALUES (?, ?, ?, ?, ?, ?)",
                [self.scene, self.name, fid, feature.lon, feature.lat, json.dumps(written)],
            )
        touch(self.db, self.name, [feature.values["geom"] for feature in features])

        gone, paired = [], set(pairs.values())
        for index, row in enumerate(earlier):
            if index in paired or not was_scanned(row["lon"], row["lat"]):
                continue
            current = self._current(row)
            if current and not self._edits(row, current):
                gone.append(current)
                self.db.execute(f"DELETE FROM {self.name} WHERE fid = ?", [row["fid"]])
                self.db.execute(
                    "DELETE FROM geoship_rows WHERE scene = ? AND layer = ? AND fid = ?",
                    [self.scene, self.name, row["fid"]],
                )
        return gone

    def _current(self, row: sqlite3.Row) -> Row | None:
        found = self.db.execute(f"SELECT * FROM {self.name} WHERE fid = ?", [row["fid"]]).fetchone()
        return found and {name: found[name] for name in self.defaults}

    def _edits(self, row: sqlite3.Row, current: Row) -> set[str]:
        untouched = self.defaults | json.loads(row["written"])
        return {name for name, v in current.items() if _comparable(name, v) != untouched[name]}


def _comparable(column: str, value: Any) -> Any:
    if isinstance(value, bytes):  # Other programs write the same geometry under another header.
        return zlib.crc32(wkb_of(value) if column == "geom" else value)
    return value


def _pair_up(
    earlier: Sequence[tuple[float, float]], later: Sequence[tuple[float, ...]]
) -> dict[int, int]:
    """The earlier point at the same place as each later one, closest pairs first."""
    if not (earlier and later):
        return {}
    import numpy as np
    import shapely

    from geoship.geo.earth import Plane

    plane = Plane(*earlier[0])
    old, new = (shapely.points(plane.project(np.array(points))) for points in (earlier, later))
    near = shapely.STRtree(old).query(new, "dwithin", SAME_PLACE_M)
    pairs: dict[int, int] = {}
    taken = set()
    for index, other in near.T[np.argsort(shapely.distance(new[near[0]], old[near[1]]))].tolist():
        if index not in pairs and other not in taken:
            pairs[index] = other
            taken.add(other)
    return pairs
