"""The result of an experiment, and the comparison of found parts with true ones."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from mdl_segmentation.visualization import (
    colorize,
    colorize_values,
    compute_value_range,
    draw_montage,
)

_PANEL_SIZE = 180  # pixels a size


class Outcome(NamedTuple):
    """The rows of a table, and an RGB visualization."""

    rows: list[dict[str, Any]]
    visualization: np.ndarray | None = None


def count_shared_pixels(truth: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The number of pixels with each true label (rows) and each found label (columns)."""
    shape = int(truth.max()) + 1, int(labels.max()) + 1
    pairs = truth.ravel().astype(np.intp) * shape[1] + labels.ravel()
    return np.bincount(pairs, minlength=shape[0] * shape[1]).reshape(shape).astype(float)


def compute_matched_overlaps(truth: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each true part, its intersection over union with the found part matched to it, or 0."""
    shared = count_shared_pixels(truth, labels)
    sizes = shared.sum(axis=1)
    ratios = (shared / np.maximum(sizes[:, None] + shared.sum(axis=0) - shared, 1))[1:, 1:]
    overlaps, matches = np.zeros(len(ratios)), linear_sum_assignment(-ratios)
    overlaps[matches[0]] = ratios[matches]
    return overlaps[sizes[1:] > 0]


def compare_with_truth(truth: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    """The columns that compare a segmentation with the truth."""
    overlaps = compute_matched_overlaps(truth, labels)
    return {
        "parts": int(np.count_nonzero(np.unique(labels))),
        "true parts found": int(np.sum(overlaps >= 0.5)),
        "overlap": float(overlaps.mean()),
    }


def renumber_like_truth(truth: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """`labels` renumbered, so that a part that matches a true one has its label."""
    shared = count_shared_pixels(truth, labels)[1:, 1:]
    numbers = np.arange(shared.shape[1] + 1, dtype=np.uint16) + len(shared)
    true, found = linear_sum_assignment(-shared)
    numbers[0], numbers[found + 1] = 0, true + 1
    return numbers[labels]


def draw_panels(*panel_rows: Mapping[str, np.ndarray]) -> np.ndarray:
    """Rows of titled panels, equally many in each. uint16 is labels, anything else an image."""
    return np.vstack(
        [
            draw_montage({title: _draw_panel(image) for title, image in panel_row.items()})
            for panel_row in panel_rows
        ]
    )


def _draw_panel(image: np.ndarray) -> np.ndarray:
    margin = max(image.shape[1] - image.shape[0], 0) // 2 * (2 * len(image) > image.shape[1])
    image = np.ascontiguousarray(image[:, margin : image.shape[1] - margin])
    is_labels = image.dtype == np.uint16
    visualization = (
        colorize(image)
        if is_labels
        else colorize_values(image, compute_value_range(image, False), False)
    )
    return cv2.resize(visualization, (_PANEL_SIZE, _PANEL_SIZE), interpolation=cv2.INTER_AREA)
