"""Cells: square blocks of pixels with their own planes and moments, and their adjacency.

The search runs on cells instead of pixels. A wall takes few cells, and an edge many small ones.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...numeric.jit import inline, inline_finite, internal_kernel, kernel
from ...numeric.least_squares import MOMENT_COUNT, SAMPLE_COUNT, TERM_COUNT, get_moment_index
from ...numeric.simd import TILE
from .pyramid import PlaneFit
from .tiles import Tiles, get_ray

NONE = -1

Position = tuple[int, int, int]  # the row, column and size of a square, in base cells

CELL = np.dtype(
    [
        *((name, "f8") for name in ("x", "y", "w")),  # the mean ray and value
        *((name, "f8") for name in ("slope_x", "slope_y")),  # of the cell's own plane
        *((name, "f8") for name in ("xx", "xy", "yy")),  # covariance of the rays
        ("mse", "f8"),  # mean squared residual about that plane
        ("precision", "f8"),  # 1 / σ²
        ("pixel_count", "f8"),
        *((name, "i2") for name in ("row", "column", "size")),  # in base cells
        ("track", "i2"),  # the previous frame's part at its center, or NONE
    ],
    align=True,
)

# Two cells that touch along `length` base cells.
EDGE = np.dtype([("first", "u4"), ("second", "u4"), ("length", "i4")])


class Cells(NamedTuple):
    """Cells and their adjacency.

    Indices are unsigned where possible, since Numba checks each signed index for wraparound.
    """

    table: np.ndarray  # CELL
    moments: np.ndarray  # (cell_count, MOMENT_COUNT): 1, x, y, x², xy, y² against w, over σ²
    edges: np.ndarray  # EDGE: each adjacent pair once
    grid: np.ndarray  # int32 per base cell, and a last row and column: its cell, or NONE
    # After `link_cells`, cell m touches `neighbors[start[m]:start[m + 1]]` along `contact_lengths`.
    start: np.ndarray
    neighbors: np.ndarray
    contact_lengths: np.ndarray


def allocate_cells(tiles: Tiles) -> Cells:
    """Buffers with capacity for one cell per base cell."""
    rows, columns = (TILE * length // tiles.base_size for length in tiles.rays.shape)
    capacity = rows * columns
    return Cells(
        np.empty(capacity, CELL),
        np.empty((capacity, MOMENT_COUNT)),
        np.empty(2 * capacity + 1, EDGE),
        np.empty((rows + 1, columns + 1), np.int32),
        np.empty(capacity + 2, np.uint32),
        np.empty(4 * capacity, np.uint32),
        np.empty(4 * capacity, np.int32),
    )


@kernel
def connect_cells(buffers: Cells, count: int) -> Cells:
    """The first `count` cells of `buffers`, with their edges."""
    table, moments, edges, grid, start, neighbors, contact_lengths = buffers
    edge_count = _list_edges(buffers, count)
    return Cells(
        table[:count], moments, edges[:edge_count], grid, start, neighbors, contact_lengths
    )


@internal_kernel
def _list_edges(buffers: Cells, count: int) -> int:
    """Returns the number of edges. Branchless, as a branch is unpredictable."""
    table, edge_count = buffers.table, 0
    for index in range(count):
        top, left, size = get_position(table[index])
        bottom, right = top + size, left + size
        for row, column in ((top - 1, left), (top, left - 1), (top, right), (bottom, left)):
            neighbor, edge = buffers.grid[row, column], buffers.edges[np.uint32(edge_count)]
            edge.first, edge.second, edge.length = index, neighbor, size
            # The smaller cell lists an edge, or the later of two equal ones.
            is_listed = table[np.uint32(max(neighbor, 0))].size + (neighbor < index) > size
            edge_count += (neighbor != NONE) & is_listed
    return edge_count


@inline
def get_position(cell: Any) -> tuple[Any, Any, Any]:
    """The row, column and size of a CELL, widened to int64."""
    return np.int64(cell.row), np.int64(cell.column), np.int64(cell.size)


@inline
def add_cell(
    buffers: Cells,
    index: int,
    position: Position,
    plane: PlaneFit,
    precision: float,
    track: int,
    rays: np.ndarray,
) -> None:
    """Fill cell `index` of `buffers`. The arguments are the fields of a CELL."""
    cell, (top, left, size) = buffers.table[np.uint32(index)], position
    cell.row, cell.column, cell.size = position
    cell.precision, cell.track = precision, track
    _set_plane(cell, plane, rays)
    _set_moments(buffers.moments[np.uint32(index)], cell)
    for row in range(top, top + size):
        for column in range(left, left + size):
            buffers.grid[np.uint32(row), np.uint32(column)] = index


@inline
def _set_plane(cell: Any, plane: PlaneFit, rays: np.ndarray) -> None:
    """Convert from pixel coordinates to rays, with the lens's Jacobian at the block's centroid."""
    ray = rays[np.uint32(int(plane.v) // TILE), np.uint32(int(plane.u) // TILE)]
    cell.x, cell.y = get_ray(rays, plane.u, plane.v)
    cell.w, cell.pixel_count, cell.mse = plane.w, plane.pixel_count, plane.mse
    inverse = 1 / (ray.x_u * ray.y_v - ray.x_v * ray.y_u)
    cell.slope_x = (plane.slope_u * ray.y_v - plane.slope_v * ray.y_u) * inverse
    cell.slope_y = (plane.slope_v * ray.x_u - plane.slope_u * ray.x_v) * inverse
    xu, xv = ray.x_u * plane.uu + ray.x_v * plane.uv, ray.x_u * plane.uv + ray.x_v * plane.vv
    yu, yv = ray.y_u * plane.uu + ray.y_v * plane.uv, ray.y_u * plane.uv + ray.y_v * plane.vv
    cell.xx, cell.xy = xu * ray.x_u + xv * ray.x_v, xu * ray.y_u + xv * ray.y_v
    cell.yy = yu * ray.y_u + yv * ray.y_v


@inline_finite
def _set_moments(moments: np.ndarray, cell: Any) -> None:
    """A cell is three equations: one for its mean value, and two for its slopes."""
    x, y, weight = cell.x, cell.y, cell.pixel_count * cell.precision
    mean = (1.0, x, y, x * x + cell.xx, x * y + cell.xy, y * y + cell.yy, cell.w)
    d_dx = (0.0, 1.0, 0.0, 2 * x, y, 0.0, cell.slope_x)
    d_dy = (0.0, 0.0, 1.0, 0.0, x, 2 * y, cell.slope_y)
    for row in range(TERM_COUNT + 1):
        by_mean = weight * mean[row]
        by_x = weight * (cell.xx * d_dx[row] + cell.xy * d_dy[row])
        by_y = weight * (cell.xy * d_dx[row] + cell.yy * d_dy[row])
        for column in range(row + 1):
            product = by_mean * mean[column] + by_x * d_dx[column] + by_y * d_dy[column]
            moments[get_moment_index(row, column)] = product
    moments[get_moment_index(TERM_COUNT, TERM_COUNT)] += weight * cell.mse
    for index in range(SAMPLE_COUNT, MOMENT_COUNT):
        moments[index] = 0
    moments[SAMPLE_COUNT] = cell.pixel_count
