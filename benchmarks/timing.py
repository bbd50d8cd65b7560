"""Interleaved timing, the findPlanes baseline and table output, for all benchmarks."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import cv2
import numpy as np

from mdl_segmentation import Camera

_BLOCK_SIZE = 40  # px: findPlanes requires image sides that are multiples of this
_KINECT_NOISE = 0.0075  # the coefficient of z² that OpenCV's documentation gives


def measure_milliseconds(job: Callable[[], Any]) -> float:
    """Return the wall-clock time of one call."""
    start = time.perf_counter()
    job()
    return 1e3 * (time.perf_counter() - start)


def time_interleaved(jobs: Sequence[Callable[[], Any]], repeat_count: int = 7) -> np.ndarray:
    """Return the median milliseconds of each job, after one warm-up call.

    The jobs are interleaved, so that background load affects them equally.
    """
    times = [[measure_milliseconds(job) for job in jobs] for _ in range(repeat_count + 1)]
    return np.median(times[1:], axis=0)


def find_planes(depth: np.ndarray, camera: Camera, depth_scale: float = 0.001) -> np.ndarray:
    """The baseline: OpenCV 5's `findPlanes` on one thread, from integer depth to a label image."""
    if not hasattr(cv2, "findPlanes"):
        raise SystemExit(f"the baseline, findPlanes, needs OpenCV 5, not {cv2.__version__}")
    cv2.setNumThreads(1)
    rows, columns = depth.shape
    meters = np.full(
        (rows + -rows % _BLOCK_SIZE, columns + -columns % _BLOCK_SIZE), np.nan, np.float32
    )
    np.multiply(depth, np.float32(depth_scale), out=meters[:rows, :columns], where=depth > 0)
    intrinsics = np.eye(3, dtype=np.float32)
    intrinsics[[0, 1, 0, 1], [0, 1, 2, 2]] = camera.fx, camera.fy, camera.cx, camera.cy
    points = cv2.depthTo3d(meters, intrinsics)
    return cv2.findPlanes(points, None, sensor_error_a=_KINECT_NOISE)[0][:rows, :columns]


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a Markdown table, with floats to three significant digits."""
    lines = [list(header), *([_format_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\n{title}\n")
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|", flush=True)


def _format_cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return str(value)
