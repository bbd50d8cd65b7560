"""Sets of pixels in an 8 by 8 tile as int64 bitboards: bit 8·row + column is one pixel.

A right shift of an int64 repeats the sign bit, so each one is followed by a mask.
"""

from __future__ import annotations

import numpy as np

from .jit import inline
from .simd import TILE, count_bits, count_trailing_zeros

FULL = -1
TOP_ROW = 0xFF
BOTTOM_ROW = -1 << 56
LEFT_COLUMN = 0x0101010101010101
RIGHT_COLUMN = (LEFT_COLUMN << 7) - (1 << 64)
TOP_LEFT_QUADRANT = 0x0F0F0F0F

# For each of the 256 rows: its sums of 1, column and column², in fields of 16 bits.
_ROW_BITS = np.arange(256)[:, None] >> np.arange(TILE) & 1
_ROW_SUMS = _ROW_BITS @ (1 + (np.arange(TILE) << 16) + (np.arange(TILE) ** 2 << 32))


@inline
def get_row(board: int, row: int) -> int:
    """The 8 bits of one row."""
    return board >> TILE * row & TOP_ROW


@inline
def get_first_pixel(board: int) -> tuple[int, int]:
    """The row and column of the lowest set bit."""
    bit = count_trailing_zeros(board)
    return bit // TILE, bit % TILE


@inline
def dilate(board: int) -> int:
    """`board` with the 4-connected neighbors of its pixels."""
    horizontal = board << 1 & ~LEFT_COLUMN | board >> 1 & ~RIGHT_COLUMN
    return board | horizontal | board << TILE | board >> TILE & ~BOTTOM_ROW


@inline
def _fill_forward(seeds: int, passable: int, step: int) -> int:
    """Kogge-Stone fill in the direction of `<< step`, over up to 7 `passable` pixels."""
    for doubling in range(3):
        seeds |= passable & seeds << (step << doubling)
        passable &= passable << (step << doubling)
    return seeds


@inline
def _fill_backward(seeds: int, passable: int, step: int) -> int:
    """`_fill_forward` in the direction of `>> step`. The sign bit of `passable` must be 0."""
    for doubling in range(3):
        seeds |= passable & seeds >> (step << doubling)
        passable &= passable >> (step << doubling)
    return seeds


@inline
def _has_one_top_run(board: int) -> bool:
    """Whether only one run of pixels has none above it. That proves `board` connected."""
    covered = _fill_forward(board & board << TILE, board & ~LEFT_COLUMN, 1)
    run_ends = board & ~(board >> 1 & ~RIGHT_COLUMN)
    return count_bits(run_ends & ~covered) == 1


@inline
def flood_fill(seeds: int, board: int) -> int:
    """The 4-connected components of `board` that contain a pixel of `seeds`."""
    seeds &= board
    if _has_one_top_run(board):
        return board if seeds else 0
    while True:
        seeds = _fill_forward(seeds, board & ~LEFT_COLUMN, 1)
        seeds = _fill_forward(seeds, board, TILE)
        seeds = _fill_backward(seeds, board & ~RIGHT_COLUMN, 1)
        seeds = _fill_backward(seeds, board & ~BOTTOM_ROW, TILE)
        if dilate(seeds) & board == seeds:
            return seeds


@inline
def cross_side(board: int, side: int) -> tuple[int, int, int]:
    """The row and column step to the tile on `side`, and its pixels that touch `board`.

    The sides 0 to 3 are the left, the top, the right and the bottom.
    """
    if side == 0:
        return 0, -1, (board & LEFT_COLUMN) << 7
    if side == 1:
        return -1, 0, board << 56
    if side == 2:
        return 0, 1, board >> 7 & LEFT_COLUMN
    return 1, 0, board >> 56 & TOP_ROW


@inline
def sum_positions(board: int) -> tuple[int, int, int, int, int, int]:
    """The sums of 1, u, v, u², u·v and v² over the pixels, for column u and row v."""
    sums = by_v = by_v_squared = 0
    for v in range(TILE):
        row_sums = _ROW_SUMS[np.uint8(get_row(board, v))]
        sums, by_v = sums + row_sums, by_v + v * row_sums
        by_v_squared += v * v * row_sums
    u, uv = sums >> 16 & 0xFFFF, by_v >> 16 & 0xFFFF
    return count_bits(board), u, by_v & 0xFFFF, sums >> 32, uv, by_v_squared & 0xFFFF
