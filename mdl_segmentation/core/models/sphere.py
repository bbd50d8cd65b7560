"""The sphere: a center and a radius."""

from __future__ import annotations

from typing import Any

from ...numeric.jit import inline
from ...numeric.vectors import add_scaled, copy_vector
from .polynomial import LocalShape

PARAMETER_COUNT = 4
_MIN_CURVATURE_RATIO = 0.25  # minor over major


@inline
def initialize(surface: Any, shape: LocalShape) -> bool:
    """Set the sphere that osculates `shape`. False if `shape` is far from spherical."""
    curvature = (shape.major_curvature + shape.minor_curvature) / 2
    copy_vector(surface.center, add_scaled(shape.point, shape.inward_normal, 1 / curvature))
    copy_vector(surface.axis, (0.0, 0.0, 0.0))
    surface.radius, surface.taper = 1 / abs(curvature), 0.0
    return shape.minor_curvature / shape.major_curvature > _MIN_CURVATURE_RATIO
