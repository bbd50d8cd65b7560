"""The label map and its stages against the same operations on a label image."""

import numba
import numpy as np
import pytest
from scipy import ndimage

from mdl_segmentation import Camera
from mdl_segmentation.core.labeling.components import MIN_COMPONENT_SIZE, remove_small_components
from mdl_segmentation.core.models.surface import SURFACE
from mdl_segmentation.core.statistics import label_map as maps
from mdl_segmentation.core.statistics.tiles import (
    InputScaling,
    allocate_tiles,
    attach_image,
    set_rays,
)

SHAPE, IDS = (64, 96), np.arange(8, dtype=np.uint16)


@numba.njit
def assign_image(label_map, image):
    """Returns the number of pixels that found no slot."""
    rejected_count = 0
    for (row, column), label in np.ndenumerate(image):
        pixel, tile = 1 << (8 * (row % 8) + column % 8), label_map[row // 8, column // 8]
        if label and not maps.assign_pixels(tile, pixel, np.int64(label)):
            rejected_count += 1
    return rejected_count


def create_labels(seed, smoothness):
    noise = np.random.default_rng(seed).normal(size=(maps.SLOT_COUNT + 1, *SHAPE))
    return ndimage.gaussian_filter(noise, (0, smoothness, smoothness)).argmax(0).astype(np.uint16)


def create_map(image):
    label_map = maps.allocate_label_map((SHAPE[0] // 8, SHAPE[1] // 8))
    return label_map, assign_image(label_map, image)


def rasterize(label_map):
    image = np.empty(SHAPE, np.uint16)
    maps.rasterize_labels(label_map, IDS, image, (0, len(label_map)))
    return image


def find_small_components(image):
    is_small = np.zeros(SHAPE, bool)
    for label in IDS[1:]:
        components = ndimage.label(image == label)[0]
        is_small |= (np.bincount(components.flat)[components] < MIN_COMPONENT_SIZE) & (
            components > 0
        )
    return is_small


@pytest.mark.parametrize("smoothness", [0, 2, 10])
def test_a_map_gives_back_the_labels_that_were_assigned_last(smoothness):
    label_map, _ = create_map(create_labels(0, smoothness).clip(1))
    expected = create_labels(1, smoothness).clip(1)
    assert assign_image(label_map, expected) == 0
    assert np.array_equal(rasterize(label_map), expected)
    samples = np.empty_like(expected[::5, ::5])
    maps.sample_labels(label_map, 5, samples)
    assert np.array_equal(samples, expected[::5, ::5])


def test_a_label_beyond_the_slots_of_a_tile_is_rejected_and_changes_nothing():
    image = np.zeros(SHAPE, np.uint16)
    image[0, : maps.SLOT_COUNT + 1] = IDS[1 : maps.SLOT_COUNT + 2]
    label_map, rejected_count = create_map(image)
    assert rejected_count == 1
    assert np.array_equal(rasterize(label_map), image * (image <= maps.SLOT_COUNT))


@pytest.mark.parametrize("neighbors_fit", [False, True])
@pytest.mark.parametrize("smoothness", [0.7, 1.2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_small_components_are_removed_and_large_ones_kept(seed, smoothness, neighbors_fit):
    image = create_labels(seed, smoothness)
    scaling = InputScaling(0.1, 10.0, 1.0, 0.0, True)
    tiles = attach_image(allocate_tiles(SHAPE), np.ones(SHAPE, np.float32), scaling)
    set_rays(tiles, Camera(100, 100, 48, 32))
    surfaces = np.zeros(maps.SLOT_COUNT, SURFACE)
    surfaces["p"][:, 0], surfaces["variance"] = 1 if neighbors_fit else 2, 1e-6
    label_map, _ = create_map(image)
    remove_small_components(tiles, surfaces, label_map)

    result, was_small = rasterize(label_map), find_small_components(image)
    assert not find_small_components(result).any()
    assert np.array_equal(result[~was_small], image[~was_small])
    assert result[was_small].any() == neighbors_fit
