"""A surface's parameters as columns of the part table."""

from __future__ import annotations

import math
from typing import Any

from ...numeric.jit import inline
from ...numeric.vectors import Vector, add_scaled, dot, normalize, scale_vector
from .dispatch import PLANE, is_quadric
from .part_geometry import has_axis
from .surface import compute_tangent_plane


@inline
def compute_normal(surface: Any, x: float, y: float) -> Vector:
    """The reported unit normal on the ray (x, y), towards the camera."""
    if surface.kind == PLANE:
        return scale_vector(normalize((surface.plane[1], surface.plane[2], surface.plane[0])), -1.0)
    return scale_vector(normalize(compute_tangent_plane(surface, x, y)), -1.0)


@inline
def export_model(surface: Any, part: Any) -> None:
    """Set the kind, the coefficients, the axis and the radius of a PART record."""
    part.kind, p, q = surface.kind, surface.plane if surface.kind == PLANE else surface.p, surface.q
    part.c0, part.c1, part.c2 = p[0], p[1], p[2]
    if surface.kind == PLANE or not is_quadric(surface):
        part.c3, part.c4, part.c5 = p[3], p[4], p[5]
        return
    part.c3, part.c4, part.c5, part.c6, part.c7, part.c8 = q[0], q[1], q[2], q[3], q[4], q[5]
    part.c9, part.radius = surface.root_sign, surface.radius
    part.center_x, part.center_y, part.center_z = scale_vector(surface.center, 1.0)
    if has_axis(part):
        # A cone's axis points to its apex, and a cylinder's up in the image.
        sign = math.copysign(1.0, surface.taper if surface.taper else -surface.axis[1])
        part.axis_x, part.axis_y, part.axis_z = scale_vector(surface.axis, sign)
        if surface.taper:
            part.half_angle = math.atan(abs(surface.taper))


@inline
def center_on_axis(surface: Any, point: Vector, part: Any) -> None:
    """Move the center of a PART record that has an axis to the level of `point`."""
    offset = dot(point, surface.axis) - dot(surface.center, surface.axis)
    part.center_x, part.center_y, part.center_z = add_scaled(surface.center, surface.axis, offset)
    part.radius = surface.radius - surface.taper * offset
