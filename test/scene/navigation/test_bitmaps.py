import numpy as np
import pytest

from mdl_segmentation.scene.navigation.bitmaps import count_words, pack_mask, unpack_mask


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("column_count", [1, 8, 15, 16, 17, 40, 633])
def test_a_mask_survives_packing_at_any_width(column_count, order):
    mask = np.array(np.random.default_rng(0).random((5, column_count)) < 0.5, order=order)
    bitmap = pack_mask(mask)
    assert bitmap.shape == (5, count_words(column_count))
    assert (bitmap[:, 0] & 1).tolist() == mask[:, 0].tolist()
    np.testing.assert_array_equal(unpack_mask(bitmap, column_count), mask)
