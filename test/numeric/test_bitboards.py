"""Bitboards against the same operations on 8 by 8 images."""

import numba
import numpy as np
import pytest
from scipy import ndimage

from mdl_segmentation.numeric.bitboards import cross_side, dilate, flood_fill, sum_positions


@numba.njit
def apply_operations(seeds, board, side):
    return flood_fill(seeds, board), dilate(board), sum_positions(board), cross_side(board, side)


def pack(image):
    return int(np.packbits(image, bitorder="little").view(np.int64)[0])


@pytest.mark.parametrize("density", [0.1, 0.5, 0.65, 0.9, 1.0])
def test_operations_match_those_on_images(density):
    random, (v, u) = np.random.default_rng(0), np.indices((8, 8))
    for index in range(400):
        image, seeds = random.random((8, 8)) < density, random.random((8, 8)) < 0.03
        filled, dilated, sums, (row_step, column_step, touching) = apply_operations(
            pack(seeds), pack(image), index % 4
        )
        assert filled == pack(ndimage.binary_propagation(seeds & image, mask=image))
        assert dilated == pack(ndimage.binary_dilation(image))
        assert sums == tuple((image * term).sum() for term in (1, u, v, u * u, u * v, v * v))
        assert (row_step, column_step) == [(0, -1), (-1, 0), (0, 1), (1, 0)][index % 4]
        tiles = ndimage.binary_dilation(np.pad(image, 8)).reshape(3, 8, 3, 8)
        assert touching == pack(tiles[1 + row_step, :, 1 + column_step])
