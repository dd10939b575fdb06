"""Augmentations of geometry, which move an image's labels with its pixels."""

import cv2
import numpy as np
from numpy.typing import NDArray

from geoship.detect import boxes as geometry
from geoship.training.datasets import Sample

LEAST_LENGTH_PX = 5


def with_twin(rng: np.random.Generator, sample: Sample) -> Sample:
    """A copy of one ship moored beside it, bow to stern, if there is open water for it."""
    index = rng.integers(len(sample.boxes))
    corners = sample.corners[index]
    _, width, angle = geometry.hull_of(corners[None])[0]
    if not width > 5:
        return sample
    across, along = width * rng.uniform(0.95, 1.3) * rng.choice([-1, 1]), width * rng.normal(0, 0.4)
    offset = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) @ (
        along,
        across,
    )
    pivot = (2 * corners.mean(0) + offset).round()
    outline = pivot - sample.outlines[index]
    box = np.array([*outline.min(0), *outline.max(0)])
    mask = np.zeros(sample.image.shape, np.float32)
    cv2.fillPoly(mask, [(outline - 0.5).round().astype(np.int32)], 1)
    image = sample.image.astype(np.float32)
    if (box != box.clip(0, image.shape[::-1] * 2)).any() or np.median(image[mask > 0]) > 1.8:
        return sample
    turned = cv2.warpAffine(image, np.column_stack([-np.eye(2), pivot - 1]), image.shape[::-1])
    return Sample(
        np.maximum(image, turned * cv2.blur(mask, (3, 3))),
        np.vstack([sample.boxes, box]),
        np.vstack([sample.corners, [pivot - corners]]),
        (*sample.outlines, outline),
    )


def rotated(sample: Sample, angle_deg: float) -> Sample:
    """Turned about its centre, with no-data in the corners as in a geocoded scene."""
    rows, cols = sample.image.shape
    matrix = cv2.getRotationMatrix2D(((cols - 1) / 2, (rows - 1) / 2), angle_deg, 1)
    size = (np.abs(matrix[:, :2]) @ (cols, rows)).astype(int)
    matrix[:, 2] += (size - (cols, rows)) / 2
    image = cv2.warpAffine(sample.image.astype(np.float32), matrix, size.tolist())

    def moved(points: NDArray) -> NDArray:
        return (points - 0.5) @ matrix[:, :2].T + matrix[:, 2] + 0.5

    boxes = [[*points.min(0), *points.max(0)] for points in map(moved, sample.outlines)]
    return Sample(image, np.array(boxes), moved(sample.corners))


def fitted(sample: Sample, side_px: int) -> Sample:
    """The whole image, shrunk if it is larger than a square."""
    zoom = min(side_px / max(sample.image.shape), 1)
    image = cv2.resize(sample.image.astype(np.float32), None, None, zoom, zoom, cv2.INTER_AREA)
    return Sample(image, sample.boxes * zoom, sample.corners * zoom)


def crop(
    rng: np.random.Generator, sample: Sample, shape: tuple[int, int], variety: float = 1
) -> tuple[Sample, float]:
    """A zoomed window, mostly round one of the ships, and its zoom."""
    out, full = np.array(shape[::-1]), np.array(sample.image.shape[::-1])
    zoom = np.exp(rng.uniform(-1.2, -0.3) if rng.random() < 0.25 else rng.uniform(-0.4, 0.35))
    zoom **= variety
    centre, room = rng.uniform(0, full), np.zeros(2)
    if len(sample.boxes):
        lengths = geometry.sizes(sample.boxes).max(1)
        zoom = max(zoom, min(LEAST_LENGTH_PX / lengths.min(), 1))
        if rng.random() < 0.8:
            box = sample.boxes[rng.integers(len(lengths))]
            zoom = min(zoom, (1.1 * out / geometry.sizes(box)).min())
            centre = geometry.centres(box)
            room = (out / zoom - 0.7 * geometry.sizes(box)).clip(0) / 2
    else:
        zoom = max(zoom, (out / full).max() * 1.1)
    zooms = zoom * np.exp(variety * rng.uniform(-0.12, 0.12, 2))
    span = np.minimum((out / zooms).round(), full).astype(int)
    start = np.clip(centre + rng.uniform(-room, room) - span / 2, 0, full - span).astype(int)
    filled = np.where(span < full, out, np.minimum((span * zooms).round(), out)).astype(int)
    window = sample.image[start[1] : start[1] + span[1], start[0] : start[0] + span[0]]
    image = np.zeros(shape, np.float32)
    image[: filled[1], : filled[0]] = cv2.resize(
        window.astype(np.float32),
        filled.tolist(),
        interpolation=cv2.INTER_AREA if zoom < 0.7 else int(rng.choice([1, 2, 2, 6])),
    ).clip(0)
    zooms = filled / span
    boxes = (sample.boxes - np.tile(start, 2)) * np.tile(zooms, 2)
    return Sample(image, boxes, (sample.corners - start) * zooms), zoom


def reoriented(sample: Sample, mirror: bool, flip: bool, turn: bool) -> Sample:
    """Flips and quarter turns, which leave side lobes along the axes as a radar does."""
    image = sample.image[:: -1 if flip else 1, :: -1 if mirror else 1]
    points = np.concatenate([sample.boxes.reshape(-1, 2, 2), sample.corners], 1)
    points = np.where((mirror, flip), image.shape[::-1] - points, points)
    if turn:
        image, points = image.T, points[..., ::-1]
    boxes = np.sort(points[:, :2], 1).reshape(-1, 4)
    return Sample(np.ascontiguousarray(image), boxes, points[:, 2:])
