"""The background: floors, walls and tables, which belong to no object.

Nearness, flatness and size in the view do not make a surface background. Its metric size does, and
what its borders show: an object ends in its own contours and convex edges, whereas the background
continues behind the objects and beyond the view.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...core.models.part_geometry import (
    compute_signed_distance,
    get_centroid,
    get_normal,
    is_blob,
    is_polynomial,
)
from ...numeric.jit import inline, kernel
from ...numeric.vectors import dot
from ..relations import get_border_side

# As multiples of the setting `fixed_size`: the largest upright object, such as a person, and the
# drop at the edge of a table.
_MAX_UPRIGHT_LENGTH, _MAX_UPRIGHT_WIDTH = 2.0, 1.0
_MIN_TABLE_HEIGHT = 0.33
# Noise moves borders. For a part of an object in the previous frame, these are the factors on the
# length of a background surface, and on the contacts of a table with what it carries.
_SIZE_HYSTERESIS, _CARRIER_HYSTERESIS = 1.5, 2.25
_MIN_LARGE_FRACTION = 0.03  # of the labeled pixels
_MAX_BEHIND_FRACTION = 0.01  # of the labeled pixels, behind a backdrop
_MAX_ENCLOSED_FRACTION = 0.15  # of a border, where a surface that has no end of its own is in front
_MIN_PARALLEL_COSINE = math.cos(math.radians(15))

# Sums over the border of a region, in pixels.
_CONTOUR = np.dtype(
    [
        ("front", "f8"),  # it occludes its neighbor, or ends in a convex edge
        ("back", "f8"),  # it is occluded, or meets its neighbor in a concave join
        ("concave", "f8"),
        ("carrying", "f8"),  # concave joins with smaller regions; it stands on larger ones
        ("occluding", "f8"),
        ("drop", "f8"),  # meters of depth behind it, where it is occluding
        ("container", "f8"),  # concave joins with a concave surface, as at the bottom of a pot
    ]
)


@kernel
def mark_background(
    regions: np.ndarray,
    sums: np.ndarray,
    tolerances: np.ndarray,
    borders: np.ndarray,
    previous_ids: np.ndarray,
    fixed_size: float,
) -> None:
    """Set `background` in the GROUP `sums` of the regions. Lengths are meters.

    `previous_ids` is above 0 for the regions that were in an object in the previous frame.
    """
    contours, pixel_count = np.zeros(len(regions), _CONTOUR), 0.0
    for entry in range(2 * len(borders)):
        own, other, occluding = get_border_side(borders, entry)
        border, contour = borders[entry // 2], contours[own]
        contour.front += occluding + border.separated + border.convex
        contours[other].back += occluding + border.concave
        contour.concave += border.concave
        contour.carrying += border.concave * (sums[other].pixels < sums[own].pixels)
        contour.container += border.concave * (sums[other].concave > 0)
        if occluding:
            contour.occluding += occluding
            contour.drop += (
                border.gap * occluding / (border.first_occludes + border.second_occludes)
            )
    for group in sums:
        pixel_count += group.pixels
    for index in range(len(regions)):
        region, group, contour = regions[index], sums[index], contours[index]
        if is_blob(region) or not (
            is_polynomial(region) or group.concave or 2 * region.box_width > fixed_size
        ):
            continue
        is_large = group.pixels > _MIN_LARGE_FRACTION * pixel_count
        was_object = previous_ids[index] > 0
        max_length = fixed_size * (_SIZE_HYSTERESIS if was_object else 1.0)
        if not (
            _is_long(region, group, contour, max_length)
            or _is_unbounded(region, group, contour)
            or (is_large and _is_table(region, group, contour, fixed_size, was_object))
            or (is_large and _is_backdrop(index, regions, contour, tolerances, pixel_count))
        ):
            continue
        group.background = group.pixels
        for other in range(len(regions) if is_large else 0):
            if _is_piece(region, regions[other], contours[other], tolerances[other]):
                sums[other].background = sums[other].pixels


@inline
def _is_long(region: Any, group: Any, contour: Any, fixed_size: float) -> bool:
    """Whether a region is longer than `fixed_size`, and does not stand free like a person."""
    row_variance = group.vv - group.v**2 / group.pixels
    is_upright_object = (
        row_variance > group.uu - group.u**2 / group.pixels
        and region.box_length < _MAX_UPRIGHT_LENGTH * fixed_size
        and region.box_width < _MAX_UPRIGHT_WIDTH * fixed_size
        and contour.front > 0.7 * (contour.back + group.image_border)
    )
    # A surface that leaves the view along much of its border is longer than it appears.
    is_cut = group.image_border > 0.7 * contour.front + 0.5 * math.sqrt(group.pixels)
    return region.box_length * (1 + is_cut) > fixed_size and not is_upright_object


@inline
def _is_unbounded(region: Any, group: Any, contour: Any) -> bool:
    """Whether a flat region leaves the view, and has almost no contour or edge of its own."""
    perimeter = contour.front + contour.back + group.image_border
    is_cut = group.image_border > 0.5 * math.sqrt(group.pixels)
    return is_polynomial(region) and is_cut and contour.front < _MAX_ENCLOSED_FRACTION * perimeter


@inline
def _is_table(region: Any, group: Any, contour: Any, fixed_size: float, was_object: bool) -> bool:
    """Whether a region carries objects, and is too extended or too high to be a carton's lid."""
    min_length = 0.3 * math.sqrt(group.pixels)
    # An object on a table also occludes it. A seat meets its backrest without occluding it.
    occluded_length = contour.back - contour.concave
    margin = _CARRIER_HYSTERESIS if was_object else 1.0
    is_carrier = min(contour.carrying, occluded_length) > margin * min_length
    is_carrier &= contour.back > 0.3 * contour.front
    is_extended = group.image_border > min_length or 2 * region.box_length > fixed_size
    is_high = contour.drop >= _MIN_TABLE_HEIGHT * fixed_size * contour.occluding
    is_open = max(group.image_border, contour.back) > contour.front
    return is_carrier and is_extended and (is_high or is_open)


@inline
def _is_backdrop(
    index: int, regions: np.ndarray, contour: Any, tolerances: np.ndarray, pixel_count: float
) -> bool:
    """Whether a flat region has more in front of it than behind it, and almost nothing behind."""
    foot_length = contour.concave - contour.carrying
    if not is_polynomial(regions[index]) or contour.front > contour.back - foot_length:
        return False
    behind_count = front_count = 0
    for other in range(len(regions)):
        distance = compute_signed_distance(regions[index], get_centroid(regions[other]))
        behind_count += regions[other].pixels * (distance < -tolerances[other])
        front_count += regions[other].pixels * (distance > tolerances[other])
    is_last = behind_count <= _MAX_BEHIND_FRACTION * pixel_count and front_count > behind_count
    return is_last and not _is_container_bottom(regions[index], contour)


@inline
def _is_container_bottom(region: Any, contour: Any) -> bool:
    return contour.container > max(math.sqrt(region.pixels) / 2, contour.concave / 2)


@inline
def _is_piece(surface: Any, region: Any, contour: Any, tolerance: float) -> bool:
    """Whether `region` continues the background `surface`."""
    if _is_container_bottom(region, contour) and contour.back > 2 * math.sqrt(region.pixels):
        return False
    if region.id == surface.id:
        return True
    return (
        is_polynomial(region)
        and contour.front <= contour.back
        and dot(get_normal(region), get_normal(surface)) > _MIN_PARALLEL_COSINE
        and abs(compute_signed_distance(surface, get_centroid(region))) < tolerance / 2
    )
