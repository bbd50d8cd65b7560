"""A ray caster that renders a `World` with its ground truth."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..camera import Camera
from .scenes import SCENES
from .sensor import KINECT, Sensor
from .world import World

_LIGHT_DIRECTION = np.array([-0.36, -0.48, -0.8])  # towards the light source, in the optical frame
_AMBIENT_FRACTION = 0.25
_ALBEDOS = (0.55, 0.95, 0.7, 0.85, 0.62, 1.0, 0.78)

# `solid` indexes `[*world.fixed, *world.things]`. `half_angle` is in radians.
SURFACE = np.dtype(
    [("kind", "u1"), ("radius", "f4"), ("half_angle", "f4"), ("solid", "i4"), ("object", "u2")]
)


@dataclass(frozen=True, eq=False)
class Frame:
    """A frame with ground truth. Images are (rows, columns); vectors are in the optical frame."""

    depth: np.ndarray  # uint16 millimeters or float32 meters: see `Sensor.metres`
    intensity: np.ndarray  # uint8, with Lambertian shading from one light source
    camera: Camera
    world: World
    true_depth: np.ndarray  # float32 meters; NaN where the ray hits nothing
    labels: (
        np.ndarray
    )  # int32: the surface that each ray hits, even where depth is invalid; 0 for none
    surfaces: np.ndarray  # dtype SURFACE, indexed by label; row 0 stands for none
    flying: np.ndarray  # bool: pixels whose depth lies between two surfaces

    @property
    def objects(self) -> np.ndarray:
        """uint16 image: n + 1 for `world.things[n]`, 0 for `world.fixed`."""
        return self.surfaces["object"][self.labels]

    @property
    def up(self) -> np.ndarray:
        """(3,) unit vector opposite to gravity."""
        return self.world.pose[2, :3]

    def to_world(self, points: np.ndarray) -> np.ndarray:
        """Transform (..., 3) points from the optical frame to the world frame."""
        pose = self.world.pose
        return points @ pose[:3, :3].T + pose[:3, 3]


def default_camera(shape: tuple[int, int] = (480, 640)) -> Camera:
    """Return a camera with a horizontal field of view of 63° for `shape`, (rows, columns)."""
    focal = 525 * shape[1] / 640
    return Camera(focal, focal, (shape[1] - 1) / 2, (shape[0] - 1) / 2)


def render(
    scene: World | str,
    camera: Camera | None = None,
    shape: tuple[int, int] = (480, 640),
    sensor: Sensor = KINECT,
    seed: int = 0,
) -> Frame:
    """Render a world, or one of `SCENES` by name. `seed` seeds the temporal noise."""
    world, camera = _resolve_scene(scene), camera or default_camera(shape)
    rays = camera.rays(shape).astype(np.float64)
    depth, labels, normals = _cast_rays(world, rays)
    surfaces = _build_surface_table(world)
    rng = np.random.default_rng(seed)
    incidence = -np.einsum("...i,...i", normals, rays) / np.linalg.norm(rays, axis=-1)
    measured, flying = sensor.measure_depth(depth, incidence, labels, camera.fx, rng)
    albedo = np.take(_ALBEDOS, surfaces["solid"], mode="wrap")[labels] * (labels > 0)
    gray = (
        250
        * albedo
        * (_AMBIENT_FRACTION + (1 - _AMBIENT_FRACTION) * np.maximum(normals @ _LIGHT_DIRECTION, 0))
    )
    intensity = np.rint(gray + rng.normal(0, sensor.grain, shape)).clip(0, 255).astype(np.uint8)
    true_depth = depth.astype(np.float32)
    return Frame(measured, intensity, camera, world, true_depth, labels, surfaces, flying)


def stream(
    scene: World | str,
    count: int = 60,
    camera: Camera | None = None,
    shape: tuple[int, int] = (480, 640),
    sensor: Sensor = KINECT,
    sweep: float = 8.0,
) -> Iterator[Frame]:
    """Render `count` frames of one period of a ±`sweep` degree orbit, so they can be looped."""
    world = _resolve_scene(scene)
    for index in range(count):
        angle = sweep * math.sin(2 * math.pi * index / count)
        yield render(world.orbited(angle), camera, shape, sensor, seed=index)


def _resolve_scene(scene: World | str) -> World:
    if isinstance(scene, World):
        return scene
    if scene not in SCENES:
        raise ValueError(f"scene must be one of {', '.join(SCENES)}, not {scene!r}")
    return SCENES[scene]()


def _build_surface_table(world: World) -> np.ndarray:
    rows = [
        (
            surface.kind,
            surface.radius,
            surface.half_angle,
            index,
            max(index + 1 - len(world.fixed), 0),
        )
        for index, solid in enumerate([*world.fixed, *world.things])
        for surface in solid.surfaces
    ]
    return np.array([(0, np.nan, np.nan, -1, 0), *rows], SURFACE)


def _cast_rays(world: World, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the depth, surface label and optical-frame normal of each ray's first hit."""
    depth = np.full(rays.shape[:2], np.inf)
    labels, normals = np.zeros(depth.shape, np.int32), np.zeros(rays.shape)
    pose, bounds, label = world.pose, _RayBounds(rays), 0
    for solid in [*world.fixed, *world.things]:
        to_solid = pose[:3, :3].T @ solid.axes
        eye = (pose[:3, 3] - solid.center) @ solid.axes
        for surface in solid.surfaces:
            label += 1
            window = bounds.find_window((surface.corners() - eye) @ to_solid.T)
            directions = rays[window] @ to_solid
            distances = surface.intersect_rays(eye, directions)
            nearer = distances < depth[window]
            points = eye + distances[nearer, None] * directions[nearer]
            depth[window][nearer], labels[window][nearer] = distances[nearer], label
            normals[window][nearer] = surface.compute_normals(points) @ to_solid.T
    return np.where(labels > 0, depth, np.nan), labels, normals


class _RayBounds:
    """The range of ray slopes in each row and column, to cull solids under any lens model."""

    def __init__(self, rays: np.ndarray) -> None:
        self._spans = [
            (np.fmin.reduce(slopes, axis=1), np.fmax.reduce(slopes, axis=1))
            for slopes in (rays[..., 1], rays[..., 0].T)
        ]

    def find_window(self, corners: np.ndarray) -> tuple[slice, ...]:
        """Return the rows and columns whose rays can hit the box with these (8, 3) corners."""
        if corners[:, 2].min() <= 0:
            return (slice(None if corners[:, 2].max() > 0 else 0),) * 2
        slices = []
        for (minima, maxima), slopes in zip(self._spans, corners.T[1::-1] / corners[:, 2]):
            indices = np.flatnonzero((maxima >= slopes.min()) & (minima <= slopes.max()))
            slices.append(slice(indices[0], indices[-1] + 1) if len(indices) else slice(0))
        return tuple(slices)
