"""The frames of a bag, each with the CameraInfo, TF and masks that the node would have had."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..io.bags.reader import BagReader
from ..io.errors import MessageError
from ..io.masks import MaskBuffer
from ..io.messages.decode import Cloud, Frame, decode_message
from .inputs import InputTopics

# How much later than its frame a transform, or a detector's mask, may have been recorded.
_TF_LOOKAHEAD_NS = 250_000_000
_MASK_LOOKAHEAD_NS = 2_000_000_000
_MAX_QUEUED_FRAMES = 60
_MAX_QUEUED_MESSAGES = 4000
_MAX_BATCH_TF_MESSAGES = 256


class TfMessage(NamedTuple):
    """The content of a tf2_msgs/TFMessage, with its recording time."""

    topic: str
    time_ns: int
    transforms: list[Any]


@dataclass
class BagFrame:
    """One message of the frame topic. It has either an `error` or its `content`."""

    time_ns: int
    camera_info: Any
    message: Any = None
    content: Frame | Cloud | None = None
    masks: dict[str, np.ndarray] = field(default_factory=dict)
    error: MessageError | None = None


@dataclass
class Batch:
    """The bag's content up to and including one frame. The last batch has no frame.

    Attributes:
        lookahead_tf: The TF read since the previous batch. It extends past the frame.
        preceding_tf: The TF recorded between the previous batch and the frame.
    """

    lookahead_tf: list[TfMessage] = field(default_factory=list)
    preceding_tf: list[TfMessage] = field(default_factory=list)
    frame: BagFrame | None = None


class FrameReader:
    """Reads and decodes. It shares no state with the segmenter, so it can run in another thread.

    Attributes:
        mask_errors: By name in MASK_INPUTS, why the first invalid mask was ignored.
    """

    def __init__(self, bag: BagReader, topics: InputTopics) -> None:
        self._bag, self._topics = bag, topics
        self._masks = {name: MaskBuffer(name) for name in topics.masks}
        self.mask_errors: dict[str, str] = {}
        # The first CameraInfo also applies to the frames that were recorded before it.
        self._camera_info = bag.read_first_message(topics.info) if topics.info else None
        self._queue: deque[BagFrame | TfMessage] = deque()
        self._queued_frame_count = 0
        self._batch = Batch()

    def read_batches(self) -> Iterator[Batch]:
        """The bag's content, in order."""
        topics = self._topics
        names = {topics.frames, topics.info or topics.frames, *topics.tf, *topics.masks.values()}
        for topic, time_ns, data in self._bag.read_messages(names):
            self._add_message(topic, time_ns, data)
            while self._queue and self._is_ready(self._queue[0], time_ns):
                yield from self._release_oldest()
        while self._queue:
            yield from self._release_oldest()
        yield self._batch

    def _add_message(self, topic: str, time_ns: int, data: bytes) -> None:
        if topic == self._topics.frames:
            self._queue.append(frame := BagFrame(time_ns, self._camera_info))
            self._queued_frame_count += 1
            try:
                frame.message = self._bag.deserialize(topic, data)
            except MessageError as error:
                frame.error = error
        elif topic == self._topics.info:
            with suppress(MessageError):
                self._camera_info = self._bag.deserialize(topic, data)
        elif topic in self._topics.tf:
            with suppress(MessageError):
                message = TfMessage(topic, time_ns, self._bag.deserialize(topic, data).transforms)
                self._batch.lookahead_tf.append(message)
                self._queue.append(message)
        for name, buffer in self._masks.items():
            if topic == self._topics.masks[name]:
                try:
                    buffer.add(self._bag.deserialize(topic, data))
                except MessageError as error:
                    self.mask_errors.setdefault(name, str(error))

    def _is_ready(self, item: BagFrame | TfMessage, read_time_ns: int) -> bool:
        """Whether the bag has been read far enough past `item`."""
        if isinstance(item, TfMessage) or item.error:
            return True
        if self._queued_frame_count > _MAX_QUEUED_FRAMES or len(self._queue) > _MAX_QUEUED_MESSAGES:
            return True
        delay_ns = abs(read_time_ns - item.time_ns)
        if any(buffer.is_pending(item.message.header) for buffer in self._masks.values()):
            return delay_ns > _MASK_LOOKAHEAD_NS
        return not self._topics.tf or delay_ns > _TF_LOOKAHEAD_NS

    def _release_oldest(self) -> Iterator[Batch]:
        """Move the queue's first item to the batch, and yield the batch if that completes it."""
        item = self._queue.popleft()
        if isinstance(item, TfMessage):
            self._batch.preceding_tf.append(item)
        else:
            self._queued_frame_count -= 1
            self._batch.frame = item
            if not item.error:
                self._decode(item)
        if self._batch.frame or len(self._batch.preceding_tf) >= _MAX_BATCH_TF_MESSAGES:
            batch, self._batch = self._batch, Batch()
            yield batch

    def _decode(self, frame: BagFrame) -> None:
        try:
            frame.content = decode_message(frame.message)
        except MessageError as error:
            frame.error = error
        for name, buffer in self._masks.items():
            if (mask := buffer.find(frame.message.header)) is not None:
                frame.masks[name] = mask
