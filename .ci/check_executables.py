"""Start the executables in the directory given as the argument, and check their results."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import rclpy
from sensor_msgs.msg import PointCloud2

from mdl_segmentation.ros.environment import get_transport_environment
from mdl_segmentation.synthetic import render

TIMEOUT_S = 600  # includes compiling the kernels
MIN_PART_COUNT = 8  # in the tabletop scene


def check_node(directory: Path) -> None:
    """The node publishes the parts of the rendered camera's frames, and both exit with 0."""
    commands = [
        [directory / "rendered_camera", "--size", "320x240"],
        [directory / "segmentation_node", "--ros-args", "-r", "depth:=rendered/depth/image_raw"],
    ]
    processes = [subprocess.Popen(command) for command in commands]
    try:
        rclpy.init()
        node, tables = rclpy.create_node("check_executables"), []
        node.create_subscription(PointCloud2, "mdl_segmentation/parts", tables.append, 1)
        deadline = time.monotonic() + TIMEOUT_S
        while not tables:
            assert time.monotonic() < deadline, f"no parts within {TIMEOUT_S} s"
            assert all(process.poll() is None for process in processes), "an executable exited"
            rclpy.spin_once(node, timeout_sec=1)
        assert tables[0].width >= MIN_PART_COUNT, tables[0].width
    finally:
        for process in processes:
            process.send_signal(signal.SIGINT)
    assert [process.wait(60) for process in processes] == [0, 0]


def check_command_line(directory: Path) -> None:
    """`mdl-segment image` writes its results to the working directory."""
    frame = render("tabletop")
    cv2.imwrite("depth.png", frame.depth)
    intrinsics = [str(getattr(frame.camera, name)) for name in ("fx", "fy", "cx", "cy")]
    command = [directory / "mdl-segment", "image", "depth.png", "--intrinsics", *intrinsics]
    subprocess.run([*command, "-o", "result"], check=True)
    (labels_path,) = Path("result").glob("*labels.png")
    assert cv2.imread(str(labels_path), cv2.IMREAD_UNCHANGED).max() >= MIN_PART_COUNT


def check_viewer(directory: Path) -> None:
    """Without RViz2, the viewer exits with a message that names it."""
    process = subprocess.run([directory / "viewer"], capture_output=True, text=True, timeout=60)
    assert "rviz2" in process.stderr and "Traceback" not in process.stderr, process.stderr


if __name__ == "__main__":
    os.environ.update(get_transport_environment())
    check_node(Path(sys.argv[1]))
    check_command_line(Path(sys.argv[1]))
    check_viewer(Path(sys.argv[1]))
