"""Separate the raised pixels of obstacles from those of noise, and build the masks."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ...numeric.jit import inline, internal_kernel, kernel_no_alloc
from .bitmaps import get_column_bits
from .grid import Grid, get_cell_columns, get_cell_index, get_index_range, get_neighbors
from .pixels import BELOW, CLASS_COUNT, NEAR_GROUND, RAISED, STRONG_SIGMAS, HeightLimits

GROUND, OBSTACLES, DROP_EDGES = range(3)  # layers of the stack of output bitmaps

_MIN_CLUSTER_SCORE = 1.25  # sigmas, for a cell to join a cluster
_CLUSTER_SIGMAS = 6.0  # for the mean of a cluster, whose cells are selected for being high
_DEEP_SIGMAS = 3.5
_DEEP_SIGMAS_PER_RANGE = 1.25  # per camera height of horizontal range
# An obstacle has this many cell sides of pixels in 3x3 cells; a one-pixel line has 3.
_MIN_OBSTACLE_LENGTH = 1.25


class CellStates(NamedTuple):
    """(cell_count,) arrays."""

    raised_counts: np.ndarray  # int16 CLEARLY_RAISED pixels
    below_counts: np.ndarray  # int16 BELOW pixels
    is_deep: np.ndarray  # bool: too far below the ground to be an error on a glossy floor


def extract_masks(
    classes: np.ndarray,
    states: CellStates,
    grid: Grid,
    references: np.ndarray,
    limits: HeightLimits,
    has_ground: bool,
) -> np.ndarray:
    """Return the stack of output bitmaps without drop edges, and fill `states.is_deep`.

    Without ground in view a drop has no visible edge, so the lower level itself is an obstacle.
    """
    # Per cell, the classes that count: NEAR_GROUND for ground, the others for obstacles.
    is_confirmed = np.zeros((CLASS_COUNT, len(grid.cells)), bool)
    scores, queue = np.zeros((2, len(grid.cells)), np.float32), np.empty(len(grid.cells), np.uint32)
    selection = np.empty((CLASS_COUNT, classes.shape[2]), np.uint16)
    masks = np.zeros((3, *classes.shape[1:]), np.uint16)
    _fill_masks(
        classes,
        states,
        grid,
        references,
        limits,
        has_ground,
        scores,
        queue,
        is_confirmed,
        selection,
        masks,
    )
    return masks


@kernel_no_alloc
def _fill_masks(
    classes: np.ndarray,
    states: CellStates,
    grid: Grid,
    references: np.ndarray,
    limits: HeightLimits,
    has_ground: bool,
    scores: np.ndarray,
    queue: np.ndarray,
    is_confirmed: np.ndarray,
    selection: np.ndarray,
    masks: np.ndarray,
) -> None:
    _confirm_neighborhoods(grid, states.raised_counts, is_confirmed[RAISED])
    if not has_ground:
        _confirm_neighborhoods(grid, states.below_counts, is_confirmed[BELOW])
    _score_cells(grid, references, limits, states, is_confirmed[NEAR_GROUND], scores)
    _confirm_clusters(grid, scores[0], scores[1], queue, is_confirmed[RAISED])
    for band in range(len(grid.rays) - 1):
        _pack_confirmations(grid, is_confirmed, band, selection)
        top = band * grid.cell_size
        for row in range(top, min(top + grid.cell_size, classes.shape[1])):
            _select_classes(classes, selection, np.uint64(row), masks)


@inline
def _pack_confirmations(
    grid: Grid, is_confirmed: np.ndarray, band: int, selection: np.ndarray
) -> None:
    """Fill `selection` with a row of a bitmap per class: the columns of a band where it counts."""
    size = grid.cell_size
    for word in range(selection.shape[1]):
        raised = below = ground = 0
        start, stop = get_cell_columns(grid, word)
        for cell_column in range(start, stop):
            cell = np.uint64(get_cell_index(grid, band, cell_column))
            bits = get_column_bits(word, cell_column * size, cell_column * size + size)
            raised |= bits * is_confirmed[RAISED, cell]
            below |= bits * is_confirmed[BELOW, cell]
            ground |= bits * is_confirmed[NEAR_GROUND, cell]
        selection[RAISED, word], selection[BELOW, word] = raised, below
        selection[NEAR_GROUND, word] = ground


@inline
def _select_classes(
    classes: np.ndarray, selection: np.ndarray, row: Any, masks: np.ndarray
) -> None:
    for word in range(selection.shape[1]):
        obstacles = classes[RAISED, row, word] & selection[RAISED, word]
        obstacles |= classes[BELOW, row, word] & selection[BELOW, word]
        ground = classes[NEAR_GROUND, row, word] & selection[NEAR_GROUND, word] & ~obstacles
        masks[GROUND, row, word], masks[OBSTACLES, row, word] = ground, obstacles


@internal_kernel
def _confirm_neighborhoods(grid: Grid, counts: np.ndarray, is_confirmed: np.ndarray) -> None:
    """Set `is_confirmed` where the `counts` of 3x3 cells add up to an obstacle."""
    stride, min_count = grid.stride, int(_MIN_OBSTACLE_LENGTH * grid.cell_size)
    above, center, below = counts, counts[stride:], counts[2 * stride :]
    output = is_confirmed[stride + 1 :]
    for index in range(len(below) - 2):
        count = 0
        for offset in range(3):
            count += above[index + offset] + center[index + offset] + below[index + offset]
        output[index] = np.int32(count) >= np.int32(min_count)


@internal_kernel
def _score_cells(
    grid: Grid,
    references: np.ndarray,
    limits: HeightLimits,
    states: CellStates,
    may_be_ground: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Set `may_be_ground`, `is_deep`, and the `scores` of cells that only a cluster confirms.

    The rows of `scores` are the height in sigmas, and its relative excess over the minimum height.
    A floor's reflectance grows at grazing angles, where stereo matching mixes it with its mirror
    image and places it too low. So `is_deep` needs more sigmas with range.
    """
    start, stop = get_index_range(grid)
    for index in range(np.uint64(start), np.uint64(stop)):
        cell, item = grid.cells[index], references[index]
        height = cell.z - item.gradient_x * cell.x - item.gradient_y * cell.y - item.height
        min_height = limits.min_obstacle_height + item.margin
        is_low = -height > limits.max_step_height + item.margin
        is_high = 0.5 * min_height < height <= limits.max_obstacle_height
        may_be_ground[index] = not is_low & item.is_unreachable
        if is_low or (is_high and 2 * states.raised_counts[index] < grid.cell_size**2):
            relative_sigma = grid.pixel_sigma[0] + grid.pixel_sigma[1] / cell.inverse_depth
            score = height / (-item.height * relative_sigma)
            range_ratio = math.sqrt(cell.x**2 + cell.y**2) / -item.height
            states.is_deep[index] = -score > _DEEP_SIGMAS + _DEEP_SIGMAS_PER_RANGE * range_ratio
            if score > _MIN_CLUSTER_SCORE:
                scores[0, index] = min(score, STRONG_SIGMAS)
                scores[1, index] = min(height / min_height - 1, 1.0)


@internal_kernel
def _confirm_clusters(
    grid: Grid, scores: np.ndarray, excesses: np.ndarray, queue: np.ndarray, is_raised: np.ndarray
) -> None:
    """Confirm each cluster of scored cells whose mean is an obstacle's, and significant.

    This finds a wide slab that is as low as the stereo blotches around it.
    """
    for seed in range(len(scores)):
        if scores[seed] == 0:
            continue
        total, scores[seed], queue[0] = scores[seed], 0, seed
        head, tail, excess = 0, 1, 0.0
        while head < tail:
            for index in get_neighbors(grid, queue[head]):
                if scores[index] > 0:
                    total += scores[index]
                    scores[index], queue[tail] = 0, index
                    tail += 1
            excess, head = excess + excesses[queue[head]], head + 1
        if excess > 0 and total > _CLUSTER_SIGMAS * math.sqrt(
            tail * max(grid.correlated_cell_count, 2.0)
        ):
            for position in range(tail):
                for index in get_neighbors(grid, queue[position]):
                    is_raised[index] = True
