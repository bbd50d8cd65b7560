"""The ground of one frame, and the plane that each cell's heights are measured from."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ...numeric.jit import inline, kernel_no_alloc
from .connectivity import MIN_RAMP_GRADIENT, STEP_SIGMAS, compute_offset, compute_step, measure_step
from .facets import Plane, get_plane
from .grid import (
    NO_FACET,
    Grid,
    compute_squared_distance,
    get_index_range,
    get_neighbors,
    get_point,
    rotate_point,
)

_MAX_EXTRAPOLATION_M = 0.3  # farther from a ramp, the ground is taken to be level
_MIN_CAMERA_CLEARANCE_M = 0.05
_RAMP_FOOT_MARGIN_M = 0.02  # by which a facet may deviate from the floor that it absorbs
_HEIGHT_RESOLUTION_M = 0.004  # of extrapolated ground, so that neighboring references are equal

# The ground beneath one cell.
REFERENCE = np.dtype(
    [
        ("gradient_x", "f4"),  # its Plane
        ("gradient_y", "f4"),
        ("height", "f4"),
        ("margin", "f4"),  # added to the height limits where the cell straddles a join
        ("is_below_ledge", "?"),  # ground that is measured against the higher ground next to it
        ("is_unreachable", "?"),  # on a facet that is not ground
    ],
    align=True,
)


class Terrain(NamedTuple):
    """The ground of one frame. Planes are in the level frame."""

    facets: np.ndarray
    is_ground: np.ndarray  # (facet_count,) bool
    base_plane: Plane  # the ground beneath the robot; NaN if unknown
    borders: np.ndarray  # (count, 3) int32: two cells of different facets, and their index step
    max_step_height: float


@inline
def is_ground_cell(terrain: Terrain, cell: Any) -> bool:
    """Return whether a CELL belongs to a ground facet."""
    return cell.facet != NO_FACET and terrain.is_ground[np.uint16(cell.facet)]


@inline
def extend_ground(
    terrain: Terrain, source: Any, x: float, y: float, is_adjacent: bool
) -> tuple[Plane, float]:
    """Return the ground plane at (x, y), given the nearest ground cell `source`, and a margin.

    The margin is by how much the ground differs from that plane if a ramp levels off.
    """
    plane, base = get_plane(terrain.facets[np.uint16(source.facet)]), terrain.base_plane
    dx, dy = x - source.x, y - source.y
    if is_adjacent or dx * dx + dy * dy < _MAX_EXTRAPOLATION_M**2:
        rise = abs((plane[0] - base[0]) * dx + (plane[1] - base[1]) * dy)
        margin = _HEIGHT_RESOLUTION_M * np.floor(rise / _HEIGHT_RESOLUTION_M)
        return plane, margin if margin < terrain.max_step_height else terrain.max_step_height
    offset = compute_offset(base, plane, source.x, source.y)
    height = base[2] + _HEIGHT_RESOLUTION_M * np.rint(offset / _HEIGHT_RESOLUTION_M)
    return (base[0], base[1], min(height, -_MIN_CAMERA_CLEARANCE_M)), 0.0


def compute_references(grid: Grid, terrain: Terrain) -> np.ndarray:
    """Return a REFERENCE per cell."""
    references = np.empty(len(grid.cells), REFERENCE)
    _fill_references(grid, terrain, np.empty(len(references), np.int32), references)
    return references


@kernel_no_alloc
def _fill_references(
    grid: Grid, terrain: Terrain, sources: np.ndarray, references: np.ndarray
) -> None:
    cells = grid.cells
    _find_nearest_ground(grid, terrain, sources)
    for index in range(len(cells)):
        cell, reference, source = cells[index], references[index], sources[index]
        plane, margin = terrain.base_plane, 0.0
        if source == index:
            plane = get_plane(terrain.facets[np.uint16(cell.facet)])
        elif source >= 0:
            offset, nearest = abs(source - index), cells[np.uint32(source)]
            is_adjacent = offset <= 1 or abs(offset - grid.stride) <= 1
            point = cell if cell.inverse_depth > 0 else nearest
            plane, margin = extend_ground(terrain, nearest, point.x, point.y, is_adjacent)
        if plane[0] > MIN_RAMP_GRADIENT:  # a ramp's facet absorbs the last floor before its foot
            rise = compute_offset(terrain.base_plane, plane, cell.x, cell.y)
            margin = _RAMP_FOOT_MARGIN_M if abs(rise) < 3 * _RAMP_FOOT_MARGIN_M else margin
        reference.gradient_x, reference.gradient_y, reference.height = plane
        reference.margin, reference.is_below_ledge = margin, False
        reference.is_unreachable = cell.facet != NO_FACET and source != index
    for index in range(len(terrain.borders)):
        _adjust_border(grid, terrain, terrain.borders[index], references)


@inline
def _find_nearest_ground(grid: Grid, terrain: Terrain, sources: np.ndarray) -> None:
    """Fill `sources` with the horizontally nearest ground cell, or -1, by two raster sweeps."""
    cells = grid.cells
    for index in range(len(cells)):
        sources[index] = index if is_ground_cell(terrain, cells[index]) else -1
    start, stop = get_index_range(grid)
    for first, last, step in ((stop - 1, start - 1, -1), (start, stop, 1)):
        for index in range(first, last, step):
            best, cell = sources[np.uint64(index)], cells[np.uint64(index)]
            if best == index:
                continue
            for neighbor in (index - step * grid.stride, index - step):
                source = sources[np.uint64(neighbor)]
                if best < 0 or (source == neighbor and math.isnan(cell.x)):
                    best = source  # an empty cell has no position, so it takes an adjacent one
                elif source >= 0 and source != best:
                    distance = compute_squared_distance(cell, cells[np.uint32(source)])
                    is_nearer = distance < compute_squared_distance(cell, cells[np.uint32(best)])
                    best = source if is_nearer else best
            sources[np.uint64(index)] = best


@inline
def _adjust_border(
    grid: Grid, terrain: Terrain, border: np.ndarray, references: np.ndarray
) -> None:
    """Widen the limits across a join between ground facets, or expose a ledge between them."""
    start, stop, step = border[0], border[1], border[2]
    first, second = grid.cells[start], grid.cells[stop]
    if not (terrain.is_ground[first.facet] and terrain.is_ground[second.facet]):
        return
    height, max_difference = compute_step(terrain.facets, first, second)
    lower, upper = (first, second) if height > 0 else (second, first)
    upper_plane = get_plane(terrain.facets[upper.facet])
    max_height = terrain.max_step_height + STEP_SIGMAS * abs(upper.z) * upper.relative_sigma
    # The planes of an uneven floor can differ by more than their cells do.
    rise, fall = (
        measure_step(terrain.facets, lower, upper),
        measure_step(terrain.facets, upper, lower),
    )
    is_ledge = min(abs(height), rise, -fall) > max_height
    for index in range(start, stop + 1, step):
        reference = references[index]
        if is_ledge:
            reference.gradient_x, reference.gradient_y, reference.height = upper_plane
            reference.is_below_ledge = True
        else:
            reference.margin = max(reference.margin, min(max_difference, max_height))


def find_ground_outline(grid: Grid, terrain: Terrain) -> np.ndarray:
    """Return the (count, 3) float32 optical points of the cells on the border of the ground."""
    points, is_ground = np.empty((len(grid.cells), 3), np.float32), np.empty(len(grid.cells), bool)
    return points[: _list_outline_cells(grid, terrain, is_ground, points)]


@kernel_no_alloc
def _list_outline_cells(
    grid: Grid, terrain: Terrain, is_ground: np.ndarray, points: np.ndarray
) -> int:
    """Fill `points`, and return their count."""
    cells, count, inverse = grid.cells, 0, grid.rotation.T
    for index in range(len(cells)):
        is_ground[index] = is_ground_cell(terrain, cells[index])
    start, stop = get_index_range(grid)
    for index in range(start, stop):
        left, right, above, below = get_neighbors(grid, index)
        is_interior = is_ground[left] & is_ground[right] & is_ground[above] & is_ground[below]
        if is_ground[index] and not is_interior:
            points[count, 0], points[count, 1], points[count, 2] = rotate_point(
                inverse, *get_point(cells[index])
            )
            count += 1
    return count
