"""The borders between regions, and the relations between parts that they add up to."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..core.models.part_geometry import (
    compute_surface_point,
    get_centroid,
    has_blobs,
    is_blob,
    is_plane,
)
from ..numeric.jit import inline, internal_kernel, kernel, kernel_no_alloc
from ..numeric.pair_sums import PairSums, add_to_pair, allocate_pair_sums, count_pairs
from ..numeric.vectors import Vector, dot, norm, scale_vector, subtract
from .frame import NONE, IndexedFrame, find_run, get_measured_point, get_ray, is_in_image, to_index
from .tables import RELATION, Join

_SAMPLES_PER_ROW = 160  # the borders of a wider image are sampled on every nth row and column
_MAX_SHADOW_ANGLE = 0.04  # radians of unlabeled pixels that can lie between two neighbors
_EDGE_BLUR_ANGLE = 0.008  # radians over which a sensor rounds an edge
_MAX_MODEL_ERROR = 4.0  # of a fitted surface at its border, as a multiple of the noise tolerance
_MAX_SMOOTH_ANGLE = math.radians(15)
_MIN_SMOOTH_COSINE = math.cos(_MAX_SMOOTH_ANGLE)
_MAX_GRAZING_COSINE = math.cos(math.radians(72))
_MIN_CONTACT_FRACTION = 0.15  # a can touches the table only along the front of its base

# All but the first two fields are sums over the border's pixels.
BORDER = np.dtype(
    [
        ("first", "i4"),  # region indices; the part of the first has fewer pixels
        ("second", "i4"),
        ("length", "f4"),
        ("convex", "f4"),
        ("concave", "f4"),
        ("smooth", "f4"),
        ("bridged", "f4"),  # the part of `smooth` that crosses a gap of unlabeled pixels
        ("first_occludes", "f4"),
        ("second_occludes", "f4"),
        ("separated", "f4"),  # a farther surface is visible between the two
        ("ridge", "f4"),  # positive if the slope falls across the join and `first` bends away
        ("probed", "f4"),  # the part of that join where the measured depth was probed,
        ("valley", "f4"),  # and the angle of the valley that it forms there
        ("x", "f4"),
        ("y", "f4"),
        ("z", "f4"),
        ("cosine", "f4"),  # between the normals; only where the regions touch
        ("gap", "f4"),  # in depth; only where they do not
    ]
)
_BORDER_FIELD_COUNT = BORDER.itemsize // 4

# A step to the right or down, from a pixel of the run `origin` to one of the run `target`.
_CROSSING = np.dtype([(name, "i4") for name in ("origin", "target", "column", "is_horizontal")])


def find_borders(frame: IndexedFrame, parts: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """A BORDER for each pair of neighboring regions. `sigmas` is each part's noise in meters."""
    stride = max(max(frame.labels.shape) // _SAMPLES_PER_ROW, 1)
    # A gap in a silhouette is real.
    max_step = 1 if has_blobs(parts) else max(round(_MAX_SHADOW_ANGLE / frame.pixel_width), 2)
    rows, columns = frame.labels.shape
    crossings = np.empty(len(frame.runs) + rows * (columns // stride + 1) + 1, _CROSSING)
    crossings = crossings[: _find_crossings(frame, stride, max_step, crossings)]
    borders = np.zeros(len(crossings), BORDER)
    pairs = allocate_pair_sums(frame.region_count, len(crossings))
    return borders[: _sum_borders(frame, parts, sigmas, crossings, stride, pairs, borders)]


@inline
def get_border_side(borders: np.ndarray, entry: int) -> tuple[int, int, float]:
    """Border `entry // 2` from one side: that region, the other, and the length it occludes."""
    border = borders[entry // 2]
    if entry % 2:
        return border.second, border.first, border.second_occludes
    return border.first, border.second, border.first_occludes


@inline
def get_contact_length(border: Any) -> float:
    """The length along which the two sides of a BORDER touch."""
    return border.convex + border.concave + border.smooth


@kernel
def build_relation_table(borders: np.ndarray, runs: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """A RELATION for each pair of parts whose regions have borders."""
    region_parts = np.empty(len(runs) + 1, np.int32)  # NONE indexes the last entry
    for run in runs:
        region_parts[run.region] = run.part
    totals, pairs = np.zeros(len(borders), BORDER), allocate_pair_sums(len(parts), len(borders))
    sums, terms = totals.view(np.float32), borders.view(np.float32)
    for index in range(len(borders)):
        first, second = region_parts[borders[index].first], region_parts[borders[index].second]
        if first != second:
            pair = add_to_pair(pairs, first, second, 0.0)
            for field in range(2, _BORDER_FIELD_COUNT):
                sums[_BORDER_FIELD_COUNT * pair + field] += terms[
                    _BORDER_FIELD_COUNT * index + field
                ]
    relations = np.zeros(count_pairs(pairs), RELATION)
    for pair in range(len(relations)):
        first_part, second_part = parts[pairs.first[pair]], parts[pairs.second[pair]]
        _classify_border(totals[pair], first_part, second_part, relations[pair])
    return relations


@inline
def _classify_border(border: Any, first: Any, second: Any, relation: Any) -> None:
    relation.first, relation.second = min(first.id, second.id), max(first.id, second.id)
    relation.pixels = border.length
    relation.x, relation.y = border.x / border.length, border.y / border.length
    relation.z = border.z / border.length
    contact = get_contact_length(border)
    relation.angle = relation.gap = np.nan
    if is_blob(first):
        relation.join = Join.ADJACENT.value
    elif contact >= _MIN_CONTACT_FRACTION * border.length:
        angle = math.acos(max(min(border.cosine / contact, 1.0), -1.0))
        relation.angle, relation.gap = math.copysign(angle, border.convex - border.concave), 0
        if border.smooth >= max(border.convex, border.concave):
            relation.join = Join.SMOOTH.value
        else:
            relation.join = Join.CONVEX.value if relation.angle > 0 else Join.CONCAVE.value
    else:
        relation.join, relation.gap = Join.OCCLUDES.value, border.gap / (border.length - contact)
        is_first_in_front = border.first_occludes >= border.second_occludes
        relation.first = first.id if is_first_in_front else second.id
        relation.second = second.id if is_first_in_front else first.id


@kernel_no_alloc
def _sum_borders(
    frame: IndexedFrame,
    parts: np.ndarray,
    sigmas: np.ndarray,
    crossings: np.ndarray,
    stride: int,
    pairs: PairSums,
    borders: np.ndarray,
) -> int:
    """Add the crossings to the zeroed `borders`, and return the number of borders."""
    for index in range(len(crossings)):
        first, second = frame.runs[crossings[index].origin], frame.runs[crossings[index].target]
        first_key = parts[first.part].pixels, first.part, first.region
        if first_key > (parts[second.part].pixels, second.part, second.region):
            first, second = second, first
        border = borders[add_to_pair(pairs, first.region, second.region, 0.0)]
        border.first, border.second = first.region, second.region
        sigma = sigmas[first.part] + sigmas[second.part]
        _add_crossing(frame, parts, crossings[index], sigma, stride, border)
    # A jagged border is crossed in both directions, so only the sum tells a ridge from a valley.
    for index in range(count_pairs(pairs)):
        border = borders[index]
        if border.ridge <= 0:
            is_probed = 4 * border.probed > border.convex
            is_level = is_probed and border.valley < _MAX_SMOOTH_ANGLE * border.probed
            border.smooth += border.convex * is_level
            border.convex, border.concave = 0, border.convex * (not is_level)
    return count_pairs(pairs)


@kernel_no_alloc
def _find_crossings(frame: IndexedFrame, stride: int, max_step: int, crossings: np.ndarray) -> int:
    """List the steps of at most `max_step` pixels that lead into another region, and count them."""
    runs, labels, count = frame.runs, frame.labels, 0
    for row in range(0, len(labels) if len(runs) else 0, stride):
        last = frame.row_starts[row + 1] - 1
        for origin in range(frame.row_starts[row], last):
            target = origin + 1 + ((runs[origin + 1].part == NONE) & (origin + 1 < last))
            if runs[target].start - runs[origin].stop < max_step:
                count += _set_crossing(crossings[count], runs, origin, target, 0, True)

    for pair in range(len(frame.vertical_pairs)):
        origin, below = frame.vertical_pairs[pair, 0], frame.vertical_pairs[pair, 1]
        upper, lower = runs[origin], runs[below]
        if (upper.part == lower.part) | (upper.part == NONE):
            continue
        start, last = max(upper.start, lower.start), min(upper.row + max_step, len(labels) - 1)
        for column in range(start + -start % stride, min(upper.stop, lower.stop), stride):
            row = to_index(lower.row)
            while row < last and not labels[row, column]:
                row += 1
            target = below if row == lower.row else find_run(frame, row, column)
            count += _set_crossing(crossings[count], runs, origin, target, column, False)
    return count


@inline
def _set_crossing(
    crossing: Any, runs: np.ndarray, origin: int, target: int, column: int, is_horizontal: bool
) -> bool:
    """Fill in `crossing`. Returns whether it joins two different regions."""
    crossing.origin, crossing.target, crossing.is_horizontal = origin, target, is_horizontal
    crossing.column = runs[origin].stop - 1 if is_horizontal else column
    first, second = runs[origin].region, runs[target].region
    return (first != second) & (min(first, second) != NONE)


@internal_kernel
def locate_surface(frame: IndexedFrame, part: Any, row: int, column: int) -> tuple[Vector, Vector]:
    """The point and the normal of a part's fitted surface at one of its pixels."""
    x, y = get_ray(frame, row, column)
    return compute_surface_point(part, x, y, np.float64(frame.depth[row, column]))


@inline
def _add_crossing(
    frame: IndexedFrame, parts: np.ndarray, crossing: Any, sigma: float, weight: int, border: Any
) -> None:
    """Classify one crossing by the point and the normal of the surface at each of its ends."""
    origin, target = frame.runs[crossing.origin], frame.runs[crossing.target]
    row, column = to_index(origin.row), to_index(crossing.column)
    right, down = to_index(crossing.is_horizontal), to_index(1 - crossing.is_horizontal)
    step = to_index(target.start - column if right else target.row - row)
    a, normal_a = locate_surface(frame, parts[origin.part], row, column)
    end_row, end_column = row + down * step, column + right * step
    b, normal_b = locate_surface(frame, parts[target.part], end_row, end_column)
    nearer = a if a[2] < b[2] else b
    border.length += weight
    border.x += weight * nearer[0]
    border.y += weight * nearer[1]
    border.z += weight * nearer[2]

    tolerance = 1.5 * sigma + 0.25 * _EDGE_BLUR_ANGLE * nearer[2]
    angle = step * frame.pixel_width
    is_touching, slope = _intersect_tangents(a, normal_a, b, normal_b, down, angle, tolerance)
    if not is_touching and abs(a[2] - b[2]) < _MAX_MODEL_ERROR * tolerance:
        # A model of an irregular surface errs most at its border, so test the measured depth too.
        margin = max(round(_EDGE_BLUR_ANGLE / frame.pixel_width), 1)
        row_margin, column_margin = down * margin, right * margin
        start = _anchor_point(frame, a, normal_a, row, column, -row_margin, -column_margin)
        end = _anchor_point(frame, b, normal_b, end_row, end_column, row_margin, column_margin)
        is_touching = _intersect_tangents(
            start, normal_a, end, normal_b, down, angle, tolerance / 2
        )[0]
    if not is_touching:
        border.gap += weight * abs(a[2] - b[2])
        if (a[2] < b[2]) == (origin.region == border.first):
            border.first_occludes += weight
        else:
            border.second_occludes += weight
        return

    cosine = dot(normal_a, normal_b)
    if cosine > _MIN_SMOOTH_COSINE or slope > 0:
        for offset in range(1, step):
            if frame.depth[row + down * offset, column + right * offset] > (
                max(a[2], b[2]) + 1.5 * tolerance
            ):
                border.separated += weight
                return
    border.cosine += weight * cosine
    if cosine > _MIN_SMOOTH_COSINE:
        border.smooth += weight
        border.bridged += weight * (step > 2 and angle > _EDGE_BLUR_ANGLE)
    else:
        border.convex += weight
        is_first = origin.region == border.first
        inward = subtract(get_centroid(parts[origin.part if is_first else target.part]), nearer)
        sine = dot(inward, normal_b if is_first else normal_a) / (norm(inward) + 1e-9)
        border.ridge += weight * (min(max(slope * nearer[2], -1.0), 1.0) - sine)
        if not (is_plane(parts[origin.part]) and is_plane(parts[target.part])):
            # The normal of a curved model is least accurate at its border.
            before = _measure_slope(frame, row, column, -down, -right)
            valley = -before - _measure_slope(frame, end_row, end_column, down, right)
            if abs(valley) < np.inf:
                border.probed += weight
                border.valley += weight * valley


@internal_kernel
def _intersect_tangents(
    a: Vector,
    normal_a: Vector,
    b: Vector,
    normal_b: Vector,
    axis: int,
    angle: float,
    tolerance: float,
) -> tuple[bool, float]:
    """Whether the tangent planes at `a` and `b` meet between them, and their change of slope.

    The ray of `b` is `angle` radians from that of `a` along the image's `axis`. The
    change is positive where they form a ridge.
    """
    # The difference of the planes' inverse depths on the ray of `a`, and its slope.
    offset_a, offset_b = dot(normal_a, a), dot(normal_b, b)
    difference = (1 - dot(normal_b, a) / offset_b) / a[2]
    slope = normal_a[axis] / offset_a - normal_b[axis] / offset_b
    distance = abs(difference + slope * angle / 2) - abs(slope) * (angle + _EDGE_BLUR_ANGLE) / 2
    max_length = tolerance + 2 * (angle + _EDGE_BLUR_ANGLE) * min(a[2], b[2])
    # A sensor loses the edge of a box's face that it sees at a grazing angle.
    incidence = abs(offset_a) / norm(a) if a[2] > b[2] else abs(offset_b) / norm(b)
    is_right_angle = abs(dot(normal_a, normal_b)) < _MAX_GRAZING_COSINE
    if slope > 0 and is_right_angle and incidence < _MAX_GRAZING_COSINE:
        max_length *= 4
    return distance * a[2] * b[2] < tolerance and norm(subtract(a, b)) < max_length, slope


@internal_kernel
def _anchor_point(
    frame: IndexedFrame,
    point: Vector,
    normal: Vector,
    row: int,
    column: int,
    row_offset: int,
    column_offset: int,
) -> Vector:
    """Move a pixel's `point` along its ray, into the tangent plane of a nearby measurement."""
    inner_row, inner_column = row + row_offset, column + column_offset
    if not is_in_image(frame, inner_row, inner_column):
        return point
    if frame.labels[inner_row, inner_column] != frame.labels[row, column]:
        return point
    measured = get_measured_point(frame, inner_row, inner_column)
    return (
        scale_vector(point, dot(normal, measured) / dot(normal, point))
        if measured[2] > 0
        else point
    )


@internal_kernel
def _measure_slope(frame: IndexedFrame, row: int, column: int, down: int, right: int) -> float:
    """The angle at which the measured surface recedes from a pixel; NaN if its part ends."""
    length = max(round(2 * _EDGE_BLUR_ANGLE / frame.pixel_width), 2)
    end_row, end_column = row + down * length, column + right * length
    if not is_in_image(frame, end_row, end_column):
        return np.nan
    if frame.labels[end_row, end_column] != frame.labels[row, column]:
        return np.nan
    start = frame.depth[row, column]
    return math.atan(
        (frame.depth[end_row, end_column] - start) / (length * frame.pixel_width * start)
    )
