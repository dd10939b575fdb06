"""The options of a scan, from flags, keyword arguments and a configuration file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from geoship.errors import UsageError
from geoship.settings import build, read_toml

DEFAULT_MODEL = "geoship-n"
_PATHS = ("output", "report", "quicklook", "exclude")
_PATHS_OR_WORDS = ("model", "land", "aoi")


@dataclass(frozen=True)
class Options:
    """`docs/scanning.md` describes each one."""

    output: str | None = None
    model: str = DEFAULT_MODEL
    confidence: float | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    land: str = "auto"
    aoi: str | None = None
    exclude: str | None = None
    polarization: Literal["VH", "HV", "VV", "HH"] | None = None
    band: int | None = None
    units: Literal["amplitude", "power", "db"] | None = None
    dense: bool = False
    nms: Literal["linear", "gaussian", "hard"] = "linear"
    chip_px: int = 1024
    scheduler: str | None = None
    rescan: bool = False
    pictures: bool = True
    report: str | None = None
    quicklook: str | None = None
    quiet: bool = False
    verbose: bool = False

    def __post_init__(self) -> None:
        if self.confidence is not None and not 0 <= self.confidence <= 1:
            raise UsageError(f"confidence must be from 0 to 1, not {self.confidence}")
        if self.band is not None and self.band < 1:
            raise UsageError(f"band numbers start at 1, not {self.band}")
        if not 128 <= self.chip_px <= 2048 or self.chip_px % 32:
            raise UsageError("chip_px must be a multiple of 32, from 128 to 2048")


def make_options(given: Mapping[str, Any], config: str | os.PathLike | None = None) -> Options:
    """Options from a file, if there is one, and then from those given that aren't None."""
    table: dict[str, Any] = {}
    if config is not None:
        path = Path(config)
        table = _tidied(read_toml(path))
        try:
            table = {key: _beside(path, key, value) for key, value in table.items()}
            build(Options, table)
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from error
    return build(Options, table | _tidied({k: v for k, v in given.items() if v is not None}))


def _tidied(table: Mapping[str, Any]) -> dict[str, Any]:
    tidy = {}
    for key, value in table.items():
        if hasattr(value, "tolist"):  # NumPy's numbers, and `GeoDataFrame.total_bounds`.
            value = value.tolist()
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        elif key == "aoi" and isinstance(value, list | tuple):
            value = ",".join(map(str, value))
        elif key in ("polarization", "units", "device", "nms") and isinstance(value, str):
            value = value.upper() if key == "polarization" else value.lower()
        tidy[key.replace("-", "_")] = value
    return tidy


def _beside(config: Path, key: str, value: Any) -> Any:
    """Paths in a file count from that file, since cron starts in another folder."""
    if key not in _PATHS + _PATHS_OR_WORDS or not isinstance(value, str):
        return value
    if not value.isprintable() and value.isascii():
        raise UsageError(f"{key} has a backslash escape; put Windows paths in single quotes")
    path = os.path.join(config.parent, os.path.expanduser(value.replace("\\", "/")))
    is_word = key in _PATHS_OR_WORDS and (value in ("auto", "none") or not os.path.exists(path))
    return value if is_word else path
