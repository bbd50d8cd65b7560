"""Readers of truncated or unclosed bag files, which rosbags rejects for lack of an index.

Each reader scans its file from the start, and raises at the first invalid record.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from rosbags.rosbag1.reader import Header, RecordType, decompressors, normalize, read_bytes
from rosbags.rosbag1.reader import read_uint32 as read_length
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.typesys.msg import normalize_msgtype

RawMessage = tuple[str, int, bytes]  # topic, recording time in nanoseconds, serialized data


class TruncatedMcapReader:
    """An MCAP file without its summary."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._reader = McapReader(path)
        self._reader.data_start, self._reader.data_end = len(b"\x89MCAP0\r\n"), path.stat().st_size
        with path.open("rb") as self._reader.bio, suppress(Exception):
            self._reader.meta_scan()
        self.types = {item.topic: item.msgtype for item in self._reader.connections}

    def read_messages(self, topics: Collection[str]) -> Iterator[RawMessage]:
        """The messages of `topics`, in the file's order."""
        connections = [item for item in self._reader.connections if item.topic in topics]
        with self._path.open("rb") as self._reader.bio:
            for connection, time, data in self._reader.messages_scan(connections):
                yield connection.topic, time, data


class TruncatedSqliteReader:
    """A database that lacks its last pages, or whose last writes are still in its log."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.types = dict(self._query("SELECT name, type FROM topics"))

    def _query(self, query: str, *values: str) -> Iterator[tuple]:
        uri = f"{self._path.absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, check_same_thread=False)) as db:
            db.execute("PRAGMA writable_schema = ON")  # allows reading a truncated file
            yield from db.execute(query, values)

    def read_messages(self, topics: Collection[str]) -> Iterator[RawMessage]:
        """The messages of `topics`, in the file's order."""
        return self._query(
            "SELECT name, timestamp, data FROM messages CROSS JOIN topics ON topics.id = topic_id "
            f"WHERE name IN ({','.join('?' * len(topics))}) ORDER BY messages.id",
            *topics,
        )


class TruncatedRos1Reader:
    """A ROS 1 bag without its index."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.types: dict[str, str] = {}
        with suppress(Exception):
            next(self.read_messages(()), None)

    def read_messages(self, topics: Collection[str]) -> Iterator[RawMessage]:
        """The messages of `topics`, in the file's order."""
        names = {}
        with self._path.open("rb") as file:
            file.seek(len(b"#ROSBAG V2.0\n"))
            for header, data in _iterate_records(file, self._path.stat().st_size):
                if header.get_uint8("op") == RecordType.CONNECTION:
                    name = names[header["conn"]] = normalize(header.get_string("topic"))
                    fields = Header.read(BytesIO(len(data).to_bytes(4, "little") + data))
                    self.types[name] = normalize_msgtype(fields.get_string("type"))
                elif (
                    header.get_uint8("op") == RecordType.MSGDATA and names[header["conn"]] in topics
                ):
                    yield names[header["conn"]], header.get_time("time"), data


def _iterate_records(file: BinaryIO, end: int) -> Iterator[tuple[Header, bytes]]:
    """The records of a ROS 1 bag, those inside its chunks included."""
    while file.tell() < end:
        header = Header.read(file)
        data = read_bytes(file, read_length(file))
        if header.get_uint8("op") == RecordType.CHUNK:
            data = decompressors[header.get_string("compression")](data)
            yield from _iterate_records(BytesIO(data), len(data))
        else:
            yield header, data
