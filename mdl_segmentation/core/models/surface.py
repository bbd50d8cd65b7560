"""The form that all surface models share, over rays (x, y): w = p(x, y) + root_sign·√q(x, y).

p and q are quadratics. Planes and patches have no root. For a quadric, p is linear.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...numeric.jit import inline
from ...numeric.least_squares import TERM_COUNT
from ...numeric.simd import maximum, where
from ...numeric.vectors import Vector, add_scaled
from ..statistics.tiles import get_pixel_offsets

# Below this cosine of incidence, a quadric's residual is measured along its normal.
_MIN_COSINE = 0.4

SURFACE = np.dtype(
    [
        ("p", "f4", (TERM_COUNT,)),  # coefficients of 1, x, y, x², xy, y²
        ("q", "f4", (TERM_COUNT,)),
        ("root_sign", "f4"),  # 1 for the nearer intersection with a quadric, -1 for the farther
        ("max_root", "f4"),  # the largest √q on the surface
        ("center", "f8", (3,)),  # m
        ("axis", "f8", (3,)),  # zeros for a sphere
        ("radius", "f8"),  # m, at the center
        ("taper", "f8"),  # decrease of the radius per meter along the axis
        ("pixel_count", "f8"),  # of the cells that it was fitted to,
        ("residual_sum", "f8"),  # their R / σ²,
        ("expected_variance", "f8"),  # and the R / (N·σ²) that the noise model predicts for them
        ("variance_ratio", "f8"),  # the variance that its support is tested against, over σ²
        ("selected_pixel_count", "f8"),  # its pixel count when its model was last selected
        ("model", "i4"),  # the Kind that is fitted
        ("track", "i4"),  # index of the previous frame's part that it continues, or -1
        ("previous_model", "i4"),  # the model of that part, or -1
        # Set when it becomes a part:
        ("kind", "i4"),  # the Kind that is reported: a patch that barely bends is a plane
        ("level", "i4"),  # of the continuation
        ("plane", "f4", (TERM_COUNT,)),  # a plane's p without low-frequency error
        *((name, "f4") for name in ("x", "y", "variance", "rms", "savings")),
    ],
    align=True,
)


@inline
def evaluate_quadratic(c: Any, x: float, y: float) -> float:
    """A quadratic on a ray."""
    return c[0] + x * (c[1] + c[3] * x + c[4] * y) + y * (c[2] + c[5] * y)


@inline
def compute_gradient(c: Any, x: float, y: float) -> tuple[float, float]:
    """The derivatives of a quadratic by x and y."""
    return c[1] + c[3] * (x + x) + c[4] * y, c[2] + c[4] * x + c[5] * (
        y + y
    )  # float32 stays float32


@inline
def evaluate_surface(surface: Any, x: float, y: float) -> float:
    """The w of a surface on a ray. Beyond the occluding contour, the root is taken as 0."""
    value = evaluate_quadratic(surface.p, x, y)
    if surface.root_sign:
        value += surface.root_sign * math.sqrt(max(evaluate_quadratic(surface.q, x, y), 0.0))
    return value


@inline
def compute_tangent_plane(surface: Any, x: float, y: float) -> Vector:
    """The m with m·P = 1 for the points P of the tangent plane on a ray; never quite edge-on."""
    slope_x, slope_y = compute_gradient(surface.p, x, y)
    plane = slope_x, slope_y, evaluate_quadratic(surface.p, x, y) - x * slope_x - y * slope_y
    if not surface.root_sign:
        return plane
    root = math.sqrt(max(evaluate_quadratic(surface.q, x, y), (0.25 * surface.max_root) ** 2))
    q_x, q_y = compute_gradient(surface.q, x, y)
    direction = q_x, q_y, 2 * root * root - x * q_x - y * q_y
    return add_scaled(plane, direction, surface.root_sign / (2 * root))


@inline
def _evaluate_on_tile(c: np.ndarray, ray: Any) -> Any:
    """A quadratic on the tile with a RAY. Over pixel offsets, the tile's rows share most terms."""
    (slope_x, slope_y), (du, dv) = compute_gradient(c, ray.x, ray.y), get_pixel_offsets()
    x_u, y_u, x_v, y_v = ray.x_u, ray.y_u, ray.x_v, ray.y_v
    u, v = slope_x * x_u + slope_y * y_u, slope_x * x_v + slope_y * y_v
    uu = x_u * (c[3] * x_u + c[4] * y_u) + c[5] * y_u * y_u
    vv = x_v * (c[3] * x_v + c[4] * y_v) + c[5] * y_v * y_v
    uv = c[3] * (x_u + x_u) * x_v + c[5] * (y_u + y_u) * y_v + c[4] * (x_u * y_v + x_v * y_u)
    first_row = evaluate_quadratic(c, ray.x, ray.y) + du * (u + du * uu)
    return first_row + dv * (v + du * uv + dv * vv)


@inline
def compute_residuals(surface: Any, ray: Any, w: Any) -> Any:
    """w minus the surface's value, for the SIMD vector `w` of the tile with a RAY."""
    offset = w - _evaluate_on_tile(surface.p, ray)
    if not surface.root_sign:
        return offset
    root, q = offset * surface.root_sign, _evaluate_on_tile(surface.q, ray)
    excess = where(root > 0.0, root * root - q, 0.0 - root * root - maximum(q, 0.0 - q))
    return excess * (0.5 * surface.root_sign) / maximum(root, _MIN_COSINE * surface.max_root)


@inline
def _compute_ramp_variance(cell: Any, slope_x: float, slope_y: float) -> float:
    return slope_x * (slope_x * cell.xx + 2 * slope_y * cell.xy) + slope_y * slope_y * cell.yy


@inline
def _average_over_cell(c: np.ndarray, cell: Any) -> float:
    return evaluate_quadratic(c, cell.x, cell.y) + c[3] * cell.xx + c[4] * cell.xy + c[5] * cell.yy


@inline
def compute_fit_error(surface: Any, cell: Any) -> float:
    """The mean squared difference between a surface and a cell's own plane, over σ²."""
    slope_x, slope_y = compute_gradient(surface.p, cell.x, cell.y)
    offset = cell.w - _average_over_cell(surface.p, cell)
    tilt_x, tilt_y = cell.slope_x - slope_x, cell.slope_y - slope_y
    if surface.root_sign:
        root, q = offset * surface.root_sign, _average_over_cell(surface.q, cell)
        scale = 0.5 / max(root, _MIN_COSINE * surface.max_root)
        q_x, q_y = compute_gradient(surface.q, cell.x, cell.y)
        excess = (
            root * root
            + _compute_ramp_variance(cell, tilt_x, tilt_y)
            + (-q if root > 0 else abs(q))
        )
        tilt_x, tilt_y = scale * (2 * offset * tilt_x - q_x), scale * (2 * offset * tilt_y - q_y)
        offset = scale * excess
    return (offset * offset + _compute_ramp_variance(cell, tilt_x, tilt_y)) * cell.precision


@inline
def measure_contour_fraction(surface: Any, table: np.ndarray, members: np.ndarray) -> float:
    """From 0 to 1: how much of the outline of the cells is the surface's own occluding contour."""
    if not surface.root_sign:
        return 0.0
    length = area = 0.0
    for member in members:
        cell = table[member]
        q_x, q_y = compute_gradient(surface.q, cell.x, cell.y)
        q = evaluate_quadratic(surface.q, cell.x, cell.y)
        # q falls to 0 at the contour. This tests whether it does so within a cell's width.
        length += cell.size * (q * q < 12 * _compute_ramp_variance(cell, q_x, q_y))
        area += cell.size * cell.size
    return min(length / (2 * math.sqrt(area)), 1.0)
