"""`mdl-segment image`. Files are read, segmented and written in three overlapping stages."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from ..io.concurrency import count_cores, map_in_threads
from ..io.console import format_count, format_error
from ..io.errors import InternalError, NoCameraInfo
from ..io.files.calibration import read_calibration, select_camera_info
from ..io.files.formats import read_frame, read_mask
from ..io.files.frame_writer import FrameOutputs, FrameWriter
from ..io.files.writing import assign_result_names
from ..io.masks import MASK_INPUTS
from ..io.messages.decode import Cloud, Frame
from ..io.pipeline import Pipeline
from ..visualization.part_table import format_part_table
from .exit_status import ExitStatus, combine_statuses
from .parser import build_config

_MAX_WRITER_THREADS = 3  # more would wait for the one thread that segments


@dataclass
class _Task:
    """One input file. `value` is the output of its latest stage, unless that gave an `error`."""

    path: Path
    output_prefix: Path
    mask_paths: dict[str, Path]
    value: Any = None
    error: str = ""


def _run_stage(stage: Callable[[_Task], Any], task: _Task) -> _Task:
    try:
        return task if task.error else replace(task, value=stage(task))
    except (ValueError, OSError) as error:
        return replace(task, error=format_error(error).removeprefix(f"{task.path}: "))
    except InternalError as error:
        return replace(task, error=f"internal error ({format_error(error)})")


def _build_tasks(args: Namespace) -> list[_Task]:
    mask_paths: dict[Path, dict[str, Path]] = {path: {} for path in args.inputs}
    for name in MASK_INPUTS:
        paths = getattr(args, name)
        if len(paths) not in (0, 1, len(args.inputs)):
            raise ValueError(
                f"--{name.replace('_', '-')} takes one file, or one for each of the "
                f"{len(args.inputs)} inputs; not {len(paths)}"
            )
        for input_path, mask_path in zip(args.inputs, cycle(paths)):
            mask_paths[input_path][name] = mask_path
    names = assign_result_names(args.inputs)
    return [_Task(path, args.out / name, mask_paths[path]) for path, name in names.items()]


class _Stages:
    """Each stage takes a task and returns its next `value`."""

    def __init__(self, args: Namespace) -> None:
        self._args, self._config = args, build_config(args)
        self._pipeline = Pipeline(self._config)
        self._cameras = read_calibration(args.calibration, self._config) if args.calibration else ()
        self._read_mask = lru_cache(maxsize=len(MASK_INPUTS))(read_mask)
        mask_paths = [path for name in MASK_INPUTS for path in getattr(args, name)]
        self._writer = FrameWriter(
            args.table,
            has_overview=not args.no_overview,
            has_objects=args.objects or bool(args.instance_labels),
            overwrite=args.overwrite,
            input_paths=filter(None, [*args.inputs, *mask_paths, args.calibration, args.settings]),
        )

    def read(self, task: _Task) -> tuple[Frame | Cloud, dict[str, np.ndarray]]:
        self._writer.check_targets(task.output_prefix)
        masks = {name: self._read_mask(path, name) for name, path in task.mask_paths.items()}
        return read_frame(task.path, self._config.mode), masks

    def segment(self, task: _Task) -> FrameOutputs:
        frame, masks = task.value
        if not self._args.stream:
            self._pipeline.reset()
        if self._cameras:
            self._pipeline.set_camera_info(select_camera_info(self._cameras, frame))
        try:
            return self._writer.evaluate(self._pipeline.segment_frame(frame, masks=masks))
        except NoCameraInfo as error:
            raise ValueError(
                "depth needs its camera: give --intrinsics FX FY CX CY or --calibration FILE"
                + "; if it is not depth, add --input image" * (self._config.mode != "range")
            ) from error

    def write(self, task: _Task) -> str:
        """Returns the text to print."""
        self._writer.write(task.output_prefix, task.path, task.value)
        frame = task.value.frame
        parts = frame.convert_table(frame.result.parts)
        line = f"{task.path}: {format_count(len(parts), 'part')} written to {task.output_prefix}.*"
        line += "".join(f"; warning: {warning}" for warning in frame.warnings)
        if len(self._args.inputs) > 1 or not len(parts):
            return line
        return f"{format_part_table(parts, metric=frame.result.camera is not None)}\n{line}"


def run_command(args: Namespace) -> ExitStatus:
    """Segment each file. An error in one is printed, and does not stop the others."""
    stages, statuses = _Stages(args), []
    thread_count = min(count_cores(), _MAX_WRITER_THREADS)
    with closing(map_in_threads(partial(_run_stage, stages.read), _build_tasks(args))) as read:
        segmented = map(partial(_run_stage, stages.segment), read)
        for task in map_in_threads(partial(_run_stage, stages.write), segmented, thread_count):
            if task.error:
                print(f"{task.path}: {task.error}", file=sys.stderr)
            else:
                print(task.value)
            statuses.append(ExitStatus.FAILED if task.error else ExitStatus.DONE)
    return combine_statuses(statuses)
