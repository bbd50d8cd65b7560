"""The solids compete in bits for each object's surface, outline and support."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...numeric.boxes import find_long_axis
from ...numeric.jit import inline, internal_kernel, kernel_no_alloc, stack_zeros
from ...numeric.vectors import (
    Vector,
    cross,
    dot,
    norm,
    scale_vector,
)
from .bounds import FRONT_COUNT, HULL_COUNT, build_hull, complete_back, mark_mirrored_sides
from .observations import EDGE_COUNT, SAMPLE_COUNT
from .residuals import (
    MATRIX_SHAPE,
    WORKSPACE_SHAPE,
    linearize,
    load_measurements,
    set_precisions,
    take_step,
)
from .solids import (
    BOX,
    CONE,
    CYLINDER,
    FIT,
    OTHER,
    SOLID_COUNT,
    SPHERE,
    enclose_points,
    expand_faces,
    get_axis,
    get_half_extents,
)

_MIN_TAPER = 0.15  # of a cone's larger radius; sensors distort a can by less
# The prior of each `Solid`. A box or a cone often fits a distorted cylinder slightly better,
# whereas a real one is shorter by tens of bits.
_SOLID_BITS = np.array([4.0, 8.0, 0.0, 0.0, 16.0])
# Priors: of a pose that is not stable on the support, and of each factor of 2 between the longest
# and the shortest side.
_LEANING_BITS, _ASPECT_BITS = 20.0, 5.0
_MIN_STABLE_COSINE = math.cos(math.radians(5))
_MIN_UPRIGHT_COSINE = math.cos(math.radians(20))

# After each iteration, hypotheses that are this many bits behind the best one are dropped.
_MARGINS = np.array([170.0, 100.0, 55.0, 30.0, 22.0, 22.0, 22.0, 22.0, 22.0])
_CONE_ITERATION = 1  # after which the upright and the best free cylinder also continue as cones
_CONVERGED_BITS = 0.5
# Indices of the hypotheses. Three free cylinders, with different initial axes, follow the upright.
_UPRIGHT_BOX, _FREE_BOX, _UPRIGHT_CYLINDER, _SPHERE, _UPRIGHT_CONE, _FREE_CONE = 0, 1, 2, 6, 7, 8
_HYPOTHESIS_COUNT = 9
_ACTIVE, _CONVERGED, _DROPPED = 0, 1, 2


def fit_solids(
    observations: np.ndarray,
    samples: np.ndarray,
    points: np.ndarray,
    tangents: np.ndarray,
    has_surfaces: bool,
) -> np.ndarray:
    """(objects, SOLID_COUNT) FIT rows: the best fit of each solid, with infinite bits if it lost.

    The arrays are those of `observe_objects`. Without `has_surfaces`, as for a silhouette, there is
    only the bounding box of OTHER.
    """
    fits = np.zeros((len(observations), SOLID_COUNT), FIT)
    _fit_solids(
        observations,
        samples,
        points,
        tangents,
        has_surfaces,
        np.zeros(_HYPOTHESIS_COUNT, FIT),
        np.zeros(WORKSPACE_SHAPE, np.float32),
        np.zeros(MATRIX_SHAPE),
        np.empty((HULL_COUNT, 3), np.float32),
        fits,
    )
    return fits


@kernel_no_alloc
def _fit_solids(
    observations: np.ndarray,
    samples: np.ndarray,
    points: np.ndarray,
    tangents: np.ndarray,
    has_surfaces: bool,
    hypotheses: np.ndarray,
    workspace: np.ndarray,
    matrix: np.ndarray,
    hull: np.ndarray,
    fits: np.ndarray,
) -> None:
    states = stack_zeros(_HYPOTHESIS_COUNT)
    for index in range(len(observations)):
        observation, contact = observations[index], tangents[index, EDGE_COUNT]
        radius, up = observation.radius, scale_vector(observation.up, 1.0)
        build_hull(observation, samples[index], points[index], contact, hull)
        other_bits = load_measurements(observation, samples[index], tangents[index], workspace)
        _initialize_hypotheses(observation, hull, hypotheses, states)
        if has_surfaces:
            has_support = contact.weight > 0
            _refine_hypotheses(radius, up, has_support, hypotheses, states, workspace, matrix)
        best, min_bits = fits[index], np.inf
        for solid in range(SOLID_COUNT):
            best[solid].bits = np.inf
        for number in range(_HYPOTHESIS_COUNT if has_surfaces else 0):
            fit = hypotheses[number]
            if states[number] != _DROPPED and fit.bits < best[fit.solid].bits:
                best[fit.solid], min_bits = fit, min(min_bits, fit.bits)
        other = best[OTHER]
        if not other_bits > min_bits + _MARGINS[-1]:
            is_leaning = _is_leaning(hypotheses[_UPRIGHT_BOX], hypotheses[_FREE_BOX], up)
            z_axis = get_axis(hypotheses[_FREE_BOX], 2) if is_leaning else up
            other.is_upright, has_back = not is_leaning, has_surfaces and not is_leaning
            if has_back:
                complete_back(up, samples[index], tangents[index], hull)
            bounded = hull[: HULL_COUNT if has_back else FRONT_COUNT]
            # The rectangles around an oval differ little in perimeter, so its width is minimized.
            x_axis = find_long_axis(bounded, z_axis, 1.0 - has_back)
            enclose_points(other, OTHER, bounded, x_axis, z_axis)
            other.bits = other_bits + _compute_prior_bits(other, up, False)
        for solid in range(SOLID_COUNT if has_surfaces else 0):
            fit = best[solid]
            if fit.bits < np.inf:
                linearize(fit, radius, True, workspace, matrix)
                set_precisions(fit, matrix)
                if solid == OTHER:
                    mark_mirrored_sides(fit, hull)
                elif solid != SPHERE:
                    expand_faces(fit, samples[index], points[index, SAMPLE_COUNT:], up)


@internal_kernel
def _compute_prior_bits(fit: Any, up: Vector, has_support: bool) -> float:
    """The cost of a rare shape or pose, which a distorted surface often fits better by chance."""
    sides = get_half_extents(fit)
    bits = _ASPECT_BITS * np.log2(max(sides) / min(sides)) + _SOLID_BITS[fit.solid]
    cosine = abs(dot(up, get_axis(fit, 2)))
    if fit.solid == BOX:
        cosine = max(cosine, abs(dot(up, get_axis(fit, 0))), abs(dot(up, get_axis(fit, 1))))
    else:  # it can also lie on its side
        cosine = max(cosine, math.sqrt(abs(1 - cosine**2)))
    is_leaning = has_support and fit.solid != SPHERE and cosine < _MIN_STABLE_COSINE
    return bits + _LEANING_BITS * is_leaning


@inline
def _is_leaning(upright_box: Any, free_box: Any, up: Vector) -> bool:
    """Whether a leaning box is much closer to an object than an upright one."""
    cosine = 0.0
    for axis in range(3):
        cosine = max(cosine, abs(dot(up, get_axis(free_box, axis))))
    return free_box.bits < 0.7 * upright_box.bits and cosine < _MIN_UPRIGHT_COSINE


@internal_kernel
def _initialize_hypotheses(
    observation: Any, hull: np.ndarray, hypotheses: np.ndarray, states: np.ndarray
) -> None:
    points = hull[:SAMPLE_COUNT]  # a stray pixel can be a vertex, but is rarely a sample
    up, normal = scale_vector(observation.up, 1.0), scale_vector(observation.normal, 1.0)
    normal = normal if norm(normal) > 0.5 else up
    long_axis, axis = find_long_axis(points, normal, 1.0), scale_vector(observation.axis, 1.0)
    axis = axis if norm(axis) > 0.5 else cross(normal, long_axis)
    z_axes = up, normal, up, long_axis, normal, axis, up
    for number in range(_HYPOTHESIS_COUNT):
        fit = hypotheses[number]
        fit.is_upright = number in (_UPRIGHT_BOX, _UPRIGHT_CYLINDER)
        fit.bits, states[number] = np.inf, _ACTIVE if number <= _SPHERE else _DROPPED
        if number <= _SPHERE:
            solid = BOX if number <= _FREE_BOX else SPHERE if number == _SPHERE else CYLINDER
            x_axis = find_long_axis(points, up, 1.0) if number == _UPRIGHT_BOX else long_axis
            enclosed = hull[: SAMPLE_COUNT + fit.is_upright]
            enclose_points(fit, solid, enclosed, x_axis, z_axes[number])


@internal_kernel
def _refine_hypotheses(
    radius: float,
    up: Vector,
    has_support: bool,
    hypotheses: np.ndarray,
    states: np.ndarray,
    workspace: np.ndarray,
    matrix: np.ndarray,
) -> None:
    for iteration in range(len(_MARGINS)):
        min_bits, free_cylinder = np.inf, _UPRIGHT_CYLINDER + 1
        for number in range(_HYPOTHESIS_COUNT):
            fit = hypotheses[number]
            if states[number] == _ACTIVE:
                bits = linearize(fit, radius, False, workspace, matrix)
                bits += _compute_prior_bits(fit, up, has_support)
                is_first = number >= _UPRIGHT_CONE and iteration == _CONE_ITERATION + 1
                is_converged = abs(bits - fit.bits) < _CONVERGED_BITS and not is_first
                if is_converged or iteration == len(_MARGINS) - 1:
                    states[number] = _CONVERGED
                else:
                    take_step(fit, matrix)
                fit.bits = bits
            min_bits = min(min_bits, fit.bits)
            if free_cylinder < number < _SPHERE and fit.bits < hypotheses[free_cylinder].bits:
                free_cylinder = number
        for number in range(_HYPOTHESIS_COUNT):
            fit, margin = hypotheses[number], _MARGINS[iteration]
            if number >= _UPRIGHT_CONE:  # a cone starts later, and so does its schedule
                margin = _MARGINS[max(iteration - _CONE_ITERATION - 1, 0)]
                if iteration == _CONE_ITERATION:
                    source = _UPRIGHT_CYLINDER if number == _UPRIGHT_CONE else free_cylinder
                    hypotheses[number], states[number] = hypotheses[source], _ACTIVE
                    fit.solid = CONE
            if not fit.bits < min_bits + margin:
                states[number] = _DROPPED
    for number in range(_UPRIGHT_CONE, _HYPOTHESIS_COUNT):
        bottom, top = hypotheses[number].half_sizes[0], hypotheses[number].half_sizes[1]
        if abs(top - bottom) < _MIN_TAPER * max(top, bottom):
            states[number] = _DROPPED
