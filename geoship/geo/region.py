"""Polygons on a scene's plane, in metres, and the questions that a scan asks of them."""

import functools

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from geoship.geo.earth import Plane
from geoship.geo.shapes import projected

_SUBPIXEL_BITS = 4


class Region:
    """Polygons that don't overlap. If `tiled`, edges along whole degrees are only cuts."""

    def __init__(self, polygons: NDArray, plane: Plane, tiled: bool = False) -> None:
        self.polygons = projected(polygons, plane)
        lonlat, ring = shapely.get_coordinates(
            shapely.get_rings(shapely.segmentize(polygons, 0.05)), return_index=True
        )
        real = ring[1:] == ring[:-1]
        cuts = (lonlat[1:] == lonlat[:-1]) & (lonlat[1:] % (1 if tiled else 180) == 0)
        real &= ~(cuts.any(1) if tiled else cuts[:, 0] & (lonlat[1:, 0] != 0))
        self.points = plane.project(lonlat)
        self.ring_starts = np.flatnonzero(np.diff(ring)) + 1
        self.edges = np.stack([self.points[:-1][real], self.points[1:][real]], 1)

    def sample(self, points: NDArray, step_m: float) -> tuple[NDArray, NDArray]:
        """Whether each point (..., 2) is inside, and whether an edge is within about a step."""
        if not len(self.points):
            return np.zeros(points.shape[:-1], bool), np.zeros(points.shape[:-1], bool)
        flat = points.reshape(-1, 2)
        origin = np.array([flat[:, 0].min(), flat[:, 1].min()]) - 2 * step_m
        cols, rows = ((flat - origin) / step_m).round().astype(np.int32).T

        def fixed(metres: NDArray) -> NDArray:
            return ((metres - origin) / step_m * 2**_SUBPIXEL_BITS).round().astype(np.int32)

        inside, edge = np.zeros((2, rows.max() + 3, cols.max() + 3), np.uint8)
        cv2.fillPoly(
            inside, np.split(fixed(self.points), self.ring_starts), 1, shift=_SUBPIXEL_BITS
        )
        cv2.polylines(edge, list(fixed(self.edges)), False, 1, shift=_SUBPIXEL_BITS)
        edge = cv2.dilate(edge, np.ones((3, 3), np.uint8))
        shape = points.shape[:-1]
        return inside[rows, cols].reshape(shape) > 0, edge[rows, cols].reshape(shape) > 0

    def contains(self, points: NDArray) -> NDArray:
        inside = np.zeros(len(points), bool)
        tree = shapely.STRtree(shapely.points(points))
        inside[tree.query(self.polygons, "intersects")[1]] = True
        return inside

    @functools.cached_property
    def _edge_tree(self) -> shapely.STRtree:
        return shapely.STRtree(shapely.linestrings(self.edges))

    def edge_distance_m(self, points: NDArray, most_m: float) -> NDArray:
        """The distance from each point to the nearest edge, up to `most_m`."""
        distances = np.full(len(points), most_m)
        if len(points) and len(self.edges):
            (near, _), found = self._edge_tree.query_nearest(
                shapely.points(points), most_m, return_distance=True, all_matches=False
            )
            distances[near] = found
        return distances
