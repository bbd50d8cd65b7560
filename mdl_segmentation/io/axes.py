"""Between the optical axes of a `Result` and the axes and pixel order of the input."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

# By name, the directions of the optical x (right), y (down) and z (forward) in the input's frame.
_OPTICAL_AXES = {
    "optical": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "x_forward": ((0, -1, 0), (0, 0, -1), (1, 0, 0)),
    "y_forward": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "negative_z_forward": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
    "negative_x_forward": ((0, 1, 0), (0, 0, -1), (-1, 0, 0)),
    "negative_y_forward": ((-1, 0, 0), (0, 0, -1), (0, -1, 0)),
}
_ROTATIONS = {name: np.array(axes, float).T for name, axes in _OPTICAL_AXES.items()}
AXES_NAMES = tuple(_ROTATIONS)
OPTICAL_TO_BODY = _ROTATIONS["x_forward"]  # REP 103: x forward, y left, z up


class Axes(NamedTuple):
    """The input frame's axes, and the steps that reorder its pixels into an upright image."""

    name: str = "optical"
    has_swapped_sides: bool = False  # the message's width is really its height
    is_transposed: bool = False
    row_step: int = 1
    column_step: int = 1

    @property
    def rotation(self) -> np.ndarray:
        """(3, 3): from the optical frame to the input's frame."""
        return _ROTATIONS[self.name]

    def to_image_order(self, array: np.ndarray) -> np.ndarray:
        """An image in the input's order, with its rows going down and columns going right."""
        array = _swap_sides(array) if self.has_swapped_sides else array
        array = array.swapaxes(0, 1) if self.is_transposed else array
        return array[:: self.row_step, :: self.column_step]

    def to_input_order(self, image: np.ndarray) -> np.ndarray:
        """The inverse of `to_image_order`."""
        array = image[:: self.row_step, :: self.column_step]
        array = array.swapaxes(0, 1) if self.is_transposed else array
        return _swap_sides(array) if self.has_swapped_sides else array


def _swap_sides(array: np.ndarray) -> np.ndarray:
    return array.reshape(array.shape[1], array.shape[0], *array.shape[2:])
