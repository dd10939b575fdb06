"""What file names say. This module imports nothing heavy, since every folder run uses it."""

import os
import re
from collections.abc import Container
from datetime import UTC, datetime

POLARIZATIONS = ("VH", "HV", "VV", "HH")
"""In order of preference: cross-polarisation has the darker sea."""
RASTER_SUFFIXES = (".tif", ".tiff")
ARCHIVE_SUFFIXES = (".zip", ".tar.gz", ".tgz", ".tar")
PARTIAL_SUFFIXES = (".part", ".partial", ".incomplete", ".crdownload", ".download", ".aria2")
MANIFEST = "manifest.safe"
GAOFEN_META = ".meta.xml"

_POLARIZATION = re.compile(r"(?<![A-Za-z])(VH|HV|VV|HH)(?![A-Za-z])", re.IGNORECASE)
_SIDECAR = re.compile(
    r"[_.](dem|inc_map|ls_map|area|rgb|mask|datamask|incidence|incidence_angle|angle)\.tiff?$",
    re.IGNORECASE,
)
_TIME = re.compile(r"(?<!\d)(20\d{6})T(\d{6})(?!\d)", re.IGNORECASE)
OTHER_SENTINEL = re.compile(r"S[2-6]\w_")
_SENTINEL1 = re.compile(r"(S1[A-D]_\w\w_GRD\w_\w{4}_\w{15}_\w{15}_\w{6}_\w{6})_\w{4}(?:_COG)?")
_GAOFEN3 = re.compile(r"(GF3.+_L(?:1A|1B|2))_[A-Z]+(_L\d+)")


def is_remote(path: str) -> bool:
    return "://" in path or path.startswith("/vsi")


def public(text: str) -> str:
    """Text without the passwords and query strings of the URLs in it."""
    return re.sub(
        r"(\w+://)(?:[^/@\s]*@)?([^?\s]*)(?:\?[^\s'\"]*?(?=:?(?:[\s'\"]|$)))?", r"\1\2", text
    )


def is_raster(name: str) -> bool:
    return name.lower().endswith(RASTER_SUFFIXES)


def is_archive(name: str) -> bool:
    return name.lower().endswith(ARCHIVE_SUFFIXES)


def is_sidecar(path: str, stems: Container[str]) -> bool:
    """Whether a raster belongs to a scene, given the `stem_of` each raster beside it.

    HyP3's are known by name alone, since they may arrive first. `study_area.tif` is a scene.
    """
    match = _SIDECAR.search(path)
    if match is None:
        return False
    return path[: match.start()] in stems or bool(re.match(r"S1[A-D]_", os.path.basename(path)))


def stem_of(path: str) -> str:
    """A raster's path without its suffix and a closing polarisation."""
    return re.sub(r"([_.-][VH]{2})?\.\w+$", "", path, flags=re.IGNORECASE)


def bare(name: str) -> str:
    """A file's or a folder's name without the suffixes of its format."""
    name = name.encode(errors="replace").decode()  # Bytes that aren't UTF-8 can't be stored.
    return re.sub(r"(\.safe)?(\.(zip|tar\.gz|tgz|tar|tiff?|vrt))?$", "", name, flags=re.IGNORECASE)


def polarization_in(text: str) -> str | None:
    """The polarisation that a name gives, if it gives exactly one."""
    found = [match.upper() for match in _POLARIZATION.findall(text)]
    # Sentinel Hub names the product's pair first, as in `VV+VH_VH`.
    return found[-1] if len(set(found)) == 1 or len(found) == 3 else None


def preference(name: str) -> int:
    """Lower for the file of a better polarisation."""
    return (*POLARIZATIONS, None).index(polarization_in(name))


def without_polarization(name: str) -> str:
    """What the files of one acquisition's polarisations have in common."""
    if not polarization_in(name):
        return name
    if re.match(r"s1[a-d]-", name):  # Measurements are also numbered by polarisation.
        name = re.sub(r"-00\d(?=[-.])", "", name)
    return _POLARIZATION.sub("*", name)


def acquisition_of(name: str) -> str | None:
    """The part of an official product name that all its forms and polarisations share."""
    match = _SENTINEL1.fullmatch(name) or _GAOFEN3.fullmatch(name)
    return "".join(match.groups()) if match else None


def time_in(name: str) -> datetime | None:
    """The first time in a name, written as ESA writes it."""
    match = _TIME.search(name)
    try:
        return (
            datetime.fromisoformat("T".join(match.groups())).replace(tzinfo=UTC) if match else None
        )
    except ValueError:
        return None


def is_gaofen_meta(name: str) -> bool:
    return name.lower().endswith(GAOFEN_META) and name.rpartition("/")[2].upper().startswith("GF3")


def gaofen_polarization(name: str, meta: str) -> str | None:
    """The polarisation of a file, if it belongs to the Gaofen-3 product with this metadata."""
    parts, wanted = name.rpartition(".")[0].rsplit("_", 2), meta[: -len(GAOFEN_META)].rsplit("_", 2)
    if len(parts) == 3 and parts[::2] == wanted[::2] and parts[1] in (*POLARIZATIONS, "DH", "DV"):
        return {"DH": "HH", "DV": "VV"}.get(parts[1], parts[1])
    return None
