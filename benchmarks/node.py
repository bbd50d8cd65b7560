"""The node as a separate process on a rendered stereo camera: delay, lost frames and CPU load."""

from __future__ import annotations

import argparse
import os
import struct
import subprocess
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mdl_segmentation import Segmenter
from mdl_segmentation.io.messages.types import TF_MESSAGE
from mdl_segmentation.io.outputs import BASIC_OUTPUTS, OUTPUTS
from mdl_segmentation.ros.environment import (
    WORLD_FRAME_ID,
    get_private_domain_environment,
    get_transport_environment,
)
from mdl_segmentation.ros.message_factory import get_message_class, has_message_type
from mdl_segmentation.ros.process import ros_session
from mdl_segmentation.ros.tools.demo import start_node_process
from mdl_segmentation.synthetic import STEREO, Frame, stream

from .timing import measure_milliseconds, print_table

Shape = tuple[int, int]
Stamp = tuple[int, int]

VGA, WIDE, HD = (480, 640), (480, 848), (720, 1280)
HAS_TF = has_message_type(TF_MESSAGE)
ALL_OUTPUTS = tuple(
    name
    for name, output in OUTPUTS.items()
    if has_message_type(output.type) and (HAS_TF or not output.needs_up_frame)
)
SUBSCRIPTIONS = {
    "labels, parts": BASIC_OUTPUTS,
    "and markers": (*BASIC_OUTPUTS, "markers"),
    "all": ALL_OUTPUTS,
}
COLUMNS = ("median (ms)", "99% (ms)", "lost", "cut short", "CPU (cores)", "MB")
_STAMP = struct.Struct("<4xiI")  # at the start of a serialized message with a header


class Measurement(NamedTuple):
    """The figures of a sequence of frames."""

    delays: np.ndarray  # ms from publishing each frame to having labels and parts; NaN if lost
    incomplete_count: int  # frames with labels and parts that lack another subscribed output
    load: float  # the node's CPU time over the elapsed time
    megabytes: float  # its resident memory at the end

    def format_cells(self) -> list[Any]:
        """The values of `COLUMNS`."""
        lost = f"{np.isnan(self.delays).sum()} of {len(self.delays)}"
        delays = self.get_delay(), self.get_delay(99)
        return [*delays, lost, self.incomplete_count, self.load, f"{self.megabytes:.1f}"]

    def get_delay(self, percentile: float = 50) -> float:
        """In milliseconds."""
        return float(np.nanpercentile(self.delays, percentile))


@cache
def _render_frames(shape: Shape) -> list[Frame]:
    return list(stream("tabletop", 10, shape=shape, sensor=STEREO, sweep=1.0))


def _time_segmenter(shape: Shape, pause_s: float = 0.0) -> float:
    """Median milliseconds. A pause before each frame cools the CPU caches, as a camera's does."""
    segmenter, times = Segmenter(), []
    for frame in _render_frames(shape) * 10:
        time.sleep(pause_s)
        times.append(measure_milliseconds(partial(segmenter.segment, frame.depth, frame.camera)))
    return float(np.median(times))


class Client:
    """The camera, and a subscriber to the outputs `names`."""

    def __init__(self, node: Any, pid: int, shape: Shape, names: Sequence[str]) -> None:
        from rclpy.executors import SingleThreadedExecutor

        from mdl_segmentation.ros.tools.camera import RenderedCamera

        self._process_directory = Path("/proc", str(pid))
        self._camera = RenderedCamera(node, iter(_render_frames(shape)))
        self._arrival_times: dict[str, dict[Stamp, float]] = {
            name: {} for name in names if name != "markers"
        }
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        for name in names:
            message_class, topic = get_message_class(OUTPUTS[name].type), f"mdl_segmentation/{name}"
            callback = partial(self._on_message, name)
            node.create_subscription(message_class, topic, callback, 10, raw=True)

    def wait_for_outputs(self) -> None:
        """Publish frames at 30 Hz until each output has arrived."""
        while not all(self._arrival_times.values()):
            if "(zombie)" in (self._process_directory / "status").read_text():
                raise SystemExit("the node has exited")
            self._camera.publish()
            self._spin_until(time.perf_counter() + 1 / 30)

    def measure(self, rate: float, duration_s: float) -> Measurement:
        """Publish frames at `rate` Hz."""
        send_times, deadline = {}, time.perf_counter()
        start_time, start_cpu_time = deadline, self._read_cpu_time()
        for _ in range(round(rate * duration_s)):
            now, stamp = time.perf_counter(), self._camera.publish().header.stamp
            send_times[stamp.sec, stamp.nanosec] = now
            # A camera that is delayed sends no burst afterwards.
            self._spin_until(deadline := max(deadline + 1 / rate, now + 0.9 / rate))
        load = (self._read_cpu_time() - start_cpu_time) / (time.perf_counter() - start_time)
        self._spin_until(time.perf_counter() + 0.2)
        delays = self._compute_delays(send_times, BASIC_OUTPUTS)
        is_incomplete = np.isnan(self._compute_delays(send_times, self._arrival_times))
        page_count = int((self._process_directory / "statm").read_text().split()[1])
        megabytes = page_count * os.sysconf("SC_PAGE_SIZE") / 1e6
        return Measurement(
            delays, int(np.sum(np.isfinite(delays) & is_incomplete)), load, megabytes
        )

    def _on_message(self, name: str, message: bytes) -> None:
        if name in self._arrival_times:
            self._arrival_times[name][_STAMP.unpack_from(message)] = time.perf_counter()

    def _spin_until(self, deadline: float) -> None:
        while (remaining_s := deadline - time.perf_counter()) > 0:
            self._executor.spin_once(timeout_sec=remaining_s)

    def _read_cpu_time(self) -> float:
        fields = (self._process_directory / "stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:13])) / os.sysconf("SC_CLK_TCK")  # user and system

    def _compute_delays(self, send_times: dict[Stamp, float], names: Iterable[str]) -> np.ndarray:
        """Milliseconds until each frame had all of `names`; NaN if one never arrived."""
        arrival_times = [
            [self._arrival_times[name].get(stamp, np.nan) for stamp in send_times] for name in names
        ]
        return 1e3 * (np.max(arrival_times, axis=0) - list(send_times.values()))


@contextmanager
def _start_node(**options: Any) -> Iterator[int]:
    """The node's process id. It has one core, and the client has the others if there are any."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    up = f"up_frame:={WORLD_FRAME_ID}" if HAS_TF else f"up:={_render_frames(VGA)[0].up.tolist()}"
    arguments = ("-r", "depth:=rendered/depth/image_raw", "-p", up)
    try:
        with start_node_process(*arguments, stderr=subprocess.DEVNULL, **options) as process:
            os.sched_setaffinity(0, cores - {min(cores)} or cores)
            yield process.pid
    finally:
        os.sched_setaffinity(0, cores)


@contextmanager
def _connect_client(pid: int, shape: Shape, names: Sequence[str]) -> Iterator[Client]:
    import rclpy

    node = rclpy.create_node("benchmark")
    client = Client(node, pid, shape, names)
    client.wait_for_outputs()
    yield client
    node.destroy_node()


def _measure_case(
    pid: int, shape: Shape, rate: float, subscriptions: str, duration_s: float
) -> Measurement:
    with _connect_client(pid, shape, SUBSCRIPTIONS[subscriptions]) as client:
        client.measure(rate, 0.5)
        return client.measure(rate, duration_s)


def _print_figures(duration_s: float) -> None:
    segmenter_times = {shape: _time_segmenter(shape) for shape in (VGA, WIDE, HD)}
    paced_time = _time_segmenter(VGA, 1 / 30)
    with _start_node(module="benchmarks.echo_node") as pid:
        echo = _measure_case(pid, VGA, 30, "labels, parts", duration_s)
    with _start_node() as pid, _connect_client(pid, VGA, BASIC_OUTPUTS):
        pass  # fills the kernel cache
    cases = [(VGA, 30, name) for name in SUBSCRIPTIONS]
    cases += [(WIDE, 30, "all"), (HD, 30, "labels, parts"), (WIDE, 90, "and markers")]
    start_time = time.perf_counter()
    with _start_node() as pid:
        with _connect_client(pid, VGA, BASIC_OUTPUTS):
            startup_s = time.perf_counter() - start_time
        measurements = [_measure_case(pid, *case, duration_s) for case in cases]
    print_table(
        f"Through the node; all is {', '.join(ALL_OUTPUTS)}",
        ["frames", "subscribed", "segment() (ms)", *COLUMNS],
        [
            [
                f"{shape[1]}x{shape[0]}, {rate} Hz",
                name,
                segmenter_times[shape],
                *item.format_cells(),
            ]
            for (shape, rate, name), item in zip(cases, measurements)
        ],
    )
    basic, with_markers, full = measurements[:3]
    print_table(
        "The node at 640x480",
        ["figure", "measured"],
        [
            ["median delay (ms)", basic.get_delay()],
            ["median delay of a node that only echoes (ms)", echo.get_delay()],
            ["their ratio", basic.get_delay() / echo.get_delay()],
            ["segment() when called at 30 Hz (ms)", paced_time],
            ["99th percentile over the median", basic.get_delay(99) / basic.get_delay()],
            ["median delay added by markers (ms)", with_markers.get_delay() - basic.get_delay()],
            ["CPU of the echo node (cores)", echo.load],
            ["CPU with every output (cores)", full.load],
            ["memory with every output (MB)", full.megabytes],
            ["first result after the start (s)", startup_s],
        ],
    )


def _print_soak(minutes: int) -> None:
    _render_frames(WIDE)
    with _start_node() as pid, _connect_client(pid, WIDE, ALL_OUTPUTS) as client:
        client.measure(30, 1)
        measurements = [client.measure(30, 60) for _ in range(minutes)]
    print_table(
        "848x480 at 30 Hz, every output subscribed",
        ["minute", *COLUMNS],
        [[minute, *item.format_cells()] for minute, item in enumerate(measurements, 1)],
    )


def main(argv: list[str] | None = None) -> None:
    """Print the node's figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=4, help="of each case; default: 4")
    parser.add_argument(
        "--soak", nargs="?", const=10, type=int, metavar="MINUTES", help="run 10 minutes instead"
    )
    parser.add_argument(
        "--subnet", action="store_true", help="use ROS's default discovery, which sends multicast"
    )
    options = parser.parse_args(argv)
    os.environ.update(get_private_domain_environment())
    if options.subnet:
        os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="SUBNET", ROS_LOCALHOST_ONLY="")
    os.environ.update(get_transport_environment())
    with ros_session([]):
        if options.soak:
            _print_soak(options.soak)
        else:
            _print_figures(options.seconds)


if __name__ == "__main__":
    main()
