"""The `Segmenter` interface: input validation, settings and the reported noise model."""

import subprocess
import sys

import numpy as np
import pytest

import mdl_segmentation
from mdl_segmentation import Camera, Config, Kind, Segmenter
from mdl_segmentation.synthetic import Sensor, render, scenes

CAMERA = Camera(300, 300, 160, 120)
WALL = np.full((240, 320), 1500, np.uint16)


@pytest.fixture(scope="module")
def frame():
    return render("tabletop")


def segment_frame(frame, **settings):
    return Segmenter(Config(**settings)).segment(frame.depth, frame.camera)


def test_library_does_not_import_ros():
    code = (
        "import sys, mdl_segmentation as m; m.Segmenter(m.Config());"
        "print([n for n in sys.modules if n.startswith(('rcl', 'rosidl')) or n.endswith('_msgs')])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"depth": np.zeros((4, 4, 3))}, "one channel"),
        ({"depth": np.zeros(16)}, "rows, columns"),
        ({"depth": None}, "rows, columns"),
        ({"depth": np.zeros((4, 4), complex)}, "real numbers"),
        ({"depth": np.zeros((4, 4), np.uint8)}, "depth_scale"),
        ({"depth": np.broadcast_to(np.uint16(1), (9000, 9000))}, "too large"),
        ({"camera": (300, 300, 160, 120)}, "Camera"),
        ({"depth_scale": 0}, "depth_scale"),
        ({"depth_scale": float("nan")}, "depth_scale"),
        ({"up": (0, 0, 0)}, "up"),
        ({"up": (0, 1)}, "up"),
        ({"depth": WALL.astype(np.float32)}, "1500 m away: set depth_scale"),
        ({"base_pose": np.eye(3)}, "base_pose must be a 4x4"),
        ({"base_pose": np.diag([1, 1, -1, 1])}, "base_pose must be a finite rotation"),
        ({"base_pose": np.diag([2, 2, 2, 1])}, "base_pose must be a finite rotation"),
        ({"ignore_mask": WALL[1:] > 0}, "ignore_mask has shape"),
        ({"ignore_mask": WALL / 2}, "ignore_mask must contain integers or booleans"),
    ],
)
def test_invalid_input_raises_value_error_with_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Segmenter().segment(**{"depth": WALL, "camera": CAMERA, **arguments})


def test_silhouette_depth_requires_camera_and_matching_shape():
    with pytest.raises(ValueError, match="Camera"):
        Segmenter().segment_silhouette(WALL > 0, WALL)
    with pytest.raises(ValueError, match="shape"):
        Segmenter().segment_silhouette(WALL[1:] > 0, WALL, CAMERA)


def test_exported_names_resolve():
    names = set(mdl_segmentation.__all__)
    assert names >= {"Join", "Shape", "Overlap", "Thresholder"}
    assert {getattr(mdl_segmentation, name).__name__ for name in names} == names


def test_ignored_pixels_have_no_label_and_no_depth():
    ignore_mask = np.zeros(WALL.shape, np.uint8)
    ignore_mask[100:, 50:120] = 255
    result = Segmenter().segment(WALL, CAMERA, ignore_mask=ignore_mask)
    assert np.array_equal(result.labels == 0, ignore_mask > 0)
    assert np.array_equal(np.isnan(result.depth), ignore_mask > 0)


def test_tilted_sensor_is_rejected():
    with pytest.raises(ValueError, match="tilted"):
        Camera(300, 300, 160, 120, (0,) * 12 + (0.01, 0))


@pytest.mark.parametrize(
    "convert",
    [
        lambda depth: depth.astype(">u2"),
        lambda depth: depth.astype(np.int32),
        lambda depth: depth[..., None],
        lambda depth: np.repeat(depth, 2, axis=1)[:, ::2],
        np.asfortranarray,
    ],
    ids=["big-endian", "int32", "one channel", "strided", "column-major"],
)
def test_array_layout_does_not_change_labels(frame, convert):
    result = Segmenter().segment(convert(frame.depth), frame.camera)
    assert np.array_equal(result.labels, segment_frame(frame).labels)


def test_masked_and_saturated_pixels_are_invalid():
    depth = np.ma.array(WALL.copy(), mask=False)
    depth[:100] = np.ma.masked
    result = Segmenter().segment(depth, CAMERA)
    assert not result.labels[:100].any()
    assert result.parts["z"] == pytest.approx([1.5])
    assert not Segmenter().segment(np.full_like(WALL, 65535), CAMERA).labels.any()


def test_depth_scale_argument_overrides_setting():
    segmenter = Segmenter(Config(depth_scale=0.002))
    assert segmenter.segment(WALL, CAMERA).parts["z"] == pytest.approx([3.0])
    assert segmenter.segment(WALL, CAMERA, depth_scale=0.0002).parts["z"] == pytest.approx([0.3])


def test_result_stays_valid_after_later_calls_and_input_reuse(frame):
    segmenter, depth = Segmenter(), frame.depth.copy()
    result, expected = segmenter.segment(depth, frame.camera), segment_frame(frame)
    depth[:] = 900
    segmenter.segment(depth, frame.camera)
    assert result.parts.tobytes() == expected.parts.tobytes()
    for name in ("labels", "depth", "reconstruction", "objects"):
        np.testing.assert_array_equal(getattr(result, name), getattr(expected, name))


def test_reset_discards_stream_state(frame):
    segmenter = Segmenter()
    segmenter.segment(np.roll(frame.depth, 3, axis=1), frame.camera)
    segmenter.reset()
    assert np.array_equal(
        segmenter.segment(frame.depth, frame.camera).labels, segment_frame(frame).labels
    )


def test_range_limits_invalidate_pixels(frame):
    near, far = np.percentile(frame.depth[frame.depth > 0], [20, 80]) / 1000
    result = segment_frame(frame, min_range=near, max_range=far)
    inside = (frame.depth / 1000 > near - 0.001) & (frame.depth / 1000 < far + 0.001)
    assert not result.labels[~inside].any()
    assert np.isnan(result.depth[~inside]).all()
    assert (result.labels[inside] > 0).mean() > 0.95


@pytest.mark.parametrize("settings", [{"crop": (31, 17, 10, 5)}, {"decimation": 2}])
def test_crop_and_decimation_preserve_shape_and_geometry(frame, settings):
    result = segment_frame(frame, **settings)
    assert result.labels.shape == frame.depth.shape
    assert not result.labels[np.isnan(result.depth)].any()
    assert np.array_equal(
        np.bincount(result.labels.ravel())[result.parts["id"]], result.parts["pixels"]
    )
    assert np.nanmedian(np.abs(result.reconstruction - frame.true_depth)) < 0.003


def test_empty_crop_is_rejected():
    with pytest.raises(ValueError, match="leaves no pixels"):
        Segmenter(Config(crop=(200, 0, 200, 0))).segment(WALL, CAMERA)


def test_increasing_detail_increases_part_count():
    office = render("office")
    coarse, default, fine = (len(segment_frame(office, detail=d).parts) for d in (0.1, 1.0, 5.0))
    assert coarse < default < fine


@pytest.mark.parametrize("settings", [{"k_p": 0.3}, {"k_x": 500.0}, {"k_l": 30.0}])
def test_increasing_cost_constant_reduces_part_count(frame, settings):
    assert len(segment_frame(frame, **settings).parts) < len(segment_frame(frame).parts)


def test_increasing_k_r_reduces_bits_saved(frame):
    assert (
        segment_frame(frame, k_r=1.5).parts["bits_saved"].sum()
        < segment_frame(frame).parts["bits_saved"].sum()
    )


def test_large_parts_enter_at_first_continuation_step(frame):
    parts = segment_frame(frame).parts
    assert parts["level"][parts["pixels"].argmax()] == 0
    assert parts["level"][parts["pixels"] < 3000].min() > 1
    parts = segment_frame(frame, continuation_steps=1).parts
    assert not parts["level"][parts["pixels"] > 3000].any()


@pytest.mark.parametrize("distance", [0.7, 2.0, 4.0])
def test_reported_noise_matches_sensor(distance):
    wall = render(scenes.wall(distance), sensor=Sensor())
    noise = segment_frame(wall).noise
    center = np.s_[200:280, 280:360]
    error = (wall.depth / 1000 - wall.true_depth)[center]
    assert 0.7 < noise.sigma(distance) / error.std() < 1.7
    assert noise.step(distance) == pytest.approx(
        np.diff(np.unique(wall.depth[center])).mean() / 1000, rel=0.4
    )
    assert 0 < noise.warp(distance) < noise.sigma(distance)


@pytest.mark.parametrize("distance", [1.0, 3.0])
def test_smallest_step_is_detected_and_quarter_step_is_not(distance):
    wall = render(scenes.wall(distance))
    step = segment_frame(wall).noise.smallest_step(distance)
    for fraction, count in ((1.0, 2), (0.25, 1)):
        depth = np.where(wall.depth > 0, wall.depth / 1000, np.nan)
        depth[203:277, 283:357] -= fraction * step
        assert len(Segmenter().segment(depth, wall.camera).parts) == count


def test_fixed_noise_model_is_reported_and_used(frame):
    result = segment_frame(frame, noise=(0.03, 0.01))
    assert result.noise.sigma(np.array([1.0, 2.0])) == pytest.approx([0.04, 0.07])
    assert len(result.parts) < len(segment_frame(frame).parts)


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_intensity_parts_use_image_units(dtype):
    rows, columns = np.mgrid[:120, :200]
    image = np.where(columns < 90, 40.0, 100 + 0.5 * columns - 0.25 * rows)
    noisy = image + np.random.default_rng(0).normal(0, 3, image.shape)
    result = Segmenter().segment_intensity(noisy.round().astype(dtype))
    left, right = np.sort(result.parts, order="x")
    assert (left["kind"], right["kind"]) == (Kind.PLANE, Kind.PLANE)
    assert [left["x"], left["y"], left["z"]] == pytest.approx([44.5, 59.5, 40], abs=0.3)
    assert [left["c1"], left["c2"]] == [0, 0]  # the constant model is selected
    assert [right["c1"], right["c2"]] == pytest.approx([0.5, -0.25], abs=0.02)
    assert right["area"] == pytest.approx(110 * 120, rel=0.01)
    assert np.nanmax(np.abs(result.reconstruction - image)) < 1
    assert result.noise.sigma(100) == pytest.approx(3, rel=0.5)
