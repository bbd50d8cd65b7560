"""The node's baseline: it sends each frame back as labels, with an empty part table."""

from contextlib import suppress

import rclpy
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import CameraInfo, Image, PointCloud2

rclpy.init()
node = rclpy.create_node("mdl_segmentation")
labels = node.create_publisher(Image, "~/labels", 10)
parts = node.create_publisher(PointCloud2, "~/parts", 10)


def _echo(frame: Image) -> None:
    labels.publish(frame)
    parts.publish(PointCloud2(header=frame.header))


node.create_subscription(CameraInfo, "rendered/depth/camera_info", lambda _: None, 10)
node.create_subscription(Image, "depth", _echo, 10)
with suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(node)
