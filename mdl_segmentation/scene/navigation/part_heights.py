"""The `slope` and `height` columns of the part table."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...core.models.part_geometry import get_centroid, get_normal, is_polynomial
from ...numeric.jit import inline, kernel_no_alloc
from ...numeric.vectors import dot
from .anchor import LEVEL_TOLERANCE_M, MAX_UP_ERROR
from .facets import compute_plane_height
from .grid import Grid, rotate_point
from .terrain import Terrain, extend_ground, is_ground_cell

# Fractions of the image.
_MIN_FLOOR_FRACTION = 0.15
_MIN_RAMP_FRACTION = 0.03

_FLOOR_SIGMAS = 2.0  # of its own noise, within which a tilted part is floor and not a ramp
_CELL_STEP = 11  # parts search a subsample of the cells for the nearest ground


@kernel_no_alloc
def measure_from_floor_part(
    parts: np.ndarray, up: np.ndarray, camera_height: float, max_slope: float, pixel_count: int
) -> float:
    """Fill `slope`. If the ground is one large level part, fill `height` from its plane.

    Returns:
        That plane's distance from the camera. NaN if no such part lies at `camera_height`, or if
        a ramp within `max_slope` radians is in view.
    """
    floor, has_ramp = -1, False
    for index, part in enumerate(parts):
        part.slope = math.acos(max(min(dot(get_normal(part), up), 1.0), -1.0))
        if MAX_UP_ERROR < part.slope <= max_slope:
            is_large = part.pixels >= _MIN_RAMP_FRACTION * pixel_count
            has_ramp |= is_large and not _is_within_noise_of_floor(part, up, camera_height)
        elif (
            part.slope <= MAX_UP_ERROR
            and is_polynomial(part)
            and part.pixels >= _MIN_FLOOR_FRACTION * pixel_count
            and abs(dot(get_normal(part), get_centroid(part)) + camera_height) < LEVEL_TOLERANCE_M
        ):
            floor = index
    if floor < 0 or has_ramp:
        return np.nan
    normal = get_normal(parts[floor])
    distance = -dot(normal, get_centroid(parts[floor]))
    for part in parts:
        part.height = dot(normal, get_centroid(part)) + distance
    return distance


@inline
def _is_within_noise_of_floor(part: Any, up: np.ndarray, camera_height: float) -> bool:
    """Whether the centroid is at the floor's level, as for far floor that stereo errors tilt."""
    centroid = get_centroid(part)
    height_sigma = camera_height * part.rms / centroid[2]  # a depth error moves it along its ray
    return abs(dot(up, centroid) + camera_height) < _FLOOR_SIGMAS * height_sigma


def measure_from_terrain(parts: np.ndarray, grid: Grid, terrain: Terrain) -> None:
    """Fill each part's `height` above the nearest ground."""
    _fill_heights(parts, grid, terrain, np.empty(len(grid.cells), np.uint32))


@kernel_no_alloc
def _fill_heights(parts: np.ndarray, grid: Grid, terrain: Terrain, samples: np.ndarray) -> None:
    cells, count = grid.cells, 0
    for index in range(0, len(cells), _CELL_STEP):
        samples[count] = index
        count += is_ground_cell(terrain, cells[index])
    for part in parts:
        x, y, z = rotate_point(grid.rotation, *get_centroid(part))
        nearest, min_distance = samples[0], np.inf
        for index in samples[:count]:
            distance = (cells[index].x - x) ** 2 + (cells[index].y - y) ** 2
            if distance < min_distance:
                nearest, min_distance = index, distance
        plane = terrain.base_plane
        if min_distance < np.inf:
            plane = extend_ground(terrain, cells[nearest], x, y, False)[0]
        part.height = z - compute_plane_height(plane, x, y)
