"""Regions: disjoint sets of cells with a surface each, and the bits that their union saves."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...numeric.jit import inline, internal_kernel, kernel
from ...numeric.least_squares import MOMENT_COUNT, SAMPLE_COUNT, add_moments
from ...numeric.sorting import argsort_descending
from ...numeric.union_find import find_root
from ..models.dispatch import compute_model_bits, is_plane, is_quadric, refit_surface, sum_residuals
from ..models.surface import SURFACE
from ..statistics.cells import NONE, Cells
from ..statistics.costs import (
    CHANGE_COST,
    REMOVAL_COST,
    Costs,
    compute_residual_bits,
    estimate_variance_scale,
)
from ..statistics.noise import compute_expected_variance
from .adjacency import find_components
from .growth import update_variance

_MIN_REFIT_FRACTION = 0.15  # of a quadric's pixels: a smaller addition is tested without a refit
_MAX_QUADRIC_ERROR = 25.0  # σ²: no refit would bring a region with a larger error onto a quadric
# A sensor's calibration error spans its field of view, so it shows only on a large surface. It has
# this variance, over σ², and half of it on this many base cells.
_CALIBRATION_VARIANCE = 1.1
_CALIBRATION_AREA = 7600.0

# Rows after the regions in `Regions.surfaces` and `Regions.sums`, as negative offsets.
TRIAL, UNION, RIVAL, BEST = 1, 2, 3, 4
PATCH_FIT = TRIAL  # the two are never in use together
_SCRATCH_ROW_COUNT = 4


class Regions(NamedTuple):
    """A union-find forest of regions. Only the rows of its roots are current."""

    of_cell: np.ndarray  # int32 per cell: its initial region, or NONE
    parents: np.ndarray  # int32 per region
    surfaces: np.ndarray  # SURFACE per region, then the scratch rows
    sums: np.ndarray  # moments per region, then the scratch rows
    first_cell: np.ndarray  # a region's cells are a linked list through `next_cell`
    last_cell: np.ndarray
    next_cell: np.ndarray
    members: np.ndarray  # uint32 buffer for a list of cells


@kernel
def build_regions(
    cells: Cells, costs: Costs, surfaces: np.ndarray, owners: np.ndarray, split: bool
) -> Regions:
    """One region for the cells of each owner, or with `split` for each connected set of them."""
    of_cell, members = np.full(len(owners), NONE, np.int32), np.empty(len(owners), np.uint32)
    if split:
        count = _label_components(cells, owners, of_cell, members.view(np.int32))
    else:
        count = _renumber_owners(owners, np.full(len(surfaces), NONE, np.int32), of_cell)
    regions = Regions(
        of_cell,
        np.empty(count, np.int32),
        np.empty(count + _SCRATCH_ROW_COUNT, SURFACE),
        np.zeros((count + _SCRATCH_ROW_COUNT, MOMENT_COUNT)),
        np.full(count, NONE, np.int32),
        np.empty(count, np.int32),
        np.empty(len(owners), np.int32),
        members,
    )
    _fit_regions(cells, costs, surfaces, owners, regions)
    return regions


@internal_kernel
def _label_components(
    cells: Cells, owners: np.ndarray, of_cell: np.ndarray, roots: np.ndarray
) -> int:
    find_components(cells, owners, True, roots)
    count = 0
    for cell, root in enumerate(roots):
        of_cell[cell] = count if owners[cell] != NONE else NONE
        of_cell[cell] = of_cell[np.uint32(root)]
        count += (root == cell) & (owners[cell] != NONE)
    return count


@internal_kernel
def _renumber_owners(owners: np.ndarray, numbers: np.ndarray, of_cell: np.ndarray) -> int:
    count = 0
    for cell, owner in enumerate(owners):
        if owner != NONE:
            if numbers[owner] == NONE:
                numbers[owner] = count
                count += 1
            of_cell[cell] = numbers[owner]
    return count


@internal_kernel
def _fit_regions(
    cells: Cells, costs: Costs, surfaces: np.ndarray, owners: np.ndarray, regions: Regions
) -> None:
    for cell, region in enumerate(regions.of_cell):
        if region == NONE:
            continue
        if regions.first_cell[region] == NONE:
            regions.first_cell[region], regions.surfaces[region] = cell, surfaces[owners[cell]]
        else:
            regions.next_cell[regions.last_cell[region]] = cell
        regions.last_cell[region], regions.next_cell[cell] = cell, NONE
        add_moments(regions.sums, region, cells.moments, cell)
    for region in range(len(regions.parents)):
        surface, regions.parents[region] = regions.surfaces[region], region
        if regions.sums[region, SAMPLE_COUNT] == surface.pixel_count:
            continue  # it has the cells that it was fitted to
        members = regions.members[: list_cells(regions, region, 0) if is_quadric(surface) else 0]
        refit_surface(surface, regions.sums[region], cells.table, members, costs)
        update_variance(surface, costs)


@inline
def get_scratch_row(regions: Regions, name: int) -> int:
    """The index of the scratch row TRIAL, UNION, RIVAL or BEST."""
    return len(regions.surfaces) - name


@internal_kernel
def list_cells(regions: Regions, region: int, count: int) -> int:
    """Append a region's cells to the first `count` of `regions.members`. Returns the new count."""
    cell = regions.first_cell[region]
    while cell != NONE:
        regions.members[np.uint32(count)] = cell
        cell, count = regions.next_cell[np.uint32(cell)], count + 1
    return count


@inline
def copy_row(regions: Regions, target: int, source: int) -> None:
    """Copy a surface and its moments."""
    regions.surfaces[target] = regions.surfaces[source]
    for index in range(MOMENT_COUNT):
        regions.sums[target, index] = regions.sums[source, index]


@internal_kernel
def evaluate_union(
    cells: Cells, costs: Costs, regions: Regions, host: int, member_count: int, guest: int
) -> float:
    """The bits saved, borders aside, if the model of row `host` also describes region `guest`.

    The union is left in the TRIAL row. If the host is a quadric, its cells must be the first
    `member_count` of `regions.members`.
    """
    row = get_scratch_row(regions, TRIAL)
    surface, other, union = regions.surfaces[host], regions.surfaces[guest], regions.surfaces[row]
    copy_row(regions, row, host)
    add_moments(regions.sums, row, regions.sums, guest)
    end, needs_refit = 0, True
    if is_quadric(surface):
        end = list_cells(regions, guest, member_count)
        residual_sum = sum_residuals(surface, cells.table, regions.members[member_count:end])
        union.pixel_count += other.pixel_count
        union.residual_sum += residual_sum
        needs_refit = other.pixel_count > _MIN_REFIT_FRACTION * surface.pixel_count
        needs_refit &= residual_sum < _MAX_QUADRIC_ERROR * other.pixel_count
    if needs_refit:
        refit_surface(union, regions.sums[row], cells.table, regions.members[:end], costs)
    if other.track != NONE and (other.pixel_count > surface.pixel_count or surface.track == NONE):
        union.track, union.previous_model = other.track, other.previous_model
    return compute_union_gain(costs, surface, other, union)


@inline
def compute_union_gain(costs: Costs, host: Any, guest: Any, union: Any) -> float:
    """The bits saved, borders aside, if the surface `union` replaces `host` and `guest`."""
    gain = compute_model_bits(costs, guest.model) + _compute_tracking_gain(costs, host, guest)
    return gain - _compute_union_residual_bits(costs, host, guest, union)


@inline
def _compute_tracking_gain(costs: Costs, first: Any, second: Any) -> float:
    """A union restores a previous part, saves a new one, or removes one of two previous parts."""
    if first.track == NONE and second.track == NONE:
        return 0.0
    removes_part = first.track != second.track and min(first.track, second.track) != NONE
    return costs.parameter * (-REMOVAL_COST if removes_part else CHANGE_COST)


@inline
def _compute_union_residual_bits(costs: Costs, first: Any, second: Any, union: Any) -> float:
    small = first if first.pixel_count < second.pixel_count else second
    separate_sum = first.residual_sum + second.residual_sum
    expected = first.pixel_count * first.expected_variance
    expected = (expected + second.pixel_count * second.expected_variance) / union.pixel_count
    scale = estimate_variance_scale(costs, separate_sum, union.pixel_count, expected)
    outer = scale * compute_expected_variance(costs.noise, 2 * union.pixel_count)
    coverage = union.pixel_count / (union.pixel_count + _CALIBRATION_AREA * costs.noise.base_area)
    calibration_variance = _CALIBRATION_VARIANCE * min(2 * scale, 1.0)  # noise-free depth has none
    if is_plane(first):  # a curved model absorbs the bend
        outer += calibration_variance * coverage / costs.correlation  # it is fully correlated
    inner = scale * small.expected_variance
    change = union.residual_sum - separate_sum
    return compute_residual_bits(costs, change, small.pixel_count, outer, inner)


@internal_kernel
def evaluate_merge(cells: Cells, costs: Costs, regions: Regions, first: int, second: int) -> float:
    """`evaluate_union` of two regions, under the model of the larger."""
    if regions.surfaces[first].pixel_count < regions.surfaces[second].pixel_count:
        first, second = second, first
    member_count = list_cells(regions, first, 0) if is_quadric(regions.surfaces[first]) else 0
    return evaluate_union(cells, costs, regions, first, member_count, second)


@inline
def link_regions(regions: Regions, root: int, child: int) -> None:
    """Move the cells of `child` to `root`. The surface and the moments are left as they are."""
    regions.parents[child] = root
    regions.next_cell[regions.last_cell[root]] = regions.first_cell[child]
    regions.last_cell[root] = regions.last_cell[child]


@inline
def commit_merge(costs: Costs, regions: Regions, root: int, child: int) -> None:
    """Make the union that `evaluate_merge` has just evaluated."""
    copy_row(regions, root, get_scratch_row(regions, TRIAL))
    update_variance(regions.surfaces[root], costs)
    link_regions(regions, root, child)


@internal_kernel
def write_owners(regions: Regions, owners: np.ndarray) -> None:
    """Set each cell's owner to its root region."""
    for cell, region in enumerate(regions.of_cell):
        owners[cell] = NONE if region == NONE else find_root(regions.parents, region)


@kernel
def sort_roots(regions: Regions) -> np.ndarray:
    """The root regions, in descending order of pixel count."""
    roots, sizes = np.empty(len(regions.parents), np.int32), np.empty(len(regions.parents))
    count = 0
    for region, parent in enumerate(regions.parents):
        roots[count], sizes[count] = region, regions.surfaces[region].pixel_count
        count += region == parent
    order = argsort_descending(sizes[:count])
    for index in range(count):
        order[index] = roots[order[index]]
    return order
