"""One entry for each output topic. The node publishes these messages, and `bag` writes them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..visualization.palette import colorize
from .frame_result import FrameResult
from .messages.detections import serialize_detections
from .messages.encode import build_image_message, build_table_message, serialize_table
from .messages.markers.builder import generate_markers, serialize_markers
from .messages.point_clouds import build_labeled_points, to_point_table
from .messages.types import CLOUD, DETECTIONS, IMAGE, LASER_SCAN, MARKERS, MessageFactory
from .tf_lookup import CameraTransforms

if TYPE_CHECKING:
    from ..result import Result

ArrayGetter = Callable[["Result"], np.ndarray]

# Nav2 rejects a cloud with a width of 0, and would keep marking the previous one.
_NO_POINT = np.full((1, 3), np.nan, np.float32)


class Output(NamedTuple):
    """A topic. What needs a camera is empty without one.

    `build_message` returns a message of the factory, or `bytes` that are already serialized.
    """

    type: str
    build_message: Callable[[FrameResult, MessageFactory], Any]
    queue_depth: int = 10
    follows_target_frame: bool = True
    needs_up: bool = False
    needs_up_frame: bool = False

    def find_missing_input(self, frame: FrameResult) -> str:
        """Why this output is left out for `frame`, or "". An empty one would read as all clear."""
        result, transforms = frame.result, frame.transforms
        if self.needs_up and result.up is None:
            return "No ground or obstacles without up: set up_frame or up, in range mode"
        if self.needs_up_frame and transforms.to_up_frame is None:
            return "No scan without a transform to up_frame: set up_frame, and publish its TF"
        needs_target = self.follows_target_frame and result.camera and result.config.target_frame
        if needs_target and transforms.to_target_frame is None:
            return f"No 3-D outputs without a transform to {result.config.target_frame}"
        return ""


def _define_image(get_image: ArrayGetter, encoding: str) -> Output:
    def build(frame: FrameResult, create_message: MessageFactory) -> Any:
        image = frame.axes.to_input_order(get_image(frame.result))
        header = frame.build_header(create_message, frame.header.frame_id)
        return build_image_message(image, encoding, header, create_message)

    return Output(IMAGE, build, follows_target_frame=False)


def _define_table(get_table: ArrayGetter) -> Output:
    def build(frame: FrameResult, _: MessageFactory) -> bytes:
        table = frame.convert_table(get_table(frame.result))
        return serialize_table(table, frame.header.stamp, frame.output_frame_id)

    return Output(CLOUD, build)


def _define_navigation_cloud(attribute: str, follows_target_frame: bool = True) -> Output:
    def build(frame: FrameResult, _: MessageFactory) -> bytes:
        if not follows_target_frame:
            frame = replace(frame, transforms=CameraTransforms())
        points = getattr(frame.result.navigation, attribute)
        table = to_point_table(points if len(points) else _NO_POINT, frame.output_transform)
        stamp, frame_id = frame.header.stamp, frame.output_frame_id
        return serialize_table(table, stamp, frame_id, is_dense=len(points) > 0)

    return Output(CLOUD, build, follows_target_frame=follows_target_frame, needs_up=True)


def _build_scan(frame: FrameResult, create_message: MessageFactory) -> Any:
    assert frame.result.navigation is not None
    limits = frame.result.navigation.scan._asdict()
    return create_message(
        LASER_SCAN,
        header=frame.build_header(create_message, frame.result.config.up_frame),
        ranges=limits.pop("ranges"),
        intensities=np.empty(0, np.float32),
        time_increment=0.0,
        scan_time=0.0,
        **{name: float(value) for name, value in limits.items()},
    )


def _build_labeled_cloud(frame: FrameResult, create_message: MessageFactory) -> Any:
    table = frame.axes.to_input_order(build_labeled_points(frame.result, frame.output_transform))
    header = frame.build_header(create_message)
    return build_table_message(table, header, create_message, is_dense=False)


# In the order of publishing: what a robot acts on, then what people look at.
OUTPUTS: dict[str, Output] = {
    "labels": _define_image(lambda result: result.labels, "16UC1"),
    "parts": _define_table(lambda result: result.parts),
    "scan": Output(
        LASER_SCAN, _build_scan, follows_target_frame=False, needs_up=True, needs_up_frame=True
    ),
    "obstacles": _define_navigation_cloud("obstacle_points"),
    # A costmap traces its rays from the origin of the cloud's frame, which must be the camera.
    "clearing": _define_navigation_cloud("clearing_points", follows_target_frame=False),
    "ground": _define_navigation_cloud("ground_points"),
    "objects": _define_table(lambda result: result.object_table),
    "detections": Output(DETECTIONS, lambda frame, _: serialize_detections(frame)),
    "object_labels": _define_image(lambda result: result.objects, "16UC1"),
    "relations": _define_table(lambda result: result.relations),
    "outlines": _define_table(lambda result: result.outlines),
    "labels_color": _define_image(lambda result: colorize(result.labels), "rgb8"),
    "reconstruction": _define_image(lambda result: result.reconstruction, "32FC1"),
    "cloud": Output(CLOUD, _build_labeled_cloud, queue_depth=3),  # megabytes for each message
    "markers": Output(
        MARKERS, lambda frame, _: serialize_markers(generate_markers(frame.result), frame)
    ),
}
BASIC_OUTPUTS = ("labels", "parts")
