"""Conversion of intensity images to the core's units: values 1 to 2, coordinates 0 to 1."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..camera import Camera
from .statistics.tiles import InputScaling


class IntensityRange(NamedTuple):
    """An intensity is `low + span * (w - 1)`."""

    low: float
    span: float
    quantization_step: float  # 1 for an integer image, else 0

    @classmethod
    def from_image(cls, image: np.ndarray) -> IntensityRange:
        """Return the range of the finite values of `image`."""
        is_integer = image.dtype.kind != "f"
        values = image if is_integer else image[np.isfinite(image)]
        low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
        return cls(low, (high - low) or 1.0, float(is_integer and image.dtype.kind != "b"))

    @property
    def input_scaling(self) -> InputScaling:
        """The scaling and valid range of a normalized image."""
        return InputScaling(0.5, 2.5, 1.0, self.quantization_step / self.span, False)

    def normalize(self, image: np.ndarray) -> np.ndarray:
        """Return the w of each pixel, as float32 or float64."""
        dtype = np.result_type(image.dtype, np.float32)
        with np.errstate(all="ignore"):
            return np.subtract(image, self.low, dtype=dtype) / self.span + 1


def create_unit_camera(shape: tuple[int, ...]) -> Camera:
    """Return the camera whose rays are columns and rows divided by the longer side."""
    side = max(*shape, 1)
    return Camera(side, side, 0, 0)


def convert_to_image_units(parts: np.ndarray, side: float, intensity_range: IntensityRange) -> None:
    """Convert a part table in place from the core's units to columns, rows and intensities."""
    for name in ("x", "y", "box_x", "box_y", "box_length", "box_width"):
        parts[name] *= side
    parts["area"] *= side**2
    for name in ("z", "box_z", "c0"):
        parts[name] = intensity_range.low + intensity_range.span * (parts[name] - 1.0)
    for name, power in (
        ("rms", 0),
        ("box_height", 0),
        ("c1", 1),
        ("c2", 1),
        ("c3", 2),
        ("c4", 2),
        ("c5", 2),
    ):
        parts[name] *= intensity_range.span / side**power
