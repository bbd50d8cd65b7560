"""Rate, delay, drops and the reason why nothing is published: for `/diagnostics` and the log."""

from __future__ import annotations

import math
import time
from statistics import median

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from ..io.frame_result import FrameResult
from ..io.messages.decode import FRAME_TYPES
from ..io.messages.types import to_nanoseconds
from .subscriptions import Input

COMPILING = "Compiling kernels: this is slow on first use only, and is then cached"

_REPORT_INTERVAL_S = 1.0
_LOG_INTERVAL_S = 10.0
_INPUT_TIMEOUT_S = 2.0
_MAX_LISTED_TOPICS = 8
_COUNTERS = ("received", "segmented", "cut short", "dropped", "refused")


class Diagnostics:
    """Counts what happens to frames. It uses a steady clock, so it works under a paused bag."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._counts = dict.fromkeys(_COUNTERS, 0)
        self._last_frame: FrameResult | None = None
        # Since the last report: the level and text of the first problem of each kind.
        self._problems: dict[str, tuple[bytes, str]] = {}
        self._log_times: dict[str, float] = {}
        self._timings: list[tuple[float, float]] = []  # seconds of processing and of delay
        self._status = (DiagnosticStatus.WARN, "Waiting for the first frame")
        self.restart_timeout()

    def restart_timeout(self) -> None:
        """Measure the time without frames from now."""
        self._report_time = self.last_received_time = time.monotonic()

    def report_compiling(self) -> None:
        """Publish that kernels are being compiled, if a report is due."""
        if (now := time.monotonic()) - self._report_time >= _REPORT_INTERVAL_S:
            self._publish(DiagnosticStatus.WARN, COMPILING, "", {})
            self._report_time = now

    def count_received(self) -> None:
        """A frame has arrived."""
        self._counts["received"] += 1
        self.last_received_time = time.monotonic()

    def count_dropped(self) -> None:
        """A frame was discarded for a newer one."""
        self._counts["dropped"] += 1

    def count_rejected(self, reason: str) -> None:
        """A message is invalid."""
        self._counts["refused"] += 1
        self.report_error(f"Skipped a frame: {reason}")

    def count_segmented(self, frame: FrameResult, duration_s: float, is_complete: bool) -> None:
        """A frame's outputs were published, all of them if `is_complete`."""
        self._counts["segmented"] += 1
        self._counts["cut short"] += not is_complete
        delay_ns = self._node.get_clock().now().nanoseconds - to_nanoseconds(frame.header.stamp)
        self._timings.append((duration_s, delay_ns / 1e9))
        self._last_frame = frame
        for error in frame.transforms.errors:
            self.warn(error)
        if (navigation := frame.result.navigation) and (jump := navigation.camera_height.jump):
            self.warn(f"The camera height jumped by {jump:+.2f} m: check camera_height and TF")

    def warn(self, text: str) -> None:
        """Report a problem that leaves some outputs missing or doubtful."""
        if self._add_problem(DiagnosticStatus.WARN, text):
            self._node.get_logger().warning(text)

    def report_error(self, text: str) -> None:
        """Report an input that could not be used."""
        if self._add_problem(DiagnosticStatus.ERROR, text):
            self._node.get_logger().error(text)

    def is_report_due(self) -> bool:
        """Whether it is time for `report`."""
        return time.monotonic() - self._report_time >= _REPORT_INTERVAL_S

    def report(self, frames: Input, queue_length: int, is_clearing_subscribed: bool) -> None:
        """Publish the status of the time since the last report."""
        now = time.monotonic()
        if self._timings and self._last_frame:
            self._check_frame(self._last_frame, is_clearing_subscribed)
        if now - self.last_received_time > _INPUT_TIMEOUT_S and not self._problems:
            self.warn(self._explain_timeout(frames))
        if self._problems:
            problems = sorted(self._problems.values(), key=lambda item: item[0], reverse=True)
            self._status = (problems[0][0], "; ".join(text for _, text in problems))
        elif self._timings:
            self._status = (DiagnosticStatus.OK, "Segmenting")
        values = {"rate (Hz)": f"{len(self._timings) / (now - self._report_time):.1f}"}
        for name, seconds in zip(("processing (ms)", "delay (ms)"), zip(*self._timings)):
            values[name] = f"{1000 * median(seconds):.1f}"
        values |= {f"frames {name}": str(count) for name, count in self._counts.items()}
        values |= {"frames queued": str(queue_length), "reliability": frames.reliability}
        values |= _describe_frame(self._last_frame) if self._last_frame else {}
        self._publish(*self._status, frames.topic, values)
        self._problems, self._timings, self._report_time = {}, [], now

    def _check_frame(self, frame: FrameResult, is_clearing_subscribed: bool) -> None:
        """The checks that are too slow for every frame."""
        for warning in frame.warnings:
            self.warn(warning)
        if (navigation := frame.result.navigation) is None:
            return
        if navigation.camera_height.source == "unknown":
            self.warn("No floor is in view, so everything is an obstacle: set camera_height")
        min_range = frame.result.config.clearing_min_range
        if is_clearing_subscribed and min_range < navigation.blind_range < math.inf:
            self.warn(
                "The nearest floor in view is beyond clearing_min_range: set that and the "
                f"costmap's raytrace_min_range to at least {navigation.blind_range:.2f} m"
            )

    def _add_problem(self, level: bytes, text: str) -> bool:
        """Whether to log it. Problems are of one kind if they begin with the same three words."""
        kind, now = " ".join(text.split()[:3]), time.monotonic()
        self._problems.setdefault(kind, (level, text))
        if now < self._log_times.get(kind, -math.inf) + _LOG_INTERVAL_S:
            return False
        self._log_times[kind] = now
        return True

    def _publish(self, level: bytes, message: str, topic: str, values: dict[str, str]) -> None:
        status = DiagnosticStatus(
            level=level,
            name=f"{self._node.get_fully_qualified_name()[1:]}: segmentation",
            message=message,
            hardware_id=topic,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)

    def _explain_timeout(self, frames: Input) -> str:
        prefix = f"No frames on {frames.topic}"
        if frames.has_publisher:
            return (
                f"{prefix}: it has a publisher, but nothing arrives (read as {frames.reliability})"
            )
        if frames.published_types:
            return f"{prefix}: it carries {min(frames.published_types)}, which is not a frame type"
        own_prefix = self._node.get_fully_qualified_name() + "/"
        topics = sorted(
            (
                topic
                for topic, types in self._node.get_topic_names_and_types()
                if set(types) & set(FRAME_TYPES)
                and not topic.startswith(own_prefix)
                and self._node.count_publishers(topic)
            ),
            key=lambda topic: ("depth" not in topic, len(topic)),
        )
        hint = f"; there are frames on {', '.join(topics[:_MAX_LISTED_TOPICS])}" if topics else ""
        return f"{prefix}: nothing publishes it{hint}"


def _describe_frame(frame: FrameResult) -> dict[str, str]:
    rows, columns = frame.labels.shape
    values = {
        "parts": str(len(frame.result.parts)),
        "size": f"{columns}x{rows}",
        "camera": frame.camera_source,
        "axes": frame.axes.name,
    }
    if navigation := frame.result.navigation:
        values["camera height (m)"] = f"{navigation.camera_height.value:.3f}"
        values["camera height source"] = navigation.camera_height.source
        values["blind range (m)"] = f"{navigation.blind_range:.2f}"
    return values
