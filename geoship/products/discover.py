"""Find the products among users' paths, by names alone and without opening them."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from geoship.products import names


@dataclass(frozen=True)
class Candidate:
    """Files that may be one scene."""

    kind: Literal["geotiff", "safe", "gaofen3", "archive"]
    path: str
    """A raster, a SAFE folder, a Gaofen-3 metadata file or an archive."""
    name: str
    files: tuple[str, ...]
    """What changes when the product does."""
    location: str
    """The same from run to run, from whichever folder geoship is started."""
    named: bool = True
    """Whether the user named it, rather than a folder round it."""
    polarization: str | None = None
    """That of the one measurement which the user named."""

    @property
    def names(self) -> set[str]:
        """The names that earlier scans may have given this scene."""
        others = (names.bare(os.path.basename(path)) for path in self.files)
        return {self.name, *(others if self.kind == "geotiff" else ())}

    def stamp(self) -> str:
        """A cheap sign that the files are as they were."""
        states = []
        for path in self.files:
            with suppress(OSError):
                state = os.stat(path)
                states.append((state.st_size, state.st_mtime_ns, state.st_ctime_ns))
        return hashlib.sha1(repr(states).encode()).hexdigest()


def discover(inputs: Iterable[str], unreadable: Callable[[OSError], None]) -> list[Candidate]:
    """Each product once. Folders that can't be listed go to `unreadable`."""
    found: list[Candidate] = []
    rasters = []
    for path in inputs:
        if names.is_remote(path):
            found.append(_remote(path))
        elif os.path.isdir(path):
            path = path.rstrip("/" + os.sep) or path
            inside = list(_walk(path, set(), unreadable))
            alone = len(inside) == 1 and inside[0].kind in ("safe", "gaofen3")
            itself = alone and (inside[0].path == path or inside[0].name in os.path.abspath(path))
            found += [replace(one, named=itself) for one in inside]
        elif product := _product_of(path):
            found.append(product)
        else:
            rasters.append(path)
    unique: dict[str, Candidate] = {}
    for one in sorted([*found, *_rasters(rasters, named=True)], key=lambda one: not one.named):
        unique.setdefault(one.location, one)
    return list(unique.values())


def _walk(
    folder: str, seen: set[str], unreadable: Callable[[OSError], None]
) -> Iterator[Candidate]:
    real = os.path.realpath(folder)
    if real in seen:
        return
    seen.add(real)
    try:
        with os.scandir(folder) as listing:
            entries = sorted(
                (entry.name, entry.is_dir())
                for entry in listing
                if not entry.name.startswith(".") and entry.name not in ("__MACOSX", "lost+found")
            )
    except OSError as error:
        unreadable(error)
        return
    listed = [name for name, _ in entries]
    if _is_safe(folder, listed):
        yield _safe(folder)
        return
    files = [name for name, is_folder in entries if not is_folder]
    metas = list(filter(names.is_gaofen_meta, files))
    for meta in metas:
        yield _gaofen(folder, meta, files)
    for name in filter(names.is_archive, files):
        yield _archive(os.path.join(folder, name))
    yield from _rasters(
        os.path.join(folder, name)
        for name in files
        if names.is_raster(name)
        if not any(names.gaofen_polarization(name, meta) for meta in metas)
    )
    for name, is_folder in entries:
        if is_folder and not name.lower().endswith(names.PARTIAL_SUFFIXES):
            yield from _walk(os.path.join(folder, name), seen, unreadable)


def _is_safe(folder: str, listed: list[str]) -> bool:
    if names.MANIFEST in listed:
        return not names.OTHER_SENTINEL.match(os.path.basename(folder))
    if folder.upper().endswith(".SAFE"):  # Half unpacked, or a wrapper that unzipping made.
        return not any(name.endswith(".SAFE") for name in listed)
    return "measurement" in listed and "annotation" in listed


def _safe(folder: str) -> Candidate:
    files = []
    for part in ("measurement", "annotation", "annotation/calibration"):
        with suppress(OSError):
            inside = os.path.join(folder, part)
            files += [f"{inside}/{name}" for name in sorted(os.listdir(inside)) if "." in name]
    location = os.path.abspath(folder)
    return Candidate("safe", folder, names.bare(os.path.basename(location)), tuple(files), location)


def _gaofen(folder: str, meta: str, listed: list[str]) -> Candidate:
    own = [meta, *(name for name in sorted(listed) if names.gaofen_polarization(name, meta))]
    files = tuple(os.path.join(folder, name) for name in own)
    name = meta[: -len(names.GAOFEN_META)]
    return Candidate("gaofen3", files[0], name, files, os.path.abspath(files[0]))


def _archive(path: str) -> Candidate:
    name = names.bare(os.path.basename(path))
    return Candidate("archive", path, name, (path,), os.path.abspath(path))


def _remote(path: str) -> Candidate:
    """Its query string may hold a token, which must reach neither the output nor the log."""
    public = names.public(path)
    return Candidate("geotiff", path, names.bare(os.path.basename(public)), (path,), public)


def _product_of(path: str) -> Candidate | None:
    """The product that a named file is, or is a part of."""
    folder, name = os.path.split(path)
    if names.is_archive(name):
        return _archive(path)
    if not os.path.isfile(path):
        return None
    if name == names.MANIFEST:
        return _safe(folder or ".")
    parent, part = os.path.split(os.path.abspath(folder))
    if part == "measurement" and os.path.isdir(os.path.join(parent, "annotation")):
        return replace(_safe(parent), polarization=names.polarization_in(name))
    if name.upper().startswith("GF3"):
        listed = os.listdir(folder or ".")
        for meta in filter(names.is_gaofen_meta, listed):
            if (polarization := names.gaofen_polarization(name, meta)) or name == meta:
                return replace(_gaofen(folder, meta, listed), polarization=polarization)
    return None


def _rasters(paths: Iterable[str], named: bool = False) -> Iterator[Candidate]:
    """One candidate for each set of files whose names differ only in their polarisation."""
    groups = defaultdict(list)
    paths = list(dict.fromkeys(paths))
    stems = set(map(names.stem_of, paths))
    for path in paths:
        if names.is_sidecar(path, stems) and not (named and len(paths) == 1):
            continue
        folder, name = os.path.split(os.path.abspath(path))
        groups[os.path.join(folder, names.without_polarization(name))].append(path)
    for location, files in groups.items():
        best = min(files, key=lambda path: names.preference(os.path.basename(path)))
        files.sort(key=lambda path: path != best)
        yield Candidate("geotiff", best, names.bare(os.path.basename(best)), tuple(files), location)
