"""Tell a download in progress from a finished one."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress

from geoship.products import names
from geoship.products.discover import Candidate

SETTLE_S = 1.0
"""A file written to this recently is watched for so long before it counts as still."""
STALL_S = 15 * 60
"""How long a download that was given its full size beforehand may stall."""
UNPACK_S = 24 * 3600
"""How long a product may lack a file before that is an error."""
_HOLLOW_SHARE = 0.02


def age_s(candidate: Candidate) -> float:
    """Since the last change. Unpacking backdates a file, but not the time of its status."""
    times = [0.0]
    for path in (candidate.path, *candidate.files):
        with suppress(OSError):
            times.append(os.stat(path).st_ctime)
    return time.time() - max(times)


def in_progress(candidate: Candidate, stamp: str) -> bool:
    """Whether to leave a product, which had this stamp a moment ago, for a later run."""
    marks = (path + suffix for path in candidate.files for suffix in names.PARTIAL_SUFFIXES)
    if any(map(os.path.exists, marks)) or any(
        path.endswith(names.PARTIAL_SUFFIXES) for path in candidate.files
    ):
        return True
    age = age_s(candidate)
    if age > STALL_S:
        return False
    time.sleep(min(max(SETTLE_S - age, 0), SETTLE_S))
    return (
        candidate.stamp() != stamp
        or any(map(_is_hollow, candidate.files))
        or _open_for_writing(candidate.files)
    )


def _is_hollow(path: str) -> bool:
    """Whether a file has a hole or ends in a long run of zeros, as a preallocated one does."""
    with suppress(OSError), open(path, "rb") as file:
        size = file.seek(0, os.SEEK_END)
        tail = max(int(size * _HOLLOW_SHARE), 2**16)
        if size < tail:
            return False
        file.seek(-tail, os.SEEK_END)
        if not any(chunk.strip(b"\0") for chunk in iter(lambda: file.read(2**20), b"")):
            return True
        return hasattr(os, "SEEK_HOLE") and os.lseek(file.fileno(), 0, os.SEEK_HOLE) < size - tail
    return False


def _open_for_writing(paths: Sequence[str]) -> bool:
    import psutil

    wanted = set(map(os.path.realpath, paths))
    return any(
        file.path in wanted and getattr(file, "mode", "r") != "r"
        for process in psutil.process_iter(["open_files"])
        for file in process.info["open_files"] or ()
    )
