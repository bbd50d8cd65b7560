"""The time of a first run, which compiles the kernels, beside that of an earlier revision."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from dataclasses import astuple
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from .inputs import render_frame
from .timing import measure_milliseconds, print_table

_ROOT = Path(__file__).parents[1]
_FIRST_RELEASE = "9b28d11"
_SEGMENT_FRAME = """
import numpy
from mdl_segmentation import Camera, Segmenter
assert len(Segmenter().segment(numpy.load({path!r}), Camera(*{camera})).parts)
"""
_COMPILE_RANGE_MODE = "from mdl_segmentation import Segmenter; Segmenter().compile()"
_STAGES = (
    "first result from Python",
    "all of range mode, as the node starts",
    "`mdl-segment compile`: every mode",
    "first result from Python, cached",
)


def measure_startup(source_directory: Path) -> list[float]:
    """Return the seconds of each of `_STAGES` for the package in `source_directory`.

    The first three share one initially empty cache, and their times are cumulative.
    """
    with TemporaryDirectory() as directory:
        frame, depth_path = render_frame("tabletop"), str(Path(directory, "depth.npy"))
        np.save(depth_path, frame.depth)
        segment = ("-c", _SEGMENT_FRAME.format(path=depth_path, camera=astuple(frame.camera)))
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(Path(directory, "kernels"))}
        run = partial(subprocess.check_output, cwd=source_directory, env=environment)
        stages = (
            segment,
            ("-c", _COMPILE_RANGE_MODE),
            ("-m", "mdl_segmentation", "compile"),
            segment,
        )
        *compile_times, cached_time = (
            measure_milliseconds(partial(run, [sys.executable, *arguments])) / 1000
            for arguments in stages
        )
    return [*np.cumsum(compile_times), cached_time]


def main(argv: list[str] | None = None) -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--baseline", default=_FIRST_RELEASE, help="a git revision; default: %(default)s"
    )
    revision = parser.parse_args(argv).baseline
    with TemporaryDirectory() as directory:
        command = ["git", "archive", revision, "mdl_segmentation"]
        archive = subprocess.check_output(command, cwd=_ROOT)
        subprocess.run(["tar", "-x", "-C", directory], input=archive, check=True)
        times, baseline_times = measure_startup(_ROOT), measure_startup(Path(directory))
    print_table(
        "Startup, from an empty kernel cache",
        ("stage", "s", f"{revision}, s", "ratio"),
        zip(_STAGES, times, baseline_times, np.divide(times, baseline_times)),
    )


if __name__ == "__main__":
    main()
