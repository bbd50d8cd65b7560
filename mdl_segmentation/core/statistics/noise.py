"""The noise model: the variance of a surface's pixels about its fit, by range and by area.

Depth noise is spatially correlated at all scales. The fit to a small region absorbs the noise that
is coarser than the region, so the residual variance grows with the area. That growth is the noise
spectrum: it tells how far noise alone offsets, tilts and bends a region of a given size.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...numeric.jit import inline
from .tiles import LEVEL_COUNT

QUANTIZATION_VARIANCE = 1 / 12  # of a uniform quantizer, in squared steps


class NoiseCurve(NamedTuple):
    """A magnitude in 1/m as a quadratic in inverse depth w."""

    disparity: float  # 1/m: constant in disparity
    relative: float  # a constant fraction of the depth
    depth: float  # m: constant in depth


class NoiseModel(NamedTuple):
    """The noise of a frame. An intensity image uses only the `disparity` terms."""

    sigma: NoiseCurve  # standard deviation about a large surface, without `step`
    step: NoiseCurve  # the quantization step; 0 where none shows
    max_relative_sigma: float  # σ is at most this fraction of w
    block_variances: tuple[float, float, float, float]  # about a block's plane, by level, over σ²
    octave_variance: float  # over σ²: added by each doubling of the side beyond the largest block
    base_area: float  # pixels of a base cell
    correlation_area: float  # pixels per independent sample of the noise within the largest block
    coarse_step: float  # 1 if `step` exceeds the noise and so forms plateaus; 0 if it is dithered


@inline
def evaluate_noise_curve(curve: NoiseCurve, w: Any) -> Any:
    """The curve at inverse depth `w`."""
    return curve.disparity + w * (curve.relative + curve.depth * w)


@inline
def evaluate_step(step: NoiseCurve, w: float) -> float:
    """The quantization step at `w`: the larger of the steps in disparity and in depth."""
    return max(step.disparity + step.relative * w, step.depth * w * w)


@inline
def compute_sensor_variance(noise: NoiseModel, w: float) -> float:
    """σ² at inverse depth `w`."""
    variance = evaluate_noise_curve(noise.sigma, w) ** 2
    quantization = QUANTIZATION_VARIANCE * evaluate_step(noise.step, w) ** 2
    return min(max(variance, quantization), (noise.max_relative_sigma * w) ** 2)


@inline
def _approximate_log2(value: float) -> float:
    """The binary logarithm, interpolated linearly between powers of 2: the bits of a float32."""
    return np.float32(value).view(np.int32) / 2**23 - 127


@inline
def count_octaves(noise: NoiseModel, pixel_count: float) -> float:
    """The doublings of the side from the largest block to a region; negative for a smaller one."""
    return 0.5 * _approximate_log2(max(pixel_count / noise.base_area, 1.0)) - (LEVEL_COUNT - 1)


@inline
def compute_expected_variance(noise: NoiseModel, pixel_count: float) -> float:
    """The variance, over σ², of `pixel_count` pixels of one surface about their own plane."""
    octave_count = count_octaves(noise, pixel_count)
    if octave_count >= 0:
        return noise.block_variances[-1] + noise.octave_variance * octave_count
    level = octave_count + LEVEL_COUNT - 1
    lower, upper = (
        noise.block_variances[int(level)],
        noise.block_variances[min(int(level) + 1, LEVEL_COUNT - 1)],
    )
    return lower + (level - int(level)) * (upper - lower)
