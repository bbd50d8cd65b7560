"""Segment the frames of a camera and publish their parts.

Topics and settings are ROS arguments:

  segmentation_node --ros-args -r depth:=/camera/camera/depth/image_rect_raw
  segmentation_node --ros-args -r image:=/camera/color/image_raw -p input:=image -p mode:=intensity
  segmentation_node --ros-args -r depth:=/camera/depth/image_raw --params-file settings.yaml
"""

from __future__ import annotations

import argparse
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from .process import StopSignal, require_module, ros_session, run_program


def main(argv: list[str] | None = None) -> int:
    """Run the node until Ctrl-C, and return the exit status."""
    arguments = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        "segmentation_node", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--ros-args", nargs=argparse.REMAINDER, help="remappings and parameters")
    parser.parse_args(arguments)
    return run_program(partial(_run_node, arguments))


def _run_node(arguments: list[str], stop: StopSignal) -> None:
    require_module("numba")
    import cv2

    from .arguments import Arguments
    from .node import SegmentationNode

    cv2.setNumThreads(1)
    with (
        TemporaryDirectory() as directory,
        ros_session(ros_arguments := Arguments(arguments, Path(directory))),
    ):
        node = SegmentationNode(ros_arguments)
        node.compile(stop)
        node.subscribe()
        has_backlog = False
        while not stop.is_requested:
            with node.report_exceptions():
                node.spin_once(may_block=not has_backlog)
            node.compile(stop)  # if a changed parameter needs other kernels
            has_backlog = node.process_next_frame()
        node.destroy_node()


if __name__ == "__main__":
    sys.exit(main())
