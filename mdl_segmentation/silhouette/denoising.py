"""Removal of salt-and-pepper noise from a mask."""

from __future__ import annotations

import math

import cv2
import numpy as np

_MIN_FLIP_RATE = 0.002  # corners and 1 px lines of a noise-free mask give up to this estimate
_MAX_FLIP_RATE = 0.35
_MIN_ISOLATED_RATIO = 0.25  # of the number of isolated pixels that the estimated rate predicts
_MAJORITY_SIGMAS = 4.5  # margin of the majority vote, in standard deviations


def estimate_flip_rate(mask: np.ndarray) -> float:
    """Estimate the fraction of a bool mask's pixels that noise has flipped.

    A contour separates twice as many pixel pairs at lag 2 as at lag 1; noise, equally many.
    """
    rates = []
    for lines in (mask[::3], mask[:, ::3].T):
        if lines.shape[1] < 3:
            return 0.0
        at_lag_1, at_lag_2 = lines[:, 1:-1] != lines[:, :-2], lines[:, 2:] != lines[:, :-2]
        rates.append((2 * np.count_nonzero(at_lag_1) - np.count_nonzero(at_lag_2)) / at_lag_1.size)
    rate = (1 - math.sqrt(1 - 2 * min(max(min(rates), 0.0), 0.5))) / 2
    if rate < _MIN_FLIP_RATE:
        return rate
    # A mesh of 1 px lines has the lag statistics of noise, but not its isolated pixels.
    counts = cv2.boxFilter(mask.view(np.uint8), -1, (3, 3), normalize=False)
    # An isolated foreground pixel has a sum of 1, and an isolated background pixel one of 8.
    isolated_count = np.count_nonzero(counts == 8 - 7 * mask.view(np.uint8))
    expected_count = mask.size * rate * (1 - rate) ** 8
    return rate if isolated_count >= _MIN_ISOLATED_RATIO * expected_count else 0.0


def denoise_mask(mask: np.ndarray) -> np.ndarray:
    """Return uint8 0 or 1: a majority filter sized to the flip rate, or all 0 for pure noise."""
    rate = estimate_flip_rate(mask)
    if rate < _MIN_FLIP_RATE:
        return mask.view(np.uint8)
    if rate > _MAX_FLIP_RATE:
        return np.zeros(mask.shape, np.uint8)
    window_size = int(_MAJORITY_SIGMAS * math.sqrt(rate * (1 - rate)) / (0.5 - rate) + 2) | 1
    mean = cv2.blur(mask.view(np.uint8) * np.uint8(255), (max(window_size, 3),) * 2)
    return (mean > 127).view(np.uint8)
