"""From regions to parts: a region is a part if it saves bits over its raw pixels."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...numeric.jit import inline, internal_kernel, kernel
from ...numeric.least_squares import TERM_COUNT, get_moment_index, solve_moments
from ..models.dispatch import PLANE, compute_model_bits, is_plane
from ..models.polynomial import compute_normal_span, fit_plane, get_mean_ray
from ..statistics.cells import NONE, Cells
from ..statistics.costs import CHANGE_COST, REMOVAL_COST, Costs, compute_savings
from .adjacency import measure_borders
from .model_selection import is_settled, select_model
from .network import Schedule, compute_thresholds
from .regions import Regions, list_cells, sort_roots
from .warm_start import PreviousFrame

# A smaller or narrower region of coarse cells is left to the fine cells. Both are in base cells.
_MIN_COARSE_AREA = 300.0
_MIN_TRACKED_AREA = 25.0  # for a part that the previous frame has confirmed
_MIN_COARSE_WIDTH = 2.4
_MIN_NORMAL_SPAN = 0.2  # radians: a surface that turns less is a plane that the sensor has bent
_SPAN_HYSTERESIS = 1.4  # factor on that limit, in favor of the previous frame's kind
_MIN_RAMP_SLOPE = 4.9  # tangent of incidence
_MAX_RAMP_WIDTH = 1.8  # correlation lengths
_MIN_VARIANCE_RATIO = 1.0  # pixels near a part's border deviate more than those of its cells


@inline
def compute_min_new_area(costs: Costs, is_coarse: bool, is_stream: bool) -> float:
    """The pixel count that a region needs to be accepted, unless it continues a previous part."""
    if is_coarse:
        return _MIN_COARSE_AREA * math.sqrt(costs.correlation) * costs.noise.base_area
    return (
        compute_model_bits(costs, PLANE) + is_stream * CHANGE_COST * costs.parameter
    ) / costs.pixel


@kernel
def accept_parts(
    cells: Cells,
    costs: Costs,
    regions: Regions,
    previous: PreviousFrame,
    pixel_size: float,
    is_coarse: bool,
    parts: np.ndarray,
    owners: np.ndarray,
) -> int:
    """Write the accepted root regions to `parts`, largest first.

    Args:
        previous: The previous frame. Its `is_continued` is updated.
        pixel_size: The width of a pixel in ray coordinates.
        is_coarse: Whether a search on fine cells follows.
        parts: SURFACE buffer.
        owners: (cell_count,) int32 root regions or NONE. Renumbered to indices in `parts`.

    Returns:
        The number of parts.
    """
    numbers, count = np.full(len(regions.parents) + 1, NONE, np.int32), 0  # [NONE] stays NONE
    min_new_area = compute_min_new_area(costs, is_coarse, len(previous.surfaces) > 0)
    border_lengths = measure_borders(cells, owners)
    for region in sort_roots(regions)[: len(parts)]:
        surface, moments = regions.surfaces[region], regions.sums[region]
        if surface.track != NONE and previous.is_continued[surface.track]:
            surface.track = NONE  # a larger region is that part
        min_tracked_area = is_coarse * _MIN_TRACKED_AREA * costs.noise.base_area
        if surface.pixel_count < (min_new_area if surface.track == NONE else min_tracked_area):
            continue
        member_count = list_cells(regions, region, 0)
        area, border_length, depth_variance = _measure_region(
            cells, costs, regions.members[:member_count], border_lengths
        )
        fixed_bits = _compute_fixed_bits(costs, surface, border_length, len(previous.surfaces) > 0)
        max_savings = compute_savings(costs, surface.pixel_count, 0.0)
        is_narrow = is_coarse and 2 * area < _MIN_COARSE_WIDTH * border_length
        if is_narrow or max_savings < fixed_bits + compute_model_bits(costs, PLANE):
            continue
        if not is_settled(surface):
            select_model(cells, costs, regions, region, member_count, True)
        plane_residual = _set_reported_kind(costs, surface, moments, previous.surfaces)
        _set_statistics(costs, surface, moments, depth_variance, fixed_bits)
        if surface.savings > 0 and not _is_ramp(
            costs, surface, moments, plane_residual, pixel_size
        ):
            numbers[region], parts[count] = count, surface
            count += 1
            if surface.track != NONE:
                previous.is_continued[surface.track] = True
    for cell, region in enumerate(owners):
        owners[cell] = numbers[region]
    return count


@kernel
def assign_levels(parts: np.ndarray, schedule: Schedule) -> None:
    """Set each part's level: the first K of the continuation that its savings exceed."""
    savings = np.empty(len(parts))
    for index, part in enumerate(parts):
        savings[index] = part.savings
    thresholds = compute_thresholds(savings, schedule.decay, schedule.steps)
    for part in parts:
        part.level = 0
        while part.savings <= thresholds[part.level]:  # the last K is 0
            part.level += 1


@internal_kernel
def _measure_region(
    cells: Cells, costs: Costs, members: np.ndarray, border_lengths: np.ndarray
) -> tuple[int, int, float]:
    """The cells' area and border length in base cells, and their summed σ² in m²."""
    area, border_length, depth_variance = 0, 0, 0.0
    for member in members:
        cell = cells.table[member]
        area, border_length = area + cell.size * cell.size, border_length + border_lengths[member]
        jacobian = cell.w * cell.w if costs.is_depth else 1.0
        depth_variance += cell.pixel_count / (cell.precision * jacobian * jacobian)
    return area, border_length, depth_variance


@inline
def _compute_fixed_bits(costs: Costs, surface: Any, border_length: int, is_stream: bool) -> float:
    """The part's half of its border, and the change that it makes to the previous description."""
    change_cost = CHANGE_COST if surface.track == NONE else -REMOVAL_COST
    return costs.border * border_length / 2 + is_stream * change_cost * costs.parameter


@inline
def _set_statistics(
    costs: Costs, surface: Any, moments: np.ndarray, depth_variance: float, fixed_bits: float
) -> None:
    pixel_count = surface.pixel_count
    surface.x, surface.y = get_mean_ray(moments)
    surface.rms = math.sqrt(surface.residual_sum * depth_variance) / pixel_count
    surface.variance_ratio = max(surface.variance_ratio, _MIN_VARIANCE_RATIO)
    surface.variance = surface.variance_ratio * pixel_count / moments[0]
    normalized_mse = surface.residual_sum / (pixel_count * surface.variance_ratio)
    savings = compute_savings(costs, pixel_count, normalized_mse)
    surface.savings = savings - fixed_bits - compute_model_bits(costs, surface.model)


@inline
def _set_reported_kind(
    costs: Costs, surface: Any, moments: np.ndarray, previous: np.ndarray
) -> float:
    """Set `kind` and `plane`. Returns R / σ² about the exact plane."""
    plane_residual, min_span = fit_plane(moments, surface.plane), _MIN_NORMAL_SPAN
    if surface.track != NONE:
        was_plane = previous[surface.track].kind == PLANE
        min_span *= _SPAN_HYSTERESIS if was_plane else 1 / _SPAN_HYSTERESIS
    span = compute_normal_span(moments, plane_residual, surface.residual_sum)
    surface.kind = PLANE if costs.is_depth and span < min_span else surface.model
    if not costs.is_depth and is_plane(surface):  # shading can also be constant
        constant_residual = solve_moments(moments, 1, 0.0, surface.plane)
        if costs.residual * (constant_residual - plane_residual) > costs.parameter / 2:
            fit_plane(moments, surface.plane)
    return plane_residual


@inline
def _is_ramp(
    costs: Costs, surface: Any, moments: np.ndarray, plane_residual: float, pixel_size: float
) -> bool:
    """Whether a region is nearly edge-on and as narrow as the blur of a depth discontinuity."""
    w = moments[get_moment_index(TERM_COUNT, 0)] / moments[0]
    slope = math.hypot(surface.plane[1], surface.plane[2])
    if not (costs.is_depth and slope > _MIN_RAMP_SLOPE * w):
        return False
    explained_sum = moments[get_moment_index(TERM_COUNT, TERM_COUNT)] - plane_residual
    w_range = math.sqrt(12 * max(explained_sum / moments[0] - w * w, 0.0))
    blur_length = math.sqrt(4 * costs.noise.base_area) * costs.correlation
    return w_range / (slope * pixel_size) < _MAX_RAMP_WIDTH * blur_length
