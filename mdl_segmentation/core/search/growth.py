"""Region growing, thesis 3.2 and 5.1: hypotheses start at seed cells and grow by the support rule.

The result oversegments curved and blotchy surfaces. Their pieces are merged later, by bits.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...numeric.groups import get_group, group_by_key
from ...numeric.jit import inline, internal_kernel, kernel
from ...numeric.least_squares import MOMENT_COUNT, SAMPLE_COUNT, add_moments
from ..models.dispatch import PLANE, refit_surface
from ..models.surface import SURFACE, compute_fit_error
from ..statistics.cells import NONE, Cells
from ..statistics.costs import Costs, estimate_variance_scale
from ..statistics.noise import compute_expected_variance
from .adjacency import find_unexplained_cells, get_neighbors

_REFIT_GROWTH = 1.6  # of the pixel count between two fits
_RETRY_GROWTH = 1.2  # of the pixel count, after which the rejected cells are tested again
_MSE_BINS = 8  # seeds of one size are ordered by their MSE, in this many bins
_MAX_CELL_SIZE = 8
_MAX_SEED_SLOPE = 14.0  # tangent of incidence: a steeper small cell lies on a discontinuity
# A fit's error next to its cells is the residual of a surface with this multiple of their area.
_EXTRAPOLATION = 12.0
# In variances of a hypothesis:
_MAX_SUPPORT_ERROR = 3.1  # of a cell that supports it
_MARGIN = 0.6  # θ of rule (3.5), and the improvement for which a cell changes its owner
_TRACK_BONUS = 4.5


class _Assignment(NamedTuple):
    """Hypotheses, and the one that each cell supports best."""

    surfaces: np.ndarray  # SURFACE buffer
    owners: np.ndarray  # int32 per cell: an index into `surfaces`, or NONE
    errors: np.ndarray  # float64 per cell: its fit error against the owner, over σ²


class _GrowthState(NamedTuple):
    """Buffers for the hypothesis that is growing."""

    members: np.ndarray  # its cells
    rejected: np.ndarray  # the adjacent cells that do not support it
    sums: np.ndarray  # (1, MOMENT_COUNT) moments of the members
    visited_by: np.ndarray  # per cell: the last hypothesis that tested it


@kernel
def grow_hypotheses(
    cells: Cells, costs: Costs, previous: np.ndarray, tracks: np.ndarray, min_area: float
) -> tuple[np.ndarray, np.ndarray]:
    """Grow the `previous` surfaces from the cells that `tracks` gives them, and then new planes.

    New planes start only in connected sets of unexplained cells that have `min_area` pixels.

    Returns:
        The SURFACE hypotheses, and the int32 index of each cell's best one or NONE.
    """
    cell_count, count = len(cells.table), len(previous)
    surfaces, owners = np.empty(count + cell_count, SURFACE), np.full(cell_count, NONE, np.int32)
    assignment = _Assignment(surfaces, owners, np.full(cell_count, np.inf))
    members, rejected = np.empty(cell_count, np.uint32), np.empty(cell_count, np.uint32)
    state = _GrowthState(members, rejected, np.zeros((1, MOMENT_COUNT)), owners.copy())
    groups = group_by_key(tracks, count)
    for track in range(count):
        surfaces[track], group = previous[track], get_group(groups, track)
        for position, cell in enumerate(group):
            members[position] = cell
        if len(group):
            _grow_hypothesis(cells, costs, assignment, state, track, len(group))
    for seed in _sort_seeds(cells, costs, find_unexplained_cells(cells, owners, min_area)):
        # Local pruning: a seed that already has an owner would only reproduce it.
        if owners[seed] == NONE:
            surface, members[0] = surfaces[count], seed
            surface.model, surface.root_sign, surface.selected_pixel_count = PLANE, 0.0, 0.0
            surface.track = surface.previous_model = NONE
            _grow_hypothesis(cells, costs, assignment, state, count, 1)
            count += 1
    return surfaces[:count], owners


@kernel
def _sort_seeds(cells: Cells, costs: Costs, is_candidate: np.ndarray) -> np.ndarray:
    """The candidate cells that can start a plane, from the largest and smoothest down."""
    keys = np.full(len(cells.table), NONE, np.int32)
    for index, cell in enumerate(cells.table):
        is_steep = cell.slope_x**2 + cell.slope_y**2 > (_MAX_SEED_SLOPE * cell.w) ** 2
        if is_candidate[index] and not (is_steep and costs.is_depth and cell.size < 4):
            mse_bin = min(int(_MSE_BINS * np.sqrt(cell.mse * cell.precision)), _MSE_BINS - 1)
            keys[index] = (_MAX_CELL_SIZE - cell.size) * _MSE_BINS + mse_bin
    seeds = group_by_key(keys, _MAX_CELL_SIZE * _MSE_BINS)
    return seeds.items[: seeds.start[_MAX_CELL_SIZE * _MSE_BINS]]


@inline
def update_variance(surface: Any, costs: Costs) -> None:
    """Set the variance that a fitted surface predicts for the cells around it."""
    count = surface.pixel_count
    surface.expected_variance = compute_expected_variance(costs.noise, count)
    scale = estimate_variance_scale(costs, surface.residual_sum, count, surface.expected_variance)
    surface.variance_ratio = scale * compute_expected_variance(costs.noise, _EXTRAPOLATION * count)


@inline
def add_track_bonus(error: float, surface: Any, track: int) -> float:
    """A cell's fit error, reduced if it had this part in the previous frame: its label is known."""
    is_same_part = (track != NONE) & (track == surface.track)
    return error - is_same_part * _TRACK_BONUS * surface.variance_ratio


@internal_kernel
def _grow_hypothesis(
    cells: Cells, costs: Costs, assignment: _Assignment, state: _GrowthState, index: int, size: int
) -> None:
    """Grow hypothesis `index` from the first `size` members, and give it the cells it fits best.

    This is iteratively reweighted least squares with the weights of rule (3.5): a cell supports
    the hypothesis if its error is within the noise, and within θ of its error against its owner.
    """
    surface, (members, rejected, sums, visited_by) = assignment.surfaces[index], state
    sums[:] = 0
    for member in members[:size]:
        visited_by[member] = index
        add_moments(sums, 0, cells.moments, member)
    expanded_count = rejected_count = 0
    fitted_pixels = retried_pixels = max_error = theta = 0.0
    while True:
        is_exhausted, pixel_count = expanded_count == size, sums[0, SAMPLE_COUNT]
        if pixel_count > fitted_pixels * (1.0 if is_exhausted else _REFIT_GROWTH):
            refit_surface(surface, sums[0], cells.table, members[:size], costs)
            update_variance(surface, costs)
            fitted_pixels, max_error = pixel_count, _MAX_SUPPORT_ERROR * surface.variance_ratio
            theta = _MARGIN * costs.theta * surface.variance_ratio
            retried_pixels = retried_pixels or pixel_count
        if not is_exhausted:
            candidates = get_neighbors(cells, members[expanded_count])
            expanded_count += 1
        elif pixel_count > _RETRY_GROWTH * retried_pixels:
            candidates, rejected_count, retried_pixels = rejected[:rejected_count], 0, pixel_count
        else:
            break
        for cell in candidates:
            if visited_by[cell] == index and not is_exhausted:
                continue
            visited_by[cell] = index
            error = compute_fit_error(surface, cells.table[cell])
            error = add_track_bonus(error, surface, cells.table[cell].track)
            if error < min(max_error, assignment.errors[cell] + theta):
                members[size] = cell
                size += 1
                add_moments(sums, 0, cells.moments, cell)
            else:
                rejected[rejected_count] = cell
                rejected_count += 1
    for member in members[:size]:
        error = compute_fit_error(surface, cells.table[member])
        error = add_track_bonus(error, surface, cells.table[member].track)
        if error + _MARGIN * surface.variance_ratio < assignment.errors[member]:
            assignment.owners[member], assignment.errors[member] = index, error
