"""An SQLite record of the files seen and the scenes done, for outputs that accumulate."""

from __future__ import annotations

import glob
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from geoship.errors import OutputError
from geoship.outputs.store import Identity, Request, Status, Store
from geoship.results import SceneResult

if TYPE_CHECKING:
    from shapely import Geometry

FORMAT_VERSION = 1
BUSY_TIMEOUT_S = 120
_SCHEMA = (
    "CREATE TABLE geoship_format (version INTEGER NOT NULL)",
    f"INSERT INTO geoship_format VALUES ({FORMAT_VERSION})",
    # `covered` is WKB, or NULL for the whole scene. `entry` is the scene's place in the output.
    "CREATE TABLE geoship_scenes (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE,"
    " place TEXT NOT NULL, content TEXT NOT NULL UNIQUE, covered BLOB, entry TEXT)",
    "CREATE INDEX geoship_scenes_entry ON geoship_scenes (entry)",
    # `scene` is the last scene that the file held, and `failure` its error's place in the output.
    "CREATE TABLE geoship_files (location BLOB PRIMARY KEY, stamp TEXT, aoi TEXT, reading TEXT,"
    " status TEXT, scene INTEGER, failure INTEGER)",
    "CREATE INDEX geoship_files_scene ON geoship_files (scene)",
)


class Register(Store):
    """Decides what is done. A subclass writes the ships, within the same transaction."""

    remembers = True

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self.connection: sqlite3.Connection | None = None
        self.is_ready = False
        self._ready()

    def create(self) -> None:
        """Set up the subclass's own part of a new output."""

    def write(self, scene: sqlite3.Row, result: SceneResult, replaced: bool) -> str:
        """Store a scene's ships, and return its entry. If `replaced`, its pixels have changed."""
        raise NotImplementedError

    def has_entry(self, entry: str) -> bool:
        return True

    def write_failure(self, request: Request, message: str | None, old: int | None) -> int | None:
        """Show a file's error in the output in place of the `old` one, or just remove that."""
        return None

    def connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, BUSY_TIMEOUT_S, isolation_level=None)
        connection.row_factory = sqlite3.Row
        return connection

    @property
    def db(self) -> sqlite3.Connection:
        if self.connection is None:
            self.connection = self.connect()
        return self.connection

    def has_table(self, name: str) -> bool:
        query = "SELECT 1 FROM sqlite_master WHERE name = ? COLLATE NOCASE"
        return self.db.execute(query, [name]).fetchone() is not None

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise OutputError(f"{self.path}: can't be written: {error}") from error

    def _ready(self) -> bool:
        """Whether the tables exist. The file is made only when there is something to write."""
        with self.naming_errors():
            if not self.is_ready and self.path.exists() and self.has_table("geoship_format"):
                if self.db.execute("SELECT * FROM geoship_format").fetchone()[0] > FORMAT_VERSION:
                    raise OutputError(
                        f"{self.path}: written by a newer geoship; upgrade to add to it"
                    )
                self.is_ready = True
        return self.is_ready

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.naming_errors(), self.db:
            self.db.execute("BEGIN IMMEDIATE")
            if not self._ready():
                self.create()
                for statement in _SCHEMA:
                    self.db.execute(statement)
            yield

    def _file(self, request: Request) -> sqlite3.Row | None:
        query = (
            "SELECT * FROM geoship_files LEFT JOIN geoship_scenes ON id = scene WHERE location = ?"
        )
        return self.db.execute(query, [os.fsencode(request.candidate.location)]).fetchone()

    def status(self, request: Request) -> Status | None:
        if request.rescan or not self._ready():
            return None
        with self.naming_errors():
            file = self._file(request)
        if file is None or file["stamp"] != request.stamp:
            return None
        if file["status"] != "skipped":
            return file["status"] if file["reading"] == request.reading else None
        covered = file["covered"] is None or file["aoi"] == request.aoi
        return "skipped" if covered and self.has_entry(file["entry"]) else None

    def _stored(self, request: Request, identity: Identity) -> tuple[sqlite3.Row | None, bool]:
        """The stored scene that this one is or replaces, and whether it replaces it."""
        query = (
            "SELECT * FROM geoship_scenes WHERE key = ? OR content = ? ORDER BY content = ? DESC"
        )
        scene = self.db.execute(query, [identity.key, *[identity.content] * 2]).fetchone()
        file = self._file(request)
        if file is None or file["id"] is None or file["content"] == identity.content:
            return scene, False
        if scene:  # Another form of the acquisition replaces it only if that file has changed.
            changed = file["id"] == scene["id"] and file["stamp"] != request.stamp
            return scene, changed
        if file["place"] == identity.place and not self._has_copy(file):
            return file, True
        return None, False

    def _has_copy(self, file: sqlite3.Row) -> bool:
        query = "SELECT location FROM geoship_files WHERE scene = ? AND location != ?"
        others = self.db.execute(query, [file["id"], file["location"]]).fetchall()
        # A star in a location stands for any polarisation.
        return any(glob.glob(glob.escape(path).replace(b"[*]", b"*")) for (path,) in others)

    def _covers(self, request: Request, identity: Identity, area: Geometry | None) -> int | None:
        """The stored scene that makes this scan needless."""
        scene, replaced = self._stored(request, identity)
        if scene is None or replaced or not self.has_entry(scene["entry"]):
            return None
        if request.rescan and scene["key"] not in self.met:
            return None
        if scene["covered"] is not None:
            import shapely

            if area is None or (area - shapely.from_wkb(scene["covered"])).area > 1e-10:
                return None
        return scene["id"]

    def holds(self, request: Request, identity: Identity, area: Geometry | None) -> bool:
        if not self._ready():
            return False
        with self.naming_errors():
            scene = self._covers(request, identity, area)
        if scene is not None:
            with self.transaction():
                self._record(request, "skipped", scene)
        return scene is not None

    def add(self, request: Request, identity: Identity, result: SceneResult) -> bool:
        area = result.area if result.area is None else result.area & result.footprint
        with self.transaction():
            if (done := self._covers(request, identity, area)) is not None:
                self._record(request, "skipped", done)
                return False
            scene, replaced = self._stored(request, identity)
            covered = result.area
            if scene and covered is not None and not replaced and self.has_entry(scene["entry"]):
                import shapely

                covered = scene["covered"] and covered | shapely.from_wkb(scene["covered"])
            if covered is not None and covered.covers(result.footprint):
                covered = None
            number = scene["id"] if scene else None
            entry = scene["entry"] if scene else None
            values = [identity.key, identity.place, identity.content]
            number = self.db.execute(
                "INSERT OR REPLACE INTO geoship_scenes VALUES (?, ?, ?, ?, ?, ?)",
                [number, *values, None if covered is None else covered.wkb, entry],
            ).lastrowid
            scene = self.db.execute(
                "SELECT * FROM geoship_scenes WHERE id = ?", [number]
            ).fetchone()
            entry = self.write(scene, result, replaced)
            self.db.execute("UPDATE geoship_scenes SET entry = ? WHERE id = ?", [entry, number])
            self._record(request, "skipped", number)
        return super().add(request, identity, result)

    def fail(self, request: Request, message: str, lasting: bool) -> None:
        with self.transaction():
            self._record(request, "failed before" if lasting else None, message=message)

    def pass_over(self, request: Request) -> None:
        if self._ready():
            with self.transaction():
                self._record(request, "passed over")

    def _record(
        self,
        request: Request,
        status: Status | None,
        scene: int | None = None,
        message: str | None = None,
    ) -> None:
        old = self._file(request)
        failure = self.write_failure(request, message, old["failure"] if old else None)
        location = os.fsencode(request.candidate.location)
        scene = scene or (old["scene"] if old else None)
        self.db.execute(
            "INSERT OR REPLACE INTO geoship_files VALUES (?, ?, ?, ?, ?, ?, ?)",
            [location, request.stamp, request.aoi, request.reading, status, scene, failure],
        )

    def close(self) -> None:
        if self.connection is None:
            return
        if self.met:
            # QGIS freezes on a network drive if a file is left in WAL mode. While another
            # program has the file open, the mode is that program's to restore.
            with suppress(sqlite3.Error):
                self.db.execute("PRAGMA busy_timeout = 0")
                self.db.execute("PRAGMA journal_mode = DELETE")
        self.connection.close()
        self.connection = None
