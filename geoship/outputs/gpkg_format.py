"""The parts of the GeoPackage 1.2 standard that geoship writes.

They are written with SQLite itself, because GDAL's Python bindings on PyPI can't put rows into
several layers in one transaction.
"""

from __future__ import annotations

import functools
import sqlite3
import struct
from collections.abc import Sequence
from typing import TYPE_CHECKING

from geoship.results import Field

if TYPE_CHECKING:
    from shapely import Geometry

APPLICATION_ID = int.from_bytes(b"GPKG")
NOW = "strftime('%Y-%m-%dT%H:%M:%fZ','now')"
_WGS84 = (
    'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],'
    'PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433],AXIS["Latitude",NORTH],'
    'AXIS["Longitude",EAST],AUTHORITY["EPSG","4326"]]'
)
_CORE = {
    "gpkg_spatial_ref_sys": "srs_name TEXT NOT NULL, srs_id INTEGER NOT NULL PRIMARY KEY,"
    " organization TEXT NOT NULL, organization_coordsys_id INTEGER NOT NULL,"
    " definition TEXT NOT NULL, description TEXT",
    "gpkg_contents": "table_name TEXT NOT NULL PRIMARY KEY, data_type TEXT NOT NULL,"
    " identifier TEXT UNIQUE, description TEXT DEFAULT '',"
    f" last_change DATETIME NOT NULL DEFAULT ({NOW}),"
    " min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE,"
    " srs_id INTEGER REFERENCES gpkg_spatial_ref_sys (srs_id)",
    "gpkg_geometry_columns": "table_name TEXT NOT NULL UNIQUE REFERENCES gpkg_contents"
    " (table_name), column_name TEXT NOT NULL, geometry_type_name TEXT NOT NULL,"
    " srs_id INTEGER NOT NULL REFERENCES gpkg_spatial_ref_sys (srs_id),"
    " z TINYINT NOT NULL, m TINYINT NOT NULL, PRIMARY KEY (table_name, column_name)",
    "gpkg_extensions": "table_name TEXT, column_name TEXT, extension_name TEXT NOT NULL,"
    " definition TEXT NOT NULL, scope TEXT NOT NULL,"
    " UNIQUE (table_name, column_name, extension_name)",
}
_ENVELOPE_BYTES = (0, 32, 48, 48, 64)


def to_blob(geometry: Geometry) -> bytes:
    west, south, east, north = geometry.bounds
    return struct.pack("<2sBBi4d", b"GP", 0, 0b11, 4326, west, east, south, north) + geometry.wkb


def point_blob(lon: float, lat: float) -> bytes:
    return struct.pack("<2sBBiBI2d", b"GP", 0, 1, 4326, 1, 1, lon, lat)


def wkb_of(blob: bytes) -> bytes:
    return blob[8 + _ENVELOPE_BYTES[blob[3] >> 1 & 7] :]


@functools.lru_cache(maxsize=1)
def envelope(blob: bytes) -> tuple[float, ...]:
    """West, east, south and north."""
    if blob[3] >> 1 & 7:
        return struct.unpack_from("<4d" if blob[3] & 1 else ">4d", blob, 8)
    import shapely

    west, south, east, north = shapely.from_wkb(wkb_of(blob)).bounds
    return west, east, south, north


def add_functions(db: sqlite3.Connection) -> None:
    """The SQL functions that the triggers of a spatial index call."""
    db.create_function("ST_IsEmpty", 1, lambda blob: blob and blob[3] >> 4 & 1)
    for index, name in enumerate(("ST_MinX", "ST_MaxX", "ST_MinY", "ST_MaxY")):
        db.create_function(name, 1, lambda blob, index=index: envelope(blob)[index])


def create_core(db: sqlite3.Connection) -> None:
    """Make an empty database a GeoPackage, or complete one that the user made."""
    if db.execute("PRAGMA application_id").fetchone()[0] == 0:
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute("PRAGMA user_version = 10200")
    for name, columns in _CORE.items():
        db.execute(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")
    db.executemany(
        "INSERT OR IGNORE INTO gpkg_spatial_ref_sys"
        " (srs_name, srs_id, organization, organization_coordsys_id, definition)"
        " VALUES (?, ?, ?, ?, ?)",
        [
            ("Undefined Cartesian SRS", -1, "NONE", -1, "undefined"),
            ("Undefined geographic SRS", 0, "NONE", 0, "undefined"),
            ("WGS 84 geodetic", 4326, "EPSG", 4326, _WGS84),
        ],
    )


def create_layer(
    db: sqlite3.Connection, name: str, geometry_type: str, fields: Sequence[Field]
) -> None:
    """A table of features in WGS 84, with a spatial index."""
    columns = ", ".join(f'"{field.name}" {field.type}' for field in fields)
    db.execute(
        f"CREATE TABLE {name} (fid INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL,"
        f" geom {geometry_type}, {columns})"
    )
    db.execute(
        "INSERT INTO gpkg_contents (table_name, data_type, identifier, srs_id)"
        " VALUES (?, 'features', ?, 4326)",
        [name, name],
    )
    db.execute(
        "INSERT INTO gpkg_geometry_columns VALUES (?, 'geom', ?, 4326, 0, 0)", [name, geometry_type]
    )
    db.execute(
        "INSERT INTO gpkg_extensions VALUES (?, 'geom', 'gpkg_rtree_index',"
        " 'http://www.geopackage.org/spec120/#extension_rtree', 'write-only')",
        [name],
    )
    tree = f"rtree_{name}_geom"
    db.execute(f'CREATE VIRTUAL TABLE "{tree}" USING rtree(id, minx, maxx, miny, maxy)')
    placed = "(NEW.geom NOTNULL AND NOT ST_IsEmpty(NEW.geom))"
    index = (
        f"INSERT OR REPLACE INTO {tree} VALUES (NEW.fid,"
        " ST_MinX(NEW.geom), ST_MaxX(NEW.geom), ST_MinY(NEW.geom), ST_MaxY(NEW.geom));"
    )
    forget = f"DELETE FROM {tree} WHERE id = OLD.fid;"
    for suffix, event, condition, action in (
        ("insert", "INSERT", placed, index),
        ("update1", "UPDATE OF geom", f"OLD.fid = NEW.fid AND {placed}", index),
        ("update2", "UPDATE OF geom", f"OLD.fid = NEW.fid AND NOT {placed}", forget),
        ("update3", "UPDATE", f"OLD.fid != NEW.fid AND {placed}", forget + index),
        ("update4", "UPDATE", f"OLD.fid != NEW.fid AND NOT {placed}", forget),
        ("delete", "DELETE", "OLD.geom NOTNULL", forget),
    ):
        db.execute(
            f'CREATE TRIGGER "{tree}_{suffix}" AFTER {event} ON "{name}" WHEN {condition}'
            f" BEGIN {action} END"
        )


def touch(db: sqlite3.Connection, layer: str, blobs: Sequence[bytes]) -> None:
    """Note that a layer changed, and widen its extent to hold these geometries."""
    if not blobs:
        return
    west, east, south, north = zip(*map(envelope, blobs), strict=True)
    db.execute(
        f"UPDATE gpkg_contents SET last_change = {NOW},"
        " min_x = min(coalesce(min_x, :west), :west), max_x = max(coalesce(max_x, :east), :east),"
        " min_y = min(coalesce(min_y, :south), :south),"
        " max_y = max(coalesce(max_y, :north), :north) WHERE table_name = :layer",
        {
            "west": min(west),
            "east": max(east),
            "south": min(south),
            "north": max(north),
            "layer": layer,
        },
    )
