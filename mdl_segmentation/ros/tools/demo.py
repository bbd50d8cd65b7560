"""Run the node on a rendered camera over DDS, print the parts and save an overview image."""

from __future__ import annotations

import argparse
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from ..environment import get_private_domain_environment
from ..process import StopSignal, require_module, ros_session, run_program
from .rendered_camera import add_scene_options

_FRAME_COUNT = 10
_RESPONSE_TIMEOUT_S = 1.0  # then a frame counts as sent before the node had subscribed
_DISCOVERY_TIMEOUT_S = 60.0  # the node advertises its topics before it compiles
_TOPICS = ("labels", "parts", "reconstruction", "objects")


def main(argv: list[str] | None = None) -> int:
    """Run the demo, and return the exit status."""
    parser = argparse.ArgumentParser("mdl-segment demo", description=__doc__)
    add_scene_options(parser)
    parser.add_argument(
        "-o", "--output", default="out/demo.png", type=Path, help="default: %(default)s"
    )
    options = parser.parse_args(argv)
    os.environ.update(get_private_domain_environment())
    return run_program(partial(_run_demo, options))


@contextmanager
def start_node_process(
    *ros_arguments: str, module: str = "mdl_segmentation.ros.main", **options: Any
) -> Iterator[subprocess.Popen[Any]]:
    """The node in a process of its own, stopped at the end as Ctrl-C would. Options are Popen's."""
    command = [sys.executable, "-m", module, "--ros-args", *ros_arguments]
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)


def _run_demo(options: argparse.Namespace, stop: StopSignal) -> None:
    require_module("numba")
    from ...io.messages.encode import read_table_message
    from ...io.messages.image import read_pixels
    from ...synthetic import stream
    from ...visualization import draw_overview, format_part_table, save_png

    options.output.parent.mkdir(parents=True, exist_ok=True)
    frame_iterator = stream(options.scene, _FRAME_COUNT, shape=options.size, sweep=1.0)
    frames = stop.run_interruptibly(lambda: list(frame_iterator))
    with ros_session([]), start_node_process("-r", "depth:=rendered/depth/image_raw") as process:
        responses = list(_collect_responses(frames, process, stop))
    depth, outputs, _ = responses[-1]
    labels, reconstruction = read_pixels(outputs["labels"]), read_pixels(outputs["reconstruction"])
    solids = read_table_message(outputs["objects"]), frames[-1].camera
    overview = draw_overview(read_pixels(depth) / 1000, labels, reconstruction, solids=solids)
    save_png(options.output, overview)
    delay = median(seconds for _, _, seconds in responses)
    print(f"\n{format_part_table(read_table_message(outputs['parts']))}\n")
    print(f"{len(responses)} frames, each answered after about {1000 * delay:.1f} ms.")
    print(f"Depth, parts and reconstruction are in {options.output}")


def _collect_responses(
    frames: list[Any], process: subprocess.Popen[Any], stop: StopSignal
) -> Iterator[tuple[Any, dict[str, Any], float]]:
    """Send frames one by one: each depth message, the node's messages for it, and their delay."""
    import rclpy

    from ...io.outputs import OUTPUTS
    from ..message_factory import get_message_class
    from .camera import RenderedCamera

    node = rclpy.create_node("demo")
    camera = RenderedCamera(node, iter(frames))
    latest: dict[str, Any] = {}
    for name in _TOPICS:
        callback = partial(latest.__setitem__, name)
        node.create_subscription(
            get_message_class(OUTPUTS[name].type), f"mdl_segmentation/{name}", callback, 10
        )
    response_count, deadline = 0, time.monotonic() + _DISCOVERY_TIMEOUT_S
    while response_count < len(frames):
        stop.raise_if_requested()
        if process.poll() is not None:
            raise ValueError(f"the node stopped with status {process.returncode}")
        if time.monotonic() > deadline and not node.count_publishers("mdl_segmentation/labels"):
            raise ValueError(
                f"{rclpy.get_rmw_implementation_identifier()} did not discover the node within "
                f"{_DISCOVERY_TIMEOUT_S:g} s; with rmw_zenoh, start its router first: "
                "ros2 run rmw_zenoh_cpp rmw_zenohd"
            )
        send_time, depth = time.monotonic(), camera.publish()
        while (remaining_s := send_time + _RESPONSE_TIMEOUT_S - time.monotonic()) > 0:
            rclpy.spin_once(node, timeout_sec=remaining_s)
            if sum(message.header == depth.header for message in latest.values()) == len(_TOPICS):
                response_count += 1
                yield depth, dict(latest), time.monotonic() - send_time
                break
