"""The savings of a description, thesis (3.2): S = k_p·N - k_r·R - k_x·rank - k_l·border.

The thesis counts each pixel as an independent sample. Here N counts correlation areas, and a
change in R is measured against the noise at the scale of the region that it affects.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from ...config.description import DescriptionSettings
from ...numeric.jit import inline
from .noise import NoiseModel, compute_expected_variance

# Changes to the previous frame's description, in parameters of k_x bits each.
CHANGE_COST = 2.9  # a part appears, or changes its model
REMOVAL_COST = 2.0  # below the cost of a plane, so that a part that adds nothing disappears

_MAX_SAMPLE_AREA = 4.0  # base cells: with a larger sample, no small part would save bits
_VARIANCE_PRIOR_AREAS = 25.0  # samples: the weight of the frame's variance in a surface's own
_MIN_VARIANCE_SCALE = 0.38
_MIN_SHADING_VARIANCE_SCALE = 0.42  # higher, as shading is never exactly polynomial
_MAX_VARIANCE_SCALE = 6.1  # of a surface's own variance over the frame's
# A region's fit absorbs noise of three kinds. These are the fractions of each per parameter.
_COARSE_FRACTION = 0.12  # of the variance at scales above the region
_FINE_FRACTION = 0.4  # of the variance of the mean of its samples
_PLATEAU_FRACTION = 0.5  # of the quantization error, where that forms plateaus
_REFIT_WEIGHT = 0.43  # curvature absorbs more of the coarse noise than a plane's parameter does


class Costs(NamedTuple):
    """The constants of (3.2) for one frame, in bits."""

    pixel: float  # k_p for one pixel
    residual: float  # k_r for one pixel with a residual of σ
    parameter: float  # k_x
    link: float  # k_l for the side of one pixel
    border: float  # k_l for the side of one base cell
    sample_area: float  # pixels per independent sample
    # `sample_area` over its maximum. Only strongly correlated noise, that of stereo matching, forms
    # blotches and differs between surfaces; otherwise coarse residuals are mostly shape.
    correlation: float
    detail: float
    theta: float  # θ of the relaxed rule (3.5), in σ²; 0 for the greedy rule (3.4)
    is_depth: bool  # whether values are inverse depths, which have shapes and occlusion
    noise: NoiseModel


def compute_costs(settings: DescriptionSettings, noise: NoiseModel, is_depth: bool) -> Costs:
    """The costs for a frame with this noise."""
    area = min(max(noise.correlation_area, noise.base_area), _MAX_SAMPLE_AREA * noise.base_area)
    correlation, area = area / (_MAX_SAMPLE_AREA * noise.base_area), area / settings.detail
    link = settings.k_l / math.sqrt(area)
    return Costs(
        pixel=settings.k_p / area,
        residual=settings.k_r / area,
        parameter=settings.k_x,
        link=link,
        border=link * math.sqrt(noise.base_area),
        sample_area=area,
        correlation=correlation,
        detail=settings.detail,
        theta=float(settings.relaxed),
        noise=noise,
        is_depth=is_depth,
    )


@inline
def replace_noise(costs: Costs, noise: NoiseModel) -> Costs:
    """`costs` with a noise model that has the same correlation area."""
    return Costs(*(costs[:-1] + (noise,)))  # noqa: RUF005, as Numba cannot unpack into a tuple


@inline
def compute_savings(costs: Costs, pixel_count: float, normalized_mse: float) -> float:
    """Bits saved on pixels whose mean squared residual is `normalized_mse` variances."""
    return pixel_count * (costs.pixel - costs.residual * normalized_mse)


@inline
def estimate_variance_scale(
    costs: Costs,
    residual_sum: float,
    pixel_count: float,
    expected_variance: float,
) -> float:
    """A surface's own noise variance over the frame's: the posterior given its R / σ²."""
    prior_count = _VARIANCE_PRIOR_AREAS * costs.sample_area
    scale = (residual_sum / expected_variance + prior_count) / (pixel_count + prior_count)
    min_scale = _MIN_VARIANCE_SCALE if costs.is_depth else _MIN_SHADING_VARIANCE_SCALE
    return min(max(scale, min_scale), _MAX_VARIANCE_SCALE * costs.correlation)


@inline
def compute_residual_bits(
    costs: Costs,
    residual_change: float,
    pixel_count: float,
    outer_variance: float,
    inner_variance: float,
) -> float:
    """The bits that it costs to raise R / σ² by `residual_change` on a region.

    The parameters of the region absorb the noise that is coarser than it: `outer_variance`, of the
    surface around it, less `inner_variance`, within it. That noise is common to all its pixels, so
    more pixels do not make a change any more significant.
    """
    variance = (
        _COARSE_FRACTION * costs.correlation * (outer_variance - inner_variance) / costs.detail
    )
    variance += _PLATEAU_FRACTION * costs.noise.coarse_step
    variance += _FINE_FRACTION * outer_variance * costs.sample_area / pixel_count
    return costs.residual * costs.sample_area * residual_change / (pixel_count * variance)


@inline
def compute_refit_bits(
    costs: Costs, residual_change: float, residual_sum: float, pixel_count: float
) -> float:
    """`compute_residual_bits` for another model on a whole region, whose least R / σ² is given."""
    expected = compute_expected_variance(costs.noise, pixel_count)
    scale = estimate_variance_scale(costs, residual_sum, pixel_count, expected)
    inner = compute_expected_variance(costs.noise, pixel_count / 4)
    return _REFIT_WEIGHT * compute_residual_bits(
        costs, residual_change, pixel_count, scale * expected, scale * inner
    )
