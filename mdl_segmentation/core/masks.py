"""The parts' masks by id, computed on access."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

import numpy as np


class Masks(Mapping[int, np.ndarray]):
    """Maps a part id to its (rows, columns) bool mask: `labels == id`, or `layer_mask(id)`."""

    def __init__(
        self, labels: np.ndarray, parts: np.ndarray, layer_mask: Callable[[int], np.ndarray] | None
    ) -> None:
        self._labels, self._layer_mask = labels, layer_mask
        self._is_layer = dict(zip(parts["id"].tolist(), parts["overlap"] != 0))

    def __getitem__(self, part_id: int) -> np.ndarray:
        if self._is_layer[part_id] and self._layer_mask:
            return self._layer_mask(int(part_id))
        return self._labels == part_id

    def __iter__(self) -> Iterator[int]:
        return iter(self._is_layer)

    def __len__(self) -> int:
        return len(self._is_layer)
