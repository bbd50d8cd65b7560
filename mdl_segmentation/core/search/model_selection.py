"""Rival models for one set of cells, compared in bits."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...numeric.jit import inline, internal_kernel
from ..models.dispatch import (
    PATCH,
    PLANE,
    QUADRICS,
    compute_model_bits,
    convert_to_quadric,
    fit_polynomial,
    get_initial_model,
)
from ..models.polynomial import compute_normal_span
from ..models.surface import measure_contour_fraction
from ..statistics.cells import Cells
from ..statistics.costs import CHANGE_COST, Costs, compute_refit_bits
from .regions import BEST, PATCH_FIT, RIVAL, Regions, get_scratch_row

_MIN_QUADRIC_CELLS = 4
MIN_SEED_QUADRIC_CELLS = 12  # a smaller hypothesis grows as a patch, which costs less to refit
_MIN_QUADRIC_SPAN = 0.25  # radians: a shallower arc does not determine a radius
_MIN_CURVATURE_BITS = 2.2  # that a patch must save on the residual, before quadrics are fitted
_CONTOUR_SAVINGS = 1.0  # parameters: an occluding contour on both sides gives the radius
_MAX_SIZE_CHANGE = 0.25  # of a surface's pixel count, after which its model is selected again


@inline
def is_settled(surface: Any) -> bool:
    """Whether the surface's model was selected on nearly the cells that it has now."""
    change = abs(surface.pixel_count - surface.selected_pixel_count)
    return change < _MAX_SIZE_CHANGE * surface.pixel_count


@inline
def _compute_residual_gain(costs: Costs, current: Any, rival: Any) -> float:
    change = rival.residual_sum - current.residual_sum
    min_sum = min(rival.residual_sum, current.residual_sum)
    return -compute_refit_bits(costs, change, min_sum, current.pixel_count)


@internal_kernel
def _compute_fixed_bits(cells: Cells, costs: Costs, surface: Any, members: np.ndarray) -> float:
    """A model's parameters, less what the previous frame and the occluding contour predict."""
    predicted = CHANGE_COST * (surface.model == surface.previous_model)
    predicted += _CONTOUR_SAVINGS * measure_contour_fraction(surface, cells.table, members)
    return compute_model_bits(costs, surface.model) - costs.parameter * predicted


@internal_kernel
def select_model(
    cells: Cells, costs: Costs, regions: Regions, row: int, member_count: int, allow_plane: bool
) -> float:
    """Give row `row` the model that describes its cells in the fewest bits. Returns the gain.

    Its cells are the first `member_count` of `regions.members`. Without `allow_plane`, the row gets
    the best curved model, even at a loss.
    """
    surfaces, moments, members = regions.surfaces, regions.sums[row], regions.members[:member_count]
    patch_row, rival_row = get_scratch_row(regions, PATCH_FIT), get_scratch_row(regions, RIVAL)
    best_row, current = get_scratch_row(regions, BEST), surfaces[row]
    surfaces[patch_row] = surfaces[rival_row] = surfaces[best_row] = current
    patch, rival, best = surfaces[patch_row], surfaces[rival_row], surfaces[best_row]
    fit_polynomial(patch, PATCH, moments, costs)
    fit_polynomial(rival, PLANE, moments, costs)
    is_curved = (
        costs.is_depth
        and member_count >= (_MIN_QUADRIC_CELLS if allow_plane else MIN_SEED_QUADRIC_CELLS)
        and compute_normal_span(moments, rival.residual_sum, patch.residual_sum) > _MIN_QUADRIC_SPAN
        and _compute_residual_gain(costs, rival, patch) > _MIN_CURVATURE_BITS
    )

    total_gain, best_bits = 0.0, _compute_fixed_bits(cells, costs, current, members)
    for index in range(0 if allow_plane else 1, 2 + len(QUADRICS) * is_curved):
        model = PLANE if index == 0 else PATCH if index == 1 else QUADRICS[index - 2]
        if model == current.model:
            continue
        if index == 1:
            surfaces[rival_row] = patch
        elif index > 1:
            initial_model = get_initial_model(model)
            if initial_model != PATCH and best.model not in (initial_model, PATCH):
                continue  # its special case does not fit
            surfaces[rival_row] = best if best.model == initial_model else patch
            if not convert_to_quadric(rival, model, moments, cells.table, members):
                continue
        bits = _compute_fixed_bits(cells, costs, rival, members)
        gain = best_bits - bits + _compute_residual_gain(costs, best, rival)
        if gain > 0 or (best.model == PLANE and not allow_plane):
            surfaces[best_row], best_bits, total_gain = rival, bits, total_gain + gain
    surfaces[row] = best
    current.selected_pixel_count = current.pixel_count
    return total_gain
