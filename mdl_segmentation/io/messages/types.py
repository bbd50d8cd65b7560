"""Message type names, and the factory interface that lets rclpy and rosbags share the builders."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

# create_message("sensor_msgs/msg/Image", **fields). Every field is given; arrays of numbers are
# flat NumPy arrays.
MessageFactory = Callable[..., Any]

CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
CLOUD = "sensor_msgs/msg/PointCloud2"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
DETECTIONS = "vision_msgs/msg/Detection3DArray"
IMAGE = "sensor_msgs/msg/Image"
LASER_SCAN = "sensor_msgs/msg/LaserScan"
MARKERS = "visualization_msgs/msg/MarkerArray"
TF_MESSAGE = "tf2_msgs/msg/TFMessage"


def to_nanoseconds(stamp: Any) -> int:
    """A builtin_interfaces/Time as an integer."""
    return stamp.sec * 10**9 + stamp.nanosec


def normalize_frame_id(frame_id: str) -> str:
    """`frame_id` without ROS 1's leading slash, which ROS 2's TF rejects."""
    return frame_id.lstrip("/")
