"""Lines and triangles for markers, as vertices and indices into them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt

_FRUSTUM_SIDE_COUNT = 16
_SIDES = np.arange(_FRUSTUM_SIDE_COUNT)
_ANGLES = _SIDES * 2 * np.pi / _FRUSTUM_SIDE_COUNT
# The bottom and the top circle of a cylinder with a radius and a height of 1.
_CIRCLES = np.array([[(np.cos(a), np.sin(a), z) for a in _ANGLES] for z in (-0.5, 0.5)])
_QUAD_TRIANGLES = np.array([0, 1, 2, 0, 2, 3])
_FRUSTUM_QUADS = (_SIDES[:, None] + (0, 1, 1, 0)) % len(_SIDES) + (0, 0, len(_SIDES), len(_SIDES))
_FRUSTUM_TRIANGLES = _FRUSTUM_QUADS[:, _QUAD_TRIANGLES].ravel()


class Mesh(NamedTuple):
    """(n, 3) vertices, and flat indices into them: two for a line, three for a triangle."""

    vertices: np.ndarray
    indices: np.ndarray


def find_next_vertices(ring: np.ndarray) -> np.ndarray:
    """For each vertex of consecutive closed rings, the index of the next one in its ring."""
    next_indices = np.arange(1, len(ring) + 1)
    starts = np.flatnonzero(ring[1:] != ring[:-1]) + 1
    next_indices[np.append(starts, len(ring)) - 1] = np.append(0, starts)
    return next_indices


def build_grid_mesh(points: np.ndarray, mask: np.ndarray, stride: int) -> Mesh:
    """The surface through those of the (rows, columns, 3) `points` that are in `mask`.

    Its vertices are `stride` apart. Those outside the mask move to its nearest pixel.
    """
    rows, columns = (np.append(np.arange(0, size - 1, stride), size - 1) for size in mask.shape)
    nearest = distance_transform_edt(~mask, return_distances=False, return_indices=True)
    grid = rows[:, None] * mask.shape[1] + columns
    a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
    triangles = np.array([a, b, c, a, c, d]).reshape(6, -1).T.reshape(-1, 3)
    triangles = triangles[mask.take(triangles).any(axis=1)]
    y, x = nearest[0].take(triangles.T), nearest[1].take(triangles.T)
    areas = (x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])
    # RViz lights a face by its winding, and would draw one that is clockwise in the image black.
    corners = y * mask.shape[1] + x
    corners = np.where(areas > 0, corners[::-1], corners).T[areas != 0].ravel()
    return Mesh(points.reshape(-1, 3).take(corners, 0).astype(float), np.arange(len(corners)))


def build_frustum_mesh(bottom_radius: float, top_radius: float, height: float) -> Mesh:
    """The side of a truncated cone, centered on the origin with its axis along z."""
    scales = [[(radius, radius, height)] for radius in (bottom_radius, top_radius)]
    return Mesh((_CIRCLES * scales).reshape(-1, 3), _FRUSTUM_TRIANGLES)


def triangulate_polygons(
    vertices: np.ndarray, ring: np.ndarray, polygon: np.ndarray
) -> dict[int, Mesh]:
    """Triangles that fill each flat polygon except for its holes, by polygon id.

    All polygons are cut at once into trapezoids, by the image row of each vertex: between two
    consecutive cuts, the edges taken from left to right alternately enter and leave the polygon.
    """
    if not len(vertices):
        return {}
    # x/z, y/z and 1/z, which are all linear along the image of an edge.
    projected = vertices / vertices[:, 2:]
    projected[:, 2] /= vertices[:, 2]
    order = np.lexsort((projected[:, 1], polygon))
    cuts, rank = projected[order, 1], np.argsort(order)
    next_rank = rank[find_next_vertices(ring)]
    top, bottom = np.minimum(rank, next_rank), np.maximum(rank, next_rank)
    origins = projected.take(order[top], 0)
    offsets = projected.take(order[bottom], 0) - origins

    def interpolate(edge: np.ndarray, cut: np.ndarray) -> np.ndarray:
        origin, offset = origins.take(edge, 0), offsets.take(edge, 0)
        return origin + offset * ((cut - origin[..., 1]) / offset[..., 1])[..., None]

    spans = bottom - top
    edge = np.arange(len(spans)).repeat(spans)
    slab = np.arange(len(edge)) + (bottom - spans.cumsum()).repeat(spans)
    has_height = cuts[slab + 1] > cuts[slab]
    edge, slab = edge[has_height], slab[has_height]
    order_in_slabs = np.lexsort((interpolate(edge, (cuts[slab] + cuts[slab + 1]) / 2)[:, 0], slab))
    (left, right), slab = edge[order_in_slabs].reshape(-1, 2).T, slab[order_in_slabs[::2]]
    left, right, begin, end = _merge_trapezoids(left, right, cuts[slab], cuts[slab + 1])
    # Counterclockwise in the image, which is the side that RViz lights.
    corners = interpolate(
        np.array([left, left, right, right]).T, np.array([begin, end, end, begin]).T
    )
    depths = 1 / corners[..., 2:]
    corners[..., 2] = 1
    corners, polygon_ids = corners * depths, polygon[left]
    return {
        number: _triangulate_quads(corners[polygon_ids == number])
        for number in set(polygon_ids.tolist())
    }


def _merge_trapezoids(
    left: np.ndarray, right: np.ndarray, begin: np.ndarray, end: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Merge the trapezoids that follow each other between the same two edges."""
    order = np.lexsort((begin, right, left))
    left, right, begin, end = left[order], right[order], begin[order], end[order]
    is_cut = np.ones(len(left) + 1, bool)
    is_cut[1:-1] = (left[1:] != left[:-1]) | (right[1:] != right[:-1]) | (begin[1:] != end[:-1])
    is_first, is_last = is_cut[:-1], is_cut[1:]
    return left[is_first], right[is_first], begin[is_first], end[is_last]


def _triangulate_quads(corners: np.ndarray) -> Mesh:
    indices = 4 * np.arange(len(corners))[:, None] + _QUAD_TRIANGLES
    return Mesh(corners.reshape(-1, 3), indices.reshape(-1))
