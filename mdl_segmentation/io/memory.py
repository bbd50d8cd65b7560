"""Keeps the memory of one frame's arrays for the next frame."""

import numpy as np

_MAX_MMAP_THRESHOLD = 2**25 - 2**16  # bytes; just below glibc's limit


def retain_freed_memory() -> None:
    """Stop glibc from returning large arrays to the kernel, which makes each reuse a page fault.

    Freeing a mapped block raises its dynamic mmap threshold to that size, and its trim threshold
    to twice that; see mallopt(3). The block is never written, so it uses no memory.
    """
    np.empty(_MAX_MMAP_THRESHOLD, np.uint8)
