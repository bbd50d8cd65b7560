"""The per-pixel loops of drawing."""

from __future__ import annotations

import numpy as np

from ..numeric.jit import kernel_no_alloc


@kernel_no_alloc
def _write_colors(indices: np.ndarray, colors: np.ndarray, output: np.ndarray) -> None:
    """Pack the colors of each 4 pixels into 3 uint32 words of `output`."""
    for group in range(len(indices) // 4):
        first, second = colors[indices[4 * group]], colors[indices[4 * group + 1]]
        third, fourth = colors[indices[4 * group + 2]], colors[indices[4 * group + 3]]
        output[3 * group] = first | second << 24
        output[3 * group + 1] = second >> 8 | third << 16
        output[3 * group + 2] = third >> 16 | fourth << 8


def pack_colors(palette: np.ndarray) -> np.ndarray:
    """(count,) uint32 words of a (count, 3) uint8 palette, with the first channel lowest."""
    colors = np.zeros((len(palette), 4), np.uint8)
    colors[:, :3] = palette
    return colors.view("<u4").ravel()


def look_up_colors(indices: np.ndarray, colors: np.ndarray) -> np.ndarray:
    """(rows, columns, 3) uint8 `palette[indices]`, for `colors = pack_colors(palette)`.

    Args:
        indices: (rows, columns) uint8 or uint16. `colors` has an entry for each value of that type.
    """
    flat_indices = np.require(indices, requirements=["C", "W"]).ravel()
    if remainder := -indices.size % 4:
        flat_indices = np.pad(flat_indices, (0, remainder))
    output = np.empty(len(flat_indices) // 4 * 3, "<u4")
    _write_colors(flat_indices, colors, output)
    return output.view(np.uint8)[: 3 * indices.size].reshape(*indices.shape, 3)


@kernel_no_alloc
def quantize(
    values: np.ndarray,
    low: float,
    high: float,
    level_count: int,
    is_depth: bool,
    output: np.ndarray,
) -> None:
    """Write a level from 1 to `level_count` for each float32 value, or 0 if it is invalid.

    Args:
        low, high: The values of the first and last level. For depth, levels are uniform in its
            inverse, so that far pixels do not flatten near ones.
        output: uint8, flat like `values`.
    """
    start = np.float32(1 / low if is_depth else low)
    last = np.float32(level_count - 1)
    scale = np.float32(last / ((1 / high if is_depth else high) - start))
    minimum = np.float32(0 if is_depth else -np.inf)
    for index in range(len(values)):
        value = values[index]
        level = ((np.float32(1) / value if is_depth else value) - start) * scale
        level = min(level, last) if level > 0 else np.float32(0)
        is_valid = (value > minimum) & (value < np.float32(np.inf))
        output[index] = np.int32(level) + 1 if is_valid else 0


def compile_color_kernels() -> None:
    """Compile this module's kernels for the types that drawing uses."""
    for dtype in (np.uint8, np.uint16):
        look_up_colors(np.zeros((2, 2), dtype), np.zeros(1, "<u4"))
    quantize(np.zeros(1, np.float32), 0.0, 1.0, 1, False, np.zeros(1, np.uint8))
