"""Three-vectors as tuples, which kernels keep in registers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .jit import inline

Vector = tuple[float, float, float]


@inline
def dot(a: Any, b: Any) -> float:
    """a · b."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Any, b: Any) -> Vector:
    """a × b."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def scale_vector(a: Any, factor: float) -> Vector:
    """factor · a."""
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def add_scaled(a: Any, direction: Any, distance: float) -> Vector:
    """a + distance · direction."""
    return (
        a[0] + distance * direction[0],
        a[1] + distance * direction[1],
        a[2] + distance * direction[2],
    )


@inline
def normalize(a: Any) -> Vector:
    """The unit vector along `a`."""
    return scale_vector(a, 1 / math.sqrt(dot(a, a)))


@inline
def build_orthonormal_basis(a: Any) -> tuple[Vector, Vector]:
    """Two unit vectors that make a right-handed frame with the unit vector `a`."""
    first = normalize(cross(a, (1.0, 0.0, 0.0) if abs(a[0]) < 0.8 else (0.0, 1.0, 0.0)))
    return first, cross(a, first)


@inline
def copy_vector(array: Any, a: Any) -> None:
    """Copy `a` into an array of three."""
    array[0], array[1], array[2] = a[0], a[1], a[2]


def get_vector_columns(table: np.ndarray, prefix: str = "") -> np.ndarray:
    """(rows, 3) float64: columns such as normal_x, normal_y and normal_z stacked."""
    vectors = np.empty((len(table), 3))
    for index, axis in enumerate("xyz"):
        vectors[:, index] = table[prefix + axis]
    return vectors


@inline
def subtract(a: Vector, b: Vector) -> Vector:
    """a - b."""
    return add_scaled(a, b, -1.0)


@inline
def norm(a: Vector) -> float:
    """The length of `a`."""
    return math.sqrt(dot(a, a))


@inline
def reject_component(a: Vector, axis: Vector) -> Vector:
    """`a` without its component along `axis`, a unit vector or zero."""
    return add_scaled(a, axis, -dot(a, axis))
