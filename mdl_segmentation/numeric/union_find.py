"""Disjoint sets as a forest of parent indices."""

from __future__ import annotations

import numpy as np

from .jit import inline


@inline
def find_root(parents: np.ndarray, item: int) -> int:
    """The root of `item`. Shortens the path to it in `parents`, an int32 array."""
    parent = parents[np.uint32(item)]
    while parents[np.uint32(parent)] != parent:
        parents[np.uint32(item)] = parents[np.uint32(parent)]
        item, parent = parent, parents[np.uint32(parent)]
    return parent
