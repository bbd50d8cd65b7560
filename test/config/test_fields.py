import numpy as np
import pytest

from mdl_segmentation.config.fields import Setting

PAIRS = Setting((), "", low=0, group_size=2)


@pytest.mark.parametrize("value", [[1, 2, 3, 4.0], [(1, 2), [3, 4]], np.array([[1, 2], [3, 4]])])
def test_flat_and_nested_groups_give_a_flat_tuple_of_floats(value):
    assert repr(PAIRS.validate("pairs", value)) == "(1.0, 2.0, 3.0, 4.0)"


@pytest.mark.parametrize("value", [[], (), None])
def test_a_grouped_list_may_be_empty(value):
    assert PAIRS.validate("pairs", value) == ()


@pytest.mark.parametrize("value", [[1, 2, 3], [[1], [2, 3, 4]], [[1, 2], 3], "12", 12])
def test_an_incomplete_group_is_rejected(value):
    with pytest.raises(ValueError, match="pairs must be a list of numbers in groups of 2"):
        PAIRS.validate("pairs", value)


def test_each_number_of_a_group_is_range_checked():
    with pytest.raises(ValueError, match="pairs must be from 0"):
        PAIRS.validate("pairs", [1, -1])
