"""The bank of matched filters, and the local competition that generates hypotheses."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..config.schema import Config
from ..numeric.jit import kernel, stack_record
from .patterns import compute_response, create_scanlines
from .shapes import PATTERN, Shape

MAX_ASPECT_RATIO = 12.0
_TAPER = 0.5
_SCANLINE_COUNT = 10
_HYPERCOLUMN_SPACING = 0.9  # in border distances
_END_POSITION = 0.7  # in half-lengths: a filter is tried only if both such points are foreground
_MAX_FILTER_WIDTH = 1.25  # in border distances; a wider filter is tried an octave lower


class FilterBank(NamedTuple):
    """The filters of one octave of size, and the cost of each family."""

    filters: np.ndarray  # PATTERN at the origin, with half-widths from 1 up to 2
    costs: np.ndarray  # bits, by `Shape`: k_3 and the prior of (2.1)


@lru_cache(maxsize=4)
def get_filter_bank(config: Config) -> FilterBank:
    """Return the cached bank for `config`. Tapers are asymmetric, so they span 360°."""
    priors = dict(zip(Shape, config.pattern_priors))
    if not any(priors.values()):
        raise ValueError(f"pattern_priors must have an entry above 0, got {config.pattern_priors}")
    filters, costs = [], np.full(len(Shape), np.inf)
    for shape in filter(priors.get, priors):
        costs[shape] = config.k_3 + math.log2(max(priors.values())) - math.log2(priors[shape])
        taper, symmetry_factor = (_TAPER, 2) if shape == Shape.TAPER else (0.0, 1)
        filters += [
            (0, 0, math.cos(angle), math.sin(angle), aspect * width, width, taper, shape)
            for width in 2 ** (np.arange(config.pattern_sizes) / config.pattern_sizes)
            for aspect in np.geomspace(1.1, MAX_ASPECT_RATIO, config.pattern_aspects + 1)[:-1]
            for angle in np.arange(symmetry_factor * config.pattern_angles)
            * (math.pi / config.pattern_angles)
        ]
    return FilterBank(np.array(filters, PATTERN), costs)


@kernel
def find_local_winners(
    bank: FilterBank,
    prefix_sums: np.ndarray,
    distance: np.ndarray,
    seed_radii: np.ndarray,
    seed_indices: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Find the best filter of each family in each hypercolumn.

    A hypercolumn holds the octave of filters whose width matches the component's at one cell.

    Args:
        prefix_sums: Of the savings field; see `compute_prefix_sums`.
        distance: (rows, columns) float32 distance to the background, in cells.
        seed_radii: (rows, columns) float32, above 0 where a hypercolumn may be placed. Set to 0
            around each one that is.
        seed_indices: Flat indices of the cells to try, in order.

    Returns:
        (n,) PATTERN winners and their (n,) responses in bits, which are 0 for unused entries.
    """
    columns, family_count = distance.shape[1], len(bank.costs)
    winners = np.empty(len(seed_indices) * family_count, PATTERN)
    responses = np.zeros(len(seed_indices) * family_count)
    count = 0
    candidate, lines = stack_record(PATTERN), create_scanlines(_SCANLINE_COUNT)
    for flat_index in seed_indices:
        row, column = flat_index // columns, flat_index % columns
        if not seed_radii[row, column]:
            continue
        border_distance = distance[row, column]
        _suppress_seeds(
            seed_radii, row, column, max(int(_HYPERCOLUMN_SPACING * border_distance), 2)
        )
        candidate.x, candidate.y = column + 0.5, row + 0.5
        max_width = _MAX_FILTER_WIDTH * border_distance
        octave = 2.0 ** math.floor(np.log2(max_width))
        for template in bank.filters:
            scale = octave if octave * template.half_width <= max_width else octave / 2
            candidate.half_length = scale * template.half_length
            candidate.half_width = scale * template.half_width
            candidate.axis_x, candidate.axis_y = template.axis_x, template.axis_y
            candidate.taper, candidate.shape = template.taper, template.shape
            if _has_foreground_ends(distance, candidate):
                response = compute_response(candidate, prefix_sums, lines)
                slot = count + template.shape
                if response > responses[slot]:
                    winners[slot], responses[slot] = candidate, response
        count += family_count
    return winners[:count], responses[:count]


@kernel
def _suppress_seeds(seed_radii: np.ndarray, row: int, column: int, radius: int) -> None:
    for y in range(max(row - radius, 0), min(row + radius + 1, seed_radii.shape[0])):
        for x in range(max(column - radius, 0), min(column + radius + 1, seed_radii.shape[1])):
            if (y - row) ** 2 + (x - column) ** 2 <= radius**2:
                seed_radii[y, x] = 0


@kernel
def _has_foreground_ends(distance: np.ndarray, pattern: np.record) -> bool:
    rows, columns = distance.shape
    for position in (_END_POSITION, -_END_POSITION):
        x = pattern.x + position * pattern.half_length * pattern.axis_x
        y = pattern.y + position * pattern.half_length * pattern.axis_y
        if not (0 <= x < columns and 0 <= y < rows and distance[int(y), int(x)] > 0):
            return False
    return True
