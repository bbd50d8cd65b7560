"""Drawing in indexed color. A panel is a (rows, columns) uint8 image of palette indices.

One byte a pixel is six times faster to encode as PNG than RGB, and a third of the size to draw.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from .color_kernels import look_up_colors, pack_colors, quantize
from .palette import PALETTE

ValueRange = tuple[float, float]

# Palette layout: 0 is invalid, then the value scale, grays, fixed colors, and the part colors.
VALUE_LEVELS, GRAY_LEVELS = 127, 16
BLACK = 1 + VALUE_LEVELS
DARK_GRAY, GRAY, WHITE = BLACK + 2, BLACK + 6, BLACK + GRAY_LEVELS - 1
GREEN, RED, YELLOW = range(WHITE + 1, WHITE + 4)
FIRST_PART_COLOR = YELLOW + 1
PART_COLOR_COUNT = 256 - FIRST_PART_COLOR

_FIXED_COLORS = np.array(
    [
        *((17 * level,) * 3 for level in range(GRAY_LEVELS)),
        (60, 170, 90),
        (230, 50, 50),
        (255, 220, 0),
    ],
    np.uint8,
)
_GRAY_SCALE = np.linspace(0, 255, VALUE_LEVELS).round().astype(np.uint8)[:, None].repeat(3, 1)
_DEPTH_SCALE = cv2.applyColorMap(_GRAY_SCALE[:, :1].copy(), cv2.COLORMAP_TURBO)[::-1, 0, ::-1]
_TITLE_HEIGHT, _PANEL_GAP = 28, 4
_RANGE_SAMPLE_ROWS = 60


class IndexedImage(NamedTuple):
    """(rows, columns) uint8 indices into a (256, 3) uint8 RGB palette."""

    indices: np.ndarray
    palette: np.ndarray

    def to_bgr(self) -> np.ndarray:
        """(rows, columns, 3) uint8 in OpenCV's channel order."""
        return look_up_colors(self.indices, pack_colors(self.palette[:, ::-1]))


def build_palette(is_depth: bool, part_ids: np.ndarray | None = None) -> np.ndarray:
    """(256, 3) uint8 RGB. Depth runs from red (near) to blue; other values are gray."""
    palette = np.zeros((256, 3), np.uint8)
    palette[1:BLACK] = _DEPTH_SCALE if is_depth else _GRAY_SCALE
    palette[BLACK:FIRST_PART_COLOR] = _FIXED_COLORS
    if part_ids is not None:
        palette[FIRST_PART_COLOR:][: len(part_ids)] = PALETTE[part_ids[:PART_COLOR_COUNT]]
    return palette


def compute_value_range(image: np.ndarray, is_depth: bool) -> ValueRange:
    """The values at the two ends of the color scale. For depth, 1% at each end is clipped."""
    stride = max(1, len(image) // _RANGE_SAMPLE_ROWS)
    sample = image[::stride, ::stride].astype(np.float32)
    sample = np.sort(sample[np.isfinite(sample) & ((sample > 0) | (not is_depth))])
    clipped_count = len(sample) // 100 if is_depth else 0
    low, high = (sample[clipped_count], sample[-1 - clipped_count]) if sample.size else (1, 1)
    return float(low), float(high if high > low else low + 1)


def quantize_values(image: np.ndarray, value_range: ValueRange, is_depth: bool) -> np.ndarray:
    """A panel of the (rows, columns) `image`: 1 to VALUE_LEVELS, or 0 where it is invalid."""
    with np.errstate(over="ignore"):
        values = np.require(image, np.float32, ["C", "W"])
    panel = np.empty(image.shape, np.uint8)
    low, high = map(float, value_range)
    quantize(values.ravel(), low, high, VALUE_LEVELS, is_depth, panel.ravel())
    return panel


def colorize_values(image: np.ndarray, value_range: ValueRange, is_depth: bool) -> np.ndarray:
    """`quantize_values` as (rows, columns, 3) uint8 RGB."""
    return build_palette(is_depth)[quantize_values(image, value_range, is_depth)]


@lru_cache(maxsize=1024)
def _render_text(text: str, scale: float) -> np.ndarray:
    """(rows, columns) uint8 coverage, from 0 to 255."""
    (width, height), baseline = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    coverage = np.zeros((height + baseline + 2, width + 2), np.uint8)
    cv2.putText(
        coverage, text, (1, height + 1), cv2.FONT_HERSHEY_SIMPLEX, scale, (255,), 1, cv2.LINE_AA
    )
    return coverage


def draw_text(panel: np.ndarray, text: str, center: tuple[int, int], color: int) -> None:
    """Draw small text around the (column, row) `center`."""
    mask = _render_text(text, 0.45) > 96
    top, left = max(center[1] - len(mask) // 2, 0), max(center[0] - mask.shape[1] // 2, 0)
    region = panel[top : top + len(mask), left : left + mask.shape[1]]
    region[mask[: len(region), : region.shape[1]]] = color


@lru_cache(maxsize=256)
def _draw_title_bar(title: str, width: int) -> np.ndarray:
    bar = np.full((_TITLE_HEIGHT, width), DARK_GRAY, np.uint8)
    region = bar[5:, 7:]
    coverage = _render_text(title, 0.6)[: len(region), : region.shape[1]]
    region[: len(coverage), : coverage.shape[1]] += coverage // (256 // (WHITE - DARK_GRAY) + 1)
    return bar


def draw_montage(panels: Mapping[str, np.ndarray], column_count: int | None = None) -> np.ndarray:
    """A grid of titled panels of one shape, by default in one row. All are indexed, or all RGB."""
    rows, columns, *channels = next(iter(panels.values())).shape
    colors = build_palette(False) if channels else None
    column_count = column_count or len(panels)
    row_pitch, column_pitch = rows + _TITLE_HEIGHT, columns + _PANEL_GAP
    shape = (row_pitch * -(-len(panels) // column_count), column_pitch * column_count - _PANEL_GAP)
    background = DARK_GRAY if colors is None else colors[DARK_GRAY]
    montage = np.full((*shape, *channels), background, np.uint8)
    for index, (title, panel) in enumerate(panels.items()):
        row, column = divmod(index, column_count)
        cell = montage[row * row_pitch :, column * column_pitch :][:row_pitch, :columns]
        bar = _draw_title_bar(title, columns)
        cell[:_TITLE_HEIGHT] = bar if colors is None else colors[bar]
        cell[_TITLE_HEIGHT:] = panel
    return montage


def join_montages(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Two indexed montages of one height, side by side."""
    return np.hstack([left, np.full((len(left), _PANEL_GAP), DARK_GRAY, np.uint8), right])
