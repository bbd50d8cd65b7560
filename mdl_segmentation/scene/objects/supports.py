"""The direction of up, and the surface that carries each object."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...core.models.part_geometry import get_centroid, get_normal, is_polynomial
from ...numeric.boxes import measure_interval
from ...numeric.jit import inline, kernel
from ...numeric.vectors import (
    Vector,
    add_scaled,
    copy_vector,
    cross,
    dot,
    norm,
    scale_vector,
    subtract,
)
from ..frame import NONE, IndexedFrame, project_point
from ..relations import get_border_side
from .observations import EDGE_COUNT, SAMPLE_COUNT

_MIN_LEVEL_COSINE = math.cos(math.radians(25))
_MAX_BACKGROUND_CANDIDATES = 32
_MAX_GAP = 7.0  # radii of an object's visible surface: the hidden height below it
_MAX_PENETRATION = 0.25  # of an object's height, by which its points can lie below its support
_MAX_OVERHANG = 0.15  # radii, of an object's center beyond the visible extent of its support
_MIN_BORDER_FRACTION = 0.12  # of an object's outline, for its border with what is below it
_CONTACT_WEIGHT = 0.5  # of the support in a solid's fit, relative to the whole outline
_OCCLUSION_VOTE = 0.25  # relative to a concave join


@kernel
def estimate_up(regions: np.ndarray, borders: np.ndarray, region_objects: np.ndarray) -> Vector:
    """The normal of the background surface that objects border most, for a roughly level camera."""
    votes = np.zeros(len(regions))
    for entry in range(2 * len(borders)):
        own, other, occluding = get_border_side(borders, entry)
        if region_objects[own] != NONE:
            votes[other] += borders[entry // 2].concave + _OCCLUSION_VOTE * occluding
    up, max_score = (0.0, -1.0, 0.0), 0.0
    for index in range(len(regions)):
        region = regions[index]
        # A camera looks ahead or down, so up is between its -y axis and its -z axis.
        prior = 1.1 - region.normal_y - 0.5 * region.normal_z - abs(region.normal_x)
        score = (votes[index] + math.sqrt(region.pixels) / 10) * prior**3
        if region_objects[index] == NONE and is_polynomial(region) and score > max_score:
            up, max_score = get_normal(region), score
    return up


@kernel
def find_supports(
    frame: IndexedFrame,
    parts: np.ndarray,
    tolerances: np.ndarray,
    run_objects: np.ndarray,
    up: Vector,
    observations: np.ndarray,
    points: np.ndarray,
    tangents: np.ndarray,
) -> None:
    """Set each object's support: the highest level surface under it that can carry it.

    The arrays are those of `observe_objects`. `tolerances` is each object's position uncertainty.
    """
    candidates = np.empty(EDGE_COUNT + _MAX_BACKGROUND_CANDIDATES, np.int32)
    is_listed, candidate_count = np.zeros(len(parts), np.int32), EDGE_COUNT
    for index in range(len(frame.runs) - 1, -1, -1):  # the nearest floor is lowest in the image
        part = frame.runs[index].part
        if part != NONE and run_objects[index] == NONE and not is_listed[part]:
            is_listed[part] = True
            if _is_level(parts[part], up) and candidate_count < len(candidates):
                candidates[candidate_count] = index
                candidate_count += 1
    for owner in range(len(observations)):
        observation, edges, tolerance = observations[owner], tangents[owner], tolerances[owner]
        copy_vector(observation.up, up)
        observation.support_run = observation.support_object = NONE
        for edge in range(EDGE_COUNT):
            candidates[edge] = edges[edge].neighbor
        min_score, previous_part, support_run, level = np.inf, NONE, NONE, 0.0
        for index in range(candidate_count):
            run = candidates[index]
            if run == NONE or frame.runs[run].part == previous_part:
                continue
            previous_part = frame.runs[run].part
            surface = parts[previous_part]
            is_background = run_objects[run] == NONE and _is_large(surface, observation)
            if not (_is_level(surface, up) and _is_over(surface, observation, observation.radius)):
                continue
            normal = _get_contact_normal(surface, observation, up)
            low, high = measure_interval(points[owner], normal)
            local_level, border_fraction = _measure_level(
                frame, surface, previous_part, edges, normal, tolerance
            )
            gap = low - local_level
            # A fillet, or a part's surface at its outline, can reach below the support.
            min_gap = -tolerance - _MAX_PENETRATION * (high - low)
            is_valid = min_gap < gap < _MAX_GAP * observation.radius
            if not (is_background and gap < 2 * tolerance):
                overhang = _MAX_OVERHANG * (2 if is_background else 1) * observation.radius
                is_valid &= _is_over(surface, observation, overhang)
            if not is_background:
                is_valid &= 4 * surface.box_width > observation.width
                is_valid &= border_fraction > _MIN_BORDER_FRACTION
                is_valid &= dot(normal, observation.contour_center) > local_level + tolerance / 2
            # Among surfaces at about one level, the largest is the most accurate.
            score = abs(gap) - tolerance * math.log10(surface.pixels)
            if is_valid and score < min_score:
                min_score, support_run, level = score, run, local_level
        if support_run == NONE:
            continue

        normal = _get_contact_normal(parts[frame.runs[support_run].part], observation, up)
        if measure_interval(points[owner], normal)[0] - level > 2 * tolerance:
            carrier = _find_carrier(
                frame, parts, observation, points[owner], edges, run_objects, normal
            )
            # A much smaller one is a piece of the object's own side, or a ramp.
            if carrier != NONE and 4 * observations[carrier].pixel_count > observation.pixel_count:
                observation.support_object = carrier
                continue
            if not _is_base_hidden(
                frame, observation, points[owner], edges, normal, level, tolerance
            ):
                continue
        _mark_lower_bounds(frame, points[owner], edges, normal, level, tolerance)
        observation.support_run, observation.support_object = support_run, run_objects[support_run]
        copy_vector(observation.up, normal)
        contact = edges[EDGE_COUNT]
        copy_vector(contact.normal, scale_vector(normal, -1.0))
        contact.offset, contact.weight, contact.sigma = -level, _CONTACT_WEIGHT, tolerance / 4


@inline
def _is_level(part: Any, up: Vector) -> bool:
    return is_polynomial(part) and dot(get_normal(part), up) > _MIN_LEVEL_COSINE


@inline
def _is_large(surface: Any, observation: Any) -> bool:
    return surface.area > 2 * observation.radius**2


@inline
def _get_contact_normal(surface: Any, observation: Any, up: Vector) -> Vector:
    """The normal of a support. That of a surface smaller than the object is too uncertain."""
    return get_normal(surface) if _is_large(surface, observation) else up


@inline
def _is_over(surface: Any, observation: Any, margin: float) -> bool:
    """Whether an object's center is over the rectangle around a flat part, up to `margin`."""
    point = observation.contour_center
    x, y, z, w = surface.box_qx, surface.box_qy, surface.box_qz, surface.box_qw
    x_axis = 1.0 - 2 * (y * y + z * z), 2.0 * (x * y + z * w), 2.0 * (x * z - y * w)
    offset = point[0] - surface.box_x, point[1] - surface.box_y, point[2] - surface.box_z
    return (
        abs(dot(offset, x_axis)) < surface.box_length / 2 + margin
        and abs(dot(offset, cross(get_normal(surface), x_axis))) < surface.box_width / 2 + margin
    )


@inline
def _measure_level(
    frame: IndexedFrame,
    surface: Any,
    part: int,
    edges: np.ndarray,
    normal: Vector,
    tolerance: float,
) -> tuple[float, float]:
    """The level of a surface along `normal` next to an object, and its outline weight.

    A sensor bends a large surface, so the points measured around the object correct its plane.
    """
    level, total, weight, fraction = dot(normal, get_centroid(surface)), 0.0, 0.0, 0.0
    for index in range(EDGE_COUNT):
        edge = edges[index]
        if edge.neighbor != NONE and frame.runs[edge.neighbor].part == part:
            fraction += edge.weight
            residual = dot(normal, edge.neighbor_point) - level
            if abs(residual) < 3 * tolerance:
                total, weight = total + residual, weight + 1
    return level + total / (weight + 0.5), fraction


@inline
def _find_carrier(
    frame: IndexedFrame,
    parts: np.ndarray,
    observation: Any,
    points: np.ndarray,
    edges: np.ndarray,
    run_objects: np.ndarray,
    up: Vector,
) -> int:
    """The object that continues directly below an object's lowest visible points, or NONE.

    An object that merely occludes its base is higher than those points, or is far from them.
    """
    center, carrier, weight = scale_vector(observation.contour_center, 1.0), NONE, 0.0
    for index in range(EDGE_COUNT):
        edge = edges[index]
        if edge.neighbor != NONE and run_objects[edge.neighbor] != NONE:
            part, point = (
                parts[frame.runs[edge.neighbor].part],
                scale_vector(edge.neighbor_point, 1.0),
            )
            if _is_level(part, up):  # the measured point can be on a ramp below it
                point = add_scaled(point, up, dot(up, subtract(get_centroid(part), point)))
            lower_count = 0
            for sample in range(SAMPLE_COUNT):
                lower_count += not dot(up, points[sample]) > dot(up, point)
            is_below = 10 * lower_count < SAMPLE_COUNT and dot(up, edge.normal) < -0.2
            if is_below and norm(subtract(point, center)) < 1.3 * observation.radius:
                carrier, weight = run_objects[edge.neighbor], weight + edge.weight
    return carrier if weight > _MIN_BORDER_FRACTION else NONE


@inline
def _is_base_hidden(
    frame: IndexedFrame,
    observation: Any,
    points: np.ndarray,
    edges: np.ndarray,
    up: Vector,
    level: float,
    tolerance: float,
) -> bool:
    """Whether an object can reach down to a plane without entering observed free space."""
    center, weight = scale_vector(observation.contour_center, 1.0), 0.0
    for index in range(EDGE_COUNT):
        edge = edges[index]
        inner = add_scaled(center, subtract(points[SAMPLE_COUNT + index], center), 0.5)
        base = add_scaled(inner, up, level - dot(up, inner))
        if dot(edge.normal, base) - edge.offset > edge.unobserved_extent + tolerance:
            row, column = project_point(frame, base)
            weight += edge.weight * (frame.depth[row, column] > base[2] - tolerance)
    return weight <= _MIN_BORDER_FRACTION


@inline
def _mark_lower_bounds(
    frame: IndexedFrame,
    points: np.ndarray,
    edges: np.ndarray,
    up: Vector,
    level: float,
    tolerance: float,
) -> None:
    """Make each edge a lower bound if a surface that was not grouped continues below it."""
    for index in range(EDGE_COUNT):
        edge, start = edges[index], scale_vector(points[SAMPLE_COUNT + index], 0.5)
        middle = add_scaled(start, points[SAMPLE_COUNT + (index + 1) % EDGE_COUNT], 0.5)
        height = dot(up, middle) - level
        side = add_scaled(middle, up, -height / 2)
        if height > 3 * tolerance and dot(edge.normal, side) > edge.offset + edge.sigma:
            row, column = project_point(frame, side)
            if frame.depth[row, column] < side[2] + tolerance:
                edge.unobserved_extent = np.inf
