"""Little-endian CDR, the wire format of ROS 2, for the messages that have many nested ones.

rclpy and rosbags need a Python object for each nested message, which is over five times as slow.
"""

from __future__ import annotations

import struct
from functools import lru_cache
from typing import Any

import numpy as np

_ENCAPSULATION = b"\x00\x01\x00\x00"


@lru_cache(maxsize=256)
def _compile_layout(layout: str, offset: int) -> struct.Struct:
    """`layout` with the padding that aligns each value to its size, from `offset` modulo 8."""
    padded = "<" + "x" * offset
    for item in layout.split():
        padded += "x" * (-struct.calcsize(padded) % struct.calcsize(f"<{item[-1]}")) + item
    return struct.Struct("<" + padded[1 + offset :])


class CdrWriter:
    """Appends the fields of one message in order."""

    def __init__(self) -> None:
        self.data = bytearray()

    def write(self, layout: str, *values: Any) -> None:
        """Append `values`. `layout` is a struct format, with spaces between its items."""
        self.data += _compile_layout(layout, len(self.data) % 8).pack(*values)

    def write_string(self, text: str) -> None:
        """Append a string."""
        encoded = text.encode()
        self.write("I", len(encoded) + 1)
        self.data += encoded + b"\0"

    def write_sequence(self, rows: np.ndarray | None, dtype: str) -> None:
        """Append a sequence of structs, each of which is a row of `dtype` values. None is empty."""
        self.write("I", 0 if rows is None else len(rows))
        if rows is not None and len(rows):
            values = np.asarray(rows, dtype)
            self.data += bytes(-len(self.data) % values.itemsize) + values.tobytes()

    def write_header(self, stamp: Any, frame_id: str) -> None:
        """Append a std_msgs/Header. `stamp` is a builtin_interfaces/Time."""
        self.write("i I", stamp.sec, stamp.nanosec)
        self.write_string(frame_id)

    def to_bytes(self) -> bytes:
        """Return the serialized message."""
        return _ENCAPSULATION + self.data
