"""Markers for RViz, in the namespaces shapes, names, normals, outlines and solids."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from statistics import median
from typing import TYPE_CHECKING

import numpy as np

from ....core.parts import Kind
from ....visualization.palette import PALETTE
from ...transforms import rotate_quaternions, stack_columns, transform_points
from ..encode import iterate_rows
from .mesh import Mesh, find_next_vertices, triangulate_polygons
from .serialization import DELETE_ALL, Marker, serialize_marker_array
from .shapes import LINE_LIST, TEXT, Shape, build_disc, build_part_shape, build_solid_shape

if TYPE_CHECKING:
    from ....result import Result
    from ...frame_result import FrameResult

# What a marker itself counts as in `marker_points`.
_POINTS_PER_MARKER = 30
_POINTS_PER_PART = 2 * _POINTS_PER_MARKER + 2  # a shape, a name and a normal
_POINTS_PER_VERTEX = 8  # of a polygon: two for its outline, and about six for its triangles
# Fractions of the distance from the camera, so that they suit a desk and a hall alike.
_LINE_WIDTH, _NORMAL_LENGTH, _TEXT_HEIGHT = 0.002, 0.04, 0.018
_SHAPE_OPACITY, _SOLID_OPACITY = 0.8, 0.5
_COLORS = np.pad(PALETTE / np.float32(255), ((0, 0), (0, 1)), constant_values=1)  # RGBA, by id


def generate_markers(result: Result) -> Iterator[Marker]:
    """Markers that replace the previous ones, each built on demand, in the optical frame.

    The largest objects and parts come first, within the budget of `marker_points`.
    """
    yield Marker("", 0, Shape(LINE_LIST), action=DELETE_ALL)
    if result.camera is None or not len(result.parts):
        return
    budget = result.config.marker_points - 3 * _POINTS_PER_MARKER
    if result.config.mode == "range":
        for marker in _generate_solid_markers(result.object_table, budget // 4):
            budget -= _POINTS_PER_MARKER + marker.shape.point_count
            yield marker
    yield from _generate_part_markers(result, budget)


def serialize_markers(markers: Iterable[Marker], frame: FrameResult) -> bytes:
    """A serialized MarkerArray of the markers of `frame`, in its output frame."""
    markers = list(markers)
    if (transform := frame.output_transform) is not None:
        positions = transform_points(np.array([item.shape.position for item in markers]), transform)
        quaternions = np.array([item.shape.quaternion for item in markers])
        poses = zip(positions.tolist(), rotate_quaternions(quaternions, transform[:3, :3]).tolist())
        markers = [
            item._replace(shape=item.shape._replace(position=position, quaternion=quaternion))
            for item, (position, quaternion) in zip(markers, poses)
        ]
    return serialize_marker_array(markers, frame.header.stamp, frame.output_frame_id)


def _generate_solid_markers(objects: np.ndarray, budget: int) -> Iterator[Marker]:
    for row in iterate_rows(objects[np.argsort(objects["pixels"])[::-1]]):
        shape = build_solid_shape(row, _LINE_WIDTH * math.hypot(row["x"], row["y"], row["z"]))
        budget -= _POINTS_PER_MARKER + shape.point_count
        if budget < 0:
            return
        if shape.is_drawable:
            yield Marker("solids", row["id"], shape, _get_color(row["id"], _SOLID_OPACITY))


def _generate_part_markers(result: Result, budget: int) -> Iterator[Marker]:
    parts = result.parts[np.isfinite(stack_columns(result.parts)).all(axis=1)]
    # Half of the budget is reserved for polygons and meshes.
    parts = parts[np.argsort(parts["pixels"])[::-1][: budget // 2 // _POINTS_PER_PART]]
    if not len(parts):
        return
    outlines = _select_outlines(result.outlines, parts["id"], budget // 2 // _POINTS_PER_VERTEX)
    budget -= len(parts) * _POINTS_PER_PART + 2 * len(outlines)
    vertices, centroids = stack_columns(outlines), stack_columns(parts)
    polygons = triangulate_polygons(vertices, outlines["ring"], outlines["id"])
    distances = np.linalg.norm(centroids, axis=1)
    normals = stack_columns(parts, "normal_") * distances[:, None]
    normals[~np.isfinite(normals)] = 0
    text_positions = (centroids + (_NORMAL_LENGTH + _TEXT_HEIGHT) * normals).tolist()

    for part, position, distance in zip(iterate_rows(parts), text_positions, distances.tolist()):
        shape = build_part_shape(part, polygons.get(part["id"]), result)
        if shape.point_count > budget or not shape.is_drawable:
            shape = build_disc(part)
        if shape.is_drawable:
            budget -= shape.point_count
            yield Marker("shapes", part["id"], shape, _get_color(part["id"], _SHAPE_OPACITY))
        # No space: RViz2 draws it as wide as a word.
        text = f"{Kind(part['kind']).name.lower()}#{part['id']}"
        label = Shape(TEXT, position, scale=(_TEXT_HEIGHT * distance,) * 3)
        yield Marker("names", part["id"], label, text=text)

    width = _LINE_WIDTH * median(distances.tolist())
    ends = np.hstack([centroids, centroids + _NORMAL_LENGTH * normals]).reshape(-1, 3)
    lines = Mesh(ends, np.arange(len(ends)))
    yield _build_lines("normals", lines, width, parts["id"].repeat(2))
    if len(outlines):
        edges = np.array([np.arange(len(outlines)), find_next_vertices(outlines["ring"])]).T.ravel()
        yield _build_lines("outlines", Mesh(vertices, edges), width, outlines["id"][edges])


def _select_outlines(outlines: np.ndarray, ids: np.ndarray, max_vertex_count: int) -> np.ndarray:
    """The complete, finite outlines of as many of `ids`, in order, as `max_vertex_count` allows."""
    counts = np.bincount(outlines["id"], minlength=int(ids.max()) + 1)
    is_selected = np.zeros(len(counts), bool)
    invalid_ids = set(outlines["id"][~np.isfinite(stack_columns(outlines)).all(axis=1)].tolist())
    for part_id, count in zip(ids.tolist(), counts[ids].tolist()):
        if count <= max_vertex_count and part_id not in invalid_ids:
            is_selected[part_id] = True
            max_vertex_count -= count
    return outlines[is_selected[outlines["id"]]]


def _get_color(item_id: int, opacity: float) -> list[float]:
    """The red, green, blue and alpha of a part's or an object's id."""
    return [*_COLORS[item_id, :3].tolist(), opacity]


def _build_lines(namespace: str, mesh: Mesh, width: float, ids: np.ndarray) -> Marker:
    """One marker for all lines of a namespace; `ids` gives the color of each line end."""
    shape = Shape(LINE_LIST, scale=(width, 0.0, 0.0), mesh=mesh)
    return Marker(namespace, 0, shape, point_colors=_COLORS.take(ids, 0))
