"""The choice of cells: the largest square blocks that are planar to within the noise."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...numeric.jit import inline, kernel, stack_record
from ...numeric.simd import TILE, count_bits
from .cells import NONE, Cells, Position, add_cell, connect_cells
from .label_map import get_label
from .noise import NoiseModel, compute_sensor_variance
from .pyramid import BLOCK, PlaneFit, Pyramid, fit_block, get_unlabeled, sum_block
from .tiles import LEVEL_COUNT, Tiles, get_pixel_size

# Limits of a cell's MSE, over the variance that noise gives a block of its size.
_MAX_LARGE_MSE = 1.3
_MAX_INTERIOR_MSE = 6.0  # for a large block that lay within one part in the previous frame
_MAX_SMALL_MSE = 5.0  # for the smallest block of a search, which has no subdivision to fall back on
_MIN_SMALL_LIMIT = 0.29  # σ²: where fine noise is low, a small block may still be this curved
_MIN_FILL = 0.43  # fraction of a cell's pixels that are valid
_LATERAL_SIGMA = 0.72  # px: the error in the direction that a pixel measures
_MAX_SLOPE = 6.0  # tangent of incidence, beyond which a slope is more likely a discontinuity

_BLOCK_INDEX = np.dtype([("row", "u4"), ("column", "u4")])  # within a level of the pyramid


@kernel
def find_coarse_cells(
    tiles: Tiles, pyramid: Pyramid, noise: NoiseModel, old_labels: np.ndarray, buffers: Cells
) -> Cells:
    """The planar blocks of the pyramid, largest first, in `buffers`.

    `old_labels` is the previous frame's label map, or is empty.
    """
    buffers.grid[:] = NONE
    queue = np.empty(2 * pyramid[0].size, _BLOCK_INDEX)  # the blocks that no larger cell covers
    start, end, count = 0, pyramid[-1].size, 0
    for index, item in enumerate(queue[:end]):
        item.row, item.column = divmod(index, pyramid[-1].shape[1])
    for level in range(LEVEL_COUNT - 1, 0, -1):
        blocks, size, items, start = pyramid[level - 1], 1 << level, queue[start:end], end
        variance = noise.block_variances[level]
        limits = _MAX_LARGE_MSE * variance, _MAX_INTERIOR_MSE * variance
        if level == 1:
            limits = max(_MAX_SMALL_MSE * variance, _MIN_SMALL_LIMIT), 0.0
        for item in items:
            block = blocks[item.row, item.column]
            position = size * item.row, size * item.column, size
            if _add_if_planar(tiles, noise, old_labels, block, position, limits, buffers, count):
                count += 1
            elif level > 1 and block.n:
                for corner in range(4):
                    quarter, end = queue[end], end + 1
                    quarter.row = 2 * item.row + corner // 2
                    quarter.column = 2 * item.column + corner % 2
    return connect_cells(buffers, count)


@kernel
def find_fine_cells(
    tiles: Tiles, noise: NoiseModel, old_labels: np.ndarray, buffers: Cells
) -> Cells:
    """Cells of the unlabeled pixels, 1 or 2 base cells wide, in `buffers`."""
    buffers.grid[:] = NONE
    count, block, scale = 0, stack_record(BLOCK), tiles.base_size
    max_base_mse = max(_MAX_SMALL_MSE * noise.block_variances[0], _MIN_SMALL_LIMIT)
    max_block_mse = max(_MAX_LARGE_MSE * noise.block_variances[1], _MIN_SMALL_LIMIT)
    min_count = int(_MIN_FILL * noise.base_area)
    for top in range(0, buffers.grid.shape[0] - 1, 2):
        for left in range(0, buffers.grid.shape[1] - 1, 2):
            if _count_unlabeled(tiles, (top, left, 2)) <= min_count:
                continue
            for corner in range(-1, 4):  # the whole block, then its quarters
                is_whole = corner < 0
                position = (top, left, 2) if is_whole else (top + corner // 2, left + corner % 2, 1)
                row, column, size = position
                if _count_unlabeled(tiles, position) <= min_count * size * size:
                    continue
                sum_block(tiles, scale * row, scale * column, scale * size, block)
                limits = max_block_mse if is_whole else max_base_mse, 0.0
                is_added = _add_if_planar(
                    tiles, noise, old_labels, block, position, limits, buffers, count
                )
                count += is_added
                if is_added and is_whole:
                    break
    return connect_cells(buffers, count)


@inline
def _count_unlabeled(tiles: Tiles, position: Position) -> int:
    scale = tiles.base_size
    top, left, size = scale * position[0], scale * position[1], scale * position[2]
    if size <= TILE:
        return count_bits(get_unlabeled(tiles, top, left, size))
    count = 0
    for row in range(top, top + size, TILE):
        for column in range(left, left + size, TILE):
            count += count_bits(get_unlabeled(tiles, row, column, size))
    return count


@inline
def _add_if_planar(
    tiles: Tiles,
    noise: NoiseModel,
    old_labels: np.ndarray,
    block: Any,
    position: Position,
    limits: tuple[float, float],
    buffers: Cells,
    index: int,
) -> bool:
    """Make cell `index` of a BLOCK, if its MSE over σ² is below the first of `limits`.

    A block that was within one part in the previous frame is only verified, against the second.
    """
    top, left, size = position
    if block.n < _MIN_FILL * noise.base_area * size * size:
        return False
    plane = fit_block(block)
    mse, precision = _normalize_mse(tiles, noise, plane, size)
    if not mse < max(limits[0], limits[1]):
        return False
    label = _get_previous_label(tiles, old_labels, top + size // 2, left + size // 2)
    if mse >= limits[0] and not (label and _has_corners(tiles, old_labels, position, label)):
        return False
    add_cell(buffers, index, position, plane, precision, label - 1, tiles.rays)
    return True


@inline
def _normalize_mse(
    tiles: Tiles, noise: NoiseModel, plane: PlaneFit, size: int
) -> tuple[float, float]:
    """A block's MSE over σ², less what lateral error and plateaus explain; and its precision."""
    max_slope = _MAX_SLOPE * plane.w * get_pixel_size(tiles)
    lateral_variance = _LATERAL_SIGMA**2 * min(plane.slope_u**2 + plane.slope_v**2, max_slope**2)
    variance = compute_sensor_variance(noise, plane.w)
    # On a large block, a residual that exceeds the measured noise is a crease, not lateral error.
    tolerance = min(2 * lateral_variance, variance if size > 2 else np.inf)
    return (plane.mse - tolerance) / variance - noise.coarse_step, 1 / (variance + lateral_variance)


@inline
def _get_previous_label(tiles: Tiles, labels: np.ndarray, row: int, column: int) -> int:
    """The label at the center of a base cell; 0 if the label map is empty."""
    if not len(labels):
        return 0
    scale = tiles.base_size
    return get_label(labels, scale * row + scale // 2, scale * column + scale // 2)


@inline
def _has_corners(tiles: Tiles, labels: np.ndarray, position: Position, label: int) -> bool:
    """Whether the four base cells at the corners of a block have `label`."""
    (top, left, size), is_uniform = position, True
    for row in (top, top + size - 1):
        for column in (left, left + size - 1):
            is_uniform &= _get_previous_label(tiles, labels, row, column) == label
    return is_uniform
