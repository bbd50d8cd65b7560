"""Publish a rendered scene as a depth camera would, on rendered/depth/image_raw."""

from __future__ import annotations

import argparse
import sys
from functools import partial

from ..process import StopSignal, ros_session, run_program


def parse_positive_float(text: str) -> float:
    """An argparse type."""
    if not 0 < float(text) < float("inf"):
        raise ValueError(text)
    return float(text)


def parse_size(text: str) -> tuple[int, int]:
    """An argparse type: (rows, columns) of `640x480`."""
    columns, rows = map(int, text.split("x"))
    if not 16 <= min(rows, columns) <= max(rows, columns) <= 4096:
        raise argparse.ArgumentTypeError(f"each side must be from 16 to 4096, not {text}")
    return rows, columns


def add_scene_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that select the rendered scene."""
    scenes = "tabletop (the default), blocks, cylinder, office, figure, staircase and others"
    parser.add_argument("--scene", default="tabletop", help=scenes)
    parser.add_argument("--size", default="640x480", type=parse_size, help="default: %(default)s")


def main(argv: list[str] | None = None) -> int:
    """Run the camera until Ctrl-C, and return the exit status."""
    parser = argparse.ArgumentParser("rendered_camera", description=__doc__)
    add_scene_options(parser)
    parser.add_argument(
        "--rate", default=30.0, type=parse_positive_float, help="Hz; default: %(default)s"
    )
    parser.add_argument("--ros-args", nargs=argparse.REMAINDER, default=[], help="remappings")
    return run_program(partial(_run_camera, parser.parse_args(argv)))


def _run_camera(options: argparse.Namespace, stop: StopSignal) -> None:
    import rclpy

    from ...synthetic import stream
    from .camera import RenderedCamera

    with ros_session(["--ros-args", *options.ros_args]):
        node = rclpy.create_node("rendered_camera")
        camera = RenderedCamera(node, stream(options.scene, shape=options.size))
        node.create_timer(1 / options.rate, camera.publish)
        while not stop.is_requested:
            rclpy.spin_once(node, timeout_sec=0.1)


if __name__ == "__main__":
    sys.exit(main())
