"""The LZF decompressor, for binary_compressed PCD files."""

from __future__ import annotations

import numpy as np

from ...numeric.jit import kernel


@kernel
def decompress_lzf(compressed: np.ndarray, output: np.ndarray) -> bool:
    """Return whether the uint8 array `compressed` is valid and fills `output` exactly."""
    position = output_size = 0
    while position + 1 < len(compressed):
        control = int(compressed[position])
        if control < 32:  # a literal run
            source, start, length = compressed, position + 1, control + 1
            position = start + length
        else:  # a back-reference
            is_long = control >> 5 == 7
            length = (control >> 5) + 2 + (int(compressed[position + 1]) if is_long else 0)
            position += 3 if is_long else 2
            low_byte = int(compressed[min(position, len(compressed)) - 1])
            source, start = output, output_size - 1 - ((control & 31) << 8) - low_byte
        if position > len(compressed) or start < 0 or output_size + length > len(output):
            return False
        for offset in range(length):
            output[output_size + offset] = source[start + offset]
        output_size += length
    return output_size == len(output)


def compile_lzf() -> None:
    """Compile `decompress_lzf`."""
    decompress_lzf(np.zeros(0, np.uint8), np.zeros(0, np.uint8))
