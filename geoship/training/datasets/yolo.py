"""YOLO: a text file for each image, with a box or a polygon on each line."""

from pathlib import Path

import numpy as np

from geoship.errors import InputError
from geoship.training.datasets.samples import Sample, images_in, labelled, read_image, spellings


def is_at(root: Path) -> bool:
    return (root / "images").is_dir() or (root / "train" / "images").is_dir()


def read(root: Path, split: str) -> list[Sample]:
    folders = [
        pair
        for name in spellings(split)
        for pair in ((f"images/{name}", f"labels/{name}"), (f"{name}/images", f"{name}/labels"))
    ]
    for images, labels in folders + [("images", "labels")] * (split == "train"):
        if files := images_in(root / images):
            if not (root / labels).is_dir():
                raise InputError(f"{root / labels}: no such folder of labels")
            stems = {file.stem for file in files} | {"classes"}
            for label in (root / labels).glob("[!.]*.txt"):
                if label.stem not in stems:
                    raise InputError(f"{label}: its image is missing from {root / images}")
            return [_sample(root / labels / f"{file.stem}.txt", file) for file in files]
    return []


def _sample(path: Path, file: Path) -> Sample:
    image = read_image(file)
    try:
        # No file is the layout's way to say that an image has no objects.
        lines = path.read_text("utf-8-sig").splitlines() if path.exists() else []
        rows = [np.array(line.split(), float)[1:].reshape(-1, 2) for line in lines if line.strip()]
        if any(len(pairs) < 2 for pairs in rows):
            raise ValueError
    except ValueError as error:
        raise InputError(
            f"{path}: each line must be: class x y width height, or: class x1 y1 x2 y2 x3 y3 ..."
        ) from error
    # The corners of a slanted box may stick out of the image.
    if any((pairs > (1.001 if len(pairs) == 2 else 1.5)).any() for pairs in rows):
        raise InputError(f"{path}: YOLO coordinates are fractions of the image, from 0 to 1")
    rows = [pairs * image.shape[::-1] for pairs in rows]
    boxes = [
        (p[0] - p[1] / 2, p[0] + p[1] / 2) if len(p) == 2 else (p.min(0), p.max(0)) for p in rows
    ]
    return labelled(path, file, image, np.reshape(boxes, (-1, 4)), rows)
