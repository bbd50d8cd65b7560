"""Thesis figures 3-8 and 3-9, with its equations written in NumPy over pixels.

The package merges the regions of a greedy start, so the support rules are compared here alone.
"""

from __future__ import annotations

import numpy as np

from mdl_segmentation import Config, Segmenter
from mdl_segmentation.core.search import network

from .images import create_four_surfaces
from .outcome import Outcome, compare_with_truth, draw_panels, renumber_like_truth

_NOISE = 0.005
_WINDOW = 16
_ITERATION_COUNT = 12
_THETA = 4.0  # σ²


def _estimate_supports(
    image: np.ndarray, theta: float, config: Config
) -> tuple[np.ndarray, np.ndarray]:
    """Nine quadratics that start on small windows: (9, pixels) supports and squared residuals."""
    y, x = np.indices(image.shape).reshape(2, -1)
    u, v, values = x / len(image), y / len(image), image.ravel() / (_NOISE * np.ptp(image))
    basis = np.stack([u**0, u, v, u * u, u * v, v * v], axis=1)
    positions = len(image) * np.array([0.2, 0.42, 0.8])
    supports = np.array(
        [np.maximum(abs(x - a), abs(y - b)) < _WINDOW / 2 for a in positions for b in positions]
    )
    for _ in range(_ITERATION_COUNT):
        fits = [np.linalg.lstsq(basis[own], values[own], rcond=None)[0] for own in supports]
        residuals = (np.array(fits) @ basis.T - values) ** 2
        saves_bits = residuals < config.k_p / config.k_r  # (3.3)
        supports = saves_bits & (residuals <= residuals.min(axis=0) + theta)  # (3.4), (3.5)
    return supports, residuals


def _select_estimators(
    supports: np.ndarray, residuals: np.ndarray, shape: tuple[int, ...], config: Config
) -> np.ndarray:
    """The estimators that the package's network keeps, by (3.2) and (4.2)."""
    saved = supports * (config.k_p - config.k_r * residuals)
    first, second = np.triu_indices(len(supports), 1)
    links = network.build_links(
        len(supports), first, second, -np.minimum(saved[first], saved[second]).sum(axis=1)
    )
    grids = supports.reshape(len(supports), *shape)
    borders = sum(np.count_nonzero(np.diff(grids, axis=axis), axis=(1, 2)) for axis in (1, 2))
    savings = saved.sum(axis=1) - 6 * config.k_x - config.k_l * borders
    steps = network.compute_thresholds(
        savings, config.continuation_decay, config.continuation_steps
    )
    return network.select_hypotheses(savings, links, steps) != network.NOT_CHOSEN


def run_support_rules() -> Outcome:
    """The greedy and the relaxed support rule (thesis 3-8, 3-9)."""
    (image, truth), config = create_four_surfaces(_NOISE), Config()
    rows, panels = [], {"image": image}
    for rule, theta in (("greedy", 0.0), ("relaxed", _THETA)):
        supports, residuals = _estimate_supports(image, theta, config)
        kept = _select_estimators(supports, residuals, image.shape, config)
        labels = (residuals[kept].argmin(axis=0) + 1).reshape(image.shape).astype(np.uint16)
        rows.append(
            {"estimators": "the thesis's nine", "rule": rule, **compare_with_truth(truth, labels)}
        )
        panels[f"nine, {rule}"] = renumber_like_truth(truth, labels)
    for rule in ("greedy", "relaxed"):
        labels = Segmenter(Config(relaxed=rule == "relaxed")).segment_intensity(image).labels
        rows.append(
            {"estimators": "the package's", "rule": rule, **compare_with_truth(truth, labels)}
        )
        panels[f"package, {rule}"] = renumber_like_truth(truth, labels)
    return Outcome(rows, draw_panels(panels))
