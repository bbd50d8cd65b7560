"""The search for the shortest description of a set of cells: thesis chapters 3 to 5."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...numeric.jit import kernel
from ..statistics.cells import Cells
from ..statistics.costs import Costs
from ..statistics.tiles import Tiles, get_pixel_size
from .acceptance import accept_parts, compute_min_new_area
from .adjacency import find_unexplained_cells, link_cells
from .contacts import find_contacts
from .cooperation import reassign_cells
from .growth import grow_hypotheses
from .merging import merge_neighbors
from .network import Schedule
from .occlusion import merge_occluded
from .regions import Regions, build_regions, sort_roots, write_owners
from .unions import select_unions
from .warm_start import PreviousFrame, match_previous_parts


class Stages(NamedTuple):
    """Which stages run. Only the ablation study switches one off."""

    merging: bool = True
    network: bool = True
    occlusion: bool = True
    cooperation: bool = True
    fine_cells: bool = True
    warm_start: bool = True


@kernel
def find_parts(
    tiles: Tiles,
    cells: Cells,
    costs: Costs,
    schedule: Schedule,
    stages: Stages,
    previous: PreviousFrame,
    is_coarse: bool,
    must_search: bool,
    parts: np.ndarray,
) -> tuple[int, np.ndarray]:
    """Write the parts' surfaces to the SURFACE buffer `parts`, largest first.

    Without `must_search`, hypotheses grow only if the previous parts leave enough cells for a part.

    Returns:
        Their number, and an int32 array with each cell's part or NONE.
    """
    surfaces, owners = match_previous_parts(cells, previous)
    min_area = compute_min_new_area(costs, is_coarse, len(previous.surfaces) > 0)
    is_search = must_search or bool(find_unexplained_cells(cells, owners, min_area).any())
    if is_search:
        link_cells(cells)
        surfaces, owners = grow_hypotheses(cells, costs, surfaces, owners, min_area)
    if must_search and is_coarse:
        if not len(previous.surfaces):  # in a stream, the previous frames were the first rounds
            regions = build_regions(cells, costs, surfaces, owners, True)
            _merge_regions(tiles, cells, costs, schedule, stages, regions, owners)
            surfaces = regions.surfaces
        if stages.cooperation:
            reassign_cells(cells, costs, surfaces, owners)
    regions = build_regions(cells, costs, surfaces, owners, is_search)
    _merge_regions(tiles, cells, costs, schedule, stages, regions, owners)
    pixel_size = get_pixel_size(tiles)
    count = accept_parts(cells, costs, regions, previous, pixel_size, is_coarse, parts, owners)
    return count, owners


@kernel
def _merge_regions(
    tiles: Tiles,
    cells: Cells,
    costs: Costs,
    schedule: Schedule,
    stages: Stages,
    regions: Regions,
    owners: np.ndarray,
) -> None:
    """Make the unions that shorten the description, and set `owners` to the root regions."""
    contacts = find_contacts(cells, costs, regions)
    if stages.merging:
        contacts = merge_neighbors(cells, costs, regions, contacts)
    if stages.network:
        select_unions(cells, costs, regions, contacts, schedule)
    if stages.occlusion:
        merge_occluded(tiles, cells, costs, regions, sort_roots(regions))
    write_owners(regions, owners)
