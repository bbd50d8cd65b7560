"""The marker geometry of each part and each object."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ....core.models.part_geometry import Primitive, get_end_radii, select_primitive
from ....scene.tables import Solid
from ....silhouette.shapes import Shape as Pattern
from ....silhouette.shapes import get_taper_corners
from ..encode import Row, get_vector
from .mesh import Mesh, build_frustum_mesh, build_grid_mesh

if TYPE_CHECKING:
    from ....result import Result

# Marker's constants
CUBE, SPHERE, CYLINDER, LINE_LIST, TEXT, TRIANGLE_LIST = 1, 2, 3, 5, 9, 11

_MIN_SIDE = 0.001  # meters; RViz warns of a side of 0
_MESH_VERTEX_COUNT = 40
_BORDER_SUBDIVISIONS = 4  # a mesh's border is sampled this much finer than its vertices
_SIDE_NAMES = ("length", "width", "height")
_BOX_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_BOX_EDGES = np.array([(i, i | bit) for i in range(8) for bit in (1, 2, 4) if not i & bit]).ravel()
_BOX_FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
_BOX_TRIANGLES = np.array(_BOX_FACES)[:, (0, 1, 2, 0, 2, 3)].ravel()
_SOLID_MARKER_TYPES = {Solid.BOX: CUBE, Solid.CYLINDER: CYLINDER, Solid.SPHERE: SPHERE}


class Shape(NamedTuple):
    """What a marker draws, in meters in the optical frame."""

    type: int
    position: Sequence[float] = (0.0, 0.0, 0.0)
    quaternion: Sequence[float] = (0.0, 0.0, 0.0, 1.0)
    scale: Sequence[float] = (1.0, 1.0, 1.0)
    mesh: Mesh | None = None

    @property
    def point_count(self) -> int:
        """The length of the marker's point list."""
        return len(self.mesh.indices) if self.mesh else 0

    @property
    def is_drawable(self) -> bool:
        """RViz rejects a marker with a NaN, or with an empty point list."""
        if self.mesh and not (self.point_count and np.isfinite(self.mesh.vertices).all()):
            return False
        values = (*self.position, *self.quaternion, *self.scale)
        return any(self.quaternion) and math.isfinite(sum(values))


def build_part_shape(part: Row, polygon: Mesh | None, result: Result) -> Shape:
    """The primitive of a row of `result.parts`. `polygon` is its triangulated outline, if any."""
    primitive = select_primitive(part)
    if primitive is Primitive.POLYGON:
        return Shape(TRIANGLE_LIST, mesh=polygon) if polygon else build_disc(part)
    if primitive is Primitive.VOLUME:
        return _build_volume(part)
    if primitive is Primitive.MESH:
        return _build_surface_mesh(part, result)
    center, diameter = get_vector(part, "center_"), max(2 * part["radius"], _MIN_SIDE)
    if primitive is Primitive.SPHERE:
        return Shape(SPHERE, center, scale=(diameter,) * 3)
    quaternion, length = _align_z_axis(get_vector(part, "axis_")), _get_sides(part, "box_")[0]
    if primitive is Primitive.CYLINDER:
        return Shape(CYLINDER, center, quaternion, (diameter, diameter, length))
    mesh = build_frustum_mesh(*get_end_radii(part), length)
    return Shape(TRIANGLE_LIST, center, quaternion, mesh=mesh)


def build_solid_shape(row: Row, line_width: float) -> Shape:
    """The solid of a row of the object table; the edges of its box for `Solid.OTHER`."""
    pose, sides = _get_pose(row), _get_sides(row)
    if row["solid"] in _SOLID_MARKER_TYPES:
        return Shape(_SOLID_MARKER_TYPES[row["solid"]], *pose, sides)
    if row["solid"] == Solid.CONE:
        mesh = build_frustum_mesh(row["bottom_radius"], row["top_radius"], sides[2])
        return Shape(TRIANGLE_LIST, *pose, mesh=mesh)
    return Shape(LINE_LIST, *pose, (line_width, 0.0, 0.0), Mesh(_BOX_CORNERS * sides, _BOX_EDGES))


def build_disc(part: Row) -> Shape:
    """A flat ellipse in the part's box: the fallback for a shape that has too many points."""
    length, width, _ = _get_sides(part, "box_")
    return Shape(CYLINDER, *_get_pose(part, "box_"), (length, width, _MIN_SIDE))


def _build_volume(part: Row) -> Shape:
    """The volume of a silhouette's part."""
    pose = _get_pose(part, "box_")
    if part["shape"] == Pattern.TAPER:
        return Shape(TRIANGLE_LIST, *pose, mesh=Mesh(get_taper_corners(part), _BOX_TRIANGLES))
    return Shape(CUBE if part["shape"] == Pattern.BOX else SPHERE, *pose, _get_sides(part, "box_"))


def _build_surface_mesh(part: Row, result: Result) -> Shape:
    assert result.camera is not None
    stride = max(round(math.sqrt(part["pixels"] / _MESH_VERTEX_COUNT) / _BORDER_SUBDIVISIONS), 1)
    grid = np.s_[::stride, ::stride]
    depth = result.reconstruction[grid]
    mask = (result.labels[grid] == part["id"]) & np.isfinite(depth)
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if not len(rows):
        return build_disc(part)
    bounds = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    points = result.camera.rays(result.labels.shape)[grid][bounds] * depth[bounds][..., None]
    return Shape(TRIANGLE_LIST, mesh=build_grid_mesh(points, mask[bounds], _BORDER_SUBDIVISIONS))


def _get_pose(row: Row, prefix: str = "") -> tuple[list[float], list[float]]:
    return get_vector(row, prefix), get_vector(row, prefix + "q", "xyzw")


def _get_sides(row: Row, prefix: str = "") -> list[float]:
    return [max(side, _MIN_SIDE) for side in get_vector(row, prefix, _SIDE_NAMES)]


def _align_z_axis(axis: Sequence[float]) -> list[float]:
    """The quaternion of the shortest rotation from z to the unit vector `axis`."""
    x, y, z = axis
    norm = math.hypot(x, y, 1 + z)
    return [1.0, 0.0, 0.0, 0.0] if norm < 1e-3 else [-y / norm, x / norm, 0.0, (1 + z) / norm]
