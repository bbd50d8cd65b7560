"""visualization_msgs/MarkerArray in serialized form. Marker has had these fields since Humble."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..cdr import CdrWriter
from .shapes import Shape

ADD, DELETE_ALL = 0, 3

# An empty string has a length of 1 for its terminator; an empty sequence has a length of 0.
# These are texture_resource; texture's stamp, frame_id, format and data; and uv_coordinates.
_NO_TEXTURE = "I x 3I x I x 2I", 1, 0, 0, 1, 1, 0, 0
# mesh_resource; mesh_file's filename and data; and mesh_use_embedded_materials.
_NO_MESH_FILE = "I x I x I ?", 1, 1, 0, False


class Marker(NamedTuple):
    """The fields of a Marker that vary."""

    namespace: str
    id: int
    shape: Shape
    color: Sequence[float] = (1.0, 1.0, 1.0, 1.0)  # red, green, blue and alpha
    point_colors: np.ndarray | None = None  # (point_count, 4)
    text: str = ""
    action: int = ADD


def serialize_marker_array(markers: Sequence[Marker], stamp: Any, frame_id: str) -> bytes:
    """The serialized message. `stamp` is a builtin_interfaces/Time."""
    writer = CdrWriter()
    writer.write("I", len(markers))
    for marker in markers:
        shape, mesh = marker.shape, marker.shape.mesh
        writer.write_header(stamp, frame_id)
        writer.write_string(marker.namespace)
        writer.write("3i", marker.id, shape.type, marker.action)
        writer.write("10d 4f", *shape.position, *shape.quaternion, *shape.scale, *marker.color)
        # An infinite lifetime, and frame_locked: RViz does not wait for a MarkerArray's TF, and
        # would otherwise hide the markers that arrive before it.
        writer.write("i I ?", 0, 0, True)
        writer.write_sequence(mesh.vertices.take(mesh.indices, 0) if mesh else None, "<f8")
        writer.write_sequence(marker.point_colors, "<f4")
        writer.write(*_NO_TEXTURE)
        writer.write_string(marker.text)
        writer.write(*_NO_MESH_FILE)
    return writer.to_bytes()
