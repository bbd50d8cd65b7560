"""The interface between each mode and `Result`."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np


class Bits(NamedTuple):
    """The code length of the raw image, and the three terms of the description length."""

    raw: float
    models: float
    borders: float
    residuals: float  # unexplained pixels included, at their raw cost

    @property
    def total(self) -> float:
        """The description length."""
        return self.models + self.borders + self.residuals


class Description(Protocol):
    """An image described by parts. `Result` calls the methods lazily."""

    @property
    def labels(self) -> np.ndarray:
        """(rows, columns) uint16 part ids."""

    @property
    def parts(self) -> np.ndarray:
        """The table, of dtype PART."""

    def reconstruction(self) -> np.ndarray:
        """(rows, columns) float32: the image that the parts generate."""

    def bits(self) -> Bits:
        """The description length."""
