"""Continuous refinement of the size, angle and position of patterns, by pattern search."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..numeric.jit import kernel
from .patterns import (
    Scanlines,
    compute_prefix_sums,
    compute_response,
    compute_spans,
    create_scanlines,
    get_column_range,
    rasterize_patterns,
)
from .shapes import MIN_TAPER, PATTERN, Shape

_ELLIPSE, _TAPER = int(Shape.ELLIPSE), int(Shape.TAPER)
_ELLIPSE_SCALE = math.sqrt(4 / math.pi)  # an ellipse this much larger has the area of a box
# Search directions. Columns: half-length, half-width, axial and lateral shift of the center, and,
# relative to the center, lateral shift of the front end and half-width of the back end.
_MOVES = np.array(
    [
        (1, 0, 1, 0, 0, 0),  # the front end
        (1, 0, -1, 0, 0, 0),  # the back end
        (0, 0.5, 0, 0.5, 0, 0),  # one side
        (0, 0.5, 0, -0.5, 0, 0),  # the other
        (0, 0, 0, 1, 1, 0),  # a rotation about the back end
        (0, 0, 0, -1, 1, 0),  # and about the front end
        (0, 0, 0, 0, 1, 0),  # and about the center
        (0, 0, 0, 0, 0.7, 0.7),  # for a taper, a tilt of one side
        (0, 0, 0, 0, -0.7, 0.7),  # and of the other
        (0, 0.5, 0, 0, 0, 0.5),  # the back end's width
        (0, 0.5, 0, 0, 0, -0.5),  # the front end's
    ]
)
_UNTAPERED_MOVE_COUNT = 7
_RESTARTS = np.array(  # a family, and a rotation in multiples of 45°
    [(_ELLIPSE, 0), (Shape.BOX, 0), (Shape.BOX, 1), *((_TAPER, octant) for octant in range(8))]
)
_RESTART_TAPER = 0.35
_MAX_LOW_ASPECT = 2.2  # only a pattern of a lower aspect ratio is restarted off its axis
_MIN_ROTATED_SIZE = 4.0  # and only one whose half-extents exceed this many cells
_ABSORPTION_GAIN = 3.0  # one move rarely covers a whole smaller pattern, so cells count extra
_MIN_HALF_WIDTH = 0.6  # cells
_MAX_SWEEPS = 12
_COARSE_LINE_COUNT, _FINE_LINE_COUNT = 16, 48


@kernel
def _apply_move(pattern: Any, move: int, step: float) -> None:
    """Apply `_MOVES[move]` with a length of `step` cells."""
    length_change, width_change, axial_shift, lateral_shift, tip_shift, flare = _MOVES[move]
    axial_shift = axial_shift * step
    lateral_shift = lateral_shift * step
    angle = tip_shift * step / pattern.half_length
    # A taper's sides keep their slope as it grows longer.
    flare = flare * step + pattern.taper * pattern.half_width * (
        1 + length_change * step / pattern.half_length
    )
    pattern.half_width += (
        width_change * step - axial_shift * pattern.taper * pattern.half_width / pattern.half_length
    )
    pattern.half_length += length_change * step
    if pattern.shape == _TAPER:
        pattern.taper = min(max(flare / pattern.half_width, MIN_TAPER), 0.7)
    cos, sin = pattern.axis_x, pattern.axis_y
    pattern.x += axial_shift * cos - lateral_shift * sin
    pattern.y += axial_shift * sin + lateral_shift * cos
    inverse_norm = 1 / math.sqrt(1 + angle * angle)
    pattern.axis_x = inverse_norm * (cos - angle * sin)
    pattern.axis_y = inverse_norm * (sin + angle * cos)


@kernel
def _optimize_pattern(
    patterns: np.ndarray, index: int, prefix_sums: np.ndarray, lines: Scanlines, min_step: float
) -> float:
    """Maximize one pattern's response in place, with steps down to `min_step`, and return it."""
    candidate = np.empty(1, PATTERN)
    best = compute_response(patterns[index], prefix_sums, lines)
    step_size = max(patterns[index].half_width / 4, min_step)
    move_count = len(_MOVES) if patterns[index].shape == _TAPER else _UNTAPERED_MOVE_COUNT
    for _ in range(_MAX_SWEEPS):
        previous = best
        for move in range(move_count):
            step, may_reverse = step_size, True
            while True:
                candidate[0] = patterns[index]
                _apply_move(candidate[0], move, step)
                is_valid = min(candidate[0].half_width, candidate[0].half_length) >= _MIN_HALF_WIDTH
                savings = compute_response(candidate[0], prefix_sums, lines) if is_valid else best
                if savings > best + 1e-3:
                    patterns[index], best = candidate[0], savings
                    step *= 1.5
                elif may_reverse:
                    step = -step
                else:
                    break
                may_reverse = False
        if best - previous <= 0.002 * abs(best):
            if step_size <= min_step:
                break
            step_size = max(step_size / 2.5, min_step)
    return best


@kernel
def fit_independently(patterns: np.ndarray, prefix_sums: np.ndarray) -> None:
    """Fit each pattern coarsely, in place, to the field of `prefix_sums`, ignoring the others."""
    lines = create_scanlines(_COARSE_LINE_COUNT)
    for index in range(len(patterns)):
        _optimize_pattern(
            patterns, index, prefix_sums, lines, max(patterns[index].half_width / 10, 0.5)
        )


@kernel
def fit_jointly(
    patterns: np.ndarray, field: np.ndarray, costs: np.ndarray, overlap_cost: float
) -> None:
    """Fit each pattern in place, in reverse order, to the residual field of the others.

    A cell under an earlier pattern costs `overlap_cost`, so a limb ends at the body. One under a
    later pattern saves its fraction of that pattern's cost, so a body absorbs small patterns.
    """
    (rows, columns), candidates = field.shape, np.empty(2, PATTERN)
    for index in range(len(patterns) - 1, -1, -1):
        pattern_labels, residual_field = rasterize_patterns(patterns, rows, columns), field.copy()
        areas, spans = np.ones(len(patterns) + 1), compute_spans(patterns, rows)
        for label in pattern_labels.ravel():
            areas[label] += 1
        for other in range(len(patterns) - 1, -1, -1):
            cost_per_cell = _ABSORPTION_GAIN * costs[patterns[other].shape] / areas[other + 1]
            max_savings = -overlap_cost if other < index else cost_per_cell
            for row in range(spans.top[other], spans.bottom[other] if other != index else 0):
                start, stop = get_column_range(spans, other, row, columns)
                for column in range(start, stop):
                    residual_field[row, column] = min(field[row, column], max_savings)
        _fit_any_shape(patterns, index, compute_prefix_sums(residual_field), costs, candidates)


@kernel
def _fit_any_shape(
    patterns: np.ndarray,
    index: int,
    prefix_sums: np.ndarray,
    costs: np.ndarray,
    candidates: np.ndarray,
) -> None:
    """Fit a pattern from its current state and from each of `_RESTARTS`, and keep the best."""
    start, lines = patterns[index], create_scanlines(_COARSE_LINE_COUNT)
    best, candidate = candidates[0], candidates[1]
    candidates[0] = start
    min_step = max(min(start.half_width, start.half_length) / 10, 0.5)
    best_savings = (
        _optimize_pattern(candidates, 0, prefix_sums, lines, min_step) - costs[best.shape]
    )
    is_low_aspect = 1 / _MAX_LOW_ASPECT < start.half_length / start.half_width < _MAX_LOW_ASPECT
    is_low_aspect &= start.half_length * start.half_width > _MIN_ROTATED_SIZE**2
    for shape, octant in _RESTARTS:
        is_start = shape == start.shape and not octant
        if is_start or costs[shape] == np.inf or (octant % 4 and not is_low_aspect):
            continue
        candidates[1] = start
        candidate.shape, candidate.taper = shape, _RESTART_TAPER if shape == _TAPER else 0.0
        cos, sin = math.cos(octant * math.pi / 4), math.sin(octant * math.pi / 4)
        candidate.axis_x = cos * start.axis_x - sin * start.axis_y
        candidate.axis_y = sin * start.axis_x + cos * start.axis_y
        scale = _ELLIPSE_SCALE ** (int(shape == _ELLIPSE) - int(start.shape == _ELLIPSE))
        candidate.half_length = scale * math.hypot(cos * start.half_length, sin * start.half_width)
        candidate.half_width = scale * math.hypot(sin * start.half_length, cos * start.half_width)
        savings = _optimize_pattern(candidates, 1, prefix_sums, lines, min_step) - costs[shape]
        if savings > best_savings:
            candidates[0], best_savings = candidate, savings
    _optimize_pattern(candidates, 0, prefix_sums, create_scanlines(_FINE_LINE_COUNT), 0.3)
    patterns[index] = best
