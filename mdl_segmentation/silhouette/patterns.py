"""Patterns as matched filters.

Patterns are convex, so each row of cells intersects one in a single span. With prefix sums along
the rows, a filter's response takes two lookups per row, whatever its width.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ..numeric.jit import kernel
from .shapes import Shape

_ELLIPSE = int(Shape.ELLIPSE)


class Scanlines(NamedTuple):
    """Horizontal lines across one pattern."""

    position: np.ndarray
    weight: np.ndarray  # the height of the strip that a line represents
    left: np.ndarray  # x; `left` and `right` are scratch buffers
    right: np.ndarray


class Spans(NamedTuple):
    """Patterns on a grid: pattern m covers x from `left[m, row]` to `right[m, row]`."""

    top: np.ndarray  # each pattern's first row
    bottom: np.ndarray  # exclusive
    left: np.ndarray
    right: np.ndarray


@kernel
def compute_prefix_sums(field: np.ndarray) -> np.ndarray:
    """Return (rows, columns + 1) float32 exclusive prefix sums along each row of `field`."""
    prefix_sums = np.empty((field.shape[0], field.shape[1] + 1), np.float32)
    for row in range(field.shape[0]):
        total = np.float32(0)
        prefix_sums[row, 0] = total
        for column in range(field.shape[1]):
            total += field[row, column]
            prefix_sums[row, column + 1] = total
    return prefix_sums


@kernel
def interpolate_prefix_sum(prefix_sums: np.ndarray, row: int, x: float) -> float:
    """Return the prefix sum at any x. Outside the grid, the outermost cell is repeated."""
    column = np.uintp(min(max(x, 0.0), prefix_sums.shape[1] - 2.0))
    before = prefix_sums[np.uintp(row), column]
    return before + (x - column) * (prefix_sums[np.uintp(row), column + np.uintp(1)] - before)


@kernel
def _get_y_range(pattern: Any) -> tuple[float, float]:
    """Return the minimum and maximum y of a pattern."""
    axial, lateral = pattern.half_length * pattern.axis_y, pattern.half_width * abs(pattern.axis_x)
    if pattern.shape == _ELLIPSE:
        half = math.sqrt(axial * axial + lateral * lateral)
        return pattern.y - half, pattern.y + half
    narrow, wide = lateral * (1 - pattern.taper), lateral * (1 + pattern.taper)
    return (
        pattern.y + min(axial - narrow, -axial - wide),
        pattern.y + max(axial + narrow, -axial + wide),
    )


@kernel
def _make_edge(normal_x: float, normal_y: float, distance: float) -> tuple[float, float, bool]:
    """The half-plane normal·p <= distance as x at y = 0, dx/dy, and whether x is a maximum."""
    inverse = 1 / (normal_x if abs(normal_x) > 1e-9 else 1e-9)
    return distance * inverse, -normal_y * inverse, inverse > 0


@kernel
def _intersect_scanlines(pattern: Any, origin: float, scale: float, lines: Scanlines) -> None:
    """Write the pattern's span on the lines at y = `origin` + `scale` * position to `lines`."""
    cos, sin = pattern.axis_x, pattern.axis_y
    length, width, x, start = pattern.half_length, pattern.half_width, pattern.x, origin - pattern.y
    if pattern.shape == _ELLIPSE:
        height_squared = (length * sin) ** 2 + (width * cos) ** 2
        shear = cos * sin * (length**2 - width**2) / height_squared
        stretch = length * width / height_squared
        for index in range(len(lines.position)):
            y = start + scale * lines.position[index]
            half = stretch * math.sqrt(max(height_squared - y * y, 0.0))
            lines.left[index], lines.right[index] = x + shear * y - half, x + shear * y + half
        return
    side_slope = pattern.taper * width / length
    edges = (
        _make_edge(cos, sin, length),
        _make_edge(-cos, -sin, length),
        _make_edge(side_slope * cos - sin, side_slope * sin + cos, width),
        _make_edge(side_slope * cos + sin, side_slope * sin - cos, width),
    )
    for index in range(len(lines.position)):
        y, left, right = start + scale * lines.position[index], -1e6, 1e6
        for offset, slope, is_maximum in edges:
            bound = offset + slope * y
            right = min(right, bound) if is_maximum else right
            left = left if is_maximum else max(left, bound)
        lines.left[index], lines.right[index] = x + min(left, right), x + right


@kernel
def create_scanlines(count: int) -> Scanlines:
    """Return lines at positions 0 to 1, denser at both ends to resolve horizontal edges."""
    lines = Scanlines(np.empty(count), np.empty(count), np.empty(count), np.empty(count))
    for index in range(count):
        above, below = math.cos(math.pi * index / count), math.cos(math.pi * (index + 1) / count)
        lines.position[index], lines.weight[index] = (2 - above - below) / 4, (above - below) / 2
    return lines


@kernel
def compute_response(pattern: Any, prefix_sums: np.ndarray, lines: Scanlines) -> float:
    """Return the sum of a field under a pattern, from the field's prefix sums.

    The line count is fixed, so the resolution scales with the pattern. The field's outermost cells
    must be background, because they are repeated outside the grid.
    """
    top, bottom = _get_y_range(pattern)
    _intersect_scanlines(pattern, top, bottom - top, lines)
    total = 0.0
    for index in range(len(lines.position)):
        row = int(
            min(max(top + (bottom - top) * lines.position[index], 0.0), prefix_sums.shape[0] - 1.0)
        )
        span = interpolate_prefix_sum(
            prefix_sums, row, lines.right[index]
        ) - interpolate_prefix_sum(prefix_sums, row, lines.left[index])
        total += lines.weight[index] * span
    return total * (bottom - top)


@kernel
def compute_spans(patterns: np.ndarray, rows: int) -> Spans:
    """Intersect each pattern with the center line of each of a grid's `rows`."""
    count, row_centers = len(patterns), np.arange(rows) + 0.5
    spans = Spans(
        np.empty(count, np.int64),
        np.empty(count, np.int64),
        np.empty((count, rows)),
        np.empty((count, rows)),
    )
    for index in range(count):
        min_y, max_y = _get_y_range(patterns[index])
        top, bottom = max(int(min_y + 0.5), 0), max(min(int(max_y + 0.5), rows), 0)
        spans.top[index], spans.bottom[index] = top, bottom
        left, right = spans.left[index, top:bottom], spans.right[index, top:bottom]
        _intersect_scanlines(
            patterns[index], 0.0, 1.0, Scanlines(row_centers[top:bottom], row_centers, left, right)
        )
    return spans


@kernel
def sum_intersection(spans: Spans, first: int, second: int, prefix_sums: np.ndarray) -> float:
    """Sum a field over the intersection of two patterns, which may be the same one."""
    total = 0.0
    top = max(spans.top[first], spans.top[second])
    for row in range(top, min(spans.bottom[first], spans.bottom[second])):
        left = max(spans.left[first, row], spans.left[second, row])
        right = min(spans.right[first, row], spans.right[second, row])
        if left < right:
            total += interpolate_prefix_sum(prefix_sums, row, right) - interpolate_prefix_sum(
                prefix_sums, row, left
            )
    return total


@kernel
def get_column_range(spans: Spans, index: int, row: int, columns: int) -> tuple[int, int]:
    """Return the half-open range of columns in `row` whose centers a pattern covers."""
    return max(int(spans.left[index, row] + 0.5), 0), min(
        int(spans.right[index, row] + 0.5), columns
    )


@kernel
def rasterize_patterns(patterns: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Return an int32 image: 1 + the index of the first pattern that covers each cell, or 0."""
    image = np.zeros((rows, columns), np.int32)
    for index in range(len(patterns) - 1, -1, -1):
        spans = compute_spans(patterns[index : index + 1], rows)
        for row in range(spans.top[0], spans.bottom[0]):
            start, stop = get_column_range(spans, 0, row, columns)
            for column in range(start, stop):
                image[row, column] = index + 1
    return image
