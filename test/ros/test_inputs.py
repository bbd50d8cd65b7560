"""What drivers send. test/io/messages has each variant; these send one of each kind over DDS."""

import cv2
import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from mdl_segmentation.io.messages.encode import (
    build_table_message,
    read_table_message,
)
from mdl_segmentation.io.messages.image import read_pixels
from mdl_segmentation.io.messages.point_clouds import POINT
from mdl_segmentation.io.messages.types import COMPRESSED_IMAGE
from mdl_segmentation.io.transforms import stack_columns
from mdl_segmentation.ros.message_factory import create_message

from .harness import DEPTH, INFO, build_header, build_image, build_info, render_scene, segment_frame


def replace_fields(message, **fields):
    for name, value in fields.items():
        setattr(message, name, value)
    return message


def build_compressed(format, data):
    return create_message(COMPRESSED_IMAGE, header=build_header(), format=format, data=data)


def encode_depth():
    return bytes(12) + cv2.imencode(".png", render_scene().depth)[1].tobytes()


def build_cloud(points):
    return build_table_message(
        np.ascontiguousarray(points, "<f4").view(POINT)[..., 0], build_header(), create_message
    )


def assert_labels(message, result=None):
    np.testing.assert_array_equal(read_pixels(message), (result or segment_frame()).labels)


def test_padded_big_endian_mono16_gives_the_same_labels(harness):
    padded = np.pad(render_scene().depth, ((0, 0), (0, 3)), constant_values=999).byteswap()
    message = replace_fields(build_image(padded), width=320, is_bigendian=1, encoding="mono16")
    assert_labels(harness.publish_and_wait(message, "labels"))


def test_nan_and_infinities_in_float_depth_belong_to_no_part(harness):
    meters = render_scene().depth / 1000
    meters[100:103] = np.array([np.nan, np.inf, -np.inf])[:, None]
    labels = read_pixels(harness.publish_and_wait(build_image(meters, "32FC1"), "labels"))
    assert not labels[100:103].any() and (labels > 0).mean() > 0.85


def test_the_transport_setting_reads_compressed_depth_beside_the_resolved_topic(harness):
    assert harness.set_parameters(transport="compressedDepth").successful
    message = build_compressed("16UC1; compressedDepth png", encode_depth())
    assert_labels(harness.publish_and_wait(message, "labels", topic=f"{DEPTH}/compressedDepth"))


def test_outputs_of_an_x_forward_cloud_are_in_its_axes(harness):
    x, y, z = np.moveaxis(segment_frame().points, -1, 0)
    forward = np.dstack([z, -x, -y])
    assert harness.set_parameters(input="points").successful
    parts, points, markers = harness.publish_and_wait(
        build_cloud(forward), "parts", "cloud", "markers", topic="points", camera=None
    )
    np.testing.assert_allclose(
        stack_columns(read_table_message(points)), forward.reshape(-1, 3), atol=1e-3
    )
    top = max(read_table_message(parts), key=lambda part: part["pixels"])
    up = render_scene().up
    assert stack_columns(top, "normal_") @ (up[2], -up[0], -up[1]) > 0.999
    position = next(
        m for m in markers.markers if (m.ns, m.id) == ("names", top["id"])
    ).pose.position
    assert np.linalg.norm(stack_columns(top) - (position.x, position.y, position.z)) < 0.1


def test_a_size_that_changes_mid_stream_waits_for_its_camera_info(harness):
    small = render_scene(shape=(120, 160))
    harness.publish_and_wait(build_image(), "labels")
    harness.wait_for_status("160x120", lambda: harness.send(build_image(small.depth)))
    assert_labels(
        harness.publish_and_wait(build_image(small.depth), "labels", camera=build_info(small)),
        segment_frame(small),
    )


@pytest.mark.parametrize(
    ("message", "hint"),
    [
        (lambda: build_image(np.zeros((240, 320, 3)), "rgb8"), "colorizer"),
        (
            lambda: build_compressed("jpeg", cv2.imencode(".jpg", render_scene().intensity)[1]),
            "JPEG",
        ),
        (lambda: build_cloud(np.ones((500, 3))), "ordered"),
    ],
    ids=["colorised", "jpeg", "unordered"],
)
def test_input_that_is_not_depth_is_rejected_with_a_hint(harness, message, hint):
    assert harness.wait_for_status(hint, lambda: harness.send(message())).level == b"\x02"


def test_no_message_crashes_the_node(harness):
    harness.publish_and_wait(build_image(), "labels")
    assert harness.set_parameters(every_frame=True).successful
    harness.publish_and_wait(build_image(), "labels")
    refused = int(harness.wait_for_values()["frames refused"])
    broken = [
        Image(),
        replace_fields(build_image(), height=241),
        replace_fields(build_image(), step=1),
        replace_fields(build_image(), height=2**32 - 1, width=2**32 - 1, step=2**32 - 1),
        replace_fields(build_image(), encoding="%s{0}\N{SNOWMAN}"),
    ]
    for message in broken:
        harness.send(message)
    harness.wait_until(
        lambda: int(harness.wait_for_values()["frames refused"]) == refused + len(broken)
    )
    complete = serialize_message(build_image())
    for wire in (complete[:1000], complete.replace(b"16UC1", b"\xff\xfe\xfd\xfc\xfb")):
        harness.get_publisher(DEPTH, Image).publish(wire)
    assert "Skipped a frame" in harness.log
    assert_labels(harness.publish_and_wait(build_image(), "labels"))


def test_the_node_follows_a_camera_that_restarts_with_another_reliability(harness):
    for qos, name in ((qos_profile_sensor_data, "best_effort"), (10, "reliable")):
        harness.destroy_publishers()
        harness.get_publisher(DEPTH, Image, qos)
        assert_labels(harness.publish_and_wait(build_image(), "labels"))
        harness.wait_until(lambda name=name: harness.wait_for_values()["reliability"] == name)


def test_qos_overrides_take_precedence_over_matching(start_node):
    prefix = "qos_overrides./overridden"
    harness = start_node(
        *("-p", f"{prefix}/camera/depth.subscription.reliability:=best_effort"),
        *("-p", f"{prefix}/mdl_segmentation/parts.publisher.durability:=transient_local"),
        *("-p", f"{prefix}/camera/dept.subscription.depth:=3"),
        namespace="overridden",
    )
    assert_labels(harness.publish_and_wait(build_image(), "labels"))
    (reader,) = harness.node.get_subscriptions_info_by_topic(DEPTH)
    (writer,) = harness.node.get_publishers_info_by_topic("mdl_segmentation/parts")
    assert reader.qos_profile.reliability.name == "BEST_EFFORT"
    assert writer.qos_profile.durability.name == "TRANSIENT_LOCAL"
    assert "camera/dept.subscription.depth names no policy" in harness.log


def test_diagnostics_follow_a_camera_from_silence_to_its_latched_camera_info(start_node):
    harness = start_node("-r", "camera_info:=camera_info")
    harness.get_publisher("elsewhere/depth", Image)
    silent = harness.wait_for_status("elsewhere/depth").message
    assert "No frames on" in silent and "nothing publishes it" in silent
    harness.subscribe("labels")
    harness.wait_for_status("No CameraInfo on", lambda: harness.send(build_image()))
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    harness.get_publisher("camera_info", CameraInfo, latched).publish(build_info())
    assert_labels(
        harness.wait_until(lambda: harness.messages["labels"])[0]
    )  # of the frame that was waiting
    values = harness.wait_for_values("Segmenting", lambda: harness.send(build_image()))
    assert float(values["rate (Hz)"]) > 0 and float(values["processing (ms)"]) > 0
    assert float(values["delay (ms)"]) > 0 and values["size"] == "320x240"
    assert harness.log.count("No frames on") <= 2
    assert not harness.node.count_subscribers(INFO)


@pytest.mark.parametrize("name", ["ignore_mask", "instance_labels"])
def test_a_frame_is_paired_with_a_mask_that_arrives_later(start_node, name):
    harness, depth = start_node("-p", "mask_timeout:=60"), render_scene().depth
    harness.publish_and_wait(build_image(), "labels", "object_labels")
    publisher = harness.get_publisher(name, Image)
    harness.wait_until(publisher.get_subscription_count)
    harness.wait_for_status()
    harness.wait_for_status()  # the node has seen the publisher
    mask = np.zeros(depth.shape, np.uint8)
    mask[200:230, 140:180] = 7  # on the table top
    for seconds in (1, 2, 3):
        harness.send(build_image(seconds=seconds))
    harness.spin(0.3)
    harness.send(build_image(mask, "mono8", seconds=2), name)
    objects = harness.wait_until(lambda: harness.index_by_stamp("object_labels").get(2))
    if name == "ignore_mask":
        labels = harness.wait_until(lambda: harness.index_by_stamp("labels").get(2))
        assert not read_pixels(labels)[mask > 0].any()
    else:
        assert (read_pixels(objects)[mask > 0] > 0).mean() > 0.9
    assert not harness.index_by_stamp("labels").keys() & {1, 3}


def test_an_invalid_mask_is_reported(harness):
    mask = build_image(np.zeros((240, 320, 3)), "rgb8")
    harness.wait_for_status("invalid ignore_mask", lambda: harness.send(mask, "ignore_mask"))


def test_a_latched_ignore_mask_without_a_stamp_applies_to_every_frame(start_node):
    harness, mask = start_node(), build_image(np.ones((240, 320), np.uint8), "mono8")
    mask.header = Header()
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    harness.get_publisher("ignore_mask", Image, latched).publish(mask)
    harness.wait_until(lambda: not harness.publish_and_wait(build_image(), "parts").width)
    assert not harness.publish_and_wait(build_image(), "parts").width
