"""rosbags' writers with commits, so that a failed write loses one frame, not the bag."""

from __future__ import annotations

import sqlite3
import struct
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from lz4.frame import LZ4FrameCompressor
from rosbags.interfaces import Connection
from rosbags.rosbag2 import CompressionMode, StoragePlugin, Writer
from rosbags.rosbag2.storage_mcap import McapWriter, PendingChunk
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Writer

from .decompression import zstd

Buffer = bytes | memoryview

WRITE_ERRORS = (OSError, sqlite3.Error)

_MESSAGE_OPCODE = 5
_RECORD_HEADER = struct.Struct("<BQ")  # opcode, length
_MESSAGE_HEADER = struct.Struct("<HIQQ")  # channel, sequence, log time, publish time
_MAX_CHUNK_BYTES = 2**20


def estimate_index_bytes(frame_count: int) -> int:
    """An upper bound on the bytes that closing a bag writes."""
    return 2**16 + 256 * frame_count


class _BufferList(list[Buffer]):
    """Replaces a chunk's BytesIO. It keeps references, since a copy would hold the GIL."""

    _size = 0

    def write(self, data: Buffer) -> None:
        self.append(data)
        self._size += len(data)

    def tell(self) -> int:
        return self._size

    def getvalue(self) -> _BufferList:
        return self


def _create_chunk() -> PendingChunk:
    return PendingChunk(2**63 - 1, 0, cast(Any, _BufferList()), defaultdict(list))


class _McapStorage(McapWriter):
    """With zstd: compressing labels, by about 100 times, is faster than writing them raw.

    A chunk with a message on one of `lz4_topics` has LZ4 instead.
    """

    def __init__(self, directory: Path, lz4_topics: Collection[str]) -> None:
        super().__init__(directory, CompressionMode.STORAGE)
        self._zstd, self._lz4_topics = zstd.ZstdCompressor(level=1), lz4_topics
        self.compressor, self.chunk = self._compress, _create_chunk()
        self.bio.flush()
        self._committed = (self.bio.tell(), 0, self.message_end_time, dict(self.channel_stats))

    def _compress(self, buffers: Any) -> bytes:
        if self.compression == "lz4":
            lz4 = LZ4FrameCompressor()
            return b"".join([lz4.begin(buffers.tell()), *map(lz4.compress, buffers), lz4.flush()])
        self._zstd.set_pledged_input_size(buffers.tell())
        return b"".join([*map(self._zstd.compress, buffers), self._zstd.flush()])

    def write(self, connection: Connection, timestamp: int, data: Any) -> None:
        """As the base method, for a sequence of buffers, none of which is copied."""
        chunk = self.chunk
        for time_range in (self, chunk):
            time_range.message_start_time = min(timestamp, time_range.message_start_time)
            time_range.message_end_time = max(timestamp, time_range.message_end_time)
        self.channel_stats[connection.id] += 1
        chunk.msgs[connection.id].append((timestamp, chunk.bio.tell()))
        header = _MESSAGE_HEADER.pack(connection.id, 0, timestamp, timestamp)
        record_header = _RECORD_HEADER.pack(_MESSAGE_OPCODE, len(header) + sum(map(len, data)))
        if connection.topic in self._lz4_topics:
            self.compression = "lz4"
        for buffer in (record_header + header, *data):
            chunk.bio.write(buffer)
        if chunk.bio.tell() > _MAX_CHUNK_BYTES:
            self.close_chunk()

    def close_chunk(self) -> None:
        """Write schemas and channels without messages outside of any chunk.

        The base method would give that chunk a start time of 2**63 - 1, which breaks readers.
        """
        if self.chunk.msgs:
            super().close_chunk()
        else:
            self.bio.writelines(self.chunk.bio)
        self.chunk, self.compression = _create_chunk(), "zstd"

    def commit(self) -> None:
        if self.chunk.bio.tell():
            self.close_chunk()
        end = self.bio.tell()
        self.bio.flush()
        self.bio.truncate(
            end + estimate_index_bytes(len(self.chunks))
        )  # raises at a file size limit
        self.bio.truncate(end)
        self._committed = (end, len(self.chunks), self.message_end_time, dict(self.channel_stats))

    def roll_back(self) -> None:
        end, chunks, self.message_end_time, counts = self._committed
        self.channel_stats = {channel: counts.get(channel, 0) for channel in self.channel_stats}
        del self.chunks[chunks:]
        self.message_start_time = min(self.message_start_time, self.message_end_time)
        self.chunk = _create_chunk()
        with suppress(OSError):  # its buffer may hold what could not be written
            self.bio.close()
        self.bio = self.path.open("r+b")  # type: ignore[assignment]
        self.bio.truncate(self.bio.seek(end))


class _SqliteStorage(Sqlite3Writer):
    def __init__(self, directory: Path) -> None:
        # The base constructor treats the path as a URI, and so truncates it at ? or #.
        self.path = directory / f"{directory.name}.db3"
        self.conn = sqlite3.connect(self.path, check_same_thread=False)
        self.conn.executescript("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF;")
        self.conn.executescript(self.SQLITE_SCHEMA)
        self.cursor = self.conn.cursor()

    def write(self, connection: Connection, timestamp: int, data: Any) -> None:
        super().write(connection, timestamp, b"".join(data))

    def commit(self) -> None:
        self.conn.commit()

    def roll_back(self) -> None:
        self.conn.rollback()


class CommittingWriter(Writer):
    """Writes a bag into an existing directory. `close` keeps what was committed."""

    def __init__(self, directory: Path, humble: bool, lz4_topics: Collection[str]) -> None:
        plugin = StoragePlugin.SQLITE3 if humble else StoragePlugin.MCAP
        metadata_path = directory / "metadata.yaml"
        super().__init__(metadata_path, version=8 if humble else 9, storage_plugin=plugin)
        self.path, self.metapath = directory, metadata_path
        self.storage = self._file = (
            _SqliteStorage(directory) if humble else _McapStorage(directory, lz4_topics)
        )
        self._committed = (dict(self.counts), self.max_timestamp)

    def write_buffers(self, connection: Connection, time_ns: int, buffers: list[Buffer]) -> None:
        """Write the concatenation of `buffers` as a message. They must not change afterwards."""
        self.write(connection, time_ns, cast(Any, buffers))

    def commit(self) -> None:
        """Flush the messages written so far to the file."""
        self._file.commit()
        self._committed = (dict(self.counts), self.max_timestamp)

    def close(self) -> None:
        """Drop what was not committed, and write the index and metadata.yaml."""
        counts, self.max_timestamp = self._committed
        self.counts = {channel: counts.get(channel, 0) for channel in self.counts}
        self._file.roll_back()
        super().close()
