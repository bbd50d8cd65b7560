"""What a frame shows of each object: samples of its surface, and planes tangent to its outline."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...core.models.part_geometry import get_axis, get_normal, has_axis, is_blob
from ...numeric.jit import inline, internal_kernel, kernel_no_alloc
from ...numeric.simd import WIDTH, load, store, where
from ...numeric.vectors import Vector, add_scaled, copy_vector, norm, scale_vector, subtract
from ..frame import NONE, IndexedFrame, find_run, get_measured_point, get_ray, is_in_image, to_index
from ..relations import locate_surface

SAMPLE_COUNT = 80
EDGE_COUNT = WIDTH  # of the convex polygon around an object, one vertex per SIMD lane
POINT_COUNT = SAMPLE_COUNT + EDGE_COUNT

_MAX_PROBE_ANGLE = 0.06  # radians of unlabeled pixels that a probe crosses to find a neighbor
_OUTLINE_NOISE_ANGLE = 0.0025  # radians; at least one pixel
_MAX_INWARD_STEPS = 3  # pixels; farther inside an edge, the outline is concave
_MAX_MISSING_ANGLE = 0.01  # radians that a sensor loses at a contour; more are a shadow
_MAX_BLUR_ANGLE = 0.012  # radians from the last pixel of a surface to its blurred contour
_MIN_BAND_FRACTION = 0.55  # of an outline
_MAX_OUTLIER_RATIO = 1.4  # of a point's distance from the centroid to that of almost all samples
_NEIGHBOR_MARGIN = 4  # pixels
_JITTER = np.arange(SAMPLE_COUNT + 1) * (math.sqrt(5) - 1) / 2 % 1
_ANGLES = (np.arange(WIDTH) + 0.5) * 2 * math.pi / WIDTH
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)

# A plane that touches the object, which lies where normal · point <= offset.
TANGENT = np.dtype(
    [
        ("normal", "f8", (3,)),
        ("offset", "f8"),
        ("weight", "f8"),  # fraction of the outline's length; 0 for an unused row
        ("sigma", "f8"),  # meters
        ("unobserved_extent", "f8"),  # meters by which the object can reach past the plane
        ("neighbor", "i8"),  # index of the run on its other side, or NONE
        ("neighbor_point", "f8", (3,)),  # measured there, clear of the contour's blur
    ]
)

OBSERVATION = np.dtype(
    [
        ("pixel_count", "i8"),
        ("centroid", "f8", (3,)),  # of the visible surface
        ("radius", "f8"),  # the largest distance of a point from it
        ("contour_center", "f8", (3,)),  # the mean of its outline: a symmetric object's center
        ("width", "f8"),  # the smallest extent of its outline
        ("normal", "f8", (3,)),  # of the largest part
        ("axis", "f8", (3,)),  # of the largest cylinder or cone, or zero
        ("up", "f8", (3,)),  # the support's normal, else the scene's up
        ("support_run", "i8"),  # a run of the support, or NONE
        ("support_object", "i8"),  # the index of the object below, or NONE
    ]
)

_SAMPLING_STATE = np.dtype(
    [
        ("run_count", "i8"),
        ("has_outline", "i8"),
        ("sample_count", "i8"),
        ("remaining_count", "i8"),  # of pixels until the next sample
        ("max_part_pixels", "i8"),
        ("max_axial_pixels", "i8"),  # of a cylinder or a cone
    ]
)


def observe_objects(
    frame: IndexedFrame, parts: np.ndarray, run_objects: np.ndarray, object_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Sample the objects that `run_objects` assigns the frame's runs to.

    Returns:
        An OBSERVATION per object, without `up` and the support.
        (objects, SAMPLE_COUNT, 4) float32 measured points, each with its noise in meters.
        (objects, POINT_COUNT, 3) float32 points of the fitted surfaces: under the samples, then at
        the outline's vertices.
        (objects, EDGE_COUNT + 1) TANGENT rows. The last one is left for the support.
    """
    observations = np.zeros(object_count, OBSERVATION)
    samples = np.empty((object_count, SAMPLE_COUNT, 4), np.float32)
    points = np.empty((object_count, POINT_COUNT, 3), np.float32)
    tangents = np.zeros((object_count, EDGE_COUNT + 1), TANGENT)
    states = np.zeros(object_count, _SAMPLING_STATE)
    vertices = np.zeros((object_count, 3, WIDTH), np.float32)  # projection, column and row
    _sample_surfaces(frame, parts, run_objects, states, vertices, observations, samples, points)
    _measure_outlines(frame, parts, run_objects, vertices, observations, samples, points, tangents)
    return observations, samples, points, tangents


@kernel_no_alloc
def _sample_surfaces(
    frame: IndexedFrame,
    parts: np.ndarray,
    run_objects: np.ndarray,
    states: np.ndarray,
    vertices: np.ndarray,
    observations: np.ndarray,
    samples: np.ndarray,
    points: np.ndarray,
) -> None:
    for index in range(len(frame.runs)):
        run, owner = frame.runs[index], run_objects[index]
        if owner != NONE:
            states[owner].run_count += 1
            observations[owner].pixel_count += run.stop - run.start
    for index in range(len(frame.runs)):
        run, owner = frame.runs[index], run_objects[index]
        if owner == NONE:
            continue
        state, pixel_count = states[owner], observations[owner].pixel_count
        # A part's label can leak along a neighbor's contour as a thin fringe.
        min_length = min(math.sqrt(pixel_count) / 25, pixel_count / state.run_count)
        if run.stop - run.start >= min_length:
            _extend_outline(vertices[owner], run, not state.has_outline)
            state.has_outline = True
        state.remaining_count -= run.stop - run.start
        while state.remaining_count < 0 and state.sample_count < SAMPLE_COUNT:
            sample, column = state.sample_count, run.stop + state.remaining_count
            _take_sample(frame, parts, run, column, samples[owner, sample], points[owner, sample])
            state.sample_count += 1
            state.remaining_count += _locate_sample(sample + 1, pixel_count)
            state.remaining_count -= _locate_sample(sample, pixel_count)
            if run.part != NONE:
                part = parts[run.part]
                if part.pixels > state.max_part_pixels:
                    state.max_part_pixels = part.pixels
                    copy_vector(observations[owner].normal, get_normal(part))
                if has_axis(part) and part.pixels > state.max_axial_pixels:
                    state.max_axial_pixels = part.pixels
                    copy_vector(observations[owner].axis, get_axis(part))


@inline
def _locate_sample(sample: int, pixel_count: int) -> int:
    """A sample's rank among an object's pixels: one per stratum, jittered against aliasing."""
    return int((sample + _JITTER[sample]) * pixel_count / SAMPLE_COUNT)


@kernel_no_alloc
def _measure_outlines(
    frame: IndexedFrame,
    parts: np.ndarray,
    run_objects: np.ndarray,
    vertices: np.ndarray,
    observations: np.ndarray,
    samples: np.ndarray,
    points: np.ndarray,
    tangents: np.ndarray,
) -> None:
    for owner in range(len(observations)):
        own_vertices, own_points, edges = vertices[owner], points[owner], tangents[owner]
        _find_tangents(
            frame, parts, run_objects, owner, own_vertices, samples[owner], own_points, edges
        )
        _measure_size(own_points, own_vertices, edges, frame.pixel_width, observations[owner])


@inline
def _extend_outline(vertices: np.ndarray, run: Any, is_first: bool) -> None:
    """Update the pixels that are extreme in each of the directions with the ends of a run."""
    cosines, sines = load(_DIRECTIONS, 0, 0), load(_DIRECTIONS, 1, 0)
    row = np.float32(run.row)
    columns = where(cosines > 0.0, np.float32(run.stop - 1), np.float32(run.start))
    projections, best = cosines * columns + sines * row, load(vertices, 0, 0)
    is_extreme = projections > (projections - 1.0 if is_first else best)
    store(vertices, 0, 0, where(is_extreme, projections, best))
    store(vertices, 1, 0, where(is_extreme, columns, load(vertices, 1, 0)))
    store(vertices, 2, 0, where(is_extreme, row, load(vertices, 2, 0)))


@internal_kernel
def _locate_point(frame: IndexedFrame, parts: np.ndarray, run: Any, column: int) -> Vector:
    """The point of the fitted surface at a pixel of `run`; the measured one if it has no part."""
    if run.part == NONE:
        return get_measured_point(frame, to_index(run.row), column)
    return locate_surface(frame, parts[run.part], to_index(run.row), column)[0]


@inline
def _take_sample(
    frame: IndexedFrame,
    parts: np.ndarray,
    run: Any,
    column: int,
    sample: np.ndarray,
    point: np.ndarray,
) -> None:
    fitted = _locate_point(frame, parts, run, column)
    measured = get_measured_point(frame, to_index(run.row), column)
    copy_vector(point, fitted)
    copy_vector(sample, measured if measured[2] > 0 else fitted)
    sample[3] = frame.pixel_width * fitted[2] if run.part == NONE else parts[run.part].rms


@inline
def _measure_size(
    points: np.ndarray,
    vertices: np.ndarray,
    tangents: np.ndarray,
    pixel_width: float,
    observation: Any,
) -> None:
    centroid = (0.0, 0.0, 0.0)
    for index in range(SAMPLE_COUNT):
        centroid = add_scaled(centroid, points[index], 1 / SAMPLE_COUNT)
    copy_vector(observation.centroid, centroid)
    # A stray pixel can lie far along a part's infinite surface. The centroid replaces it.
    farthest = second_farthest = 0.0
    for index in range(SAMPLE_COUNT):
        distance = norm(subtract(centroid, points[index]))
        farthest, second_farthest = (
            max(farthest, distance),
            max(second_farthest, min(farthest, distance)),
        )
    for index in range(POINT_COUNT):
        distance = norm(subtract(centroid, points[index]))
        if distance <= _MAX_OUTLIER_RATIO * second_farthest:
            observation.radius = max(observation.radius, distance)
        else:
            copy_vector(points[index], centroid)
    center = centroid
    for index in range(EDGE_COUNT):
        weight = (tangents[index].weight + tangents[(index - 1) % EDGE_COUNT].weight) / 2
        center = add_scaled(center, subtract(points[SAMPLE_COUNT + index], centroid), weight)
    copy_vector(observation.contour_center, center)
    width = np.inf
    for index in range(WIDTH // 2):
        width = min(width, 1.0 + vertices[0, index] + vertices[0, index + WIDTH // 2])
    observation.width = width * pixel_width * centroid[2]


@inline
def _find_tangents(
    frame: IndexedFrame,
    parts: np.ndarray,
    run_objects: np.ndarray,
    owner: int,
    vertices: np.ndarray,
    samples: np.ndarray,
    points: np.ndarray,
    tangents: np.ndarray,
) -> None:
    """Set the planes through the camera and each edge of the polygon `vertices`.

    A face that is too narrow for a part lies between an edge and the contour. Points on it replace
    some of the `samples`.
    """
    perimeter = 1e-9
    for index in range(EDGE_COUNT):
        row, column = to_index(vertices[2, index]), to_index(vertices[1, index])
        following = (index + 1) % EDGE_COUNT
        end_row, end_column = to_index(vertices[2, following]), to_index(vertices[1, following])
        run = frame.runs[find_run(frame, row, column)]
        point = _locate_point(frame, parts, run, column)
        is_surface = run.part != NONE and not is_blob(parts[run.part])
        copy_vector(points[SAMPLE_COUNT + index], point)
        length = math.hypot(end_row - row, end_column - column)
        tangent = tangents[index]
        tangent.weight, tangent.neighbor = length, NONE
        perimeter += length
        if not length:
            continue
        outward = (column - end_column) / length, (end_row - row) / length
        total, low, high, unobserved_extent = 0.0, np.inf, -np.inf, 0.0
        for probe in range(1, 4):
            start = row + probe * (end_row - row) / 4, column + probe * (end_column - column) / 4
            last_inside, offset, missing, neighbor, step = _probe_outline(
                frame, parts, run_objects, owner, start, outward, point[2]
            )
            if is_surface and (offset - last_inside) * frame.pixel_width > _MAX_BLUR_ANGLE:
                measured = _measure_step(
                    frame, start, outward, int(2 * last_inside + offset + 1.5) // 3
                )
                if measured[2] > 0:
                    sample = index * (SAMPLE_COUNT // EDGE_COUNT) + probe
                    copy_vector(samples[sample], measured)
                    copy_vector(points[sample], measured)
            total, low, high = total + offset, min(low, offset), max(high, offset)
            unobserved_extent += missing / 3
            if neighbor != NONE and (probe == 2 or tangent.neighbor == NONE):
                tangent.neighbor = neighbor
                measured = _measure_step(frame, start, outward, step + _NEIGHBOR_MARGIN)
                copy_vector(tangent.neighbor_point, measured)
        x, y = get_ray(frame, row, column)
        end_x, end_y = get_ray(frame, end_row, end_column)
        scale = 1 / math.hypot(end_x - x, end_y - y)
        normal_x, normal_y = (end_y - y) * scale, (x - end_x) * scale
        median_offset = (total - low - high) * frame.pixel_width
        normal = normal_x, normal_y, -(normal_x * x + normal_y * y + median_offset)
        copy_vector(tangent.normal, scale_vector(normal, 1 / norm(normal)))
        tangent.sigma = point[2] * max(frame.pixel_width, _OUTLINE_NOISE_ANGLE)
        tangent.unobserved_extent = point[2] * frame.pixel_width * unobserved_extent
    # A shadow lies on one side of an object. A band of invalid pixels on most sides straddles the
    # contour, so the object reaches into it.
    common_unobserved_extent = 0.0
    for tangent in tangents:
        tangent.weight /= perimeter
    for tangent in tangents:
        fraction = 0.0
        for other in tangents:
            fraction += other.weight * (other.unobserved_extent >= tangent.unobserved_extent)
        if fraction > _MIN_BAND_FRACTION and tangent.unobserved_extent < np.inf:
            common_unobserved_extent = max(common_unobserved_extent, tangent.unobserved_extent)
    for tangent in tangents:
        tangent.offset = min(tangent.unobserved_extent, common_unobserved_extent)


@inline
def _probe_outline(
    frame: IndexedFrame,
    parts: np.ndarray,
    run_objects: np.ndarray,
    owner: int,
    start: tuple[float, float],
    outward: tuple[float, float],
    default_depth: float,
) -> tuple[int, float, float, int, int]:
    """Scan across the outline of the object `owner`, from `start` along `outward` (row, column).

    Returns:
        The position of the object's last labeled pixel, in pixels from `start`.
        The position of the contour: the midpoint of a blurred depth step.
        The pixels by which the object can continue unobserved; infinity if it is occluded.
        The index of the first labeled run outside the object, or NONE, and its position.
    """
    max_step = max(int(_MAX_PROBE_ANGLE / frame.pixel_width), 2)
    last_inside, inner_depth, outer_depth = 0, default_depth, np.nan
    neighbor, run, last_step, missing_count = NONE, 0, 0, 0
    for step in range(-_MAX_INWARD_STEPS, max_step):
        row, column = _step_pixel(start, outward, step)
        if not is_in_image(frame, row, column):
            if step > 0:
                return last_inside, last_inside + 0.5, np.inf, NONE, step
            continue
        depth, last_step = np.float64(frame.depth[row, column]), step
        if not depth > 0:
            missing_count += 1
            continue
        if not (
            frame.runs[run].row == row and frame.runs[run].start <= column < frame.runs[run].stop
        ):
            run = find_run(frame, row, column)
        if run_objects[run] == owner:
            last_inside, inner_depth, outer_depth, missing_count = step, depth, np.nan, 0
        else:
            outer_depth = depth
            if step >= 0 and frame.runs[run].part != NONE:
                # A ramp can have the neighbor's label, but lies in front of its surface.
                fitted_depth = _locate_point(frame, parts, frame.runs[run], column)[2]
                neighbor, outer_depth = run, max(depth, fitted_depth)
                break

    # A surface that touches the object changes its depth about as fast as its position.
    distance = (last_step - last_inside + _MAX_INWARD_STEPS) * frame.pixel_width * inner_depth
    tolerance = 2 * distance
    if outer_depth < inner_depth - tolerance:
        return last_inside, last_inside + 0.5, np.inf, neighbor, last_step
    offset, is_step = last_inside + 0.5, outer_depth - inner_depth > distance
    for step in range(last_inside + 1, max_step):
        depth = np.float64(_measure_step(frame, start, outward, step)[2])
        # A stereo sensor blurs disparity, so the midpoint is that of the inverse depths.
        is_inside = is_step and 2 / depth > 1 / inner_depth + 1 / outer_depth
        if step >= last_step and not (is_inside and depth > inner_depth):
            break
        offset = step + 0.5 if is_inside else offset + 0.5 * (depth > 0 and not is_step)
    return (
        last_inside,
        offset,
        min(missing_count, _MAX_MISSING_ANGLE / frame.pixel_width) / 2,
        neighbor,
        last_step,
    )


@internal_kernel
def _measure_step(
    frame: IndexedFrame, start: tuple[float, float], direction: tuple[float, float], step: int
) -> Vector:
    """The measured point `step` pixels from `start`; NaN if it is invalid or outside the image."""
    row, column = _step_pixel(start, direction, step)
    if is_in_image(frame, row, column):
        return get_measured_point(frame, row, column)
    return np.nan, np.nan, np.nan


@inline
def _step_pixel(
    start: tuple[float, float], direction: tuple[float, float], step: int
) -> tuple[int, int]:
    row, column = start[0] + step * direction[0], start[1] + step * direction[1]
    return math.floor(row + 0.5), math.floor(column + 0.5)
