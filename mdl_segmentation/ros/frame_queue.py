"""Frames that wait for their turn, for a CameraInfo or for their masks."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..config.schema import Config
from ..io.masks import MASK_INPUTS, MaskBuffer

MAX_QUEUE_BYTES = 256 * 2**20
_MAX_QUEUE_LENGTH = 1000


class QueuedFrame(NamedTuple):
    """A frame's message, and its arrival on the monotonic clock."""

    message: Any
    arrival_time: float


class FrameQueue:
    """Selects the next frame: the oldest with `every_frame`, otherwise the newest that is complete.

    A frame is complete once it has the mask of each input in `expected_masks`. After a frame has
    waited `mask_timeout` for one, no frame waits for that input until it delivers again.

    Args:
        on_drop: Called for each frame that is discarded.
        warn: Called with the text of a warning.
    """

    def __init__(
        self, config: Config, on_drop: Callable[[], None], warn: Callable[[str], None]
    ) -> None:
        self.config = config
        self.expected_masks: set[str] = set()
        self._on_drop, self._warn = on_drop, warn
        self._frames: deque[QueuedFrame] = deque()
        self._byte_count = 0
        self._masks = {name: MaskBuffer(name) for name in MASK_INPUTS}
        self._timed_out_masks: set[str] = set()

    def __len__(self) -> int:
        return len(self._frames)

    def add_frame(self, message: Any) -> None:
        """Append a frame, and drop the oldest ones that exceed the limits."""
        self._frames.append(QueuedFrame(message, time.monotonic()))
        self._byte_count += len(message.data)
        while len(self) > _MAX_QUEUE_LENGTH or (
            len(self) > 1 and self._byte_count > MAX_QUEUE_BYTES
        ):
            self._drop_oldest(1)
            if self.config.every_frame:
                self._warn(
                    f"The every_frame queue is full ({MAX_QUEUE_BYTES >> 20} MB or "
                    f"{_MAX_QUEUE_LENGTH} frames), so frames are dropped: lower the playback rate"
                )

    def add_mask(self, name: str, message: Any) -> None:
        """Store a message of the input `name`. Raises a `MessageError` for an invalid one."""
        self._masks[name].add(message)
        self._timed_out_masks.discard(name)

    def select_frame(self) -> QueuedFrame | None:
        """The frame to process now. It stays until `remove_oldest`; older ones are dropped."""
        if not self._frames:
            return None
        oldest = self._frames[0]
        if time.monotonic() - oldest.arrival_time >= self.config.mask_timeout:
            self._timed_out_masks.update(self._list_pending_masks(oldest))
        if self.config.every_frame:
            return None if self._list_pending_masks(oldest) else oldest
        for index in reversed(range(len(self))):
            if not self._list_pending_masks(self._frames[index]):
                self._drop_oldest(index)
                return self._frames[0]
        return None

    def find_masks(self, header: Any) -> dict[str, np.ndarray]:
        """By name, the masks of the frame with `header`. Warns if an expected one is missing."""
        masks = {}
        for name, buffer in self._masks.items():
            if (mask := buffer.find(header)) is not None:
                masks[name] = mask
            elif name in self.expected_masks:
                self._warn(
                    f"No {name} with a frame's stamp arrived within mask_timeout "
                    f"({self.config.mask_timeout:g} s), so the frame was segmented without it"
                )
        return masks

    def remove_oldest(self) -> None:
        """Remove the frame that `select_frame` returned."""
        self._byte_count -= len(self._frames.popleft().message.data)

    def clear(self) -> None:
        """Drop all frames."""
        self._drop_oldest(len(self))

    def _drop_oldest(self, count: int) -> None:
        for _ in range(count):
            self.remove_oldest()
            self._on_drop()

    def _list_pending_masks(self, frame: QueuedFrame) -> list[str]:
        names = self.expected_masks - self._timed_out_masks
        return [name for name in names if self._masks[name].is_pending(frame.message.header)]
