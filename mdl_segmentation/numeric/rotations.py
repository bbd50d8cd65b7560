"""Rotations inside kernels. Outside kernels, SciPy does this."""

from __future__ import annotations

import math

from .jit import inline
from .vectors import Vector


@inline
def compute_quaternion(x: Vector, y: Vector, z: Vector) -> tuple[float, float, float, float]:
    """The (x, y, z, w) quaternion of the rotation matrix whose columns are `x`, `y` and `z`."""
    # Four times the outer product of the quaternion. Its largest row is the most accurate.
    rows = (
        (1 + x[0] - y[1] - z[2], y[0] + x[1], z[0] + x[2], y[2] - z[1]),
        (y[0] + x[1], 1 - x[0] + y[1] - z[2], z[1] + y[2], z[0] - x[2]),
        (z[0] + x[2], z[1] + y[2], 1 - x[0] - y[1] + z[2], x[1] - y[0]),
        (y[2] - z[1], z[0] - x[2], x[1] - y[0], 1 + x[0] + y[1] + z[2]),
    )
    best = 0
    for index in range(4):
        best = index if rows[index][index] > rows[best][best] else best
    row, scale = rows[best], 0.5 / math.sqrt(rows[best][best])
    return row[0] * scale, row[1] * scale, row[2] * scale, row[3] * scale
