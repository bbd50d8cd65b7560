import numpy as np
import pytest

from mdl_segmentation.numeric.run_lengths import count_runs


@pytest.mark.parametrize("column_count", [1, 15, 16, 17, 31, 32, 33, 50])
def test_runs_are_counted_at_any_width(column_count):
    image = np.random.default_rng(0).integers(0, 2, (40, column_count), np.uint16)
    image.flags.writeable = False
    assert count_runs(image) == len(image) + np.count_nonzero(np.diff(image))
