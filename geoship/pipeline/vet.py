"""Reasons why a detection is no ship."""

import numpy as np
import shapely
from numpy.typing import NDArray

from geoship.pipeline.surroundings import MOST_SHORE_M, Surroundings

SHORE_STRIP_M = 100.0
"""No coastline is exact at a quay, so a detection this far inland is left to the detector."""
STRUCTURE_REACH_M = 100.0
"""A tower leans toward the radar, so its echo lies this far from its foot at most."""


def shore_distance_m(surroundings: Surroundings, points: NDArray) -> NDArray:
    """Negative on land, and NaN without a coastline."""
    if surroundings.land is None:
        return np.full(len(points), np.nan)
    distance_m = surroundings.land.edge_distance_m(points, MOST_SHORE_M)
    return np.where(surroundings.land.contains(points), -distance_m, distance_m)


def reasons(
    surroundings: Surroundings, points: NDArray, shore_m: NDArray, ghosts: NDArray
) -> list[str | None]:
    """For each detection, by its position on the scene's plane; None for a ship."""
    found = np.full(len(points), None, object)
    found[ghosts] = "ghost"
    structures = surroundings.structures
    reach_m = np.where(shapely.get_dimensions(structures) == 2, 0, STRUCTURE_REACH_M)
    tree = shapely.STRtree(shapely.points(points))
    found[tree.query(structures, "dwithin", reach_m)[1]] = "excluded"
    found[shore_m < -SHORE_STRIP_M] = "land"
    return found.tolist()
