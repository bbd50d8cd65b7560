"""`mdl-segment bag`."""

from __future__ import annotations

import signal
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

from ..batch.executors import Outcomes, run_in_processes, run_on_cluster
from ..batch.job import ALL_OUTPUTS, Job, JobOptions, find_missing_flags
from ..batch.output_directory import LABELS_DIRECTORY
from ..batch.runner import run_job
from ..config.schema import Config
from ..io.concurrency import count_cores
from ..io.files.calibration import read_calibration
from ..io.files.formats import read_mask
from ..io.files.writing import assign_result_names
from ..io.masks import MASK_INPUTS
from ..io.outputs import BASIC_OUTPUTS, OUTPUTS
from .exit_status import ExitStatus, combine_statuses
from .parser import build_config


def _parse_outputs(args: Namespace, config: Config) -> tuple[str, ...]:
    names = {*BASIC_OUTPUTS} | {name for item in args.outputs for name in item.split(",")}
    if args.instance_labels:
        names |= {"objects", "object_labels"}
    for name in sorted(names - {ALL_OUTPUTS}):
        if name not in OUTPUTS:
            raise ValueError(f"--outputs takes all, or any of {', '.join(OUTPUTS)}; not {name}")
        if missing_flags := find_missing_flags(name, config):
            raise ValueError(f"--outputs {name} needs {missing_flags}")
    return (ALL_OUTPUTS,) if ALL_OUTPUTS in names else tuple(filter(names.__contains__, OUTPUTS))


def _build_options(args: Namespace) -> JobOptions:
    config = build_config(args)
    return JobOptions(
        config,
        _parse_outputs(args, config),
        args.topic,
        args.info_topic,
        read_calibration(args.calibration, config) if args.calibration else (),
        {
            name: read_mask(Path(source), name) if Path(source).is_file() else source
            for name in MASK_INPUTS
            if (source := getattr(args, name))
        },
        csv=args.csv,
        png=args.png,
        video=args.video,
        humble=args.humble,
    )


def _build_jobs(args: Namespace) -> list[Job]:
    options, directory = _build_options(args), args.out.resolve()
    if len(args.inputs) == 1:
        return [Job(args.inputs[0].resolve(), directory, options, args.overwrite)]
    # On a rerun, a shell's * also matches the directory of results.
    names = assign_result_names([path for path in args.inputs if path.resolve() != directory])
    return [
        Job(path.resolve(), directory / name, options, args.overwrite, resume=True)
        for path, name in names.items()
    ]


def _protect_inputs(args: Namespace, jobs: list[Job]) -> None:
    """Raise a ValueError if a job could replace a bag of any job, or a mask file."""
    directories = {job.output_directory.resolve() for job in jobs}
    masks = [Path(source).resolve() for name in MASK_INPUTS if (source := getattr(args, name))]
    paths = [job.bag_path for job in jobs]
    paths += [path for path in masks if path.parent.name == LABELS_DIRECTORY]
    for path in paths:
        for directory in directories.intersection([path, *path.parents]):
            raise ValueError(
                f"the output directory {directory} is or contains the input {path}; "
                "specify another with --out"
            )


@contextmanager
def _catch_stop_signals() -> Iterator[Callable[[], bool]]:
    """Yield a test for Ctrl-C or SIGTERM. A second signal raises KeyboardInterrupt."""
    received: list[int] = []

    def handle_signal(number: int, _: object) -> None:
        if received:
            raise KeyboardInterrupt
        received.append(number)

    previous_handlers = {
        number: signal.signal(number, handle_signal) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


def _run_jobs(args: Namespace, jobs: list[Job], should_stop: Callable[[], bool]) -> Outcomes:
    if args.scheduler:
        return run_on_cluster(jobs, args.scheduler, should_stop)
    if len(jobs) == 1:
        return iter([(jobs[0], run_job(jobs[0], should_stop, show_progress=sys.stderr.isatty()))])
    return run_in_processes(jobs, args.jobs or count_cores(), should_stop)


def run_command(args: Namespace) -> ExitStatus:
    """Segment each bag, and print a line with its outcome."""
    if args.jobs is not None and args.jobs < 1:
        raise ValueError(f"--jobs must be 1 or more, not {args.jobs}")
    jobs, statuses = _build_jobs(args), []
    _protect_inputs(args, jobs)
    is_quiet = len(jobs) == 1 or not sys.stderr.isatty()
    with _catch_stop_signals() as should_stop:
        outcomes = _run_jobs(args, jobs, should_stop)
        for job, outcome in tqdm(
            outcomes, total=len(jobs), unit="bag", disable=is_quiet, leave=False
        ):
            statuses.append(ExitStatus[outcome.status.name])
            tqdm.write(f"{job.bag_path}: {outcome.message}", sys.stderr if outcome.status else None)
    return combine_statuses(statuses)
