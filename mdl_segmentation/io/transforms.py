"""Rigid transforms as (4, 4) matrices, applied to points and tables."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.spatial.transform import Rotation

_DIRECTION_PREFIXES = ("normal_", "axis_")
_IDENTITY = np.eye(4)


def create_transform(
    rotation: np.ndarray, translation: Sequence[float] | np.ndarray = (0, 0, 0)
) -> np.ndarray:
    """(4, 4) of a (3, 3) rotation that is followed by a translation."""
    transform = _IDENTITY.copy()
    transform[:3, :3], transform[:3, 3] = rotation, translation
    return transform


def stack_columns(table: np.ndarray, prefix: str = "", suffixes: str = "xyz") -> np.ndarray:
    """(rows, len(suffixes)) float64 of columns such as normal_x, normal_y and normal_z."""
    return np.stack([table[prefix + suffix] for suffix in suffixes], -1).astype(np.float64)


def transform_points(points: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """(..., 3) `points` after `transform`, in their own dtype."""
    transform = transform.astype(points.dtype)
    return points @ transform[:3, :3].T + transform[:3, 3]


def transform_table(table: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """A copy of a table with its positions, directions and quaternions transformed.

    These are the columns x, y, z and qx, qy, qz, qw that share a prefix. NaN stays NaN.
    """
    table = table.copy()
    for prefix, suffixes in _list_vector_columns(table.dtype):
        values = stack_columns(table, prefix, suffixes)
        if len(suffixes) == 4:
            values = rotate_quaternions(values, transform[:3, :3])
        elif prefix.endswith(_DIRECTION_PREFIXES):
            values = values @ transform[:3, :3].T
        else:
            values = transform_points(values, transform)
        for suffix, column in zip(suffixes, values.T):
            table[prefix + suffix] = column
    return table


@lru_cache(maxsize=8)
def _list_vector_columns(row_dtype: np.dtype) -> list[tuple[str, str]]:
    """The prefix and the suffixes of each vector and quaternion."""
    names = row_dtype.names or ()
    groups = [
        (name[:-1], "".join(axis for axis in "xyzw" if name[:-1] + axis in names))
        for name in names
        if name.endswith("x")
    ]
    return [(prefix, suffixes) for prefix, suffixes in groups if len(suffixes) >= 3]


def rotate_quaternions(quaternions: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """(n, 4) x, y, z, w after the (3, 3) `rotation`. NaN rows stay NaN."""
    return quaternions @ _build_product_matrix(tuple(rotation.ravel().tolist()))


@lru_cache(maxsize=1)
def _build_product_matrix(rotation: tuple[float, ...]) -> np.ndarray:
    """(4, 4): row i is the product of `rotation` and the i-th unit quaternion.

    The product is linear, so SciPy's overhead arises once for all outputs of a frame.
    """
    x, y, z, w = Rotation.from_matrix(np.reshape(rotation, (3, 3))).as_quat().tolist()
    return np.array([(w, z, -y, -x), (-z, w, x, -y), (y, -x, w, -z), (x, y, z, w)])
