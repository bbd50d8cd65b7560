"""One ray per cell of the image without its cropped margins, cached for each camera."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from ...camera import Camera
from .frame import DepthFrame, RobotPose
from .polar import compute_profile

_NADIR_CELL_COUNT = 2  # cells around the nadir that together cover every bearing
_UP_DECIMALS = 5  # so that a fixed tilt is cached despite rounding errors in TF


class ViewRays:
    """Unit vectors in the optical frame."""

    def __init__(self, camera: Camera, shape: tuple[int, ...], samples: tuple[slice, ...]) -> None:
        self._samples = samples
        rays = camera.rays(shape)[samples]
        rays = rays / np.linalg.norm(rays, axis=2, keepdims=True)
        is_valid = np.pad(np.isfinite(rays[..., 0]), 1)  # a fisheye has no rays in the corners
        is_interior = (
            is_valid[:-2, 1:-1] & is_valid[2:, 1:-1] & is_valid[1:-1, :-2] & is_valid[1:-1, 2:]
        )
        self._rays = rays.reshape(-1, 3)
        self._border_rays = rays[is_valid[1:-1, 1:-1] & ~is_interior]

    def select_masked(self, mask: np.ndarray) -> np.ndarray:
        """Return the (count, 3) float32 rays of the pixels of a (rows, columns) bool `mask`."""
        return self._rays[mask[self._samples].ravel()]

    def select_nearest_to_floor(self, up: np.ndarray, cell_angle: float) -> np.ndarray:
        """Return rays that include the steepest one of each bearing.

        It lies on the border of the view, unless the nadir is in view.
        """
        min_cosine = math.cos(_NADIR_CELL_COUNT * cell_angle)
        is_near_nadir = self._rays @ -up.astype(np.float32) > min_cosine
        if not is_near_nadir.any():
            return self._border_rays
        return np.concatenate([self._border_rays, self._rays[is_near_nadir]])


def intersect_floor(rays: np.ndarray, up: np.ndarray, camera_height: float) -> np.ndarray:
    """Return the optical points where the downward (count, 3) `rays` meet the level ground."""
    descents = rays @ -up.astype(np.float32)
    is_downward = descents > 0
    return rays[is_downward] * (camera_height / descents[is_downward, None])


def compute_floor_ranges(view_rays: ViewRays, up: np.ndarray, cell_angle: float) -> np.ndarray:
    """Return by bearing the range from which the floor is in view, in camera heights."""
    rounded_up = tuple(round(value, _UP_DECIMALS) for value in up.tolist())
    return _compute_floor_ranges(view_rays, rounded_up, cell_angle)


@lru_cache(maxsize=2)
def _compute_floor_ranges(
    view_rays: ViewRays, up: tuple[float, ...], cell_angle: float
) -> np.ndarray:
    pose = RobotPose(np.array(up))
    points = intersect_floor(view_rays.select_nearest_to_floor(pose.up, cell_angle), pose.up, 1.0)
    return compute_profile(points, pose.level_pose, cell_angle).min_ranges


def get_view_rays(frame: DepthFrame, cell_size: int) -> ViewRays:
    """Return the rays through the centers of the cells of `frame`."""
    shape = frame.depth.shape
    bounds = tuple(crop.indices(size)[:2] for crop, size in zip(frame.crop_slices, shape))
    return _create_view_rays(frame.camera, shape, bounds, cell_size)


@lru_cache(maxsize=2)
def _create_view_rays(
    camera: Camera, shape: tuple[int, ...], bounds: tuple[tuple[int, int], ...], cell_size: int
) -> ViewRays:
    """`bounds` has the start and stop of each axis: before Python 3.12, a slice is unhashable."""
    samples = tuple(slice(start + cell_size // 2, stop, cell_size) for start, stop in bounds)
    return ViewRays(camera, shape, samples)
