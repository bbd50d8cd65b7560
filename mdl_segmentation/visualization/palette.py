"""The color of each part id and object id."""

from __future__ import annotations

import cv2
import numpy as np

from .color_kernels import look_up_colors, pack_colors


def _build_palette() -> np.ndarray:
    """Hues are a golden angle apart, so that consecutive ids look different."""
    ids = np.arange(2**16)
    hue = ids * 137.50776 % 360
    saturation = np.array([0.85, 0.5, 0.7])[ids % 3]
    value = np.array([1.0, 0.95, 0.72, 0.85])[ids % 4]
    hsv = np.stack([hue, saturation, value], -1).astype(np.float32)
    rgb = np.rint(cv2.cvtColor(hsv[None], cv2.COLOR_HSV2RGB)[0] * 255).astype(np.uint8)
    rgb[0] = 0
    return rgb


PALETTE = _build_palette()  # (65536, 3) uint8 RGB; id 0 is black
# 0x00RRGGBB, as in a point cloud's `rgb` field. One word is faster to look up than three bytes.
PACKED_PALETTE = PALETTE @ np.array([1 << 16, 1 << 8, 1], "<u4")
_RGB_COLORS = pack_colors(PALETTE)


def colorize(labels: np.ndarray) -> np.ndarray:
    """(rows, columns, 3) uint8 RGB image of a (rows, columns) uint16 image of ids."""
    return look_up_colors(labels.astype(np.uint16, copy=False), _RGB_COLORS)
