"""Which facets the robot can reach from the anchor, within its step and slope limits."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...numeric.jit import inline, internal_kernel, kernel_no_alloc
from .facets import Plane, compute_plane_height, get_plane
from .grid import (
    NO_FACET,
    Grid,
    compute_squared_distance,
)

_MAX_BORDER_GAP = 4  # cells between two facets that count as adjacent
_MAX_RISER_DEPTH_M = 0.15  # facets are adjacent also across a riser, which spans more cells
_MIN_JOIN_LENGTH = 4  # cells
_MEASURED_STEP_FRACTION = 0.7  # of a step, between adjacent cells: stereo matching blurs it
MIN_RAMP_GRADIENT = 0.03  # a gentler slope is reached through flush borders
STEP_SIGMAS = 3.0

# The border of one facet with another: its length in cells, the length that is within the maximum
# step, and the sum of the other's height above the first, by their planes and by their cells.
_CONTACT = np.dtype(
    [("length", "i4"), ("join_length", "i4"), ("step_sum", "f8"), ("measured_step_sum", "f8")]
)


def connect_facets(
    grid: Grid, facets: np.ndarray, anchor: int, max_step_height: float, min_obstacle_height: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return `is_ground` and `borders` of a Terrain: flood fill from the facet `anchor`."""
    borders = np.empty((2 * len(grid.cells), 3), np.int32)
    contacts = np.zeros((len(facets), len(facets)), _CONTACT)
    is_ground, is_parent = np.zeros((2, len(facets)), bool)
    border_count = _measure_contacts(grid, facets, max_step_height, borders, contacts)
    _flood_fill(
        facets, contacts, anchor, max_step_height, min_obstacle_height, is_ground, is_parent
    )
    return is_ground, borders[:border_count]


@kernel_no_alloc
def _measure_contacts(
    grid: Grid,
    facets: np.ndarray,
    max_step_height: float,
    borders: np.ndarray,
    contacts: np.ndarray,
) -> int:
    """Fill `borders` and `contacts`, and return the number of borders."""
    border_count = _find_borders(grid, facets, borders)
    for index in range(border_count):
        first, second = grid.cells[borders[index, 0]], grid.cells[borders[index, 1]]
        step = compute_step(facets, first, second)[0]
        measured = measure_step(facets, first, second)
        _add_contact(contacts[first.facet, second.facet], step, measured, max_step_height)
        _add_contact(contacts[second.facet, first.facet], -step, -measured, max_step_height)
    return border_count


@kernel_no_alloc
def _flood_fill(
    facets: np.ndarray,
    contacts: np.ndarray,
    anchor: int,
    max_step_height: float,
    min_obstacle_height: float,
    is_ground: np.ndarray,
    is_parent: np.ndarray,
) -> None:
    """Only the anchor and large facets are parents: a blurred edge must not bridge a curb."""
    added = anchor
    while added != NO_FACET:
        is_ground[added], is_parent[added] = True, added == anchor or facets[added].is_large
        added = _find_joined_facet(
            facets, contacts, is_ground, is_parent, max_step_height, min_obstacle_height
        )
        if added == NO_FACET:
            max_offset = min(max_step_height, min_obstacle_height)
            added = _find_coplanar_facet(facets, contacts, is_ground, is_parent, max_offset)


@inline
def _add_contact(contact: Any, step: float, measured_step: float, max_step_height: float) -> None:
    contact.length += 1
    contact.join_length += abs(step) <= max_step_height
    contact.step_sum += step
    contact.measured_step_sum += measured_step / _MEASURED_STEP_FRACTION


@internal_kernel
def _is_raised(contacts: np.ndarray, is_parent: np.ndarray, child: int, max_height: float) -> bool:
    """Whether a facet lies above adjacent ground. A flush border elsewhere is then only noise."""
    for parent in range(len(contacts)):
        contact = contacts[parent, child]
        step_sum = min(contact.step_sum, contact.measured_step_sum)
        is_adjacent = is_parent[parent] and contact.length >= _MIN_JOIN_LENGTH
        if is_adjacent and step_sum > contact.length * max_height:
            return True
    return False


@inline
def _find_joined_facet(
    facets: np.ndarray,
    contacts: np.ndarray,
    is_ground: np.ndarray,
    is_parent: np.ndarray,
    max_step_height: float,
    min_obstacle_height: float,
) -> int:
    """Return a facet that the robot can drive onto from the ground, or NO_FACET.

    Noise can tilt the fit of a low slab until it touches the floor. So a facet must be low on
    average, or else be large and either a significant ramp or flush along its whole border.
    """
    for child in range(len(facets)):
        if is_ground[child]:
            continue
        is_raised = _is_raised(contacts, is_parent, child, max_step_height)
        for parent in range(len(facets)):
            contact, is_large = contacts[parent, child], facets[child].is_large
            if not is_parent[parent] or contact.length < _MIN_JOIN_LENGTH:
                continue
            offset, is_ramp = _compare_planes(facets[parent], facets[child], max_step_height)
            is_joined = contact.join_length >= _MIN_JOIN_LENGTH
            step_sum = min(abs(contact.step_sum), abs(contact.measured_step_sum))
            is_flush = not is_raised and step_sum <= contact.length * max_step_height
            is_step = is_joined and not is_raised and abs(offset) <= max_step_height
            if is_large and (is_step or is_flush or (is_joined and is_ramp)):
                return child
            # A small facet would only raise the reference for its neighbors, unless it is a tread.
            if is_step and abs(offset) > min_obstacle_height:
                return child
    return NO_FACET


@inline
def _find_coplanar_facet(
    facets: np.ndarray,
    contacts: np.ndarray,
    is_ground: np.ndarray,
    is_parent: np.ndarray,
    max_offset: float,
) -> int:
    """Return a facet that continues the ground beyond an occluder or a gap, or NO_FACET.

    The top of a box on a landing can be coplanar too, but it lies above the adjacent ground.
    """
    for child in range(len(facets)):
        if is_ground[child] or not (facets[child].is_drivable and facets[child].is_large):
            continue
        is_coplanar = False
        for parent in range(len(facets)):
            if is_parent[parent]:
                offset, is_ramp = _compare_planes(facets[parent], facets[child], max_offset)
                is_coplanar |= not is_ramp and abs(offset) <= max_offset
        if is_coplanar and not _is_raised(contacts, is_parent, child, max_offset):
            return child
    return NO_FACET


@inline
def _find_borders(grid: Grid, facets: np.ndarray, borders: np.ndarray) -> int:
    """List consecutive cells of different drivable facets along the rows and the columns."""
    cells, count = grid.cells, 0
    columns, rows = grid.stride, len(cells) // grid.stride
    for line_count, length, line_step, step in (
        (columns, rows, 1, columns),
        (rows, columns, columns, 1),
    ):
        for line in range(line_count if len(facets) > 1 else 0):
            previous = -1
            for position in range(length):
                index = line * line_step + position * step
                cell = cells[index]
                if cell.facet == NO_FACET or not facets[cell.facet].is_drivable:
                    continue
                if (
                    previous >= 0
                    and cells[previous].facet != cell.facet
                    and (
                        index - previous <= (_MAX_BORDER_GAP + 1) * step
                        or compute_squared_distance(cells[previous], cell) < _MAX_RISER_DEPTH_M**2
                    )
                ):
                    borders[count, 0], borders[count, 1], borders[count, 2] = previous, index, step
                    count += 1
                previous = index
    return count


@internal_kernel
def compute_step(facets: np.ndarray, first: Any, second: Any) -> tuple[float, float]:
    """Compare the planes of two cells between those cells.

    Returns:
        The height of the second plane above the first where they are closest, and the largest
        absolute difference.
    """
    lower, upper = get_plane(facets[first.facet]), get_plane(facets[second.facet])
    at_first = compute_offset(lower, upper, first.x, first.y)
    at_second = compute_offset(lower, upper, second.x, second.y)
    closest = at_first if abs(at_first) < abs(at_second) else at_second
    return closest if at_first * at_second > 0 else 0.0, max(abs(at_first), abs(at_second))


@inline
def measure_step(facets: np.ndarray, first: Any, second: Any) -> float:
    """Return the height of the second cell above the first, less the rise of the first's facet."""
    facet = facets[first.facet]
    rise = facet.gradient_x * (second.x - first.x) + facet.gradient_y * (second.y - first.y)
    return second.z - first.z - rise


@inline
def compute_offset(lower: Plane, upper: Plane, x: float, y: float) -> float:
    """Return the height of the plane `upper` above the plane `lower` at (x, y)."""
    return compute_plane_height(upper, x, y) - compute_plane_height(lower, x, y)


@internal_kernel
def _compare_planes(parent: Any, child: Any, max_offset: float) -> tuple[float, bool]:
    """Return the mean height of `child` above the plane of `parent`, and whether it is a ramp.

    A ramp rises significantly more than one whose mean height is `max_offset`.
    """
    lower, upper = get_plane(parent), get_plane(child)
    dx, dy = upper[0] - lower[0], upper[1] - lower[1]
    rise = math.sqrt(12 * max(dx * dx * child.xx + 2 * dx * dy * child.xy + dy * dy * child.yy, 0))
    is_ramp = rise > 2 * max_offset + STEP_SIGMAS * math.sqrt(12) * child.height_error
    is_ramp &= dx * dx + dy * dy > MIN_RAMP_GRADIENT**2
    return compute_offset(lower, upper, child.x, child.y), is_ramp
