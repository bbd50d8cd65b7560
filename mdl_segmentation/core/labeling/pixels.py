"""From cells to pixels: each part labels its cells, then competes for the pixels around them."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ...numeric.bitboards import cross_side, dilate
from ...numeric.groups import get_group, group_by_key
from ...numeric.jit import inline, internal_kernel, kernel
from ...numeric.simd import TILE, to_bitmask
from ..models.surface import compute_residuals, evaluate_surface
from ..search.adjacency import measure_borders
from ..statistics.cells import NONE, Cells, get_position
from ..statistics.label_map import (
    BLOCKED,
    SLOT_COUNT,
    assign_pixels,
    clear_label_map,
    get_mask,
)
from ..statistics.tiles import Tiles, load_values

MAX_PIXEL_ERROR = 20.0  # variances: no part takes a pixel with a larger squared residual
_MAX_ERROR_IN_CELL = 50.0  # the cell is planar, so an outlier there is more likely noise
_MIN_OUTLIER_FRACTION = 0.4  # of its squared residual that an outlier adds to its cell's own fit
_MAX_CREASE_DISTANCE = 3  # pixels from a part, within which an intersection decides for it
_MARGIN = 1.3  # variances: a smaller advantage does not save the bits of the border that it adds
_MAX_DISTANCE = 19.0  # base cells that a part can propagate from its own cells
_OWNED_TILE_COST = 5.0  # factor on the distance across another part's cell
_MIN_CREASE_HEIGHT = 3.5  # variances: parts whose squared offset is less continue each other

_VISIT = np.dtype([("row", "i8"), ("column", "i8"), ("budget", "f4"), ("variance", "f4")])
_CREASE = np.dtype([("label", "i4"), ("height", "f4")])


@internal_kernel
def find_inliers(tiles: Tiles, row: int, column: int, surface: Any, max_error: float) -> int:
    """The bitboard of a tile's squared residuals below `max_error`. Invalid pixels can be set."""
    ray = tiles.rays[np.uint32(row), np.uint32(column)]
    residuals = compute_residuals(surface, ray, load_values(tiles, row, column))
    return to_bitmask(residuals * residuals < max_error)


@internal_kernel
def label_cells(
    tiles: Tiles, cells: Cells, surfaces: np.ndarray, owners: np.ndarray, label_map: np.ndarray
) -> None:
    """Initialize `label_map` from the parts of coarse cells, which span whole tiles."""
    clear_label_map(label_map)
    for cell, part in zip(cells.table, owners):
        if part == NONE:
            continue
        surface, (top, left, size) = surfaces[np.uint32(part)], _get_tiles(tiles, cell)
        max_error = _MAX_ERROR_IN_CELL * surface.variance_ratio / cell.precision
        # Only the smallest cells have a tolerance that can hide an outlier.
        residual_sum = cell.pixel_count * cell.mse
        can_have_outlier = cell.size == 2 and residual_sum > _MIN_OUTLIER_FRACTION * max_error
        for row in range(top, top + size):
            for column in range(left, left + size):
                index = np.uint32(row), np.uint32(column)
                tile, pixels = label_map[index], tiles.unlabeled[index]
                if can_have_outlier:
                    pixels &= find_inliers(tiles, row, column, surface, max_error)
                tile.masks[0], tiles.unlabeled[index] = pixels, tiles.unlabeled[index] & ~pixels
                tile.labels[0] = tile.owner = part + 1


@inline
def _get_tiles(tiles: Tiles, cell: Any) -> tuple[int, int, int]:
    """The row, column and size of the square of tiles that covers a cell."""
    (top, left, size), scale = get_position(cell), tiles.base_size
    return scale * top // TILE, scale * left // TILE, -(-scale * size // TILE)


class _Workspace(NamedTuple):
    label_map: np.ndarray
    queue: np.ndarray  # _VISIT
    creases: np.ndarray  # per competitor: `_compute_crease_height`, cached for one label


@kernel
def propagate_labels(
    tiles: Tiles,
    cells: Cells,
    surfaces: np.ndarray,
    first: int,
    owners: np.ndarray,
    label_map: np.ndarray,
) -> None:
    """Extend the parts from index `first` on by breadth-first search, while they win pixels."""
    queue, creases = np.empty(label_map.size, _VISIT), np.zeros(len(surfaces), _CREASE)
    workspace, groups = _Workspace(label_map, queue, creases), group_by_key(owners, len(surfaces))
    border_lengths = measure_borders(cells, owners)
    for part in range(first, len(surfaces)):
        members = get_group(groups, part - first)
        count = _enqueue_cells(
            tiles, cells, border_lengths, surfaces[part], part + 1, members, workspace
        )
        _propagate_part(tiles, surfaces, part + 1, workspace, count)


@internal_kernel
def _enqueue_cells(
    tiles: Tiles,
    cells: Cells,
    border_lengths: np.ndarray,
    surface: Any,
    label: int,
    members: np.ndarray,
    workspace: _Workspace,
) -> int:
    """Enqueue a part's fine cells, or the tiles around its coarse cells. Returns their number."""
    count, budget = 0, _MAX_DISTANCE * tiles.base_size / TILE
    for member in members:
        cell = cells.table[member]
        top, left, size = _get_tiles(tiles, cell)
        variance = surface.variance_ratio / cell.precision
        if workspace.label_map[np.uint32(top), np.uint32(left)].owner != label:
            for row in range(top, top + size):
                for column in range(left, left + size):
                    count = _enqueue(workspace, count, label, row, column, budget, variance, True)
            continue
        for offset in range(size * (border_lengths[member] > 0)):
            for row, column in (
                (top + offset, left - 1),
                (top + offset, left + size),
                (top - 1, left + offset),
                (top + size, left + offset),
            ):
                count = _enqueue(workspace, count, label, row, column, budget, variance, True)
    return count


@internal_kernel
def _propagate_part(
    tiles: Tiles, surfaces: np.ndarray, label: int, workspace: _Workspace, count: int
) -> None:
    position = 0
    while position < count:
        visit = workspace.queue[np.uint32(position)]
        position += 1
        top, left, variance = visit.row, visit.column, visit.variance
        tile = workspace.label_map[np.uint32(top), np.uint32(left)]
        won = _compete(tiles, surfaces, label, top, left, tile, variance, workspace)
        budget = visit.budget - (_OWNED_TILE_COST if tile.owner else 1.0)
        if (won == 0) | (budget < 0):
            continue
        for side in range(4):
            row_step, column_step, touching = cross_side(won, side)
            row, column = top + row_step, left + column_step
            count = _enqueue(workspace, count, label, row, column, budget, variance, touching != 0)


@inline
def _enqueue(
    workspace: _Workspace,
    count: int,
    label: int,
    row: int,
    column: int,
    budget: float,
    variance: float,
    condition: bool,
) -> int:
    """Enqueue a tile that `label` has not visited. Branchless, as a branch is unpredictable."""
    tile, visit = workspace.label_map[row, column], workspace.queue[np.uint32(count)]
    is_new = condition & (tile.owner != label) & (tile.visited_by != label)
    is_new &= tile.visited_by != BLOCKED
    tile.visited_by += is_new * (label - tile.visited_by)
    visit.row, visit.column, visit.budget, visit.variance = row, column, budget, variance
    return count + is_new


@inline
def _compute_crease_height(surface: Any, competitor: Any) -> float:
    """The w by which the centroid of the smaller of two parts exceeds the other's surface."""
    small, large = (
        (competitor, surface)
        if competitor.pixel_count < surface.pixel_count
        else (surface, competitor)
    )
    return evaluate_surface(small, small.x, small.y) - evaluate_surface(large, small.x, small.y)


@inline
def _compete(
    tiles: Tiles,
    surfaces: np.ndarray,
    label: int,
    row: int,
    column: int,
    tile: Any,
    variance: float,
    workspace: _Workspace,
) -> int:
    """Label the pixels of a tile that a part fits best. Returns those won by `_MARGIN`.

    At a crease, noise would make the border ragged. Residuals are shifted to the side that both
    surfaces lie on, so their intersection decides unless a pixel clearly contradicts it. Elsewhere
    a pixel must save the bits of the border that it adds.
    """
    surface, values = surfaces[np.uint32(label - 1)], load_values(tiles, row, column)
    ray = tiles.rays[np.uint32(row), np.uint32(column)]
    residuals = compute_residuals(surface, ray, values)
    fits = to_bitmask(residuals * residuals < MAX_PIXEL_ERROR * variance)
    wins = clear_wins = fits & tiles.unlabeled[np.uint32(row), np.uint32(column)]
    for slot in range(SLOT_COUNT):
        contested, other = fits & tile.masks[slot], np.uint32(tile.labels[slot] - 1)
        if not contested:
            continue
        competitor, crease = surfaces[other], workspace.creases[other]
        if crease.label != label:
            crease.label, crease.height = label, _compute_crease_height(surface, competitor)
        is_crease = crease.height * crease.height > _MIN_CREASE_HEIGHT * variance
        shift = is_crease * math.copysign(math.sqrt(variance), crease.height)
        others = compute_residuals(competitor, ray, values)
        difference = others - residuals
        gain = difference * (others + residuals)
        margin = (not is_crease) * _MARGIN * variance
        taken = contested & to_bitmask(gain + difference * (2 * shift) > margin)
        wins |= taken
        clear_wins |= taken & to_bitmask(gain > _MARGIN * variance)
    if wins != clear_wins:
        wins &= _find_nearby_pixels(workspace.label_map, row, column, label, clear_wins)
    if not (wins and assign_pixels(tile, wins, label)):
        return 0
    tiles.unlabeled[np.uint32(row), np.uint32(column)] &= ~wins
    return clear_wins


@inline
def _find_nearby_pixels(
    label_map: np.ndarray, row: int, column: int, label: int, seeds: int
) -> int:
    """The pixels of a tile near `seeds`, or near `label` in the adjacent tiles.

    The intersection of two surfaces continues past the end of their crease.
    """
    for side in range(4):
        row_step, column_step, _ = cross_side(0, side)
        pixels = get_mask(label_map[row + row_step, column + column_step], label)
        seeds |= cross_side(pixels, (side + 2) % 4)[2]
    for _ in range(_MAX_CREASE_DISTANCE):
        seeds = dilate(seeds)
    return seeds
