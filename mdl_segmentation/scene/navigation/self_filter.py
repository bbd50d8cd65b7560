"""The pixels whose points lie inside the robot's own body."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ...camera import Camera
from ...numeric.jit import kernel_no_alloc

_EDGE_ANGLE = math.radians(0.4)


def parse_boxes(values: Sequence[float]) -> np.ndarray:
    """Return `self_filter_boxes` as (box_count, 2, 3) minimum and maximum corners."""
    return np.sort(np.reshape(values, (-1, 2, 3)), axis=1)


def compute_box_mask(
    depth: np.ndarray, camera: Camera, base_pose: np.ndarray, boxes: np.ndarray
) -> np.ndarray:
    """Return a bool image: whether each pixel lies in one of the base frame's `boxes`.

    The mask is dilated to include the flying pixels between the body and its background.
    """
    import cv2  # deferred: slow to import, and few cameras see the robot

    mask = np.zeros(depth.shape, bool)
    rotation, rays = base_pose[:3, :3].astype(np.float32), camera.rays(depth.shape)
    for corners in (boxes - base_pose[:3, 3]).astype(np.float32):
        max_depth = (corners * rotation[:, 2]).max(axis=0).sum()
        _mark_box(depth, rays, rotation, corners, max_depth, mask)
    size = 2 * math.ceil(_EDGE_ANGLE * camera.fx) + 1
    kernel = np.ones((size, size), np.uint8)
    return cv2.dilate(mask.view(np.uint8), kernel).view(bool) if mask.any() else mask


@kernel_no_alloc
def _mark_box(
    depth: np.ndarray,
    rays: np.ndarray,
    rotation: np.ndarray,
    corners: np.ndarray,
    max_depth: float,
    mask: np.ndarray,
) -> None:
    for row in range(depth.shape[0]):
        near_count = 0
        for column in range(depth.shape[1]):
            near_count += depth[row, column] <= max_depth
        for column in range(depth.shape[1] if near_count else 0):
            x, y, z = rays[row, column, 0], rays[row, column, 1], depth[row, column]
            is_inside = True
            for axis in range(3):
                coordinate = z * (rotation[axis, 0] * x + rotation[axis, 1] * y + rotation[axis, 2])
                is_inside &= (coordinate >= corners[0, axis]) & (coordinate <= corners[1, axis])
            mask[row, column] |= is_inside
