"""The previous frame's parts as the first hypotheses of this frame."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...numeric.groups import get_group, group_by_key
from ...numeric.jit import inline, internal_kernel, kernel, kernel_no_alloc
from ..models.surface import evaluate_surface
from ..statistics.cells import NONE, Cells

_MAX_BLOCK_CHANGE = 0.03  # of its value: a block that changes less shows the same surface
_MIN_UNCHANGED_FRACTION = 0.5  # of the pixels; with fewer, the frame starts a new scene
_MAX_DRIFT = 0.021  # of the value: how far a surface can have rotated from side to side
_SELECTION_DECAY = 0.99  # per frame, so that a part of constant size is reconsidered too
_MAX_OFFSET = 14.0  # variances: a cell with a larger squared offset has not moved with its part


class PreviousFrame(NamedTuple):
    """The parts of the previous frame, in arrays that alias no buffer of the current frame."""

    surfaces: np.ndarray  # SURFACE; empty for the first frame of a scene
    is_continued: np.ndarray  # bool per surface: whether a part of the current frame continues it


@kernel_no_alloc
def compare_blocks(blocks: np.ndarray, means: np.ndarray) -> tuple[bool, bool]:
    """Compare BLOCK `blocks` with the previous frame's `means`, and update those.

    Returns whether the scene continues, and whether all means are identical.
    """
    total_count = unchanged_count = 0.0
    is_identical = True
    for row in range(blocks.shape[0]):
        for column in range(blocks.shape[1]):
            block = blocks[row, column]
            mean = block.w / max(block.n, 1.0)
            total_count += block.n
            unchanged_count += block.n * (abs(mean - means[row, column]) < _MAX_BLOCK_CHANGE * mean)
            is_identical &= mean == means[row, column]
            means[row, column] = mean
    return unchanged_count > _MIN_UNCHANGED_FRACTION * total_count, is_identical


@kernel
def match_previous_parts(cells: Cells, previous: PreviousFrame) -> tuple[np.ndarray, np.ndarray]:
    """Find the cells that continue each previous part.

    Returns:
        The parts as SURFACE hypotheses that need a refit, and each cell's int32 part or NONE.
    """
    surfaces, owners = previous.surfaces.copy(), np.empty(len(cells.table), np.int32)
    for index, cell in enumerate(cells.table):
        owners[index] = cell.track
    groups = group_by_key(owners, len(surfaces))
    owners[:] = NONE
    for track, surface in enumerate(surfaces):
        if not previous.is_continued[track]:
            _assign_consistent_cells(cells, surface, track, get_group(groups, track), owners)
        surface.track, surface.previous_model, surface.pixel_count = track, surface.model, 0
        surface.selected_pixel_count *= _SELECTION_DECAY
    return surfaces, owners


@internal_kernel
def _assign_consistent_cells(
    cells: Cells, surface: Any, track: int, candidates: np.ndarray, owners: np.ndarray
) -> None:
    """Give the owner `track` to the `candidates` that have moved like the part.

    The part has either not moved, or moved like its most central cell. If neither holds for most
    of its cells, it is gone.
    """
    for attempt in range(2 if len(candidates) else 0):
        motion, count = 0.0, 0
        if attempt:
            motion = _compute_offset(surface, _find_central_cell(cells, surface, candidates))
        for candidate in candidates:
            cell = cells.table[candidate]
            tolerance = _MAX_OFFSET * surface.variance_ratio / cell.precision
            tolerance += attempt * (_MAX_DRIFT * cell.w) ** 2
            is_consistent = (_compute_offset(surface, cell) - motion) ** 2 < tolerance
            owners[candidate] = track if is_consistent else NONE
            count += is_consistent
        if 2 * count > len(candidates):
            return
    for candidate in candidates:
        owners[candidate] = NONE


@inline
def _compute_offset(surface: Any, cell: Any) -> float:
    return cell.w - evaluate_surface(surface, cell.x, cell.y)


@inline
def _find_central_cell(cells: Cells, surface: Any, candidates: np.ndarray) -> Any:
    """Of the largest cells, which come first, the nearest to the part's centroid."""
    best, min_distance = candidates[0], np.inf
    for candidate in candidates:
        cell = cells.table[candidate]
        if cell.size < cells.table[candidates[0]].size:
            break
        distance = (cell.x - surface.x) ** 2 + (cell.y - surface.y) ** 2
        if distance < min_distance:
            best, min_distance = candidate, distance
    return cells.table[best]
