"""RVL, the run-length and variable-length code of compressedDepth.

The code is 32-bit words, read as nibbles from the top. A nibble holds three bits of a number,
lowest first, and its top bit says that more follow. The numbers are, repeatedly: a count of
zeros, a count of nonzero pixels, and the zigzag difference of each from the previous nonzero pixel.
"""

from __future__ import annotations

import struct

import numpy as np

from ...numeric.jit import inline, kernel_no_alloc
from ..errors import MessageError, check_claimed_size

_SIZE = struct.Struct("<II")


@inline
def _read_nibble(words: np.ndarray, position: int) -> int:
    return int(np.int64(words[np.uint64(position >> 3)]) >> (28 - 4 * (position & 7)))


@inline
def _read_varint(words: np.ndarray, position: int) -> tuple[int, int]:
    """The number at nibble `position`, or -1 if there is none, and the position after it."""
    value = shift = 0
    while position < 8 * len(words) and shift < 33:
        nibble = _read_nibble(words, position)
        value |= (nibble & 7) << shift
        position += 1
        if not nibble & 8:
            return value, position
        shift += 3
    return -1, position


@kernel_no_alloc
def _decode_pixels(pixels: np.ndarray, words: np.ndarray) -> bool:
    """Decode into zeroed `pixels`; False if the code ends early or runs past them."""
    position = pixel_index = value = 0
    while pixel_index < len(pixels):
        zero_count, position = _read_varint(words, position)
        nonzero_count, position = _read_varint(words, position)
        end = pixel_index + zero_count + nonzero_count
        if zero_count < 0 or nonzero_count < 0 or end > len(pixels):
            return False
        pixel_index, zigzag, shift = pixel_index + zero_count, 0, 0
        # One nibble per iteration, with masks for branches: a number's length is unpredictable.
        while pixel_index < end:
            if position == 8 * len(words):
                return False
            nibble = _read_nibble(words, position)
            continuation_mask = -(nibble >> 3 & 1)
            zigzag |= (nibble & 7) << (shift & 63)
            value += ((zigzag >> 1) ^ -(zigzag & 1)) & ~continuation_mask
            pixels[np.uint64(pixel_index)] = value & 0xFFFF
            position, pixel_index = position + 1, pixel_index + 1 + continuation_mask
            zigzag, shift = zigzag & continuation_mask, (shift + 3) & continuation_mask
    return True


def decode_rvl(data: memoryview) -> np.ndarray:
    """(rows, columns) uint16 from the columns and the rows, as uint32, and the code."""
    if len(data) < _SIZE.size:
        raise MessageError("the RVL data ends before its size")
    columns, rows = _SIZE.unpack_from(data)
    check_claimed_size(rows, columns)
    code = data[_SIZE.size :]
    pixels = np.zeros(rows * columns, np.uint16)
    if not _decode_pixels(pixels, np.frombuffer(code[: len(code) // 4 * 4], "<u4").copy()):
        raise MessageError(f"the RVL data is truncated or corrupt: it is not {columns}x{rows}")
    return pixels.reshape(rows, columns)


def compile_rvl() -> None:
    """Compile the decoder now, so that the first frame does not wait for it."""
    _decode_pixels(np.zeros(0, np.uint16), np.zeros(0, np.uint32))
