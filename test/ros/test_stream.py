"""Overload, replay and time."""

import itertools
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest
import rclpy
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo

from mdl_segmentation import Segmenter
from mdl_segmentation.io.messages.image import read_pixels
from mdl_segmentation.ros.publishers import Publishers
from mdl_segmentation.synthetic import stream

from .harness import (
    INFO,
    ClientNode,
    build_header,
    build_image,
    build_info,
    render_scene,
    segment_frame,
    wrap_result,
)


@contextmanager
def suspend_process(process):
    """In a suspended node frames accumulate, as they do behind a slow one."""
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def test_under_overload_the_newest_frame_is_processed_and_the_rest_are_counted(harness):
    small = render_scene(shape=(60, 80))
    harness.publish_and_wait(build_image(small.depth), "labels", camera=build_info(small))
    slow = render_scene("clutter", (960, 1280))
    before = harness.wait_for_values()
    assert harness.set_parameters(resized=True).successful
    with suspend_process(harness.process):
        for seconds in range(1, 9):
            harness.send(build_image(slow.depth if seconds == 1 else small.depth, seconds=seconds))
    harness.wait_until(lambda: 8 in harness.index_by_stamp("labels"))
    result_count = len(harness.index_by_stamp("labels").keys() & range(1, 9))
    harness.wait_for_status()
    dropped = int(harness.wait_for_values()["frames dropped"]) - int(before["frames dropped"])
    assert result_count < 8 and result_count + dropped == 8


def test_secondary_outputs_are_skipped_for_a_newer_frame(harness):
    large = render_scene(shape=(960, 1280))
    names = ("parts", "objects", "outlines", "reconstruction", "cloud")
    harness.publish_and_wait(build_image(large.depth), *names, camera=build_info(large))
    before, stamps = harness.wait_for_values(), itertools.count(1, 2)
    first, second = build_image(large.depth), build_image(large.depth)

    def send_frame_pair():
        first.header.stamp.sec = next(stamps)
        second.header.stamp.sec = first.header.stamp.sec + 1
        harness.send(first)
        harness.wait_until(lambda: first.header.stamp.sec in harness.index_by_stamp("parts"))
        harness.send(second)
        harness.wait_until(lambda: second.header.stamp.sec in harness.index_by_stamp("cloud"))

    harness.wait_until(
        lambda: first.header.stamp.sec not in harness.index_by_stamp("cloud"), 60, send_frame_pair
    )
    harness.wait_for_status()
    assert int(harness.wait_for_values()["frames cut short"]) > int(before["frames cut short"])


@pytest.mark.parametrize(
    ("names", "complete"), [(("labels", "cloud"), [2, 4]), (("cloud",), [1, 2, 3, 4])]
)
def test_skipping_starves_no_output(ros, names, complete):
    client = ClientNode("skipping")
    node = rclpy.create_node("mdl_segmentation", namespace="skipping")
    outputs, result = Publishers(node, 5, pytest.fail), segment_frame(render_scene(shape=(60, 80)))
    client.subscribe(*names)
    client.wait_until(
        lambda: all(client.messages[name] for name in names),
        action=lambda: outputs.publish(wrap_result(result, 0), lambda: False),
    )
    for seconds in range(1, 5):
        is_complete = outputs.publish(wrap_result(result, seconds), lambda: True)
        assert is_complete == (seconds in complete)
        client.wait_until(lambda seconds=seconds: seconds in client.index_by_stamp(names[0]))
    client.wait_until(lambda: 4 in client.index_by_stamp("cloud"))
    assert list(client.index_by_stamp("cloud")) == [0, *complete]
    node.destroy_node()
    client.node.destroy_node()


def test_every_frame_is_processed_in_order_even_before_the_camera_info(start_node):
    harness = start_node("-p", "every_frame:=true")
    frames = list(stream("blocks", 30, shape=(120, 160)))
    harness.subscribe("labels")
    harness.get_publisher(INFO, CameraInfo)
    harness.wait_for_status(
        "No CameraInfo", lambda: harness.send(build_image(frames[0].depth, seconds=99))
    )
    with suspend_process(harness.process):
        for seconds, frame in enumerate(frames):
            harness.send(build_image(frame.depth, seconds=seconds))
    harness.send(build_info(frames[0]), INFO)
    harness.wait_until(lambda: 29 in harness.index_by_stamp("labels"))
    segmenter = Segmenter()
    for frame, labels in zip(frames, harness.messages["labels"][-30:], strict=True):
        np.testing.assert_array_equal(
            read_pixels(labels), segmenter.segment(frame.depth, frame.camera).labels
        )


def test_on_sim_time_a_bag_may_loop_and_pause(start_node):
    harness = start_node("-p", "use_sim_time:=true", "-p", "every_frame:=true")
    harness.publish_and_wait(build_image(), "labels", "markers")  # before any /clock
    loops = []
    for _ in range(2):
        harness.messages["labels"].clear()
        for seconds, name in enumerate(("tabletop", "blocks", "office"), 100):
            harness.send(Clock(clock=build_header(seconds).stamp), "/clock")
            harness.send(build_image(render_scene(name).depth, seconds=seconds))
        harness.wait_until(lambda: 102 in harness.index_by_stamp("labels"))
        loops.append(
            [read_pixels(harness.index_by_stamp("labels")[seconds]) for seconds in (100, 101, 102)]
        )
    np.testing.assert_array_equal(*loops)
    harness.wait_until(lambda: harness.messages["markers"][-1].markers[0].header.stamp.sec == 102)
    harness.wait_for_status("No frames on")


def test_markers_keep_their_own_rate_and_end_on_the_last_frame(harness):
    assert harness.set_parameters(marker_rate=2, every_frame=True).successful
    harness.publish_and_wait(build_image(), "labels", "markers")
    start_time = time.monotonic()
    for seconds in range(100, 140):
        harness.send(build_image(seconds=seconds))
        harness.spin(0.03)
    harness.wait_until(
        lambda: 139 in harness.index_by_stamp("markers") and 139 in harness.index_by_stamp("labels")
    )
    assert harness.index_by_stamp("labels").keys() >= set(range(100, 140))
    marker_count = len(harness.index_by_stamp("markers").keys() & range(100, 140))
    assert marker_count <= 1 + 2 * (time.monotonic() - start_time)


SUBSCRIBER = """
import contextlib, pathlib, sys, rclpy.executors, sensor_msgs.msg
rclpy.init()
node = rclpy.create_node("subscriber")
topic, ready_path = sys.argv[1], pathlib.Path(sys.argv[2])
message_class = sensor_msgs.msg.PointCloud2
node.create_subscription(message_class, topic, lambda _: ready_path.touch(), 5, raw=True)
with contextlib.suppress(rclpy.executors.ExternalShutdownException):
    rclpy.spin(node)
"""
MAX_SUSPENSION_COUNT = 3
LEASE_DURATION_S = 20


@contextmanager
def start_subscriber(topic, ready_path):
    """A process that creates `ready_path` once it has received a cloud."""
    with subprocess.Popen([sys.executable, "-c", SUBSCRIBER, topic, ready_path]) as process:
        try:
            yield process
        finally:
            process.terminate()  # rclpy handles this, and removes its shared memory
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:  # Fast DDS can deadlock after a suspension
                process.kill()


def test_a_suspended_subscriber_pauses_its_topic_and_not_the_labels(start_node, tmp_path):
    if "fastrtps" not in rclpy.get_rmw_implementation_identifier():
        pytest.skip("only Fast DDS is slowed by a suspended subscriber")
    harness, frame = start_node(), render_scene(shape=(480, 640))
    image, topic = (
        build_image(frame.depth),
        f"{harness.node.get_namespace()}/mdl_segmentation/cloud",
    )

    def send_frames():
        for _ in range(5):
            harness.publish_and_wait(image, "labels", camera=build_info(frame))

    def is_pause_reported():
        send_frames()
        return any("~/cloud is suspended" in status.message for status in harness.statuses)

    # The pause needs Fast DDS's watchdog to give up on the subscriber's port before the lease
    # expires, which a test cannot force. Until then publishing is cheap, and nothing is paused.
    for attempt in range(MAX_SUSPENSION_COUNT):
        ready_path = tmp_path / f"ready_{attempt}"
        with start_subscriber(topic, ready_path) as subscriber:
            harness.wait_until(ready_path.exists, 120, send_frames)
            harness.wait_for_status("Segmenting", send_frames)
            harness.wait_for_status("No frames")  # the watchdog checks only an idle subscriber
            with suspend_process(subscriber):
                if harness.spin(LEASE_DURATION_S, is_pause_reported):
                    send_frames()  # each waits for its labels
                    return
    pytest.skip("the labels kept arriving, but Fast DDS never stalled on the suspended subscriber")
