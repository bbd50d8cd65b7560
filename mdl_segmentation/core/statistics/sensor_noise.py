"""The noise model in the units that users read."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ...numeric.jit import kernel_no_alloc
from .costs import Costs
from .noise import NoiseModel, compute_sensor_variance, evaluate_step
from .noise_estimation import LARGE_SURFACE_OCTAVES, MIN_OCTAVE_VARIANCE

_STEP_MARGIN = 2.0  # over the residual at which a pixel stops saving bits


class SensorNoise(NamedTuple):
    """Each method takes a depth or an array of depths, and gives meters; or else intensities."""

    costs: Costs
    intensity_range: float = 1.0

    @property
    def model(self) -> NoiseModel:
        """The model in the units of the kernels."""
        return self.costs.noise

    @property
    def correlation_area(self) -> float:
        """The pixels that share one independent sample of the noise within a large surface."""
        # The minimum of the coarse variance is a prior, which white noise has too.
        block_variance = self.model.block_variances[-1]
        prior = LARGE_SURFACE_OCTAVES * MIN_OCTAVE_VARIANCE * block_variance
        return self._interpolate_area(max(1 - block_variance - prior, 0.0) / (1 - prior))

    @property
    def max_correlation_area(self) -> float:
        """`correlation_area` with the coarse variance that is assumed even where none shows."""
        return self._interpolate_area(1 - self.model.block_variances[-1])

    def _interpolate_area(self, coarse_fraction: float) -> float:
        fine_area, block_area = self.model.correlation_area, 64 * self.model.base_area
        return fine_area * (1 - coarse_fraction) + block_area * coarse_fraction

    def sigma(self, z: Any) -> Any:
        """The standard deviation about a large surface, which residuals are measured against."""
        return self._evaluate(z)[0]

    def step(self, z: Any) -> Any:
        """The spacing of the values that the sensor gives."""
        return self._evaluate(z)[1]

    def warp(self, z: Any) -> Any:
        """The low-frequency component of `sigma`, which is common to blocks of 16 by 16 pixels."""
        return math.sqrt(1 - self.model.block_variances[2]) * self.sigma(z)

    def smallest_step(self, z: Any) -> Any:
        """The height at which a slab on a large surface becomes a part of its own."""
        return _STEP_MARGIN * math.sqrt(self.costs.pixel / self.costs.residual) * self.sigma(z)

    def _evaluate(self, z: Any) -> np.ndarray:
        depths = np.array(z, float).ravel()
        output = np.empty((2, len(depths)))
        _evaluate_model(self.model, depths if self.costs.is_depth else np.ones_like(depths), output)
        return self.intensity_range * output.reshape(2, *np.shape(z))


@kernel_no_alloc
def _evaluate_model(noise: NoiseModel, depths: np.ndarray, output: np.ndarray) -> None:
    for index, z in enumerate(depths):
        output[0, index] = math.sqrt(compute_sensor_variance(noise, 1 / z)) * z * z
        output[1, index] = evaluate_step(noise.step, 1 / z) * z * z
