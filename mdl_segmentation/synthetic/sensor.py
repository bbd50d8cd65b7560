"""Error models of structured-light and active-stereo depth cameras."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

# Relative depth difference between adjacent pixels that counts as a discontinuity.
_MIN_DISCONTINUITY = 0.03
# Relative disparity error from `edge_blur` above which a pixel counts as a flying pixel.
_MIN_RAMP_ERROR = 0.01
_WARP_GRID_SHAPE = (5, 6)
_RIPPLE_PERIOD_PX = 40
_FILTER_RADIUS_SIGMAS = 3
# Blotches have a second, larger scale: its size relative to `blotch_size`, and its variance
# fraction. Both are fitted to the variance of block means on RealSense and Orbbec frames.
_COARSE_BLOTCH_SCALE = 3.5
_COARSE_BLOTCH_FRACTION = 0.2
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


@dataclass(frozen=True, kw_only=True)
class Sensor:
    """A depth camera's errors. The defaults model a Kinect v1. 0 disables an effect.

    `noise`, `step`, `warp`, `blotch` and `subpixel_ripple` are inverse depths, in 1/m: multiplied
    by z², they are meters at depth z.
    """

    noise: float = 0.0012  # standard deviation of the fine noise
    correlation: float = 1.2  # px: standard deviation of the Gaussian filter on the fine noise
    step: float = 0.0028  # quantization step
    warp: float = 0.001  # standard deviation of a low-frequency error, equal in every frame
    ripple: float = 0.0  # m: amplitude of a fixed sinusoid with a period of 40 px
    flying: float = 0.3  # fraction of pixels at a discontinuity that get an intermediate depth
    grazing: float = 0.12  # mean cosine of incidence below which a pixel is invalid
    reach: float = 10.0  # m: maximum range
    grain: float = 1.0  # standard deviation of the intensity noise, in gray levels
    metres: bool = False  # output float32 meters with NaN, instead of uint16 millimeters with 0

    blotch: float = 0.0  # standard deviation of the stereo matching error
    blotch_size: float = 4.3  # px: standard deviation of the Gaussian filter on that error
    fixed_fraction: float = 0.3  # fraction of its variance that is equal in every frame
    surface_spread: float = 0.0  # each surface scales `blotch` by a factor within exp(±this)
    edge_blur: float = 0.0  # px: standard deviation of the filter that ramps discontinuities
    baseline: float = 0.0  # m: the second imager's offset along +x, which causes occlusion shadows
    subpixel_ripple: float = 0.0  # amplitude of an error with a period of one pixel of disparity
    integer_disparity: bool = False  # quantize to whole pixels of disparity, instead of to `step`

    def __post_init__(self) -> None:
        if (self.subpixel_ripple or self.integer_disparity) and self.baseline <= 0:
            raise ValueError(
                f"subpixel_ripple and integer_disparity require baseline > 0, got {self.baseline}"
            )

    def measure_depth(
        self,
        depth: np.ndarray,
        incidence: np.ndarray,
        labels: np.ndarray,
        fx: float,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Simulate one depth image.

        Args:
            depth: (rows, columns) true depth in meters, NaN where there is no surface.
            incidence: (rows, columns) cosine of the angle between the ray and the surface normal.
            labels: (rows, columns) integer surface labels.
            fx: Focal length in pixels.
            rng: Source of the errors that differ between frames.

        Returns:
            The measured depth (see `metres`) and the bool mask of its flying pixels.
        """
        mixed_depth, is_flying = self._add_flying_pixels(depth, rng)
        inverse_depth = 1 / (mixed_depth + self._compute_ripple(depth.shape))
        if self.edge_blur:
            blurred = _blur_valid_pixels(inverse_depth, self.edge_blur)
            is_flying |= np.abs(blurred - inverse_depth) > _MIN_RAMP_ERROR * inverse_depth
            inverse_depth = blurred
        fine_noise = self.noise * _generate_noise(depth.shape, self.correlation, rng)
        inverse_depth += fine_noise + self._compute_warp(depth.shape)
        if self.blotch:
            inverse_depth += self._generate_blotches(labels, rng)
        inverse_depth = self._quantize(inverse_depth, fx)

        is_valid = inverse_depth > 1 / self.reach
        is_valid &= incidence >= self.grazing * rng.uniform(0.7, 1.3, depth.shape)
        if self.baseline:
            is_valid &= ~_find_occlusion_shadows(fx * self.baseline / depth)
        measured = 1 / np.where(is_valid, inverse_depth, np.nan)
        if self.metres:
            return measured.astype(np.float32), is_flying & is_valid
        return np.rint(np.nan_to_num(1000 * measured)).astype(np.uint16), is_flying & is_valid

    def _add_flying_pixels(
        self, depth: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        mixed, is_flying = depth.copy(), np.zeros(depth.shape, bool)
        for source, output, mask in ((depth, mixed, is_flying), (depth.T, mixed.T, is_flying.T)):
            # On a steep surface the adjacent differences are equally large: no discontinuity.
            difference = np.diff(source, axis=0)
            size = np.pad(np.abs(difference), ((1, 1), (0, 0)), constant_values=np.inf)
            threshold = _MIN_DISCONTINUITY * source[1:] + 2 * np.fmin(size[:-2], size[2:])
            selected = size[1:-1] > threshold
            selected[selected] = rng.random(selected.sum()) < self.flying
            weights = rng.uniform(0.15, 0.85, selected.sum())
            output[1:][selected] = source[1:][selected] - weights * difference[selected]
            mask[1:] |= selected
        return mixed, is_flying

    def _generate_blotches(self, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        # The projector moves with the camera, so the fixed pattern is fixed in the image.
        fixed, temporal = (
            _mix_noise(
                _generate_stationary_noise(
                    labels.shape, _COARSE_BLOTCH_SCALE * self.blotch_size, source
                ),
                _generate_stationary_noise(labels.shape, self.blotch_size, source),
                _COARSE_BLOTCH_FRACTION,
            )
            for source in (np.random.default_rng([0, 1]), rng)
        )
        # A low-discrepancy sequence, so that consecutive labels get different factors.
        exponents = 2 * (np.arange(labels.max() + 1) * _GOLDEN_RATIO % 1) - 1
        sigmas = self.blotch * np.exp(self.surface_spread * exponents)
        return sigmas[labels] * _mix_noise(fixed, temporal, self.fixed_fraction)

    def _quantize(self, inverse_depth: np.ndarray, fx: float) -> np.ndarray:
        if self.subpixel_ripple:  # subpixel interpolation is biased towards whole pixels
            phase = math.tau * fx * self.baseline * inverse_depth
            inverse_depth = inverse_depth - self.subpixel_ripple * np.sin(phase)
        step = 1 / (fx * self.baseline) if self.integer_disparity else self.step
        return np.rint(inverse_depth / step) * step if step else inverse_depth

    def _compute_warp(self, shape: tuple[int, ...]) -> np.ndarray:
        grid = np.random.default_rng(0).normal(0, self.warp, _WARP_GRID_SHAPE)
        return cv2.resize(grid, shape[::-1], interpolation=cv2.INTER_CUBIC)

    def _compute_ripple(self, shape: tuple[int, ...]) -> np.ndarray:
        rows, columns = np.ogrid[: shape[0], : shape[1]]
        return self.ripple * np.sin(2 * np.pi * (0.6 * rows + 0.8 * columns) / _RIPPLE_PERIOD_PX)


def _generate_noise(
    shape: tuple[int, ...], filter_sigma: float, rng: np.random.Generator
) -> np.ndarray:
    """Gaussian-filtered float32 noise of variance 1. Its correlation area is 4π·filter_sigma²."""
    white_noise = rng.standard_normal(shape, np.float32)
    if not filter_sigma:
        return white_noise
    taps = cv2.getGaussianKernel(2 * int(_FILTER_RADIUS_SIGMAS * filter_sigma) + 1, filter_sigma)
    taps = taps / np.linalg.norm(taps)
    return cv2.sepFilter2D(white_noise, -1, taps, taps)


def _generate_stationary_noise(
    shape: tuple[int, ...], filter_sigma: float, rng: np.random.Generator
) -> np.ndarray:
    """`_generate_noise` without its margins, where the reflected border doubles the variance."""
    (rows, columns), margin = shape, int(_FILTER_RADIUS_SIGMAS * filter_sigma)
    noise = _generate_noise((rows + 2 * margin, columns + 2 * margin), filter_sigma, rng)
    return noise[margin : margin + rows, margin : margin + columns]


def _mix_noise(first: np.ndarray, second: np.ndarray, first_fraction: float) -> np.ndarray:
    """Combine two independent fields of variance 1 into one of variance 1."""
    return math.sqrt(first_fraction) * first + math.sqrt(1 - first_fraction) * second


def _blur_valid_pixels(image: np.ndarray, sigma: float) -> np.ndarray:
    """Apply a Gaussian filter that ignores and preserves NaN pixels."""
    is_valid = np.isfinite(image)
    sums, weights = (
        cv2.GaussianBlur(values, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)
        for values in (np.nan_to_num(image), is_valid.astype(float))
    )
    return sums / np.where(is_valid, weights, np.nan)


def _find_occlusion_shadows(disparity: np.ndarray) -> np.ndarray:
    """Mask the pixels that are occluded in the second imager or outside its field of view."""
    second_columns = np.arange(disparity.shape[1]) - disparity
    min_to_the_right = np.fmin.accumulate(second_columns[:, ::-1], axis=1)[:, ::-1]
    return (second_columns > min_to_the_right) | (second_columns < -0.5)


KINECT = Sensor()
IDEAL = Sensor(noise=0, step=0, warp=0, flying=0, grazing=0, grain=0, reach=100, metres=True)
# An active-stereo camera such as a RealSense D435 or an Orbbec Gemini.
STEREO = Sensor(
    noise=0.0011,
    correlation=0.9,
    step=0.0012,
    warp=0.0012,
    flying=0,
    blotch=0.0038,
    surface_spread=0.45,
    edge_blur=1.5,
    baseline=0.05,
    subpixel_ripple=0.0015,
)
