"""The coarse scales of the noise model, learned from the residuals about large planes."""

from __future__ import annotations

import math

import numpy as np

from ...numeric.jit import kernel_no_alloc
from ..models.dispatch import PLANE
from ..statistics.noise import NoiseModel, count_octaves
from ..statistics.noise_estimation import MIN_OCTAVE_VARIANCE, set_octave_variance

_MIN_OCTAVES = 1.0  # above the largest block: a smaller plane says little about coarse scales


@kernel_no_alloc
def learn_from_parts(noise: NoiseModel, parts: np.ndarray, rate: float) -> NoiseModel:
    """Move `octave_variance` by the fraction `rate` towards what the SURFACE `parts` show."""
    weight_sum = log_sum = 0.0
    block_variance = noise.block_variances[-1]
    for part in parts:
        octave_count = count_octaves(noise, part.pixel_count)
        if part.kind == PLANE and octave_count > _MIN_OCTAVES:
            variance = (part.residual_sum / part.pixel_count - block_variance) / octave_count
            weight_sum += part.pixel_count
            log_sum += part.pixel_count * math.log(
                max(variance, MIN_OCTAVE_VARIANCE * block_variance)
            )
    if not (weight_sum and rate):
        return noise
    measured = math.exp(log_sum / weight_sum)
    return set_octave_variance(noise, rate * measured + (1 - rate) * noise.octave_variance)
