import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mdl_segmentation.visualization import PALETTE, colorize
from mdl_segmentation.visualization.canvas import quantize_values


@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (6, 7), (8, 8)])
def test_colorize_equals_indexing_the_palette(shape):
    labels = np.random.default_rng(0).integers(0, 2**16, shape, np.uint16).T
    assert_array_equal(colorize(labels), PALETTE[labels])


@pytest.mark.parametrize(
    ("is_depth", "expected"),
    [(True, [0, 0, 0, 0, 1, 1, 100, 127, 127]), (False, [0, 0, 1, 1, 1, 1, 71, 127, 127])],
)
def test_levels_are_clipped_to_the_range_and_invalid_values_are_0(is_depth, expected):
    image = np.array([[np.nan, np.inf, -1, 0, 0.5, 1, 2.12, 3.001, 1e30]])
    assert quantize_values(image, (1, 3), is_depth)[0].tolist() == expected
