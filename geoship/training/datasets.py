"""Read labelled images in the VOC and YOLO layouts."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
from numpy.typing import NDArray

from geoship.detect.boxes import sizes
from geoship.detect.clutter import STRETCH_DB
from geoship.errors import InputError

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff"}


@dataclass(frozen=True)
class Sample:
    """An amplitude image, its ships' boxes (n, 4), and their hulls' corners (n, 4, 2) or NaN."""

    image: NDArray
    boxes: NDArray = field(default_factory=lambda: np.empty((0, 4)))
    corners: NDArray = field(default_factory=lambda: np.empty((0, 4, 2)))
    outlines: tuple[NDArray, ...] = ()
    """A polygon round each ship, if the labels have one for all."""


def read_split(root: Path, split: str) -> list[Sample]:
    """A split's samples, or none if there is no such split. `train` never includes `val`."""
    if (root / "Annotations").is_dir():
        return _read_voc(root, split)
    for images, labels in (
        (root / "images" / split, root / "labels" / split),
        (root / split / "images", root / split / "labels"),
    ):
        if images.is_dir():
            return _read_yolo(images, labels)
    if (root / "images").is_dir() or (root / "train" / "images").is_dir():
        flat = split == "train" and (root / "images").is_dir()
        return _read_yolo(root / "images", root / "labels") if flat else []
    raise InputError(f"{root}: not a data set; expected Annotations/ (VOC) or images/ (YOLO)")


def read_backgrounds(paths: Iterable[Path], decibels: bool = False) -> list[Sample]:
    """Images without ships, from files and folders."""
    files = [file for path in paths for file in (_images_in(path) if path.is_dir() else [path])]
    images = [read_image(file) for file in files]
    if decibels:
        images = [10 ** (image.astype(np.float32) * STRETCH_DB / 255 / 20) for image in images]
    return [Sample(image) for image in images]


def read_image(path: Path) -> NDArray:
    if not path.is_file():
        raise InputError(f"{path}: no such image")
    data = np.fromfile(path, np.uint8)
    image = cv2.imdecode(data, cv2.IMREAD_ANYDEPTH) if len(data) else None
    if image is None:
        raise InputError(f"{path}: not a readable image")
    return np.nan_to_num(image, posinf=0).clip(0)


def _images_in(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.glob("*")
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
    )


def _read_voc(root: Path, split: str) -> list[Sample]:
    def listed(name: str) -> list[str] | None:
        path = root / "ImageSets" / "Main" / f"{name}.txt"
        if not path.exists():
            return None
        return [line.strip() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]

    names = listed(split)
    if split == "train":
        if names is None:
            names = listed("trainval") or sorted(p.stem for p in root.glob("Annotations/*.xml"))
        held_out = {*(listed("val") or ()), *(listed("test") or ())}
        names = [name for name in names if name not in held_out]
    images = {path.stem: path for path in _images_in(root / "JPEGImages")}
    return [
        _voc_sample(
            root / "Annotations" / f"{name}.xml",
            read_image(images.get(name, root / "JPEGImages" / f"{name}.jpg")),
        )
        for name in names or ()
    ]


def _voc_sample(path: Path, image: NDArray) -> Sample:
    try:
        ships = ElementTree.parse(path).findall("object")
        boxes = [
            [float(ship.findtext(f"bndbox/{tag}", "")) for tag in ("xmin", "ymin", "xmax", "ymax")]
            for ship in ships
        ]
        corners = [
            [float(ship.findtext(f"rotated_bndbox/{axis}{n}", "nan")) for axis in "xy"]
            for ship in ships
            for n in "1234"
        ]
        outlines = [
            np.array([(point.text or "").split(",") for point in ship.findall("segm/*")], float)
            for ship in ships
        ]
    except (OSError, ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{path}: bad VOC label: {error}") from error
    # VOC labels number pixels, whose centres lie half a pixel on in our coordinates.
    sample = _sample(
        path, image, np.reshape(boxes, (-1, 4)) + 0.5, np.reshape(corners, (-1, 4, 2)) + 0.5
    )
    if not all(map(len, outlines)):
        return sample
    return replace(sample, outlines=tuple(outline + 0.5 for outline in outlines))


def _read_yolo(images: Path, labels: Path) -> list[Sample]:
    files = _images_in(images)
    if files and not labels.is_dir():
        raise InputError(f"{labels}: no such folder of labels")
    return [_yolo_sample(labels / f"{file.stem}.txt", read_image(file)) for file in files]


def _yolo_sample(path: Path, image: NDArray) -> Sample:
    if not path.exists():  # The layout's way to say that an image has no objects.
        return Sample(image)
    try:
        lines = [line.split() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
        rows = np.array(lines, float).reshape(len(lines), 5)[:, 1:]
    except ValueError as error:
        raise InputError(f"{path}: each line must be: class x y width height") from error
    if (rows > 1.001).any():
        raise InputError(f"{path}: YOLO coordinates are fractions of the image, from 0 to 1")
    centre, size = rows[:, :2] * image.shape[::-1], rows[:, 2:] * image.shape[::-1]
    boxes = np.hstack([centre - size / 2, centre + size / 2])
    return _sample(path, image, boxes, np.full((len(rows), 4, 2), np.nan))


def _sample(path: Path, image: NDArray, boxes: NDArray, corners: NDArray) -> Sample:
    if not (sizes(boxes.clip(0, image.shape[::-1] * 2)) > 0).all():
        raise InputError(f"{path}: a box is empty or lies outside its image")
    return Sample(image, boxes, corners)
