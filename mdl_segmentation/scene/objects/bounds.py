"""The points that span an object, and the hidden back of one that is no solid."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...numeric.boxes import measure_interval
from ...numeric.jit import inline, internal_kernel
from ...numeric.vectors import (
    Vector,
    add_scaled,
    build_orthonormal_basis,
    copy_vector,
    cross,
    dot,
    norm,
    normalize,
    reject_component,
    scale_vector,
    subtract,
)
from .observations import EDGE_COUNT, POINT_COUNT, SAMPLE_COUNT
from .solids import get_axis

# The rows of a hull: the points under the samples, one on the support, the outline's vertices, and
# a point behind each sample.
FRONT_COUNT = POINT_COUNT + 1
HULL_COUNT = FRONT_COUNT + SAMPLE_COUNT

# The height of a fillet: as a fraction of the object's, and in standard deviations of the support.
_MAX_FILLET_FRACTION, _MAX_FILLET_SIGMAS = 0.25, 8.0
_MIN_SEEN_FRACTION = 0.85  # of a side of an irregular object, without its mirrored back
_MAX_OUTLIERS, _MAX_INLIER_RATIO = 8, 1.15
_TOP_FRACTION = 0.12  # of an object's height
_MIN_CROSSING_COSINE = 0.1  # between a direction and the normal of an edge that limits it
_MIN_SIDE_COSINE = 0.7  # between a direction and the normal of an edge on that side


@internal_kernel
def build_hull(
    observation: Any, samples: np.ndarray, points: np.ndarray, contact: Any, hull: np.ndarray
) -> None:
    """Copy `points` to `hull`, with the projection of their centroid onto the support.

    A sensor fills the corner between an object and its support with a fillet. Points there are
    replaced by higher ones, and so are the `samples`.
    """
    down, centroid = scale_vector(contact.normal, 1.0), scale_vector(observation.centroid, 1.0)
    height = contact.offset - measure_interval(points, down)[0]
    fillet_height = min(_MAX_FILLET_FRACTION * height, _MAX_FILLET_SIGMAS * contact.sigma)
    max_level = contact.offset - fillet_height if contact.weight else np.inf
    for index in range(POINT_COUNT):
        source = index
        for attempt in range(4):
            if dot(points[source], down) > max_level:  # a stride coprime with the count scatters
                source = (37 * index + 23 * attempt) % SAMPLE_COUNT
        copy_vector(hull[index + (index >= SAMPLE_COUNT)], scale_vector(points[source], 1.0))
        for field in range(4 * (index < SAMPLE_COUNT)):
            samples[index, field] = samples[source, field]
    copy_vector(
        hull[SAMPLE_COUNT], add_scaled(centroid, down, contact.offset - dot(centroid, down))
    )


@internal_kernel
def complete_back(up: Vector, samples: np.ndarray, edges: np.ndarray, hull: np.ndarray) -> None:
    """Replace the `hull` of `build_hull` by an upright object's measured front and its hidden back.

    The back is the front rotated by a half turn about a vertical axis, within the object's outline.
    The samples are used as measured, since a part's model can flatten a bottle to a plane.
    """
    view = add_scaled(scale_vector(hull[SAMPLE_COUNT], 1.0), build_orthonormal_basis(up)[0], 1e-6)
    forward = normalize(reject_component(view, up))
    right, front = cross(forward, up), hull[:SAMPLE_COUNT]
    for index in range(SAMPLE_COUNT):
        copy_vector(front[index], scale_vector(samples[index], 1.0))
    # The highest sample tends to be below the top, and the highest fitted vertex above it.
    top = (measure_interval(front, up)[1] + measure_interval(hull[:FRONT_COUNT], up)[1]) / 2
    center = _locate_top_center(front, edges, right, forward, up, top)
    _clip_outliers(front, center, up)
    near, far = measure_interval(front, forward)
    depth = max(dot(center, forward), (near + far) / 2)

    # A sensor loses a curved surface before its contour, so the front is stretched to the outline.
    low, high = measure_interval(front, right)
    left_margin = _measure_margin(front, edges, scale_vector(right, -1.0))
    right_margin = _measure_margin(front, edges, right)
    middle = (low - left_margin + high + right_margin) / 2
    center = add_scaled(scale_vector(right, middle), forward, depth)
    for index in range(SAMPLE_COUNT):
        fraction = (dot(front[index], right) - low) / (high - low + 1e-9)
        shift = fraction * (left_margin + right_margin) - left_margin
        point = add_scaled(scale_vector(front[index], 1.0), right, shift)
        offset = reject_component(subtract(center, point), up)
        factor = min(_measure_clearance(edges, point, offset), 2.0) * (dot(offset, forward) > 0)
        copy_vector(front[index], point)
        copy_vector(hull[FRONT_COUNT + index], add_scaled(point, offset, factor))
    for index in range(SAMPLE_COUNT, FRONT_COUNT):  # these points keep only their height
        copy_vector(hull[index], add_scaled(center, up, dot(hull[index], up)))


@internal_kernel
def _locate_top_center(
    points: np.ndarray,
    edges: np.ndarray,
    right: Vector,
    forward: Vector,
    up: Vector,
    top: float,
) -> Vector:
    """The center of an object's top, such as a bottle's cap, whose level along `up` is `top`.

    The top reaches from the nearest of the highest `points` to the outline behind them.
    """
    lowest, highest = measure_interval(points, up)
    min_x = min_y = np.inf
    max_x = max_y = -np.inf
    for index in range(len(points)):
        x, y, z = dot(points[index], right), dot(points[index], forward), dot(points[index], up)
        if z >= highest - _TOP_FRACTION * (highest - lowest):
            min_x, max_x = min(min_x, x), max(max_x, x)
            min_y, max_y = min(min_y, y), max(max_y, y)
    start = add_scaled(scale_vector(right, (min_x + max_x) / 2), forward, min_y)
    clearance = _measure_clearance(edges, add_scaled(start, up, top), forward)
    return add_scaled(start, forward, min(clearance, max_x - min_x + max_y - min_y) / 2)


@internal_kernel
def _clip_outliers(points: np.ndarray, center: Vector, up: Vector) -> None:
    """Move the few `points` that are far from the vertical axis through `center` towards it.

    They are on the ramps that a sensor interpolates from an object to its neighbors.
    """
    limit = np.inf  # the squared distance of the farthest point that cannot be an outlier
    for _ in range(_MAX_OUTLIERS + 1):
        largest = 0.0
        for index in range(len(points)):
            offset = reject_component(subtract(center, points[index]), up)
            largest = max(largest, dot(offset, offset) * (dot(offset, offset) < limit))
        limit = largest
    for index in range(len(points)):
        offset = reject_component(subtract(center, points[index]), up)
        ratio = math.sqrt(dot(offset, offset) / (limit + 1e-12))
        if ratio > _MAX_INLIER_RATIO:
            copy_vector(
                points[index], add_scaled(scale_vector(points[index], 1.0), offset, 1 - 1 / ratio)
            )


@internal_kernel
def _measure_clearance(edges: np.ndarray, start: Vector, direction: Vector) -> float:
    """The multiple of `direction` that leads from `start` to the outline; 0 if it is outside."""
    clearance, min_rate = np.inf, _MIN_CROSSING_COSINE * norm(direction)
    for index in range(EDGE_COUNT):
        edge = edges[index]
        rate = dot(edge.normal, direction)
        if edge.weight and rate > min_rate:
            clearance = min(clearance, (edge.offset - dot(edge.normal, start)) / rate)
    return max(clearance, 0.0)


@internal_kernel
def _measure_margin(points: np.ndarray, edges: np.ndarray, direction: Vector) -> float:
    """The mean distance from `points` to the edges of the outline that face `direction`."""
    total, weight = 0.0, 1e-9
    for index in range(EDGE_COUNT):
        edge = edges[index]
        is_contour = edge.weight > 0 and edge.unobserved_extent < np.inf
        if is_contour and dot(edge.normal, direction) > _MIN_SIDE_COSINE:
            extent = measure_interval(points, scale_vector(edge.normal, 1.0))[1]
            total += edge.weight * max(edge.offset - extent, 0.0)
            weight += edge.weight
    return total / weight


@inline
def mark_mirrored_sides(fit: Any, hull: np.ndarray) -> None:
    """Zero the precision of each side of a bounding box that its mirrored back determines."""
    for axis in range(2):
        low, high = measure_interval(hull[:FRONT_COUNT], get_axis(fit, axis))
        fit.precisions[axis] *= high - low > _MIN_SEEN_FRACTION * 2 * fit.half_sizes[axis]
