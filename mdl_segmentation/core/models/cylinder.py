"""The cylinder: an axis and a radius."""

from __future__ import annotations

from typing import Any

from ...numeric.jit import inline
from ...numeric.vectors import add_scaled, copy_vector
from .polynomial import LocalShape

PARAMETER_COUNT = 5
_MAX_CURVATURE_RATIO = 0.6  # minor over major


@inline
def initialize(surface: Any, shape: LocalShape) -> bool:
    """Set the cylinder that osculates `shape`. False if `shape` is far from cylindrical."""
    curvature = shape.major_curvature
    copy_vector(surface.center, add_scaled(shape.point, shape.inward_normal, 1 / curvature))
    copy_vector(surface.axis, shape.minor_direction)
    surface.radius, surface.taper = 1 / abs(curvature), 0.0
    return abs(shape.minor_curvature / curvature) < _MAX_CURVATURE_RATIO
