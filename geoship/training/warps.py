"""Augmentations of geometry, which move an image's labels with its pixels.

Their samples have a convex outline for each ship, whose extent is the ship's box.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from geoship.detect import boxes as geometry
from geoship.training.datasets import Sample

LEAST_LENGTH_PX = 5


def outlined(sample: Sample) -> Sample:
    """Give each ship an outline that fills its box, so that it keeps a tight box when turned."""
    outlines = []
    for index, box in enumerate(sample.boxes):
        points = sample.outlines[index] if sample.outlines else _oval(sample.image, box)
        points = cv2.convexHull(points.astype(np.float32))[:, 0]
        unit = (points - points.min(0)) / np.ptp(points, axis=0).clip(1e-6)
        outlines.append(box[:2] + unit * geometry.sizes(box))
    return replace(sample, outlines=tuple(outlines))


def _oval(image: NDArray, box: NDArray) -> NDArray:
    """A blunt ellipse in a square, slanted as the bright pixels in the box are."""
    left, top = np.floor(box[:2]).clip(0).astype(int)
    right, bottom = np.ceil(box[2:]).astype(int)
    values = np.sqrt(image[top:bottom, left:right], dtype=np.float32)
    moments = cv2.moments((values - values.mean()).clip(0))
    slant = moments["mu11"] / (np.sqrt(abs(moments["mu20"] * moments["mu02"])) + 1e-6)
    turn = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    x, y = (np.sign(wave) * np.abs(wave) ** 0.75 for wave in (np.cos(turn), np.sin(turn)))
    if abs(slant) > 0.3:
        x, y = (x + y) / 2, (x - y) / 2  # Its blunt ends then face the corners.
    slant = np.clip(slant, -0.95, 0.95)
    along, across = np.sqrt(1 + slant) * (x + y), np.sqrt(1 - slant) * (x - y)
    return np.column_stack([along + across, along - across])


def mask_of(outline: NDArray, shape: tuple[int, ...]) -> NDArray:
    points = (16 * (outline - 0.5)).round().astype(np.int32)
    return cv2.fillConvexPoly(np.zeros(shape, np.float32), points, 1, shift=4)


def chosen(sample: Sample, indices: Sequence[int] | NDArray) -> Sample:
    """With only these of its ships labelled."""
    outlines = tuple(sample.outlines[index] for index in indices)
    return Sample(sample.image, sample.boxes[indices], sample.corners[indices], outlines)


def joined(first: Sample, second: Sample) -> Sample:
    """The second's image, with the ships of both."""
    boxes = np.concatenate([first.boxes, second.boxes])
    corners = np.concatenate([first.corners, second.corners])
    return Sample(second.image, boxes, corners, first.outlines + second.outlines)


def moved(sample: Sample, matrix: NDArray, shift: NDArray, image: NDArray) -> Sample:
    """The ships, mapped by `matrix @ point + shift` onto another image."""
    outlines = tuple(points @ matrix.T + shift for points in sample.outlines)
    boxes = np.reshape([(points.min(0), points.max(0)) for points in outlines], (-1, 4))
    return Sample(image, boxes, sample.corners @ matrix.T + shift, outlines)


def with_twin(rng: np.random.Generator, piece: Sample) -> Sample:
    """A copy of one ship moored beside it, bow to stern, if there is open water for it."""
    ship = chosen(piece, [int(rng.integers(len(piece.boxes)))])
    centre, sides, angle_deg = cv2.minAreaRect(ship.outlines[0].astype(np.float32))
    width, angle = min(sides), np.radians(angle_deg + 90 * (sides[1] > sides[0]))
    across, along = width * rng.uniform(0.95, 1.3) * rng.choice([-1, 1]), width * rng.normal(0, 0.4)
    offset = np.exp(1j * angle) * (along + 1j * across)
    pivot = (2 * np.array(centre) + (offset.real, offset.imag)).round()
    image, size = piece.image, piece.image.shape[::-1]
    twin = moved(ship, -np.eye(2), pivot, image)
    both = np.concatenate([ship.boxes, twin.boxes])
    if width < 4 or (both != both.clip(0, size * 2)).any():
        return piece
    mask = mask_of(twin.outlines[0], image.shape)
    if np.median(image[mask > 0]) > 1.8:
        return piece
    turned = cv2.warpAffine(image, np.column_stack([-np.eye(2), pivot - 1]), size)
    return joined(piece, replace(twin, image=np.maximum(image, turned * cv2.blur(mask, (3, 3)))))


def rotated(sample: Sample, angle_deg: float, size: NDArray) -> Sample:
    """Turned about its centre, in the middle of an image of so many columns and rows."""
    matrix = cv2.getRotationMatrix2D((0, 0), angle_deg, 1)[:, :2]
    shift = (size - matrix @ sample.image.shape[::-1]) / 2
    affine = np.column_stack([matrix, shift + (matrix.sum(1) - 1) / 2])
    return moved(sample, matrix, shift, cv2.warpAffine(sample.image, affine, size.tolist()))


def fitted(sample: Sample, side_px: int) -> Sample:
    """The whole image, shrunk if it is larger than a square."""
    zoom = min(side_px / max(sample.image.shape), 1)
    image = cv2.resize(sample.image, None, None, zoom, zoom, cv2.INTER_AREA)
    return moved(sample, zoom * np.eye(2), np.zeros(2), image)


def crop(
    rng: np.random.Generator,
    sample: Sample,
    shape: tuple[int, int],
    variety: float = 1,
    angle_deg: float = 0,
    focus: NDArray | None = None,
) -> tuple[Sample, float]:
    """A zoomed and turned window and its zoom. It is round the box `focus`, or mostly a ship."""
    out, full = np.array(shape[::-1]), np.array(sample.image.shape[::-1])
    zoom = np.exp(rng.uniform(-1.2, -0.3) if rng.random() < 0.25 else rng.uniform(-0.45, 0.45))
    zoom **= variety
    centre, room = rng.uniform(0, full), np.zeros(2)
    if len(sample.boxes):
        lengths = geometry.sizes(sample.boxes).max(1)
        zoom = max(zoom, min(LEAST_LENGTH_PX / lengths.min(), 1))
        if focus is None and rng.random() < 0.75:
            focus = sample.boxes[rng.integers(len(lengths))]
    else:
        zoom = max(zoom, (out / full).max() * 1.1)
    if focus is not None:
        size = geometry.sizes(focus).clip(1)
        zoom, centre = min(zoom, (1.1 * out / size).min()), geometry.centres(focus)
        room = (out / zoom - 0.7 * size).clip(0) / 2
    zooms = zoom * np.exp(variety * rng.uniform(-0.15, 0.15, 2))
    view = np.ceil(np.abs(cv2.getRotationMatrix2D((0, 0), angle_deg, 1)[:, :2]) @ out)
    span = np.minimum((view / zooms).round(), full).astype(int)
    start = np.clip(centre + rng.uniform(-room, room) - span / 2, 0, full - span).astype(int)
    filled = np.where(span < full, view, np.minimum((span * zooms).round(), view)).astype(int)
    image = cv2.resize(
        sample.image[start[1] : start[1] + span[1], start[0] : start[0] + span[0]],
        filled.tolist(),
        interpolation=cv2.INTER_AREA if zoom < 0.7 else int(rng.choice([1, 2, 2, 6])),
    ).clip(0)
    if not angle_deg and (filled < out).any():
        image = np.pad(image, np.column_stack([(0, 0), (out - filled)[::-1]]))
    seen = np.flatnonzero(geometry.intersection(np.append(start, start + span), sample.boxes))
    piece = moved(chosen(sample, seen), np.diag(filled / span), -start * filled / span, image)
    return rotated(piece, angle_deg, out) if angle_deg else piece, zoom


def reoriented(sample: Sample, mirror: bool, flip: bool, turn: bool) -> Sample:
    """Flips and quarter turns, which leave side lobes along the axes as a radar does."""
    image = sample.image[:: -1 if flip else 1, :: -1 if mirror else 1]
    matrix = np.diag(np.where((mirror, flip), -1.0, 1.0))
    shift = np.where((mirror, flip), image.shape[::-1], 0)
    if turn:
        image, matrix, shift = image.T, matrix[::-1], shift[::-1]
    return moved(sample, matrix, shift, np.ascontiguousarray(image))
