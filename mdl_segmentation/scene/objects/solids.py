"""The geometry of the solids, with derivatives. The only module that branches on a `Solid`.

A solid has three half sizes. A box has those of its sides. A cone has its radii at -z and +z and
half its height; a cylinder is a cone with equal radii, and a sphere has three equal half sizes.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...numeric.boxes import measure_box, measure_interval
from ...numeric.jit import inline, internal_kernel
from ...numeric.simd import broadcast, maximum, minimum, square_root, where
from ...numeric.vectors import (
    Vector,
    add_scaled,
    build_orthonormal_basis,
    copy_vector,
    cross,
    dot,
    normalize,
    reject_component,
    scale_vector,
)
from ..tables import Solid

OTHER, BOX, CYLINDER = int(Solid.OTHER), int(Solid.BOX), int(Solid.CYLINDER)
SPHERE, CONE = int(Solid.SPHERE), int(Solid.CONE)
SOLID_COUNT = len(Solid)
MIN_HALF_SIZE = 1e-4  # meters
# Of two opposite faces together: relative to their area over their distance, and in meters.
_MAX_RELATIVE_BULGE, _MAX_BULGE = 0.012, 0.005
_MAX_DEPTH_RATIO = 1.3  # of an initial diameter to the points' width across the view
_MAX_WALL_THICKNESS = 0.1  # of an open cylinder or cone, as a fraction of its radius

# By solid: the number of sizes, of rotations about a level axis, and of those about up.
_DEGREES_OF_FREEDOM = np.array([(3, 2, 1), (3, 2, 1), (2, 2, 0), (1, 0, 0), (3, 2, 0)])

FIT = np.dtype(
    [
        ("center", "f8", (3,)),
        ("axes", "f8", (3, 3)),  # the rows are its x, y and z in the optical frame
        ("half_sizes", "f8", (3,)),
        ("precisions", "f8", (3,)),  # inverse variances of those, from what is observed alone
        ("bits", "f8"),
        ("rms", "f8"),
        ("inlier_fraction", "f8"),
        ("solid", "i4"),
        ("is_upright", "i4"),  # whether z is held along up
    ]
)


@inline
def get_axis(fit: Any, index: int) -> Vector:
    """The x, y or z axis of a FIT."""
    return fit.axes[index, 0], fit.axes[index, 1], fit.axes[index, 2]


@internal_kernel
def set_axes(fit: Any, x_axis: Vector, z_axis: Vector) -> None:
    """Orthonormalize the two directions, and make them the axes of a FIT."""
    z_axis = normalize(z_axis)
    x_axis = normalize(reject_component(x_axis, z_axis))
    for index, axis in enumerate((x_axis, cross(z_axis, x_axis), z_axis)):
        fit.axes[index, 0], fit.axes[index, 1], fit.axes[index, 2] = axis


@inline
def is_cuboid(solid: int) -> bool:
    """Whether the half sizes are those of a box."""
    return solid <= BOX


@inline
def count_parameters(fit: Any) -> int:
    """The number of free parameters of a FIT."""
    counts = _DEGREES_OF_FREEDOM[fit.solid]
    return 3 + counts[0] + counts[1] * (not fit.is_upright) + counts[2]


@inline
def get_parameter_index(solid: int, size_index: int) -> int:
    """The half size whose parameter also gives the half size `size_index`."""
    return 0 if solid == SPHERE or (solid == CYLINDER and size_index == 1) else size_index


@inline
def get_half_extents(fit: Any) -> Vector:
    """The half sides of the box around a FIT."""
    a, b, c = fit.half_sizes[0], fit.half_sizes[1], fit.half_sizes[2]
    return (a, b, c) if is_cuboid(fit.solid) else (max(a, b), max(a, b), c)


@internal_kernel
def enclose_points(
    fit: Any, solid: int, points: np.ndarray, x_axis: Vector, z_axis: Vector
) -> None:
    """Initialize a FIT from (n, 3) points of its visible surface. Only a box uses `x_axis`."""
    if solid == SPHERE:
        z_axis = build_orthonormal_basis(normalize(scale_vector(points[0], 1.0)))[0]
    if not is_cuboid(solid):  # x points away from the camera
        x_axis = add_scaled(build_orthonormal_basis(z_axis)[0], points[0], 1e3)
    set_axes(fit, x_axis, z_axis)
    center, sides = measure_box(points, get_axis(fit, 0), z_axis)
    if not is_cuboid(solid):
        diameter = max(sides[0], sides[1], sides[2] if solid == SPHERE else 0.0)
        diameter = min(diameter, _MAX_DEPTH_RATIO * sides[1])  # ramps trail behind the contour
        center = add_scaled(center, get_axis(fit, 0), (diameter - sides[0]) / 2)
        sides = diameter, diameter, diameter if solid == SPHERE else sides[2]
    fit.solid = solid
    copy_vector(fit.center, center)
    for index in range(3):
        fit.half_sizes[index] = max(sides[index] / 2, MIN_HALF_SIZE)


@internal_kernel
def expand_faces(fit: Any, samples: np.ndarray, outline: np.ndarray, up: Vector) -> None:
    """Move the flat faces of a FIT outwards, as far as real ones bulge, to enclose the points.

    A fitted face passes through the middle of a carton's bulge, and below the rim of a can's lid.
    The broad faces of a thin carton bulge most; on other faces the extreme points are noise.
    The hidden side of a box bulges like the one opposite; a bottom lies on the support.
    """
    a, b, c = get_half_extents(fit)
    center = scale_vector(fit.center, 1.0)
    for index in range(0 if is_cuboid(fit.solid) else 2, 3):
        axis, half_size = get_axis(fit, index), fit.half_sizes[index]
        axis = scale_vector(axis, -math.copysign(1.0, dot(axis, center)))  # towards the camera
        extent = max(measure_interval(samples, axis)[1], measure_interval(outline, axis)[1])
        bulge = max(extent - dot(center, axis) - half_size, 0.0)
        max_growth = min(_MAX_RELATIVE_BULGE * 2 * a * b * c / half_size**2, _MAX_BULGE)
        is_symmetric = is_cuboid(fit.solid) and abs(dot(axis, up)) < 0.7
        growth = min(bulge * (1 + is_symmetric), max_growth)
        fit.half_sizes[index] += growth / 2
        center = add_scaled(center, axis, growth / 2 * (not is_symmetric))
    copy_vector(fit.center, center)


@inline
def compute_distances(solid: int, half_sizes: Vector, points: Any, eye: Vector) -> Any:
    """The signed distances of `points` from a solid's surface, in the solid's frame.

    `points` is three SIMD vectors, and so are the derivatives. A face that is hidden from `eye`
    counts only for points outside it, since no measurement comes from it. The far wall of a
    cylinder or cone counts, since an open one shows it.

    Returns:
        The distances, their derivatives by the points and by the parameters of `half_sizes`, and 1
        where the closest face is visible, else 0.
    """
    a, b, c = half_sizes
    x, y, z = points
    zero = broadcast(np.float32(0))
    if solid == SPHERE:
        radius, view = square_root(dot(points, points)) + 1e-9, normalize(scale_vector(eye, -1.0))
        depth = dot(points, view)  # behind the plane of the occluding contour
        visible = where(depth > maximum(radius - a, a - radius), 0.0, 1.0)
        gradient = add_scaled(scale_vector(points, visible / radius), view, 1.0 - visible)
        return (
            depth + visible * (radius - a - depth),
            gradient,
            (zero - visible, zero, zero),
            visible,
        )
    cap, cap_sign, cap_visible = _measure_slab(c, z, eye[2])
    if is_cuboid(solid):
        x_face, x_sign, x_visible = _measure_slab(a, x, eye[0])
        y_face, y_sign, y_visible = _measure_slab(b, y, eye[1])
        distance = maximum(maximum(x_face, y_face), cap)
        on_x, on_y = where(x_face == distance, 1.0, 0.0), where(y_face == distance, 1.0, 0.0)
        on_cap = where(cap == distance, 1.0, 0.0)
        gradient = on_x * x_sign, on_y * y_sign, on_cap * cap_sign
        visible = on_x * x_visible + on_y * y_visible + on_cap * cap_visible
        return distance, gradient, (zero - on_x, zero - on_y, zero - on_cap), visible
    radius, slope = square_root(x * x + y * y) + 1e-9, (b - a) / (2 * c)
    cosine, fraction = 1 / math.sqrt(1 + slope * slope), (z + c) * (0.5 / c)
    wall = (radius - a - fraction * (b - a)) * cosine
    on_cap = where(cap >= wall, 1.0, 0.0)
    is_inner = (x * eye[0] + y * eye[1] < radius * (-0.3 * math.hypot(eye[0], eye[1]))) & (
        wall < 0.0
    )
    wall = where(is_inner, minimum(wall + _MAX_WALL_THICKNESS * max(a, b), 0.0), wall)
    on_wall = where(is_inner & (wall == 0.0), 0.0, 1.0 - on_cap)
    scale = on_wall * cosine
    gradient = x * scale / radius, y * scale / radius, on_cap * cap_sign - scale * slope
    size_gradient = zero - on_wall, zero, zero - on_cap
    if solid == CONE:
        height_gradient = z * scale * (slope / c) - on_cap
        size_gradient = (fraction - 1.0) * scale, zero - fraction * scale, height_gradient
    return on_cap * cap + on_wall * wall, gradient, size_gradient, on_wall + on_cap * cap_visible


@inline
def _measure_slab(half_size: float, positions: Any, eye: float) -> Any:
    """For two parallel faces: the distances, their derivatives, and 1 where the face is visible."""
    sign, is_visible = math.copysign(1.0, eye), abs(eye) > half_size
    near, far = positions * sign - half_size, positions * -sign - half_size
    distance = where(far > 0.0, far, near if is_visible else where(near > 0.0, near, -1e3))
    return distance, where(far > 0.0, -sign, sign), where(far > 0.0, 0.0, 1.0 * is_visible)


@inline
def find_extreme_points(solid: int, half_sizes: Vector, directions: Any) -> Any:
    """The solid's farthest points along unit `directions`, as SIMD vectors in the solid's frame.

    Also returns the derivatives of their projections by the parameters of `half_sizes`.
    """
    a, b, c = half_sizes
    x, y, z = directions
    zero = broadcast(np.float32(0))
    if solid == SPHERE:
        return scale_vector(directions, a), (zero + 1.0, zero, zero)
    if is_cuboid(solid):
        x_sign, y_sign = where(x < 0.0, -1.0, 1.0), where(y < 0.0, -1.0, 1.0)
        z_sign = where(z < 0.0, -1.0, 1.0)
        return (x_sign * a, y_sign * b, z_sign * c), (x_sign * x, y_sign * y, z_sign * z)
    radial = square_root(x * x + y * y) + 1e-9
    is_top = radial * (b - a) + z * (2 * c) > 0.0
    scale, z_sign = where(is_top, b, a) / radial, where(is_top, 1.0, -1.0)
    top_gradient = where(is_top, radial, 0.0) if solid == CONE else zero
    return (x * scale, y * scale, z_sign * c), (radial - top_gradient, top_gradient, z_sign * z)
