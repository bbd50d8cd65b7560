"""A camera that publishes a rendered scene."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle
from typing import Any

from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from ...camera import Camera
from ...io.messages.encode import build_image_message
from ...io.messages.types import TF_MESSAGE
from ...synthetic import Frame
from ..environment import CAMERA_FRAME_ID, WORLD_FRAME_ID
from ..message_factory import create_message, get_message_class


def build_camera_info(camera: Camera, shape: tuple[int, ...], header: Header) -> CameraInfo:
    """The CameraInfo of frames of (rows, columns)."""
    fx, fy, cx, cy = camera.fx, camera.fy, camera.cx, camera.cy
    return CameraInfo(
        header=header,
        height=shape[0],
        width=shape[1],
        distortion_model=camera.model,
        d=list(camera.distortion),
        k=[fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0],
        r=[1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
        p=[fx, 0.0, cx, 0.0, 0.0, fy, cy, 0.0, 0.0, 0.0, 1.0, 0.0],
    )


class RenderedCamera:
    """Loops `frames` on `rendered/depth/image_raw`, its CameraInfo and `rendered/image`.

    Its pose is on `/tf` if tf2_msgs is installed.
    Frames are rendered as they are first needed, so the first loop is slower than later ones.
    """

    def __init__(self, node: Node, frames: Iterator[Frame]) -> None:
        self._node = node
        self._depth_publisher = node.create_publisher(Image, "rendered/depth/image_raw", 10)
        self._info_publisher = node.create_publisher(CameraInfo, "rendered/depth/camera_info", 10)
        self._image_publisher = node.create_publisher(Image, "rendered/image", 10)
        self._tf_publisher = None
        with suppress(ImportError):
            self._tf_publisher = node.create_publisher(get_message_class(TF_MESSAGE), "/tf", 10)
        self._messages = cycle(map(_build_messages, frames))

    def publish(self) -> Image:
        """Send the next frame, stamped now, and return its depth message."""
        info, depth, image, pose = next(self._messages)
        depth.header.stamp = pose.header.stamp = self._node.get_clock().now().to_msg()
        if self._tf_publisher:
            self._tf_publisher.publish(create_message(TF_MESSAGE, transforms=[pose]))
        self._depth_publisher.publish(depth)
        self._info_publisher.publish(info)
        if self._image_publisher.get_subscription_count():
            self._image_publisher.publish(image)
        return depth


def _build_messages(frame: Frame) -> tuple[Any, ...]:
    """CameraInfo, depth and intensity, which share one header, and the camera's pose."""
    header = Header(frame_id=CAMERA_FRAME_ID)
    return (
        build_camera_info(frame.camera, frame.depth.shape, header),
        build_image_message(frame.depth, "16UC1", header, create_message),
        build_image_message(frame.intensity, "mono8", header, create_message),
        _build_transform(frame),
    )


def _build_transform(frame: Frame) -> TransformStamped:
    message = TransformStamped(
        header=Header(frame_id=WORLD_FRAME_ID), child_frame_id=CAMERA_FRAME_ID
    )
    pose, t, q = frame.world.pose, message.transform.translation, message.transform.rotation
    t.x, t.y, t.z = pose[:3, 3].tolist()
    q.x, q.y, q.z, q.w = Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()
    return message
