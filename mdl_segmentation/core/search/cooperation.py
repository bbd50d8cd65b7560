"""Cooperative estimation, thesis (3.3) and (3.4): the selected surfaces compete for the cells."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...numeric.jit import inline, kernel
from ..models.dispatch import compute_model_bits
from ..models.surface import compute_fit_error
from ..statistics.cells import NONE, Cells
from ..statistics.costs import Costs
from .adjacency import get_neighbors
from .growth import add_track_bonus

_MAX_ERROR = 6.0  # variances: a cell with a larger error does not move to a surface
_SWEEP_COUNT = 2


@kernel
def reassign_cells(cells: Cells, costs: Costs, surfaces: np.ndarray, owners: np.ndarray) -> None:
    """Give each cell on a border to the adjacent surface that describes it in the fewest bits."""
    is_pending = np.zeros(len(owners), np.bool_)
    for edge in cells.edges:
        first, second = owners[edge.first], owners[edge.second]
        is_pending[edge.first] |= (first != second) & (second != NONE)
        is_pending[edge.second] |= (first != second) & (first != NONE)
    for _ in range(_SWEEP_COUNT):
        for index in range(len(owners)):
            if not is_pending[index]:
                continue
            owner, is_pending[index] = owners[index], False
            owners[index] = _find_best_owner(cells, costs, surfaces, owners, index)
            if owners[index] != owner:
                for neighbor in get_neighbors(cells, index):
                    is_pending[neighbor] = True


@inline
def _find_best_owner(
    cells: Cells, costs: Costs, surfaces: np.ndarray, owners: np.ndarray, index: int
) -> int:
    best = owner = tested = owners[index]
    min_bits, cell = np.inf, cells.table[index]
    for neighbor in get_neighbors(cells, index):
        candidate = owners[neighbor]
        if (candidate == NONE) | (candidate == tested) | (candidate == owner):
            continue
        surface, tested = surfaces[np.uint32(candidate)], candidate
        error = add_track_bonus(compute_fit_error(surface, cell), surface, cell.track)
        if error < _MAX_ERROR * surface.variance_ratio:
            bits = _compute_cell_bits(cells, costs, surface, owners, index, candidate, error)
            if bits < min_bits:
                best, min_bits = candidate, bits
    if best == owner or owner == NONE:
        return best
    surface = surfaces[np.uint32(owner)]
    error = add_track_bonus(compute_fit_error(surface, cell), surface, cell.track)
    is_better = min_bits < _compute_cell_bits(cells, costs, surface, owners, index, owner, error)
    return best if is_better else owner


@inline
def _compute_cell_bits(
    cells: Cells,
    costs: Costs,
    surface: Any,
    owners: np.ndarray,
    index: int,
    owner: int,
    error: float,
) -> float:
    """The cell's residual and its fraction of the parameters, less the border that it removes."""
    shared_length, pixel_count = 0, cells.table[index].pixel_count
    for link in range(cells.start[index], cells.start[index + 1]):
        shared_length += cells.contact_lengths[link] * (owners[cells.neighbors[link]] == owner)
    bits = costs.residual * pixel_count * error / costs.noise.block_variances[-1]
    bits += compute_model_bits(costs, surface.model) * pixel_count / surface.pixel_count
    return bits - costs.border * shared_length
