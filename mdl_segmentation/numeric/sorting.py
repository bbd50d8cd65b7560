"""Sorting inside kernels."""

from __future__ import annotations

import numpy as np

from .jit import kernel


@kernel
def argsort_descending(values: np.ndarray) -> np.ndarray:
    """The indices of `values` in descending order of value. The sort is stable."""
    order = np.arange(len(values))
    for gap in (701, 301, 132, 57, 23, 10, 4, 1):  # Shellsort compiles faster than NumPy's sort
        for position in range(gap, len(values)):
            item = order[position]
            while position >= gap and (values[item], -item) > (
                values[order[position - gap]],
                -order[position - gap],
            ):
                order[position] = order[position - gap]
                position -= gap
            order[position] = item
    return order
