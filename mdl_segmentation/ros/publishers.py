"""Publishers that build a message only while it has a subscriber."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from typing import Any

from rclpy.node import Node

from ..io.frame_result import FrameResult
from ..io.messages.markers.builder import generate_markers, serialize_markers
from ..io.outputs import BASIC_OUTPUTS, OUTPUTS
from .message_factory import create_message, get_message_class, has_message_type
from .parameters import get_qos_options
from .stall_guard import StallGuard

# Fractions of the frame period. Markers are built until the first has passed since a frame arrived,
# but for at least the second, so that a node that is never idle still publishes them.
_MARKER_DEADLINE_FRACTION, _MIN_MARKER_FRACTION = 0.6, 0.1
_PENDING_CHECK_INTERVAL_S = 0.002  # the check takes as long as publishing a small output


class Publishers:
    """Every output topic. Markers are built in steps between frames, so that they delay none."""

    def __init__(self, node: Node, marker_rate: float, warn: Callable[[str], None]) -> None:
        self.marker_rate = marker_rate
        self._warn = warn
        self._publishers = dict(_create_publishers(node))
        self._marker_publisher = self._publishers.pop("markers")
        self._stall_guard = StallGuard()
        self._was_previous_complete = True
        self._marker_frame: FrameResult | None = None
        self._marker_steps: Iterator[None] = iter(())
        self._marker_start_time = self._frame_start_time = -math.inf

    def has_subscriber(self, name: str) -> bool:
        """Whether the output `name` is subscribed."""
        return self._publishers[name].get_subscription_count() > 0

    def publish(self, frame: FrameResult, is_frame_pending: Callable[[], bool]) -> bool:
        """Publish all outputs but markers, in order, and return whether none was skipped.

        So that labels and parts keep up, the others are skipped once `is_frame_pending`, but never
        for two consecutive frames.
        """
        may_skip = self._was_previous_complete and any(map(self.has_subscriber, BASIC_OUTPUTS))
        self._marker_frame, self._was_previous_complete = frame, False
        next_check_time = -math.inf if may_skip else math.inf
        for name in filter(self.has_subscriber, self._publishers):
            if name not in BASIC_OUTPUTS and (now := time.monotonic()) >= next_check_time:
                if is_frame_pending():
                    return False
                next_check_time = now + _PENDING_CHECK_INTERVAL_S
            if reason := OUTPUTS[name].find_missing_input(frame):
                self._warn(reason)
            elif self._is_paused(name):
                self._warn(f"A subscriber to ~/{name} is suspended or stalled, so it is paused")
            else:
                message = OUTPUTS[name].build_message(frame, create_message)
                self._stall_guard.publish(self._publishers[name], message)
        self._was_previous_complete = True
        return True

    def build_markers_after_frame(self, start_time: float) -> None:
        """Use the first part of the idle time that is expected before the next frame."""
        period, self._frame_start_time = start_time - self._frame_start_time, start_time
        earliest_deadline = time.monotonic() + _MIN_MARKER_FRACTION * period
        self.build_markers(max(start_time + _MARKER_DEADLINE_FRACTION * period, earliest_deadline))

    def build_markers(self, deadline: float = math.inf) -> None:
        """Work on the markers that are due: at least one step, and none after `deadline`."""
        if not self._run_marker_steps(deadline) or self._marker_frame is None:
            return
        now = time.monotonic()
        is_due = now >= self._marker_start_time + 1 / self.marker_rate
        if is_due and self._marker_publisher.get_subscription_count():
            self._marker_steps = self._generate_marker_steps(self._marker_frame)
            self._marker_frame, self._marker_start_time = None, now
            self._run_marker_steps(deadline)

    def _is_paused(self, name: str) -> bool:
        """What a robot acts on is never paused."""
        is_essential = name in BASIC_OUTPUTS or OUTPUTS[name].needs_up
        return not is_essential and self._stall_guard.is_paused(self._publishers[name])

    def _run_marker_steps(self, deadline: float) -> bool:
        """Whether the current marker array is finished."""
        return all(time.monotonic() < deadline for _ in self._marker_steps)

    def _generate_marker_steps(self, frame: FrameResult) -> Iterator[None]:
        if reason := OUTPUTS["markers"].find_missing_input(frame):
            self._warn(reason)
            return
        markers = []
        for marker in generate_markers(frame.result):
            markers.append(marker)
            yield
        self._marker_publisher.publish(serialize_markers(markers, frame))


def _create_publishers(node: Node) -> Iterator[tuple[str, Any]]:
    for name, output in OUTPUTS.items():
        topic = node.resolve_topic_name(f"~/{name}")
        if not has_message_type(output.type):
            package = output.type.partition("/")[0]
            node.get_logger().info(f"{topic} is not published, since {package} is not installed")
            continue
        options = get_qos_options(node, topic, "publisher")
        publisher = node.create_publisher(
            get_message_class(output.type),
            f"~/{name}",
            output.queue_depth,
            qos_overriding_options=options,
        )
        yield name, publisher
