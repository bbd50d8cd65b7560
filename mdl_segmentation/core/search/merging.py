"""Greedy merging: a region joins a neighbor whose model describes it in fewer bits."""

from __future__ import annotations

import numpy as np

from ...numeric.groups import group_by_key
from ...numeric.jit import kernel
from ...numeric.pair_sums import PairSums, count_pairs
from ...numeric.union_find import find_root
from ..statistics.cells import NONE, Cells
from ..statistics.costs import Costs
from .contacts import contract_contacts
from .regions import Regions, commit_merge, evaluate_merge

_MAX_PASSES = 6
_GAIN_BINS = 64  # of one bit each: pairs are merged in descending order of bin


@kernel
def merge_neighbors(cells: Cells, costs: Costs, regions: Regions, contacts: PairSums) -> PairSums:
    """Make the merges that shorten the description, best first. Returns the remaining contacts."""
    changed_in = np.zeros(len(regions.parents), np.int32)  # the pass after a region's last merge
    for current_pass in range(_MAX_PASSES):
        keys = np.full(count_pairs(contacts), NONE, np.int32)
        for pair in range(len(keys)):
            first, second = contacts.first[pair], contacts.second[pair]
            if max(changed_in[first], changed_in[second]) == current_pass:
                gain = evaluate_merge(cells, costs, regions, first, second) + contacts.total[pair]
                if gain > 0:
                    keys[pair] = _GAIN_BINS - 1 - int(min(gain, _GAIN_BINS - 1))
        order = group_by_key(keys, _GAIN_BINS)
        if not order.start[_GAIN_BINS]:
            break
        for pair in order.items[: order.start[_GAIN_BINS]]:
            first = find_root(regions.parents, contacts.first[pair])
            second = find_root(regions.parents, contacts.second[pair])
            if first == second:
                continue
            if evaluate_merge(cells, costs, regions, first, second) + contacts.total[pair] > 0:
                commit_merge(costs, regions, first, second)
                changed_in[first] = current_pass + 1
        contacts = contract_contacts(contacts, regions)
    return contacts
