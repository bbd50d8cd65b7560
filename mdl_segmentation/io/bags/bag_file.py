"""One file of a bag: MCAP, sqlite3 or ROS 1, intact or not."""

from __future__ import annotations

import shutil
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

from rosbags.rosbag1 import Reader as Ros1Reader
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from ..console import format_error
from .decompression import ZSTD_MAGIC, limit_chunk_size, zstd
from .recovery import RawMessage, TruncatedMcapReader, TruncatedRos1Reader, TruncatedSqliteReader


def _create_sqlite_reader(path: Path) -> Sqlite3Reader:
    log_path = path.with_name(f"{path.name}-wal")
    if log_path.exists() and log_path.stat().st_size:  # rosbags would ignore it
        raise ValueError("its recorder did not close it")
    return Sqlite3Reader(Path(quote(bytes(path.resolve()))))  # rosbags treats the path as a URI


# By a file's first bytes: the reader of an intact file, and that of a truncated one.
_READERS: dict[bytes, tuple[Any, Any]] = {
    b"\x89MCA": (McapReader, TruncatedMcapReader),
    b"SQLi": (_create_sqlite_reader, TruncatedSqliteReader),
    b"#ROS": (Ros1Reader, TruncatedRos1Reader),
}


def _read_magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


class BagFile:
    """`types` and `counts` are by topic. A file without a valid index has no counts.

    Attributes:
        corruption_error: The first error met while reading; empty if there was none.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.corruption_error = ""
        self.counts: Counter[str] = Counter()
        self._recovery_reader: Any = None
        limit_chunk_size()
        with ExitStack() as self._resources:
            self._open(self._decompress_file() if _read_magic(path) == ZSTD_MAGIC else path)
            self._resources = self._resources.pop_all()

    def _decompress_file(self) -> Path:
        temporary_path = Path(self._resources.enter_context(TemporaryDirectory()), "bag")
        with (
            zstd.open(self.path) as source,
            temporary_path.open("wb") as target,
            suppress(EOFError, zstd.ZstdError),  # the output is then read as a truncated file
        ):
            shutil.copyfileobj(source, target)
        return temporary_path

    def _open(self, path: Path) -> None:
        if (magic := _read_magic(path)) not in _READERS:
            raise ValueError(f"{self.path.name} is not an MCAP, sqlite3 or ROS 1 bag file")
        create_reader, create_recovery_reader = _READERS[magic]
        self.is_ros1 = create_reader is Ros1Reader
        # A corrupt file makes rosbags raise errors of many types, its own and Python's.
        try:
            self._reader = create_reader(path)
            self._reader.open()
        except Exception as error:
            self._record_error(error)
            with suppress(Exception):
                self._recovery_reader = create_recovery_reader(path)
            if not (self._recovery_reader and self._recovery_reader.types):
                raise ValueError(self.corruption_error) from error
            self.types: dict[str, str] = self._recovery_reader.types
        else:
            self._resources.callback(self._reader.close)
            self.types = {item.topic: item.msgtype for item in self._reader.connections}
            for item in self._reader.connections:
                self.counts[item.topic] += item.msgcount

    def _record_error(self, error: Exception) -> None:
        if not self.corruption_error:
            cause = format_error(error).rstrip(".")
            self.corruption_error = f"{self.path.name} is truncated or damaged ({cause})"

    def read_messages(self, topics: Collection[str]) -> Iterator[RawMessage]:
        """The messages of `topics`, up to the end of the file or its first corrupt record."""
        try:
            if self._recovery_reader:
                yield from self._recovery_reader.read_messages(topics)
            elif connections := [item for item in self._reader.connections if item.topic in topics]:
                for connection, time_ns, data in self._reader.messages(connections):
                    yield connection.topic, time_ns, data
        except Exception as error:
            self._record_error(error)

    def close(self) -> None:
        """Close the file, and delete any decompressed copy."""
        self._resources.close()
