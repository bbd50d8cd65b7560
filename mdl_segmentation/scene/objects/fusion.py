"""Combines an object's solid in one frame with its estimate from the earlier frames."""

from __future__ import annotations

import math
from typing import Any

from ...numeric.jit import inline, internal_kernel
from ...numeric.vectors import (
    Vector,
    add_scaled,
    build_orthonormal_basis,
    copy_vector,
    dot,
    norm,
    scale_vector,
    subtract,
)
from .solids import SPHERE, get_axis, get_half_extents, is_cuboid, set_axes

_MAX_SEEN_ERROR = 0.08  # standard deviation of an observed half size, over the largest half size
_MAX_FUSED_FRAMES = 15.0  # bounds the weight of the past, so that an estimate can still change
_MAX_SIZE_CHANGE = 0.15  # relative; beyond it, an observed size contradicts the estimate
_MIN_AXIS_COSINE = math.cos(math.radians(35))  # between corresponding axes of two frames
# A change of pose up to these is mostly noise, and is smoothed; a larger one is motion.
_POSITION_NOISE, _ROTATION_NOISE = 0.04, math.radians(3)  # in object radii, and radians
_MIN_POSE_GAIN = 0.3
_MAX_SQUARE_RATIO = 1.03  # of two sides that count as equal, so that length and width do not swap


@inline
def is_size_seen(fit: Any, axis: int) -> bool:
    """Whether observations determine the half size `axis` of a FIT."""
    return fit.precisions[axis] * (_MAX_SEEN_ERROR * max(get_half_extents(fit))) ** 2 > 1


@internal_kernel
def fuse_fit(fit: Any, previous: Any, radius: float) -> None:
    """Update `fit` with the `previous` FIT of its object, if that is the same solid in its pose."""
    if fit.solid != previous.solid or not _align_axes(fit, previous):
        return
    center, predicted = scale_vector(fit.center, 1.0), scale_vector(previous.center, 1.0)
    for axis in range(3):
        size, old_size = fit.half_sizes[axis], previous.half_sizes[axis]
        precision, old_precision = fit.precisions[axis], previous.precisions[axis]
        is_seen = is_size_seen(fit, axis)
        tolerance = _MAX_SIZE_CHANGE * old_size + _POSITION_NOISE * radius
        # A side that is not seen is a lower bound, which only a shorter estimate contradicts.
        if (abs(size - old_size) if is_seen else size - old_size) > tolerance:
            old_precision = min(old_precision / 3, _MAX_FUSED_FRAMES * precision)
            # A single frame can be grouped wrongly, so it only weakens a more precise estimate.
            precision *= not (is_seen and 2 * old_precision > precision)
        total = precision + old_precision + 1e-12
        change = (old_size - size) * old_precision / total
        fit.half_sizes[axis] += change
        fit.precisions[axis] = old_precision if not is_seen and old_precision > precision else total
        if is_seen:
            fit.precisions[axis] = min(total, max(old_precision, _MAX_FUSED_FRAMES * precision))
        elif is_cuboid(fit.solid) or axis == 2:  # the end that was not seen moves
            shift = dot(subtract(predicted, center), get_axis(fit, axis))
            center = add_scaled(
                center, get_axis(fit, axis), min(max(shift, -abs(change)), abs(change))
            )

    offset = subtract(predicted, center)
    weight = _compute_past_weight(norm(offset) / (_POSITION_NOISE * radius))
    copy_vector(fit.center, add_scaled(center, offset, weight))
    x_axis, z_axis = get_axis(fit, 0), get_axis(fit, 2)
    x_offset, z_offset = (
        subtract(get_axis(previous, 0), x_axis),
        subtract(get_axis(previous, 2), z_axis),
    )
    weight = _compute_past_weight(max(norm(x_offset), norm(z_offset)) / _ROTATION_NOISE)
    set_axes(fit, add_scaled(x_axis, x_offset, weight), add_scaled(z_axis, z_offset, weight))


@inline
def _compute_past_weight(relative_change: float) -> float:
    return min(1 - _MIN_POSE_GAIN, 1 - relative_change) if relative_change < 1 else 0.0


@internal_kernel
def _find_closest_axis(fit: Any, direction: Vector) -> int:
    closest = 2
    for axis in range(2):
        if abs(dot(get_axis(fit, axis), direction)) > abs(dot(get_axis(fit, closest), direction)):
            closest = axis
    return closest


@internal_kernel
def _permute_axes(fit: Any, x: int, z: int, x_direction: Vector, z_direction: Vector) -> None:
    """Make the axes `x` and `z` of a box its x and z, each on the side of its given direction."""
    x_axis, z_axis = get_axis(fit, x), get_axis(fit, z)
    sizes, precisions = scale_vector(fit.half_sizes, 1.0), scale_vector(fit.precisions, 1.0)
    for axis, source in enumerate((x, 3 - x - z, z)):
        fit.half_sizes[axis], fit.precisions[axis] = sizes[source], precisions[source]
    x_sign = math.copysign(1.0, dot(x_axis, x_direction))
    z_sign = math.copysign(1.0, dot(z_axis, z_direction))
    set_axes(fit, scale_vector(x_axis, x_sign), scale_vector(z_axis, z_sign))


@internal_kernel
def _orient_symmetry_axis(fit: Any, x_direction: Vector, z_direction: Vector) -> None:
    """Rotate a solid of revolution onto itself, so that its axes are closest to the directions."""
    z_axis = z_direction if fit.solid == SPHERE else get_axis(fit, 2)
    is_reversed = dot(z_axis, z_direction) < 0
    if is_reversed:  # which exchanges the two radii
        _permute_axes(fit, 1, 2, x_direction, z_direction)
    if abs(dot(x_direction, z_axis)) > 0.99:
        x_direction = build_orthonormal_basis(z_axis)[0]
    set_axes(fit, x_direction, scale_vector(z_axis, -1.0 if is_reversed else 1.0))


@inline
def _align_axes(fit: Any, previous: Any) -> bool:
    """Relabel the axes of `fit` as those of `previous`. False if the poses are too different."""
    x_direction, z_direction = get_axis(previous, 0), get_axis(previous, 2)
    if is_cuboid(fit.solid):
        x, z = _find_closest_axis(fit, x_direction), _find_closest_axis(fit, z_direction)
        if x == z:
            return False
        _permute_axes(fit, x, z, x_direction, z_direction)
    else:
        _orient_symmetry_axis(fit, x_direction, z_direction)
    cosine = min(dot(get_axis(fit, 0), x_direction), dot(get_axis(fit, 2), z_direction))
    return cosine > _MIN_AXIS_COSINE


@internal_kernel
def orient_fit(fit: Any, up: Vector, is_new: bool) -> None:
    """Relabel the axes of a FIT: z is up or along its axis, and x is a box's longer other side."""
    x_direction = (1.0, 0.0, 0.0) if is_new else get_axis(fit, 0)
    if not is_cuboid(fit.solid):
        z_axis = get_axis(fit, 2)
        # A horizontal axis keeps its direction from frame to frame.
        is_kept = not is_new and fit.solid != SPHERE and abs(dot(z_axis, up)) < 0.2
        _orient_symmetry_axis(fit, x_direction, z_axis if is_kept else up)
        return
    z = _find_closest_axis(fit, up)
    x, y = (z + 1) % 3, (z + 2) % 3
    if fit.half_sizes[y] > fit.half_sizes[x] * (1.0 if is_new else _MAX_SQUARE_RATIO):
        x = y
    _permute_axes(fit, x, z, x_direction, up)
