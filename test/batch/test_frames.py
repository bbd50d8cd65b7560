"""Frames with their TF and masks, and invalid frames."""

from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from mdl_segmentation.io.messages.encode import read_table_message
from mdl_segmentation.io.messages.image import read_pixels
from mdl_segmentation.synthetic import SCENES, render
from mdl_segmentation.synthetic.solids import make_yaw_rotation
from test.io.bags.recordings import (
    BOARD_IMAGE,
    DEPTH_TOPIC,
    INFO_TOPIC,
    LABELS_TOPIC,
    OPTICAL_ROTATION,
    PARTS_TOPIC,
    build_frame_header,
    build_stream,
    build_tf,
    read_bag,
    read_labels,
    read_parts,
    read_summary,
    render_depth,
    run_bag,
    run_on_messages,
    segment_stream,
    write_bag,
)
from test.io.messages.builders import (
    build_camera_info,
    build_image,
    encode_image,
    replace_fields,
)


def test_up_is_interpolated_between_two_transforms(tmp_path, output_directory):
    def build_pitch_tf(angle, index):
        return "/tf", build_tf("odom", "base", Rotation.from_euler("y", angle).as_quat(), index)

    static_tf = ("/tf_static", build_tf("base", "camera", OPTICAL_ROTATION))
    assert (
        run_on_messages(
            tmp_path,
            [static_tf, build_pitch_tf(0.2, -1), *build_stream(1), build_pitch_tf(0.6, 1)],
            "--up-frame",
            "odom",
        )
        == 0
    )
    assert_allclose(read_parts(output_directory)[0]["slope"], np.pi / 2 - 0.4, atol=0.01)


def test_an_up_frame_that_is_not_in_tf_is_reported(tmp_path, capsys):
    assert (
        run_on_messages(
            tmp_path, [("/tf", build_tf("odom", "base")), *build_stream(1)], "--up-frame", "odom"
        )
        == 1
    )
    assert "TF does not connect 'camera' to 'odom'" in capsys.readouterr().err


def test_bad_frames_are_counted_and_skipped(tmp_path, output_directory, capsys):
    messages = build_stream(5)
    replace_fields(messages[0][1], step=3)
    replace_fields(messages[4][1], is_bigendian=255)

    def truncate(topic, data):
        return data[:50] if topic == DEPTH_TOPIC and 255 in data[:50] else data

    assert (
        run_bag(
            write_bag(tmp_path / "in", messages, edit_data=truncate),
            "-o",
            output_directory,
            "--png",
        )
        == 0
    )
    assert "2 bad frames skipped (frame 0: a step of 3 bytes" in capsys.readouterr().out
    assert [png.name[5] for png in sorted((output_directory / "labels").iterdir())] == [*"134"]
    assert len(read_labels(output_directory)) == 3


def test_the_status_reports_when_most_or_all_frames_are_invalid(tmp_path, output_directory, capsys):
    messages = build_stream(3)
    replace_fields(messages[1][1], height=240)  # the first CameraInfo serves the first two frames
    assert run_bag(write_bag(tmp_path / "most", messages), "-o", output_directory) == 3
    assert (
        run_bag(write_bag(tmp_path / "all", messages[:2]), "-o", output_directory, "--overwrite")
        == 1
    )
    assert "its CameraInfo is for 160x240" in capsys.readouterr().err
    assert len(read_labels(output_directory)) == 1  # a run without results replaces nothing


def read_tables(directory, name):
    return [read_table_message(item) for item in read_bag(directory)[f"/mdl_segmentation/{name}"]]


def test_a_static_transform_that_was_recorded_late_applies_to_every_frame(
    tmp_path, output_directory
):
    messages = [*build_stream(12), ("/tf_static", build_tf("base", "camera", OPTICAL_ROTATION))]
    assert run_on_messages(tmp_path, messages, "--up-frame", "base") == 0
    assert read_summary(output_directory)["frames"] == 12


def test_frames_long_after_the_last_transform_are_skipped(tmp_path, output_directory):
    messages = [("/tf", build_tf("odom", "camera", OPTICAL_ROTATION)), *build_stream(8)]
    assert run_on_messages(tmp_path, messages, "--up-frame", "odom") == 0
    summary = read_summary(output_directory)
    assert (summary["frames"], summary["skipped"]) == (6, 2)  # the age limit is 0.5 s


def test_tables_and_csv_are_in_the_target_frame(tmp_path, output_directory):
    messages = [("/tf_static", build_tf("base", "camera", OPTICAL_ROTATION)), *build_stream(1)]
    assert run_on_messages(tmp_path, messages, "--target-frame", "base", "--csv") == 0
    stored, (parts,) = read_bag(output_directory), read_parts(output_directory)
    assert [stored[topic][0].header.frame_id for topic in (LABELS_TOPIC, PARTS_TOPIC)] == [
        "camera",
        "base",
    ]
    optical = segment_stream(1)[0].parts
    assert_allclose([parts["x"], parts["z"]], [optical["z"], 1 - optical["y"]], atol=1e-5)
    rows = np.genfromtxt(output_directory / "parts.csv", delimiter=",", names=True)
    assert_allclose(rows["z"], parts["z"])


def test_tf_is_copied_whole_and_in_order(tmp_path, output_directory):
    messages = build_stream(1)
    messages += [("/tf", build_tf("odom", "base", index=step / 100)) for step in range(900)]
    messages += [*build_stream(10)[-2:], ("/tf", build_tf("odom", "base", index=20))]
    assert run_on_messages(tmp_path, messages) == 0
    stamps = [item.transforms[0].header.stamp for item in read_bag(output_directory)["/tf"]]
    assert [(stamp.sec - 100) * 1000 + stamp.nanosec // 10**6 for stamp in stamps] == [
        *range(900),
        2000,
    ]


def build_mask_messages(topic, masks, encoding):
    return [
        (topic, build_image(mask, encoding, header=build_frame_header(index)))
        for index, mask in masks.items()
    ]


def test_an_ignore_mask_file_applies_to_every_frame(tmp_path, output_directory):
    mask = np.zeros_like(BOARD_IMAGE)
    mask[:, :30] = 255
    (tmp_path / "body.png").write_bytes(encode_image(mask))
    assert run_on_messages(tmp_path, build_stream(), "--ignore-mask", tmp_path / "body.png") == 0
    labels = read_labels(output_directory)
    assert not labels[..., :30].any() and (labels[..., 30:] > 0).mean() > 0.95


def test_masks_that_were_recorded_late_are_paired_by_stamp(tmp_path, output_directory, capsys):
    masks = {index: (render_depth(index) == 1000).astype(np.uint8) for index in (0, 1, 3)}
    messages = [*build_stream(4), *build_mask_messages("/body", masks, "mono8")]
    assert run_on_messages(tmp_path, messages, "--ignore-mask", "/body") == 0
    assert "1 frame without ignore_mask" in capsys.readouterr().out
    labels = read_labels(output_directory)
    assert all(not labels[index][mask > 0].any() for index, mask in masks.items())
    assert [len(parts) for parts in read_parts(output_directory)] == [1, 1, 2, 1]


def test_a_mask_topic_that_matches_no_frame_gives_status_3(tmp_path, capsys):
    messages = [*build_stream(2), *build_mask_messages("/body", {9: BOARD_IMAGE}, "mono8")]
    assert run_on_messages(tmp_path, messages, "--ignore-mask", "/body") == 3
    assert "2 frames without ignore_mask (no message has a matching" in capsys.readouterr().err


def test_instance_labels_split_a_flat_board_into_two_objects(tmp_path, output_directory):
    instances = np.zeros(BOARD_IMAGE.shape, np.uint16)
    instances[30:80, 40:70], instances[30:80, 70:100] = 1, 2
    messages = [*build_stream(1), *build_mask_messages("/detector", {0: instances}, "16UC1")]
    assert run_on_messages(tmp_path, messages, "--instance-labels", "/detector") == 0
    (objects,) = read_tables(output_directory, "objects")
    assert sorted(objects[["instance", "pixels"]].tolist()) == [(1, 1500), (2, 1500)]


def test_object_ids_survive_a_fast_turn_that_tf_records(tmp_path, output_directory):
    world, messages, frames = SCENES["blocks"](), [], []
    for index, angle in enumerate((-8, 8)):
        target = world.eye + make_yaw_rotation(angle) @ np.subtract(world.target, world.eye)
        frames.append(frame := render(replace(world, target=target), shape=(240, 320)))
        header, rotation = build_frame_header(index), Rotation.from_matrix(frame.world.pose[:3, :3])
        messages += [
            (INFO_TOPIC, build_camera_info(frame.camera, (240, 320), header=header)),
            (DEPTH_TOPIC, build_image(frame.depth, "16UC1", header=header)),
            ("/tf", build_tf("odom", "camera", rotation.as_quat(), index)),
        ]
    assert run_on_messages(tmp_path, messages, "--outputs", "object_labels") == 0
    images = map(read_pixels, read_bag(output_directory)["/mdl_segmentation/object_labels"])
    before, after = (
        [np.bincount(image[frame.objects == label]).argmax() for label in (1, 2, 3)]
        for image, frame in zip(images, frames)
    )
    assert before == after and all(before)
