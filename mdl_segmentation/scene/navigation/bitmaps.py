"""Masks with one bit per pixel, so that kernels process the WIDTH pixels of a word at once.

A bitmap is (rows, words) uint16. Bit b of word w is the pixel in column `WIDTH * w + b`, and the
bits past the last column are 0. A stack of bitmaps has a leading axis of layers.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...numeric.jit import inline, kernel_no_alloc
from ...numeric.simd import WIDTH, broadcast, from_bitmask, store, where


def count_words(column_count: int) -> int:
    """Return the number of words in a row of a bitmap."""
    return -(-column_count // WIDTH)


def pack_mask(mask: np.ndarray) -> np.ndarray:
    """Return the bitmap of a (rows, columns) bool image."""
    octets = np.packbits(mask, axis=1, bitorder="little")
    return np.pad(octets, ((0, 0), (0, octets.shape[1] % 2))).copy("C").view(np.uint16)


def unpack_mask(bitmap: np.ndarray, column_count: int) -> np.ndarray:
    """Return the (rows, `column_count`) bool image of a bitmap."""
    image = np.empty((len(bitmap), WIDTH * bitmap.shape[1]), np.uint8)
    _expand_bits(bitmap, image)
    return np.ascontiguousarray(image[:, :column_count]).view(bool)


@kernel_no_alloc
def _expand_bits(bitmap: np.ndarray, image: np.ndarray) -> None:
    """Four times as fast as `np.unpackbits`."""
    for row in range(len(bitmap)):
        for word in range(bitmap.shape[1]):
            lanes = where(from_bitmask(bitmap[row, word]), broadcast(np.uint8(1)), 0)
            store(image, row, WIDTH * word, lanes)


def pad_to_word(image: np.ndarray, value: float) -> np.ndarray:
    """Return a (rows, columns) `image` with columns of `value` appended, if it is below WIDTH."""
    missing_count = WIDTH - image.shape[1]
    if missing_count <= 0:
        return image
    return np.pad(image, ((0, 0), (0, missing_count)), constant_values=value)


@inline
def clamp_vector(left: int, column_count: int) -> int:
    """Return the column nearest to `left` at which a whole SIMD vector fits in a row."""
    return min(left, column_count - WIDTH)


@inline
def get_word(stack: np.ndarray, layer: int, row: Any, word: Any) -> Any:
    """Return a word of a stack of bitmaps as an int64."""
    return np.int64(stack[layer, np.uint64(row), np.uint64(word)])


@inline
def get_column_bits(word: int, start: int, stop: int) -> int:
    """Return the bits of the columns from `start` to before `stop`, which overlap the `word`."""
    left = WIDTH * word
    return (1 << min(stop - left, WIDTH)) - (1 << max(start - left, 0))
