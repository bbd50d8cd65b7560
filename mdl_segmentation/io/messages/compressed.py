"""sensor_msgs/CompressedImage, of the `compressed` and `compressedDepth` transports.

compressedDepth is an int32 and two float32, A and B, then a 16-bit PNG or RVL. It stores 16-bit
depth as it is, and leaves A and B uninitialized. Of 32-bit depth z it stores trunc(A / z + B).
"""

from __future__ import annotations

import io
import math
import struct
from functools import lru_cache
from typing import Any

import numpy as np

from ..errors import MessageError
from .image_codec import open_image, read_image_pixels

_DEPTH_HEADER = struct.Struct("<iff")
_DEPTH_ENCODINGS = ("16UC1", "mono16", "32FC1")


@lru_cache(maxsize=1)
def _build_depth_table(a: float, b: float) -> np.ndarray:
    """(65536,) float32 meters for each code; NaN for the codes of invalid pixels."""
    if not (0 < a < math.inf and math.isfinite(b)):
        raise MessageError(f"the compressedDepth header is corrupt: A is {a:g} and B is {b:g}")
    inverse = np.arange(2**16) - b
    with np.errstate(all="ignore"):
        meters = np.where(inverse > 0, a / inverse, np.nan).astype(np.float32)
    # The encoder casts the codes of 0 and -Inf out of range. On x86, -Inf becomes B wrapped to 16
    # bits. On ARM the cast saturates, so 0 becomes 65535. Both would decode as near surfaces.
    meters[[0, math.trunc(b) % 2**16, 2**16 - 1]] = np.nan
    return meters


def _decode_depth(data: memoryview, encoding: str, codec: str) -> np.ndarray:
    if encoding not in _DEPTH_ENCODINGS:
        raise MessageError(f"compressedDepth holds 16UC1, mono16 or 32FC1, not {encoding!r}")
    if len(data) < _DEPTH_HEADER.size:
        raise MessageError(f"{len(data)} bytes are too few for a compressedDepth header")
    if codec == "rvl":
        from .rvl import decode_rvl  # loads Numba

        codes = decode_rvl(data[_DEPTH_HEADER.size :])
    elif codec in ("png", ""):
        with open_image(io.BytesIO(data[_DEPTH_HEADER.size :]), ["PNG"]) as image:
            codes, stored_encoding = read_image_pixels(image)
        if stored_encoding != "mono16":
            raise MessageError(f"a compressedDepth PNG must be 16-bit gray, not {stored_encoding}")
    else:
        raise MessageError(f"compressedDepth is png or rvl, not {codec!r}")
    if encoding != "32FC1":
        return codes
    return _build_depth_table(*_DEPTH_HEADER.unpack_from(data)[1:]).take(codes)


def is_jpeg(message: Any) -> bool:
    """Whether a CompressedImage holds a JPEG, whatever its `format` says."""
    return bytes(message.data[:2]) == b"\xff\xd8"


def decompress_image(message: Any) -> tuple[np.ndarray, str]:
    """The pixels of a CompressedImage, and their ROS encoding."""
    encoding, _, transport = (word.strip() for word in message.format.partition(";"))
    data = memoryview(message.data)
    lacks_transport = (
        encoding in _DEPTH_ENCODINGS and not transport and bytes(data[:4]) != b"\x89PNG"
    )
    if transport.startswith("compressedDepth") or lacks_transport:
        codec = transport.removeprefix("compressedDepth").strip()
        return _decode_depth(data, encoding, codec), encoding
    with open_image(io.BytesIO(data), ["PNG", "JPEG"]) as image:
        pixels, stored_encoding = read_image_pixels(image)
    return pixels, encoding if encoding.startswith(
        "bayer"
    ) and pixels.ndim == 2 else stored_encoding
