"""Runs of equal values along the rows of a (rows, columns) integer image."""

from __future__ import annotations

import numpy as np

from .jit import inline, internal_kernel, kernel_no_alloc
from .simd import WIDTH, count_bits, count_trailing_zeros, load, to_bitmask


@kernel_no_alloc
def count_runs(image: np.ndarray) -> int:
    """Return the number of runs in all rows."""
    count = 0
    for row in range(len(image)):
        for column in range(0, image.shape[1], WIDTH):
            count += count_bits(_find_run_ends(image, row, column))
    return count


@internal_kernel
def list_run_stops(image: np.ndarray, row: int, stops: np.ndarray) -> int:
    """Write the column past each run of a row to the front of `stops`, and return their number."""
    count = 0
    for column in range(0, image.shape[1], WIDTH):
        run_ends = _find_run_ends(image, row, column)
        while run_ends:
            stops[np.uint64(count)] = column + count_trailing_zeros(run_ends) + 1
            run_ends, count = run_ends & (run_ends - 1), count + 1
    return count


@inline
def _find_run_ends(image: np.ndarray, row: int, column: int) -> int:
    """A bit mask of the last pixels of runs, among the WIDTH pixels from `column`."""
    remaining = image.shape[1] - 1 - column
    if remaining >= WIDTH:
        return to_bitmask(load(image, row, column) != load(image, row, column + 1))
    run_ends = 1 << remaining
    if column:  # the last vector that fits overlaps the previous one
        start = image.shape[1] - 1 - WIDTH
        changes = to_bitmask(load(image, row, start) != load(image, row, start + 1))
        return run_ends | changes >> WIDTH - remaining
    for lane in range(remaining):
        run_ends |= (image[row, lane] != image[row, lane + 1]) << lane
    return run_ends
