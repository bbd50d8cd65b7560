"""The writer of one job's result: a bag, and the optional CSV, PNG and video files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from ..core.parts import PART
from ..io.bags.storage import estimate_index_bytes
from ..io.bags.writer import BagWriter
from ..io.concurrency import BackgroundWorker
from ..io.files.tables import encode_csv_header, encode_csv_rows
from ..io.files.video import VideoWriter
from ..io.files.writing import write_atomically
from ..io.frame_result import FrameResult
from ..visualization.navigation import NavigationView, get_navigation_view
from ..visualization.png import encode_png
from .frames import TfMessage
from .job import Job
from .output_directory import (
    LABELS_DIRECTORY,
    PARTS_FILE,
    RESERVE_FILE,
    VIDEO_FILE,
    format_label_file_name,
)


class ResultWriter:
    """Writes to a prepared directory in another thread. A frame is in every file or in none.

    Attributes:
        frame_count: The frames committed so far; final after `flush`.
        warning_count, first_warning: Of those frames that have `FrameResult.warnings`.
    """

    def __init__(self, job: Job, tf_topics: Sequence[str], frame_rate: float) -> None:
        self._directory, self._options = job.output_directory, job.options
        self.frame_count = self.warning_count = 0
        self.first_warning = ""
        self._reserved_bytes = self._committed_csv_bytes = 0
        self._uncommitted_png: Path | None = None
        self._video: VideoWriter | None = None
        with ExitStack() as self._resources:  # closes in the reverse order
            outputs, humble = job.options.list_outputs(), job.options.humble
            self._bag = BagWriter(self._directory, outputs, tf_topics, humble)
            self._resources.callback(self._bag.close)
            self._resources.callback(self._discard_uncommitted_frame)
            if job.options.video:
                self._video = VideoWriter(self._directory / VIDEO_FILE, frame_rate)
                self._resources.callback(self._video.close)
            self._resources.callback((self._directory / RESERVE_FILE).unlink, missing_ok=True)
            if job.options.csv:
                header = encode_csv_header(PART, ("frame", "stamp_sec", "stamp_nanosec"))
                self._committed_csv_bytes = self._append(PARTS_FILE, header)
            if job.options.png:
                (self._directory / LABELS_DIRECTORY).mkdir(exist_ok=True)
            self._worker = BackgroundWorker()
            self._resources = self._resources.pop_all()

    def add_transforms(self, messages: Sequence[TfMessage]) -> None:
        """Queue TF messages. They are committed with the next frame, or by `flush`."""
        if messages:
            self._worker.submit(self._write_transforms, messages)

    def add_frame(self, index: int, time_ns: int, frame: FrameResult) -> None:
        """Queue the result of the bag's frame number `index`, recorded at `time_ns`."""
        # Objects and ground depend on the stream's state, so they are evaluated in this thread.
        messages = self._bag.build_messages(frame)
        navigation = get_navigation_view(frame.result) if self._video else None
        self._worker.submit(self._write_frame, index, time_ns, frame, messages, navigation)

    def flush(self) -> None:
        """Write everything that is queued, and stop the thread. Raises any error of a write."""
        try:
            self._worker.submit(self._bag.commit)
        finally:
            self._worker.close()

    def close(self) -> None:
        """Close every file, after `flush`."""
        self._resources.close()

    def _append(self, name: str, content: bytes) -> int:
        with (self._directory / name).open("ab") as file:
            return file.write(content)

    def _write_transforms(self, messages: Sequence[TfMessage]) -> None:
        for message in messages:
            self._bag.write_transforms(*message)

    def _write_frame(
        self,
        index: int,
        time_ns: int,
        frame: FrameResult,
        messages: dict[str, Any],
        navigation: NavigationView | None,
    ) -> None:
        # Reserves the disk space that closing the files needs. Random bytes cannot be compressed.
        while self._reserved_bytes < 2 * estimate_index_bytes(self.frame_count):
            self._reserved_bytes += self._append(RESERVE_FILE, os.urandom(2**16))
        result, stamp, csv_bytes = frame.result, frame.header.stamp, 0
        self._bag.write_frame(time_ns, frame, messages)
        if self._options.csv:
            parts = frame.convert_table(result.parts)
            rows = encode_csv_rows(parts, (index, stamp.sec, stamp.nanosec))
            csv_bytes = self._append(PARTS_FILE, rows)
        if self._options.png:
            name = format_label_file_name(index, stamp)
            self._uncommitted_png = self._directory / LABELS_DIRECTORY / name
            write_atomically(self._uncommitted_png, encode_png(frame.labels))
        if self._video:
            is_depth = result.camera is not None
            video_frame = self._video.prepare_frame(
                frame.image, result.labels, is_depth, navigation
            )
        self._bag.commit()
        self._committed_csv_bytes += csv_bytes
        self._uncommitted_png = None
        self.frame_count += 1
        if warnings := frame.warnings:
            self.warning_count += 1
            self.first_warning = self.first_warning or f"frame {index}: {warnings[0]}"
        if self._video:
            self._video.append(video_frame)

    def _discard_uncommitted_frame(self) -> None:
        if self._uncommitted_png:
            self._uncommitted_png.unlink(missing_ok=True)
        if self._options.csv:
            with suppress(FileNotFoundError):
                os.truncate(self._directory / PARTS_FILE, self._committed_csv_bytes)
