"""Small bags of every format to run the command on, and a reader of what it writes."""

import json
from collections import defaultdict
from dataclasses import fields, is_dataclass

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mdl_segmentation import Config, Segmenter
from mdl_segmentation.__main__ import main
from mdl_segmentation.io.messages.encode import read_table_message
from mdl_segmentation.io.messages.image import read_pixels
from test.io.messages.builders import (
    CAMERA,
    STORE,
    build_camera_info,
    build_header,
    build_image,
    create_message,
    render_board_and_wall,
    to_millimeters,
    typesys,
)

rosbag1 = pytest.importorskip("rosbags.rosbag1")
rosbag2 = pytest.importorskip("rosbags.rosbag2")
highlevel = pytest.importorskip("rosbags.highlevel")

DEPTH_TOPIC, INFO_TOPIC = "/camera/depth/image_raw", "/camera/depth/camera_info"
LABELS_TOPIC, PARTS_TOPIC = "/mdl_segmentation/labels", "/mdl_segmentation/parts"
ROS1 = typesys.get_typestore(typesys.Stores.ROS1_NOETIC)
ROS1.register(
    typesys.get_types_from_msg(
        "geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"
    )
)
INTRINSICS = ("--intrinsics", CAMERA.fx, CAMERA.fy, CAMERA.cx, CAMERA.cy)
BOARD_IMAGE = np.where(render_board_and_wall() == 1, 255, 0).astype(np.uint8)
OPTICAL_ROTATION = (-0.5, 0.5, -0.5, 0.5)


def build_frame_header(index, frame_id="camera"):
    """The header of frame `index`, at 10 Hz."""
    return build_header(100 + index / 10, frame_id)


def render_depth(index):
    return to_millimeters(render_board_and_wall(shift=index % 40))


def build_stream(count=3, topic=DEPTH_TOPIC, info=INFO_TOPIC):
    """(topic, message) pairs. Each CameraInfo is recorded after its image."""
    messages = []
    for index in range(count):
        messages.append(
            (topic, build_image(render_depth(index), "16UC1", header=build_frame_header(index)))
        )
        messages += [(info, build_camera_info(header=build_frame_header(index)))] * bool(info)
    return messages


def build_tf(parent, child, rotation=(0, 0, 0, 1), index=0):
    pose = create_message(
        "geometry_msgs/msg/Transform",
        translation=create_message("geometry_msgs/msg/Vector3", x=0.0, y=0.0, z=1.0),
        rotation=create_message("geometry_msgs/msg/Quaternion", **dict(zip("xyzw", rotation))),
    )
    stamped = {
        "header": build_frame_header(index, parent),
        "child_frame_id": child,
        "transform": pose,
    }
    return create_message(
        "tf2_msgs/msg/TFMessage",
        transforms=[create_message("geometry_msgs/msg/TransformStamped", **stamped)],
    )


def _convert_to_ros1(value):
    if isinstance(value, list):
        return [_convert_to_ros1(item) for item in value]
    if not is_dataclass(value):
        return value
    message_type = ROS1.types[value.__msgtype__]
    names = [item.name for item in fields(message_type) if hasattr(value, item.name.lower())]
    values = {name: _convert_to_ros1(getattr(value, name.lower())) for name in names}
    return message_type(
        **values, **({"seq": 0} if "frame_id" in names and "stamp" in names else {})
    )


def write_bag(path, messages, storage="mcap", compression=None, edit_data=lambda topic, data: data):
    """Write (topic, message) pairs as `mcap`, `sqlite3` or `ros1`, each just after its stamp."""
    if storage == "ros1":
        writer, store, serialize = rosbag1.Writer(path), ROS1, ROS1.serialize_ros1
        messages = [(topic, _convert_to_ros1(msg)) for topic, msg in messages]
        if compression:
            writer.set_compression(writer.CompressionFormat[compression.upper()])
    else:
        plugin = rosbag2.StoragePlugin[storage.upper()]
        writer = rosbag2.Writer(path, version=8, storage_plugin=plugin)
        store, serialize = STORE, STORE.serialize_cdr
        if compression:
            mode = rosbag2.CompressionMode[compression.upper()]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    connections, time_ns = {}, 0
    with writer:
        for topic, msg in messages:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, msg.__msgtype__, typestore=store)
            stamped = getattr(msg, "transforms", [msg])[0]
            stamp = stamped.header.stamp if hasattr(stamped, "header") else build_header(0).stamp
            time_ns = max(time_ns, stamp.sec * 10**9 + stamp.nanosec) + 1
            writer.write(
                connections[topic], time_ns, edit_data(topic, serialize(msg, msg.__msgtype__))
            )
    return path


def read_bag(path):
    """The messages of a bag, by topic."""
    messages = defaultdict(list)
    with highlevel.AnyReader([path]) as reader:
        for connection, _, data in reader.messages():
            messages[connection.topic].append(reader.deserialize(data, connection.msgtype))
        assert reader.message_count == sum(map(len, messages.values()))
    return messages


def read_labels(path):
    return np.array([read_pixels(msg) for msg in read_bag(path)[LABELS_TOPIC]])


def read_parts(path):
    return [read_table_message(msg) for msg in read_bag(path)[PARTS_TOPIC]]


def read_summary(path):
    return json.loads((path / "summary.json").read_text())


def run_bag(*arguments):
    """Run the command in this process, and return its exit status."""
    return main(["bag", *map(str, arguments)])


def segment_stream(count=3, **settings):
    segmenter = Segmenter(Config(**settings))
    return [segmenter.segment(render_depth(index), CAMERA) for index in range(count)]


def assert_labels_as_expected(output_directory, count=3, **settings):
    assert_array_equal(
        read_labels(output_directory),
        [result.labels for result in segment_stream(count, **settings)],
    )


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def list_message_lines(text):
    """The lines of a command's output, without those that only an empty kernel cache causes."""
    return [line for line in text.splitlines() if not line.startswith("Compiling kernels")]


def run_on_messages(directory, messages, *flags):
    """Write `messages` to the bag `directory`/in, and segment it into `directory`/out."""
    return run_bag(write_bag(directory / "in", messages), "-o", directory / "out", *flags)
