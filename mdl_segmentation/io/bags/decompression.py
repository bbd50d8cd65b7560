"""Decompression of a bag's chunks and messages, up to a size limit."""

from __future__ import annotations

import sys
from bz2 import BZ2Decompressor
from collections.abc import Callable
from typing import Any

from lz4.frame import LZ4FrameDecompressor
from rosbags.rosbag1 import reader as ros1_reader
from rosbags.rosbag2 import storage_mcap

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["ZSTD_MAGIC", "decompress_zstd", "limit_chunk_size", "zstd"]

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MAX_DECOMPRESSED_BYTES = 2**29  # a colored 4K cloud has half as many
_BLOCK_BYTES = 2**22


def _check_size(byte_count: int) -> None:
    if byte_count > MAX_DECOMPRESSED_BYTES:
        raise ValueError(f"it decompresses to over the limit of {MAX_DECOMPRESSED_BYTES >> 20} MiB")


def _decompress(create_decompressor: Callable[[], Any], data: bytes) -> bytes:
    """Decompress all concatenated frames in `data`."""
    blocks, byte_count = [], 0
    while data:
        decompressor = create_decompressor()
        while not decompressor.eof:
            if not data and decompressor.needs_input:
                raise ValueError("the compressed data is truncated")
            blocks.append(decompressor.decompress(data, _BLOCK_BYTES))
            data, byte_count = b"", byte_count + len(blocks[-1])
            _check_size(byte_count)
        data = decompressor.unused_data
    return b"".join(blocks)


def decompress_zstd(data: bytes) -> bytes:
    """Raises a ValueError past the size limit, at once if the frame's header states its size."""
    _check_size(zstd.get_frame_info(data).decompressed_size or 0)
    return _decompress(zstd.ZstdDecompressor, data)


def limit_chunk_size() -> None:
    """Replace rosbags' chunk decompressors, which have no limit."""
    storage_mcap.DECOMPRESSORS.update(
        zstd=lambda data, _: decompress_zstd(data),
        lz4=lambda data, _: _decompress(LZ4FrameDecompressor, data),
    )
    ros1_reader.decompressors.update(
        bz2=lambda data: _decompress(BZ2Decompressor, data),
        lz4=lambda data: _decompress(LZ4FrameDecompressor, data),
    )
