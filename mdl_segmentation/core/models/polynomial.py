"""Planes and patches: polynomials in the ray, fitted to moments in closed form."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ...numeric.jit import inline, internal_kernel
from ...numeric.least_squares import SAMPLE_COUNT, TERM_COUNT, get_moment_index, solve_moments
from ...numeric.vectors import (
    Vector,
    add_scaled,
    build_orthonormal_basis,
    norm,
    normalize,
    scale_vector,
)
from ..statistics.costs import Costs
from .surface import compute_tangent_plane, evaluate_quadratic

# A depth camera bends a plane over its field of view, not locally. This ridge weight per pixel
# lets only a plane that spans much of the view use the quadratic terms.
_BEND_RIDGE = 0.00018
_MIN_BENDING_CELLS = 300.0  # base cells: on fewer, the ridge leaves no bend


class LocalShape(NamedTuple):
    """A surface to second order at one point. Curvatures are in 1/m, and positive if convex."""

    point: Vector
    inward_normal: Vector  # unit vector away from the camera
    major_curvature: float  # the larger in magnitude
    minor_curvature: float
    minor_direction: Vector


@inline
def get_mean_ray(moments: np.ndarray) -> tuple[float, float]:
    """The weighted means of x and y."""
    return moments[get_moment_index(1, 0)] / moments[0], moments[get_moment_index(2, 0)] / moments[
        0
    ]


@internal_kernel
def fit_plane(moments: np.ndarray, p: np.ndarray) -> float:
    """Fit an exact plane into the coefficients `p`, and return R / σ²."""
    return solve_moments(moments, 3, 0.0, p)


@internal_kernel
def fit_quadratic(moments: np.ndarray, ridge_weight: float, p: np.ndarray) -> float:
    """Fit all coefficients `p`, with `ridge_weight` per pixel on the bend. Returns R / σ²."""
    return solve_moments(moments, TERM_COUNT, ridge_weight * moments[0], p)


@inline
def fit_bent_plane(moments: np.ndarray, costs: Costs, p: np.ndarray) -> float:
    """Fit a plane with the low-frequency error that a sensor gives it, and return R / σ²."""
    if moments[SAMPLE_COUNT] < _MIN_BENDING_CELLS * costs.noise.base_area:
        return fit_plane(moments, p)
    return fit_quadratic(moments, _BEND_RIDGE, p)


@internal_kernel
def compute_local_shape(patch: Any, x: float, y: float) -> LocalShape:
    """The principal curvatures of a patch on the ray (x, y)."""
    p, plane = patch.p, compute_tangent_plane(patch, x, y)
    w, normal = evaluate_quadratic(p, x, y), normalize(plane)
    first, second = build_orthonormal_basis(normal)
    # A step along a tangent t moves the ray by w·(t_x - x·t_z, t_y - y·t_z).
    ax, ay = first[0] - x * first[2], first[1] - y * first[2]
    bx, by = second[0] - x * second[2], second[1] - y * second[2]
    scale = -w / norm(plane)
    aa = scale * 2 * (p[3] * ax * ax + p[4] * ax * ay + p[5] * ay * ay)
    bb = scale * 2 * (p[3] * bx * bx + p[4] * bx * by + p[5] * by * by)
    ab = scale * (2 * p[3] * ax * bx + p[4] * (ax * by + ay * bx) + 2 * p[5] * ay * by)
    mean, sign = (aa + bb) / 2, math.copysign(1.0, aa + bb)
    half_difference = sign * math.hypot((aa - bb) / 2, ab)
    angle = math.atan2(sign * 2 * ab, sign * (aa - bb)) / 2
    direction = add_scaled(scale_vector(first, -math.sin(angle)), second, math.cos(angle))
    point = scale_vector((x, y, 1.0), 1 / w)
    return LocalShape(point, normal, mean + half_difference, mean - half_difference, direction)


@inline
def compute_normal_span(moments: np.ndarray, plane_residual: float, residual: float) -> float:
    """The approximate angle in radians by which the normal turns from side to side.

    A curved surface with R / σ² of `residual` deviates from the plane with `plane_residual` by a
    root mean square of span·width / 27, where the width is taken as that of a square.
    """
    x, y = get_mean_ray(moments)
    xx = moments[get_moment_index(1, 1)] / moments[0] - x * x
    xy = moments[get_moment_index(2, 1)] / moments[0] - x * y
    yy = moments[get_moment_index(2, 2)] / moments[0] - y * y
    width = math.sqrt(12 * math.sqrt(max(xx * yy - xy * xy, 1e-18)))
    w = moments[get_moment_index(TERM_COUNT, 0)] / moments[0]
    return 27 * math.sqrt(max(plane_residual - residual, 0.0) / moments[0]) / (w * width)
