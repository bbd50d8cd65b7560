"""Drop edges: the last ground pixels before a region that lies below the ground."""

from __future__ import annotations

import math

import numpy as np

from ...numeric.jit import inline, internal_kernel, kernel_no_alloc
from ...numeric.simd import WIDTH, count_trailing_zeros
from .bitmaps import get_column_bits, get_word, pack_mask
from .grid import PADDING, Grid, get_cell_origin, get_index_range, get_neighbors
from .obstacles import DROP_EDGES, GROUND, OBSTACLES, CellStates
from .pixels import BELOW, CLEARLY_RAISED

# A region is a drop if a third of its cells are deep, within these bounds.
_MIN_DEEP_CELL_COUNT = 3
_SUFFICIENT_DEEP_CELL_COUNT = 80
_MAX_GAP = 5  # cells of invalid depth between an edge and the lower level, as in a stereo shadow
_EDGE_WIDTH = 3  # pixels
_MAX_REFLECTION_AREA_M2 = 0.25
_OPPOSITE_BORDERS = 0b0011, 0b1100  # one bit per side, in the order of `get_neighbors`
_EMPTY_BITMAP = np.zeros((0, 0), np.uint16)


def mark_drop_edges(
    classes: np.ndarray,
    states: CellStates,
    grid: Grid,
    references: np.ndarray,
    ignore_mask: np.ndarray | None,
    cell_angle: float,
    masks: np.ndarray,
) -> None:
    """Set the DROP_EDGES of `masks`, and move those pixels from the ground to the obstacles.

    Args:
        classes, masks: Stacks of bitmaps.
        ignore_mask: (rows, columns) bool.
        cell_angle: The width of a cell at depth 1.
    """
    ignored = _EMPTY_BITMAP if ignore_mask is None else pack_mask(ignore_mask)
    scratch = np.zeros(len(grid.cells), bool), np.empty(len(grid.cells), np.int32)
    _trace_regions(classes, states, grid, references, ignored, cell_angle, masks, *scratch)


@kernel_no_alloc
def _trace_regions(
    classes: np.ndarray,
    states: CellStates,
    grid: Grid,
    references: np.ndarray,
    ignored: np.ndarray,
    cell_angle: float,
    masks: np.ndarray,
    is_visited: np.ndarray,
    queue: np.ndarray,
) -> None:
    """Flood fill each region of cells below the ground, and trace the edges of the drops."""
    start, stop = get_index_range(grid)
    for seed in range(start, stop):
        if not _is_below(grid, states, seed) or is_visited[seed]:
            continue
        is_visited[seed], queue[0] = True, seed
        head, tail = 0, 1
        while head < tail:
            for center in range(
                queue[head] - grid.stride, queue[head] + 2 * grid.stride, grid.stride
            ):
                for index in range(center - 1, center + 2):
                    if _is_below(grid, states, index) & (not is_visited[np.uint64(index)]):
                        is_visited[index], queue[tail] = True, index
                        tail += 1
            head += 1
        region = queue[:tail]
        if _is_significant(states, region) and not _is_reflection(
            grid, states, references, region, cell_angle
        ):
            for index in region:
                if not _is_interior(grid, states, index):
                    _trace_cell(classes, grid, index, ignored, masks)


@inline
def _is_below(grid: Grid, states: CellStates, index: int) -> bool:
    return states.below_counts[np.uint64(index)] >= grid.cell_size


@inline
def _is_significant(states: CellStates, region: np.ndarray) -> bool:
    count = 0
    for index in region:
        count += states.is_deep[index]
    return count >= max(min(len(region) / 3, _SUFFICIENT_DEEP_CELL_COUNT), _MIN_DEEP_CELL_COUNT)


@inline
def _is_interior(grid: Grid, states: CellStates, index: int) -> bool:
    is_interior = states.is_deep[index]
    for neighbor in get_neighbors(grid, index):
        is_interior &= states.is_deep[neighbor] and _is_below(grid, states, neighbor)
    return is_interior


@internal_kernel
def _is_reflection(
    grid: Grid,
    states: CellStates,
    references: np.ndarray,
    region: np.ndarray,
    cell_angle: float,
) -> bool:
    """Whether a region is a small patch within the floor whose points lie under the floor beyond.

    The far wall of a real hole stops every ray, so no point lies beyond the hole's far rim.
    """
    size = grid.cell_size
    rows, columns = size * (len(grid.rays) - 1), size * (grid.stride - 2 * PADDING)
    area = max_range = max_rim_range = 0.0
    rim_count = other_count = image_borders = 0
    for index in region:
        cell, reference = grid.cells[index], references[index]
        if reference.is_below_ledge:
            return False
        camera_height = -reference.height
        if cell.inverse_depth > 0:  # the area that the cell covers on the floor
            floor_depth = camera_height / abs(cell.z * cell.inverse_depth)
            area += cell_angle**2 * floor_depth**3 / camera_height
            if not area < _MAX_REFLECTION_AREA_M2:
                return False
            max_range = max(max_range, math.hypot(cell.x, cell.y))
        for side, neighbor in enumerate(get_neighbors(grid, index)):
            top, left = get_cell_origin(grid, np.int64(neighbor))
            rim = grid.cells[neighbor]
            if not (0 <= top < rows and 0 <= left < columns):
                image_borders |= 1 << side
            elif _is_below(grid, states, neighbor) or not rim.inverse_depth > 0:
                continue
            elif states.raised_counts[neighbor] >= size:
                other_count += 1
            else:
                rim_count += 1
                # The range at which its ray meets the ground, and that of the next cell.
                rim_range = math.hypot(rim.x, rim.y) * camera_height / abs(rim.z)
                cell_length = cell_angle * (rim_range**2 / camera_height + camera_height)
                max_rim_range = max(max_rim_range, rim_range + cell_length / 2)
    is_enclosed = rim_count > other_count and image_borders not in _OPPOSITE_BORDERS
    return is_enclosed and max_range > max_rim_range


@internal_kernel
def _trace_cell(
    classes: np.ndarray, grid: Grid, index: int, ignored: np.ndarray, masks: np.ndarray
) -> None:
    """From the border of the BELOW pixels of a cell, search along the image axes for ground."""
    (_, rows, words), size = classes.shape, grid.cell_size
    top, left = get_cell_origin(grid, index)
    for word in range(left // WIDTH, min((left + size - 1) // WIDTH + 1, words)):
        cell_bits = get_column_bits(word, left, left + size)
        for row in range(top, min(top + size, rows)):
            bits = get_word(classes, BELOW, row, word)
            for row_step, column_step, neighbors in (
                (1, 0, get_word(classes, BELOW, min(row + 1, rows - 1), word)),
                (-1, 0, get_word(classes, BELOW, max(row - 1, 0), word)),
                (0, 1, bits >> 1),
                (0, -1, bits << 1),
            ):
                starts = bits & cell_bits & ~neighbors
                while starts:
                    column = WIDTH * word + count_trailing_zeros(starts)
                    starts &= starts - 1
                    step = row_step, column_step
                    _mark_edge(classes, ignored, row, column, step, _MAX_GAP * size, masks)


@inline
def _mark_edge(
    classes: np.ndarray,
    ignored: np.ndarray,
    row: int,
    column: int,
    step: tuple[int, int],
    max_length: int,
    masks: np.ndarray,
) -> None:
    """Mark the first ground pixels in the direction `step` from a pixel, if nothing is between."""
    marked_count = 0
    for _ in range(max_length):
        row, column = row + step[0], column + step[1]
        word, bit = column // WIDTH, 1 << column % WIDTH
        if not (0 <= row < classes.shape[1] and 0 <= word < classes.shape[2]):
            return
        blocked = get_word(classes, BELOW, row, word) | get_word(classes, CLEARLY_RAISED, row, word)
        if blocked & bit or (ignored.size and ignored[row, word] & bit):
            return
        if (get_word(masks, GROUND, row, word) | get_word(masks, DROP_EDGES, row, word)) & bit:
            masks[GROUND, row, word] &= ~bit
            masks[OBSTACLES, row, word] |= bit
            masks[DROP_EDGES, row, word] |= bit
            marked_count += 1
            if marked_count == _EDGE_WIDTH:
                return
