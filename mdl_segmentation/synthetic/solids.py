"""Solids made of clipped quadric surfaces. Meters, in a world whose z axis points up."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.parts import Kind

Vector = Sequence[float] | np.ndarray
_SEAM_TOLERANCE = 1e-7  # m: overlap of adjacent surfaces, so that no ray passes between them


@dataclass(frozen=True, eq=False)
class Surface:
    """The points p in a solid's local frame where quadratic·p² + linear·p + constant is 0.

    That sum is positive outside the solid. The surface is clipped to the box from `low` to `high`
    and to `radial_range`, the minimum and maximum distance from the z axis.
    """

    kind: Kind
    low: Vector
    high: Vector
    constant: float
    quadratic: Vector = (0, 0, 0)
    linear: Vector = (0, 0, 0)
    radial_range: tuple[float, float] = (0, math.inf)
    radius: float = math.nan  # for a cone, at half its height
    half_angle: float = math.nan  # of a cone, in radians

    def corners(self) -> np.ndarray:
        """(8, 3) corners of the surface's bounding box."""
        return np.array(list(itertools.product(*zip(self.low, self.high))))

    def flip_normals(self) -> Surface:
        """Return the same surface as the wall of a cavity."""
        return replace(
            self,
            quadratic=np.negative(self.quadratic),
            linear=np.negative(self.linear),
            constant=-self.constant,
        )

    def intersect_rays(self, eye: np.ndarray, rays: np.ndarray) -> np.ndarray:
        """Return t where `eye + t * ray` hits the front face, or inf, for (..., 3) `rays`."""
        a = rays**2 @ self.quadratic
        b = rays @ (2 * eye * self.quadratic + self.linear)
        c = eye**2 @ self.quadratic + eye @ self.linear + self.constant
        with np.errstate(all="ignore"):
            t = 2 * c / (np.sqrt(b * b - 4 * a * c) - b)  # the entering root, even where a is 0
            x, y, z = (eye[axis] + t * rays[..., axis] for axis in range(3))
            radial = np.sqrt(x * x + y * y)
        hit = t > 0
        for value, low, high in [
            *zip((x, y, z), self.low, self.high),
            (radial, *self.radial_range),
        ]:
            hit &= (value >= low - _SEAM_TOLERANCE) & (value <= high + _SEAM_TOLERANCE)
        return np.where(hit, t, np.inf)

    def compute_normals(self, points: np.ndarray) -> np.ndarray:
        """Return the unit normals at (..., 3) points of the surface."""
        gradient = 2 * points * self.quadratic + self.linear
        return gradient / np.linalg.norm(gradient, axis=-1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Solid:
    """Surfaces around `center`. The columns of `axes` are its local x, y and z in world axes."""

    name: str
    surfaces: tuple[Surface, ...]
    center: np.ndarray
    axes: np.ndarray = field(default_factory=lambda: np.eye(3))

    @property
    def size(self) -> np.ndarray:
        """(3,) extents along the local axes."""
        return np.ptp(np.concatenate([surface.corners() for surface in self.surfaces]), axis=0)


def make_yaw_rotation(degrees: float) -> np.ndarray:
    """Return the (3, 3) rotation about the world's z axis, counterclockwise from above."""
    return Rotation.from_euler("z", degrees, degrees=True).as_matrix()


def _make_basis(direction: Vector) -> np.ndarray:
    z = np.divide(direction, np.linalg.norm(direction))
    y = np.cross(z, np.eye(3)[np.abs(z).argmin()])
    y /= np.linalg.norm(y)
    return np.column_stack([np.cross(y, z), y, z])


def _make_face(half: Vector, axis: int, sign: int) -> Surface:
    low, high = -np.array(half, float), np.array(half, float)
    low[axis] = high[axis] = sign * half[axis]
    return Surface(Kind.PLANE, low, high, -half[axis], linear=sign * np.eye(3)[axis])


def _make_tube(radius: float, bottom: float, top: float) -> Surface:
    low, high = (-radius, -radius, bottom), (radius, radius, top)
    return Surface(Kind.CYLINDER, low, high, -(radius**2), quadratic=(1, 1, 0), radius=radius)


def _make_frustum(bottom_radius: float, top_radius: float, bottom: float, top: float) -> Surface:
    slope = (top_radius - bottom_radius) / (top - bottom)
    intercept, max_radius = bottom_radius - slope * bottom, max(bottom_radius, top_radius)
    return Surface(
        Kind.CONE,
        (-max_radius, -max_radius, bottom),
        (max_radius, max_radius, top),
        -(intercept**2),
        quadratic=(1, 1, -(slope**2)),
        linear=(0, 0, -2 * slope * intercept),
        radius=(bottom_radius + top_radius) / 2,
        half_angle=math.atan(abs(slope)),
    )


def _make_disk(height: float, sign: int, radius: float, inner_radius: float = 0) -> Surface:
    low, high = (-radius, -radius, height), (radius, radius, height)
    return Surface(
        Kind.PLANE,
        low,
        high,
        -sign * height,
        linear=(0, 0, sign),
        radial_range=(inner_radius, radius),
    )


def _make_sphere(radius: float, top: float) -> Surface:
    low, high = (-radius, -radius, -radius), (radius, radius, top)
    return Surface(Kind.SPHERE, low, high, -(radius**2), quadratic=(1, 1, 1), radius=radius)


def _offset_vertically(base: Vector, height: float) -> np.ndarray:
    return np.add(base, (0.0, 0.0, height))


def plane(point: Vector, normal: Vector, reach: float = 50.0) -> Solid:
    """A disk of radius `reach` around `point`, visible from the side of its normal."""
    return Solid("plane", (_make_disk(0, 1, reach),), np.array(point, float), _make_basis(normal))


def box(base: Vector, size: Vector, yaw: float = 0.0) -> Solid:
    """A box that stands on `base`, rotated by `yaw` degrees. Its last surface is its top."""
    half = np.divide(size, 2)
    faces = tuple(_make_face(half, axis, sign) for axis in range(3) for sign in (-1, 1))
    return Solid("box", faces, _offset_vertically(base, half[2]), make_yaw_rotation(yaw))


def cylinder(base: Vector, radius: float, length: float, axis: Vector = (0, 0, 1)) -> Solid:
    """A closed cylinder that runs along `axis` from the center of one end, `base`."""
    half, axes = length / 2, _make_basis(axis)
    surfaces = (
        _make_tube(radius, -half, half),
        _make_disk(-half, -1, radius),
        _make_disk(half, 1, radius),
    )
    return Solid("can", surfaces, base + half * axes[:, 2], axes)


def cone(
    base: Vector, base_radius: float, top_radius: float, length: float, axis: Vector = (0, 0, 1)
) -> Solid:
    """A closed cone or frustum that runs along `axis` from the center of one end, `base`."""
    half, axes = length / 2, _make_basis(axis)
    surfaces = (
        _make_frustum(base_radius, top_radius, -half, half),
        _make_disk(-half, -1, base_radius),
        _make_disk(half, 1, top_radius),
    )
    return Solid("cone", surfaces, base + half * axes[:, 2], axes)


def ball(base: Vector, radius: float) -> Solid:
    """A sphere that lies on `base`."""
    return Solid("ball", (_make_sphere(radius, radius),), _offset_vertically(base, radius))


def ellipsoid(start: Vector, end: Vector, radius: float) -> Solid:
    """An ellipsoid whose poles are `start` and `end`."""
    span = np.subtract(end, start)
    half = np.array([radius, radius, np.linalg.norm(span) / 2])
    surface = Surface(Kind.PATCH, -half, half, -1.0, quadratic=half**-2)
    return Solid("ellipsoid", (surface,), start + span / 2, _make_basis(span))


def bowl(base: Vector, radius: float, wall: float = 0.005) -> Solid:
    """Half a hollow sphere that stands on `base`."""
    inner = radius - wall
    surfaces = (
        _make_sphere(radius, 0),
        _make_sphere(inner, 0).flip_normals(),
        _make_disk(0, 1, radius, inner),
    )
    return Solid("bowl", surfaces, _offset_vertically(base, radius))


def mug(base: Vector, radius: float, height: float, wall: float = 0.005) -> Solid:
    """An open cylinder that stands on `base`."""
    inner, half = radius - wall, height / 2
    surfaces = (
        _make_tube(radius, -half, half),
        _make_tube(inner, wall - half, half).flip_normals(),
        _make_disk(half, 1, radius, inner),
        _make_disk(wall - half, 1, inner),
    )
    return Solid("mug", surfaces, _offset_vertically(base, half))


def cup(
    base: Vector, base_radius: float, top_radius: float, height: float, wall: float = 0.003
) -> Solid:
    """An open frustum that stands on `base`."""
    half = height / 2
    inner_base_radius = base_radius + (top_radius - base_radius) * wall / height - wall
    surfaces = (
        _make_frustum(base_radius, top_radius, -half, half),
        _make_frustum(inner_base_radius, top_radius - wall, wall - half, half).flip_normals(),
        _make_disk(half, 1, top_radius, top_radius - wall),
        _make_disk(wall - half, 1, inner_base_radius),
    )
    return Solid("cup", surfaces, _offset_vertically(base, half))
