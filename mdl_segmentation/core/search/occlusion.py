"""Merging of regions that do not touch, where only nearer surfaces lie between them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...numeric.groups import get_group, group_by_key
from ...numeric.jit import inline, internal_kernel, kernel, stack_record
from ...numeric.simd import TILE
from ..models.dispatch import sum_residuals
from ..models.surface import SURFACE, evaluate_surface
from ..statistics.cells import CELL, NONE, Cells
from ..statistics.costs import Costs
from ..statistics.label_map import replace_label
from ..statistics.tiles import Tiles, get_ray, get_value
from .regions import (
    TRIAL,
    Regions,
    commit_merge,
    compute_union_gain,
    evaluate_merge,
    get_scratch_row,
)

_MAX_HOSTS = 32  # the largest regions, which look for their occluded pieces
_MAX_OFFSET = 15.0  # variances: a piece lies within this of the host's surface
_CLEARANCE = 3.5  # σ: a pixel this far from a surface is in front of it or behind it
_MAX_GAP = 0.05  # of the frame's width can lack depth although no occluder is visible
_MAX_SHADOW = 3.0  # width of an occlusion shadow over that of its occluder


@internal_kernel
def merge_occluded(
    tiles: Tiles, cells: Cells, costs: Costs, regions: Regions, order: np.ndarray
) -> None:
    """Merge the pieces of a surface that occluders separate. `order` has the roots by size."""
    for position, host in enumerate(order[:_MAX_HOSTS]):
        if regions.parents[host] != host:
            continue
        surface = regions.surfaces[host]
        for guest in order[position + 1 :]:
            cell = cells.table[regions.first_cell[guest]]
            if not _is_near(surface, cell) or regions.parents[guest] != guest:
                continue
            # Naming the host costs one parameter.
            if evaluate_merge(cells, costs, regions, host, guest) > costs.parameter:
                union = regions.surfaces[get_scratch_row(regions, TRIAL)]
                start = _find_nearest_cell(cells, regions, host, cell)
                end = _find_nearest_cell(cells, regions, guest, start)
                if _is_occluded_between(tiles, costs, union, start, end):
                    commit_merge(costs, regions, host, guest)


@kernel
def merge_occluded_parts(
    tiles: Tiles,
    cells: Cells,
    costs: Costs,
    surfaces: np.ndarray,
    first: int,
    owners: np.ndarray,
    label_map: np.ndarray,
) -> None:
    """Give the pixels of each part of the fine `cells` to a coarse part that it is a piece of.

    The fine parts are `surfaces[first:]`, and `owners` has each cell's index among them.
    """
    groups, union = group_by_key(owners, len(surfaces) - first), stack_record(SURFACE)
    for index, guest in enumerate(surfaces[first:]):
        members = get_group(groups, index)
        cell = cells.table[members[len(members) // 2]]
        for host_index, host in enumerate(surfaces[: min(first, _MAX_HOSTS)]):
            if not _is_near(host, cell):
                continue
            union.pixel_count = host.pixel_count + guest.pixel_count
            union.residual_sum = host.residual_sum + sum_residuals(host, cells.table, members)
            if compute_union_gain(costs, host, guest, union) > costs.parameter:
                end = stack_record(CELL)
                _find_nearest_tile(tiles, label_map, host_index + 1, cell, end)
                if _is_occluded_between(tiles, costs, host, cell, end):
                    replace_label(label_map, first + index + 1, host_index + 1)
                    break


@inline
def _is_near(surface: Any, cell: Any) -> bool:
    offset = evaluate_surface(surface, cell.x, cell.y) - cell.w
    return offset * offset * cell.precision < _MAX_OFFSET * surface.variance_ratio


@internal_kernel
def _find_nearest_tile(
    tiles: Tiles, label_map: np.ndarray, label: int, cell: Any, nearest: Any
) -> None:
    """Put `nearest` at the center of the tile nearest to `cell` that a cell of `label` covers."""
    nearest.precision, min_distance = cell.precision, np.inf
    for row in range(len(label_map)):
        for column in range(label_map.shape[1]):
            if label_map[row, column].owner == label:
                top = (TILE * row + TILE // 2) // tiles.base_size
                left = (TILE * column + TILE // 2) // tiles.base_size
                distance = (top - cell.row) ** 2 + (left - cell.column) ** 2
                if distance < min_distance:
                    nearest.row, nearest.column, min_distance = top, left, distance


@inline
def _find_nearest_cell(cells: Cells, regions: Regions, region: int, target: Any) -> Any:
    nearest = cell = regions.first_cell[region]
    min_distance = np.inf
    while cell != NONE:
        candidate = cells.table[np.uint32(cell)]
        distance = (candidate.x - target.x) ** 2 + (candidate.y - target.y) ** 2
        if distance < min_distance:
            nearest, min_distance = cell, distance
        cell = regions.next_cell[np.uint32(cell)]
    return cells.table[nearest]


@internal_kernel
def _is_occluded_between(tiles: Tiles, costs: Costs, surface: Any, start: Any, end: Any) -> bool:
    """Whether no pixel on the line between two cells is behind `surface`.

    Pixels without depth prove nothing, so there may be no more of them than in an occlusion shadow.
    """
    stride, cell_columns = tiles.base_size, TILE * tiles.rays.shape[1] / tiles.base_size
    top, left = start.row + start.size / 2, start.column + start.size / 2
    height, width = end.row + end.size / 2 - top, end.column + end.size / 2 - left
    step_count = math.ceil(max(abs(height), abs(width)))
    clearance = _CLEARANCE * math.sqrt(surface.variance_ratio / min(start.precision, end.precision))
    gap_length = occluder_length = 0
    for step in range(1, step_count):
        row = int(stride * (top + height * step / step_count))
        column = int(stride * (left + width * step / step_count))
        offset = get_value(tiles, row, column) - evaluate_surface(
            surface, *get_ray(tiles.rays, column, row)
        )
        if offset < -clearance and costs.is_depth:
            return False
        gap_length += math.isnan(offset)
        occluder_length += abs(offset) > clearance
    return gap_length <= _MAX_GAP * cell_columns + _MAX_SHADOW * occluder_length
