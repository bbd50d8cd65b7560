"""The depth image sampled on a coarse grid of cells, and the noise of its level surfaces."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...camera import Camera
from ...numeric.jit import inline, kernel_no_alloc
from ...numeric.simd import WIDTH
from ...numeric.vectors import Vector
from .frame import DepthFrame

PADDING = 2  # empty cells around the image, so that kernels index neighbors without checks
NO_FACET = -1
BLOCK_SIZE = 4  # pixels; the clouds are sampled with at most one point per square block
# Rescaling the frame's noise model to the floor needs this many samples, and has a lower bound.
MIN_NOISE_SAMPLES = 30
MIN_NOISE_SCALE = 0.6

_TARGET_CELL_COUNT = 4800
_MAX_BLOCK_COUNT = 15  # per cell side, so that a row offset within two cells fits 7 bits
_NOISE_CELL_STEP = 5
_NOISE_BIN_COUNT = 400
_NOISE_BIN_WIDTH = 0.05
_SLOPE_TOLERANCE = math.radians(8)  # for the slope between two cells, which is noisy
_NOISE_DEPTHS_M = np.array([1.0, 4.0])
_MIN_RELATIVE_SIGMA = 1e-4
# The upper quartile of |a - 2b + c| for unit normals. The median is 0 for coarsely quantized depth.
_SECOND_DIFFERENCE_QUARTILE = 1.15 * math.sqrt(6)

CELL = np.dtype(
    [
        ("x", "f4"),  # the mean point in the level frame, in meters; NaN if the cell is empty
        ("y", "f4"),
        ("z", "f4"),
        ("inverse_depth", "f4"),
        ("relative_sigma", "f4"),  # standard deviation of the mean depth, divided by the depth
        ("residual", "f4"),  # absolute, against its facet, as a fraction of the depth
        ("facet", "i2"),
        ("is_level", "?"),  # whether the slope to its neighbors could be that of ground
    ],
    align=True,
)


class Grid(NamedTuple):
    """Square cells in row-major order, with PADDING empty cells on every side."""

    cells: np.ndarray  # (row_count * stride,) CELL
    stride: int  # cells per padded row
    cell_size: int  # pixels; a multiple of BLOCK_SIZE
    # (bands + 1, 2, columns) float32 x/z and y/z at the top of each row of cells. Interpolating
    # between them is exact without distortion, and avoids reading a ray per pixel from memory.
    rays: np.ndarray
    rotation: np.ndarray  # 3x3 float32 from the optical frame to the level frame
    pixel_sigma: tuple[float, float]  # a pixel at depth z has the relative sigma [0] + [1] * z
    correlated_cell_count: float  # cells that share one independent sample of the noise


def build_grid(frame: DepthFrame, level_rotation: np.ndarray, max_slope: float) -> Grid:
    """Sample `frame` in cells. `max_slope` is that of the ground, in radians.

    The frame's noise model is rescaled to the level cells, as noise differs between surfaces.
    """
    depth = frame.depth
    block_count = round(math.sqrt(depth.size / _TARGET_CELL_COUNT) / BLOCK_SIZE)
    cell_size = BLOCK_SIZE * min(max(block_count, 1), _MAX_BLOCK_COUNT)
    row_count, stride = (-(-size // cell_size) + 2 * PADDING for size in depth.shape)
    rays, center_rays = _compute_cell_rays(frame.camera, depth.shape, cell_size)
    cells, rotation = np.empty(row_count * stride, CELL), level_rotation.astype(np.float32)
    correlated_cell_count = max(frame.noise.max_correlation_area / cell_size**2, 1.0)
    grid = Grid(
        cells, stride, cell_size, rays, rotation, _linearize_noise(frame), correlated_cell_count
    )
    histogram = np.zeros(_NOISE_BIN_COUNT, np.int32)
    _fill_cells(depth, grid, center_rays, math.tan(max_slope + _SLOPE_TOLERANCE), histogram)
    return grid


@lru_cache(maxsize=2)
def _compute_cell_rays(
    camera: Camera, shape: tuple[int, ...], cell_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return `Grid.rays`, and the (bands, 2, cell columns) rays through the cells' centers."""
    rows, center = np.arange(0, shape[0] + cell_size, cell_size)[:, None], (cell_size - 1) / 2
    edges = camera.rays_at(np.arange(max(shape[1], WIDTH)), rows)
    centers = camera.rays_at(np.arange(0, shape[1], cell_size) + center, rows[:-1] + center)
    edges, centers = (rays.swapaxes(1, 2).astype(np.float32, "C") for rays in (edges, centers))
    return edges, centers


def _linearize_noise(frame: DepthFrame) -> tuple[float, float]:
    """Return the offset and gain of sigma(z) / z as a linear function of z."""
    near_depth, far_depth = _NOISE_DEPTHS_M.tolist()
    near, far = (frame.noise.sigma(_NOISE_DEPTHS_M) / _NOISE_DEPTHS_M).tolist()
    gain = min(max((far - near) / (far_depth - near_depth), 0.0), far / far_depth)
    return max(far - gain * far_depth, _MIN_RELATIVE_SIGMA), gain


@inline
def get_cell_index(grid: Grid, cell_row: int, cell_column: int) -> int:
    """Return the index in `grid.cells` of a cell, counted from the image's top left."""
    return (cell_row + PADDING) * grid.stride + cell_column + PADDING


@inline
def get_cell_origin(grid: Grid, index: Any) -> tuple[int, int]:
    """Return the row and column of the top left pixel of a cell."""
    cell_row = index // grid.stride
    cell_column = index - cell_row * grid.stride
    return (cell_row - PADDING) * grid.cell_size, (cell_column - PADDING) * grid.cell_size


@inline
def get_cell_columns(grid: Grid, word: int) -> tuple[Any, Any]:
    """Return the start and stop of the columns of cells that overlap a word of a bitmap."""
    size = np.uint32(grid.cell_size)
    first, last = np.uint32(WIDTH * word) // size, np.uint32(WIDTH * word + WIDTH - 1) // size
    return np.int64(first), min(np.int64(last) + 1, grid.stride - 2 * PADDING)


@inline
def get_index_range(grid: Grid) -> tuple[int, int]:
    """Return the start and stop of the indices whose neighbors up to PADDING all exist."""
    margin = PADDING * (grid.stride + 1)
    return margin, len(grid.cells) - margin


@inline
def get_neighbors(grid: Grid, index: int) -> tuple[Any, Any, Any, Any]:
    """Return the indices of the cells to the left, to the right, above and below."""
    center = np.int64(index)  # unsigned indices compile without the check for negative ones
    return (
        np.uint32(center - 1),
        np.uint32(center + 1),
        np.uint32(center - grid.stride),
        np.uint32(center + grid.stride),
    )


@inline
def get_point(cell: Any) -> Vector:
    """Return the mean point of a CELL in the level frame."""
    return np.float64(cell.x), np.float64(cell.y), np.float64(cell.z)


@inline
def compute_squared_distance(first: Any, second: Any) -> float:
    """Return the squared horizontal distance between two records with `x` and `y`."""
    dx, dy = first.x - second.x, first.y - second.y
    return dx * dx + dy * dy


@inline
def interpolate_ray(grid: Grid, band: Any, row_offset: Any, column: Any) -> tuple[float, float]:
    """Return x/z and y/z of the pixel `row_offset` rows below the top of a row of cells."""
    top, index = np.uint64(band), np.uint64(column)
    bottom, weight = top + np.uint64(1), np.float32(row_offset) / np.float32(grid.cell_size)
    x, y = grid.rays[top, 0, index], grid.rays[top, 1, index]
    return x + weight * (grid.rays[bottom, 0, index] - x), y + weight * (
        grid.rays[bottom, 1, index] - y
    )


@inline
def rotate_point(rotation: np.ndarray, x: Any, y: Any, z: Any) -> Vector:
    """Multiply (x, y, z) by the first three columns of `rotation`."""
    return (
        rotation[0, 0] * x + rotation[0, 1] * y + rotation[0, 2] * z,
        rotation[1, 0] * x + rotation[1, 1] * y + rotation[1, 2] * z,
        rotation[2, 0] * x + rotation[2, 1] * y + rotation[2, 2] * z,
    )


@kernel_no_alloc
def _fill_cells(
    depth: np.ndarray,
    grid: Grid,
    center_rays: np.ndarray,
    max_gradient: float,
    histogram: np.ndarray,
) -> None:
    cells = grid.cells
    for cell in cells:
        cell.x = cell.y = cell.z = cell.inverse_depth = cell.relative_sigma = np.nan
        cell.residual, cell.facet, cell.is_level = np.inf, NO_FACET, False
    for band in range(len(center_rays)):
        _sample_band(depth, grid, center_rays, band)
    start, stop = get_index_range(grid)
    for index in range(start, stop):
        cells[index].is_level = _is_level_along(cells, index, grid.stride, max_gradient) and (
            _is_level_along(cells, index, 1, max_gradient)
        )
    scale = _estimate_noise_scale(grid, histogram)
    for cell in cells:
        cell.relative_sigma *= scale


@inline
def _sample_band(depth: np.ndarray, grid: Grid, center_rays: np.ndarray, band: int) -> None:
    """Average four pixels of each cell in inverse depth; neighboring pixels share their error."""
    size, first_cell = grid.cell_size, get_cell_index(grid, band, 0)
    near, far = size // 4, size - 1 - size // 4
    upper, lower = np.uint64(band * size + near), np.uint64(band * size + far)
    full_width = depth.shape[1] - far if band * size + far < len(depth) else 0
    for cell_column in range(center_rays.shape[2]):
        cell, left = grid.cells[np.uint64(first_cell + cell_column)], cell_column * size
        z = np.float32(np.nan)
        if left < full_width:
            first, second = np.uint64(left + near), np.uint64(left + far)
            a, b = depth[upper, first], depth[upper, second]
            c, d = depth[lower, first], depth[lower, second]
            z = np.float32(4) * (a * b) * (c * d) / ((a + b) * (c * d) + (c + d) * (a * b))
        if z > 0:
            x, y = center_rays[band, 0, cell_column], center_rays[band, 1, cell_column]
            _set_point(grid, x, y, z, cell)
        else:
            _sample_partial_cell(depth, grid, band, left, cell)


@inline
def _set_point(grid: Grid, ray_x: Any, ray_y: Any, z: Any, cell: Any) -> None:
    cell.x, cell.y, cell.z = rotate_point(grid.rotation, ray_x * z, ray_y * z, z)
    cell.inverse_depth = np.float32(1) / z
    cell.relative_sigma = np.float32(grid.pixel_sigma[0]) + np.float32(grid.pixel_sigma[1]) * z


@inline
def _sample_partial_cell(depth: np.ndarray, grid: Grid, band: int, left: int, cell: Any) -> None:
    """Average the valid ones of the four pixels.

    If all are invalid, as in depth registered to a larger image, search the central rows.
    """
    size, zero = grid.cell_size, np.float32(0)
    near, far = size // 4, size - 1 - size // 4
    sums = zero, zero, zero, zero
    for row_offset, column in ((near, near), (near, far), (far, near), (far, far)):
        sums = _add_pixel(depth, band * size, row_offset, left + column, sums)
    for row_offset in range(size // 2 - 1, size // 2 + 2 if sums[0] == 0 else 0):
        for column in range(size // 2 - 2, size // 2 + 2):
            sums = _add_pixel(depth, band * size, row_offset, left + column, sums)
    count, inverse_sum, row_sum, column_sum = sums
    if count > 0:
        double_column, half = int(2 * column_sum / count + 0.5), np.float32(0.5)
        x0, y0 = interpolate_ray(grid, band, row_sum / count, double_column >> 1)
        x1, y1 = interpolate_ray(grid, band, row_sum / count, (double_column + 1) >> 1)
        _set_point(grid, (x0 + x1) * half, (y0 + y1) * half, count / inverse_sum, cell)


@inline
def _add_pixel(depth: np.ndarray, top: int, row_offset: int, column: int, sums: Any) -> Any:
    """Add a valid pixel to the count and the sums of inverse depth, row offset and column."""
    if top + row_offset >= depth.shape[0] or column >= depth.shape[1]:
        return sums
    z, one = depth[np.uint64(top + row_offset), np.uint64(column)], np.float32(1)
    if not z > 0:
        return sums
    return (
        sums[0] + one,
        sums[1] + one / z,
        sums[2] + np.float32(row_offset),
        sums[3] + np.float32(column),
    )


@inline
def _estimate_noise_scale(grid: Grid, histogram: np.ndarray) -> float:
    """Return the factor that fits `relative_sigma` to the level cells.

    Inverse depth is linear on a plane, so its second differences there are noise.
    """
    cells, count = grid.cells, 0
    start, stop = get_index_range(grid)
    for index in range(start, stop, _NOISE_CELL_STEP):
        cell = cells[index]
        for step in (PADDING, PADDING * grid.stride):
            before, after = cells[index - step], cells[index + step]
            if cell.is_level & before.is_level & after.is_level:
                curvature = (before.inverse_depth + after.inverse_depth) / cell.inverse_depth - 2
                scale = abs(curvature) / (cell.relative_sigma * _SECOND_DIFFERENCE_QUARTILE)
                histogram[int(min(scale / _NOISE_BIN_WIDTH, _NOISE_BIN_COUNT - 1))] += 1
                count += 1
    if count < MIN_NOISE_SAMPLES:
        return 1.0
    bin_count = total = 0
    while 4 * total < 3 * count:
        total, bin_count = total + histogram[bin_count], bin_count + 1
    return max((bin_count - 0.5) * _NOISE_BIN_WIDTH, MIN_NOISE_SCALE)


@inline
def _is_level_along(cells: np.ndarray, index: int, step: int, max_gradient: float) -> bool:
    cell = cells[np.uint64(index)]
    before, after = cells[np.uint64(index - step)], cells[np.uint64(index + step)]
    before = before if before.inverse_depth > 0 else cell
    after = after if after.inverse_depth > 0 else cell
    rise = abs(after.z - before.z) - np.float32(3) * abs(cell.z) * cell.relative_sigma
    return rise * abs(rise) < np.float32(max_gradient**2) * compute_squared_distance(after, before)
