"""Facets: planar regions of level cells, found by region growing. Ground is a subset of them.

They are fitted to the depth and not taken from the parts, because one part may cover a floor, a
gentle ramp and a low slab.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...numeric.jit import inline, internal_kernel, kernel_no_alloc
from ...numeric.vectors import Vector, cross, dot, scale_vector
from .grid import (
    NO_FACET,
    PADDING,
    Grid,
    get_index_range,
    get_neighbors,
    get_point,
)

MAX_FACETS = 64
# A facet with fewer interior cells may be an artifact of the noise, or a blurred edge.
_MIN_LARGE_INTERIOR_COUNT = 25
_MIN_CELL_COUNT = 12
_INLIER_SIGMAS = 3.0
_CORE_SIGMAS = 1.5
_GRADIENT_SIGMAS = 2.0
_FLATNESS_M = 0.005  # unevenness that a facet may have in addition to the noise
_PRIOR_GRADIENT = 0.05  # standard deviation of the prior that keeps a small facet level

# (a, b, c) of the plane z = a x + b y + c in the level frame.
Plane = tuple[float, float, float]

FACET = np.dtype(
    [
        ("gradient_x", "f8"),  # its Plane
        ("gradient_y", "f8"),
        ("height", "f8"),
        ("distance", "f8"),  # from the camera to the plane
        ("slope", "f8"),  # radians
        ("cell_count", "i8"),
        ("interior_count", "i8"),  # cells whose four neighbors belong to it too
        ("x", "f8"),  # the horizontal mean of its cells,
        ("y", "f8"),
        ("xx", "f8"),  # their covariance,
        ("xy", "f8"),
        ("yy", "f8"),
        ("near_x", "f8"),  # and the cell nearest to the camera
        ("near_y", "f8"),
        ("near_height", "f8"),  # of the plane there
        ("height_error", "f8"),  # standard error of its mean height
        ("votes", "f8"),  # weighted image columns in which it is the lowest facet
        ("is_drivable", "?"),  # within the maximum slope
        ("is_large", "?"),
        (
            "moments",
            "f8",
            9,
        ),  # the normal equations of p · point = 1: upper triangle, right-hand side
    ],
    align=True,
)


def find_facets(grid: Grid, max_slope: float) -> np.ndarray:
    """Return the FACET table, and set the `facet` of each cell. `max_slope` is in radians."""
    facets = np.zeros(MAX_FACETS, FACET)
    return facets[: _fill_facets(grid, max_slope, np.empty(len(grid.cells), np.int32), facets)]


@kernel_no_alloc
def _fill_facets(grid: Grid, max_slope: float, queue: np.ndarray, facets: np.ndarray) -> int:
    count = _grow_facets(grid, queue, facets)
    _measure_facets(grid, max_slope, facets[:count])
    _count_votes(grid, grid.rotation[2, 0], grid.rotation[2, 1], facets)
    return count


@inline
def get_plane(facet: Any) -> Plane:
    """Return the plane of a FACET."""
    return facet.gradient_x, facet.gradient_y, facet.height


@inline
def compute_plane_height(plane: Plane, x: float, y: float) -> float:
    """Return the z of `plane` at (x, y), in the level frame."""
    return plane[0] * x + plane[1] * y + plane[2]


@inline
def _add_cell(facet: Any, cell: Any) -> None:
    """Add the equation p · point = 1, weighted by the cell's noise."""
    x, y, z = get_point(cell)
    moments, weight = facet.moments, 1 / np.float64(cell.relative_sigma) ** 2
    for index, term in enumerate((x * x, x * y, x * z, y * y, y * z, z * z, x, y, z)):
        moments[index] += weight * term
    facet.cell_count += 1


@inline
def _clear_moments(facet: Any) -> None:
    facet.cell_count = 0
    for index in range(9):
        facet.moments[index] = 0


@internal_kernel
def _fit_plane(facet: Any) -> Vector:
    """Return p with p · point = 1. A prior towards level affects only small facets."""
    moments = facet.moments
    mean_height = moments[5] / moments[8]
    ridge = (mean_height / _PRIOR_GRADIENT) ** 2
    first = moments[0] + ridge, moments[1], moments[2]
    second = moments[1], moments[3] + ridge, moments[4]
    third = moments[2], moments[4], moments[5]
    target = moments[6], moments[7], moments[8]
    rows = cross(second, third), cross(third, first), cross(first, second)
    numerators = dot(rows[0], target), dot(rows[1], target), dot(rows[2], target)
    return scale_vector(numerators, 1 / dot(first, rows[0]))


@inline
def _compute_inlier_residual(cell: Any, plane: Vector, sigmas: float) -> float:
    """Return the cell's absolute relative depth residual, or infinity for an outlier."""
    residual = abs(1 - dot(plane, get_point(cell)))
    tolerance = sigmas * cell.relative_sigma + _FLATNESS_M * abs(plane[2])
    return residual if cell.is_level & (residual < tolerance) else np.inf


@internal_kernel
def _grow_facets(grid: Grid, queue: np.ndarray, facets: np.ndarray) -> int:
    """Seed from the bottom of the image, where the floor is near. Returns the facet count."""
    count = 0
    start, stop = get_index_range(grid)
    for seed in range(stop - 1, start - 1, -1):
        if count < len(facets) and _fit_seed(grid, seed, facets[count]):
            _grow_facet(grid, seed, count, facets[count], queue)
            count += 1
    return count


@inline
def _fit_seed(grid: Grid, seed: int, facet: Any) -> bool:
    """Fit `facet` to the 3x3 cells around `seed`. Returns whether all are unassigned inliers."""
    cells = grid.cells
    if not cells[seed].is_level or cells[seed].facet != NO_FACET:
        return False
    centers = seed - grid.stride, seed, seed + grid.stride
    for center in centers:
        for index in range(center - 1, center + 2):
            if not cells[index].is_level or cells[index].facet != NO_FACET:
                return False
    _clear_moments(facet)
    for center in centers:
        for index in range(center - 1, center + 2):
            _add_cell(facet, cells[index])
    plane, max_residual = _fit_plane(facet), 0.0
    for center in centers:
        for index in range(center - 1, center + 2):
            max_residual = max(
                max_residual, _compute_inlier_residual(cells[index], plane, _INLIER_SIGMAS)
            )
    return max_residual < np.inf and plane[2] < 0


@inline
def _grow_facet(grid: Grid, seed: int, label: int, facet: Any, queue: np.ndarray) -> None:
    """Grow breadth first. A cell of an earlier facet is taken over if it fits this one better.

    That moves the border between a floor and a ramp to the line where their planes meet. Growth
    continues only from cells that fit closely, so it does not leak onto a low platform.
    """
    cells, plane = grid.cells, _fit_plane(facet)
    cells[seed].facet, queue[0] = label, seed
    head, tail, refit_count = 0, 1, 2 * facet.cell_count
    while head < tail:
        center, head = queue[head], head + 1
        if head > 1 and _compute_inlier_residual(cells[center], plane, _CORE_SIGMAS) == np.inf:
            continue
        for index in get_neighbors(grid, center):
            cell = cells[index]
            if (
                cell.facet != label
                and _compute_inlier_residual(cell, plane, _INLIER_SIGMAS) < cell.residual
            ):
                cell.facet, queue[tail] = label, index
                tail += 1
                _add_cell(facet, cell)
        if facet.cell_count >= refit_count:
            plane, refit_count = _fit_plane(facet), facet.cell_count * 5 // 4
    for position in range(tail):
        cell = cells[queue[position]]
        cell.residual = abs(1 - dot(plane, get_point(cell)))


@internal_kernel
def _measure_facets(grid: Grid, max_slope: float, facets: np.ndarray) -> None:
    """Refit each facet to the cells that it has kept, and fill its other fields."""
    for facet in facets:
        _clear_moments(facet)
        facet.near_x = np.inf
    for index, cell in enumerate(grid.cells):
        if cell.facet != NO_FACET:
            facet, (x, y, z) = facets[cell.facet], get_point(cell)
            _add_cell(facet, cell)
            is_interior = True
            for neighbor in get_neighbors(grid, index):
                is_interior &= grid.cells[neighbor].facet == cell.facet
            facet.interior_count += is_interior
            facet.x, facet.y = facet.x + x, facet.y + y
            facet.xx, facet.xy, facet.yy = facet.xx + x * x, facet.xy + x * y, facet.yy + y * y
            facet.height_error += abs(z) * cell.relative_sigma
            if x * x + y * y < facet.near_x**2 + facet.near_y**2:
                facet.near_x, facet.near_y = x, y
    for facet in facets:
        count = facet.cell_count
        facet.x, facet.y = facet.x / count, facet.y / count
        facet.xx = facet.xx / count - facet.x * facet.x
        facet.xy = facet.xy / count - facet.x * facet.y
        facet.yy = facet.yy / count - facet.y * facet.y
        facet.height_error *= math.sqrt(grid.correlated_cell_count / count) / count
        _set_plane(facet)
        facet.is_drivable = (
            count >= _MIN_CELL_COUNT and facet.slope <= max_slope and facet.height < 0
        )
        facet.is_large = facet.interior_count >= _MIN_LARGE_INTERIOR_COUNT


@inline
def _set_plane(facet: Any) -> None:
    """Set the plane and what follows from it. An insignificant gradient is shrunk towards 0.

    A narrow strip of floor measures its own height well, but not its tilt.
    """
    a, b, c = _fit_plane(facet)
    error = (_GRADIENT_SIGMAS * facet.height_error) ** 2
    for_x, for_y = facet.xx * (a / c) ** 2, facet.yy * (b / c) ** 2
    facet.gradient_x = -a / c * (1 - error / for_x) if for_x > error else 0.0
    facet.gradient_y = -b / c * (1 - error / for_y) if for_y > error else 0.0
    center_height = (1 - a * facet.x - b * facet.y) / c
    facet.height = center_height - facet.gradient_x * facet.x - facet.gradient_y * facet.y
    facet.near_height = compute_plane_height(get_plane(facet), facet.near_x, facet.near_y)
    facet.slope = math.atan(math.sqrt(facet.gradient_x**2 + facet.gradient_y**2))
    facet.distance = -facet.height * math.cos(facet.slope)


@internal_kernel
def _count_votes(grid: Grid, up_x: float, up_y: float, facets: np.ndarray) -> None:
    """Each line of cells along gravity votes for the first drivable facet from its lower end.

    Central lines and facets at the lower end weigh most: the robot stands behind those.
    """
    columns, rows = grid.stride, len(grid.cells) // grid.stride
    line_count, length, line_step, step, is_reversed = columns, rows, 1, columns, up_y <= 0
    if abs(up_x) > abs(up_y) + 0.1:  # the camera is mounted on its side
        line_count, length, line_step, step, is_reversed = rows, columns, columns, 1, up_x < 0
    for line in range(PADDING, line_count - PADDING):
        for offset in range(length):
            position = length - 1 - offset if is_reversed else offset
            label = grid.cells[line * line_step + position * step].facet
            if label != NO_FACET and facets[label].is_drivable:
                centrality = min(line, line_count - line) / line_count + 0.25
                facets[label].votes += centrality * (1 - offset / length) ** 2
                break
