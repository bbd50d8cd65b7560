"""The bag that the bag command writes."""

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from mdl_segmentation import Camera
from mdl_segmentation.io.messages.encode import read_table_message
from mdl_segmentation.io.outputs import OUTPUTS
from mdl_segmentation.io.transforms import stack_columns
from test.io.bags.recordings import (
    DEPTH_TOPIC,
    INFO_TOPIC,
    LABELS_TOPIC,
    OPTICAL_ROTATION,
    PARTS_TOPIC,
    assert_labels_as_expected,
    build_stream,
    build_tf,
    read_bag,
    read_labels,
    read_parts,
    read_summary,
    run_bag,
    run_on_messages,
    segment_stream,
    write_bag,
)
from test.io.messages.builders import (
    build_camera_info,
    build_cloud,
    build_image,
    compute_points,
    render_board_and_wall,
)


def test_outputs_have_the_input_headers_and_the_same_parts_as_the_library(
    tmp_path, output_directory
):
    assert run_on_messages(tmp_path, build_stream()) == 0
    messages = read_bag(output_directory)
    for topic in (LABELS_TOPIC, PARTS_TOPIC):
        stamps = [(msg.header.stamp.nanosec, msg.header.frame_id) for msg in messages[topic]]
        assert stamps == [(index * 10**8, "camera") for index in range(3)]
    assert [part.tobytes() for part in read_parts(output_directory)] == [
        r.parts.tobytes() for r in segment_stream()
    ]
    assert read_summary(output_directory)["frames"] == 3


@pytest.mark.parametrize("flags", [[], ["--humble"]])
def test_every_output_of_the_node_can_be_stored(tmp_path, output_directory, flags):
    inputs = [("/tf_static", build_tf("base", "camera", OPTICAL_ROTATION)), *build_stream(2)]
    assert run_on_messages(tmp_path, inputs, "--outputs", "all", "--up-frame", "base", *flags) == 0
    messages = read_bag(output_directory)
    assert all(len(messages[f"/mdl_segmentation/{name}"]) == 2 for name in OUTPUTS)
    assert len(messages["/mdl_segmentation/markers"][0].markers) > 2


def test_a_large_cloud_is_stored_whole_between_other_messages(tmp_path, output_directory):
    depth, camera = np.full((480, 640), 1500, np.uint16), Camera(500, 500, 320, 240)
    frame = (
        (INFO_TOPIC, build_camera_info(camera, depth.shape)),
        (DEPTH_TOPIC, build_image(depth, "16UC1")),
    )
    assert run_on_messages(tmp_path, frame * 2, "--outputs", "cloud", "markers") == 0
    messages = read_bag(output_directory)
    assert [len(messages[f"/mdl_segmentation/{name}"]) for name in ("cloud", "markers")] == [2, 2]
    for cloud in messages["/mdl_segmentation/cloud"]:
        points = stack_columns(read_table_message(cloud))
        assert_allclose(points, 1.5 * camera.rays(depth.shape).reshape(-1, 3), atol=1e-6)
        assert not cloud.is_dense


def test_rclpy_reads_what_is_stored(tmp_path, output_directory):
    serialization = pytest.importorskip("rclpy.serialization")
    from rosbags.rosbag2 import Reader
    from sensor_msgs.msg import Image

    run_on_messages(tmp_path, build_stream(1))
    with Reader(output_directory) as reader:
        (data,) = [data for topic, _, data in reader.messages() if topic.topic == LABELS_TOPIC]
    assert (
        bytes(serialization.deserialize_message(data, Image).data)
        == read_labels(output_directory).tobytes()
    )


def test_a_humble_bag_is_sqlite_with_its_qos_as_text(tmp_path, output_directory):
    assert run_on_messages(tmp_path, build_stream(), "--humble") == 0
    metadata = yaml.safe_load((output_directory / "metadata.yaml").read_text())[
        "rosbag2_bagfile_information"
    ]
    offered = {
        item["topic_metadata"]["name"]: item["topic_metadata"]["offered_qos_profiles"]
        for item in metadata["topics_with_message_count"]
    }
    assert (metadata["storage_identifier"], offered[LABELS_TOPIC]) == ("sqlite3", "")
    assert yaml.safe_load(offered["/tf_static"])[0]["durability"] == 1  # transient local
    assert_labels_as_expected(output_directory)


@pytest.mark.parametrize("storage", ["mcap", "ros1"])
def test_tf_is_copied_with_all_static_transforms_in_the_last_message(
    tmp_path, output_directory, storage
):
    messages = [
        ("/tf_static", build_tf("/base", "/camera", OPTICAL_ROTATION)),
        ("/tf", build_tf("odom", "base")),
        *build_stream(2),
        ("/tf_static", build_tf("base", "lidar", index=2)),
        ("/tf", build_tf("odom", "base", index=2)),
    ]
    assert run_bag(write_bag(tmp_path / "in", messages, storage), "-o", output_directory) == 0
    stored = read_bag(output_directory)
    static_tf = stored["/tf_static"][-1].transforms
    assert [(item.header.frame_id, item.child_frame_id) for item in static_tf] == [
        ("base", "camera"),
        ("base", "lidar"),
    ]
    assert [msg.transforms[0].header.stamp.nanosec for msg in stored["/tf"]] == [0, 2 * 10**8]


def test_a_bag_without_tf_gets_a_level_camera(tmp_path, output_directory):
    run_on_messages(tmp_path, build_stream())
    ((static_tf,),) = [msg.transforms for msg in read_bag(output_directory)["/tf_static"]]
    rotation = Rotation.from_quat([getattr(static_tf.transform.rotation, axis) for axis in "xyzw"])
    assert (static_tf.header.frame_id, static_tf.child_frame_id) == ("map", "camera")
    assert_allclose(rotation.apply([(0, 0, 1), (0, -1, 0)]), [(1, 0, 0), (0, 0, 1)], atol=1e-9)


def test_an_x_forward_cloud_gives_parts_in_its_own_axes(tmp_path, output_directory):
    assert (
        run_on_messages(
            tmp_path,
            [("/points", build_cloud(compute_points(render_board_and_wall(), x_forward=True)))],
            "--csv",
        )
        == 0
    )
    (parts,) = read_parts(output_directory)
    assert_allclose(sorted(parts["x"]), [1, 2], atol=0.01)
    assert_allclose(parts["normal_x"], -1, atol=0.01)
    assert_allclose(
        np.genfromtxt(output_directory / "parts.csv", delimiter=",", names=True)["x"], parts["x"]
    )


def test_the_mcap_library_reads_every_message_in_time_order(tmp_path, output_directory):
    mcap_reader = pytest.importorskip("mcap.reader")
    assert run_on_messages(tmp_path, build_stream()) == 0
    with (output_directory / "out.mcap").open("rb") as file:
        reader = mcap_reader.make_reader(file)
        times = [message.log_time for *_, message in reader.iter_messages(log_time_order=True)]
        chunks = reader.get_summary().chunk_indexes
    assert len(times) == 7 and times == sorted(times)
    assert all(times[0] <= item.message_start_time <= item.message_end_time for item in chunks)


def test_detections_are_the_rows_of_the_object_table(tmp_path, output_directory):
    assert run_on_messages(tmp_path, build_stream(1), "--outputs", "objects", "detections") == 0
    stored = read_bag(output_directory)
    (row,) = read_table_message(stored["/mdl_segmentation/objects"][0])
    (detection,) = stored["/mdl_segmentation/detections"][0].detections
    assert detection.id == str(row["id"])
    assert detection.bbox.center.position.z == pytest.approx(row["z"])
