"""Pascal VOC: an XML file for each image, with SSDD's slanted boxes and outlines."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from geoship.errors import InputError
from geoship.training.datasets.samples import Sample, images_in, labelled, read_image


def is_at(root: Path) -> bool:
    return any(root.glob("Annotations/*.xml"))


def read(root: Path, split: str) -> list[Sample]:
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
    images = {path.stem: path for path in images_in(root / "JPEGImages")}
    return [
        _sample(
            root / "Annotations" / f"{name}.xml",
            images.get(name, root / "JPEGImages" / f"{name}.jpg"),
        )
        for name in names or ()
    ]


def _sample(path: Path, image: Path) -> Sample:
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
    return labelled(
        path,
        image,
        read_image(image),
        np.reshape(boxes, (-1, 4)) + 0.5,
        [outline + 0.5 for outline in outlines],
        np.reshape(corners, (-1, 4, 2)) + 0.5,
    )
