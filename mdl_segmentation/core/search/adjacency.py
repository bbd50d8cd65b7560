"""Measurements on the graph of cells. Loops over its edge list have few unpredictable branches."""

from __future__ import annotations

import numpy as np

from ...numeric.jit import inline_view, internal_kernel, kernel
from ...numeric.union_find import find_root
from ..statistics.cells import NONE, Cells


@internal_kernel
def link_cells(cells: Cells) -> None:
    """Fill the neighbor lists from the edges, by a counting sort."""
    start, count = cells.start, len(cells.table)
    start[: count + 2] = 0
    for edge in cells.edges:
        start[edge.first + np.uint32(2)] += 1
        start[edge.second + np.uint32(2)] += 1
    for index in range(count):
        start[index + 2] += start[index + 1]
    for edge in cells.edges:
        for cell, neighbor in ((edge.first, edge.second), (edge.second, edge.first)):
            link = start[cell + np.uint32(1)]
            cells.neighbors[link], cells.contact_lengths[link] = neighbor, edge.length
            start[cell + np.uint32(1)] = link + 1


@inline_view
def get_neighbors(cells: Cells, cell: int) -> np.ndarray:
    """The indices of the cells that touch `cell`."""
    return cells.neighbors[cells.start[cell] : cells.start[cell + 1]]


@kernel
def measure_borders(cells: Cells, owners: np.ndarray) -> np.ndarray:
    """For each cell, the base cells along its sides that touch no cell of the same owner."""
    lengths = np.empty(len(owners), np.int32)
    for index, cell in enumerate(cells.table):
        lengths[index] = 4 * cell.size
    for edge in cells.edges:
        shared_length = edge.length * (owners[edge.first] == owners[edge.second])
        lengths[edge.first] -= shared_length
        lengths[edge.second] -= shared_length
    return lengths


@internal_kernel
def find_components(cells: Cells, owners: np.ndarray, are_owned: bool, roots: np.ndarray) -> None:
    """Fill the int32 `roots` with the first cell of each connected set of equal `owners`.

    Only cells with an owner are connected if `are_owned`, and else only those without one.
    """
    for cell in range(len(owners)):
        roots[cell] = cell
    for edge in cells.edges:
        owner = owners[edge.first]
        if (owner == owners[edge.second]) & ((owner != NONE) == are_owned):
            first, second = find_root(roots, edge.first), find_root(roots, edge.second)
            roots[np.uint32(max(first, second))] = min(first, second)
    for cell in range(len(owners)):  # a parent precedes its children
        roots[cell] = roots[np.uint32(roots[cell])]


@kernel
def find_unexplained_cells(cells: Cells, owners: np.ndarray, min_area: float) -> np.ndarray:
    """Whether each cell is in a connected set without an owner that has `min_area` pixels."""
    roots, areas = np.empty(len(owners), np.int32), np.zeros(len(owners))
    find_components(cells, owners, False, roots)
    for index, cell in enumerate(cells.table):
        areas[np.uint32(roots[index])] += cell.pixel_count
    is_unexplained = np.empty(len(owners), np.bool_)
    for index, root in enumerate(roots):
        is_unexplained[index] = (owners[index] == NONE) & (areas[np.uint32(root)] >= min_area)
    return is_unexplained
