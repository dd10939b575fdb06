"""QGIS styles that load by themselves: inside a GeoPackage, or beside a GeoJSON file."""

import sqlite3
from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from geoship.files import writing
from geoship.outputs.gpkg_format import NOW
from geoship.outputs.layers import LAYERS, PICTURE

CLOSE_UP_SCALE = 30_000
LABEL_SCALE = 150_000
_STYLE_COLUMNS = (
    "id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, f_table_catalog TEXT(256),"
    " f_table_schema TEXT(256), f_table_name TEXT(256), f_geometry_column TEXT(256),"
    " styleName TEXT(30), styleQML TEXT, styleSLD TEXT, useAsDefault BOOLEAN, description TEXT,"
    f" owner TEXT(30), ui TEXT(30), update_time DATETIME DEFAULT ({NOW})"
)
# A symbol grows with its ship. Close up it becomes a ring round the echo, and hides none of it.
_LENGTH_MM = (
    'max(scale_linear(coalesce("length_m", 20), 20, 400, 2.2, 5.5),'
    ' 1500 * coalesce("length_m", 60) / @map_scale)'
)
_WIDTH_MM = f'{_LENGTH_MM} * if("orientation_deg" IS NULL, 1, 0.42)'
_SCORE_CLASSES = ((0.7, 1.0, "255,226,60"), (0.55, 0.7, "255,150,40"), (0.0, 0.55, "255,80,90"))


def _as_text(expression: str) -> str:
    """A QGIS expression that keeps users' text from being read as HTML."""
    for sign, entity in (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")):
        expression = f"replace({expression}, '{sign}', '{entity}')"
    return f"[% {expression} %]"


def _map_tip(layer: str, with_picture: bool) -> str:
    picture = (
        """[% if("picture" IS NULL, '', '<img width="224" height="224" """
        """src="data:image/jpeg;base64,' || to_base64("picture") || '"><br>') %]"""
    )
    reason = "Rejected: " + _as_text('"reason"') + "<br>"
    return (
        (picture if with_picture else "")
        + (reason if layer == "rejected" else "")
        + """<b>Score [% round("score", 2) %]</b>"""
        + """[% coalesce(', ' || round("length_m") || ' x ' || round("width_m") || ' m', '') %]"""
        + """<br>[% coalesce(format_date("time", 'yyyy-MM-dd hh:mm:ss') || ' UTC', '') %]"""
        + "<br><small>" + _as_text('"scene"') + "</small>"
    )  # fmt: skip


def _options(parent: Element, values: Mapping[str, object], name: str | None = None) -> None:
    """QGIS's way of writing nested dictionaries."""
    node = SubElement(parent, "Option", {"type": "Map"} | ({"name": name} if name else {}))
    for key, value in values.items():
        if isinstance(value, dict):
            _options(node, value, key)
        else:
            SubElement(node, "Option", name=key, type="QString", value=str(value))


def _symbol(
    symbols: Element, kind: str, look: dict[str, object], computed: dict[str, str] | None = None
) -> None:
    family = "fill" if kind == "SimpleFill" else "marker"
    symbol = SubElement(symbols, "symbol", type=family, name=str(len(symbols)), alpha="1")
    layer = SubElement(symbol, "layer", {"class": kind, "enabled": "1"})
    _options(layer, look)
    properties: dict[str, object] = {
        name: {"active": "true", "type": 3, "expression": expression}
        for name, expression in (computed or {}).items()
    }
    collection = {"name": "", "type": "collection", "properties": properties}
    _options(SubElement(layer, "data_defined_properties"), collection)


def _ship_symbols(root: Element) -> None:
    renderer = SubElement(
        root, "renderer-v2", type="graduatedSymbol", attr="score", graduatedMethod="GraduatedColor"
    )
    ranges, symbols = SubElement(renderer, "ranges"), SubElement(renderer, "symbols")
    for index, (low, high, colour) in enumerate(_SCORE_CLASSES):
        bounds = {"lower": str(low), "upper": str(high), "label": f"Score {low:g} to {high:g}"}
        SubElement(ranges, "range", bounds, symbol=str(index), render="true")
        _symbol(
            symbols,
            "EllipseMarker",
            {"symbol_name": "circle", "symbol_width": 2, "symbol_height": 4.5}
            | {"color": f"{colour},255", "outline_color": "20,20,20,255", "outline_width": 0.25},
            {
                "height": _LENGTH_MM,
                "width": _WIDTH_MM,
                "angle": 'coalesce("orientation_deg", 0)',
                "fillColor": f"if(@map_scale < {LABEL_SCALE}, '0,0,0,0', '{colour},255')",
                "outlineColor": f"if(@map_scale < {LABEL_SCALE}, '{colour},255', '20,20,20,255')",
                "outlineWidth": f"if(@map_scale < {LABEL_SCALE}, 0.45, 0.2)",
            },
        )
    root.set("labelsEnabled", "1")
    settings = SubElement(SubElement(root, "labeling", type="simple"), "settings")
    label = {"fieldName": 'format_number("score", 2)', "isExpression": "1", "fontSize": "9"}
    text = SubElement(settings, "text-style", label, fontWeight="75", textColor="255,255,255,255")
    SubElement(
        text,
        "text-buffer",
        bufferDraw="1",
        bufferSize="0.7",
        bufferNoFill="0",
        bufferColor="0,0,0,255",
    )
    SubElement(settings, "placement", placement="0", dist="3.5", distUnits="MM")
    SubElement(settings, "rendering", scaleVisibility="1", scaleMin="0", scaleMax=str(LABEL_SCALE))


def qml(layer: str, with_picture: bool = True) -> str:
    root = Element("qgis", version="3.22.0", styleCategories="AllStyleCategories")
    if layer == "ships":
        _ship_symbols(root)
    else:
        symbols = SubElement(SubElement(root, "renderer-v2", type="singleSymbol"), "symbols")
        if layer == "rejected":
            grey: dict[str, object] = {"color": "0,0,0,0", "outline_color": "150,160,175,170"}
            _symbol(
                symbols, "SimpleMarker", {"name": "cross2", "size": 2, "outline_width": 0.3} | grey
            )
        else:
            colour = "60,230,255,255" if layer == "outlines" else "70,140,230,255"
            _symbol(
                symbols,
                "SimpleFill",
                {"style": "no", "outline_color": colour, "outline_width": 0.35},
            )
    if layer == "outlines":
        root.attrib |= {
            "hasScaleBasedVisibilityFlag": "1",
            "minScale": str(CLOSE_UP_SCALE),
            "maxScale": "0",
        }
    SubElement(root, "temporal", enabled="1", mode="1", startField="time", durationUnit="min")
    aliases = SubElement(root, "aliases")
    fields = [one for one in LAYERS[layer][1] if with_picture or one is not PICTURE]
    for field in fields:
        SubElement(aliases, "alias", field=field.name, name=field.alias)
    if layer in ("ships", "rejected"):
        SubElement(root, "mapTip").text = _map_tip(layer, with_picture)
    return tostring(root, "unicode")


def add_default_style(db: sqlite3.Connection, layer: str) -> None:
    """Give a layer its style, unless it has one."""
    db.execute(f"CREATE TABLE IF NOT EXISTS layer_styles ({_STYLE_COLUMNS})")
    db.execute(
        "INSERT OR IGNORE INTO gpkg_contents (table_name, data_type, identifier)"
        " VALUES ('layer_styles', 'attributes', 'layer_styles')"
    )
    db.execute(
        "INSERT INTO layer_styles (f_table_catalog, f_table_schema, f_table_name,"
        " f_geometry_column, styleName, styleQML, styleSLD, useAsDefault, update_time)"
        f" SELECT '', '', :layer, 'geom', 'geoship', :qml, '', 1, {NOW}"
        " WHERE NOT EXISTS (SELECT 1 FROM layer_styles WHERE f_table_name = :layer)",
        {"layer": layer, "qml": qml(layer)},
    )


def write_sidecar_style(geojson: Path) -> None:
    """Put a style beside a GeoJSON file, unless there is one."""
    if not (path := geojson.with_suffix(".qml")).exists():
        with writing(path) as draft:
            draft.write_text(qml("ships", with_picture=False), "utf-8")
