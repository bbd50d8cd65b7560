"""Estimation of the noise model: fine scales from sample blocks, coarse scales from the parts."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...numeric.jit import inline, internal_kernel, kernel, stack_record, stack_zeros
from ...numeric.simd import (
    TILE,
    count_bits,
    from_tile_bitmask,
    minimum,
    reduce_max,
    to_bitmask,
    where,
)
from .noise import (
    QUANTIZATION_VARIANCE,
    NoiseCurve,
    NoiseModel,
    evaluate_noise_curve,
    evaluate_step,
)
from .pyramid import BLOCK, Pyramid, fit_block, get_unlabeled, sum_block
from .tiles import LEVEL_COUNT, InputScaling, Tiles, load_values

_SAMPLE_COUNT = 300
_BAND_COUNT = 48  # of range, half an octave each
# Candidate NoiseCurve shapes, from constant in disparity (stereo) to constant in depth.
_CURVE_SHAPES = (
    (1.0, 0.0, 0.0),
    (1.0, 0.0, 0.1),
    (1.0, 1.0, 0.0),
    (1.0, 0.0, 1.0),
    (0.0, 1.0, 0.0),
    (0.1, 0.0, 1.0),
    (0.0, 0.0, 1.0),
)
# At least this fraction of the blocks lies within one surface, also in dense clutter.
_CLEAN_FRACTION = 0.15
# Surfaces of one frame differ in σ by up to this factor. A rougher block contains an edge.
_MAX_SIGMA_SPREAD = 7.0
_TYPICAL_QUANTILE = 0.52  # of the blocks without an edge; the rougher half includes curved surfaces
# Factors by which σ grows from one block size to the next:
_MIN_GROWTH = 1.05
_CURVATURE_GROWTH = 3.5  # noise gives less, and curvature 4
_MAX_GROWTH = 4.7  # more is an edge
_SHAPE_PENALTY = 0.02  # log error per sample, by which a later curve shape must fit better
_MIN_RELATIVE_SIGMA = 4e-4  # of the depth, for noise-free frames
_MIN_INTENSITY_SIGMA = 0.01  # of an image's range: shading is never exactly polynomial
_MAX_RELATIVE_SIGMA = 0.1  # of the depth: pixels with more scatter are no surface
_MIN_STEP_FRACTION = 0.05  # of the samples must show a quantization step
_STEP_TOLERANCE = 0.3  # relative: most steps must agree with one curve, unlike edges in the scene
_MAX_SINGLE_STEP = 0.025  # of w: a larger step is quantization only if it recurs at other ranges
_OCTAVE_PRIOR = 0.99  # variance of each coarse octave over that of the last measured one
MIN_OCTAVE_VARIANCE = 0.1  # over the variance within the largest block
_MAX_OCTAVE_VARIANCE = 6.0
LARGE_SURFACE_OCTAVES = 3.0  # above the largest block: the size for which σ is defined
_QUANTIZATION_SIGMA = math.sqrt(QUANTIZATION_VARIANCE)

# Rows of the sample table, after those of the residual σ at each level.
_W, _STEP = LEVEL_COUNT, LEVEL_COUNT + 1


@kernel
def estimate_noise(
    tiles: Tiles, pyramid: Pyramid, scaling: InputScaling, fixed_sigma: NoiseCurve
) -> NoiseModel:
    """The noise of the frame in `tiles`, before any part is known.

    A `fixed_sigma` other than 0 replaces the estimated magnitude; the spectrum is still measured.
    """
    samples = np.empty((_STEP + 1, pyramid[1].size), np.float32)
    count = _collect_samples(tiles, pyramid, scaling.is_depth, samples)
    step = _estimate_step(samples, count, scaling)
    count = _drop_saturated_samples(samples, count)
    coarse_step = _apply_noise_floor(samples, count, step, scaling.is_depth)
    shape = _fit_curve(samples[_W, :count], samples[2, :count])
    sigmas = _estimate_block_sigmas(samples, count, shape)
    if not count:
        shape = NoiseCurve(
            0.0, 4 * _MIN_RELATIVE_SIGMA if scaling.is_depth else _MIN_INTENSITY_SIGMA, 0.0
        )
    variances = sigmas[0] ** 2, sigmas[1] ** 2, sigmas[2] ** 2, sigmas[3] ** 2
    # A plane absorbs three independent samples, so the variance that a block gains over its
    # quarters gives the area of one sample.
    base_area = float(tiles.base_size**2)
    area = 64 * base_area / 9 * (1 - variances[2] / variances[3])
    max_sigma = _MAX_RELATIVE_SIGMA if scaling.is_depth else np.inf
    noise = NoiseModel(shape, step, max_sigma, variances, 0.0, base_area, area, coarse_step)
    noise = set_octave_variance(noise, _OCTAVE_PRIOR * (variances[3] - variances[2]))
    if scaling.is_depth and (fixed_sigma.disparity or fixed_sigma.depth):
        no_step, variances = NoiseCurve(0.0, 0.0, 0.0), noise.block_variances
        return NoiseModel(
            fixed_sigma, no_step, np.inf, variances, noise.octave_variance, base_area, area, 0.0
        )
    return noise


@kernel
def set_octave_variance(noise: NoiseModel, octave_variance: float) -> NoiseModel:
    """`noise` with another `octave_variance`, renormalized to the σ of a large surface."""
    blocks = noise.block_variances
    octave_variance = max(octave_variance, MIN_OCTAVE_VARIANCE * blocks[3])
    octave_variance = min(octave_variance, _MAX_OCTAVE_VARIANCE * blocks[3])
    total = blocks[3] + LARGE_SURFACE_OCTAVES * octave_variance
    scale, sigma = math.sqrt(total), noise.sigma
    return NoiseModel(
        NoiseCurve(scale * sigma.disparity, scale * sigma.relative, scale * sigma.depth),
        noise.step,
        noise.max_relative_sigma,
        (blocks[0] / total, blocks[1] / total, blocks[2] / total, blocks[3] / total),
        octave_variance / total,
        noise.base_area,
        noise.correlation_area,
        noise.coarse_step,
    )


def blend_noise(previous: NoiseModel, current: NoiseModel, rate: float) -> NoiseModel:
    """Move the fine scales of `previous` by the fraction `rate` towards those of `current`."""

    def blend(first: Any, second: Any, scale: float = 1.0) -> tuple[Any, ...]:
        return tuple((1 - rate) * a + rate * scale * b for a, b in zip(first, second))

    ratio = previous.block_variances[-1] / current.block_variances[-1]
    area, coarse_step = blend(
        (previous.correlation_area, previous.coarse_step),
        (current.correlation_area, current.coarse_step),
    )
    return previous._replace(
        sigma=NoiseCurve(*blend(previous.sigma, current.sigma, 1 / math.sqrt(ratio))),
        step=NoiseCurve(*blend(previous.step, current.step)),
        block_variances=blend(previous.block_variances, current.block_variances, ratio),
        correlation_area=area,
        coarse_step=coarse_step,
    )


@internal_kernel
def _collect_samples(tiles: Tiles, pyramid: Pyramid, is_depth: bool, samples: np.ndarray) -> int:
    """Fill a column of `samples` for nested blocks all over the frame. Returns their number."""
    count, base_block, size = 0, stack_record(BLOCK), tiles.base_size
    stride = max(pyramid[1].size // _SAMPLE_COUNT, 1)
    for row in range(pyramid[1].shape[0]):
        for column in range(row % stride, pyramid[1].shape[1], stride):
            if pyramid[1][row, column].n < 8 * size**2:
                continue
            top, left = (4 * row + 1) * size, (4 * column + 1) * size
            sum_block(tiles, top, left, size, base_block)
            if base_block.n < 0.75 * size**2:
                continue
            plane = fit_block(base_block)
            samples[0, count] = math.sqrt(plane.mse)
            for level in range(1, LEVEL_COUNT):
                block = pyramid[level - 1][4 * row >> level, 4 * column >> level]
                samples[level, count] = math.sqrt(fit_block(block).mse)
            samples[_W, count] = plane.w if is_depth else 1.0
            samples[_STEP, count] = _measure_step(
                tiles, top, left, (row & ~1) * 4 * size, (column & ~1) * 4 * size
            )
            count += 1
    return count


@inline
def _measure_step(tiles: Tiles, top: int, left: int, block_top: int, block_left: int) -> float:
    """The step from a plateau at pixel (top, left) to the nearest other value; 0 if none shows.

    A quadrant within one plateau is compared with the diagonal of the largest block around it.
    """
    values = _load_valid_values(tiles, top, left, TILE // 2)
    plateau = reduce_max(where(values == values, values, -np.inf))
    if count_bits(to_bitmask(values == plateau)) <= TILE // 2:  # one row is constant on a floor too
        return 0.0
    step = _find_min_difference(values, plateau)
    for offset in range(0, tiles.base_size << (LEVEL_COUNT - 1) if step == np.inf else 0, TILE):
        values = _load_valid_values(tiles, block_top + offset, block_left + offset, TILE)
        step = min(step, _find_min_difference(values, plateau))
    return step if step < np.inf else 0.0


@inline
def _load_valid_values(tiles: Tiles, top: int, left: int, size: int) -> Any:
    """The w of a tile; NaN where invalid, or outside the square of `size` at (top, left)."""
    mask = from_tile_bitmask(get_unlabeled(tiles, top, left, size))
    return where(mask, load_values(tiles, top // TILE, left // TILE), np.nan)


@inline
def _find_min_difference(values: Any, reference: float) -> float:
    """The smallest nonzero |value - reference| of a SIMD vector; infinity if there is none."""
    negated = minimum(values - reference, reference - values)
    return -reduce_max(where(negated < 0.0, negated, -np.inf))


@kernel
def _estimate_step(samples: np.ndarray, count: int, scaling: InputScaling) -> NoiseCurve:
    """The quantization step: that of the sensor's disparity, and at least that of the dtype."""
    w, steps, step_count = np.empty(count, np.float32), np.empty(count, np.float32), 0
    for index in range(count):
        w[step_count], steps[step_count] = samples[_W, index], samples[_STEP, index]
        step_count += samples[_STEP, index] > 0
    curve = _fit_curve(w[:step_count], steps[:step_count])
    inlier_count, min_w, max_w = 0, np.inf, 0.0
    for index in range(step_count):
        if abs(steps[index] / evaluate_noise_curve(curve, w[index]) - 1) < _STEP_TOLERANCE:
            inlier_count, min_w, max_w = (
                inlier_count + 1,
                min(min_w, w[index]),
                max(max_w, w[index]),
            )
    step = evaluate_noise_curve(curve, max_w)
    recurs = max_w - min_w > 3 * step
    if inlier_count <= max(_MIN_STEP_FRACTION * count, step_count / 2) or not (
        recurs or step < _MAX_SINGLE_STEP * max_w
    ):
        curve = NoiseCurve(0.0, 0.0, 0.0)
    if scaling.is_depth:
        return NoiseCurve(
            curve.disparity, curve.relative, max(curve.depth, scaling.quantization_step)
        )
    return NoiseCurve(max(evaluate_noise_curve(curve, 1.0), scaling.quantization_step), 0.0, 0.0)


@internal_kernel
def _drop_saturated_samples(samples: np.ndarray, count: int) -> int:
    """Drop constant blocks if the others show noise: they are clipped, not measured."""
    noisy_count = 0
    for index in range(count):
        fine, coarse = samples[0, index], samples[2, index]
        noisy_count += (1e-5 * samples[_W, index] < fine) & (coarse < 8 * fine)
    if noisy_count < _CLEAN_FRACTION * count:
        return count
    kept_count = 0
    for index in range(count):
        for row in range(len(samples)):
            samples[row, kept_count] = samples[row, index]
        kept_count += samples[2, index] > 1e-6 * samples[_W, index]
    return kept_count


@internal_kernel
def _apply_noise_floor(samples: np.ndarray, count: int, step: NoiseCurve, is_depth: bool) -> float:
    """Raise the samples to the noise floor. Returns the fraction that lies on plateaus."""
    plateau_count = smooth_count = 0
    for index in range(count):
        quantization = _QUANTIZATION_SIGMA * evaluate_step(step, samples[_W, index])
        fine, medium, coarse = samples[0, index], samples[1, index], samples[2, index]
        plateau_count += medium < 0.5 * quantization
        is_curved = medium > _CURVATURE_GROWTH * max(fine, quantization)
        smooth_count += is_curved & (coarse > _CURVATURE_GROWTH * medium)
    has_noise = smooth_count < 2 * _CLEAN_FRACTION * count  # else the residuals are all curvature
    for index in range(count):
        w = samples[_W, index]
        floor = _MIN_RELATIVE_SIGMA * w if is_depth else _MIN_INTENSITY_SIGMA
        floor = max(floor, _QUANTIZATION_SIGMA * evaluate_step(step, w))
        for level in range(LEVEL_COUNT):  # `_MIN_GROWTH` raises the largest block to the floor
            samples[level, index] = max(has_noise * samples[level, index], floor / _MIN_GROWTH**4)
    return plateau_count / max(count, 1)


@kernel
def _estimate_block_sigmas(samples: np.ndarray, count: int, shape: NoiseCurve) -> np.ndarray:
    """The typical residual σ at each level, in units of `shape`.

    A block counts only while it and its sampled quarter are free of edges, so the large blocks of
    a cluttered frame do not inflate the estimate.
    """
    sigmas, ratios = np.empty(LEVEL_COUNT), np.empty(count, np.float32)
    max_ratio, min_sigma = np.inf, 0.0
    for level in range(LEVEL_COUNT):
        for index in range(count):
            ratio = samples[level, index] / evaluate_noise_curve(shape, samples[_W, index])
            if level and not (
                ratios[index] < max_ratio
                and ratio < _MAX_GROWTH * max(ratios[index], sigmas[level - 1])
            ):
                ratio = np.inf
            ratios[index] = ratio
        sigmas[level] = (
            max(_compute_typical_value(ratios), min_sigma) if count else _MIN_GROWTH**level
        )
        max_ratio, min_sigma = _MAX_SIGMA_SPREAD * sigmas[level], _MIN_GROWTH * sigmas[level]
    return sigmas


@internal_kernel
def _compute_typical_value(values: np.ndarray) -> float:
    """A quantile of the values that are not inflated by an edge."""
    limit = _MAX_SIGMA_SPREAD * _select_rank(values, _CLEAN_FRACTION * _count_below(values, np.inf))
    return _select_rank(values, _TYPICAL_QUANTILE * _count_below(values, limit))


@inline
def _count_below(values: np.ndarray, limit: float) -> int:
    count, threshold = np.int32(0), np.float32(limit)
    for index in range(len(values)):
        count = np.int32(count + (values[index] < threshold))
    return int(count)


@internal_kernel
def _select_rank(values: np.ndarray, rank: float) -> float:
    """The value of a given rank, by bisection: counting vectorizes, and sorting does not."""
    low, high = 1e-9, 1e3
    for _ in range(12):
        midpoint = math.sqrt(low * high)
        low, high = (midpoint, high) if _count_below(values, midpoint) < rank else (low, midpoint)
    return high


@kernel
def _fit_curve(w: np.ndarray, values: np.ndarray) -> NoiseCurve:
    """The curve with the least absolute log error to the typical value of each band of range."""
    by_band, counts = np.empty((_BAND_COUNT, len(w)), np.float32), np.zeros(_BAND_COUNT, np.int64)
    centers, typical_values = stack_zeros(_BAND_COUNT), stack_zeros(_BAND_COUNT)
    weights, log_scales = stack_zeros(_BAND_COUNT), stack_zeros(_BAND_COUNT)
    for index in range(len(w)):
        band = min(max(int(2 * np.log2(w[index]) + _BAND_COUNT / 2), 0), _BAND_COUNT - 1)
        by_band[band, counts[band]] = values[index]
        counts[band] += 1
        centers[band] += w[index]
    used_count = 0
    for band, count in enumerate(counts):
        if count:
            centers[used_count], weights[used_count] = centers[band] / count, count
            typical_values[used_count] = _compute_typical_value(by_band[band, :count])
            used_count += 1
    best, min_error = NoiseCurve(1e-9, 0.0, 0.0), np.inf
    for a, b, c in _CURVE_SHAPES:
        for band in range(used_count):
            log_scales[band] = math.log(
                typical_values[band] / evaluate_noise_curve(NoiseCurve(a, b, c), centers[band])
            )
        for log_scale in log_scales[:used_count]:
            error = 0.0
            for band in range(used_count):
                error += weights[band] * min(abs(log_scales[band] - log_scale), 1.0)
            if error < min_error - _SHAPE_PENALTY * len(
                w
            ):  # a steeper curve must fit clearly better
                scale = math.exp(log_scale)
                best, min_error = NoiseCurve(scale * a, scale * b, scale * c), error
    return best
