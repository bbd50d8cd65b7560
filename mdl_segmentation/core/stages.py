"""The stages from a frame's moments to its parts, in one kernel: a call from Python is slow."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..numeric.jit import kernel
from .labeling.components import remove_small_components
from .labeling.part_table import measure_parts
from .labeling.pixels import label_cells, propagate_labels
from .search.acceptance import assign_levels
from .search.network import Schedule
from .search.noise_learning import learn_from_parts
from .search.occlusion import merge_occluded_parts
from .search.search import Stages, find_parts
from .search.warm_start import PreviousFrame
from .statistics.cells import Cells
from .statistics.costs import Costs, replace_noise
from .statistics.noise import NoiseModel
from .statistics.pyramid import Pyramid
from .statistics.quadtree import find_coarse_cells, find_fine_cells
from .statistics.tiles import Tiles


class FrameBuffers(NamedTuple):
    """The description of one frame. Row m of both tables has the label m + 1."""

    surfaces: np.ndarray  # SURFACE
    parts: np.ndarray  # PART
    label_map: np.ndarray


@kernel
def describe_frame(
    tiles: Tiles,
    pyramid: Pyramid,
    cell_buffers: Cells,
    costs: Costs,
    learning_rate: float,
    must_search: bool,
    schedule: Schedule,
    stages: Stages,
    previous_surfaces: np.ndarray,
    previous_labels: np.ndarray,
    output: FrameBuffers,
) -> tuple[int, NoiseModel]:
    """Fill `output`. Returns the number of parts, and the noise model that they have updated.

    Args:
        learning_rate: Of the noise model's coarse scales; 0 keeps them.
        must_search: Whether to search even if the previous parts still explain the frame.
        previous_surfaces: The previous frame's parts; empty for the first frame of a scene.
        previous_labels: Their label map; empty likewise.
    """
    (surfaces, parts, label_map), count = output, 0
    previous = PreviousFrame(previous_surfaces, np.zeros(len(previous_surfaces), np.bool_))
    for search in range(1 + stages.fine_cells):
        is_coarse, first = search == 0, count
        if is_coarse:
            cells = find_coarse_cells(tiles, pyramid, costs.noise, previous_labels, cell_buffers)
        else:
            cells = find_fine_cells(tiles, costs.noise, previous_labels, cell_buffers)
        new_count, owners = find_parts(
            tiles,
            cells,
            costs,
            schedule,
            stages,
            previous,
            is_coarse,
            must_search,
            surfaces[first:],
        )
        count += new_count
        if is_coarse:
            label_cells(tiles, cells, surfaces, owners, label_map)
            noise = learn_from_parts(costs.noise, surfaces[:count], learning_rate)
            costs = replace_noise(costs, noise)
        propagate_labels(tiles, cells, surfaces[:count], first, owners, label_map)
        if stages.occlusion and not is_coarse:
            merge_occluded_parts(tiles, cells, costs, surfaces[:count], first, owners, label_map)
    assign_levels(surfaces[:count], schedule)
    remove_small_components(tiles, surfaces, label_map)
    measure_parts(label_map, tiles, surfaces[:count], costs.is_depth, parts)
    return count, costs.noise
