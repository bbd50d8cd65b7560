"""Which files of an output directory a job may replace."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ..io.bags.directory import METADATA_FILE, read_metadata
from ..io.bags.writer import FORMAT_KEY
from .job import Job
from .summary import Summary, list_differences, read_summary, write_summary

PARTS_FILE = "parts.csv"
VIDEO_FILE = "video.mp4"
RESERVE_FILE = ".reserve"
LABELS_DIRECTORY = "labels"

_LABEL_FILE_NAME = re.compile(r"\d{6,}_-?\d+\.\d{9}\.png")


def format_label_file_name(index: int, stamp: Any) -> str:
    """The name in LABELS_DIRECTORY for frame number `index`."""
    return f"{index:06d}_{stamp.sec}.{stamp.nanosec:09d}.png"


def get_storage_name(job: Job) -> str:
    """The name of the file that holds the result's messages."""
    return f"{job.output_directory.name}.{'db3' if job.options.humble else 'mcap'}"


def _list_existing_outputs(directory: Path, storage: Any, options: dict[str, Any]) -> set[Path]:
    """The files in `directory` that have the names that a job with `options` writes."""
    names = [storage, METADATA_FILE, RESERVE_FILE]
    names += [
        name for name, key in ((PARTS_FILE, "csv"), (VIDEO_FILE, "video")) if options.get(key)
    ]
    paths = {path for path in directory.iterdir() if path.name in names}
    if options.get("png"):
        label_paths = (directory / LABELS_DIRECTORY).glob("*.png")
        paths.update(path for path in label_paths if _LABEL_FILE_NAME.fullmatch(path.name))
    return paths


def _list_recorded_outputs(directory: Path, summary: Summary) -> set[Path]:
    return _list_existing_outputs(directory, summary.get("storage"), summary["job"])


def _is_summary_of_directory(summary: Summary, directory: Path) -> bool:
    """False for a summary that was copied into a recording or another directory."""
    if metadata := read_metadata(directory):
        stored_names = [path.name for path in metadata.files]
        return FORMAT_KEY in metadata.custom_data and stored_names == [summary.get("storage")]
    return not summary.get("finished")


def check_output_directory(job: Job) -> Summary | None:
    """Return the summary of a finished result to keep, or None if `job` is to run.

    Raises:
        ValueError: The job would replace a file that it may not.
    """
    directory = job.output_directory
    job.bag_path.stat()
    if not directory.exists() or (directory.is_dir() and not any(directory.iterdir())):
        return None
    hint = "specify an empty or new directory"
    if (summary := read_summary(directory)) is None:
        raise ValueError(f"--out {directory} is not empty and has no valid summary.json; {hint}")
    if not job.overwrite:
        if not job.resume:
            raise ValueError(f"{directory} exists: add --overwrite to replace it")
        if differences := list_differences(summary, job):
            raise ValueError(
                f"{directory} is the result of a job that differs in {', '.join(differences)}: "
                "add --overwrite to replace it"
            )
        if summary.get("finished"):
            return summary
    if not _is_summary_of_directory(summary, directory):
        raise ValueError(f"--out {directory} lacks the bag that its summary.json records; {hint}")
    replaced = _list_existing_outputs(directory, get_storage_name(job), vars(job.options))
    if foreign := replaced - _list_recorded_outputs(directory, summary):
        raise ValueError(f"{min(foreign)} was not written by the earlier run; move it, or {hint}")
    return None


def prepare_output_directory(job: Job, description: dict[str, Any]) -> None:
    """Delete the files of an earlier run, and record `describe_job(job)` as unfinished."""
    directory = job.output_directory
    directory.mkdir(parents=True, exist_ok=True)
    if earlier := read_summary(directory):
        write_summary(directory, finished=False, storage=earlier.get("storage"), job=earlier["job"])
        for path in _list_recorded_outputs(directory, earlier):
            path.unlink()
    write_summary(directory, finished=False, storage=get_storage_name(job), job=description)
