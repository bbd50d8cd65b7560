"""Regions into objects: convex and smooth joins bind, and concave joins and occlusions separate."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...core.models.part_geometry import compute_signed_distance, get_centroid, is_blob, is_plane
from ...numeric.jit import inline, kernel
from ...numeric.sorting import argsort_descending
from ...numeric.union_find import find_root
from ..frame import NONE, IndexedFrame, to_index
from ..relations import get_border_side, get_contact_length
from .merging import merge_containers, merge_fragments, merge_occluded
from .regions import GROUP, sum_groups

_OCCLUSION_WEIGHT = 0.7  # relative to a concave join: an object can also occlude itself
_HYSTERESIS = 0.6  # in favor of the previous frame's objects, as a fraction of a border or an area
# The joins that bind two groups, relative to the side of a square with the smaller one's area. A
# smooth join counts more, since it continues a thin object.
_MIN_BINDING_LENGTH, _SMOOTH_WEIGHT = 0.6, 3.0
# A concave join below this angle, such as a bottle's waist, binds with this weight.
_MAX_SHALLOW_ANGLE, _SHALLOW_WEIGHT = math.radians(35), 0.25
_MIN_SHALLOW_COSINE = math.cos(_MAX_SHALLOW_ANGLE)


@kernel
def group_regions(
    frame: IndexedFrame,
    regions: np.ndarray,
    sums: np.ndarray,
    tolerances: np.ndarray,
    min_pixel_counts: np.ndarray,
    borders: np.ndarray,
    previous_ids: np.ndarray,
) -> np.ndarray:
    """The int32 object index of each region, or NONE, followed by one NONE.

    `regions` and `sums` are from `measure_regions`, with the background set in `sums`.
    `tolerances` is the uncertainty of each region's position, in meters, and `min_pixel_counts` the
    size of the smallest object that the sensor resolves there. `previous_ids` is the object
    id that each region had in the previous frame: 0 for none, and NONE if that is unknown.
    """
    affinities = np.empty(len(borders))
    for index in range(len(borders)):
        border = borders[index]
        affinity = _compute_affinity(
            border, sums[border.first], sums[border.second], tolerances[border.first]
        )
        was_bound = previous_ids[border.first] == previous_ids[border.second] > 0
        if was_bound and regions[border.first].id != regions[border.second].id:
            affinity += _HYSTERESIS * border.length
        affinities[index] = border.length if is_blob(regions[border.first]) else affinity
    parents = _contract_graph(borders, affinities, sums)
    if len(regions) and not is_blob(regions[0]):
        _extend_background(regions, sums, tolerances, borders, affinities, parents)
        groups = np.empty(len(regions), GROUP)
        sum_groups(sums, borders, parents, groups)
        merge_fragments(groups, borders, parents, frame.pixel_width)
        sum_groups(sums, borders, parents, groups)
        merge_containers(groups, borders, parents, frame.pixel_width)
        sum_groups(sums, borders, parents, groups)
        merge_occluded(groups, borders, parents, frame, regions, tolerances)
    return _number_objects(regions, sums, parents, min_pixel_counts, previous_ids)


@inline
def _compute_affinity(border: Any, first: Any, second: Any, tolerance: float) -> float:
    """The length of a border that binds two regions, minus that which separates them."""
    is_shallow = border.cosine > _MIN_SHALLOW_COSINE * get_contact_length(border)
    if 4 * border.probed > border.concave:  # curved models exaggerate the measured angle
        is_shallow |= border.valley < _MAX_SHALLOW_ANGLE * border.probed
    is_shallow &= not (first.background or second.background)
    concave = border.concave * (-_SHALLOW_WEIGHT if is_shallow else 1.0)
    if first.concave and second.concave:  # the inside of a container
        concave = -border.concave
    occluding = np.float64(border.first_occludes + border.second_occludes)
    mean_gap, occluding = border.gap / (occluding + 1e-9), _OCCLUSION_WEIGHT * occluding
    if not (first.flat and second.flat):  # a small gap can be the error of a curved model
        occluding *= min(mean_gap / (2 * tolerance), 1.0) ** 2
    # Coplanar surfaces across a gap can be one face or two cartons.
    return border.convex + border.smooth - border.bridged - concave - occluding - border.separated


@kernel
def _contract_graph(borders: np.ndarray, affinities: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Merge groups across their borders, strongest first, if all between them sum to above 0.

    One false join thus cannot bind two objects that other borders separate, and neither can a short
    one where they touch at a corner. The background is left out. Returns a union-find forest.
    """
    # Each group has a linked list of border sides: entries 2k and 2k + 1 are those of border k.
    region_count = len(sums)
    parents, degrees = np.empty(region_count, np.int32), np.zeros(region_count, np.int32)
    heads, tails = np.empty(region_count, np.int32), np.empty(region_count, np.int32)
    next_entries = np.empty(2 * len(borders), np.int32)
    pixel_counts = np.empty(region_count)
    for region in range(region_count):
        parents[region], heads[region], pixel_counts[region] = region, NONE, sums[region].pixels
    for entry in range(2 * len(borders)):
        region = get_border_side(borders, entry)[0]
        tails[region] = tails[region] if degrees[region] else entry
        next_entries[entry], heads[region] = heads[region], entry
        degrees[region] += 1
    # A sharp edge and a unanimous border are the most certain.
    priorities = np.empty(len(borders))
    for index in range(len(borders)):
        border = borders[index]
        sharpness = 2 - border.cosine / (get_contact_length(border) + 1e-9)
        priorities[index] = affinities[index] ** 3 / border.length**2 * sharpness
    for index in argsort_descending(priorities):
        smaller = find_root(parents, borders[index].first)
        larger = find_root(parents, borders[index].second)
        is_background = sums[smaller].background or sums[larger].background
        if affinities[index] <= 0 or smaller == larger or is_background:
            continue
        if degrees[smaller] > degrees[larger]:
            smaller, larger = larger, smaller
        total, binding_length, entry = 0.0, 0.0, to_index(heads[smaller])
        while entry != NONE:
            if find_root(parents, get_border_side(borders, entry)[1]) == larger:
                total += affinities[entry // 2]
                border = borders[entry // 2]
                binding_length += border.convex + border.concave + _SMOOTH_WEIGHT * border.smooth
                if affinities[entry // 2] > 0:  # its occlusions are errors of the models
                    binding_length += border.first_occludes + border.second_occludes
            entry = to_index(next_entries[entry])
        side = math.sqrt(min(pixel_counts[smaller], pixel_counts[larger]))
        if total > 0 and binding_length > _MIN_BINDING_LENGTH * side:
            parents[smaller] = larger
            pixel_counts[larger] += pixel_counts[smaller]
            next_entries[tails[larger]], tails[larger] = heads[smaller], tails[smaller]
            degrees[larger] += degrees[smaller]
    return parents


@kernel
def _extend_background(
    regions: np.ndarray,
    sums: np.ndarray,
    tolerances: np.ndarray,
    borders: np.ndarray,
    affinities: np.ndarray,
    parents: np.ndarray,
) -> None:
    """Mark the groups that are bound to the background, such as a table's edge, in `sums`.

    A group in front of a background surface stands on it, whatever their join: a sensor fills the
    corner between the two. A curved one is marked as raised.
    """
    totals, largest = np.zeros(len(regions)), np.zeros(len(regions), np.int32)
    for region in range(len(regions)):
        root = find_root(parents, region)
        if sums[region].pixels > totals[root]:
            totals[root], largest[root] = sums[region].pixels, region
    for _ in range(2):
        totals = np.zeros(len(regions))
        for entry in range(2 * len(borders)):
            own, other, _ = get_border_side(borders, entry)
            if sums[other].background:
                root = find_root(parents, own)
                height = compute_signed_distance(
                    regions[other], get_centroid(regions[largest[root]])
                )
                affinity = affinities[entry // 2]
                is_in_front = height > tolerances[own]
                totals[root] += -abs(affinity) if is_in_front else affinity
                is_bulging = not (is_plane(regions[own]) or sums[own].concave)
                sums[own].raised = sums[own].pixels * (is_in_front and is_bulging)
        for region in range(len(regions)):
            if totals[find_root(parents, region)] > 0:
                sums[region].background = sums[region].pixels


@kernel
def _number_objects(
    regions: np.ndarray,
    sums: np.ndarray,
    parents: np.ndarray,
    min_pixel_counts: np.ndarray,
    previous_ids: np.ndarray,
) -> np.ndarray:
    """Number the groups that are large enough and contain no background, in raster order.

    A grazing region that is much longer than the rest of its group is left out: it is the ramp that
    a sensor interpolates across a depth discontinuity. So is a small region at that ramp's far end.
    """
    pixel_counts, max_lengths = np.zeros(len(regions)), np.zeros(len(regions))
    max_pixels, depths = np.zeros(len(regions)), np.zeros(len(regions))  # of the largest region
    for region in range(len(regions)):
        if not sums[region].grazing:
            root = find_root(parents, region)
            max_lengths[root] = max(max_lengths[root], regions[region].box_length)
            if sums[region].pixels > max_pixels[root]:
                max_pixels[root], depths[root] = sums[region].pixels, regions[region].z
    is_ramp = np.zeros(len(regions), np.int32)
    for region in range(len(regions)):
        root, group = find_root(parents, region), sums[region]
        is_ramp[region] = group.grazing > 0 and regions[region].box_length > 2 * max_lengths[root]
        is_distant = abs(regions[region].z - depths[root]) > 2 * max_lengths[root]
        is_ramp[region] |= is_distant and 10 * group.pixels < max_pixels[root]
        weight = 1 + _HYSTERESIS * ((previous_ids[region] > 0) - (previous_ids[region] == 0))
        pixel_count = weight * group.pixels * (not is_ramp[region])
        pixel_counts[root] += -np.inf if group.background else pixel_count
    objects, numbers = np.empty(len(regions) + 1, np.int32), np.zeros(len(regions), np.int32)
    objects[len(regions)], count = NONE, 0
    for region in range(len(regions)):
        root, objects[region] = find_root(parents, region), NONE
        if pixel_counts[root] > min_pixel_counts[root] and not is_ramp[region]:
            if not numbers[root]:
                numbers[root] = count = count + 1
            objects[region] = numbers[root] - 1
    return objects
