"""Items grouped by an integer key, as a counting sort."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .jit import inline_view, kernel


class Groups(NamedTuple):
    """Group m has the items `items[start[m]:start[m + 1]]`, in ascending order."""

    start: np.ndarray  # int32
    items: np.ndarray  # uint32


@kernel
def group_by_key(keys: np.ndarray, key_count: int) -> Groups:
    """Group the indices of int32 `keys`. A key is below `key_count`, or -1 for no group."""
    start = np.zeros(key_count + 2, np.int32)
    for key in keys:
        start[np.uint32(key + 2)] += key >= 0
    for key in range(key_count):
        start[key + 2] += start[key + 1]
    items = np.empty(len(keys), np.uint32)
    for item, key in enumerate(keys):
        if key >= 0:
            items[np.uint32(start[key + 1])] = item
            start[key + 1] += 1
    return Groups(start, items)


@inline_view
def get_group(groups: Groups, key: int) -> np.ndarray:
    """The items of one group."""
    return groups.items[groups.start[key] : groups.start[key + 1]]
