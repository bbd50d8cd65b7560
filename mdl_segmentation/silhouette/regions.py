"""Assignment of a component's cells and pixels to patterns.

A pattern's own contour would cut its neighbors at arbitrary positions. So the patterns divide only
the medial axis, and each point is assigned by the power diagram of the inscribed disks. Cuts are
then straight, and connect concavities of the contour.
"""

from __future__ import annotations

import numpy as np

from ..numeric.jit import kernel


@kernel
def propagate_labels(seeds: np.ndarray, coverage: np.ndarray) -> np.ndarray:
    """Return a copy of int32 `seeds` in which each cell has the label of the nearest seed.

    Distance is geodesic within the foreground. Background cells are no seeds, and are filled last.
    """
    filled = seeds.copy()
    rows, columns = filled.shape
    queue, count = np.empty(filled.size, np.int32), 0
    for row in range(rows):
        for column in range(columns):
            if coverage[row, column] < 0.5:
                filled[row, column] = 0
            elif filled[row, column]:
                queue[count] = row * columns + column
                count += 1
    for min_coverage in (0.01, 0.0):
        head = 0
        while head < count:
            row, column = divmod(queue[head], columns)
            head += 1
            for row_offset, column_offset in ((-1, 0), (1, 0), (0, -1), (0, 1)):
                y, x = row + row_offset, column + column_offset
                is_free = 0 <= y < rows and 0 <= x < columns and not filled[y, x]
                if is_free and coverage[y, x] >= min_coverage:
                    filled[y, x] = filled[row, column]
                    queue[count] = y * columns + x
                    count += 1
    return filled


@kernel
def _compute_power(radii: np.ndarray, row: int, column: int, y: float, x: float) -> float:
    """Return the negated power of (x, y) for the disk at a cell: above 0 inside the disk."""
    return radii[row, column] ** 2 - (y - row) ** 2 - (x - column) ** 2


@kernel
def compute_power_diagram(radii: np.ndarray) -> np.ndarray:
    """Return an int32 image: the flat index of the center of each cell's disk, or 0."""
    rows, columns = radii.shape
    disks, powers = np.zeros(radii.shape, np.int32), np.zeros(radii.shape)
    for row in range(rows):
        for column in range(columns):
            radius = int(radii[row, column])
            if radii[row, column] > 0:
                for y in range(max(row - radius, 0), min(row + radius + 1, rows)):
                    for x in range(max(column - radius, 0), min(column + radius + 1, columns)):
                        power = _compute_power(radii, row, column, y, x)
                        if power > powers[y, x]:
                            powers[y, x], disks[y, x] = power, row * columns + column
    return disks


@kernel
def upsample_labels(
    mask: np.ndarray,
    positions: np.ndarray,
    labels: np.ndarray,
    disks: np.ndarray,
    radii: np.ndarray,
) -> np.ndarray:
    """Return uint16 labels for the pixels of `mask`. Between cell `labels`, the disks decide.

    `positions` holds the fractional cell index of each pixel row or column.
    """
    result = np.zeros(mask.shape, np.uint16)
    for row in range(mask.shape[0]):
        top = int(positions[row])
        for column in range(mask.shape[1]):
            if mask[row, column]:
                left = int(positions[column])
                label, max_power = labels[top, left], -np.inf
                right_label, lower_label = labels[top, left + 1], labels[top + 1, left]
                if not label == right_label == lower_label == labels[top + 1, left + 1]:
                    for y in (top, top + 1):
                        for x in (left, left + 1):
                            disk_row, disk_column = divmod(disks[y, x], radii.shape[1])
                            power = _compute_power(
                                radii, disk_row, disk_column, positions[row], positions[column]
                            )
                            if power > max_power:
                                label, max_power = labels[y, x], power
                result[row, column] = label
    return result
