"""The node and the bag command, on one recording with one settings file."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from rclpy.serialization import deserialize_message

from mdl_segmentation.io.messages.image import read_pixels
from mdl_segmentation.ros.message_factory import get_message_class
from mdl_segmentation.synthetic import stream
from test.io.bags import recordings
from test.io.messages import builders

from .harness import DEPTH, INFO

SETTINGS = "/**:\n  ros__parameters:\n    every_frame: true\n    detail: 2\n    max_range: 3e0\n"


@pytest.mark.parametrize("mode", ["range", "intensity", "silhouette"])
def test_the_node_and_the_command_give_identical_labels_and_parts(start_node, tmp_path, mode):
    settings, source, out = tmp_path / "robot.yaml", tmp_path / "in", tmp_path / "out"
    settings.write_text(f"{SETTINGS}    mode: {mode}\n")
    frames = list(stream("tabletop", 6, shape=(120, 160)))
    messages = [(f"/{INFO}", builders.build_camera_info(frames[0].camera))]
    for second, frame in enumerate(frames, 1):
        messages.append(
            (
                f"/{DEPTH}",
                builders.build_image(frame.depth, "16UC1", header=builders.build_header(second)),
            )
        )
    assert (
        recordings.run_bag(
            recordings.write_bag(source, messages), "-o", out, "--settings", settings
        )
        == 0
    )

    with recordings.rosbag2.Reader(source) as reader:
        info, *images = (
            deserialize_message(bytes(data), get_message_class(connection.msgtype))
            for connection, _, data in reader.messages()
        )
    harness = start_node("--params-file", str(settings))
    harness.publish_and_wait(
        images[0], "labels", "parts", camera=info
    )  # until all topics are matched
    for message in images:
        harness.send(message)
    harness.wait_until(
        lambda: all(len(images) in harness.index_by_stamp(name) for name in ("labels", "parts"))
    )

    labels, parts = recordings.read_labels(out), recordings.read_parts(out)
    assert len(labels) == len(frames) and len(np.unique(labels)) > 2
    for second, (stored, table) in enumerate(zip(labels, parts), 1):
        assert_array_equal(read_pixels(harness.index_by_stamp("labels")[second]), stored)
        assert bytes(harness.index_by_stamp("parts")[second].data) == table.tobytes()
