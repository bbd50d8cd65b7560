"""Pauses a large output while a suspended subscriber makes it expensive to publish.

Once Fast DDS has given up on a subscriber's shared-memory port, it reopens the port for each 64 kB
fragment until the subscriber's lease expires. That makes `publish` about 20 times as slow.
"""

from __future__ import annotations

import math
import time
from collections import Counter
from typing import Any

from rclpy.duration import Duration

_MIN_BYTE_COUNT = 2**18  # for a smaller message, the fixed cost dominates
_STALL_FACTOR = 12  # over the lowest CPU time per byte; more than UDP to another host costs
_MIN_SLOW_COUNT = 2  # in a row; a single slow call may have been growing a buffer
_PAUSE_FACTOR = 40  # the minimum pause over the CPU time of the slow call


class StallGuard:
    """Measures each `publish`. A pause lasts until every subscriber has acknowledged."""

    def __init__(self) -> None:
        self._min_seconds_per_byte = math.inf
        self._slow_counts: Counter[Any] = Counter()
        self._resume_times: dict[Any, float] = {}

    def publish(self, publisher: Any, message: Any) -> None:
        """Publish `message`, and pause `publisher` if that is repeatedly slow."""
        start_time = time.thread_time()
        publisher.publish(message)
        cpu_time, byte_count = time.thread_time() - start_time, len(getattr(message, "data", ()))
        if byte_count < _MIN_BYTE_COUNT or cpu_time <= 0:
            return
        self._min_seconds_per_byte = min(self._min_seconds_per_byte, cpu_time / byte_count)
        is_slow = cpu_time > _STALL_FACTOR * self._min_seconds_per_byte * byte_count
        self._slow_counts[publisher] = self._slow_counts[publisher] + 1 if is_slow else 0
        if self._slow_counts[publisher] >= _MIN_SLOW_COUNT:
            self._resume_times[publisher] = time.monotonic() + _PAUSE_FACTOR * cpu_time

    def is_paused(self, publisher: Any) -> bool:
        """Whether `publisher` should be skipped for this frame."""
        if publisher not in self._resume_times:
            return False
        if time.monotonic() < self._resume_times[publisher]:
            return True
        if not publisher.wait_for_all_acked(Duration()):
            return True
        del self._resume_times[publisher]
        return False
