"""A label image as runs along its rows, so that later stages cost per border and not per pixel."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ..camera import Camera
from ..numeric.jit import inline, internal_kernel, kernel_no_alloc
from ..numeric.run_lengths import count_runs, list_run_stops
from ..numeric.union_find import find_root
from ..numeric.vectors import Vector

NONE = -1  # as the index of a part, a region or an object
to_index: Any = np.int64  # one integer type for arguments, so that Numba compiles a callee once

RUN = np.dtype(
    [
        ("row", "i4"),
        ("start", "i4"),
        ("stop", "i4"),  # one past the last column
        ("part", "i4"),  # row of the part table, or NONE
        ("region", "i4"),  # index of its 4-connected component of that part, or NONE
    ]
)


class IndexedFrame(NamedTuple):
    """A segmented frame, as the kernels of this package read it."""

    runs: np.ndarray  # dtype RUN, in raster order; they cover the image
    row_starts: np.ndarray  # (rows + 1,) int32 index of each row's first run
    vertical_pairs: np.ndarray  # (pairs, 2) int32: each run with each that it touches below
    region_count: int
    labels: np.ndarray  # (rows, columns) uint16
    depth: np.ndarray  # (rows, columns) float32 meters; NaN where invalid
    rays: np.ndarray  # (rows, columns, 3) float32
    is_distorted: bool
    first_ray: tuple[float, float]  # of pixel (0, 0), without distortion
    pixel_width: float  # at depth 1
    pixel_height: float


def index_frame(
    labels: np.ndarray, ids: np.ndarray, depth: np.ndarray, camera: Camera
) -> IndexedFrame:
    """Index a (rows, columns) image of `labels` whose part in row n has the label `ids[n]`."""
    labels, depth = view_read_only(labels, np.uint16), view_read_only(depth, np.float32)
    run_count = count_runs(labels)
    part_indices = np.full(np.iinfo(np.uint16).max + 1, NONE, np.int32)
    part_indices[ids] = np.arange(len(ids))
    runs, row_starts = np.empty(run_count, RUN), np.empty(len(labels) + 1, np.int32)
    pairs, parents = np.empty((2 * run_count, 2), np.int32), np.empty(run_count, np.int32)
    pair_count, region_count = _index_runs(labels, part_indices, runs, row_starts, pairs, parents)
    return IndexedFrame(
        runs,
        row_starts,
        pairs[:pair_count],
        region_count,
        labels,
        depth,
        camera.rays(labels.shape),
        bool(camera.distortion),
        (-camera.cx / camera.fx, -camera.cy / camera.fy),
        1 / camera.fx,
        1 / camera.fy,
    )


@inline
def get_ray(frame: IndexedFrame, row: int, column: int) -> tuple[float, float]:
    """x/z and y/z of a pixel's ray. Computing them is faster than loading them."""
    if frame.is_distorted:
        return np.float64(frame.rays[row, column, 0]), np.float64(frame.rays[row, column, 1])
    x, y = frame.first_ray
    return x + column * frame.pixel_width, y + row * frame.pixel_height


@inline
def get_measured_point(frame: IndexedFrame, row: int, column: int) -> Vector:
    """The point that the sensor measured at a pixel; NaN if the pixel is invalid."""
    x, y = get_ray(frame, row, column)
    z = np.float64(frame.depth[row, column])
    return x * z, y * z, z


@inline
def is_in_image(frame: IndexedFrame, row: int, column: int) -> bool:
    """Whether the image has this pixel."""
    rows, columns = frame.labels.shape
    return (row >= 0) & (row < rows) & (column >= 0) & (column < columns)


@internal_kernel
def find_run(frame: IndexedFrame, row: int, column: int) -> int:
    """The index of the run that contains a pixel."""
    low, high = to_index(frame.row_starts[row]), to_index(frame.row_starts[row + 1] - 1)
    while low < high:
        middle = (low + high) >> 1
        if frame.runs[middle].stop <= column:
            low = middle + 1
        else:
            high = middle
    return low


@internal_kernel
def project_point(frame: IndexedFrame, point: Vector) -> tuple[int, int]:
    """The row and column of the pixel closest to `point`, found iteratively under distortion."""
    rows, columns = frame.labels.shape
    row, column = rows // 2, columns // 2
    for _ in range(4 if frame.is_distorted else 1):
        x, y = get_ray(frame, row, column)
        column_offset = (point[0] / point[2] - x) / frame.pixel_width
        row_offset = (point[1] / point[2] - y) / frame.pixel_height
        if abs(column_offset) + abs(row_offset) < math.inf:
            column = int(min(max(column + column_offset + 0.5, 0.0), columns - 1.0))
            row = int(min(max(row + row_offset + 0.5, 0.0), rows - 1.0))
    return row, column


def view_read_only(image: np.ndarray, dtype: type) -> np.ndarray:
    """`image` in one layout: Numba would compile each kernel again for any other."""
    image = np.ascontiguousarray(image, dtype).view()
    image.flags.writeable = False
    return image


@kernel_no_alloc
def _index_runs(
    labels: np.ndarray,
    part_indices: np.ndarray,
    runs: np.ndarray,
    row_starts: np.ndarray,
    pairs: np.ndarray,
    parents: np.ndarray,
) -> tuple[int, int]:
    """Fill `runs`, `row_starts` and `pairs`. Returns the number of pairs and of regions."""
    if not labels.size:
        return 0, 0
    _find_runs(labels, part_indices, runs, row_starts, parents)
    for index in range(len(runs)):
        parents[index] = index
    pair_count, above, below = 0, 0, to_index(row_starts[1])
    while below < len(runs):
        upper, lower = runs[above], runs[below]
        pairs[pair_count, 0], pairs[pair_count, 1] = above, below
        if (upper.part == lower.part) & (upper.part != NONE):
            first, second = find_root(parents, above), find_root(parents, below)
            parents[max(first, second)] = min(first, second)
        pair_count += 1
        above, below = above + (upper.stop <= lower.stop), below + (lower.stop <= upper.stop)
    region_count = 0
    for index in range(len(runs)):
        if runs[index].part == NONE:
            runs[index].region = NONE
        elif parents[index] == index:
            runs[index].region, region_count = region_count, region_count + 1
        else:
            runs[index].region = runs[parents[index]].region  # a parent precedes its children
    return pair_count, region_count


@inline
def _find_runs(
    labels: np.ndarray,
    part_indices: np.ndarray,
    runs: np.ndarray,
    row_starts: np.ndarray,
    stops: np.ndarray,
) -> None:
    """`stops` is scratch space."""
    count = 0
    for row in range(len(labels)):
        row_starts[row], start = count, 0
        for stop in stops[: list_run_stops(labels, row, stops)]:
            run: Any = runs[np.uint64(count)]
            run.row, run.start, run.stop = row, start, stop
            run.part, start, count = part_indices[labels[row, np.uint64(start)]], stop, count + 1
    row_starts[len(labels)] = count
