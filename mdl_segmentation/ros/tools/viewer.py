"""Start RViz2 in the frame of the node's first result, which needs no TF."""

from __future__ import annotations

import os
import shutil
import sys
from functools import partial

from ..process import StopSignal, ros_session, run_program


def main(argv: list[str] | None = None) -> int:
    """Replace this process by `rviz2` with these arguments, once a result gives the frame."""
    return run_program(partial(_start_rviz, sys.argv[1:] if argv is None else argv))


def _start_rviz(arguments: list[str], stop: StopSignal) -> None:
    if not shutil.which("rviz2"):
        raise ValueError("rviz2 is not installed: install it, or pass rviz:=false")
    if "--fixed-frame" not in arguments:
        arguments = ["--fixed-frame", _wait_for_frame_id(arguments, stop), *arguments]
    os.execvp("rviz2", ["rviz2", *arguments])


def _wait_for_frame_id(arguments: list[str], stop: StopSignal) -> str:
    import rclpy
    from sensor_msgs.msg import PointCloud2

    results: list[PointCloud2] = []
    with ros_session(arguments):
        node = rclpy.create_node("rviz")
        node.create_subscription(PointCloud2, "mdl_segmentation/parts", results.append, 1)
        node.get_logger().info("RViz opens with the first result")
        while not results:
            stop.raise_if_requested()
            rclpy.spin_once(node, timeout_sec=0.1)
        node.destroy_node()
    return results[0].header.frame_id
