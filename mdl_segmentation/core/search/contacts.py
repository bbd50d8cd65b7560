"""The region adjacency graph. An edge's weight is the bits saved by removing that border."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...numeric.jit import inline, internal_kernel, kernel
from ...numeric.pair_sums import PairSums, add_to_pair, allocate_pair_sums, count_pairs
from ...numeric.union_find import find_root
from ..statistics.cells import NONE, Cells
from ..statistics.costs import Costs
from .regions import Regions

# A discontinuity along a border is evidence for that border. Its cost per unit of length is k_l
# times the squared step over the local variance, with this weight and up to this limit.
_STEP_WEIGHT = 0.2
_MAX_STEP_COST = 3.0
# In depth, a crease counts too: this is the weight of the squared change in slope between cells.
_CREASE_WEIGHT = 0.032


@kernel
def find_contacts(cells: Cells, costs: Costs, regions: Regions) -> PairSums:
    """The pairs of initial regions that touch."""
    contacts = allocate_pair_sums(len(regions.parents), len(cells.edges) + 1)
    _sum_contacts(cells, costs, regions.of_cell, contacts)
    return contacts


@internal_kernel
def _sum_contacts(cells: Cells, costs: Costs, of_cell: np.ndarray, contacts: PairSums) -> None:
    for edge in cells.edges:
        first, second = of_cell[edge.first], of_cell[edge.second]
        if (first != second) & (min(first, second) != NONE):
            bits = _compute_border_bits(costs, cells.table[edge.first], cells.table[edge.second])
            add_to_pair(contacts, max(first, second), min(first, second), edge.length * bits)


@inline
def _compute_border_bits(costs: Costs, first: Any, second: Any) -> float:
    """The chain code of one base cell's side, less the cost of coding the step there as noise."""
    fraction = first.size / (first.size + second.size)
    dx, dy = second.x - first.x, second.y - first.y
    step = second.w - first.w - fraction * (first.slope_x * dx + first.slope_y * dy)
    step -= (1 - fraction) * (second.slope_x * dx + second.slope_y * dy)
    crease = (second.slope_x - first.slope_x) * dx + (second.slope_y - first.slope_y) * dy
    variance = costs.noise.block_variances[2 if max(first.size, second.size) <= 2 else 3]
    variance += 4 * costs.noise.coarse_step  # a plateau ends in a full quantization step
    error = (step * step + costs.is_depth * _CREASE_WEIGHT * crease * crease) * min(
        first.precision, second.precision
    )
    return costs.border * (1 - min(_STEP_WEIGHT * error / variance, _MAX_STEP_COST))


@kernel
def contract_contacts(contacts: PairSums, regions: Regions) -> PairSums:
    """The contacts between the current roots."""
    contracted = allocate_pair_sums(len(regions.parents), count_pairs(contacts) + 1)
    for pair in range(count_pairs(contacts)):
        first = find_root(regions.parents, contacts.first[pair])
        second = find_root(regions.parents, contacts.second[pair])
        if first != second:
            add_to_pair(contracted, max(first, second), min(first, second), contacts.total[pair])
    return contracted
