"""The camera's motion between two frames."""

from __future__ import annotations

import numpy as np

from ..numeric.jit import inline
from ..numeric.vectors import Vector, add_scaled

_IDENTITY = np.eye(4)


def compute_motion(source_pose: np.ndarray | None, target_pose: np.ndarray | None) -> np.ndarray:
    """The 4x4 transform between two optical frames with these poses; identity if one is None."""
    if source_pose is None or target_pose is None:
        return _IDENTITY
    return np.linalg.solve(target_pose, source_pose)


@inline
def rotate_vector(transform: np.ndarray, vector: Vector) -> Vector:
    """`vector` under the rotation of a 4x4 `transform`."""
    x, y, z = vector[0], vector[1], vector[2]
    return (
        transform[0, 0] * x + transform[0, 1] * y + transform[0, 2] * z,
        transform[1, 0] * x + transform[1, 1] * y + transform[1, 2] * z,
        transform[2, 0] * x + transform[2, 1] * y + transform[2, 2] * z,
    )


@inline
def transform_point(transform: np.ndarray, point: Vector) -> Vector:
    """`point` under a 4x4 rigid `transform`."""
    translation = transform[0, 3], transform[1, 3], transform[2, 3]
    return add_scaled(rotate_vector(transform, point), translation, 1.0)
