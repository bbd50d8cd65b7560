"""Linear least squares from moments. Moments add, so a fit to any union of samples is one solve.

Moments are the lower triangle, by rows, of the Gram matrix of six regressors and the target.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .jit import inline, stack_zeros
from .simd import WIDTH, load, store

TERM_COUNT = 6
MOMENT_COUNT = 2 * WIDTH  # 28 products, then the sample count, then padding
SAMPLE_COUNT = 28  # index of the sample count


@inline
def get_moment_index(row: int, column: int) -> int:
    """The index of the product of terms `row` and `column`, for `column` <= `row`."""
    return row * (row + 1) // 2 + column


@inline
def add_moments(sums: np.ndarray, index: int, moments: np.ndarray, source: int) -> None:
    """`sums[index] += moments[source]`, for float64 arrays of MOMENT_COUNT columns."""
    for start in range(0, MOMENT_COUNT, WIDTH):
        store(sums, index, start, load(sums, index, start) + load(moments, source, start))


@inline
def solve_moments(moments: np.ndarray, rank: int, ridge_weight: float, solution: Any) -> float:
    """Fit the first `rank` terms into `solution`, and return the residual sum of squares.

    `ridge_weight` penalizes the terms after the third; its penalty is part of the sum.
    """
    factor = stack_zeros(MOMENT_COUNT)  # of Gram = L·D·Lᵀ: L, with 1/D on the diagonal
    scaled_row = stack_zeros(TERM_COUNT)  # the current row of L·D
    pivot = 0.0
    for step in range(rank + 1):
        row = TERM_COUNT if step == rank else step
        start = get_moment_index(row, 0)
        pivot = moments[start + row] * (1 + 1e-13)
        pivot += ridge_weight if 3 <= row < TERM_COUNT else 0.0
        for column in range(step):
            value = moments[start + column]
            for previous in range(column):
                value -= scaled_row[previous] * factor[get_moment_index(column, previous)]
            scaled_row[column] = value
            factor[start + column] = value * factor[get_moment_index(column, column)]
            pivot -= value * factor[start + column]
        factor[start + row] = 1 / pivot if pivot > 0 else 0.0
    for row in range(TERM_COUNT - 1, -1, -1):
        value = factor[get_moment_index(TERM_COUNT, row)]
        for later in range(row + 1, rank):
            value -= factor[get_moment_index(later, row)] * scaled_row[later]
        solution[row] = scaled_row[row] = value
    return max(pivot, 0.0)
