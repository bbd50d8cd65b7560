"""Images and text that show a result to people."""

from .canvas import colorize_values, compute_value_range, draw_montage
from .overview import draw_overview
from .palette import PACKED_PALETTE, PALETTE, colorize
from .part_table import format_part_table
from .png import encode_png, save_png

__all__ = [
    "PACKED_PALETTE",
    "PALETTE",
    "colorize",
    "colorize_values",
    "compute_value_range",
    "draw_montage",
    "draw_overview",
    "encode_png",
    "format_part_table",
    "save_png",
]
