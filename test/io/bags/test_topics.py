"""Selection of the frame topic and the CameraInfo topic."""

import numpy as np
import pytest

from test.io.bags.recordings import (
    BOARD_IMAGE,
    DEPTH_TOPIC,
    INFO_TOPIC,
    INTRINSICS,
    LABELS_TOPIC,
    assert_labels_as_expected,
    build_frame_header,
    build_stream,
    read_labels,
    read_summary,
    render_depth,
    run_bag,
    run_on_messages,
    write_bag,
)
from test.io.messages.builders import (
    build_camera_info,
    build_cloud,
    build_compressed_depth,
    build_image,
    compute_points,
    render_board_and_wall,
)


def test_compressed_depth_finds_the_camera_info_of_its_base_topic(tmp_path, output_directory):
    frames = [
        build_compressed_depth(render_depth(index), "rvl", header=build_frame_header(index))
        for index in range(3)
    ]
    info = (INFO_TOPIC, build_camera_info(header=build_frame_header(3, "")))
    assert (
        run_on_messages(
            tmp_path, [*((f"{DEPTH_TOPIC}/compressedDepth", msg) for msg in frames), info]
        )
        == 0
    )
    assert_labels_as_expected(output_directory)


def build_other_topics():
    return [
        ("/camera/color/image_raw", build_image(np.dstack([BOARD_IMAGE] * 3), "rgb8")),
        ("/camera/ir/image_raw", build_image(render_depth(9), "mono16")),
        ("/camera/points", build_cloud(compute_points(render_board_and_wall()))),
        (f"{DEPTH_TOPIC}/compressedDepth", build_compressed_depth(render_depth(9))),
        (LABELS_TOPIC, build_image(render_depth(9), "16UC1")),
    ]


def test_depth_is_found_among_a_cameras_other_topics(tmp_path, output_directory):
    assert run_on_messages(tmp_path, [*build_other_topics(), *build_stream()]) == 0
    assert_labels_as_expected(output_directory)


def test_the_input_setting_chooses_the_cloud(tmp_path, output_directory):
    assert (
        run_on_messages(tmp_path, [*build_other_topics(), *build_stream()], "--input", "points")
        == 0
    )
    assert read_summary(output_directory)["topic"] == "/camera/points"


@pytest.mark.parametrize("mode", ["intensity", "silhouette"])
def test_intensity_images_need_no_camera(tmp_path, output_directory, mode):
    assert (
        run_on_messages(
            tmp_path, [("/mask", build_image(BOARD_IMAGE, "mono8"))], "--mode", mode, "--video"
        )
        == 0
    )
    (labels,) = read_labels(output_directory)
    assert np.mean((labels == labels[55, 70]) == (BOARD_IMAGE > 0)) > 0.98


def test_several_depth_topics_are_listed_and_one_can_be_chosen(tmp_path, output_directory, capsys):
    source = write_bag(
        tmp_path / "in", [*build_stream(2, "/rear/depth", "/rear/camera_info"), *build_stream()]
    )
    assert run_bag(source, "-o", output_directory) == 1
    assert f"--topic: {DEPTH_TOPIC} (Image), /rear/depth (Image)" in capsys.readouterr().err
    assert not output_directory.exists()
    assert run_bag(source, "-o", output_directory, "--topic", "/rear/depth") == 0
    assert_labels_as_expected(output_directory, 2)


def test_a_bag_with_only_colorized_depth_is_rejected_with_a_hint(tmp_path, capsys):
    assert (
        run_on_messages(
            tmp_path, [(DEPTH_TOPIC, build_image(np.dstack([BOARD_IMAGE] * 3), "rgb8"))]
        )
        == 1
    )
    assert "colorizer.enable" in capsys.readouterr().err


def test_a_camera_info_elsewhere_is_found_by_its_frame_id(tmp_path, output_directory):
    assert (
        run_on_messages(
            tmp_path,
            [
                ("/other/info", build_camera_info(header=build_frame_header(0, "rgb"))),
                *build_stream(info="/calibration"),
            ],
        )
        == 0
    )
    assert_labels_as_expected(output_directory)


def test_another_cameras_info_is_used_only_on_request(tmp_path, output_directory, capsys):
    source = write_bag(
        tmp_path / "in",
        [
            ("/rgb/info", build_camera_info(header=build_frame_header(0, "rgb"))),
            *build_stream(info=""),
        ],
    )
    assert run_bag(source, "-o", output_directory) == 1
    assert "--info-topic: /rgb/info" in capsys.readouterr().err
    assert run_bag(source, "-o", output_directory, "--info-topic", "/rgb/info") == 0
    assert "3 frames with a warning (frame 0: " in capsys.readouterr().out


def test_without_camera_info_flags_give_the_camera(tmp_path, output_directory, capsys):
    source = write_bag(tmp_path / "in", build_stream(info=None))
    assert run_bag(source, "-o", output_directory) == 1
    assert "give --intrinsics FX FY CX CY" in capsys.readouterr().err
    assert run_bag(source, "-o", output_directory, *INTRINSICS) == 0
    assert_labels_as_expected(output_directory)


def test_a_camera_info_with_the_frames_id_is_preferred_to_the_sibling_topic(
    tmp_path, output_directory
):
    sibling = (INFO_TOPIC, build_camera_info(shape=(240, 320), header=build_frame_header(0, "rgb")))
    assert run_on_messages(tmp_path, [sibling, *build_stream(info="/calibration")]) == 0
    assert_labels_as_expected(output_directory)
