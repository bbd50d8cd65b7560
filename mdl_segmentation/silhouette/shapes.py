"""The shapes of a silhouette's parts, and the record that holds one pattern."""

from __future__ import annotations

from enum import IntEnum
from typing import Any

import numpy as np


class Shape(IntEnum):
    """The `shape` column of a blob."""

    ELLIPSE = 1
    BOX = 2
    TAPER = 3
    JOINED = 4  # several patterns; the table gives the ellipse with their second moments


# Cell (row, column) is the unit square from (x, y) = (column, row).
PATTERN = np.dtype(
    [
        ("x", "f8"),
        ("y", "f8"),
        ("axis_x", "f8"),  # a unit vector, towards a taper's narrow end
        ("axis_y", "f8"),
        ("half_length", "f8"),
        ("half_width", "f8"),  # at the center
        ("taper", "f8"),  # the ends are 1 + taper and 1 - taper times as wide as the center
        ("shape", "i8"),
    ]
)
_RAW = np.dtype((np.void, PATTERN.itemsize))
MIN_TAPER = 0.2  # a pattern with less is described as a box


def concatenate_patterns(*groups: np.ndarray) -> np.ndarray:
    """Concatenate PATTERN arrays, as bytes because NumPy is slow to compare record dtypes."""
    return np.concatenate([group.view(_RAW) for group in groups]).view(PATTERN)


def get_taper_corners(part: Any) -> np.ndarray:
    """(8, 3) corners of a taper's volume in the frame of its box; x changes slowest, z fastest."""
    corners = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5
    corners[4:, 1:] *= (1 - part["c5"]) / (1 + part["c5"])
    return corners * [part["box_length"], part["box_width"], part["box_height"]]
