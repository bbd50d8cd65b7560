"""Interpolation of the lattice of invalid pixels that registration to a color image leaves."""

from __future__ import annotations

import numpy as np

from ...numeric.jit import inline, kernel_no_alloc
from .tiles import InputScaling, is_valid

_MAX_GAP = 3  # pixels
_MAX_RELATIVE_STEP = 0.02  # per pixel of a gap: across a larger step, the nearer end is repeated
_MIN_SPARSE_FRACTION = 0.5  # of the blocks that have depth
_MAX_SPARSE_FILL = 0.95


@kernel_no_alloc
def is_sparse(blocks: np.ndarray, base_size: int) -> bool:
    """Whether most of the smallest pyramid `blocks` that have valid pixels also have gaps."""
    max_count, used_count, sparse_count = _MAX_SPARSE_FILL * 4 * base_size**2, 0, 0
    for row in range(0, blocks.shape[0], 2):
        for column in range(0, blocks.shape[1], 2):
            used_count += blocks[row, column].n > 0
            sparse_count += 0 < blocks[row, column].n < max_count
    return sparse_count > _MIN_SPARSE_FRACTION * used_count


@kernel_no_alloc
def fill_gaps(image: np.ndarray, scaling: InputScaling) -> None:
    """Interpolate short gaps in a uint16 or float32 image in place: along rows, then columns."""
    rows, columns = image.shape
    pixels = image.reshape(rows * columns)
    for row in range(rows):
        for column in range(1, columns - 1):
            _fill_gap(pixels, scaling, row * columns + column, 1, columns - column)
    for row in range(1, rows - 1):
        for column in range(columns):
            _fill_gap(pixels, scaling, row * columns + column, columns, rows - row)


@inline
def _fill_gap(
    pixels: np.ndarray, scaling: InputScaling, start: int, stride: int, limit: int
) -> None:
    """Fill the gap that begins at index `start`, if it ends within `limit` pixels."""
    before = np.float32(pixels[np.uint32(start - stride)])
    if is_valid(scaling, pixels[np.uint32(start)]) or not is_valid(scaling, before):
        return
    for length in range(1, min(_MAX_GAP + 1, limit)):
        after = np.float32(pixels[np.uint32(start + length * stride)])
        if is_valid(scaling, after):
            is_continuous = abs(after - before) < _MAX_RELATIVE_STEP * (length + 1) * before
            for offset in range(length):
                fraction = (offset + 1) / (length + 1)
                fraction = fraction if is_continuous else 1.0 * (fraction > 0.5)
                pixels[np.uint32(start + offset * stride)] = before + fraction * (after - before)
            return
