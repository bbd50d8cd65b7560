"""A result's pixels as the rows of a point cloud."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...camera import Camera
from ...core.labeling.row_rays import RowRays, compute_row_rays, get_row_ray
from ...numeric.jit import kernel_no_alloc
from ...visualization.palette import PACKED_PALETTE
from ..transforms import transform_points

if TYPE_CHECKING:
    from ...result import Result

POINT = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4")])
# PCL's PointXYZRGBL. By its convention the color's bytes are declared to be a float.
LABELED_POINT = np.dtype([*POINT.descr, ("rgb", "<f4"), ("label", "<u4")])

_COLORS = PACKED_PALETTE.view("<f4")
_IDENTITY = np.eye(4, dtype=np.float32)


def build_labeled_points(result: Result, transform: np.ndarray | None = None) -> np.ndarray:
    """(rows, columns) LABELED_POINT, NaN where depth is invalid; (1, 0) without a camera.

    `transform` is (4, 4), from the optical frame to the frame of the points.
    """
    if result.camera is None or result.depth is None:
        return np.empty((1, 0), LABELED_POINT)
    return _build_cloud(result.depth, result.camera, result.labels, transform)


def _build_cloud(
    depth: np.ndarray, camera: Camera, labels: np.ndarray, transform: np.ndarray | None
) -> np.ndarray:
    cloud, rays = np.empty(labels.shape, LABELED_POINT), compute_row_rays(camera, labels.shape)
    matrix = _IDENTITY if transform is None else transform.astype(np.float32, order="C")
    planar = np.empty((3, labels.shape[1]), np.float32)  # the x, y and z of one row
    _fill_cloud(np.ascontiguousarray(depth), rays, labels.ravel(), _COLORS, matrix, planar, cloud)
    return cloud


def to_point_table(points: np.ndarray, transform: np.ndarray | None = None) -> np.ndarray:
    """(n,) POINT of (n, 3) `points`, after the (4, 4) `transform`."""
    points = points if transform is None else transform_points(points, transform)
    return np.ascontiguousarray(points, "<f4").view(POINT)[..., 0]


def compile_clouds() -> None:
    """Compile the kernel of this module."""
    _build_cloud(np.ones((1, 1), np.float32), Camera(1, 1, 0, 0), np.zeros((1, 1), np.uint16), None)


@kernel_no_alloc
def _fill_cloud(
    depth: np.ndarray,
    rays: RowRays,
    labels: np.ndarray,
    colors: np.ndarray,
    transform: np.ndarray,
    planar: np.ndarray,
    cloud: np.ndarray,
) -> None:
    (xx, xy, xz, x0), (yx, yy, yz, y0), (zx, zy, zz, z0) = transform[0], transform[1], transform[2]
    rows, columns = cloud.shape
    for row in range(rows):
        # The arithmetic has a loop of its own, because one that stores records does not vectorize.
        for column in range(columns):
            (x, y), z = get_row_ray(rays, row, column), depth[row, column]
            planar[0, column] = (xx * x + xy * y + xz) * z + x0
            planar[1, column] = (yx * x + yy * y + yz) * z + y0
            planar[2, column] = (zx * x + zy * y + zz) * z + z0
        points, row_labels = cloud[row], labels[row * columns :]
        for column in range(columns):
            point, label = points[column], row_labels[column]
            point.x, point.y, point.z = planar[0, column], planar[1, column], planar[2, column]
            point.rgb, point.label = colors[label], label
