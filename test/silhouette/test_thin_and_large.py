"""Thin structures, large masks and the limits of the settings."""

import cv2
import numpy as np
import pytest

from mdl_segmentation import Config, Segmenter, Shape
from test.silhouette.drawings import draw_lollipop


def draw_fence(thickness):
    """14 pickets of 380 px and 2 rails of 580 px."""
    mask = np.zeros((480, 640), bool)
    for x in range(40, 600, 40):
        mask[50:430, x : x + thickness] = True
    for y in (120, 350):
        mask[y : y + thickness, 30:610] = True
    return mask


def draw_blobs(seed, blur, foreground_fraction, shape=(480, 640)):
    field = cv2.GaussianBlur(np.random.default_rng(seed).standard_normal(shape), (0, 0), blur)
    return field > np.quantile(field, 1 - foreground_fraction)


def enlarge(mask):
    return cv2.resize(mask.view(np.uint8), (2024, 1518), interpolation=cv2.INTER_NEAREST) > 0


@pytest.mark.parametrize("thickness", [1, 2, 4, 7])
def test_each_thin_bar_is_one_box_with_its_dimensions(thickness):
    mask = np.zeros((480, 640), bool)
    for y in range(20, 340, 40):
        mask[y : y + thickness, 20:620] = True
    parts = Segmenter().segment_silhouette(mask).parts
    assert parts["shape"].tolist() == [Shape.BOX] * 8
    assert parts["box_length"] == pytest.approx(600, abs=2)
    assert parts["box_width"] == pytest.approx(thickness, abs=0.5)


@pytest.mark.parametrize("thickness", [1, 2, 5])
@pytest.mark.parametrize("degrees", [10, 29, 42, 45, 128])
def test_an_oblique_thin_bar_is_one_part_along_its_direction(degrees, thickness):
    offset = np.rint(210 * np.exp(1j * np.radians(degrees)))
    ends = [(int(point.real), int(point.imag)) for point in 320 + 240j + np.r_[-offset, offset]]
    mask = cv2.line(np.zeros((480, 640), np.uint8), *ends, 1, thickness)
    (part,) = Segmenter().segment_silhouette(mask).parts
    assert np.degrees(part["c2"]) % 180 == pytest.approx(degrees, abs=0.5)
    assert part["box_length"] == pytest.approx(420, rel=0.03)


@pytest.mark.parametrize("thickness", [1, 4, 8])
@pytest.mark.parametrize("is_large", [False, True])
def test_a_fence_is_split_into_its_bars(thickness, is_large):
    mask = enlarge(draw_fence(thickness)) if is_large else draw_fence(thickness)
    result = Segmenter().segment_silhouette(mask)
    assert np.array_equal(result.labels > 0, mask)
    assert 16 <= len(result.parts) <= 44  # the rails may split each picket in three
    row = result.labels[len(mask) // 2]
    assert len(np.unique(row[row > 0])) == 14


def test_a_mesh_of_one_pixel_lines_is_not_noise():
    rows, columns = np.indices((240, 320))
    mask = (rows % 12 == 0) | (columns % 12 == 0)
    assert np.array_equal(Segmenter().segment_silhouette(mask).labels > 0, mask)


@pytest.mark.parametrize(("blur", "foreground_fraction"), [(2, 0.3), (2, 0.6), (5, 0.5)])
def test_an_enlarged_mask_is_fully_labeled(blur, foreground_fraction):
    mask = enlarge(draw_blobs(0, blur, foreground_fraction))
    assert np.mean(Segmenter().segment_silhouette(mask).labels[mask] > 0) > 0.999


def test_a_component_whose_patterns_save_nothing_is_one_ellipse():
    mask = enlarge(draw_lollipop())
    result = Segmenter(Config(k_3=10000)).segment_silhouette(mask)
    assert result.parts[["shape", "pixels"]].tolist() == [(Shape.ELLIPSE, mask.sum())]


def test_a_long_line_is_one_part_at_the_maximum_k_1():
    mask = np.zeros((20, 8000), bool)
    mask[10] = True
    (part,) = Segmenter(Config(k_1=100)).segment_silhouette(mask).parts
    assert part["box_length"] == pytest.approx(8000, rel=0.01)


def test_a_long_curve_has_a_bounded_part_count_at_the_maximum_k_1():
    x = np.arange(8000)
    points = np.column_stack([x, 20 + 15 * np.sin(x / 8)]).astype(np.int32)
    mask = cv2.polylines(np.zeros((40, 8000), np.uint8), [points], False, 1) > 0
    result = Segmenter(Config(k_1=100, k_3=1, join_patterns=False)).segment_silhouette(mask)
    assert 1 <= len(result.parts) <= 128
    assert np.array_equal(result.labels > 0, mask)


@pytest.mark.parametrize("seed", range(12))
def test_every_part_has_pixels_without_joining(seed):
    config = Config(join_patterns=False, k_1=(1, 10, 100)[seed % 3], k_3=1)
    result = Segmenter(config).segment_silhouette(draw_blobs(seed, 2 + seed / 2, 0.5, (90, 120)))
    assert result.parts["pixels"].min() > 0
    assert np.array_equal(
        np.bincount(result.labels.ravel())[result.parts["id"]], result.parts["pixels"]
    )
    assert np.isfinite(result.parts["rms"]).all()
