"""A bag to read: a ROS 2 directory, one of its files, or a ROS 1 file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from ..console import format_error
from ..errors import MessageError
from ..messages.types import TF_MESSAGE
from .bag_file import BagFile
from .decompression import ZSTD_MAGIC, decompress_zstd
from .directory import list_bag_files, read_metadata
from .recovery import RawMessage

_SAMPLE_MESSAGE_COUNT = 30
_MAX_LISTED_ERRORS = 2


@cache
def load_typestore(distro: Stores) -> Typestore:
    """The standard message types of a distro."""
    store = get_typestore(distro)
    if distro == Stores.ROS1_NOETIC:  # rosbags has no TF for ROS 1
        definition = "geometry_msgs/TransformStamped[] transforms"
        store.register(get_types_from_msg(definition, TF_MESSAGE))
    return store


def is_static_tf_topic(topic: str) -> bool:
    """Whether a TF topic is that of static transforms."""
    return topic.endswith("tf_static")


class BagReader:
    """`types` and `counts` are by topic. Only one file of a split bag is open at a time."""

    def __init__(self, path: Path) -> None:
        metadata = read_metadata(path)
        self._paths = metadata.files if metadata else list_bag_files(path)
        self._open_file: BagFile | None = None
        self._errors: dict[Path, str] = {}
        self._is_ros1 = False
        self.types: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        if metadata:
            self.types, self.counts = metadata.types, metadata.counts
            is_readable = next(self._iterate_files(), None) is not None
        else:
            for file in self._iterate_files():
                self.types.update(file.types)
                self.counts.update(file.counts)
                self._is_ros1 = file.is_ros1
            is_readable = bool(self.types)
        if self.corruption_error and not is_readable:
            raise ValueError(self.corruption_error)
        self.types = {
            topic: TF_MESSAGE if type_name == "tf/msg/tfMessage" else type_name
            for topic, type_name in self.types.items()
            if self.counts.get(topic, 1)
        }

    @property
    def corruption_error(self) -> str:
        """The errors met in the files so far; empty if there were none."""
        errors = [error for error in self._errors.values() if error]
        return "; ".join(
            errors[:_MAX_LISTED_ERRORS] + ["and more"] * (len(errors) > _MAX_LISTED_ERRORS)
        )

    def list_topics(self, *type_names: str) -> list[str]:
        """The topics that have messages of one of the types."""
        return [topic for topic, type_name in self.types.items() if type_name in type_names]

    def _iterate_files(self) -> Iterator[BagFile]:
        for path in self._paths:
            if not (self._open_file and self._open_file.path == path):
                self.close()
                try:
                    self._open_file = BagFile(path)
                except (ValueError, OSError) as error:
                    self._errors[path] = format_error(error)
                    continue
            self._errors[path] = self._open_file.corruption_error
            yield self._open_file

    def read_messages(self, topics: Collection[str]) -> Iterator[RawMessage]:
        """All readable messages of `topics`. Starting another iteration invalidates this one."""
        for file in self._iterate_files():
            yield from file.read_messages(topics)
            self._errors[file.path] = file.corruption_error

    def deserialize(self, topic: str, data: bytes) -> Any:
        """A message whose arrays are views of `data`. Raises a `MessageError` if it is corrupt."""
        try:
            if not self._is_ros1:
                data = decompress_zstd(data) if data[:4] == ZSTD_MAGIC else data
                store = load_typestore(Stores.ROS2_JAZZY)
                return store.deserialize_cdr(memoryview(data), self.types[topic])
            # Not deserialize_ros1: the RealSense SDK appends a field to the standard Image.
            store = load_typestore(Stores.ROS1_NOETIC)
            definition = store.get_msgdef(self.types[topic])
            return definition.deserialize_ros1(data, 0, definition.cls, store)[0]
        except Exception as error:
            raise MessageError(f"the message cannot be read: {format_error(error)}") from error

    def read_first_raw_messages(self, topic: str) -> Iterator[RawMessage]:
        """A topic's first few messages."""
        count = min(self.counts[topic] or _SAMPLE_MESSAGE_COUNT, _SAMPLE_MESSAGE_COUNT)
        return islice(self.read_messages([topic]), count)

    def read_first_messages(self, topic: str) -> Iterator[Any]:
        """Those of a topic's first few messages that can be deserialized."""
        for *_, data in self.read_first_raw_messages(topic):
            try:
                yield self.deserialize(topic, data)
            except MessageError:
                continue

    def read_first_message(self, topic: str) -> Any:
        """The first valid message of a topic, or None."""
        return next(self.read_first_messages(topic), None)

    def close(self) -> None:
        """Close the open file."""
        if self._open_file:
            self._open_file.close()
        self._open_file = None
