"""The flags and output files of the image command."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from mdl_segmentation import Segmenter
from mdl_segmentation.__main__ import main
from mdl_segmentation.core.parts import PART
from test.io.files.samples import (
    DEPTH,
    INTRINSICS,
    MASK,
    ROS_CALIBRATION,
    change_directory,  # noqa: F401
    read_column,
    read_labels,
    read_table,
    run_image,
)
from test.io.messages.builders import CAMERA, encode_image


def test_json_and_csv_reproduce_the_part_table_exactly(capsys):
    parts = Segmenter().segment(DEPTH, CAMERA).parts
    assert run_image({"a.png": encode_image(DEPTH)}, *INTRINSICS) == 0
    assert capsys.readouterr().out.count(" plane ") == 2
    assert run_image({"b.png": encode_image(DEPTH)}, *INTRINSICS, "--table", "csv") == 0
    stored, rows = read_table(), np.genfromtxt("out/b.parts.csv", delimiter=",", names=True)
    assert (stored["format_version"], stored["axes"], stored["camera"]["fy"]) == (1, "optical", 142)
    for name in PART.names:
        assert_array_equal(np.array([part[name] for part in stored["parts"]], "f4"), parts[name])
        assert_array_equal(np.float32(rows[name]), parts[name])


def test_the_overview_can_be_omitted():
    assert run_image({"a.png": encode_image(DEPTH)}, *INTRINSICS, "--no-overview") == 0
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.labels.png", "a.parts.json"]


def test_the_overview_shows_the_board_in_input_parts_and_reconstruction():
    run_image({"a.png": encode_image(DEPTH)}, *INTRINSICS)
    panels = np.array_split(cv2.imread("out/a.overview.png").astype(int), 3, axis=1)
    board_colors = [np.median(panel[95:180, 90:190], axis=(0, 1)) for panel in panels]
    for panel, board_color in zip(panels, board_colors):
        assert np.abs(board_color - panel[250, 290]).max() > 40
    assert_allclose(board_colors[0], board_colors[2], atol=10)
    assert (panels[2][28:] == 255).all(axis=2).sum() > 300  # the wireframe of its solid


def test_a_calibration_file_gives_the_camera_and_must_be_of_the_frames_size(capsys):
    Path("camera.yaml").write_text(ROS_CALIBRATION)
    files = {"a.png": encode_image(DEPTH), "half.png": encode_image(DEPTH[::2, ::2])}
    assert run_image(files, "--calibration", "camera.yaml") == 3
    assert read_table()["camera"]["distortion"][0] == -0.1
    assert (
        "half.png: the frame is 80x60 but its CameraInfo is for 160x120" in capsys.readouterr().err
    )


def test_a_missing_camera_is_not_guessed(capsys):
    assert run_image({"a.png": encode_image(DEPTH)}) == 1
    assert "give --intrinsics FX FY CX CY or --calibration" in capsys.readouterr().err


def test_results_are_replaced_only_with_overwrite(capsys):
    assert run_image({"a.png": encode_image(DEPTH)}, *INTRINSICS) == 0
    assert run_image({"a.png": encode_image(DEPTH * 2)}, *INTRINSICS) == 1
    assert "add --overwrite" in capsys.readouterr().err
    assert_allclose(read_column("z"), [1, 2], atol=0.002)
    assert run_image({"a.png": encode_image(DEPTH * 2)}, *INTRINSICS, "--overwrite") == 0
    assert_allclose(read_column("z"), [2, 4], atol=0.004)


def test_files_with_the_same_name_get_separate_results_despite_an_invalid_one():
    names = ["été 1/a.png", "été 2/a.png", "1.5.png"]
    files = {name: encode_image(DEPTH * scale) for scale, name in enumerate(names, 1)}
    assert run_image({"bad.png": b"", **files}, *INTRINSICS) == 3
    nearest = [read_column("z", name)[0] for name in (*names[:2], "1.5")]
    assert_allclose(nearest, [1, 2, 3], atol=0.01)


def test_files_are_separate_frames_unless_they_are_a_stream():
    frames = {"a.png": np.full_like(DEPTH, 2000), "b.png": DEPTH, "c.png": DEPTH[::-1, ::-1] // 2}
    files, segmenter = {name: encode_image(depth) for name, depth in frames.items()}, Segmenter()
    streamed = [segmenter.segment(depth, CAMERA).labels for depth in frames.values()][-1]
    independent = Segmenter().segment(frames["c.png"], CAMERA).labels
    assert (streamed != independent).any()
    for flags, expected in (([], independent), (["--stream"], streamed)):
        assert run_image(files, *INTRINSICS, "--overwrite", *flags) == 0
        assert_array_equal(read_labels("c"), expected)


@pytest.mark.parametrize("flags", [["out/a.labels.png"], ["--ignore-mask", "out/a.labels.png"]])
def test_overwrite_never_replaces_an_input(flags, capsys):
    assert run_image({"a.png": encode_image(DEPTH)}, *INTRINSICS) == 0
    before = Path("out/a.labels.png").stat().st_ino
    assert main(["image", "a.png", *flags, "-o", "out", "--overwrite", *map(str, INTRINSICS)]) != 0
    assert "out/a.labels.png is also an input" in capsys.readouterr().err
    assert Path("out/a.labels.png").stat().st_ino == before


@pytest.mark.parametrize("name", ["a.labels.png", "a.parts.json", "a.overview.png"])
def test_overwrite_keeps_a_file_that_is_not_an_earlier_result(name, capsys):
    Path("out").mkdir()
    Path("out", name).write_text("user data")
    assert run_image({"a.png": encode_image(DEPTH)}, *INTRINSICS, "--overwrite") == 1
    assert "is not an earlier result" in capsys.readouterr().err
    assert [path.read_text() for path in Path("out").iterdir()] == ["user data"]


def test_each_input_gets_its_own_ignore_mask():
    Path("board.png").write_bytes(encode_image(MASK))
    Path("wall.png").write_bytes(encode_image(255 - MASK))
    files = dict.fromkeys(["a.png", "b.png"], encode_image(DEPTH))
    assert run_image(files, *INTRINSICS, "--ignore-mask", "board.png", "wall.png") == 0
    assert_allclose([read_column("z", "a"), read_column("z", "b")], [[2], [1]], atol=0.002)


def test_a_wrong_number_of_masks_is_rejected(capsys):
    assert run_image({"a.png": b""}, "--ignore-mask", "b.png", "c.png") == 1
    assert "one for each of the 1 inputs; not 2" in capsys.readouterr().err


def test_instance_labels_give_an_object_each():
    instances = np.zeros_like(MASK)
    instances[30:80, 40:70], instances[30:80, 70:100] = 1, 2
    Path("instances.png").write_bytes(encode_image(instances))
    flags = ("--instance-labels", "instances.png")
    assert run_image({"a.png": encode_image(DEPTH)}, *INTRINSICS, *flags) == 0
    objects = json.loads(Path("out/a.objects.json").read_text())["objects"]
    labels = np.asarray(Image.open("out/a.object_labels.png"))
    assert len(objects) == 2 and {labels[55, 55], labels[55, 85]} == {row["id"] for row in objects}


def test_many_files_are_reported_in_order(capsys):
    files = {f"{index}.png": encode_image(DEPTH + 10 * index) for index in range(20)}
    assert run_image(files, *INTRINSICS) == 0
    assert [line.partition(":")[0] for line in capsys.readouterr().out.splitlines()] == [*files]
    distances = [read_column("z", index)[0] for index in range(20)]
    assert_allclose(distances, 1 + np.arange(20) / 100, atol=0.002)
