"""The node with TF: up, target_frame, the scan and detections."""

import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from scipy.spatial.transform import Rotation

from mdl_segmentation.io.axes import OPTICAL_TO_BODY
from mdl_segmentation.io.messages.encode import read_table_message
from mdl_segmentation.io.messages.types import TF_MESSAGE
from mdl_segmentation.io.transforms import stack_columns
from mdl_segmentation.ros.message_factory import get_message_class, has_message_type

from .harness import build_header, build_image, build_info, render_scene

if not has_message_type(TF_MESSAGE):
    pytest.skip("tf2_msgs comes with a ROS install", allow_module_level=True)
TFMessage = get_message_class(TF_MESSAGE)


def build_camera_pose(seconds=0, pitch=0.0, axes=None, frame_id="camera_optical"):
    """`base_link` is the world frame of the rendered scene. `axes` rotates the camera's frame."""
    message = TransformStamped(header=build_header(seconds), child_frame_id=frame_id)
    message.header.frame_id, pose = "base_link", render_scene().world.pose
    rotation = Rotation.from_matrix(pose[:3, :3] if axes is None else pose[:3, :3] @ axes.T)
    t, q = message.transform.translation, message.transform.rotation
    q.x, q.y, q.z, q.w = (rotation * Rotation.from_euler("x", pitch)).as_quat().tolist()
    t.x, t.y, t.z = pose[:3, 3].tolist()
    return TFMessage(transforms=[message])


def publish_static(harness, message):
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    harness.get_publisher("/tf_static", TFMessage, latched).publish(message)


def get_table_top(parts):
    return max(read_table_message(parts), key=lambda part: part["pixels"])


def wait_for_table_slope(harness, seconds, slope, tf=None):
    def send():
        if tf:
            harness.send(tf, "/tf")
        harness.send(build_image(seconds=seconds))

    def has_slope():
        parts = harness.index_by_stamp("parts").get(seconds)
        return parts and np.isclose(get_table_top(parts)["slope"], slope, atol=0.02, equal_nan=True)

    harness.wait_until(has_slope, action=send)


def test_a_static_transform_gives_up_also_after_a_loop(start_node):
    harness = start_node("-p", "up_frame:=base_link")
    assert np.isnan(get_table_top(harness.publish_and_wait(build_image(), "parts"))["slope"])
    harness.wait_for_status("TF gives no up from base_link", lambda: harness.send(build_image()))
    publish_static(harness, build_camera_pose())
    wait_for_table_slope(harness, 100, 0.0)
    wait_for_table_slope(harness, 5, 0.0)


def test_up_follows_a_moving_camera_through_a_loop_and_is_never_stale(start_node):
    harness = start_node()
    assert harness.set_parameters(up_frame="base_link").successful
    harness.publish_and_wait(build_image(), "parts")
    wait_for_table_slope(harness, 100, 0.0, build_camera_pose(100))
    wait_for_table_slope(harness, 101, 0.3, build_camera_pose(101, 0.3))
    wait_for_table_slope(harness, 110, np.nan)
    wait_for_table_slope(harness, 5, 0.2, build_camera_pose(5, 0.2))


def test_gazebos_frame_gives_ground_a_scan_and_the_camera_height(start_node):
    harness = start_node("-p", "up_frame:=base_link", "-p", "target_frame:=base_link")
    publish_static(harness, build_camera_pose(axes=OPTICAL_TO_BODY, frame_id="camera_link"))
    image, info = build_image(render_scene().depth / 1000, "32FC1"), build_info()
    image.header.frame_id = info.header.frame_id = "camera_link"
    names = ("ground", "scan", "clearing")
    ground, scan, clearing = harness.publish_and_wait(image, *names, camera=info)
    assert [item.header.frame_id for item in (ground, scan)] == ["base_link"] * 2
    assert clearing.header.frame_id == "camera_link" and read_table_message(clearing)["x"].min() > 0
    assert np.median(np.abs(read_table_message(ground)["z"])) < 0.005
    assert np.isfinite(scan.ranges).any()
    values = harness.wait_for_values(action=lambda: harness.send(image))
    assert values["axes"] == "x_forward"
    expected_height = render_scene().world.pose[2, 3]
    assert float(values["camera height (m)"]) == pytest.approx(expected_height, abs=0.01)


def test_detections_have_the_ids_and_poses_of_the_object_table(start_node):
    pytest.importorskip("vision_msgs", reason="vision_msgs comes with a ROS install")
    harness = start_node("-p", "target_frame:=base_link")
    publish_static(harness, build_camera_pose())
    objects, array = harness.publish_and_wait(build_image(), "objects", "detections")
    assert array.header == objects.header and len(array.detections) >= 5
    for row, detection in zip(read_table_message(objects), array.detections, strict=True):
        assert (detection.id, detection.bbox.center.position.z) == (str(row["id"]), row["z"])
    assert "sphere" in {item.results[0].hypothesis.class_id for item in array.detections}


def test_self_filter_boxes_remove_the_ball_from_every_output_and_can_be_cleared(start_node):
    harness, box = start_node("-p", "up_frame:=base_link"), [-0.2, -0.23, 0.01, -0.04, -0.07, 0.2]
    publish_static(harness, build_camera_pose())
    harness.publish_and_wait(build_image(), "scan")

    def count_points_in_box():
        counts = []
        for message in harness.publish_and_wait(build_image(), "cloud", "obstacles", "objects"):
            points = render_scene().to_world(stack_columns(read_table_message(message)))
            counts.append(((points > box[:3]) & (points < box[3:])).all(1).sum())
        return counts

    assert harness.set_parameters(self_filter_boxes=box).successful
    assert not any(count_points_in_box())
    assert harness.set_parameters(self_filter_boxes=[]).successful
    assert all(count_points_in_box())
