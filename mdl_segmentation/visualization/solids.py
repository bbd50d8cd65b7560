"""Wireframes of the objects' solids."""

from __future__ import annotations

from itertools import combinations, product

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from ..camera import Camera
from ..scene.tables import Solid
from .canvas import BLACK, WHITE

_MAX_SOLIDS = 40
_MAX_RAY_SLOPE = 4.0  # farther from the optical axis, lens models do not hold

_ANGLES = np.linspace(0, 2 * np.pi, 25)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), np.zeros(len(_ANGLES))])
_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_BOX_EDGES = np.array([(a, b) for a, b in combinations(_CORNERS, 2) if abs(a - b).sum() == 1])


def _to_segments(polyline: np.ndarray) -> np.ndarray:
    return np.stack([polyline[:-1], polyline[1:]], axis=1)


def _build_wireframe(row: np.void, viewpoint: np.ndarray) -> np.ndarray:
    """(count, 2, 3) line segments. They and `viewpoint` are in the object's frame, in meters."""
    size = np.array([row["length"], row["width"], row["height"]])
    if row["solid"] not in (Solid.CYLINDER, Solid.CONE, Solid.SPHERE):
        return _BOX_EDGES * size
    azimuth = np.arctan2(viewpoint[1], viewpoint[0])
    tangent = np.array([-np.sin(azimuth), np.cos(azimuth), 0])  # perpendicular to the view
    if row["solid"] == Solid.SPHERE:
        binormal = np.cross(viewpoint, tangent) / np.linalg.norm(viewpoint)
        contour = _CIRCLE[:, :2] @ [tangent, binormal]
        return np.concatenate([_to_segments(_CIRCLE), _to_segments(contour)]) * size / 2
    radii = np.array([[row["bottom_radius"]], [row["top_radius"]]])
    centers = np.array([[0, 0, -0.5], [0, 0, 0.5]]) * size
    circles = [_to_segments(center + radius * _CIRCLE) for center, radius in zip(centers, radii)]
    return np.concatenate([*circles, [centers + radii * tangent, centers - radii * tangent]])


def draw_solids(panel: np.ndarray, objects: np.ndarray, camera: Camera, zoom: int = 1) -> None:
    """Draw the largest rows of an OBJECT table, in the optical frame of `camera`.

    Args:
        panel: An indexed image of `zoom` times the size of the camera's frame.
    """
    if not len(objects):
        return
    objects = objects[np.argsort(objects["pixels"])[-_MAX_SOLIDS:]]
    centers = np.column_stack([objects[axis] for axis in "xyz"])
    rotations = Rotation.from_quat(np.column_stack([objects[f"q{axis}"] for axis in "xyzw"]))
    segments = np.concatenate(
        [
            _build_wireframe(row, -center @ rotation) @ rotation.T + center
            for row, center, rotation in zip(objects, centers, rotations.as_matrix())
        ]
    )
    segments = segments[(abs(segments[..., :2]) < _MAX_RAY_SLOPE * segments[..., 2:]).all((1, 2))]
    pixels = np.rint((camera.project_points(segments) + 0.5) * zoom - 0.5).clip(-(2**14), 2**14)
    # The offset shadow keeps the lines visible on any color.
    for color, offset in ((BLACK, 1), (WHITE, 0)):
        cv2.polylines(panel, list(pixels.astype(np.int32) + offset), False, (color,))
