"""The tables of a scene: one dtype each for Python, topics and files. Meters, optical frame."""

from __future__ import annotations

from enum import IntEnum

import numpy as np

LISTED_PARTS = 8


class Join(IntEnum):
    """How two neighboring parts meet."""

    CONVEX = 0
    CONCAVE = 1
    SMOOTH = 2
    OCCLUDES = 3  # the first part lies in front of the second
    ADJACENT = 4  # in an image or a silhouette, which do not tell how


class Solid(IntEnum):
    """The solid that describes an object in the fewest bits."""

    OTHER = 0  # none of these: the row gives a bounding box
    BOX = 1
    CYLINDER = 2
    SPHERE = 3
    CONE = 4  # truncated, unless one of its radii is 0


def _floats(names: str) -> list[tuple[str, str]]:
    return [(name, "<f4") for name in names.split()]


RELATION = np.dtype(
    [
        *_floats("x y z"),  # the mean of the common border
        ("first", "<u2"),  # part ids
        ("second", "<u2"),
        ("join", "<u4"),
        ("pixels", "<u4"),  # the length of the border
        *_floats("angle"),  # radians between the two normals; negative where concave
        *_floats("gap"),  # in depth, across the border
    ]
)

OBJECT = np.dtype(
    [
        *_floats("x y z"),  # the oriented box: center,
        *_floats("qx qy qz qw"),  # rotation, with z along a solid's axis or else upwards,
        *_floats("length width height"),  # and full sides along its x, y and z
        ("pixels", "<u4"),
        ("id", "<u2"),
        ("part_count", "<u2"),
        *((f"part_{index}", "<u2") for index in range(LISTED_PARTS)),  # largest first, then 0
        ("support", "<u2"),  # the part that it rests on; 0 if none is seen
        ("support_object", "<u2"),  # the object of that part; 0 for the background
        *_floats("support_x support_y support_z"),  # the centroid of that part
        *_floats("support_normal_x support_normal_y support_normal_z"),  # towards the object
        *_floats("support_length support_width"),
        ("solid", "u1"),
        # 1 if both ends of the side were observed; 0 if one is inferred
        *((f"{side}_seen", "u1") for side in ("length", "width", "height")),
        *_floats("bottom_radius top_radius"),  # of a cylinder, sphere or cone, at -z and +z
        *_floats("rms"),  # distance of the object's points from the solid's surface
        *_floats("inlier_fraction"),  # of its points, those that the solid explains
        ("instance", "<u4"),  # its value in `instance_labels`, or 0
    ]
)

# One row per vertex. A ring's vertices are consecutive, and its last joins its first.
OUTLINE = np.dtype(
    [
        *_floats("x y z"),
        ("ring", "<u4"),  # counts from 0 through the table
        ("id", "<u2"),  # the plane's part id
        ("hole", "<u2"),  # 1 for a ring that is cut out of the last ring before it with 0
    ]
)
