"""The segmenter's time beside findPlanes: per frame, in a stream, by size, and on two threads."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from mdl_segmentation import Config, Result, Segmenter
from mdl_segmentation.synthetic import default_camera

from .inputs import DIRECTORY_FORMAT, DepthFrame, read_frames, render_frame, render_stream
from .timing import find_planes, print_table, time_interleaved

TYPICAL_SCENES = ("tabletop", "blocks", "office", "staircase", "cylinder")
SHAPES = ((240, 320), (480, 640), (720, 1280), (1080, 1920), (2160, 3840))


def segment_cold(segmenter: Segmenter, frame: DepthFrame) -> Result:
    """Segment a frame without a warm start."""
    segmenter.reset()
    return segmenter.segment(*frame)


def report_ratios(frames: Sequence[DepthFrame], stream: Sequence[DepthFrame]) -> None:
    """Print the time of single frames and of a stream, as ratios to findPlanes."""
    segmenter = Segmenter()
    times, baseline_times = np.transpose(
        [
            time_interleaved(
                [partial(segment_cold, segmenter, frame), partial(find_planes, *frame)]
            )
            for frame in frames
        ]
    )
    ratios = times / baseline_times

    def segment_stream() -> None:
        segmenter.reset()
        for frame in stream:
            segmenter.segment(*frame)

    jobs = [segment_stream, lambda: [find_planes(*frame) for frame in stream]]
    stream_time, stream_baseline = time_interleaved(jobs, 3) / len(stream)
    worst = ratios.argmax()
    rows = [
        ("single", np.median(times), np.median(baseline_times), np.exp(np.log(ratios).mean())),
        ("single, worst ratio", times[worst], baseline_times[worst], ratios[worst]),
        ("stream", stream_time, stream_baseline, stream_time / stream_baseline),
    ]
    print_table("Range frames", ("case", "ms", "findPlanes ms", "ratio"), rows)


def measure_size(frames: Sequence[DepthFrame]) -> tuple[float, ...]:
    """Return the median ms, findPlanes' ms, ns per pixel, and two worst cases over the median."""
    segmenter, shape = Segmenter(), frames[0].depth.shape
    noise = np.random.default_rng(0).integers(500, 5000, shape, np.uint16)
    worst_cases = [DepthFrame(noise, default_camera(shape)), render_frame("clutter", shape)]
    jobs = [partial(segment_cold, segmenter, frame) for frame in (*frames, *worst_cases)]
    jobs += [partial(find_planes, *frame) for frame in frames]
    times = time_interleaved(jobs, 5)
    typical_times, worst_times, baseline_times = np.split(times, [len(frames), -len(frames)])
    median = np.median(typical_times)
    return median, np.median(baseline_times), 1e6 * median / noise.size, *worst_times / median


def measure_threads(frames: Sequence[DepthFrame]) -> tuple[float, float, float, str]:
    """Return the ms per frame on one and two threads, the speedup, and whether results match."""
    segmenters = Segmenter(), Segmenter(Config(threads=2))

    def segment_all(segmenter: Segmenter) -> list[Result]:
        return [segment_cold(segmenter, frame) for frame in frames]

    is_identical = all(
        getattr(first, name).tobytes() == getattr(second, name).tobytes()
        for first, second in zip(*map(segment_all, segmenters))
        for name in ("labels", "parts")
    )
    jobs = [partial(segment_all, segmenter) for segmenter in segmenters]
    serial_time, parallel_time = time_interleaved(jobs) / len(frames)
    return serial_time, parallel_time, serial_time / parallel_time, "yes" if is_identical else "NO"


def report_sizes(shapes: Sequence[tuple[int, int]]) -> None:
    """Print the time and the speedup from a second thread, for each (rows, columns)."""
    size_rows, thread_rows = [], []
    for shape in shapes:
        frames = [render_frame(name, shape) for name in TYPICAL_SCENES[:3]]
        size_rows.append((f"{shape[1]}x{shape[0]}", *measure_size(frames)))
        thread_rows.append((f"{shape[1]}x{shape[0]}", *measure_threads(frames)))
    header = "median ms", "findPlanes ms", "ns per pixel", "noise / median", "1000 boxes / median"
    print_table("Frame sizes", ("size", *header), size_rows)
    print_table(
        "Threads (requires two idle cores)",
        ("size", "threads: 1, ms", "threads: 2, ms", "speedup", "identical"),
        thread_rows,
    )


def main(argv: list[str] | None = None) -> None:
    """Print the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--frames", type=Path, metavar="DIR", help=f"single frames, as {DIRECTORY_FORMAT}"
    )
    parser.add_argument("--stream", type=Path, metavar="DIR", help="a stream, in the same format")
    parser.add_argument("--max-width", type=int, default=3840, help="skip larger frame sizes")
    args = parser.parse_args(argv)
    report_ratios(
        read_frames(args.frames) if args.frames else list(map(render_frame, TYPICAL_SCENES)),
        read_frames(args.stream) if args.stream else render_stream("office", 30),
    )
    report_sizes([shape for shape in SHAPES if shape[1] <= args.max_width])


if __name__ == "__main__":
    main()
