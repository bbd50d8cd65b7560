"""The `ignore_mask` and `instance_labels` inputs, paired with frames by stamp."""

from __future__ import annotations

from collections import deque
from typing import Any

import numpy as np

from .errors import MessageError
from .messages.decode import Frame, decode_message
from .messages.types import to_nanoseconds

MASK_INPUTS = ("ignore_mask", "instance_labels")

# Half a period at 30 Hz: a detector copies the color image's stamp, which is near the depth's.
_STAMP_TOLERANCE_NS = 17_000_000
_MAX_MASK_COUNT = 64


def convert_mask(frame: Any, name: str) -> np.ndarray:
    """A decoded image as the (rows, columns) argument `name` of `Segmenter.segment`."""
    if not isinstance(frame, Frame) or frame.pixels.ndim != 2 or frame.is_jpeg:
        raise MessageError(f"{name} must be a lossless image with one channel, such as mono8")
    if name == "ignore_mask":
        return frame.pixels > 0
    if frame.pixels.dtype.kind not in "ui":
        raise MessageError(f"{name} must have an integer encoding, not {frame.encoding}")
    return frame.pixels


class MaskBuffer:
    """The latest images of one of `MASK_INPUTS`. One with a stamp of 0 applies to every frame."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._masks: deque[tuple[int, np.ndarray]] = deque(maxlen=_MAX_MASK_COUNT)

    def add(self, message: Any) -> None:
        """Store an Image or a CompressedImage. Raises a `MessageError` for an invalid one."""
        mask = convert_mask(decode_message(message), self.name)
        stamp_ns = to_nanoseconds(message.header.stamp)
        if self._masks and stamp_ns <= self._masks[-1][0]:
            self._masks.clear()
        self._masks.append((stamp_ns, mask))

    def find(self, header: Any) -> np.ndarray | None:
        """The mask of the frame with `header`, if it has arrived."""
        frame_ns = to_nanoseconds(header.stamp)
        if not self._masks:
            return None
        stamp_ns, mask = min(self._masks, key=lambda item: abs(item[0] - frame_ns))
        return mask if abs(stamp_ns - frame_ns) <= _STAMP_TOLERANCE_NS or not stamp_ns else None

    def is_pending(self, header: Any) -> bool:
        """Whether the frame's mask may still arrive: neither it nor a later one is stored."""
        has_later = bool(self._masks) and self._masks[-1][0] > to_nanoseconds(header.stamp)
        return not has_later and self.find(header) is None
