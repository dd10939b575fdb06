"""The layers of a GeoPackage: their geometry types and their fields."""

from geoship.results import SHIP_FIELDS, Field

PICTURE = Field("picture", "BLOB", "Radar picture")
_OF_HULL = ("ship_id", "scene", "time", "score", "length_m", "width_m", "orientation_deg")

LAYERS: dict[str, tuple[str, tuple[Field, ...]]] = {
    "ships": ("POINT", (*SHIP_FIELDS, PICTURE)),
    "outlines": ("MULTIPOLYGON", tuple(one for one in SHIP_FIELDS if one.name in _OF_HULL)),
    "rejected": ("POINT", (*SHIP_FIELDS, Field("reason", "TEXT", "Why it is no ship"), PICTURE)),
    "scenes": (
        "MULTIPOLYGON",
        (
            Field("scene", "TEXT", "Scene"),
            Field("time", "DATETIME", "Imaged (UTC)"),
            Field("sensor", "TEXT", "Sensor"),
            Field("polarization", "TEXT", "Polarisation"),
            Field("ships", "INTEGER", "Ships"),
            Field("rejected", "INTEGER", "Rejected detections"),
            Field("scanned_km2", "REAL", "Area scanned (km²)"),
            Field("masked_km2", "REAL", "Area masked as land (km²)"),
            Field("settings", "TEXT", "Settings"),
            Field("error", "TEXT", "Error"),
        ),
    ),
}
