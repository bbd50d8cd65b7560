"""Each plane's polygon, with its holes.

Run r has two edges: 2r, its left end, is traversed downwards, and 2r + 1, its right end, upwards.
Linking each edge to the next turns the runs into rings, in time linear in the borders' length.
"""

from __future__ import annotations

import numpy as np

from ..core.models.part_geometry import compute_surface_point
from ..numeric.jit import inline, internal_kernel, kernel
from .frame import NONE, IndexedFrame, get_ray, to_index
from .tables import OUTLINE

_TOLERANCE_PX = 1.2  # maximum distance of a polygon from the border
_MIN_AREA_PX = 24.0  # smaller regions and holes are the sensor's speckle
_UNVISITED, _SKIPPED, _OUTLINED = 0, 1, 2  # states of a region


def build_outline_table(frame: IndexedFrame, parts: np.ndarray, selected: np.ndarray) -> np.ndarray:
    """The OUTLINE rows of the parts for which the (part_count,) bool `selected` is set."""
    vertices, regions = _trace_rings(frame, parts, selected)
    # A region's outer ring is traced first, so a stable sort puts its holes directly after it.
    vertices = vertices.take(np.argsort(regions, kind="stable"))
    vertices["ring"][1:] = np.cumsum(np.diff(vertices["ring"]) != 0)
    vertices["ring"][:1] = 0
    return vertices


@inline
def _link_edges(frame: IndexedFrame, selected: np.ndarray, successors: np.ndarray) -> None:
    """Set the edge that follows each edge in its ring, or NONE if its part is not selected."""
    runs = frame.runs
    for index in range(len(runs)):
        is_selected = runs[index].part != NONE and selected[runs[index].part]
        successors[2 * index] = 2 * index + 1 if is_selected else NONE
        successors[2 * index + 1] = 2 * index if is_selected else NONE
    last_above = last_below = NONE
    for pair in range(len(frame.vertical_pairs)):
        above, below = frame.vertical_pairs[pair, 0], frame.vertical_pairs[pair, 1]
        if runs[above].part != runs[below].part or successors[2 * above] == NONE:
            continue
        if above == last_above:  # the region splits into two branches
            successors[2 * last_below + 1] = 2 * below
        elif below == last_below:  # two branches merge
            successors[2 * above] = 2 * last_above + 1
        else:
            successors[2 * above] = 2 * below
        successors[2 * below + 1] = 2 * above + 1
        last_above, last_below = above, below


@kernel
def _trace_rings(
    frame: IndexedFrame, parts: np.ndarray, selected: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The vertices of all rings, and the region of each."""
    edge_count, runs = 2 * len(frame.runs), frame.runs
    successors, corners = np.empty(edge_count, np.int32), np.empty(edge_count + 1, np.int32)
    vertices, regions = np.empty(edge_count, OUTLINE), np.empty(edge_count, np.int32)
    x, y = np.empty(edge_count + 1, np.float32), np.empty(edge_count + 1, np.float32)
    depths, states = np.empty(edge_count, np.float32), np.zeros(frame.region_count, np.int32)
    _link_edges(frame, selected, successors)
    count = 0
    for start in range(edge_count):
        edge, length = start, 0
        while successors[edge] != NONE:
            run, is_right = runs[edge // 2], edge % 2
            column = run.stop - 1 if is_right else run.start
            x[length], y[length] = get_ray(frame, to_index(run.row), to_index(column))
            x[length] += (is_right - 0.5) * frame.pixel_width
            depths[length] = frame.depth[run.row, column]
            successors[edge], edge = NONE, successors[edge]
            length += abs(x[length]) < np.inf  # a distorted pixel can have no ray
        region = runs[start // 2].region
        if not length or states[region] == _SKIPPED:
            continue
        is_hole = states[region] != _UNVISITED
        x[length], y[length] = x[0], y[0]
        area = 0.0
        for index in range(length):
            area += (x[index] + x[index + 1]) * np.float64(y[index + 1] - y[index]) / 2
        if length < 4 or abs(area) < _MIN_AREA_PX * frame.pixel_width**2:
            states[region] = _OUTLINED if is_hole else _SKIPPED
            continue
        states[region], part = _OUTLINED, parts[runs[start // 2].part]
        for corner in range(
            _simplify_ring(x, y, length, _TOLERANCE_PX * frame.pixel_width, corners)
        ):
            index, vertex = corners[corner], vertices[count]
            vertex.x, vertex.y, vertex.z = compute_surface_point(
                part, np.float64(x[index]), np.float64(y[index]), np.float64(depths[index])
            )[0]
            vertex.ring, vertex.id, vertex.hole = start, part.id, is_hole
            regions[count] = region
            count += abs(vertex.z) < np.inf
    return vertices[:count], regions[:count]


@internal_kernel
def _simplify_ring(
    x: np.ndarray, y: np.ndarray, length: int, tolerance: float, corners: np.ndarray
) -> int:
    """The Douglas-Peucker algorithm on a ring whose point `length` repeats point 0.

    Writes the indices of at least three retained points to the front of `corners`, and returns
    their number. The back of `corners` is the stack of pending end points.
    """
    start = count = 0
    top = length
    corners[top] = length
    while top <= length:
        end = corners[top]
        dx, dy = x[end] - x[start], y[end] - y[start]
        scale = np.float32(1) / max(dx * dx + dy * dy, np.float32(1e-20))
        farthest, max_distance = NONE, tolerance**2 if count + length - top >= 2 else -1.0
        for index in range(np.uint64(start + 1), np.uint64(end)):
            px, py = x[index] - x[start], y[index] - y[start]
            fraction = min(max((px * dx + py * dy) * scale, np.float32(0)), np.float32(1))
            distance = (px - fraction * dx) ** 2 + (py - fraction * dy) ** 2
            if distance > max_distance:
                farthest, max_distance = to_index(index), distance
        if farthest != NONE:
            top -= 1
            corners[top] = farthest
        else:
            corners[count] = start
            start, count, top = end, count + 1, top + 1
    return count
