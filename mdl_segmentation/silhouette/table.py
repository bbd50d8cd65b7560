"""Part table rows for one component: shapes and the scale hierarchy."""

from __future__ import annotations

import numpy as np

from ..core.parts import Kind, create_blank_parts
from ..numeric.jit import kernel
from .shapes import PATTERN, Shape


@kernel
def _compute_moments(labels: np.ndarray, count: int) -> np.ndarray:
    """(count, 6): the sums of 1, x, y, x², xy and y² over the pixels of labels 1 to `count`."""
    sums = np.zeros((count + 1, 6))
    for y in range(labels.shape[0]):
        start = 0
        for stop in range(1, labels.shape[1] + 1):
            if stop == labels.shape[1] or labels[y, stop] != labels[y, start]:
                size, x = stop - start, (start + stop - 1) / 2
                means = (1.0, x, 1.0 * y, x * x + (size * size - 1) / 12, x * y, 1.0 * y * y)
                for index, mean in enumerate(means):
                    sums[labels[y, start], index] += size * mean
                start = stop
    return sums[1:]


def measure_parts(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return rows with size and centroid, and equal-moment ellipses, for labels 1 to `count`."""
    parts = create_blank_parts(count)
    ellipses = np.zeros(count, PATTERN)
    sums = _compute_moments(labels, count)
    _, x, y, xx, xy, yy = sums.T / np.maximum(sums[:, 0], 1)
    parts["kind"], parts["pixels"], parts["x"], parts["y"] = Kind.BLOB, sums[:, 0], x, y
    trace, anisotropy = xx - x * x + yy - y * y + 1 / 6, xx - x * x - yy + y * y + 2j * (xy - x * y)
    ellipses["shape"], ellipses["x"], ellipses["y"] = Shape.ELLIPSE, x + 0.5, y + 0.5
    axis = np.exp(0.5j * np.angle(anisotropy))
    ellipses["axis_x"], ellipses["axis_y"] = axis.real, axis.imag
    ellipses["half_length"] = np.sqrt(2 * (trace + np.abs(anisotropy)))
    ellipses["half_width"] = np.sqrt(2 * (trace - np.abs(anisotropy)))
    return parts, ellipses


def write_shapes(parts: np.ndarray, patterns: np.ndarray) -> None:
    """Write a pattern to each row's `shape` and c0 to c5, with its longer side as the length."""
    sizes = patterns["half_length"], patterns["half_width"]
    is_transposed = (sizes[0] < sizes[1]) & (patterns["shape"] != Shape.TAPER)
    parts["shape"], parts["c5"] = patterns["shape"], patterns["taper"]
    parts["c0"], parts["c1"] = patterns["x"] - 0.5, patterns["y"] - 0.5
    axis = patterns["axis_x"] + 1j * patterns["axis_y"]
    parts["c2"] = np.angle(np.where(is_transposed, 1j * axis, axis))
    parts["c3"], parts["c4"] = np.where(is_transposed, sizes[::-1], sizes)


def find_parents(cuts: np.ndarray) -> np.ndarray:
    """Return each part's parent index, or -1 for the first, from (n, n) cut lengths.

    Parts are in order of entry. The parent is the earlier part that is the fewest cuts away and,
    among those, has the longest cut.
    """
    parents = np.full(len(cuts), -1)
    for part in range(1, len(cuts)):
        cut_lengths = cuts[part]
        for _ in cuts:
            if cut_lengths[:part].any():
                break
            cut_lengths = (cut_lengths > 0) @ cuts
        parents[part] = cut_lengths[:part].argmax()
    return parents
