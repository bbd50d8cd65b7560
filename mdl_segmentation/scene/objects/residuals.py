"""The code length of an object's measurements under a solid, and Gauss-Newton steps on it.

Residuals are coded by a Student's t distribution. The parameters of a step are a translation, a
rotation and the half sizes, all in the solid's own frame.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...numeric.jit import inline, internal_kernel
from ...numeric.simd import WIDTH, broadcast, load, minimum, reduce_sum, square_root, store, where
from ...numeric.vectors import add_scaled, copy_vector, cross, dot, scale_vector
from ..frame import to_index
from .observations import EDGE_COUNT, SAMPLE_COUNT
from .solids import (
    MIN_HALF_SIZE,
    compute_distances,
    count_parameters,
    find_extreme_points,
    get_axis,
    get_parameter_index,
    set_axes,
)

# Sensor noise is correlated, and no real object is an exact solid, so an object has about this many
# independent measurements at any resolution.
_SURFACE_MEASUREMENTS, _OUTLINE_MEASUREMENTS = 32.0, 20.0
_SAMPLE_WEIGHT = _SURFACE_MEASUREMENTS / SAMPLE_COUNT
_PARAMETER_BITS = 3.0
_T_DEGREES = 4.0  # degrees of freedom of the residuals' distribution
_MAX_SQUARED_RESIDUAL = 400.0  # in variances; bounds the code length of an outlier
_INLIER_SIGMAS = 2.5
# As fractions of an object's width: how far a real box or can deviates from the solid, and the
# residual at which the code for an arbitrary shape is as short as a solid's.
_SHAPE_TOLERANCE, _OTHER_RESIDUAL = 0.012, 0.022

_OTHER_PARAMETER_COUNT = 7  # as for an upright box

_PARAMETER_COUNT = 9
_ROTATION, _SIZES = 3, 6  # offsets among the parameters
MATRIX_SHAPE = _PARAMETER_COUNT + 1, _PARAMETER_COUNT  # normal equations; the right side is last

# A float32 workspace has a column for each sample, then one for each tangent plane. Its first rows
# are the weighted derivatives and residuals, and these are the others. _POSITION takes three rows:
# a sample's point or a plane's normal.
_POSITION, _OFFSET, _VARIANCE, _EXTENT_VARIANCE, _WEIGHT, _OBSERVED_WEIGHT = 10, 13, 14, 15, 16, 17
_CODE_FACTORS = 18
_COLUMN_COUNT = SAMPLE_COUNT + EDGE_COUNT
WORKSPACE_SHAPE = _CODE_FACTORS + 1, _COLUMN_COUNT


@inline
def _compute_code_length(squared_residual: float) -> float:
    """Bits for a residual in units of its variance, beyond those for a residual of 0."""
    return (_T_DEGREES + 1) / 2 * np.log2(1 + squared_residual / _T_DEGREES)


@internal_kernel
def load_measurements(
    observation: Any, samples: np.ndarray, tangents: np.ndarray, workspace: np.ndarray
) -> float:
    """Put one object's arrays from `observe_objects` into `workspace`.

    Returns the bits of an arbitrary shape, whose points are scattered about a box.
    """
    shape_variance = (_SHAPE_TOLERANCE * observation.width) ** 2 + 1e-12
    excess_variance, total = (_OTHER_RESIDUAL * observation.width) ** 2 - shape_variance, 0.0
    for index in range(SAMPLE_COUNT):
        for axis in range(3):
            workspace[_POSITION + axis, index] = samples[index, axis]
        workspace[_VARIANCE, index] = shape_variance + samples[index, 3] ** 2
        total += workspace[_VARIANCE, index]
    bits = _SURFACE_MEASUREMENTS * _compute_code_length(1 + excess_variance * SAMPLE_COUNT / total)
    shortest = 0  # this edge gives its column to the support
    for index in range(EDGE_COUNT):
        shortest = index if tangents[index].weight < tangents[shortest].weight else shortest
    for index in range(EDGE_COUNT):
        tangent, column = tangents[EDGE_COUNT if index == shortest else index], SAMPLE_COUNT + index
        for axis in range(3):
            workspace[_POSITION + axis, column] = tangent.normal[axis]
        variance, weight = shape_variance + tangent.sigma**2, _OUTLINE_MEASUREMENTS * tangent.weight
        is_occluded = tangent.unobserved_extent == np.inf
        workspace[_OFFSET, column], workspace[_VARIANCE, column] = tangent.offset, variance
        workspace[_EXTENT_VARIANCE, column] = (
            min(tangent.unobserved_extent, 2 * observation.radius) ** 2
        )
        workspace[_WEIGHT, column] = weight
        workspace[_OBSERVED_WEIGHT, column] = 0.0 if is_occluded or index == shortest else weight
        bits += (
            0.0 if is_occluded else weight * _compute_code_length(1 + excess_variance / variance)
        )
    return bits + _OTHER_PARAMETER_COUNT * _PARAMETER_BITS


@internal_kernel
def linearize(
    fit: Any, radius: float, is_observed_only: bool, workspace: np.ndarray, matrix: np.ndarray
) -> float:
    """Write the normal equations of a FIT to `matrix`, set its residuals, and return its bits.

    `radius` is that of the object. With `is_observed_only`, hidden faces, occluded edges and the
    support give no equations, and the rotation is held.
    """
    x_axis, y_axis, z_axis = get_axis(fit, 0), get_axis(fit, 1), get_axis(fit, 2)
    solid, half_sizes = to_index(fit.solid), scale_vector(fit.half_sizes, 1.0)
    eye = -dot(x_axis, fit.center), -dot(y_axis, fit.center), -dot(z_axis, fit.center)
    zero = broadcast(np.float32(0))
    products, squares, inliers = zero + 1.0, zero, zero
    for column in range(0, _COLUMN_COUNT, WIDTH):
        x, y = load(workspace, _POSITION, column), load(workspace, _POSITION + 1, column)
        vectors = x, y, load(workspace, _POSITION + 2, column)
        vectors = dot(vectors, x_axis), dot(vectors, y_axis), dot(vectors, z_axis)
        variances = load(workspace, _VARIANCE, column)
        if column < SAMPLE_COUNT:
            points = add_scaled(vectors, eye, 1.0)
            residuals, gradients, by_size, visible = compute_distances(
                solid, half_sizes, points, eye
            )
            by_translation = scale_vector(gradients, -1.0)
            weights = (visible if is_observed_only else zero + 1.0) * _SAMPLE_WEIGHT
            ratios = minimum(residuals * residuals / variances, _MAX_SQUARED_RESIDUAL)
            products = products * (1.0 + ratios * (1 / _T_DEGREES))
            squares += minimum(residuals * residuals, radius**2)
            inliers += where(ratios < _INLIER_SIGMAS**2, 1.0, 0.0)
        else:
            points, by_size = find_extreme_points(solid, half_sizes, vectors)
            residuals = dot(vectors, points) - dot(vectors, eye) - load(workspace, _OFFSET, column)
            by_translation = vectors
            weights = load(workspace, _OBSERVED_WEIGHT if is_observed_only else _WEIGHT, column)
            variances += where(residuals > 0.0, load(workspace, _EXTENT_VARIANCE, column), 0.0)
            store(workspace, _CODE_FACTORS, column, residuals * residuals / variances)
        scales = square_root(
            weights * (_T_DEGREES + 1) / (variances * _T_DEGREES + residuals * residuals)
        )
        by_rotation = cross(points, by_translation)
        for axis in range(3):
            store(workspace, axis, column, scales * by_translation[axis])
            store(workspace, _ROTATION + axis, column, scales * by_rotation[axis])
            store(workspace, _SIZES + axis, column, scales * by_size[axis])
        store(workspace, _PARAMETER_COUNT, column, zero - scales * residuals)
    fit.rms = math.sqrt(reduce_sum(squares) / SAMPLE_COUNT)
    fit.inlier_fraction = reduce_sum(inliers) / SAMPLE_COUNT
    _sum_normal_equations(fit, radius, is_observed_only, workspace, matrix)

    store(workspace, _CODE_FACTORS, 0, products)
    product, bits = 1.0, _PARAMETER_BITS * count_parameters(fit)
    for lane in range(WIDTH):
        product *= workspace[_CODE_FACTORS, lane]
        column = SAMPLE_COUNT + lane
        if workspace[_WEIGHT, column]:
            ratio = np.float64(workspace[_CODE_FACTORS, column])
            bits += workspace[_WEIGHT, column] * _compute_code_length(ratio)
    return bits + _SAMPLE_WEIGHT * (_T_DEGREES + 1) / 2 * np.log2(product)


@inline
def _sum_normal_equations(
    fit: Any, radius: float, is_rotation_held: bool, workspace: np.ndarray, matrix: np.ndarray
) -> None:
    for row in range(_PARAMETER_COUNT + 1):
        for other in range(min(row + 1, _PARAMETER_COUNT)):
            sums = broadcast(np.float32(0))
            for column in range(0, _COLUMN_COUNT, WIDTH):
                sums += load(workspace, row, column) * load(workspace, other, column)
            matrix[row, other] = reduce_sum(sums)
    for row in range(_PARAMETER_COUNT):
        # The damping is a prior on the step: a third of a radian, or the object's radius.
        damping = 1 / (radius**2 + 1e-12)
        if _ROTATION <= row < _SIZES:
            is_held = is_rotation_held or (fit.is_upright and row < _ROTATION + 2)
            damping = 1e18 if is_held else 10.0
        matrix[row, row] = matrix[row, row] * 1.0001 + damping  # the factor absorbs rounding errors


@internal_kernel
def _factorize(matrix: np.ndarray) -> None:
    """Cholesky factorization in place, which also forward-substitutes the last row."""
    for row in range(_PARAMETER_COUNT + 1):
        for column in range(min(row + 1, _PARAMETER_COUNT)):
            value = matrix[row, column]
            for inner in range(column):
                value -= matrix[row, inner] * matrix[column, inner]
            is_diagonal = row == column
            matrix[row, column] = (
                math.sqrt(max(value, 1e-9)) if is_diagonal else value / matrix[column, column]
            )


@internal_kernel
def take_step(fit: Any, matrix: np.ndarray) -> None:
    """Solve the normal equations in `matrix`, and update a FIT."""
    _factorize(matrix)
    step = matrix[_PARAMETER_COUNT]
    for row in range(_PARAMETER_COUNT - 1, -1, -1):
        for later in range(row + 1, _PARAMETER_COUNT):
            step[row] -= matrix[later, row] * step[later]
        step[row] /= matrix[row, row]
    center, rotation = scale_vector(fit.center, 1.0), (0.0, 0.0, 0.0)
    for axis in range(3):
        center = add_scaled(center, get_axis(fit, axis), step[axis])
        rotation = add_scaled(rotation, get_axis(fit, axis), step[_ROTATION + axis])
        change = step[_SIZES + get_parameter_index(fit.solid, axis)]
        fit.half_sizes[axis] = max(fit.half_sizes[axis] + change, MIN_HALF_SIZE)
    copy_vector(fit.center, center)
    x_axis, z_axis = get_axis(fit, 0), get_axis(fit, 2)
    set_axes(
        fit,
        add_scaled(x_axis, cross(rotation, x_axis), 1.0),
        add_scaled(z_axis, cross(rotation, z_axis), 1.0),
    )


@inline
def set_precisions(fit: Any, matrix: np.ndarray) -> None:
    """Set the marginal precisions of a FIT's half sizes from its normal equations."""
    _factorize(matrix)
    solution = matrix[_PARAMETER_COUNT]
    for axis in range(3):
        first, variance = _SIZES + get_parameter_index(fit.solid, axis), 0.0
        for row in range(first, _PARAMETER_COUNT):
            value = 1.0 if row == first else 0.0
            for column in range(first, row):
                value -= matrix[row, column] * solution[column]
            solution[row] = value / matrix[row, row]
            variance += solution[row] ** 2
        fit.precisions[axis] = 1 / variance
