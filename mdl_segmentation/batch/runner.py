"""One job, from the bag's first frame to the summary. Reading, segmenting and writing overlap."""

from __future__ import annotations

import sqlite3
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace

from tqdm import tqdm

from ..io.bags.reader import BagReader, is_static_tf_topic
from ..io.bags.storage import WRITE_ERRORS
from ..io.bags.topics import read_depth_scale
from ..io.concurrency import prefetch
from ..io.console import format_count, format_error
from ..io.errors import InternalError, MessageError
from ..io.files.calibration import select_camera_info
from ..io.frame_result import FrameResult
from ..io.pipeline import Pipeline
from .frames import BagFrame, FrameReader, TfMessage
from .inputs import estimate_frame_rate, select_input_topics
from .job import Job, JobStatus, Outcome
from .output_directory import check_output_directory, get_storage_name, prepare_output_directory
from .result_writer import ResultWriter
from .summary import describe_job, write_summary


def run_job(job: Job, should_stop: Callable[[], bool], show_progress: bool = False) -> Outcome:
    """Segment a bag until `should_stop()`. A failure is returned, so that other jobs continue."""
    try:
        if summary := check_output_directory(job):
            return Outcome(JobStatus(summary["status"]), f"skipped, as done: {summary['message']}")
        with closing(BagReader(job.bag_path)) as bag:
            try:
                runner = _JobRunner(job, bag)
            except ValueError as error:
                raise ValueError(_join_clauses(bag.corruption_error, str(error))) from error
            return runner.run(should_stop, show_progress)
    except (ValueError, OSError, sqlite3.Error) as error:
        return Outcome(JobStatus.FAILED, format_error(error).removeprefix(f"{job.bag_path}: "))


def _join_clauses(*clauses: str) -> str:
    return "; ".join(filter(None, clauses))


class _JobRunner:
    def __init__(self, job: Job, bag: BagReader) -> None:
        self._job, self._options, self._bag = job, job.options, bag
        self._description = describe_job(job)
        self._topics = select_input_topics(bag, job.options)
        self._pipeline = self._create_pipeline()
        self._frame_rate = estimate_frame_rate(bag, self._topics.frames) if job.options.video else 0
        self._reader = FrameReader(bag, self._topics)
        # Created for the first result, so that a job without results replaces nothing.
        self._writer: ResultWriter | None = None
        self._tf_before_first_result: dict[tuple[str, str], TfMessage] = {}
        self._total_count = bag.counts[self._topics.frames]
        self._read_count = self._skipped_count = 0
        self._missing_mask_counts: Counter[str] = Counter()
        self._first_error = ""

    def _create_pipeline(self) -> Pipeline:
        config, frame_topic = self._options.settings, self._topics.frames
        depth_scale = config.depth_scale or read_depth_scale(self._bag, frame_topic)
        pipeline = Pipeline(replace(config, depth_scale=depth_scale), frame_topic)
        # A recorder may subscribe to the static transforms seconds after the first frame.
        for topic in filter(is_static_tf_topic, self._topics.tf):
            for message in reversed(list(self._bag.read_first_messages(topic))):
                pipeline.transforms.add(message.transforms, is_static=True)
        return pipeline

    def run(self, should_stop: Callable[[], bool], show_progress: bool) -> Outcome:
        status, cause = JobStatus.DONE, ""
        try:
            try:
                self._process_bag(should_stop, show_progress)
            finally:
                if self._writer:
                    self._writer.flush()
        except KeyboardInterrupt:
            status, cause = JobStatus.INTERRUPTED, "interrupted"
        except InternalError as error:
            status, cause = JobStatus.PARTIAL, f"internal error ({format_error(error)})"
        except WRITE_ERRORS as error:
            status, cause = JobStatus.PARTIAL, f"writing failed ({format_error(error)})"
        finally:
            try:
                if self._writer:
                    self._writer.close()
            except WRITE_ERRORS as error:
                status, cause = JobStatus.PARTIAL, f"closing failed ({format_error(error)})"
        return self._summarize(status, cause)

    def _process_bag(self, should_stop: Callable[[], bool], show_progress: bool) -> None:
        total = self._total_count or None
        with (
            tqdm(total=total, unit="frame", disable=not show_progress, leave=False) as progress_bar,
            closing(prefetch(self._reader.read_batches())) as batches,
        ):
            for batch in batches:
                for topic, _, transforms in batch.lookahead_tf:
                    self._pipeline.transforms.add(transforms, is_static_tf_topic(topic))
                self._copy_transforms(batch.preceding_tf)
                if batch.frame:
                    if should_stop():
                        raise KeyboardInterrupt
                    self._process_frame(batch.frame)
                    progress_bar.update()

    def _copy_transforms(self, messages: Sequence[TfMessage]) -> None:
        if self._writer:
            self._writer.add_transforms(messages)
            return
        for topic, time_ns, transforms in messages:
            for item in transforms:
                message = TfMessage(topic, time_ns, [item])
                self._tf_before_first_result[topic, item.child_frame_id] = message

    def _process_frame(self, frame: BagFrame) -> None:
        index = self._read_count
        self._read_count += 1
        try:
            result = self._segment(frame)
        except MessageError as error:
            self._skipped_count += 1
            self._first_error = self._first_error or f"frame {index}: {error}"
            return
        self._missing_mask_counts.update(self._topics.masks.keys() - frame.masks.keys())
        if self._writer is None:
            prepare_output_directory(self._job, self._description)
            self._writer = ResultWriter(self._job, self._topics.tf, self._frame_rate)
            messages = self._tf_before_first_result.values()
            self._writer.add_transforms(sorted(messages, key=lambda message: message.time_ns))
        self._writer.add_frame(index, frame.time_ns, result)

    def _segment(self, frame: BagFrame) -> FrameResult:
        if frame.content is None:
            raise frame.error or MessageError()
        camera_info = frame.camera_info
        if self._options.calibration:
            camera_info = select_camera_info(self._options.calibration, frame.content)
        self._pipeline.set_camera_info(camera_info, is_user_selected=bool(self._options.info_topic))
        masks = {
            name: mask for name, mask in self._options.masks.items() if not isinstance(mask, str)
        }
        result = self._pipeline.segment_frame(
            frame.content, frame.message.header, {**masks, **frame.masks}
        )
        if not result.has_transforms:
            raise MessageError(result.warnings[0])
        return result

    def _summarize(self, status: JobStatus, cause: str) -> Outcome:
        is_finished = status == JobStatus.DONE
        written_count = self._writer.frame_count if self._writer else 0
        corruption_error = self._bag.corruption_error
        if is_finished and not corruption_error and self._read_count < self._total_count:
            corruption_error = "the bag has fewer frames than its index lists"
        is_mask_unused = written_count in self._missing_mask_counts.values()
        if is_finished and (
            corruption_error or is_mask_unused or self._skipped_count > written_count
        ):
            status = JobStatus.PARTIAL
        if not written_count and status != JobStatus.INTERRUPTED:
            status = JobStatus.FAILED
        message = _join_clauses(cause, corruption_error, *self._describe_counts(written_count))
        if self._writer:
            # After a write error, this one would only hide the first.
            with suppress(*() if is_finished else (OSError,)):
                write_summary(
                    self._job.output_directory,
                    finished=is_finished,
                    status=int(status),
                    message=message,
                    topic=self._topics.frames,
                    frames=written_count,
                    skipped=self._skipped_count,
                    storage=get_storage_name(self._job),
                    job=self._description,
                )
        return Outcome(status, message)

    def _describe_counts(self, written_count: int) -> list[str]:
        total = f" of {self._total_count}" if self._total_count not in (0, written_count) else ""
        destination = f" to {self._job.output_directory}" if self._writer else ""
        frames = format_count(written_count, "frame")
        clauses = [f"{frames}{total} on {self._topics.frames} written{destination}"]
        if self._skipped_count:
            skipped = format_count(self._skipped_count, "bad frame")
            clauses.append(f"{skipped} skipped ({self._first_error})")
        if self._writer and self._writer.warning_count:
            frames = format_count(self._writer.warning_count, "frame")
            clauses.append(f"{frames} with a warning ({self._writer.first_warning})")
        for name, count in self._missing_mask_counts.items():
            reason = self._reader.mask_errors.get(name, "no message has a matching stamp")
            clauses.append(f"{format_count(count, 'frame')} without {name} ({reason})")
        return clauses
