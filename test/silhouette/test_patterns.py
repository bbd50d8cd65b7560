"""The matched filters against the paper's equations, evaluated cell by cell."""

import numpy as np
import pytest

from mdl_segmentation import Config
from mdl_segmentation.silhouette.bank import get_filter_bank
from mdl_segmentation.silhouette.patterns import (
    compute_prefix_sums,
    compute_response,
    create_scanlines,
    rasterize_patterns,
)
from mdl_segmentation.silhouette.selection import compute_overlaps, compute_savings_field
from mdl_segmentation.silhouette.shapes import PATTERN, Shape

SIDE = 160


def make_pattern(shape, angle, x=80.13, y=80.0):
    taper = 0.5 * (shape == Shape.TAPER)
    return np.array([(x, y, np.cos(angle), np.sin(angle), 50, 20, taper, shape)], PATTERN)


def rasterize_by_equation(pattern):
    y, x = np.indices((SIDE, SIDE)) + 0.5
    offset = (x - pattern["x"] + 1j * (y - pattern["y"])) / (
        pattern["axis_x"] + 1j * pattern["axis_y"]
    )
    axial, lateral = offset.real / pattern["half_length"], offset.imag / pattern["half_width"]
    if pattern["shape"] == Shape.ELLIPSE:
        return axial**2 + lateral**2 <= 1
    return (abs(axial) <= 1) & (abs(lateral) <= 1 - pattern["taper"] * axial)


@pytest.mark.parametrize("shape", [Shape.ELLIPSE, Shape.BOX, Shape.TAPER])
@pytest.mark.parametrize("angle", [0, 0.4, np.pi / 2, 2.5, np.pi, 4])
def test_a_filter_covers_its_shape_and_responds_with_its_savings(shape, angle):
    pattern, figure = (
        make_pattern(shape, angle),
        rasterize_by_equation(make_pattern(Shape.ELLIPSE, 0.2, x=85.0)[0]),
    )
    cover, config = rasterize_by_equation(pattern[0]), Config()
    assert np.count_nonzero((rasterize_patterns(pattern, SIDE, SIDE) > 0) != cover) <= 2
    savings = config.k_1 * np.sum(cover & figure) - config.k_2 * np.sum(cover & ~figure)
    prefix_sums = compute_prefix_sums(compute_savings_field(figure.astype(np.float32), config))
    assert compute_response(pattern[0], prefix_sums, create_scanlines(48)) == pytest.approx(
        savings, abs=0.05 * cover.sum()
    )


def test_a_pair_is_charged_the_cells_that_it_shares():
    pool = np.concatenate([make_pattern(Shape.BOX, 0.3), make_pattern(Shape.TAPER, 2.0, x=90.0)])
    first, second = map(rasterize_by_equation, pool)
    diagonal, _, _, weights = compute_overlaps(
        pool, compute_prefix_sums(np.ones((SIDE, SIDE), np.float32))
    )
    assert diagonal == pytest.approx([first.sum(), second.sum()], rel=0.01)
    assert weights == pytest.approx([-np.sum(first & second)], rel=0.01)


def test_a_family_costs_the_logarithm_of_its_prior():
    bank = get_filter_bank(Config(pattern_priors=(4, 1, 0), k_3=10))
    assert bank.costs[[Shape.ELLIPSE, Shape.BOX, Shape.TAPER]].tolist() == [10, 12, np.inf]
    assert set(bank.filters["shape"]) == {Shape.ELLIPSE, Shape.BOX}


def test_priors_that_are_all_zero_are_rejected():
    with pytest.raises(ValueError, match="pattern_priors"):
        get_filter_bank(Config(pattern_priors=(0, 0, 0)))
