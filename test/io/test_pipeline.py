from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mdl_segmentation import Config, Segmenter
from mdl_segmentation.io.errors import MessageError, NoCameraInfo
from mdl_segmentation.io.pipeline import Pipeline
from test.io.messages.builders import (
    CAMERA,
    SHAPE,
    build_camera_info,
    build_cloud,
    build_compressed_depth,
    build_header,
    build_image,
    compute_points,
    render_board_and_wall,
    to_millimeters,
)

METERS = render_board_and_wall()
BOARD, WALL = (55, 70), (10, 140)


def create_pipeline(**settings):
    pipeline = Pipeline(Config(**settings))
    pipeline.set_camera_info(
        build_camera_info(header=build_header(999.0))
    )  # stamped by another clock
    return pipeline


def get_part_at(result, pixel):
    (part,) = result.parts[result.parts["id"] == result.labels[pixel]]
    return part


@pytest.mark.parametrize(
    "message",
    [
        build_image(METERS, "32FC1"),
        build_image(to_millimeters(METERS), "16UC1", is_bigendian=True),
        build_compressed_depth(METERS, "png"),
        build_compressed_depth(to_millimeters(METERS), "rvl"),
        build_cloud(compute_points(METERS)),
        build_cloud(compute_points(METERS, x_forward=True)),
    ],
    ids=["meters", "millimeters", "png", "rvl", "cloud", "x-forward cloud"],
)
def test_every_input_gives_the_same_geometry(message):
    result = create_pipeline().segment_message(message).result
    assert len(result.parts) == 2
    board = get_part_at(result, BOARD)
    assert_allclose(
        [board[f"box_{axis}"] for axis in "xyz"], [-12 / 140, -3.5 / 142, 1], atol=0.005
    )
    assert get_part_at(result, WALL)["z"] == pytest.approx(2, abs=0.005)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 0, -1])
def test_only_finite_depth_above_zero_is_valid(value):
    depth = METERS.copy()
    depth[:20] = value
    labels = create_pipeline().segment_message(build_image(depth, "32FC1")).result.labels
    assert not labels[:20].any() and labels[BOARD]


def test_depth_waits_for_a_camera_and_a_cloud_does_not():
    pipeline = Pipeline(Config())
    with pytest.raises(NoCameraInfo):
        pipeline.segment_message(build_image(METERS, "32FC1"))
    frame = pipeline.segment_message(build_cloud(compute_points(METERS)))
    assert (len(frame.result.parts), frame.camera_source) == (2, "the cloud's points")


def test_the_intrinsics_setting_overrides_the_camera_info():
    result = (
        create_pipeline(intrinsics=(99, 98, 80, 60))
        .segment_message(build_image(METERS, "32FC1"))
        .result
    )
    assert result.camera.fy == 98


def test_a_new_size_is_rejected_until_its_camera_info_comes():
    pipeline, larger = (
        create_pipeline(),
        build_image(render_board_and_wall(shape=(150, 200)), "32FC1"),
    )
    pipeline.segment_message(build_image(METERS, "32FC1"))
    with pytest.raises(MessageError, match="200x150 but its CameraInfo is for 160x120"):
        pipeline.segment_message(larger)
    pipeline.set_camera_info(build_camera_info(replace(CAMERA, cx=100), (150, 200)))
    result = pipeline.segment_message(larger).result
    assert (result.labels.shape, result.camera.cx, len(result.parts)) == ((150, 200), 100, 2)


def test_depth_scale_gives_the_unit():
    message = build_image(to_millimeters(METERS) * np.uint16(5), "16UC1")
    result = create_pipeline(depth_scale=0.0002).segment_message(message).result
    assert get_part_at(result, BOARD)["z"] == pytest.approx(1, abs=0.002)


@pytest.mark.parametrize(
    ("settings", "board", "wall"),
    [
        ({"max_range": 1.5}, True, False),
        ({"min_range": 1.5}, False, True),
        ({"crop": (0, 20, 0, 0)}, True, False),
        ({"decimation": 2}, True, True),
    ],
)
def test_range_limits_crop_and_decimation_keep_the_labels_size(settings, board, wall):
    labels = create_pipeline(**settings).segment_message(build_image(METERS, "32FC1")).result.labels
    assert (labels.shape, labels[BOARD] > 0, labels[WALL] > 0) == (SHAPE, board, wall)


@pytest.mark.parametrize(
    "next_header",
    [build_header(1.0), build_header(9.0, "other")],
    ids=["earlier", "other frame_id"],
)
def test_a_jump_back_in_time_or_another_camera_starts_a_new_stream(next_header):
    pipeline = create_pipeline()
    pipeline.segment_message(
        build_image(METERS[::-1, ::-1] * np.float32(3), "32FC1", header=build_header(5.0))
    )
    pipeline.set_camera_info(build_camera_info(header=next_header))
    labels = pipeline.segment_message(
        build_image(METERS, "32FC1", header=next_header)
    ).result.labels
    assert_array_equal(labels, Segmenter().segment(METERS, CAMERA).labels)


@pytest.mark.parametrize("mode", ["intensity", "silhouette"])
def test_a_color_image_needs_no_camera(mode):
    pixels = np.where(METERS[..., None] == 1, (250, 200, 150), 10).astype(np.uint8)
    result = (
        Pipeline(Config(mode=mode, input="image"))
        .segment_message(build_image(pixels, "rgb8"))
        .result
    )
    assert result.camera is None
    assert get_part_at(result, BOARD)["pixels"] == pytest.approx(50 * 60, rel=0.05)


def test_a_silhouette_from_depth_is_metric():
    result = (
        create_pipeline(mode="silhouette")
        .segment_message(build_image(to_millimeters(METERS), "16UC1"))
        .result
    )
    assert not result.labels[WALL]
    assert get_part_at(result, BOARD)["z"] == pytest.approx(1, abs=0.2)


def test_a_slightly_early_stamp_continues_the_stream():
    pipeline = create_pipeline()
    for seconds in (5.0, 5.033, 5.026, 5.1):
        frame = pipeline.segment_message(build_image(METERS, "32FC1", header=build_header(seconds)))
    assert frame.result.parts["age"].tolist() == [3, 3]


def test_float_millimeters_are_rejected_until_depth_scale_is_set():
    message = build_image(METERS * 1000, "32FC1")
    with pytest.raises(MessageError, match=r"depth_scale to 0\.001"):
        create_pipeline().segment_message(message)
    result = create_pipeline(depth_scale=0.001).segment_message(message).result
    assert get_part_at(result, BOARD)["z"] == pytest.approx(1)


def test_65535_is_invalid_for_the_silhouette_threshold():
    depth = to_millimeters(METERS)
    depth[:, 120:] = 65535
    labels = create_pipeline(mode="silhouette").segment_message(build_image(depth, "16UC1")).labels
    assert labels[BOARD] and not labels[10, 10] and not labels[:, 120:].any()


@pytest.mark.parametrize(
    ("topic", "lens", "is_distorted"),
    [
        ("/depth/image_raw", "auto", True),
        ("/rectangle/image_raw", "auto", True),
        ("/depth/image_rect", "auto", False),
        ("/depth/image_rect_raw/compressedDepth", "auto", False),
        ("/depth/image_rect", "raw", True),
    ],
)
def test_a_rectified_topic_is_not_undistorted_again(topic, lens, is_distorted):
    pipeline = Pipeline(Config(lens=lens), topic)
    pipeline.set_camera_info(build_camera_info(replace(CAMERA, distortion=(0.1, 0, 0, 0, 0))))
    result = pipeline.segment_message(build_image(METERS, "32FC1")).result
    assert bool(result.camera.distortion) == is_distorted


def test_the_camera_info_of_another_frame_is_rejected():
    pipeline, message = create_pipeline(), build_image(METERS, "32FC1")
    pipeline.set_camera_info(build_camera_info(header=build_header(frame_id="color")))
    with pytest.raises(MessageError, match="frame_id 'color' but the frame has 'camera'"):
        pipeline.segment_message(message)
    pipeline.set_camera_info(build_camera_info(header=build_header(frame_id="color")), True)
    assert "frame_id 'color'" in pipeline.segment_message(message).warnings[0]
    for frame_id in ("", "/camera"):
        pipeline.set_camera_info(build_camera_info(header=build_header(frame_id=frame_id)))
        assert pipeline.segment_message(message).result.camera == CAMERA


def test_a_mostly_unexplained_frame_has_a_warning():
    assert not create_pipeline().segment_message(build_image(METERS, "32FC1")).warnings
    isolated_pixels = np.full(SHAPE, np.nan, np.float32)
    isolated_pixels[::5, ::5] = np.random.default_rng(0).uniform(0.5, 5, (24, 32))
    frame = create_pipeline().segment_message(build_image(isolated_pixels, "32FC1"))
    assert "Most valid pixels are unexplained" in frame.warnings[0]


def test_an_ignore_mask_follows_the_pixel_order_of_its_cloud():
    message = build_cloud(compute_points(METERS)[:, ::-1])
    mask = (METERS == 1)[:, ::-1]
    frame = create_pipeline().segment_message(message, {"ignore_mask": mask})
    assert len(frame.result.parts) == 1 and not frame.labels[mask].any()
    with pytest.raises(MessageError, match="ignore_mask is 160x60 but the frame is 160x120"):
        create_pipeline().segment_message(message, {"ignore_mask": mask[::2]})
