"""Merges that joins alone do not give: fragments, containers, and pieces behind an occluder.

Each function reads the GROUP of each root of the union-find forest `parents`, and merges its trees.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...core.models.part_geometry import (
    compute_signed_distance,
    get_centroid,
    get_normal,
    has_radius,
)
from ...numeric.jit import inline, kernel
from ...numeric.pair_sums import add_to_pair, allocate_pair_sums, count_pairs
from ...numeric.sorting import argsort_descending
from ...numeric.union_find import find_root
from ...numeric.vectors import add_scaled, cross, dot, norm, subtract
from ..frame import IndexedFrame, project_point
from ..relations import get_border_side, get_contact_length
from .regions import get_group_border_side, measure_width

# A container. Lengths are multiples of the width of its interior.
_MIN_EXTERIOR_WIDTH, _MAX_EXTERIOR_WIDTH = 0.7, 1.6
_MAX_RIM_GAP = 2.0  # in depth, from its near rim to its interior
_MIN_RIM_LENGTH = 0.4
_MIN_CONCAVE_FRACTION = 0.3  # of the interior's pixels: its wall, and not its bottom

_MIN_CONTOUR_FRACTION = 0.15  # of an object's border: occluding contours and convex edges
_MAX_FRAGMENT_ANGLE = 0.05  # radians: the side of a square of the same area
_MAX_FRINGE_ANGLE = 0.01  # radians: the mean width of a strip along a contour
_MIN_NECK_COSINE = math.cos(
    math.radians(55)
)  # an object that stands on another forms a right angle
_MAX_FRAGMENT_FRACTION, _MAX_NECK_FRACTION = 0.2, 0.4  # of the pixels of the group that it joins

_MIN_PARALLEL_COSINE = math.cos(math.radians(12))
_MAX_PIECE_DISTANCE = 5.0  # as a multiple of the sum of the two pieces' sizes
_PROBE_COUNT = 24  # in the strip between them
_STRIP_FRACTION = 0.5  # of the narrower piece's width
_MAX_PIECES_PER_OCCLUDER = 16


@inline
def _merge_groups(parents: np.ndarray, first: int, second: int) -> None:
    parents[find_root(parents, first)] = find_root(parents, second)


@kernel
def merge_fragments(
    groups: np.ndarray, borders: np.ndarray, parents: np.ndarray, pixel_width: float
) -> None:
    """Merge each group that cannot be an object by itself into the neighbor that it touches most.

    A recess, such as a pot's bottom or the fillet that a sensor measures in a corner, has no
    occluding contour and no convex edge. A fragment is a small surface on a much larger object.
    """
    contacts = allocate_pair_sums(len(groups), 2 * len(borders))
    for entry in range(2 * len(borders)):
        own, other, _ = get_group_border_side(borders, entry, parents)
        group, neighbor, border = groups[own], groups[other], borders[entry // 2]
        if own == other or group.background:
            continue
        contact = np.float64(get_contact_length(border))
        is_recess = group.occluding + group.convex_edges < _MIN_CONTOUR_FRACTION * group.border
        if is_recess and 2 * group.raised < group.pixels:
            is_enclosed = 2 * contact > border.length and group.pixels < neighbor.pixels
            if contact and (is_enclosed or neighbor.background or neighbor.concave):
                add_to_pair(contacts, own, other, contact)
        elif _is_neck(group, neighbor, border) and not neighbor.background:
            add_to_pair(contacts, own, other, contact)
        elif _is_fragment(group, neighbor, pixel_width) and not neighbor.background:
            size = math.sqrt(group.pixels) * pixel_width * group.z / group.pixels
            is_close = border.gap <= size * (border.length - contact) and not border.separated
            if contact or is_close:
                add_to_pair(contacts, own, other, border.length if is_close else contact)
    is_merged = np.zeros(len(groups), np.int32)
    for pair in argsort_descending(contacts.total[: count_pairs(contacts)]):
        own, other = contacts.first[pair], contacts.second[pair]
        if not is_merged[own] and find_root(parents, own) != find_root(parents, other):
            _merge_groups(parents, own, other)
            is_merged[own] = True


@inline
def _is_neck(group: Any, neighbor: Any, border: Any) -> bool:
    """Whether a small group tapers out of a large one, as a bottle's cap does."""
    is_obtuse = border.cosine > _MIN_NECK_COSINE * get_contact_length(border)
    is_small = group.pixels < _MAX_NECK_FRACTION * neighbor.pixels
    is_free = 3 * group.occluding > group.border
    return is_small and is_free and is_obtuse and 2 * border.concave > border.length


@inline
def _is_fragment(group: Any, neighbor: Any, pixel_width: float) -> bool:
    side = math.sqrt(group.pixels)
    has_volume = group.convex_edges > side or 2 * (group.curved - group.concave) > group.pixels
    is_small = side * pixel_width < _MAX_FRAGMENT_ANGLE
    is_small |= 2 * group.pixels * pixel_width < _MAX_FRINGE_ANGLE * group.border
    return is_small and group.pixels < _MAX_FRAGMENT_FRACTION * neighbor.pixels and not has_volume


@kernel
def merge_containers(
    groups: np.ndarray, borders: np.ndarray, parents: np.ndarray, pixel_width: float
) -> None:
    """Merge a concave group with a nearby occluder of its width: the container's near wall."""
    rims, gaps = allocate_pair_sums(len(groups), 2 * len(borders)), np.zeros(2 * len(borders))
    for entry in range(2 * len(borders)):
        outer, inner, occluding = get_group_border_side(borders, entry, parents)
        interior, border = groups[inner], borders[entry // 2]
        is_interior = interior.concave > _MIN_CONCAVE_FRACTION * interior.pixels
        if occluding and inner != outer and is_interior:
            total = border.first_occludes + border.second_occludes
            # A blurred rim looks like an edge. Where the interior is in front, it is no rim.
            length = np.float64(occluding + border.convex - (total - occluding))
            gaps[add_to_pair(rims, inner, outer, length)] += occluding / total * border.gap
    for pair in range(count_pairs(rims)):
        interior, exterior = groups[rims.first[pair]], groups[rims.second[pair]]
        row_offset = exterior.v / exterior.pixels - interior.v / interior.pixels
        column_offset = exterior.u / exterior.pixels - interior.u / interior.pixels
        width, rim_length = measure_width(interior, row_offset, -column_offset), rims.total[pair]
        width_ratio = measure_width(exterior, row_offset, -column_offset) / width
        metric_width = width * pixel_width * interior.z / interior.pixels
        if (
            _MIN_EXTERIOR_WIDTH < width_ratio < _MAX_EXTERIOR_WIDTH
            and exterior.flat < interior.concave  # a carton is not the wall of a round container
            and rim_length > _MIN_RIM_LENGTH * width
            and gaps[pair] < _MAX_RIM_GAP * metric_width * rim_length
            and not (interior.background or exterior.background)
        ):
            _merge_groups(parents, rims.first[pair], rims.second[pair])


@kernel
def merge_occluded(
    groups: np.ndarray,
    borders: np.ndarray,
    parents: np.ndarray,
    frame: IndexedFrame,
    regions: np.ndarray,
    tolerances: np.ndarray,
) -> None:
    """Merge pieces of one surface if one occluder covers the whole strip between them."""
    occlusions = allocate_pair_sums(len(groups), 2 * len(borders))
    for entry in range(2 * len(borders)):
        own, other, occluding = get_border_side(borders, entry)
        occluder, occluded = find_root(parents, own), find_root(parents, other)
        if occluding and occluder != occluded and not groups[occluded].background:
            add_to_pair(occlusions, other, occluder, np.float64(occluding))
    pieces = np.empty(len(groups) * _MAX_PIECES_PER_OCCLUDER, np.int32)
    piece_counts = np.zeros(len(groups), np.int32)
    for pair in argsort_descending(occlusions.total[: count_pairs(occlusions)]):
        piece, occluder = occlusions.first[pair], occlusions.second[pair]
        min_pixels = _MAX_FRAGMENT_FRACTION * groups[find_root(parents, piece)].pixels
        if piece_counts[occluder] == _MAX_PIECES_PER_OCCLUDER or regions[piece].pixels < min_pixels:
            continue
        start = occluder * _MAX_PIECES_PER_OCCLUDER
        for index in range(start, start + piece_counts[occluder]):
            first, second, tolerance = regions[piece], regions[pieces[index]], tolerances[piece]
            if _is_same_surface(first, second, tolerance) and _is_strip_occluded(
                frame, first, second, tolerance
            ):
                _merge_groups(parents, piece, pieces[index])
        pieces[start + piece_counts[occluder]] = piece
        piece_counts[occluder] += 1


@inline
def _is_same_surface(first: Any, second: Any, tolerance: float) -> bool:
    distance = norm(subtract(get_centroid(first), get_centroid(second)))
    if distance > _MAX_PIECE_DISTANCE * (math.sqrt(first.area) + math.sqrt(second.area)):
        return False
    are_curved = has_radius(first) and has_radius(second)
    if not are_curved and dot(get_normal(first), get_normal(second)) < _MIN_PARALLEL_COSINE:
        return False
    forward = abs(compute_signed_distance(first, get_centroid(second)))
    backward = abs(compute_signed_distance(second, get_centroid(first)))
    return (
        min(forward, backward) < tolerance and max(forward, backward) < tolerance + 0.1 * distance
    )


@inline
def _is_strip_occluded(frame: IndexedFrame, first: Any, second: Any, tolerance: float) -> bool:
    """Whether the strip between two regions is occluded, with nothing visible behind it."""
    start, is_occluded = get_centroid(first), False
    line = subtract(get_centroid(second), start)
    across = cross(line, start)
    offset = _STRIP_FRACTION / 2 * min(first.box_width, second.box_width) / (norm(across) + 1e-12)
    for probe in range(1, _PROBE_COUNT):
        point = add_scaled(start, line, probe / _PROBE_COUNT)
        point = add_scaled(point, across, offset * (probe % 3 - 1))
        row, column = project_point(frame, point)
        if frame.labels[row, column] != first.id and frame.labels[row, column] != second.id:
            depth_difference = frame.depth[row, column] - point[2]
            if depth_difference > 2 * tolerance:
                return False
            is_occluded |= depth_difference < -2 * tolerance
    return is_occluded
