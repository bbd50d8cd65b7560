"""Silhouettes from frames, by automatic thresholding of range, intensity, motion or texture."""

from __future__ import annotations

import math

import cv2
import numpy as np

from ..config.schema import Config

_BIN_COUNT = 128
_SAMPLE_COUNT = 20000
_MIN_GAIN = 0.08  # bits per pixel that two classes must save over one
_BORDER_FRACTION = 0.05  # of the frame's sides
_MIN_INVALID_BORDER = 0.75  # above this invalid fraction, all valid pixels are foreground
_TEXTURE_WINDOW = (7, 7)
_MOTION_SIGMAS = 5.0
_MIN_MOTION = 0.03  # of the range, or of the image's contrast


class Thresholder:
    """Converts each frame of one stream to a mask, by the `silhouette_from` setting."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._background = np.zeros((0, 0), np.float32)
        self._change_durations: np.ndarray = np.zeros((0, 0), np.uint16)

    def __call__(self, image: np.ndarray, is_depth: bool = False) -> np.ndarray:
        """Return the bool mask of a 2-D image. Invalid: NaN, and a depth of 0 or uint16 65535."""
        source, side = self._config.silhouette_from, self._config.silhouette_side
        values = np.array(image, np.float32)
        if values.ndim != 2 or not values.size:
            raise ValueError(f"image must have the shape (rows, columns), not {values.shape}")
        is_range = source == "range" or (is_depth and source != "intensity")
        valid = np.isfinite(values) & (values > 0) if is_range else np.isfinite(values)
        if is_depth and np.asarray(image).dtype == np.uint16:
            valid &= values < np.iinfo(np.uint16).max
        if source == "mask" or not valid.any():
            return valid & (values != 0)
        values[~valid] = np.nan
        if is_range:
            np.log(values, out=values)  # noise and steps both grow with range
        if source == "motion":
            return self._detect_motion(values, is_range)
        if source == "texture":
            return _apply_threshold(_measure_texture(values), side)
        if is_range and side == "auto":
            return (
                valid
                if _compute_border_fraction(~valid) > _MIN_INVALID_BORDER
                else _apply_threshold(values, "low")
            )
        return _apply_threshold(values, side)

    def _detect_motion(self, values: np.ndarray, is_range: bool) -> np.ndarray:
        """Subtract the background model, which is initialized from the first frame."""
        if values.shape != self._background.shape:
            self._background = values.copy()
            self._change_durations = np.zeros(values.shape, np.uint16)
        np.copyto(self._background, values, where=np.isnan(self._background))
        change = self._background - values
        magnitudes = np.abs(_sample_finite(change))
        min_change = _MIN_MOTION * (
            1.0 if is_range else np.ptp(_sample_finite(values)) if len(magnitudes) else 0
        )
        threshold = max(
            _MOTION_SIGMAS * 1.48 * np.median(magnitudes) if len(magnitudes) else 0, min_change
        )
        # A farther surface replaces the background at once, so a removed object leaves no trace.
        is_changed = (change if is_range else np.abs(change)) > threshold
        self._change_durations += 1
        self._change_durations *= is_changed
        is_absorbed = (self._change_durations >= self._config.motion_memory) | (
            ~is_changed & (change < -threshold)
        )
        np.copyto(self._background, values, where=is_absorbed)
        return is_changed


def compute_minimum_error_threshold(values: np.ndarray) -> float:
    """Return the threshold at which two Gaussian classes code `values` in the fewest bits.

    This is Kittler and Illingworth's minimum-error threshold. NaN if one class is as good.
    """
    levels = np.unique(values).astype(np.float64)
    if len(levels) < 2:
        return math.nan
    counts, edges = np.histogram(values.astype(np.float64), _BIN_COUNT)
    # No class is narrower than a bin or, unless the image is a mask, than the quantization step.
    step = np.diff(levels).min() / (edges[1] - edges[0]) if len(levels) > 2 else 0
    moments = np.cumsum(
        counts / len(values) * np.arange(_BIN_COUNT) ** np.arange(3)[:, None], axis=1
    )

    def compute_bits(fraction: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        variance = second / fraction - (first / fraction) ** 2 + max(step, 1) ** 2 / 4
        return fraction * np.log2(np.sqrt(variance) / fraction)

    split_bits = compute_bits(*moments[:, :-1]) + compute_bits(*(moments[:, -1:] - moments[:, :-1]))
    if compute_bits(*moments[:, -1]) - split_bits.min() < _MIN_GAIN:
        return math.nan
    return float(
        np.median(edges[1:-1][split_bits <= split_bits.min() + 1e-9])
    )  # the center of a gap


def _sample_finite(values: np.ndarray) -> np.ndarray:
    stride = max(int(math.sqrt(values.size / _SAMPLE_COUNT)), 1)
    samples = values[::stride, ::stride]
    return samples[np.isfinite(samples)]


def _compute_border_fraction(mask: np.ndarray) -> float:
    rows, columns = (math.ceil(_BORDER_FRACTION * side) for side in mask.shape)
    bands = mask[:rows], mask[-rows:], mask[:, :columns], mask[:, -columns:]
    return sum(map(np.count_nonzero, bands)) / sum(band.size for band in bands)


def _apply_threshold(values: np.ndarray, side: str) -> np.ndarray:
    threshold = compute_minimum_error_threshold(_sample_finite(values))
    low, high = values < threshold, values >= threshold
    if side == "auto":
        return low if _compute_border_fraction(low) < _compute_border_fraction(high) else high
    return low if side == "low" else high


def _measure_texture(values: np.ndarray) -> np.ndarray:
    """Return the logarithm of the local mean magnitude of the Laplacian."""
    detail = np.nan_to_num(np.abs(cv2.Laplacian(values, cv2.CV_32F)), copy=False)
    strength = cv2.blur(detail, _TEXTURE_WINDOW)
    return np.log(strength + np.float32(0.02 * strength.mean() + 1e-30)) + 0 * values
