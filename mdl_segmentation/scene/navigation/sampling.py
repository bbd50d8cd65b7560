"""Thin a mask's pixels to the nearest in each block, and points to one per voxel."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...numeric.jit import inline, internal_kernel, kernel_no_alloc
from ...numeric.simd import WIDTH, broadcast, from_bitmask, load, store, where
from .bitmaps import clamp_vector, pad_to_word
from .grid import BLOCK_SIZE, Grid, interpolate_ray, rotate_point

# A block's minimum is taken over the bits of the float32 depths, which order as integers do. The
# lowest mantissa bits are replaced by the pixel's position in the block.
_COLUMN_BITS = 2
_POSITION_MASK = 0x1FF
_NO_PIXEL = np.iinfo(np.int32).max
_DEPTH_MASK = _NO_PIXEL & ~_POSITION_MASK

_NO_VOXEL = 0  # every key is positive
_AXIS_BITS = 21
_MAX_COORDINATE = 2 ** (_AXIS_BITS - 1) - 1
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF_BITS = np.uint64(32)


def sample_nearest_points(
    depth: np.ndarray, grid: Grid, bitmap: np.ndarray, block_rows: int
) -> np.ndarray:
    """Return (count, 3) float32 optical points: the nearest pixel of `bitmap` in each block.

    A block is BLOCK_SIZE columns by `block_rows` rows, which are BLOCK_SIZE or two cell sides.
    """
    depth = pad_to_word(depth, np.nan)
    band_count, block_count = -(-depth.shape[0] // block_rows), -(-depth.shape[1] // BLOCK_SIZE)
    points = np.empty((band_count * block_count, 3), np.float32)
    column_keys = np.full((1, BLOCK_SIZE * block_count), _NO_PIXEL, np.int32)
    block_keys, bits = np.empty(block_count, np.int32), depth.view(np.int32)
    count = _sample_blocks(depth, bits, grid, bitmap, block_rows, column_keys, block_keys, points)
    return points[:count]


@kernel_no_alloc
def _sample_blocks(
    depth: np.ndarray,
    bits: np.ndarray,
    grid: Grid,
    bitmap: np.ndarray,
    block_rows: int,
    column_keys: np.ndarray,
    block_keys: np.ndarray,
    points: np.ndarray,
) -> int:
    """Fill `points`, and return their count. `bits` is an int32 view of `depth`."""
    count = 0
    for top in range(0, len(depth), block_rows):
        _find_column_minima(bits, bitmap, top, min(block_rows, len(depth) - top), column_keys)
        _find_block_minima(column_keys[0], block_keys)
        band = top // grid.cell_size
        for block in range(len(block_keys)):
            key = block_keys[block]
            if key != _NO_PIXEL:
                row = top + ((key & _POSITION_MASK) >> _COLUMN_BITS)
                column = BLOCK_SIZE * block + (key & (BLOCK_SIZE - 1))
                _unproject_pixel(depth, grid, band, row, column, points[np.uint64(count)])
                count += 1
    return count


@inline
def _find_column_minima(
    bits: np.ndarray, bitmap: np.ndarray, top: int, row_count: int, keys: np.ndarray
) -> None:
    """From right to left, because the last vector can overlap the one before it."""
    for word in range(bitmap.shape[1] - 1, -1, -1):
        column, minima = clamp_vector(WIDTH * word, bits.shape[1]), broadcast(np.int32(_NO_PIXEL))
        has_pixels = 0
        for offset in range(row_count):
            has_pixels |= bitmap[np.uint64(top + offset), np.uint64(word)]
        for offset in range(row_count if has_pixels else 0):
            lanes = bitmap[np.uint64(top + offset), np.uint64(word)] << WIDTH * word - column
            values = load(bits, top + offset, column) & _DEPTH_MASK | offset << _COLUMN_BITS
            values = where(from_bitmask(np.uint16(lanes)), values, _NO_PIXEL)
            minima = where(values < minima, values, minima)
        store(keys, 0, column, minima)


@internal_kernel
def _find_block_minima(column_keys: np.ndarray, block_keys: np.ndarray) -> None:
    for block in range(len(block_keys)):
        key = np.int32(_NO_PIXEL)
        for offset in range(BLOCK_SIZE):
            key = min(key, np.int32(column_keys[BLOCK_SIZE * block + offset] | offset))
        block_keys[block] = key


@inline
def _unproject_pixel(
    depth: np.ndarray, grid: Grid, first_band: int, row: int, column: int, point: np.ndarray
) -> None:
    """Fill `point`. The pixel lies in the row of cells `first_band` or in the next."""
    band = first_band + (row >= (first_band + 1) * grid.cell_size)
    x, y = interpolate_ray(grid, band, row - band * grid.cell_size, column)
    z = depth[np.uint64(row), np.uint64(column)]
    point[0], point[1], point[2] = x * z, y * z, z


def select_voxel_points(points: np.ndarray, rotation: np.ndarray, voxel_size: float) -> np.ndarray:
    """Return the first of the (count, 3) `points` in each voxel of the frame of `rotation`."""
    keys, indices = np.empty(len(points), np.int64), np.empty(len(points), np.int64)
    count = _find_voxel_runs(points.ravel(), rotation / np.float32(voxel_size), keys, indices)
    table = np.full(2 << count.bit_length(), _NO_VOXEL, np.int64)
    return points.take(indices[: _remove_duplicate_keys(keys[:count], table, indices)], axis=0)


@kernel_no_alloc
def _find_voxel_runs(
    coordinates: np.ndarray, transform: np.ndarray, keys: np.ndarray, indices: np.ndarray
) -> int:
    """List the voxel key and first index of each run of points in one voxel. Returns the count."""
    for index in range(len(keys)):
        first = 3 * index
        x, y, z = rotate_point(
            transform, coordinates[first], coordinates[first + 1], coordinates[first + 2]
        )
        key = _quantize_coordinate(x) << _AXIS_BITS | _quantize_coordinate(y)
        keys[index] = key << _AXIS_BITS | _quantize_coordinate(z)
    count, previous_key = 0, _NO_VOXEL
    for index in range(len(keys)):
        key = keys[index]
        keys[np.uint64(count)], indices[np.uint64(count)] = key, index
        count, previous_key = count + (key != previous_key), key
    return count


@inline
def _quantize_coordinate(value: Any) -> Any:
    value = value if abs(value) < np.float32(_MAX_COORDINATE) else np.float32(0)
    return np.int64(np.int32(np.floor(value))) + _MAX_COORDINATE + 1


@kernel_no_alloc
def _remove_duplicate_keys(keys: np.ndarray, table: np.ndarray, indices: np.ndarray) -> int:
    """Keep the `indices` of the first occurrence of each key, and return their count.

    `table` is an empty hash set whose length is a power of two above that of `keys`.
    """
    count, table_size, slot_mask = 0, np.uint64(len(table)), np.uint64(len(table) - 1)
    for position, key in enumerate(keys):
        slot = (np.uint64(key) * _HASH_MULTIPLIER >> _HALF_BITS) * table_size >> _HALF_BITS
        while (table[slot] != key) & (table[slot] != _NO_VOXEL):
            slot = (slot + np.uint64(1)) & slot_mask
        indices[np.uint64(count)] = indices[position]
        count += table[slot] != key
        table[slot] = key
    return count
