"""The papers' test images, each with its true labels."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import gaussian_filter


def _add_noise(image: np.ndarray, noise: float, seed: int) -> np.ndarray:
    errors = noise * np.ptp(image) * np.random.default_rng(seed).standard_normal(image.shape)
    return (image + errors).astype(np.float32)


def create_three_sections(noise: float = 0.005, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Thesis figure 3-1: a ramp, an arch and a level, repeated down the rows of an image."""
    x = np.tile(np.linspace(0, 3, 384, endpoint=False), (64, 1))
    truth = 1 + x.astype(np.uint16)
    signal = np.choose(truth - 1, [0.1 + 0.3 * x, 1 - 1.5 * (x - 1.5) ** 2, 0.25 + 0 * x])
    return _add_noise(signal, noise, seed), truth


def _create_quadrants(side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    y, x = (np.indices((side, side)) + 0.5) * 2 / side
    return x, y, (1 + (x > 1) + 2 * (y > 1)).astype(np.uint16)


def create_four_surfaces(
    noise: float = 0.005, seed: int = 0, side: int = 128
) -> tuple[np.ndarray, np.ndarray]:
    """Thesis figure 3-4: z = y, x, y² and xy on the quadrants of the square from 0 to 2."""
    x, y, truth = _create_quadrants(side)
    return _add_noise(np.choose(truth - 1, [y, x, y * y, x * y]), noise, seed), truth


def create_exact_breaks(
    noise: float = 0.005, seed: int = 0, side: int = 128
) -> tuple[np.ndarray, np.ndarray]:
    """As `four_surfaces`, with a step, a crease, and a join where only the curvature changes."""
    x, y, truth = _create_quadrants(side)
    bowl = 2 * (x - 1) ** 2
    return _add_noise(np.choose(truth - 1, [2 + x, 2 - y + bowl, y, y + bowl]), noise, seed), truth


def create_lit_surface(
    gain: float = 1.0, offset: float = 0.0, blur: float = 0.0, noise: float = 0.005
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A shaded surface with a band across it times `gain`, and a disc on it plus `offset`.

    Returns the image and the masks of the band and the disc, whose edges are `blur` pixels soft.
    """
    y, x = np.indices((240, 320)) / 320
    shading = 60 + 110 * x + 50 * y - 90 * (x - 0.5) ** 2
    band, disc = np.abs(x - 0.3 * y - 0.25) < 0.12, np.hypot(x - 0.78, y - 0.3) < 0.13
    soft_band, soft_disc = (gaussian_filter(mask * 1.0, blur) for mask in (band, disc))
    image = shading * (1 + (gain - 1) * soft_band) + offset * soft_disc
    return _add_noise(image, noise, 0), band, disc
