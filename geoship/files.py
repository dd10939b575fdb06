"""Files that appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path, which takes the place of `path` if the block succeeds.

    A symbolic link is followed, and an existing file keeps its permissions.
    """
    path = path.resolve()
    with tempfile.TemporaryDirectory(prefix=".geoship-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
