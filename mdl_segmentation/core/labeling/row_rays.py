"""A camera's rays row by row. Without distortion they fit the CPU's cache, unlike `Camera.rays`."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...camera import Camera
from ...numeric.jit import inline


class RowRays(NamedTuple):
    """float32 x/z and y/z. Without distortion all rows share row 0 of `x` and of `y`."""

    x: np.ndarray  # (1 or rows, columns)
    y: np.ndarray  # (1 or rows, columns), without `y_offsets`
    y_offsets: np.ndarray  # (rows,)


@lru_cache(maxsize=2)
def compute_row_rays(camera: Camera, shape: tuple[int, ...]) -> RowRays:
    """Return the rays of an image of (rows, columns)."""
    rays = camera.rays(shape)
    if camera.distortion or not rays.size:
        return RowRays(rays[..., 0].copy(), rays[..., 1].copy(), np.zeros(shape[0], np.float32))
    return RowRays(rays[:1, :, 0].copy(), np.zeros((1, shape[1]), np.float32), rays[:, 0, 1].copy())


@inline
def get_row_ray(rays: RowRays, row: int, column: int) -> tuple[float, float]:
    """Return x/z and y/z of a pixel. A loop over `column` vectorizes."""
    index = np.uint64(min(row, len(rays.x) - 1)), np.uint64(column)
    return rays.x[index], rays.y[index] + rays.y_offsets[row]
