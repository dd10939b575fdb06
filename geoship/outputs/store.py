"""What a run needs of an output, and the simplest kind: one that remembers nothing."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from geoship.products.discover import Candidate
from geoship.results import SceneResult

if TYPE_CHECKING:
    from shapely import Geometry

Status = Literal["skipped", "failed before", "passed over"]


@dataclass(frozen=True)
class Request:
    """A product as it is now, and what is asked of it."""

    candidate: Candidate
    stamp: str
    aoi: str
    """A fingerprint of the area of interest; empty for the whole scene."""
    reading: str
    """Whatever else could make a file that failed succeed."""
    rescan: bool


@dataclass(frozen=True)
class Identity:
    key: str
    """Shared by every form of one acquisition."""
    place: str
    """A digest of the time and the corners."""
    content: str
    """A digest of the place and the pixels."""

    @classmethod
    def of(cls, acquisition: str | None, place: str, checksum: str) -> Identity:
        content = _digest(f"{place} {checksum}")
        return cls(acquisition or content, _digest(place), content)

    def matches(self, other: Identity) -> bool:
        return self.key == other.key or self.content == other.content


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


class Store:
    """Keeps nothing, and only tells when one run meets an acquisition twice."""

    remembers = False
    has_pictures = False

    def __init__(self) -> None:
        self.met: set[str] = set()

    def status(self, request: Request) -> Status | None:
        """Why the product needn't even be opened."""
        return None

    def holds(self, request: Request, identity: Identity, area: Geometry | None) -> bool:
        """Whether this area of the scene is already stored, perhaps from another file."""
        return identity.key in self.met or identity.content in self.met

    def add(self, request: Request, identity: Identity, result: SceneResult) -> bool:
        """Store a result, unless another run has done so meanwhile."""
        self.met |= {identity.key, identity.content}
        return True

    def fail(self, request: Request, message: str, lasting: bool) -> None:
        """Record a failure. A `lasting` one is the file's fault."""

    def pass_over(self, request: Request) -> None:
        """Record that a file is no scene."""

    def keep(self, candidate: Candidate | None) -> None:
        """Keep the earlier rows of a product that can't be scanned now, or of unknown ones."""

    def finish(self, succeeded: bool) -> None:
        """Write what is still unwritten."""

    def close(self) -> None:
        """Let go of the output, whether or not the run finished."""
