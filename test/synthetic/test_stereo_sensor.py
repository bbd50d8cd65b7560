"""The expected ranges are those of residuals about planes in RealSense and Orbbec frames."""

from dataclasses import replace

import numpy as np
import pytest

from mdl_segmentation.synthetic import IDEAL, STEREO, Sensor, World, render, solids

# A fronto-parallel board at 1 m, in columns 267 to 372, before a wall at 2 m.
BOARD = World(
    [solids.plane((0, 2, 0), (0, -1, 0))],
    [solids.box((0, 1.0005, -2), (0.2, 0.001, 4))],
    (0, 0, 0),
    (0, 1, 0),
)


def compute_error(scene, sensor=STEREO, seed=0):
    """Inverse depth error, without the columns that the second imager does not cover."""
    frame = render(scene, sensor=replace(sensor, metres=True), seed=seed)
    return (1 / frame.depth - 1 / frame.true_depth)[:, 64:]


@pytest.mark.parametrize(("size", "min_area", "max_area"), [(24, 150, 300), (48, 250, 600)])
def test_the_correlation_area_is_hundreds_of_pixels(size, min_area, max_area):
    error = compute_error("wall")
    block_means = error.reshape(480 // size, size, -1, size).mean((1, 3))
    assert 0.004 < error.std() < 0.0055
    assert min_area < size**2 * block_means.var() / error.var() < max_area


def test_about_a_third_of_the_error_variance_is_fixed():
    first, second = (compute_error("wall", seed=seed).ravel() for seed in (0, 1))
    assert 0.25 < np.corrcoef(first, second)[0, 1] < 0.5


def test_sigma_differs_between_surfaces():
    frame = render("blocks", sensor=replace(STEREO, metres=True, edge_blur=0))
    error = 1 / frame.depth - 1 / frame.true_depth
    labels = np.flatnonzero(np.bincount(frame.labels.ravel()) > 4000)
    sigmas = [np.nanstd(error[frame.labels == label]) for label in labels]
    assert 1.6 < max(sigmas) / min(sigmas) < 3


def test_an_occlusion_shadow_is_as_wide_as_the_disparity_difference():
    frame = render(BOARD, sensor=STEREO)
    invalid_columns = np.flatnonzero(frame.depth[240] == 0)
    first_board_column = frame.objects[240].argmax()
    # 525 px * 0.05 m is a disparity of 13.1 px at 2 m and of 26.3 px at 1 m.
    expected = [*range(13), *range(first_board_column - 13, first_board_column)]
    assert invalid_columns.tolist() == expected


def test_a_discontinuity_becomes_a_ramp_of_flying_pixels():
    frame = render(BOARD, sensor=replace(IDEAL, edge_blur=STEREO.edge_blur))
    ramp = frame.depth[240, 320:][frame.flying[240, 320:]]
    assert 5 <= len(ramp) <= 8
    assert (np.diff([1, *ramp, 2]) > 0).all()
    assert not render("floor", sensor=STEREO).flying.any()


def test_subpixel_ripple_is_periodic_in_disparity():
    frame = render("floor", sensor=replace(IDEAL, baseline=0.05, subpixel_ripple=0.004))
    expected = -0.004 * np.sin(2 * np.pi * 525 * 0.05 / frame.true_depth)
    assert np.nanmax(np.abs(1 / frame.depth - 1 / frame.true_depth - expected)) < 1e-6


def test_integer_disparity_has_only_whole_pixels():
    frame = render("floor", sensor=replace(STEREO, integer_disparity=True, metres=True))
    disparity = 525 * 0.05 / frame.depth[np.isfinite(frame.depth)]
    assert np.abs(disparity - np.rint(disparity)).max() < 1e-4


def test_integer_disparity_requires_a_baseline():
    with pytest.raises(ValueError, match="require baseline > 0"):
        Sensor(integer_disparity=True)


def test_blotch_variance_is_equal_at_image_border_and_center():
    sensor, depth = replace(IDEAL, blotch=0.004, fixed_fraction=0), np.ones((48, 64))
    rng, labels = np.random.default_rng(0), np.zeros(depth.shape, int)
    errors = [1 / sensor.measure_depth(depth, depth, labels, 50, rng)[0] - 1 for _ in range(300)]
    sigmas = np.std(errors, axis=0)
    for region in (sigmas[[0, -1]], sigmas[:, [0, -1]], sigmas[16:32, 16:48]):
        assert region.mean() == pytest.approx(0.004, rel=0.1)
