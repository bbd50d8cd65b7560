"""The one dispatch on a surface's model. A new model needs its module, a Kind and a case here."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...numeric.jit import inline, internal_kernel, stack_matrix
from ...numeric.least_squares import SAMPLE_COUNT
from ..parts import Kind
from ..statistics.costs import Costs
from . import cone, cylinder, sphere
from .polynomial import LocalShape, compute_local_shape, fit_bent_plane, fit_quadratic, get_mean_ray
from .quadric import MAX_POINTS, POINT_ROWS, project_quadric, sample_cells, step_quadric
from .surface import compute_fit_error

PLANE, PATCH = int(Kind.PLANE), int(Kind.PATCH)
_SPHERE, _CYLINDER, _CONE = int(Kind.SPHERE), int(Kind.CYLINDER), int(Kind.CONE)
QUADRICS = (_CYLINDER, _SPHERE, _CONE)

_COUNTS = {
    PLANE: 3,
    PATCH: 6,
    _SPHERE: sphere.PARAMETER_COUNT,
    _CYLINDER: cylinder.PARAMETER_COUNT,
    _CONE: cone.PARAMETER_COUNT,
}
PARAMETER_COUNTS = tuple(_COUNTS.get(kind, 0) for kind in range(len(Kind)))  # by Kind

# In parameters. Curved objects are mostly cylinders and cones, fewer are spheres, and a patch is
# the fallback that approximates any of them.
_SPHERE_PRIOR_COST = 0.5
_PATCH_PRIOR_COST = 6.0
_MAX_STEP_COUNT = 8  # of Gauss-Newton, from a new start
_MAX_REFIT_STEP_COUNT = 3
_MIN_REFIT_CELLS = 4  # fewer do not determine a quadric
_MAX_CELL_ERROR = 23.0  # σ²: bounds the influence of one cell on a quadric's R


@inline
def _initialize_quadric(surface: Any, model: int, shape: LocalShape) -> bool:
    if model == _SPHERE:
        return sphere.initialize(surface, shape)
    return cylinder.initialize(surface, shape)


@inline
def get_initial_model(model: int) -> int:
    """The model whose fit is the best start for the fit of `model`."""
    return _CYLINDER if model == _CONE else PATCH


@inline
def compute_model_bits(costs: Costs, model: int) -> float:
    """The bits of a model's parameters, and of its prior."""
    prior_cost = _PATCH_PRIOR_COST * (model == PATCH) * costs.is_depth
    return costs.parameter * (
        PARAMETER_COUNTS[model] + prior_cost + _SPHERE_PRIOR_COST * (model == _SPHERE)
    )


@inline
def is_plane(surface: Any) -> bool:
    """Whether the surface's model is the plane."""
    return surface.model == PLANE


@inline
def is_quadric(surface: Any) -> bool:
    """Whether the surface's fit needs its cells, and not only their moments."""
    return surface.root_sign != 0


@inline
def fit_polynomial(surface: Any, model: int, moments: np.ndarray, costs: Costs) -> None:
    """Make `surface` the plane or patch that fits `moments` best."""
    surface.model, surface.root_sign, surface.pixel_count = model, 0.0, moments[SAMPLE_COUNT]
    if model == PLANE:
        surface.residual_sum = fit_bent_plane(moments, costs, surface.p)
    else:
        surface.residual_sum = fit_quadratic(moments, 1e-10, surface.p)


@internal_kernel
def sum_residuals(surface: Any, table: np.ndarray, members: np.ndarray) -> float:
    """R / σ² of a surface over the cells `members`."""
    total = 0.0
    for member in members:
        cell = table[member]
        error = min(compute_fit_error(surface, cell), _MAX_CELL_ERROR)
        total += cell.pixel_count * (error + cell.mse * cell.precision)
    return total


@internal_kernel
def _fit_to_cells(surface: Any, table: np.ndarray, members: np.ndarray, step_count: int) -> bool:
    """Take up to `step_count` Gauss-Newton steps. False if the quadric degenerates."""
    points = stack_matrix(POINT_ROWS, MAX_POINTS)
    count = sample_cells(table, members, points)
    for _ in range(step_count):
        if step_quadric(surface, PARAMETER_COUNTS[surface.model], points, count):
            break
    if not project_quadric(surface, points, count):
        return False
    surface.residual_sum = sum_residuals(surface, table, members)
    return True


@internal_kernel
def refit_surface(
    surface: Any, moments: np.ndarray, table: np.ndarray, members: np.ndarray, costs: Costs
) -> None:
    """Refit a surface to the cells `members`, whose sum is `moments`.

    A quadric that degenerates becomes a patch.
    """
    surface.pixel_count = moments[SAMPLE_COUNT]
    if is_quadric(surface) and len(members) < _MIN_REFIT_CELLS:
        surface.residual_sum = sum_residuals(surface, table, members)
    elif not (
        is_quadric(surface) and _fit_to_cells(surface, table, members, _MAX_REFIT_STEP_COUNT)
    ):
        fit_polynomial(surface, PLANE if is_plane(surface) else PATCH, moments, costs)


@internal_kernel
def convert_to_quadric(
    surface: Any, model: int, moments: np.ndarray, table: np.ndarray, members: np.ndarray
) -> bool:
    """Convert a curved surface to the quadric `model` on its cells. False if none is similar."""
    surface.model = model
    if not is_quadric(surface):
        shape = compute_local_shape(surface, *get_mean_ray(moments))
        if not _initialize_quadric(surface, model, shape):
            return False
    return _fit_to_cells(surface, table, members, _MAX_STEP_COUNT) and _is_distinct(surface)


@inline
def _is_distinct(surface: Any) -> bool:
    """Whether a quadric differs from the simpler model that it contains."""
    return surface.model != _CONE or cone.is_tapered(surface)
