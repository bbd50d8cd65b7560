"""Quadrics of revolution, fitted to points by Gauss-Newton steps on the geometric distance.

Spheres, cylinders and cones differ only in which parameters are free. In order, these are the
radius, the center across the axis (2), the tilt of the axis (2) and the taper. A sphere has the
center's third coordinate in place of the tilt.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...numeric.jit import inline, internal_kernel, stack_matrix, stack_zeros
from ...numeric.least_squares import (
    MOMENT_COUNT,
    SAMPLE_COUNT,
    TERM_COUNT,
    get_moment_index,
    solve_moments,
)
from ...numeric.simd import WIDTH, broadcast, load, reduce_sum, square_root, store
from ...numeric.vectors import (
    add_scaled,
    build_orthonormal_basis,
    copy_vector,
    dot,
    normalize,
    scale_vector,
)
from .surface import evaluate_quadratic

MAX_POINTS = 4 * WIDTH
POINT_ROWS = 4  # of a float32 buffer of MAX_POINTS columns: x, y, z and the root of the weight
_MIN_CAMERA_CLEARANCE = 0.01  # of radius²: w has no stable form for a surface through the camera
_MAX_TAPER = 2.0
_CONVERGED_RATIO = 0.9  # of the residual after a step over that before it


@internal_kernel
def sample_cells(table: np.ndarray, members: np.ndarray, points: np.ndarray) -> int:
    """Fill the zeroed buffer `points` from the cells `members`, and return the number of points.

    The points are Gauss nodes: there, a curved surface coincides with the cell's own plane.
    """
    stride = -(-2 * len(members) // MAX_POINTS)
    nodes_per_cell, count = 4 if 4 * len(members) <= MAX_POINTS else 2, 0
    for index in range(0, len(members), stride):
        cell = table[members[index]]
        sigma_x = math.sqrt(cell.xx)  # the Cholesky factor of the cell's covariance
        shear = cell.xy / sigma_x
        sigma_y = math.sqrt(max(cell.yy - shear * shear, 0.0))
        weight = math.sqrt(cell.pixel_count * cell.precision)
        for _ in range(nodes_per_cell):
            sign_x, sign_y = 1.0 - 2 * (count & 1), 1.0 - (count + 1 & 2)
            dx, dy = sign_x * sigma_x, sign_x * shear + sign_y * sigma_y
            w = cell.w + cell.slope_x * dx + cell.slope_y * dy
            depth = 1 / w
            points[0, count], points[1, count] = (cell.x + dx) * depth, (cell.y + dy) * depth
            points[2, count], points[3, count] = depth, weight
            count += 1
    return count


@internal_kernel
def step_quadric(surface: Any, parameter_count: int, points: np.ndarray, count: int) -> bool:
    """Move the parameters by one Gauss-Newton step towards `points`. True once it has converged."""
    has_axis = dot(surface.axis, surface.axis) > 0
    axis = scale_vector(surface.axis, 1.0) if has_axis else (0.0, 0.0, 1.0)
    first, second = build_orthonormal_basis(axis)
    center, radius, taper = scale_vector(surface.center, 1.0), surface.radius, surface.taper
    products, axial_sums = stack_matrix(SAMPLE_COUNT, WIDTH), broadcast(np.float32(0))
    for start in range(0, count, WIDTH):
        x, y = load(points, 0, start) - center[0], load(points, 1, start) - center[1]
        offset, weight = (x, y, load(points, 2, start) - center[2]), load(points, 3, start)
        a, b, axial = dot(offset, first), dot(offset, second), dot(offset, axis)
        distance = square_root(a * a + b * b + axial * axial * (not has_axis) + 1e-12)
        scale, lever_arm = weight / distance, axial - taper * distance
        fourth_term = scale * (lever_arm * a if has_axis else axial)
        residual = weight * (distance - radius + taper * axial)
        terms = (
            weight,
            scale * a,
            scale * b,
            fourth_term,
            scale * lever_arm * b,
            0.0 - weight * axial,
            residual,
        )
        _add_products(products, terms)
        axial_sums += weight * weight * axial
    moments, step = stack_zeros(MOMENT_COUNT), stack_zeros(TERM_COUNT)
    for index in range(SAMPLE_COUNT):
        moments[index] = reduce_sum(load(products, index, 0))
    residual_sum = solve_moments(moments, parameter_count, 0.0, step)
    mean_axial = reduce_sum(axial_sums) / moments[0]

    surface.radius += step[0]
    center = add_scaled(add_scaled(center, first, step[1]), second, step[2])
    if has_axis:
        axis = normalize(add_scaled(add_scaled(axis, first, step[3]), second, step[4]))
        copy_vector(surface.axis, axis)
        surface.taper += step[5]
        surface.radius -= surface.taper * mean_axial
    copy_vector(surface.center, add_scaled(center, axis, mean_axial if has_axis else step[3]))
    return residual_sum > _CONVERGED_RATIO * moments[get_moment_index(TERM_COUNT, TERM_COUNT)]


@inline
def _add_products(products: np.ndarray, terms: Any) -> None:
    for row in range(TERM_COUNT + 1):
        for column in range(row + 1):
            index = get_moment_index(row, column)
            store(products, index, 0, load(products, index, 0) + terms[row] * terms[column])


@internal_kernel
def project_quadric(surface: Any, points: np.ndarray, count: int) -> bool:
    """Set p, q and the root on which `points` lie. False if the quadric is degenerate.

    With M = I - (1 + taper²)·axis·axisᵀ, the quadric is Pᵀ·M·P - 2·b·P + c = 0. For P = ray / w,
    that is a quadratic equation in w.
    """
    a, radius, taper, p, q = surface.axis, surface.radius, surface.taper, surface.p, surface.q
    stretch, axial = 1 + taper * taper, dot(surface.center, a)
    b = add_scaled(surface.center, a, -stretch * axial - radius * taper)
    c = dot(b, surface.center) - radius * taper * axial - radius * radius
    if not (radius > 0 and abs(taper) < _MAX_TAPER and abs(c) > _MIN_CAMERA_CLEARANCE * radius**2):
        return False
    m, k = scale_vector(b, 1 / c), 1 / c
    p[0], p[1], p[2], p[3], p[4], p[5] = m[2], m[0], m[1], 0.0, 0.0, 0.0
    q[0] = m[2] * m[2] + k * (stretch * a[2] * a[2] - 1)
    q[1] = 2 * (m[0] * m[2] + k * stretch * a[0] * a[2])
    q[2] = 2 * (m[1] * m[2] + k * stretch * a[1] * a[2])
    q[3] = m[0] * m[0] + k * (stretch * a[0] * a[0] - 1)
    q[4] = 2 * (m[0] * m[1] + k * stretch * a[0] * a[1])
    q[5] = m[1] * m[1] + k * (stretch * a[1] * a[1] - 1)
    root_sum = max_root = 0.0
    for index in range(count):
        w = 1 / points[2, index]
        root = w - evaluate_quadratic(p, points[0, index] * w, points[1, index] * w)
        root_sum, max_root = root_sum + root, max(max_root, abs(root))
    surface.root_sign, surface.max_root = (
        math.copysign(1.0, root_sum),
        min(max_root, radius * abs(k)),
    )
    return True
