"""The part table: one dtype for Python, topics and files."""

from __future__ import annotations

from enum import IntEnum

import numpy as np


class Kind(IntEnum):
    """The model that describes a part."""

    PLANE = 0
    CYLINDER = 1
    SPHERE = 2
    PATCH = 3
    BLOB = 4
    CONE = 5


def _floats(*names: str) -> list[tuple[str, str]]:
    return [(name, "<f4") for name in names]


# Meters in the optical frame; pixels (column, row, value) where there is no camera.
PART = np.dtype(
    [
        *_floats("x", "y", "z"),  # centroid of the visible surface
        ("id", "<u2"),
        ("parent", "<u2"),  # the part above this one in the scale hierarchy; 0 at the top
        ("kind", "u1"),
        ("level", "u1"),  # the step of the continuation at which the part entered; 0 is first
        ("shape", "u1"),  # a blob's pattern family
        ("overlap", "u1"),  # how the part combines with its parent; 0 is occlusion
        ("pixels", "<u4"),
        ("age", "<u4"),  # frames since the part got its id
        *_floats("normal_x", "normal_y", "normal_z"),  # at the centroid, towards the camera
        *_floats("axis_x", "axis_y", "axis_z"),  # of a cylinder, cone or blob
        *_floats("center_x", "center_y", "center_z"),  # of a sphere, or the midpoint of an axis
        *_floats("radius"),  # of a cone: at its center
        *_floats("rms", "bits_saved", "area"),
        *_floats("box_x", "box_y", "box_z"),  # the oriented box: center,
        *_floats("box_qx", "box_qy", "box_qz", "box_qw"),  # rotation
        *_floats("box_length", "box_width", "box_height"),  # and full sides along its x, y and z
        *_floats("slope", "height"),  # radians from horizontal, and above the ground; need `up`
        *_floats(*(f"c{index}" for index in range(10))),  # the model's coefficients
        *_floats("half_angle"),  # radians, of a cone; its axis points to the apex
    ]
)


def create_blank_parts(count: int) -> np.ndarray:
    """A part table whose integers are 0 and whose floats are NaN."""
    return np.repeat(BLANK, count)


BLANK = np.array(
    [tuple(np.nan if PART[name].kind == "f" else 0 for name in PART.names or ())], PART
)
