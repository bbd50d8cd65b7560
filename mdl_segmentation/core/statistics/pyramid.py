"""Moments of square blocks of pixels. They add, so their pyramid costs one pass over the pixels."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...numeric.bitboards import FULL, TOP_LEFT_QUADRANT, get_first_pixel, sum_positions
from ...numeric.jit import inline, internal_kernel, kernel_no_alloc, stack_record
from ...numeric.simd import (
    TILE,
    define_memory_access,
    from_tile_bitmask,
    reduce_sum,
    sum_columns,
    where,
)
from .tiles import (
    LEVEL_COUNT,
    Tiles,
    convert_raw,
    find_valid_pixels,
    get_integer_range,
    get_pixel_offsets,
    get_raw,
    load_values,
)

# Sums over the valid pixels of 1, column u, row v, value w, and their products.
_SUM_NAMES = ("n", "u", "v", "w", "uu", "uv", "vv", "uw", "vw", "ww")
BLOCK = np.dtype([(name, "f8") for name in _SUM_NAMES], align=True)

_load_sums, _store_sums = define_memory_access(1, len(_SUM_NAMES))

Pyramid = tuple[np.ndarray, ...]  # BLOCK grids, for blocks of 2, 4 and 8 base cells a side


class PlaneFit(NamedTuple):
    """The least-squares plane of a block, over pixel coordinates."""

    pixel_count: float
    u: float  # means
    v: float
    w: float
    uu: float  # covariances
    uv: float
    vv: float
    slope_u: float
    slope_v: float
    mse: float  # mean squared residual


def allocate_pyramid(tiles: Tiles) -> Pyramid:
    """The pyramid's buffers. Single base cells are summed on demand."""
    rows, columns = (TILE * length // tiles.base_size for length in tiles.rays.shape)
    return tuple(np.zeros((rows >> n, columns >> n), BLOCK) for n in range(1, LEVEL_COUNT))


@inline
def _clear_block(block: Any) -> None:
    block.n = block.u = block.v = block.w = block.uu = block.uv = block.vv = 0
    block.uw = block.vw = block.ww = 0


@inline
def _add_tile(tiles: Tiles, top: int, left: int, pixels: int, block: Any) -> None:
    """Add `pixels`, valid ones and at least one, of the tile at pixel (top, left) to a BLOCK."""
    row, column = get_first_pixel(pixels)
    # float32 resolves the noise only relative to a nearby value.
    reference = np.float32(convert_raw(tiles.scaling, get_raw(tiles, top + row, left + column)))
    dw = load_values(tiles, top // TILE, left // TILE) - reference
    (du, dv), dw = get_pixel_offsets(), where(from_tile_bitmask(pixels), dw, 0.0)
    w, uw = reduce_sum(dw), reduce_sum(sum_columns(dw) * (sum_columns(du) / TILE))
    vw, ww = reduce_sum(dv * dw), reduce_sum(dw * dw)
    n, u, v, uu, uv, vv = sum_positions(pixels)
    # Move the origin of each variable, by the parallel axis theorem.
    u0, v0, w0 = float(left), float(top), np.float64(reference)
    total_u, total_v, total_w = u + n * u0, v + n * v0, w + n * w0
    block.n += n
    block.u += total_u
    block.v += total_v
    block.w += total_w
    block.uu += uu + u0 * (u + total_u)
    block.uv += uv + u0 * v + v0 * total_u
    block.vv += vv + v0 * (v + total_v)
    block.uw += uw + w0 * u + u0 * total_w
    block.vw += vw + w0 * v + v0 * total_w
    block.ww += ww + w0 * (w + total_w)


@inline
def get_unlabeled(tiles: Tiles, top: int, left: int, size: int) -> int:
    """The unlabeled pixels of the tile at pixel (top, left), or of its quadrant if `size` is 4."""
    pixels = tiles.unlabeled[np.uint32(top // TILE), np.uint32(left // TILE)]
    if size >= TILE:
        return pixels
    return pixels & (TOP_LEFT_QUADRANT << (TILE * (top % TILE) + left % TILE))


@internal_kernel
def sum_block(tiles: Tiles, top: int, left: int, size: int, block: Any) -> None:
    """Sum the unlabeled pixels of `size` by `size` pixels, from pixel (top, left), into a BLOCK."""
    _clear_block(block)
    for row in range(top, top + size, TILE):
        for column in range(left, left + size, TILE):
            pixels = get_unlabeled(tiles, row, column, size)
            if pixels:
                _add_tile(tiles, row - row % TILE, column - column % TILE, pixels, block)


@inline
def _read_blocks(tiles: Tiles, blocks: np.ndarray, rows: tuple[int, int], size: int) -> None:
    """Fill `unlabeled` and the `blocks` of `size` by `size` tiles, over tile `rows`."""
    integer_range, sums = get_integer_range(tiles.scaling), stack_record(BLOCK)
    for top in range(rows[0], rows[1], size):
        for index in range(blocks.shape[1]):
            _clear_block(sums)
            for offset in range(size * size):
                row, column = top + offset // size, size * index + offset % size
                pixels = find_valid_pixels(tiles, row, column, integer_range)
                tiles.unlabeled[np.uint32(row), np.uint32(column)] = pixels
                if pixels == FULL:  # as a constant, so that the masking is compiled away
                    _add_tile(tiles, TILE * row, TILE * column, FULL, sums)
                elif pixels:
                    _add_tile(tiles, TILE * row, TILE * column, pixels, sums)
            blocks[np.uint32(top // size), index] = sums


@kernel_no_alloc
def read_frame(tiles: Tiles, pyramid: Pyramid, rows: tuple[int, int]) -> None:
    """Fill `unlabeled` and the pyramid over tile `rows`, which span whole top-level blocks."""
    size = 2 * tiles.base_size // TILE
    if size == 1:  # a constant, so that the innermost loop is compiled away
        _read_blocks(tiles, pyramid[0], rows, 1)
    else:
        _read_blocks(tiles, pyramid[0], rows, size)
    for level in range(1, LEVEL_COUNT - 1):
        size *= 2
        fine, coarse = pyramid[level - 1].view(np.float64), pyramid[level].view(np.float64)
        for row in range(rows[0] // size, rows[1] // size):
            for column in range(pyramid[level].shape[1]):
                left = 2 * len(_SUM_NAMES) * column
                right = left + len(_SUM_NAMES)
                upper = _load_sums(fine, 2 * row, left) + _load_sums(fine, 2 * row, right)
                lower = _load_sums(fine, 2 * row + 1, left) + _load_sums(fine, 2 * row + 1, right)
                _store_sums(coarse, row, len(_SUM_NAMES) * column, upper + lower)


@inline
def fit_block(block: Any) -> PlaneFit:
    """The least-squares plane of a BLOCK that has pixels."""
    inverse_count = 1 / block.n
    u, v, w = block.u * inverse_count, block.v * inverse_count, block.w * inverse_count
    uu = block.uu * inverse_count - u * u + 1e-4  # collinear pixels get no slope across their line
    vv = block.vv * inverse_count - v * v + 1e-4
    uv = block.uv * inverse_count - u * v
    uw, vw = block.uw * inverse_count - u * w, block.vw * inverse_count - v * w
    inverse = 1 / (uu * vv - uv * uv)
    slope_u, slope_v = (uw * vv - vw * uv) * inverse, (vw * uu - uw * uv) * inverse
    mse = block.ww * inverse_count - w * w - slope_u * uw - slope_v * vw
    return PlaneFit(block.n, u, v, w, uu, uv, vv, slope_u, slope_v, max(mse, 0.0))
