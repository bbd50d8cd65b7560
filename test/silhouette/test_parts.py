"""The parts of masks, through `Segmenter`."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from benchmarks.silhouettes import score_figures
from mdl_segmentation import Camera, Config, Kind, Segmenter
from mdl_segmentation.silhouette.shapes import Shape
from test.silhouette.drawings import SHAPE, draw_lollipop, draw_shape


def segment_mask(mask, **config):
    return Segmenter(Config(**config)).segment_silhouette(mask)


def test_rendered_figures_have_the_expected_parts():
    _, right, overlap = score_figures(200).mean(axis=0)
    assert right >= 0.95
    assert overlap >= 0.8


@pytest.mark.parametrize("family", ["ellipse", "box", "taper"])
def test_one_shape_is_one_part_with_its_dimensions(family):
    mask = draw_shape(family, 150, 110, 25, 80, 30)
    result = segment_mask(mask)
    (part,) = result.parts
    assert (part["kind"], part["shape"]) == (Kind.BLOB, Shape[family.upper()])
    assert [part[name] for name in ("c0", "c1", "c3", "c4")] == pytest.approx(
        [150, 110, 80, 30], abs=2
    )
    assert np.degrees(part["c2"]) % (360 if family == "taper" else 180) == pytest.approx(25, abs=2)
    assert part["box_height"] == part["box_width"] < part["box_length"]
    assert np.array_equal(result.labels > 0, mask)
    assert np.mean((result.reconstruction > 0) != mask) < 0.01
    assert result.bits.total < 0.1 * result.bits.raw


def test_the_parent_is_the_adjacent_larger_part():
    result = segment_mask(draw_lollipop())
    disk, bar, thin_bar = result.parts
    assert result.parts["id"].tolist() == result.labels[[120, 120, 70], [80, 180, 230]].tolist()
    assert [disk["parent"], bar["parent"], thin_bar["parent"]] == [0, disk["id"], bar["id"]]
    assert disk["level"] <= bar["level"] < thin_bar["level"]


def test_a_high_k_3_removes_the_smallest_part():
    assert len(segment_mask(draw_lollipop(), k_3=400).parts) == 2


def test_a_bent_body_is_one_part_unless_joining_is_off():
    mask = cv2.ellipse(np.zeros(SHAPE, np.uint8), (160, 150), (100, 100), 0, 170, 370, 1, 36)
    assert segment_mask(mask).parts["shape"].tolist() == [Shape.JOINED]
    assert len(segment_mask(mask, join_patterns=False).parts) > 2


def test_a_neck_separates_two_equal_disks():
    mask = draw_shape("ellipse", 115, 120, 0, 50, 50) | draw_shape("ellipse", 205, 120, 0, 50, 50)
    assert segment_mask(mask).parts["pixels"] == pytest.approx([mask.sum() / 2] * 2, rel=0.03)


def test_a_family_with_no_prior_is_not_used():
    result = segment_mask(
        draw_shape("box", 150, 110, 0, 80, 30), pattern_priors=(1, 0, 0), join_patterns=False
    )
    assert Shape.BOX not in result.parts["shape"]
    assert len(result.parts)


def test_small_holes_do_not_split_a_body():
    mask = draw_shape("ellipse", 160, 120, 0, 110, 70)
    for row, column in np.random.default_rng(0).integers((80, 90), (160, 230), (12, 2)):
        mask[row : row + 3, column : column + 3] = False
    assert len(segment_mask(mask).parts) == 1


def test_each_small_component_is_one_ellipse():
    mask = np.zeros(SHAPE, bool)
    mask[(np.arange(240) % 12 < 5)[:, None] & (np.arange(320) % 16 < 9)] = True
    result = segment_mask(mask)
    assert result.parts["pixels"].tolist() == [45] * 400
    assert np.all(result.parts["shape"] == Shape.ELLIPSE)
    assert np.array_equal(result.labels > 0, mask)


@pytest.mark.parametrize("fraction", [0, 0.1, 0.5])
def test_noise_alone_has_no_parts(fraction):
    result = segment_mask(np.random.default_rng(0).random(SHAPE) < fraction)
    assert not len(result.parts)
    assert not result.labels.any()


def test_parts_keep_their_ids_as_the_figure_moves():
    segmenter = Segmenter()
    segmenter.segment_silhouette(draw_shape("box", 20, 20, 0, 12, 8))
    first, second = (segmenter.segment_silhouette(np.roll(draw_lollipop(), n, 1)) for n in (0, 4))
    assert first.parts[["id", "parent"]].tolist() == second.parts[["id", "parent"]].tolist()


@pytest.mark.parametrize("slope", [0.0, 0.6])
def test_depth_makes_the_volume_metric(slope):
    camera, mask = Camera(400, 400, 160, 120), draw_shape("box", 160, 120, 0, 60, 10)
    depth = 2 / (1 - slope * camera.rays(SHAPE)[..., 0])  # the plane z = 2 + lean·x
    (part,) = Segmenter().segment_silhouette(mask, depth, camera).parts
    sides = [part[f"box_{side}"] for side in ("length", "width", "height")]
    assert sides == pytest.approx([0.6 * np.hypot(1, slope), 0.1, 0.1], rel=0.08)
    assert part["z"] == pytest.approx(2, abs=0.03)
    axis = Rotation.from_quat([part[f"box_q{name}"] for name in "xyzw"]).apply([1, 0, 0])
    assert abs(axis @ [1, 0, slope]) == pytest.approx(np.hypot(1, slope), rel=0.005)


def test_a_part_without_depth_has_no_volume():
    depth = np.full(SHAPE, 2000, np.uint16)
    depth[:, 125:] = 0
    parts = Segmenter().segment_silhouette(draw_lollipop(), depth, Camera(400, 400, 160, 120)).parts
    assert np.isfinite(parts["box_length"]).tolist() == [True, False, False]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 200), st.integers(1, 200), st.floats(0.5, 12))
def test_the_table_agrees_with_the_labels_of_any_mask(seed, rows, columns, blur):
    random = np.random.default_rng(seed)
    field = cv2.GaussianBlur(random.standard_normal((rows, columns)), (0, 0), blur)
    result = segment_mask(field >= np.quantile(field, random.random() ** 2))
    parts, (ids, pixels) = result.parts, np.unique(np.pad(result.labels, 1), return_counts=True)
    assert sorted(parts[["id", "pixels"]].tolist()) == list(zip(ids[1:], pixels[1:]))
    assert set(parts["parent"]) <= set(ids)
    assert np.isfinite(parts["box_length"] + parts["rms"] + parts["bits_saved"]).all()
