"""The bag formats that the bag command reads."""

import os
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose, assert_array_equal

from test.io.bags.recordings import (
    assert_labels_as_expected,
    build_stream,
    read_labels,
    read_parts,
    run_bag,
    write_bag,
)
from test.io.messages.builders import create_message


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        *(("mcap", mode) for mode in (None, "storage", "file", "message")),
        *(("sqlite3", mode) for mode in (None, "file", "message")),
        *(("ros1", mode) for mode in (None, "bz2", "lz4")),
    ],
)
def test_every_format_gives_the_same_labels_as_the_library(
    tmp_path, output_directory, storage, compression
):
    assert (
        run_bag(
            write_bag(tmp_path / "in", build_stream(), storage, compression), "-o", output_directory
        )
        == 0
    )
    assert_labels_as_expected(output_directory)


@pytest.mark.parametrize("compression", [None, "file", "message"])
@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_single_storage_file_is_read(tmp_path, output_directory, storage, compression):
    (file,) = write_bag(tmp_path / "in", build_stream(), storage, compression).glob("in.*")
    assert run_bag(file, "-o", output_directory) == 0
    assert_labels_as_expected(output_directory)


@pytest.mark.parametrize("with_metadata", [True, False])
def test_a_split_bag_is_one_stream(tmp_path, output_directory, with_metadata):
    reference_labels, messages = write_bag(tmp_path / "run", build_stream(12)), build_stream(12)
    (reference_labels / "run.mcap").unlink()
    for index in range(12):
        split = write_bag(tmp_path / f"run_{index}", messages[2 * index : 2 * index + 2])
        shutil.move(split / f"run_{index}.mcap", reference_labels)
    metadata = yaml.safe_load((reference_labels / "metadata.yaml").read_text())
    metadata["rosbag2_bagfile_information"]["relative_file_paths"] = [
        f"run_{index}.mcap" for index in range(12)
    ]
    (reference_labels / "metadata.yaml").write_text(
        yaml.safe_dump(metadata) if with_metadata else ""
    )
    assert run_bag(reference_labels, "-o", output_directory) == 0
    assert_labels_as_expected(output_directory, 12)


def test_a_realsense_sdk_bag_gives_its_own_depth_unit(tmp_path, output_directory):
    sensor = "/device_0/sensor_0"
    messages = [
        (f"{sensor}/option/Depth Units/value", create_message("std_msgs/msg/Float32", data=0.0001)),
        *build_stream(1, f"{sensor}/Depth_0/image/data", f"{sensor}/Depth_0/info/camera_info"),
    ]

    def append_unit(topic, data):
        return bytes(data) + struct.pack("<f", 0.0001) * topic.endswith("data")

    assert (
        run_bag(
            write_bag(tmp_path / "in.bag", messages, "ros1", edit_data=append_unit),
            "-o",
            output_directory,
        )
        == 0
    )
    assert_allclose(sorted(read_parts(output_directory)[0]["z"]), [0.1, 0.2], atol=0.001)


@pytest.fixture
def real_bags():
    if "MDL_SEGMENTATION_DATA" not in os.environ:
        pytest.skip("MDL_SEGMENTATION_DATA does not name a folder of real data")
    return Path(os.environ["MDL_SEGMENTATION_DATA"], "bags")


def test_a_real_realsense_bag(real_bags, output_directory):
    assert run_bag(real_bags / "librealsense_single_depth_color.bag", "-o", output_directory) == 0
    assert read_labels(output_directory).shape == (2, 480, 640)
    assert np.mean(read_labels(output_directory) > 0) > 0.5


def test_a_real_frame_gives_the_same_labels_raw_and_compressed(real_bags, tmp_path):
    for name in ("ctu_raw", "ctu_compressedDepth"):
        flags = ("--intrinsics", 215, 215, 212, 120)
        assert run_bag(real_bags / f"{name}.bag", "-o", tmp_path / name, *flags) == 0
    assert read_labels(tmp_path / "ctu_raw").any()
    assert_array_equal(
        read_labels(tmp_path / "ctu_raw"), read_labels(tmp_path / "ctu_compressedDepth")
    )


@pytest.mark.parametrize("name", ["ros2_talker_mcap", "ros2_talker_sqlite3"])
def test_a_real_bag_without_depth_has_its_topics_listed(real_bags, output_directory, name, capsys):
    assert run_bag(real_bags / name, "-o", output_directory) == 1
    assert "/rosout (Log), /topic (String)" in capsys.readouterr().err
