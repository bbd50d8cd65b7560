"""The part table: each part's position, area and oriented box."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...numeric.bitboards import FULL, get_row
from ...numeric.boxes import find_long_axis, measure_box
from ...numeric.jit import internal_kernel, kernel
from ...numeric.rotations import compute_quaternion
from ...numeric.simd import TILE, count_bits, count_leading_zeros, count_trailing_zeros
from ...numeric.vectors import (
    Vector,
    add_scaled,
    copy_vector,
    cross,
    norm,
    normalize,
    reject_component,
    scale_vector,
)
from ..models.export import center_on_axis, compute_normal, export_model
from ..models.part_geometry import get_axis, get_normal, has_axis
from ..models.surface import compute_tangent_plane, evaluate_surface
from ..parts import BLANK
from ..statistics.label_map import SLOT_COUNT, get_mask
from ..statistics.tiles import Tiles, get_ray, get_value

_MIN_SAMPLED_ROWS = 8  # a part is measured on at least this many rows, and at most twice as many
# Beyond its occluding contour, a quadric's w can diverge. A pixel that deviates by this fraction is
# taken as measured, with this ratio of its area to that of a pixel that faces the camera.
_MAX_MODEL_DEVIATION, _CONTOUR_STRETCH = 0.1, 4.0

_EXTENT = np.dtype(
    [
        *((name, "i4") for name in ("pixel_count", "top", "bottom")),  # pixel rows, inclusive
        *((name, "i4") for name in ("left", "right")),  # tile columns, inclusive
    ]
)
_RUN = np.dtype([(name, "i8") for name in ("row", "start", "stop", "weight")])


@kernel
def measure_parts(
    label_map: np.ndarray, tiles: Tiles, surfaces: np.ndarray, is_depth: bool, parts: np.ndarray
) -> None:
    """Fill the PART table `parts`, one row per surface. A part without pixels stays blank.

    Unless `is_depth`, a point is (x, y, w) and a box lies in the image plane.
    """
    extents = np.zeros(len(surfaces) + 1, _EXTENT)
    _measure_extents(label_map, extents)
    runs = np.empty((2 * _MIN_SAMPLED_ROWS + 1) * (label_map.shape[1] // 2 + 1), _RUN)
    points = np.empty((3 * len(runs), 3), np.float32)
    for index, surface in enumerate(surfaces):
        parts[index] = BLANK[0]
        extent, part = extents[index + 1], parts[index]
        if extent.pixel_count:
            count = _find_sample_runs(label_map, index + 1, extent, runs)
            centroid, pixel_area = _integrate_runs(tiles, surface, is_depth, runs[:count], points)
            part.pixels, part.area = extent.pixel_count, pixel_area * extent.pixel_count
            _describe_part(surface, centroid, is_depth, part)
            _fit_box(surface, points[: 3 * count], part)


@internal_kernel
def _measure_extents(label_map: np.ndarray, extents: np.ndarray) -> None:
    """Fill the zeroed `extents`, by label."""
    for extent in extents:
        extent.top, extent.left = TILE * len(label_map), label_map.shape[1]
    for row in range(len(label_map) - 1):
        column = 0
        while column < label_map.shape[1] - 1:
            tile, first_column = label_map[row, np.uint32(column)], column
            column += 1
            if tile.masks[0] == FULL:
                while get_mask(label_map[row, np.uint32(column)], tile.labels[0]) == FULL:
                    column += 1
            for slot in range(SLOT_COUNT):
                mask, extent = tile.masks[slot], extents[tile.labels[slot]]
                if not mask:
                    continue
                top, bottom = count_trailing_zeros(mask), 63 - count_leading_zeros(mask)
                extent.pixel_count += count_bits(mask) * (column - first_column)
                extent.top = min(extent.top, TILE * row + top // TILE)
                extent.bottom = max(extent.bottom, TILE * row + bottom // TILE)
                extent.left, extent.right = (
                    min(extent.left, first_column),
                    max(extent.right, column - 1),
                )


@internal_kernel
def _find_sample_runs(label_map: np.ndarray, label: int, extent: Any, runs: np.ndarray) -> int:
    """List the runs of a part in some of its rows, and return their number.

    A run continues through adjacent tiles, across gaps within them.
    """
    stride, count, previous_row = 1, 0, extent.top - 1
    while 2 * stride * _MIN_SAMPLED_ROWS <= extent.bottom - extent.top:
        stride *= 2
    for unclipped_row in range(extent.top, extent.bottom + stride, stride):
        row = min(unclipped_row, extent.bottom)
        row_weight = row - previous_row + min(stride, max(extent.bottom - row, 1))
        previous_row, start, stop, pixel_count = row, 0, 0, 0
        for column in range(extent.left, extent.right + 2):
            tile = label_map[np.uint32(row // TILE), np.uint32(column)]
            pixels = get_row(get_mask(tile, label), row % TILE)
            if pixels:
                start = start if pixel_count else TILE * column + count_trailing_zeros(pixels)
                stop = TILE * column + 64 - count_leading_zeros(pixels)
                pixel_count += count_bits(pixels)
            elif pixel_count:
                run = runs[np.uint32(count)]
                run.row, run.start, run.stop = row, start, stop
                run.weight, count, pixel_count = row_weight * pixel_count, count + 1, 0
    return count


@internal_kernel
def _integrate_runs(
    tiles: Tiles, surface: Any, is_depth: bool, runs: np.ndarray, points: np.ndarray
) -> tuple[Vector, float]:
    """The centroid and the mean area of a pixel, by Simpson's rule on `points`, which it fills."""
    weight_sum, area_sum, point_sum = 0.0, 0.0, (0.0, 0.0, 0.0)
    for index, run in enumerate(runs):
        ray = tiles.rays[np.uint32(run.row // TILE), np.uint32(run.start // TILE)]
        pixel_area = abs(ray.x_u * ray.y_v - ray.x_v * ray.y_u)
        for step in range(3):
            column = run.start + step * (run.stop - run.start - 1) / 2
            x, y = get_ray(tiles.rays, column, run.row)
            w, stretch = evaluate_surface(surface, x, y), norm(compute_tangent_plane(surface, x, y))
            if surface.root_sign and step != 1:  # the ends of a run are pixels of the part
                measured = get_value(tiles, run.row, int(column))
                if abs(w - measured) > _MAX_MODEL_DEVIATION * measured:
                    w, stretch = measured, _CONTOUR_STRETCH * measured
            point = scale_vector((x, y, 1.0), 1 / max(w, 1e-4)) if is_depth else (x, y, w)
            jacobian = stretch * point[2] ** 3
            weight = run.weight * (4.0 if step == 1 else 1.0)
            weight_sum, point_sum = weight_sum + weight, add_scaled(point_sum, point, weight)
            area_sum += weight * pixel_area * (jacobian if is_depth else 1.0)
            copy_vector(points[3 * index + step], point)
    return scale_vector(point_sum, 1 / weight_sum), area_sum / weight_sum


@internal_kernel
def _describe_part(surface: Any, centroid: Vector, is_depth: bool, part: Any) -> None:
    part.level, part.rms, part.bits_saved = min(surface.level, 255), surface.rms, surface.savings
    part.x, part.y, part.z = x, y, z = centroid
    normal = compute_normal(surface, x / z, y / z) if is_depth else (0.0, 0.0, -1.0)
    part.normal_x, part.normal_y, part.normal_z = normal
    export_model(surface, part)


@internal_kernel
def _fit_box(surface: Any, points: np.ndarray, part: Any) -> None:
    """Set the box: z along the normal, and x along the axis or else the longer side."""
    x_axis, z_axis = get_axis(part), get_normal(part)
    if has_axis(part):
        z_axis = normalize(reject_component(z_axis, x_axis))
    else:
        x_axis = find_long_axis(points, z_axis)
    center, sides = measure_box(points, x_axis, z_axis)
    if has_axis(part):
        center_on_axis(surface, center, part)
    part.box_x, part.box_y, part.box_z = center
    part.box_length, part.box_width, part.box_height = sides
    rotation = compute_quaternion(x_axis, cross(z_axis, x_axis), z_axis)
    part.box_qx, part.box_qy, part.box_qz, part.box_qw = rotation
