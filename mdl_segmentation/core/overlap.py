"""Overlap functions, thesis 4.1: which parts of an image are another part, darkened or brightened.

The upper description of a pair is one number c. Over its support the image is c (occlusion), the
surface plus c, or the surface times c. A richer model would be indistinguishable from occlusion,
because the sum of two polynomials is a polynomial.
"""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ..numeric.jit import kernel
from .statistics.costs import Costs

_TERM_COUNT = 6  # 1, x, y, x², xy, y²; a matrix of moments has the intensity as its last row
_NEIGHBOR_DISTANCES = np.array([0.01, 0.03, 0.08])  # of the longer side; they span a penumbra
MAX_NEIGHBOR_DISTANCE = float(_NEIGHBOR_DISTANCES[-1])
_STRIDE = 2
_MIN_SAMPLE_COUNT = 12
_MAX_PART_COUNT = 1000  # only the largest parts are considered
_MIN_CONTRAST = 3.0  # σ
_BORDER_MARGIN = 3  # px: excluded from the fits, because a penumbra may affect them
_SHADING_TOLERANCE = 0.005  # fraction of the shading's variance that a joint fit may miss
_MIN_UNCOVERED_RATIO = 0.2  # to a layer's area; less leaves the shading undetermined
_PARAMETER_COUNTS = (1, 3, _TERM_COUNT)
_SAME_SURFACE = 3  # extends `Overlap`: two regions of one surface, separated by a layer


class Overlap(IntEnum):
    """The `overlap` column: how a part combines with its parent."""

    OCCLUSION = 0
    ADDITION = 1  # a highlight: c0 is above 0
    MULTIPLICATION = 2  # a shadow: c0 is from 0 to 1


class Layer(NamedTuple):
    """A shadow or a highlight, and its row in the part table."""

    row: int
    function: Overlap
    amount: float

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Return the intensities that `values` have under the layer."""
        return values + self.amount if self.function == Overlap.ADDITION else values * self.amount


class Overlaps(NamedTuple):
    """How the parts of an image combine. Arrays have an entry for each row of the part table."""

    layers: list[Layer]
    merged_into: np.ndarray  # the row that each was merged into; its own, if it stays a surface
    coefficients: np.ndarray  # (n, 6) polynomial of each surface, in columns and rows


def find_overlaps(
    image: np.ndarray, part_rows: np.ndarray, count: int, sigma: float, costs: Costs
) -> Overlaps:
    """Merge neighbors for as long as an overlap function describes a pair in fewer bits.

    Args:
        image: (rows, columns) intensities.
        part_rows: (rows, columns) row of each pixel's part in the part table, or `count` for none.
        count: The number of parts.
        sigma: The standard deviation of the intensity noise.
    """
    moments = _compute_moments(image, part_rows, count)
    pairs, merged_into = _find_neighbors(part_rows, moments[:, 0, 0]), np.arange(count)
    surface_rows, layers = np.arange(count), []
    while True:
        under, over = np.unique(surface_rows[pairs], axis=1)
        under, over = under[under != over], over[under != over]
        is_layered = np.bincount(surface_rows, minlength=count) > 1
        may_merge = is_layered[under] | is_layered[over]
        functions, amounts = _select_functions(
            moments[under], moments[over], may_merge, sigma, costs
        )
        merged: set[int] = set()
        extended: set[int] = set()
        for pair in np.lexsort((-moments[under, 0, 0], -moments[over, 0, 0])):
            lower, upper, function = int(under[pair]), int(over[pair]), functions[pair]
            if function and not {lower, upper} & merged and upper not in extended:
                moments[lower] += _remove_layer(moments[upper], function, amounts[pair])
                merged_into[upper] = surface_rows[surface_rows == upper] = lower
                if function != _SAME_SURFACE:
                    layers.append(Layer(upper, Overlap(function), float(amounts[pair])))
                merged.add(upper)
                extended.add(lower)
        if not merged:
            scales = float(max(image.shape)) ** -np.array([0, 1, 1, 2, 2, 2])
            return Overlaps(
                layers, merged_into, _fit_best_polynomial(moments, sigma, costs) * scales
            )


@kernel
def _compute_moments(image: np.ndarray, part_rows: np.ndarray, count: int) -> np.ndarray:
    """Return the (count, 7, 7) Gram matrices of the terms and the intensity, inside each part."""
    moments, (rows, columns) = np.zeros((count + 1, _TERM_COUNT + 1, _TERM_COUNT + 1)), image.shape
    for v in range(0, rows, _STRIDE):
        top, bottom = max(v - _BORDER_MARGIN, 0), min(v + _BORDER_MARGIN, rows - 1)
        for u in range(0, columns, _STRIDE):
            left, right = max(u - _BORDER_MARGIN, 0), min(u + _BORDER_MARGIN, columns - 1)
            part_row = part_rows[v, u]
            if not part_row == part_rows[top, left] == part_rows[top, right]:
                continue
            if not part_row == part_rows[bottom, left] == part_rows[bottom, right]:
                continue
            x, y = u / max(rows, columns), v / max(rows, columns)
            terms = (1.0, x, y, x * x, x * y, y * y, np.float64(image[v, u]))
            for first in range(len(terms)):
                for second in range(len(terms)):
                    moments[part_row, first, second] += terms[first] * terms[second]
    return moments[:count]


def _find_neighbors(part_rows: np.ndarray, sample_counts: np.ndarray) -> np.ndarray:
    """Return (2, n) rows of each pair of nearby parts, in both orders."""
    largest = np.argsort(-sample_counts)[:_MAX_PART_COUNT]
    largest = largest[sample_counts[largest] >= _MIN_SAMPLE_COUNT]
    ranks = np.full(len(sample_counts) + 1, len(largest))
    ranks[largest] = np.arange(len(largest))
    grid = ranks[part_rows[::_BORDER_MARGIN, ::_BORDER_MARGIN]]
    is_near = np.zeros((len(largest) + 1,) * 2, bool)
    for gap in np.ceil(_NEIGHBOR_DISTANCES * max(grid.shape)).astype(int):
        is_near[grid[gap:], grid[:-gap]] = is_near[grid[:, gap:], grid[:, :-gap]] = True
    return largest[np.array(np.nonzero((is_near | is_near.T)[:-1, :-1]))]


def _solve_least_squares(
    moments: np.ndarray, right_side: np.ndarray, term_count: int = _TERM_COUNT
) -> np.ndarray:
    """Solve the normal equations. A ridge term regularizes those of a thin part."""
    ridge = 1e-12 * (1 + moments[:, :1, :1]) * np.eye(term_count)
    return np.linalg.solve(
        moments[:, :term_count, :term_count] + ridge, right_side[:, :term_count, None]
    )[..., 0]


def _compute_residual(moments: np.ndarray, term_count: int = _TERM_COUNT) -> np.ndarray:
    """Return the residual sum of squares of the best polynomial with `term_count` terms."""
    right_side = moments[:, -1]
    return right_side[:, -1] - np.sum(
        _solve_least_squares(moments, right_side, term_count) * right_side[:, :term_count], axis=1
    )


def _remove_layer(moments: np.ndarray, function: int, amount: np.ndarray) -> np.ndarray:
    """Return the moments of the surface under a layer, with residuals still in image units."""
    transform = np.zeros(moments.shape) + np.eye(_TERM_COUNT + 1)
    if function == Overlap.ADDITION:
        transform[..., -1, 0] = -amount
    elif function == Overlap.MULTIPLICATION:
        transform[..., :-1, :] *= np.asarray(amount)[..., None, None]
    return transform @ moments @ transform.swapaxes(-1, -2)


def _fit_layer_coefficient(under: np.ndarray, over: np.ndarray, term: int) -> np.ndarray:
    """Return the t for which one polynomial best fits `under`, and `over` minus t times `term`."""
    combined, column = under + over, over[:, term]
    explained = _solve_least_squares(combined, column)
    covariance = column[:, -1] - np.sum(explained * combined[:, -1, :-1], axis=1)
    variance = column[:, term] - np.sum(explained * column[:, :-1], axis=1)
    return covariance / np.maximum(variance, 1e-12 * (1 + column[:, term]))


def _select_functions(
    under: np.ndarray, over: np.ndarray, may_merge: np.ndarray, sigma: float, costs: Costs
) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of moments, return the function with the fewest bits, and its amount."""
    offset = _fit_layer_coefficient(under, over, 0)
    gain = 1 / np.maximum(1 - _fit_layer_coefficient(under, over, -1), 1e-3)
    amounts = np.stack([0 * offset, offset, gain, 0 * offset])
    bits = np.empty(amounts.shape)
    for function in (Overlap.ADDITION, Overlap.MULTIPLICATION, _SAME_SURFACE):
        combined = under + _remove_layer(over, function, amounts[function])
        bits[function] = _compute_bits(combined, sigma, costs).min(axis=0) + costs.parameter * (
            function != _SAME_SURFACE
        )
    # Real shading is not exactly polynomial, so a joint fit has a tolerance. It costs one extra
    # parameter, so that occlusion wins a tie, as between two uniform regions.
    separate_bits = _compute_bits(under, sigma, costs), _compute_bits(over, sigma, costs)
    shading = np.minimum(*(part_bits[0] - part_bits.min(axis=0) for part_bits in separate_bits))
    bits[Overlap.OCCLUSION] = (
        separate_bits[0].min(axis=0) + separate_bits[1].min(axis=0) + _SHADING_TOLERANCE * shading
    )
    bits[1:] += costs.parameter

    mean, min_contrast = over[:, 0, -1] / over[:, 0, 0], _MIN_CONTRAST * sigma
    bits[Overlap.ADDITION, offset < min_contrast] = np.inf
    bits[Overlap.MULTIPLICATION, (gain >= 1) | (mean * (1 / gain - 1) < min_contrast)] = np.inf
    bits[1:, under[:, 0, 0] < _MIN_UNCOVERED_RATIO * over[:, 0, 0]] = np.inf
    bits[_SAME_SURFACE, ~may_merge | (under[:, 0, 0] < over[:, 0, 0])] = np.inf
    functions = bits.argmin(axis=0)
    return functions, amounts[functions, np.arange(len(functions))]


def _compute_bits(moments: np.ndarray, sigma: float, costs: Costs) -> np.ndarray:
    """Return the (3, n) description lengths of a constant, a plane and a quadratic."""
    k_r = costs.residual * _STRIDE**2 / sigma**2
    return np.array(
        [
            k_r * _compute_residual(moments, parameter_count) + costs.parameter * parameter_count
            for parameter_count in _PARAMETER_COUNTS
        ]
    )


def _fit_best_polynomial(moments: np.ndarray, sigma: float, costs: Costs) -> np.ndarray:
    """Return the (n, 6) coefficients of the polynomial with the fewest bits."""
    fits = np.zeros((len(_PARAMETER_COUNTS), len(moments), _TERM_COUNT))
    for fit, parameter_count in zip(fits, _PARAMETER_COUNTS):
        fit[:, :parameter_count] = _solve_least_squares(moments, moments[:, -1], parameter_count)
    return fits[_compute_bits(moments, sigma, costs).argmin(axis=0), np.arange(len(moments))]
