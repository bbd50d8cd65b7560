"""The content of each topic."""

import numpy as np
import pytest

from mdl_segmentation import Kind, Segmenter
from mdl_segmentation.io.messages.encode import read_table_message
from mdl_segmentation.io.messages.image import read_pixels
from mdl_segmentation.io.transforms import stack_columns
from mdl_segmentation.visualization import PALETTE

from .harness import OUTPUTS_WITHOUT_UP, PLAIN_OUTPUTS, build_image, render_scene, segment_frame


def assert_same_table(message, table):
    assert read_table_message(message).dtype.names == table.dtype.names
    for name in table.dtype.names:
        np.testing.assert_array_equal(read_table_message(message)[name], table[name], name)


def test_every_output_carries_the_frames_header(harness):
    assert harness.set_parameters(up=render_scene().up.tolist()).successful
    for name, message in zip(
        PLAIN_OUTPUTS, harness.publish_and_wait(build_image(), *PLAIN_OUTPUTS)
    ):
        for item in message.markers if name == "markers" else [message]:
            assert (item.header.frame_id, item.header.stamp.nanosec) == ("camera_optical", 7)


def test_images_are_those_of_the_library(harness):
    names = ("labels", "labels_color", "reconstruction", "object_labels")
    messages, result = harness.publish_and_wait(build_image(), *names), segment_frame()
    assert [message.encoding for message in messages] == ["16UC1", "rgb8", "32FC1", "16UC1"]
    expected = (result.labels, PALETTE[result.labels], result.reconstruction, result.objects)
    for message, array in zip(messages, expected):
        assert np.nanmax(array) > 0
        np.testing.assert_array_equal(read_pixels(message), array)


def test_tables_are_those_of_the_library(harness):
    messages, result = (
        harness.publish_and_wait(build_image(), "parts", "relations", "outlines", "objects"),
        segment_frame(),
    )
    tables = (result.parts, result.relations, result.outlines, result.object_table)
    for message, table in zip(messages, tables):
        assert len(table)
        assert_same_table(message, table)


def test_the_largest_part_is_the_table_top_where_it_was_rendered(harness):
    frame = render_scene()
    parts, reconstruction = harness.publish_and_wait(build_image(), "parts", "reconstruction")
    top = max(read_table_message(parts), key=lambda part: part["pixels"])
    assert top["kind"] == Kind.PLANE
    assert stack_columns(top, "normal_") @ frame.up > 0.999
    assert frame.to_world(stack_columns(top))[2] == pytest.approx(0, abs=0.005)
    assert np.nanmedian(np.abs(read_pixels(reconstruction) - frame.true_depth)) < 0.003


def test_the_cloud_holds_each_pixels_point_color_and_label(harness):
    frame = render_scene()
    message, labels = harness.publish_and_wait(build_image(), "cloud", "labels")
    cloud, valid = (
        read_table_message(message).reshape(message.height, message.width),
        frame.depth > 0,
    )
    assert cloud.dtype.names == ("x", "y", "z", "rgb", "label")
    points = frame.camera.rays(valid.shape) * frame.depth[..., None] / 1000
    np.testing.assert_allclose(stack_columns(cloud)[valid], points[valid], atol=1e-5)
    assert np.isnan(stack_columns(cloud)[~valid]).all() and not message.is_dense
    np.testing.assert_array_equal(cloud["label"], read_pixels(labels))
    red_green_blue = cloud["rgb"].copy().view("u1").reshape(*valid.shape, 4)[..., 2::-1]
    np.testing.assert_array_equal(red_green_blue, PALETTE[read_pixels(labels)])


def test_ground_lies_on_the_floor_and_obstacles_above_it(harness):
    frame = render_scene("blocks")
    assert harness.set_parameters(up=frame.up.tolist()).successful
    ground, obstacles = (
        frame.to_world(stack_columns(read_table_message(message)))[:, 2]
        for message in harness.publish_and_wait(build_image(frame.depth), "ground", "obstacles")
    )
    assert len(ground) > 100 and np.percentile(np.abs(ground), 99) < 0.02
    assert len(obstacles) > 100 and np.percentile(obstacles, 1) > 0


def test_without_up_no_obstacle_cloud_is_published(harness):
    harness.subscribe("obstacles")
    harness.publish_and_wait(build_image(), "labels")
    harness.wait_for_status(
        "No ground or obstacles without up", lambda: harness.send(build_image())
    )
    assert not harness.messages["obstacles"]


def test_a_frame_with_no_valid_pixel_gives_empty_outputs(harness):
    labels, parts, markers = harness.publish_and_wait(
        build_image(render_scene().depth * 0), "labels", "parts", "markers"
    )
    assert not read_pixels(labels).any() and parts.width == 0
    assert [marker.action for marker in markers.markers] == [3]


def test_intensity_mode_reads_color_and_needs_no_camera_info(start_node):
    harness = start_node("-p", "input:=image", "-p", "mode:=intensity")
    gray = render_scene("blocks").intensity
    color = build_image(np.dstack([gray] * 3), "rgb8")
    names = OUTPUTS_WITHOUT_UP
    outputs = dict(zip(names, harness.publish_and_wait(color, *names, topic="image", camera=None)))
    expected = Segmenter().segment_intensity(gray)
    assert len(expected.parts) > 5
    np.testing.assert_array_equal(read_pixels(outputs["labels"]), expected.labels)
    assert outputs["cloud"].width == 0


def test_silhouette_mode_draws_metric_volumes_from_depth(harness):
    frame = render_scene("figure")
    assert harness.set_parameters(mode="silhouette").successful
    parts, markers = harness.publish_and_wait(build_image(frame.depth), "parts", "markers")
    blobs = read_table_message(parts)
    assert len(blobs) >= 5 and (blobs["kind"] == Kind.BLOB).all()
    volumes = [marker for marker in markers.markers if marker.ns == "shapes"]
    assert {marker.id for marker in volumes} == set(blobs["id"])
    for position in (marker.pose.position for marker in volumes):
        x, y, z = frame.to_world(np.array([position.x, position.y, position.z]))
        assert abs(x) < 0.8 and abs(y) < 0.3 and 0 < z < 1.8


def test_cv_bridge_reads_our_images_as_we_do(harness):
    bridge = pytest.importorskip("cv_bridge", reason="cv_bridge comes with a ROS install")
    for message in harness.publish_and_wait(
        build_image(), "labels", "labels_color", "reconstruction", "object_labels"
    ):
        expected = bridge.CvBridge().imgmsg_to_cv2(message)
        assert expected.dtype == read_pixels(message).dtype
        np.testing.assert_array_equal(expected, read_pixels(message))
