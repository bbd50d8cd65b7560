"""Curved unions of regions and rival models as hypotheses, and the network's choice among them.

Two planar strips of a can are shorter apart, although all its strips are shorter as one cylinder.
So each hypothesis grows past that local minimum. Hypotheses overlap, and compete in the network.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...numeric.groups import Groups, get_group, group_by_key
from ...numeric.jit import inline, internal_kernel, kernel
from ...numeric.least_squares import MOMENT_COUNT, add_moments
from ...numeric.pair_sums import PairSums, add_to_pair, allocate_pair_sums, count_pairs
from ..models.dispatch import is_plane
from ..models.surface import SURFACE
from ..statistics.cells import NONE, Cells
from ..statistics.costs import Costs
from .growth import update_variance
from .model_selection import MIN_SEED_QUADRIC_CELLS, is_settled, select_model
from .network import NOT_CHOSEN, Schedule, build_links, compute_thresholds, select_hypotheses
from .regions import (
    TRIAL,
    UNION,
    Regions,
    copy_row,
    evaluate_union,
    get_scratch_row,
    link_regions,
    list_cells,
    sort_roots,
)

_MAX_OVERLAPS = 4  # hypotheses that can contain one region
_RESELECT_GROWTH = 1.6  # of the pixel count, after which the rival models are tried again
_MAX_FRONTIER = 32  # regions; it bounds the work per step
_MAX_LOSS = 25.0  # bits: a region that loses more is not tested against the hypothesis again
_MIN_SEED_SAMPLES = 4.0


class Hypotheses(NamedTuple):
    """Hypothesis m describes the regions `regions[start[m]:start[m + 1]]` by one surface."""

    surfaces: np.ndarray
    sums: np.ndarray  # moments
    gains: np.ndarray  # bits saved over the separate regions
    start: np.ndarray
    regions: np.ndarray
    containing: np.ndarray  # (region_count, _MAX_OVERLAPS): the hypotheses that have each region
    overlap_counts: np.ndarray  # the used length of each of those rows


class _Frontier(NamedTuple):
    """The regions adjacent to the hypothesis that is growing."""

    regions: np.ndarray
    border_bits: np.ndarray  # per region: saved by removing its border with the hypothesis
    visited_by: np.ndarray  # per region: the last seed that reached it
    contacts: PairSums
    edges: Groups  # per region: 2·pair + 1 if it is the pair's second, else 2·pair


@kernel
def select_unions(
    cells: Cells,
    costs: Costs,
    regions: Regions,
    contacts: PairSums,
    schedule: Schedule,
) -> None:
    """Propose hypotheses, run the network, and merge the regions of the selected ones."""
    region_count = len(regions.parents)
    hypotheses = Hypotheses(
        np.empty(region_count, SURFACE),
        np.zeros((region_count, MOMENT_COUNT)),
        np.empty(region_count),
        np.zeros(region_count + 1, np.int32),
        np.empty((_MAX_OVERLAPS + 1) * region_count, np.int32),
        np.empty((region_count, _MAX_OVERLAPS), np.int32),
        np.zeros(region_count, np.int32),
    )
    ends = np.empty(2 * count_pairs(contacts), np.int32)
    for pair in range(count_pairs(contacts)):
        ends[2 * pair], ends[2 * pair + 1] = contacts.first[pair], contacts.second[pair]
    frontier = _Frontier(
        np.empty(region_count, np.int32),
        np.empty(region_count),
        np.full(region_count, NONE, np.int32),
        contacts,
        group_by_key(ends, region_count),
    )
    count = 0
    for seed in sort_roots(regions):
        if regions.surfaces[seed].pixel_count < _MIN_SEED_SAMPLES * costs.sample_area:
            break
        # Local pruning: a seed that is in a hypothesis, or unchanged, would give nothing new.
        if not (hypotheses.overlap_counts[seed] or is_settled(regions.surfaces[seed])):
            count += _propose(cells, costs, regions, frontier, hypotheses, count, seed)
    _apply_selected(costs, regions, hypotheses, _run_network(hypotheses, count, schedule))


@internal_kernel
def _propose(
    cells: Cells,
    costs: Costs,
    regions: Regions,
    frontier: _Frontier,
    hypotheses: Hypotheses,
    index: int,
    seed: int,
) -> bool:
    """Grow a curved surface from region `seed`, and store it as `index` if it saves bits."""
    row = get_scratch_row(regions, UNION)
    copy_row(regions, row, seed)
    union, member_count = regions.surfaces[row], list_cells(regions, seed, 0)
    gain = select_model(cells, costs, regions, row, member_count, False)
    start = end = hypotheses.start[index]
    region, frontier_size, frontier.visited_by[seed] = seed, 0, seed
    while True:
        hypotheses.regions[end] = region
        end += 1
        frontier_size = _extend_frontier(frontier, frontier_size, hypotheses, region, seed)
        region, frontier_size = _pop_best(
            cells, costs, regions, frontier, frontier_size, member_count
        )
        if region == NONE:
            break
        gain += evaluate_union(cells, costs, regions, row, member_count, region)
        gain += frontier.border_bits[region]
        copy_row(regions, row, get_scratch_row(regions, TRIAL))
        member_count = list_cells(regions, region, member_count)
        update_variance(union, costs)
        if union.pixel_count > _RESELECT_GROWTH * union.selected_pixel_count:
            gain += select_model(cells, costs, regions, row, member_count, False)
    if end > start + 1 or gain > 0 or not is_plane(regions.surfaces[seed]):
        gain += select_model(cells, costs, regions, row, member_count, True)
    if gain < 1e-6:
        if member_count >= MIN_SEED_QUADRIC_CELLS:
            regions.surfaces[seed].selected_pixel_count = regions.surfaces[seed].pixel_count
        return False

    hypotheses.surfaces[index], hypotheses.gains[index] = union, gain
    add_moments(hypotheses.sums, index, regions.sums, row)
    hypotheses.start[index + 1] = end
    for region in hypotheses.regions[start:end]:
        hypotheses.containing[region, hypotheses.overlap_counts[region]] = index
        hypotheses.overlap_counts[region] += 1
    return True


@inline
def _extend_frontier(
    frontier: _Frontier, size: int, hypotheses: Hypotheses, region: int, seed: int
) -> int:
    """Add the neighbors of `region` to the first `size` entries. Returns the new size."""
    contacts = frontier.contacts
    for edge in get_group(frontier.edges, region):
        pair = edge // 2
        neighbor = contacts.first[pair] if edge % 2 else contacts.second[pair]
        is_free = hypotheses.overlap_counts[neighbor] < _MAX_OVERLAPS and size < _MAX_FRONTIER
        if frontier.visited_by[neighbor] != seed and is_free:
            frontier.visited_by[neighbor], frontier.border_bits[neighbor] = seed, 0.0
            frontier.regions[size] = neighbor
            size += 1
        frontier.border_bits[neighbor] += contacts.total[pair]
    return size


@inline
def _pop_best(
    cells: Cells, costs: Costs, regions: Regions, frontier: _Frontier, size: int, member_count: int
) -> tuple[int, int]:
    """Remove the region that the UNION row gains most by. Returns it or NONE, and the new size."""
    row, best_position, best_gain, kept_count = get_scratch_row(regions, UNION), NONE, 0.0, 0
    for region in frontier.regions[:size]:
        gain = evaluate_union(cells, costs, regions, row, member_count, region)
        gain += frontier.border_bits[region]
        if gain > best_gain:
            best_position, best_gain = kept_count, gain
        frontier.regions[kept_count] = region
        kept_count += gain > -_MAX_LOSS
    if best_position == NONE:
        return NONE, 0
    best, frontier.regions[best_position] = (
        frontier.regions[best_position],
        frontier.regions[kept_count - 1],
    )
    return best, kept_count - 1


@kernel
def _run_network(hypotheses: Hypotheses, count: int, schedule: Schedule) -> np.ndarray:
    """The level at which each hypothesis is selected, by (4.1) to (4.3), or NOT_CHOSEN.

    A region is described once, so of two hypotheses that share one, only the better saves bits.
    """
    gains, capacity = hypotheses.gains[:count], 1
    for overlap_count in hypotheses.overlap_counts:
        capacity += overlap_count * (overlap_count - 1) // 2
    pairs = allocate_pair_sums(count, capacity)
    for region, overlap_count in enumerate(hypotheses.overlap_counts):
        for slot in range(overlap_count):
            later = hypotheses.containing[region, slot]
            for earlier in hypotheses.containing[region, :slot]:
                pair = add_to_pair(pairs, later, earlier, 0.0)
                pairs.total[pair] = -max(gains[later], gains[earlier]) - 1
    links = build_links(count, pairs.first, pairs.second, pairs.total[: count_pairs(pairs)])
    return select_hypotheses(
        gains, links, compute_thresholds(gains, schedule.decay, schedule.steps)
    )


@internal_kernel
def _apply_selected(
    costs: Costs, regions: Regions, hypotheses: Hypotheses, levels: np.ndarray
) -> None:
    for index, level in enumerate(levels):
        if level == NOT_CHOSEN:
            continue
        root = hypotheses.regions[hypotheses.start[index]]
        for region in hypotheses.regions[hypotheses.start[index] + 1 : hypotheses.start[index + 1]]:
            link_regions(regions, root, region)
        regions.surfaces[root] = hypotheses.surfaces[index]
        for term in range(MOMENT_COUNT):
            regions.sums[root, term] = hypotheses.sums[index, term]
        update_variance(regions.surfaces[root], costs)
