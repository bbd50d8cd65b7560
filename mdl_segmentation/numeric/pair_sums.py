"""A sparse table of sums, keyed by pairs of indices."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .jit import inline, kernel


class PairSums(NamedTuple):
    """The pairs with one `first` are a linked list from `head[first]`. `head[-1]` counts all."""

    head: np.ndarray
    previous: np.ndarray
    first: np.ndarray
    second: np.ndarray
    total: np.ndarray


@kernel
def allocate_pair_sums(first_count: int, capacity: int) -> PairSums:
    """An empty table. Lookups are fastest if `first` is the index that is in fewer pairs."""
    head = np.full(first_count + 1, -1, np.int32)
    head[first_count] = 0
    links = np.empty((3, capacity), np.int32)
    return PairSums(head, links[0], links[1], links[2], np.empty(capacity))


@inline
def count_pairs(pairs: PairSums) -> int:
    """The number of pairs in the table."""
    return pairs.head[-1]


@inline
def add_to_pair(pairs: PairSums, first: int, second: int, value: float) -> int:
    """Add to the total of a pair, which starts at 0. Returns the pair's index."""
    pair = pairs.head[first]
    while pair >= 0 and pairs.second[pair] != second:
        pair = pairs.previous[pair]
    if pair < 0:
        pair = count_pairs(pairs)
        pairs.head[-1] += 1
        pairs.previous[pair], pairs.head[first] = pairs.head[first], pair
        pairs.first[pair], pairs.second[pair], pairs.total[pair] = first, second, 0.0
    pairs.total[pair] += value
    return pair
