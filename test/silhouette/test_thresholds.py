"""Silhouettes from range, intensity, motion and texture."""

import numpy as np
import pytest

from mdl_segmentation import Config
from mdl_segmentation.silhouette.thresholds import Thresholder
from test.silhouette.drawings import SHAPE, draw_lollipop

FIGURE = draw_lollipop()
NOISE = np.random.default_rng(0).standard_normal((3, *SHAPE))


def make_thresholder(source="auto", **config):
    return Thresholder(Config(silhouette_from=source, **config))


def compute_error_rate(mask, truth=FIGURE):
    return np.count_nonzero(mask != truth) / FIGURE.sum()


@pytest.mark.parametrize("background_depth", [3.0, 0.0, np.nan])
def test_range_gives_the_near_object(background_depth):
    assert (
        compute_error_rate(
            make_thresholder()(
                np.where(FIGURE, 1.5, background_depth) * (1 + 0.01 * NOISE[0]), True
            )
        )
        == 0
    )


@pytest.mark.parametrize(("figure", "ground"), [(40, 200), (200, 40)])
def test_intensity_gives_the_class_with_fewer_border_pixels(figure, ground):
    assert (
        compute_error_rate(make_thresholder()(np.where(FIGURE, figure, ground) + 10 * NOISE[0]))
        == 0
    )


@pytest.mark.parametrize("source", ["range", "mask"])
def test_a_saturated_uint16_depth_is_invalid(source):
    depth = np.where(FIGURE, 1500, 65535).astype(np.uint16)
    depth[:, :100][FIGURE[:, :100]] = 2500
    assert compute_error_rate(make_thresholder(source)(depth, is_depth=True)) == 0


def test_the_side_can_be_chosen():
    assert (
        compute_error_rate(
            make_thresholder(silhouette_side="high")(np.where(FIGURE, 40, 200)), ~FIGURE
        )
        == 0
    )


@pytest.mark.parametrize("is_rough", [True, False])
def test_texture_separates_regions_of_equal_brightness(is_rough):
    image = 100 + np.where(is_rough == FIGURE, 20, 1) * NOISE[0]
    assert (
        compute_error_rate(make_thresholder("texture")(image)) < 0.25
    )  # the window blurs the outline


@pytest.mark.parametrize("is_depth", [True, False])
def test_motion_gives_a_new_object_until_it_becomes_background(is_depth):
    detect_motion, scene = make_thresholder("motion", motion_memory=2), 3 + 0.1 * NOISE[0]
    assert not detect_motion(scene, is_depth).any()
    masks = [detect_motion(np.where(FIGURE, 1, scene) + 0.002 * noise, is_depth) for noise in NOISE]
    assert compute_error_rate(masks[0]) == compute_error_rate(masks[1]) == 0
    assert not masks[2].any()


def test_an_object_removed_from_a_range_image_is_not_foreground():
    detect_motion = make_thresholder("motion")
    detect_motion(np.where(FIGURE, 1.0, 3.0), True)
    assert not detect_motion(np.full(SHAPE, 3.0), True).any()


def test_a_mask_is_every_nonzero_pixel():
    assert compute_error_rate(make_thresholder("mask")(FIGURE * np.arange(1, 321))) == 0


@pytest.mark.parametrize("source", ["range", "intensity", "motion", "texture"])
@pytest.mark.parametrize("image", [np.full(SHAPE, 7), np.full(SHAPE, np.nan), 50 + NOISE[0]])
def test_a_frame_of_one_class_has_no_foreground(source, image):
    assert not make_thresholder(source)(image).any()


def test_a_color_image_is_rejected():
    with pytest.raises(ValueError, match=r"\(rows, columns\), not \(4, 4, 3\)"):
        make_thresholder()(np.zeros((4, 4, 3)))
