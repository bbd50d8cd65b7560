"""Selection of the patterns that describe a component in the fewest bits: (2.1) to (2.3)."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..config.schema import Config
from ..core.search import network
from ..numeric.jit import kernel
from .bank import MAX_ASPECT_RATIO, FilterBank, find_local_winners, get_filter_bank
from .components import Component
from .fitting import fit_independently, fit_jointly
from .patterns import compute_prefix_sums, compute_spans, rasterize_patterns, sum_intersection
from .shapes import Shape, concatenate_patterns
from .table import measure_parts

_MAX_ITERATIONS = 3
# These bound the time for a component: the network and the joint fit are quadratic in their input.
_MAX_HYPOTHESES = 1500
_MAX_PATTERNS = 128
_MAX_FIT_ITERATIONS = 4
_SEED_BATCH_SIZE = 256  # cells
_BAND_RATIO = 1.4  # the ratio of widths among the hypercolumns that compete at one resolution
_WIDER_PART_RATIO = 1.05  # to a band's radius: cells farther from the border are excluded
_BACKGROUND_WEIGHT = 3.0  # during generation, so that no hypothesis bridges two parts
_DUPLICATE_OVERLAP = 0.85  # of two such hypotheses of one family, the weaker is dropped
# A bar's area over that of the box with its moments. Aliasing lowers it; an ellipse has 1.047.
_BAR_AREA_RATIOS = (0.88, 1.04)
_MAX_BAR_HALF_WIDTH = 4.0  # cells
_OVERLAP_COST = 0.02  # in units of k_1


class Selection(NamedTuple):
    """The patterns that the network selected, widest first."""

    patterns: np.ndarray
    levels: np.ndarray  # the step of the continuation at which each entered
    savings: float  # bits, with each cell counted once however many patterns cover it


def compute_savings_field(coverage: np.ndarray, config: Config) -> np.ndarray:
    """Return the bits saved by covering each cell. Their sum is k_1 a - k_2 e of (2.1)."""
    return np.float32(config.k_1 + config.k_2) * coverage - np.float32(config.k_2)


def select_patterns(component: Component, config: Config) -> Selection:
    """Select patterns. Each iteration adds hypotheses for the cells that are still uncovered."""
    bank, field = get_filter_bank(config), compute_savings_field(component.coverage, config)
    if len(bar := _fit_straight_bar(component)) and np.isfinite(bank.costs[Shape.BOX]):
        return Selection(bar, np.zeros(1, np.int32), _sum_savings(bar, field, bank))
    pool = _generate_hypotheses(bank, field, component, config)
    best = _select_and_fit(pool, field, bank, config)
    for _ in range(_MAX_ITERATIONS - 1):
        covered = rasterize_patterns(best.patterns, *field.shape) > 0
        residual_field = np.where(covered, np.minimum(field, -_OVERLAP_COST * config.k_1), field)
        new_hypotheses = _generate_hypotheses(bank, residual_field, component, config)
        pool = concatenate_patterns(best.patterns, new_hypotheses, pool)
        selection = _select_and_fit(pool, field, bank, config)
        if selection.savings <= best.savings:
            break
        best = selection
    return best


def _generate_hypotheses(
    bank: FilterBank, field: np.ndarray, component: Component, config: Config
) -> np.ndarray:
    """Return the winners of the local competition on the cells where `field` is positive."""
    seed_radii, groups = component.radii * (field > 0), [bank.filters[:0]]
    weighted_field = np.minimum(field, field * np.float32(_BACKGROUND_WEIGHT))
    while (max_radius := seed_radii.max()) > 0:
        # Keeps a filter from extending through the interior of a wider part.
        is_wider_part = component.distance > _WIDER_PART_RATIO * max_radius
        prefix_sums = compute_prefix_sums(
            np.where(is_wider_part, np.float32(-_BACKGROUND_WEIGHT * config.k_2), weighted_field)
        )
        cells = np.flatnonzero(seed_radii > max_radius / _BAND_RATIO)
        cells = cells[np.argsort(-seed_radii.ravel()[cells], kind="stable")]
        winners, responses = find_local_winners(
            bank, prefix_sums, component.distance, seed_radii, cells[:_SEED_BATCH_SIZE]
        )
        strongest = np.argsort(-responses, kind="stable")
        patterns = winners[strongest[: np.count_nonzero(responses > config.k_3 / 4)]]
        if config.refine_patterns:
            patterns = patterns[_suppress_duplicates(patterns, prefix_sums)]
            fit_independently(patterns, prefix_sums)
            # Every other seed on a long bar would converge to the same pattern.
            if (is_long := _is_elongated(patterns)).any():
                seed_radii[rasterize_patterns(patterns[is_long], *field.shape) > 0] = 0
        groups.append(patterns)
    return concatenate_patterns(*groups)


def _fit_straight_bar(component: Component) -> np.ndarray:
    """Return one box if the component is a thin bar, longer than any filter, or else no pattern.

    The search would split such a bar to follow the staircase of its cells.
    """
    (part,), box = measure_parts((component.distance > 0).astype(np.uint16), 1)
    box["shape"] = Shape.BOX
    for name in ("half_length", "half_width"):
        box[name] *= math.sqrt(3) / 2  # from the ellipse with the same moments
    area_ratio = part["pixels"] / (4 * box["half_length"] * box["half_width"])
    is_box = (area_ratio > _BAR_AREA_RATIOS[0]) & (area_ratio < _BAR_AREA_RATIOS[1])
    return box[is_box & _is_elongated(box) & (box["half_width"] < _MAX_BAR_HALF_WIDTH)]


def _is_elongated(patterns: np.ndarray) -> np.ndarray:
    return patterns["half_length"] > MAX_ASPECT_RATIO * patterns["half_width"]


def _select_and_fit(
    pool: np.ndarray, field: np.ndarray, bank: FilterBank, config: Config
) -> Selection:
    """Alternate selection and fitting, since fitting makes some patterns redundant."""
    prefix_sums = compute_prefix_sums(field)
    patterns, levels = _run_network(pool, prefix_sums, bank, config)
    for _ in range(_MAX_FIT_ITERATIONS if config.refine_patterns else 0):
        fitted = patterns
        fit_jointly(fitted, field, bank.costs, _OVERLAP_COST * config.k_1)
        patterns, levels = _run_network(fitted, prefix_sums, bank, config)
        if len(patterns) == len(fitted):
            break
    return Selection(patterns, levels, _sum_savings(patterns, field, bank))


def _sum_savings(patterns: np.ndarray, field: np.ndarray, bank: FilterBank) -> float:
    covered = rasterize_patterns(patterns, *field.shape) > 0
    return float(field[covered].sum() - bank.costs[patterns["shape"]].sum())


def _run_network(
    pool: np.ndarray, prefix_sums: np.ndarray, bank: FilterBank, config: Config
) -> tuple[np.ndarray, np.ndarray]:
    """Return the selected patterns, widest first, and their continuation levels."""
    if len(pool) > _MAX_HYPOTHESES:
        pool = pool[_find_largest(pool["half_length"] * pool["half_width"], _MAX_HYPOTHESES)]
    responses, *pairs = compute_overlaps(pool, prefix_sums)
    savings = responses - bank.costs[pool["shape"]]
    thresholds = network.compute_thresholds(
        savings, config.continuation_decay, config.continuation_steps
    )
    levels = network.select_hypotheses(savings, network.build_links(len(pool), *pairs), thresholds)
    selected = np.flatnonzero(levels != network.NOT_CHOSEN)
    selected = selected[_find_largest(savings[selected], _MAX_PATTERNS)]
    widths = np.minimum(pool["half_width"], pool["half_length"])[selected]
    selected = selected[np.argsort(-widths, kind="stable")]
    return pool[selected], levels[selected]


def _find_largest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the indices of the `count` largest values, in ascending order of index."""
    return np.sort(np.argsort(-values, kind="stable")[:count])


@kernel
def _suppress_duplicates(patterns: np.ndarray, prefix_sums: np.ndarray) -> np.ndarray:
    """Non-maximum suppression within each family. `patterns` are sorted strongest first."""
    spans, is_kept = compute_spans(patterns, len(prefix_sums)), np.ones(len(patterns), np.bool_)
    for index in range(len(patterns)):
        max_overlap = _DUPLICATE_OVERLAP * sum_intersection(spans, index, index, prefix_sums)
        for other in range(index):
            is_competitor = is_kept[other] and patterns[other].shape == patterns[index].shape
            if is_competitor and sum_intersection(spans, index, other, prefix_sums) > max_overlap:
                is_kept[index] = False
                break
    return is_kept


@kernel
def compute_overlaps(
    patterns: np.ndarray, prefix_sums: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the entries of k_1 A - k_2 E (2.2): the diagonal, then index pairs and weights."""
    count, spans = len(patterns), compute_spans(patterns, len(prefix_sums))
    responses, pair_count, capacity = np.empty(count), 0, count * (count - 1) // 2
    first = np.empty(capacity, np.int32)
    second = np.empty(capacity, np.int32)
    weight = np.empty(capacity)
    for index in range(count):
        responses[index] = sum_intersection(spans, index, index, prefix_sums)
        for other in range(index):
            shared = sum_intersection(spans, index, other, prefix_sums)
            # Shared background gets no positive weight, which would reward stacking patterns.
            if shared > 0:
                first[pair_count], second[pair_count], weight[pair_count] = index, other, -shared
                pair_count += 1
    return responses, first[:pair_count], second[:pair_count], weight[:pair_count]
