"""sensor_msgs/Image as an array, viewed with NumPy alone."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from ..errors import MessageError, check_claimed_size

_DTYPES = {"8U": "u1", "8S": "i1", "16U": "u2", "16S": "i2", "32S": "i4", "32F": "f4", "64F": "f8"}
_PACKED_YUV = ("yuv422", "uyvy", "yuv422_yuy2", "yuyv")
_PLANAR_YUV = ("nv12", "nv21", "nv24")  # the brightness comes first, as a plane of its own


def _parse_encoding(encoding: str) -> tuple[str, int]:
    """The dtype code and the channel count of a pixel."""
    if match := re.fullmatch(rf"({'|'.join(_DTYPES)})C([1-4]?)", encoding):
        return _DTYPES[match[1]], int(match[2] or 1)
    if match := re.fullmatch(r"(mono|bayer_(?:rggb|bggr|gbrg|grbg)|(rgba?|bgra?))(8|16)", encoding):
        return _DTYPES[match[3] + "U"], len(match[2]) if match[2] else 1
    if encoding in _PACKED_YUV + _PLANAR_YUV:
        return "u1", 2 if encoding in _PACKED_YUV else 1
    raise MessageError(f"the encoding {encoding!r} is not one that sensor_msgs defines")


def read_pixels(message: Any) -> np.ndarray:
    """(rows, columns) or (rows, columns, channels) in native byte order; may view `msg.data`."""
    check_claimed_size(message.height, message.width)
    dtype_code, channels = _parse_encoding(message.encoding)
    dtype = np.dtype((">" if message.is_bigendian else "<") + dtype_code)
    pixel_bytes = channels * dtype.itemsize
    if message.step < message.width * pixel_bytes:
        raise MessageError(
            f"a step of {message.step} bytes is too short for {message.width} pixels of "
            f"{message.encoding}"
        )
    expected_size = message.step * message.height
    if len(message.data) < expected_size or (
        len(message.data) > expected_size and message.encoding not in _PLANAR_YUV
    ):
        raise MessageError(
            f"the image holds {len(message.data)} bytes, not the {expected_size} of "
            f"{message.height} rows with a step of {message.step}"
        )
    shape, strides = (
        (message.height, message.width, channels),
        (message.step, pixel_bytes, dtype.itemsize),
    )
    view = np.ndarray(shape, dtype, message.data, strides=strides)
    return np.require(view[..., 0] if channels == 1 else view, np.dtype(dtype_code), ["C", "A"])
