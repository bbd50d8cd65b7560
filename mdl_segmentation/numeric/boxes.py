"""Oriented bounding boxes of point sets."""

from __future__ import annotations

import math

import numpy as np

from .jit import internal_kernel
from .simd import (
    WIDTH,
    broadcast,
    count_bits,
    load,
    maximum,
    minimum,
    reduce_max,
    to_bitmask,
)
from .vectors import (
    Vector,
    add_scaled,
    build_orthonormal_basis,
    cross,
    dot,
    normalize,
    scale_vector,
)

# Candidate rotations, one per SIMD lane: a quarter turn coarsely, then one coarse step finely.
_STEP = math.pi / 2 / WIDTH
_ANGLES = _STEP * np.array([np.arange(WIDTH), (np.arange(WIDTH) - WIDTH // 2) / WIDTH])
_COSINES, _SINES = np.cos(_ANGLES).astype(np.float32), np.sin(_ANGLES).astype(np.float32)


@internal_kernel
def measure_interval(points: np.ndarray, direction: Vector) -> tuple[float, float]:
    """The minimum and the maximum coordinate of (n, 3) `points` along `direction`."""
    low, high = np.inf, -np.inf
    for index in range(len(points)):
        coordinate = dot(points[index], direction)
        low, high = min(low, coordinate), max(high, coordinate)
    return low, high


@internal_kernel
def measure_box(points: np.ndarray, x_axis: Vector, z_axis: Vector) -> tuple[Vector, Vector]:
    """The center and the full sides of the box around (n, 3) `points` that has these unit axes."""
    y_axis = cross(z_axis, x_axis)
    x, y = measure_interval(points, x_axis), measure_interval(points, y_axis)
    z = measure_interval(points, z_axis)
    center = add_scaled(scale_vector(x_axis, (x[0] + x[1]) / 2), y_axis, (y[0] + y[1]) / 2)
    return add_scaled(center, z_axis, (z[0] + z[1]) / 2), (x[1] - x[0], y[1] - y[0], z[1] - z[0])


@internal_kernel
def find_long_axis(points: np.ndarray, z_axis: Vector, length_weight: float = 1.0) -> Vector:
    """The direction of the long side of the smallest rectangle around `points`, normal to `z_axis`.

    `points` is (n, 3) float32. The width plus `length_weight` times the length is minimized, which
    by default is the perimeter: by area, a diagonal would often tie.
    """
    x_axis = build_orthonormal_basis(z_axis)[0]
    for level in range(len(_ANGLES)):
        y_axis = cross(z_axis, x_axis)
        cosines, sines = load(_COSINES, level, 0), load(_SINES, level, 0)
        min_x = min_y = broadcast(np.float32(np.inf))
        max_x = max_y = broadcast(np.float32(-np.inf))
        for index in range(len(points)):
            x, y = dot(points[index], x_axis), dot(points[index], y_axis)
            rotated_x, rotated_y = cosines * x + sines * y, cosines * y - sines * x
            min_x, max_x = minimum(min_x, rotated_x), maximum(max_x, rotated_x)
            min_y, max_y = minimum(min_y, rotated_y), maximum(max_y, rotated_y)
        x_side, y_side = max_x - min_x, max_y - min_y
        scores = maximum(x_side, y_side) * -length_weight - minimum(x_side, y_side)
        best_lanes = to_bitmask(scores == reduce_max(scores))
        lane = (count_bits(best_lanes ^ (best_lanes - 1)) - 1) % WIDTH  # the lowest set bit
        x_axis = normalize(
            add_scaled(scale_vector(x_axis, _COSINES[level, lane]), y_axis, _SINES[level, lane])
        )
    sides = measure_box(points, x_axis, z_axis)[1]
    return x_axis if sides[0] >= sides[1] else cross(z_axis, x_axis)
