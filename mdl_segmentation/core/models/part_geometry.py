"""The geometry of part table rows: points, normals and distances on the fitted surfaces.

The kernels take one PART record. Lengths are meters in the optical frame. A cylinder, a sphere and
a cone share their formulas: a cylinder has a half angle of 0, and a sphere also has a zero axis.
"""

from __future__ import annotations

import math
from enum import Enum, auto
from typing import Any

import numpy as np

from ...numeric.jit import inline, internal_kernel
from ...numeric.vectors import (
    Vector,
    add_scaled,
    dot,
    norm,
    normalize,
    reject_component,
    scale_vector,
    subtract,
)
from ..parts import Kind

_PLANE, _PATCH, _BLOB = int(Kind.PLANE), int(Kind.PATCH), int(Kind.BLOB)
_CYLINDER, _SPHERE, _CONE = int(Kind.CYLINDER), int(Kind.SPHERE), int(Kind.CONE)
# Sagitta of a concave part over the square root of its area. Half a pipe has 0.1.
_MIN_RELATIVE_SAGITTA = 0.02


class Primitive(Enum):
    """How a part is drawn."""

    POLYGON = auto()  # its outline, filled
    VOLUME = auto()  # the volume of a silhouette's part
    MESH = auto()  # its visible surface
    SPHERE = auto()
    CYLINDER = auto()
    FRUSTUM = auto()


def select_primitive(part: Any) -> Primitive:
    """The primitive that draws `part`, a PART record or a mapping of its columns."""
    if part["kind"] == _PLANE:
        return Primitive.POLYGON
    if part["kind"] == _BLOB:
        return Primitive.VOLUME
    # The full solid of a shallow arc would hide the scene, and that of a bowl would fill it.
    is_inside = sum((part[f"center_{x}"] - part[x]) * part[f"normal_{x}"] for x in "xyz") > 0
    if part["kind"] == _PATCH or part["radius"] > part["box_width"] or is_inside:
        return Primitive.MESH
    primitives = {_SPHERE: Primitive.SPHERE, _CYLINDER: Primitive.CYLINDER}
    return primitives.get(part["kind"], Primitive.FRUSTUM)


def get_end_radii(part: Any) -> tuple[float, float]:
    """The radii of a cone at `box_length` / 2 from its center: against its axis, then along it."""
    change = math.tan(part["half_angle"]) * part["box_length"] / 2
    return part["radius"] + change, max(part["radius"] - change, 0.0)


def find_planes(parts: np.ndarray) -> np.ndarray:
    """(part_count,) bool: the planes of a part table."""
    return parts["kind"] == _PLANE


def has_blobs(parts: np.ndarray) -> bool:
    """Whether a part table describes a silhouette."""
    return bool((parts["kind"] == _BLOB).any())


@inline
def is_plane(part: Any) -> bool:
    """Whether the part is a plane."""
    return part.kind == _PLANE


@inline
def is_blob(part: Any) -> bool:
    """Whether the part belongs to a silhouette, and so has no surface model."""
    return part.kind == _BLOB


@inline
def is_polynomial(part: Any) -> bool:
    """Whether the part is a plane or a patch, which is often a plane with low-frequency error."""
    return (part.kind == _PLANE) | (part.kind == _PATCH)


@inline
def has_radius(part: Any) -> bool:
    """Whether the part is a cylinder, a sphere or a cone."""
    return (part.kind == _CYLINDER) | (part.kind == _SPHERE) | (part.kind == _CONE)


@inline
def has_axis(part: Any) -> bool:
    """Whether the part is a cylinder or a cone."""
    return (part.kind == _CYLINDER) | (part.kind == _CONE)


@inline
def get_centroid(part: Any) -> Vector:
    """The centroid of the visible surface."""
    return np.float64(part.x), np.float64(part.y), np.float64(part.z)


@inline
def get_normal(part: Any) -> Vector:
    """The unit normal at the centroid, towards the camera."""
    return np.float64(part.normal_x), np.float64(part.normal_y), np.float64(part.normal_z)


@inline
def get_center(part: Any) -> Vector:
    """The center of a sphere, or the midpoint of the axis of a cylinder or a cone."""
    return np.float64(part.center_x), np.float64(part.center_y), np.float64(part.center_z)


@inline
def get_axis(part: Any) -> Vector:
    """The unit axis of a cylinder or a cone; zero for any other part."""
    if not has_axis(part):
        return 0.0, 0.0, 0.0
    return np.float64(part.axis_x), np.float64(part.axis_y), np.float64(part.axis_z)


@inline
def evaluate_part(part: Any, x: float, y: float) -> float:
    """The inverse depth or intensity that c0 to c9 give on the ray (x, y, 1). Not for a blob."""
    linear = part.c0 + part.c1 * x + part.c2 * y
    if math.isnan(part.c9):
        return linear + x * (part.c3 * x + part.c4 * y) + part.c5 * y * y
    radicand = part.c3 + x * (part.c4 + part.c6 * x + part.c7 * y) + y * (part.c5 + part.c8 * y)
    return linear + part.c9 * math.sqrt(max(radicand, 0.0))


@internal_kernel
def compute_surface_point(part: Any, x: float, y: float, depth: float) -> tuple[Vector, Vector]:
    """The point and the unit normal of a part on the ray (x, y, 1).

    `depth` is the measured depth on that ray, or NaN. A part with a radius gives its closest point
    to the measured one, since a ray at its occluding contour can miss it.
    """
    ray = np.float64(x), np.float64(y), 1.0
    z = np.float64(depth if depth > 0 else part.z)
    if is_blob(part):
        return scale_vector(ray, z), (0.0, 0.0, -1.0)
    if has_radius(part):
        distance, normal = _measure_from_surface_of_revolution(part, scale_vector(ray, z))
        return add_scaled(scale_vector(ray, z), normal, -distance), normal
    inverse_depth = evaluate_part(part, ray[0], ray[1])
    slope_x = part.c1 + 2 * part.c3 * ray[0] + part.c4 * ray[1]
    slope_y = part.c2 + part.c4 * ray[0] + 2 * part.c5 * ray[1]
    normal = normalize((-slope_x, -slope_y, ray[0] * slope_x + ray[1] * slope_y - inverse_depth))
    # The inverse depth of a plane is 0 at its horizon.
    return scale_vector(ray, 1 / max(inverse_depth, 0.5 / z)), normal


@internal_kernel
def compute_signed_distance(part: Any, point: Vector) -> float:
    """The distance of `point` in front of a part's surface. A patch counts as its tangent plane."""
    if has_radius(part):
        return _measure_from_surface_of_revolution(part, point)[0]
    return dot(subtract(point, get_centroid(part)), get_normal(part))


@internal_kernel
def is_concave(part: Any) -> bool:
    """Whether the part curves towards the camera, as the inside of a bowl does."""
    if is_plane(part) or is_blob(part):
        return False
    on_surface = compute_surface_point(part, part.x / part.z, part.y / part.z, part.z)[0]
    sagitta = dot(subtract(get_centroid(part), on_surface), get_normal(part))
    return sagitta > _MIN_RELATIVE_SAGITTA * math.sqrt(part.area)


@inline
def _measure_from_surface_of_revolution(part: Any, point: Vector) -> tuple[float, Vector]:
    """The signed distance of `point`, and the normal at the closest point of the surface."""
    offset, axis = subtract(point, get_center(part)), get_axis(part)
    axial = dot(offset, axis)
    radial = add_scaled(offset, axis, -axial)
    radius = norm(radial) + 1e-9
    sine = math.sin(part.half_angle) if part.kind == _CONE else 0.0
    cosine = math.sqrt(1 - sine * sine)
    outward = add_scaled(scale_vector(radial, cosine / radius), axis, sine)
    centroid_radial = reject_component(subtract(get_centroid(part), get_center(part)), axis)
    sign = -1.0 if dot(centroid_radial, get_normal(part)) < 0 else 1.0  # -1 if seen from inside
    return sign * ((radius - part.radius) * cosine + axial * sine), scale_vector(outward, sign)
