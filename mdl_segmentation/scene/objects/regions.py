"""Regions, the connected components of parts, and sums over groups of them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...core.models.part_geometry import has_radius, is_blob, is_concave, is_plane
from ...numeric.jit import inline, internal_kernel, kernel
from ...numeric.union_find import find_root
from ..frame import NONE, IndexedFrame
from ..relations import get_border_side, locate_surface

_MIN_DOMINANT_FRACTION = 0.9  # of a part's pixels; such a region has the geometry of its part
# Fractions of the image that stereo matching or registration can leave invalid along its border.
_MAX_SIDE_MARGIN, _MAX_VERTICAL_MARGIN = 0.25, 0.04

_MIN_GRAZING_STRETCH = 4.5  # a grazing region's area over that of its projection

# Sums over the pixels of a region or of a group of regions. u is the column and v the row. The
# last six count the pixels of the regions that have that property.
_PIXEL_SUMS = (
    *("pixels", "u", "v", "uu", "uv", "vv", "z"),
    *("background", "concave", "curved", "flat", "raised", "grazing"),
)
# Lengths in pixels: of the image border, of all borders with others, of those where the group is in
# front, and of the convex joins within it.
_BORDER_SUMS = ("image_border", "border", "occluding", "convex_edges")
GROUP = np.dtype([(name, "f8") for name in (*_PIXEL_SUMS, *_BORDER_SUMS)])
_ADDITIVE_FIELD_COUNT = len(_PIXEL_SUMS) + 1
_FIELD_COUNT = GROUP.itemsize // 8


@kernel
def measure_regions(frame: IndexedFrame, parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each region: a PART row, and a GROUP without border sums.

    The row is that of the part, with the region's pixel count, centroid, normal and size.
    """
    sums, regions = np.zeros(frame.region_count, GROUP), np.empty(frame.region_count, parts.dtype)
    part_indices, part_pixels = np.empty(frame.region_count, np.int32), np.zeros(len(parts))
    for index in range(len(frame.runs)):
        run = frame.runs[index]
        if run.region != NONE:
            group, length = sums[run.region], float(run.stop - run.start)
            u, v = (run.start + run.stop - 1) / 2, run.row
            group.pixels += length
            group.u += length * u
            group.v += length * v
            group.uu += length * (u * u + length * length / 12)
            group.uv += length * u * v
            group.vv += length * v * v
            group.image_border += _measure_image_border(frame, index)
            part_indices[run.region] = run.part
            part_pixels[run.part] += length
    for index in range(len(regions)):
        regions[index] = parts[part_indices[index]]
        region, group = regions[index], sums[index]
        group.concave = group.pixels * is_concave(region)
        group.curved = group.pixels * has_radius(region)
        group.flat = group.pixels * is_plane(region)
        fraction = group.pixels / part_pixels[part_indices[index]]
        if fraction < _MIN_DOMINANT_FRACTION:
            row, column = int(group.v / group.pixels), int(group.u / group.pixels)
            centroid, normal = locate_surface(frame, region, row, column)
            region.x, region.y, region.z = centroid
            region.normal_x, region.normal_y, region.normal_z = normal
            region.area *= fraction
            region.box_length *= math.sqrt(fraction)
            region.box_width *= math.sqrt(fraction)
        frontal_area = group.pixels * frame.pixel_width * frame.pixel_height * region.z**2
        is_grazing = region.area > _MIN_GRAZING_STRETCH * frontal_area and not is_blob(region)
        group.grazing = group.pixels * is_grazing
        region.pixels, group.z = group.pixels, group.pixels * region.z
    return regions, sums


@inline
def _measure_image_border(frame: IndexedFrame, index: int) -> float:
    """The length along which a run ends at the image's border or at an invalid margin."""
    run, (rows, columns) = frame.runs[index], frame.labels.shape
    first, last = frame.row_starts[run.row], frame.row_starts[run.row + 1] - 1
    first += frame.runs[first].part == NONE and run.start < _MAX_SIDE_MARGIN * columns
    last -= frame.runs[last].part == NONE and columns - run.stop < _MAX_SIDE_MARGIN * columns
    margin = max(int(_MAX_VERTICAL_MARGIN * rows), 1)
    is_in_margin = run.row == margin - 1 or run.row == rows - margin
    return (index == first) + (index == last) + is_in_margin * float(run.stop - run.start)


@internal_kernel
def sum_groups(
    region_sums: np.ndarray, borders: np.ndarray, parents: np.ndarray, groups: np.ndarray
) -> None:
    """Set the GROUP of each root of the union-find forest `parents`, and zero the other rows."""
    sums, terms = groups.view(np.float64), region_sums.view(np.float64)
    for index in range(len(sums)):
        sums[index] = 0.0
    for region in range(len(region_sums)):
        root = find_root(parents, region)
        for field in range(_ADDITIVE_FIELD_COUNT):
            sums[_FIELD_COUNT * root + field] += terms[_FIELD_COUNT * region + field]
    for entry in range(2 * len(borders)):
        own, other, occluding = get_group_border_side(borders, entry, parents)
        border = borders[entry // 2]
        if own == other:
            groups[own].convex_edges += border.convex / 2
        else:
            groups[own].border += border.length
            groups[own].occluding += occluding + border.separated


@inline
def get_group_border_side(
    borders: np.ndarray, entry: int, parents: np.ndarray
) -> tuple[int, int, float]:
    """Like `get_border_side`, with the roots of the two regions in `parents`."""
    own, other, occluding = get_border_side(borders, entry)
    return find_root(parents, own), find_root(parents, other), occluding


@inline
def measure_width(group: Any, u: float, v: float) -> float:
    """Four standard deviations of a GROUP's pixels along the image direction (u, v)."""
    mean = (group.u * u + group.v * v) / group.pixels
    mean_square = (group.uu * u * u + 2 * group.uv * u * v + group.vv * v * v) / group.pixels
    return 4 * math.sqrt(max(mean_square - mean * mean, 0.0) / (u * u + v * v))
