"""What this machine offers: cores, and a place for caches."""

import os
import tempfile
from pathlib import Path

from geoship.errors import OutputError


def cores() -> int:
    """The cores that this process may use, within any container's limits."""
    from dask.system import CPU_COUNT

    return CPU_COUNT


def cache_folders() -> list[Path]:
    """Where caches go, in order of preference. The last serves users without a writable home."""
    if chosen := os.environ.get("GEOSHIP_CACHE"):
        return [Path(chosen)]
    from platformdirs import user_cache_path

    user = os.getuid() if hasattr(os, "getuid") else "cache"
    return [user_cache_path("geoship"), Path(tempfile.gettempdir(), f"geoship-{user}")]


def cache_path(name: str) -> Path:
    """The cached file of this name, or else a writable place for it."""
    folders = cache_folders()
    # Anyone can make a folder of any name among the temporary files.
    trusted = folders[:1] + [folder for folder in folders[1:] if not _foreign(folder)]
    for folder in trusted:
        if os.path.isfile(folder / name):
            return folder / name
    for folder in trusted:
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder / name
    raise OutputError(f"{folders[0]}: can't write a cache here; set GEOSHIP_CACHE to a folder")


def _foreign(folder: Path) -> bool:
    return hasattr(os, "getuid") and folder.exists() and folder.lstat().st_uid != os.getuid()
