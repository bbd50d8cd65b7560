"""Time and memory of the bag and image commands, under the stereo sensor model."""

from __future__ import annotations

import argparse
import io
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from mdl_segmentation import Camera, Config, Segmenter
from mdl_segmentation.__main__ import main as mdl_segment
from mdl_segmentation.io.concurrency import count_cores
from mdl_segmentation.silhouette.thresholds import Thresholder
from mdl_segmentation.synthetic import STEREO, stream
from mdl_segmentation.visualization import save_png
from test.io.bags.recordings import DEPTH_TOPIC, INFO_TOPIC, write_bag
from test.io.messages import builders

from .inputs import DIRECTORY_FORMAT, read_frames
from .timing import print_table, time_interleaved

_FRAME_PERIOD_MS = 1000 / 30
_ROUND_COUNT = 3
_ENCODERS: dict[str, Callable[[np.ndarray, Camera], Any]] = {
    "16UC1": lambda depth, _: builders.build_image(depth, "16UC1"),
    "32FC1": lambda depth, _: builders.build_image(depth / np.float32(1000), "32FC1"),
    "RVL": lambda depth, _: builders.build_compressed_depth(depth, "rvl"),
    "PNG": lambda depth, _: builders.build_compressed_depth(depth, "png"),
    "cloud": lambda depth, camera: builders.build_cloud(
        builders.compute_points(depth / 1000, camera)
    ),
}
# The frames' encoding, the bag's storage and its compression.
_BAG_FORMATS = (
    *((encoding, "mcap", None) for encoding in _ENCODERS),
    ("16UC1", "mcap", "storage"),
    ("16UC1", "sqlite3", None),
    ("16UC1", "sqlite3", "file"),
    ("16UC1", "ros1", None),
    ("16UC1", "ros1", "lz4"),
)
# UP stands for the stream's up vector.
_BAG_FLAGS = (
    *("--humble", "--csv", "--png", "--video", "--video --up UP", "--outputs all --up UP"),
    *("--mode intensity", "--mode silhouette"),
)
_IMAGE_FLAGS = ("", "--up UP", "--no-overview", "--stream", "--stream --no-overview")
# Not getrusage, which gives a child its parent's peak to start with.
_PEAK_MEMORY_SCRIPT = """
import re, sys
from mdl_segmentation.__main__ import main
assert main() == 0
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def _repeat_mirrored(items: Sequence[Any], count: int) -> list[Any]:
    """`count` items, going forward and backward in turn, so that a stream has no cut."""
    return list(islice(cycle([*items, *items[-2:0:-1]]), count))


class CommandBenchmark:
    """One stream of uint16 depth in millimeters, stored in each format under `directory`."""

    def __init__(
        self,
        depths: Sequence[np.ndarray],
        camera: Camera,
        up: Sequence[float],
        frame_count: int,
        directory: Path,
    ) -> None:
        self._depths, self._camera, self._frame_count = depths, camera, frame_count
        self._up_text = " ".join(f"{value:f}" for value in up)
        self._directory = directory

    def _write_bag(self, directory: str, bag_format: tuple[Any, ...], frame_count: int) -> Path:
        encoding, *storage = bag_format
        frames = [_ENCODERS[encoding](depth, self._camera) for depth in self._depths]
        info = (INFO_TOPIC, builders.build_camera_info(self._camera, self._depths[0].shape))
        pairs = [((DEPTH_TOPIC, frame), info) for frame in _repeat_mirrored(frames, frame_count)]
        return write_bag(Path(directory, "in"), [item for pair in pairs for item in pair], *storage)

    def _run_library(self, mode: str, is_stream: bool) -> None:
        segmenter, thresholder = Segmenter(), Thresholder(Config())
        for depth in _repeat_mirrored(self._depths, self._frame_count):
            if not is_stream:
                segmenter.reset()
            if mode == "intensity":
                segmenter.segment_intensity(depth)
            elif mode == "silhouette":
                mask = thresholder(np.where(depth > 0, depth / np.float32(1000), np.nan), True)
                segmenter.segment_silhouette(mask, depth, self._camera)
            else:
                segmenter.segment(depth, self._camera)

    def _time_command(self, command: str, inputs: Sequence[Any], flags: str) -> tuple[float, ...]:
        """Milliseconds a frame of wall time, CPU time and the library alone; times real time."""
        arguments = [command, *inputs, "-o", self._directory / command, "--overwrite"]
        arguments += flags.replace("UP", self._up_text).split()
        cpu_times_s = []

        def run_command() -> None:
            start_s = time.process_time()
            with redirect_stdout(io.StringIO()):
                if status := mdl_segment(list(map(str, arguments))):
                    raise SystemExit(status)
            cpu_times_s.append(time.process_time() - start_s)

        mode, is_stream = flags.partition("--mode ")[2], command == "bag" or "--stream" in flags
        jobs = [run_command, partial(self._run_library, mode, is_stream)]
        wall_ms, library_ms = time_interleaved(jobs, _ROUND_COUNT) / self._frame_count
        cpu_ms = 1000 * np.median(cpu_times_s[1:]) / self._frame_count
        return wall_ms, cpu_ms, library_ms, _FRAME_PERIOD_MS / wall_ms

    def print_times(self) -> None:
        """Each bag format, each further output, the other modes, and the image command."""
        rows = []
        for bag_format in _BAG_FORMATS:
            with TemporaryDirectory(dir=self._directory) as directory:
                bag_path = self._write_bag(directory, bag_format, self._frame_count)
                for flags in ("", *_BAG_FLAGS * (bag_format == _BAG_FORMATS[0])):
                    name = " ".join(filter(None, ("bag", *bag_format, flags)))
                    rows.append((name, *self._time_command("bag", [bag_path], flags)))
        paths = [self._directory / f"{index:06d}.png" for index in range(self._frame_count)]
        for path, depth in zip(paths, _repeat_mirrored(self._depths, self._frame_count)):
            save_png(path, depth)
        camera = self._camera
        inputs = [*paths, "--intrinsics", camera.fx, camera.fy, camera.cx, camera.cy]
        for flags in _IMAGE_FLAGS:
            rows.append((f"image 16-bit PNG {flags}", *self._time_command("image", inputs, flags)))
        print_table(
            f"Commands, a frame, on {count_cores()} cores",
            ("command", "wall ms", "CPU ms", "library alone ms", "times real time at 30 Hz"),
            rows,
        )

    def print_memory(self) -> None:
        """The peak of a separate process, on a bag and on one ten times as long."""
        rows = []
        for frame_count in (self._frame_count // 2, 5 * self._frame_count):
            with TemporaryDirectory(dir=self._directory) as directory:
                bag_path = self._write_bag(directory, _BAG_FORMATS[0], frame_count)
                arguments = ("bag", bag_path, "-o", Path(directory, "out"))
                output = subprocess.check_output(
                    [sys.executable, "-c", _PEAK_MEMORY_SCRIPT, *arguments]
                )
                rows.append((frame_count, int(output.split()[-1]) / 1024))
        print_table("Memory of the bag command", ("frames", "peak MB"), rows)


def main(argv: list[str] | None = None) -> None:
    """Print the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stream", type=Path, metavar="DIR", help=DIRECTORY_FORMAT)
    parser.add_argument("--length", type=int, default=300, help="frames in a bag; default: 300")
    args = parser.parse_args(argv)
    if args.stream:
        frames = read_frames(args.stream)
        depths = [builders.to_millimeters(frame.depth * frame.depth_scale) for frame in frames]
        camera, up = frames[0].camera, (0, -1, 0)
    else:
        rendered = list(stream("office", 30, sensor=STEREO))
        depths, camera, up = [frame.depth for frame in rendered], rendered[0].camera, rendered[0].up
    with TemporaryDirectory() as directory:
        benchmark = CommandBenchmark(depths, camera, up, args.length, Path(directory))
        benchmark.print_times()
        benchmark.print_memory()


if __name__ == "__main__":
    main()
