"""Separates an object from the one that it stands on, where one part spans their flush sides."""

from __future__ import annotations

import math

import numpy as np

from ...core.models.part_geometry import get_centroid, get_normal
from ...numeric.jit import kernel
from ...numeric.vectors import Vector, add_scaled, dot
from ..frame import NONE, IndexedFrame, get_measured_point, project_point, to_index
from ..relations import get_border_side

_MIN_LEVEL_COSINE = math.cos(math.radians(35))  # a sensor blurs a narrow ledge into the wall
_MIN_EDGE_LENGTH = 0.35  # relative to the side of a square with the ledge's area
_PROBE_DISTANCE = 0.6  # below a ledge's centroid, as a fraction of its length
_MIN_LAYER_FRACTION = 0.15  # of a group's pixels, both above and below its ledge


@kernel
def split_stacks(
    frame: IndexedFrame,
    regions: np.ndarray,
    tolerances: np.ndarray,
    borders: np.ndarray,
    region_objects: np.ndarray,
    up: Vector,
    run_objects: np.ndarray,
    object_count: int,
) -> int:
    """Cut each object at its ledge, in `run_objects`. Returns the new number of objects.

    A ledge is a roughly level region with a convex edge to an object, well below that one's top and
    well above its bottom: the visible rest of the lower object's top. A seat is no ledge, since the
    sensor measures free space below it. Nor are shoulders, since no region spans their level. The
    runs below a ledge join the ledge's object.
    """
    tops = np.empty(object_count + 1)  # NONE indexes the last entry
    for owner in range(len(tops)):
        tops[owner] = -np.inf
    for index in range(len(regions)):
        owner = region_objects[index]
        tops[owner] = max(tops[owner], dot(get_centroid(regions[index]), up))
    ledges, ledge_count = np.zeros(object_count, np.int32), 0  # region indices plus 1
    for entry in range(2 * len(borders)):
        index, wall, _ = get_border_side(borders, entry)
        region, owner = regions[index], region_objects[wall]
        if (
            min(owner, region_objects[index]) != NONE
            and borders[entry // 2].convex > _MIN_EDGE_LENGTH * math.sqrt(region.pixels)
            and dot(get_normal(region), up) > _MIN_LEVEL_COSINE
            and tops[owner] - dot(get_centroid(region), up) > 3 * tolerances[index]
            and (not ledges[owner] or region.pixels > regions[ledges[owner] - 1].pixels)
        ):
            inner = add_scaled(get_centroid(region), up, -_PROBE_DISTANCE * region.box_length)
            row, column = project_point(frame, inner)
            if not frame.depth[row, column] > inner[2] + tolerances[index]:
                ledges[owner], ledge_count = index + 1, ledge_count + 1
    if not ledge_count:
        return object_count

    is_above = np.zeros(len(frame.runs), np.int32)
    pixel_counts = np.zeros((object_count, 3))  # near the ledge's level, below it and above it
    region_counts = np.zeros((len(regions), 3))
    for index in range(len(frame.runs)):
        run, owner = frame.runs[index], run_objects[index]
        if owner != NONE and ledges[owner]:
            ledge = ledges[owner] - 1
            point = get_measured_point(frame, to_index(run.row), (run.start + run.stop) // 2)
            height = dot(point, up) - dot(get_centroid(regions[ledge]), up)
            is_above[index] = run.region != ledge and height > tolerances[ledge] / 2
            layer = (1 + (height > 0)) * (abs(height) > 2 * tolerances[ledge])
            pixel_counts[owner, layer] += run.stop - run.start
            region_counts[run.region, layer] += run.stop - run.start
    flush_counts = np.zeros(object_count + 1, np.int32)  # of the regions that span the ledge
    for index in range(len(regions)):
        below, above = region_counts[index, 1], region_counts[index, 2]
        flush_counts[region_objects[index]] += min(below, above) > 0
    new_objects = np.empty(2 * object_count, np.int32)  # of each one's lower and upper runs
    count = object_count
    for owner in range(object_count):
        level, below, above = pixel_counts[owner, 0], pixel_counts[owner, 1], pixel_counts[owner, 2]
        is_stack = min(below, above) > _MIN_LAYER_FRACTION * (level + below + above)
        is_stack &= flush_counts[owner] > 0
        lower = region_objects[ledges[owner] - 1] if is_stack else owner
        is_new = is_stack and lower == owner
        new_objects[2 * owner], new_objects[2 * owner + 1] = lower, count if is_new else owner
        count += is_new
    for index in range(len(frame.runs)):
        if run_objects[index] != NONE:
            run_objects[index] = new_objects[2 * run_objects[index] + is_above[index]]
    return count
