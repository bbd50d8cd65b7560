"""The object table as vision_msgs/Detection3DArray."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from ...scene.tables import Solid
from .cdr import CdrWriter
from .encode import get_vector, iterate_rows
from .types import DETECTIONS

if TYPE_CHECKING:
    from ..frame_result import FrameResult

# The fields of vision_msgs 4, for rosbags, which does not include that package.
MESSAGE_DEFINITIONS = {
    DETECTIONS: "std_msgs/Header header\nDetection3D[] detections",
    "vision_msgs/msg/Detection3D": (
        "std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox3D bbox\nstring id"
    ),
    "vision_msgs/msg/ObjectHypothesisWithPose": (
        "ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose"
    ),
    "vision_msgs/msg/ObjectHypothesis": "string class_id\nfloat64 score",
    "vision_msgs/msg/BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size",
}
_UNKNOWN_COVARIANCE = (0.0,) * 36


def serialize_detections(frame: FrameResult) -> bytes:
    """A detection for each object that has a metric pose: its solid, its box and its track id."""
    rows = []
    if frame.result.camera is not None:
        objects = iterate_rows(frame.convert_table(frame.result.object_table))
        rows = [row for row in objects if math.isfinite(sum(get_vector(row)))]
    writer, header = CdrWriter(), (frame.header.stamp, frame.output_frame_id)
    writer.write_header(*header)
    writer.write("I", len(rows))
    for row in rows:
        pose = *get_vector(row), *get_vector(row, "q", "xyzw")
        writer.write_header(*header)
        writer.write("I", 1)  # the length of `results`
        writer.write_string(Solid(row["solid"]).name.lower())
        writer.write("d 7d 36d", row["inlier_fraction"], *pose, *_UNKNOWN_COVARIANCE)
        writer.write("7d 3d", *pose, row["length"], row["width"], row["height"])
        writer.write_string(str(row["id"]))
    return writer.to_bytes()
