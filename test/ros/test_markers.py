"""Markers: what they show, and that RViz would accept them."""

import numpy as np
import pytest
from rclpy.serialization import deserialize_message
from scipy.spatial.transform import Rotation
from visualization_msgs.msg import Marker, MarkerArray

from mdl_segmentation import Camera, Config, Kind, Segmenter
from mdl_segmentation.core.parts import create_blank_parts
from mdl_segmentation.io.messages.encode import iterate_rows
from mdl_segmentation.io.messages.markers.mesh import build_grid_mesh, triangulate_polygons
from mdl_segmentation.io.messages.markers.shapes import build_part_shape
from mdl_segmentation.io.outputs import OUTPUTS
from mdl_segmentation.ros.message_factory import create_message

from .harness import build_image, build_info, render_scene, segment_frame, wrap_result

SOLIDS = (Marker.CUBE, Marker.SPHERE, Marker.CYLINDER, Marker.TRIANGLE_LIST)


def to_array(*items):
    return np.array([(item.x, item.y, item.z) for item in items]).reshape(-1, 3)


def compute_area(corners):
    a, b, c = corners.reshape(-1, 3, 3).swapaxes(0, 1)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


def build_markers(result):
    data = OUTPUTS["markers"].build_message(wrap_result(result), create_message)
    return deserialize_message(data, MarkerArray).markers


def assert_valid_for_rviz(markers):
    """The checks of rviz_default_plugins."""
    assert markers[0].action == Marker.DELETEALL
    assert len({(marker.ns, marker.id) for marker in markers}) == len(markers)
    for marker in markers[1:]:
        quaternion = marker.pose.orientation
        assert marker.ns and marker.action == Marker.ADD and marker.color.a > 0
        assert marker.lifetime.sec == marker.lifetime.nanosec == 0
        assert np.isfinite(to_array(marker.pose.position, marker.scale, *marker.points)).all()
        assert np.linalg.norm([*to_array(quaternion)[0], quaternion.w]) == pytest.approx(
            1, abs=1e-3
        )
        assert len(marker.colors) in (0, len(marker.points))
        if marker.type in SOLIDS:
            assert (to_array(marker.scale) > 0).all()
        corners = {Marker.LINE_LIST: 2, Marker.TRIANGLE_LIST: 3}.get(marker.type)
        if corners:
            assert marker.points and len(marker.points) % corners == 0


def test_each_part_is_drawn_as_its_primitive(harness):
    frame = render_scene(shape=(480, 640))
    markers = harness.publish_and_wait(
        build_image(frame.depth), "markers", camera=build_info(frame)
    ).markers
    result = segment_frame(frame)
    assert_valid_for_rviz(markers)
    assert {marker.ns for marker in markers[1:]} == {
        "outlines",
        "shapes",
        "normals",
        "names",
        "solids",
    }
    drawn = {(marker.ns, marker.id): marker for marker in markers}

    def find_shape(kind, radius):
        surface = (frame.surfaces["kind"] == kind) & np.isclose(frame.surfaces["radius"], radius)
        part = np.bincount(result.labels[surface[frame.labels]]).argmax()
        assert drawn["names", part].text == f"{kind.name.lower()}#{part}"
        return drawn["shapes", part]

    ball = find_shape(Kind.SPHERE, 0.06)
    assert ball.type == Marker.SPHERE and ball.scale.x == pytest.approx(0.12, abs=0.01)
    center = frame.to_world(to_array(ball.pose.position))[0]
    assert center == pytest.approx((-0.12, -0.15, 0.06), abs=0.01)
    can = find_shape(Kind.CYLINDER, 0.045)
    assert can.type == Marker.CYLINDER
    assert to_array(can.scale)[0] == pytest.approx((0.09, 0.09, 0.15), abs=0.02)
    q = can.pose.orientation
    axis = (2 * (q.x * q.z + q.w * q.y), 2 * (q.y * q.z - q.w * q.x), 1 - 2 * (q.x**2 + q.y**2))
    assert abs(frame.up @ axis) > 0.99
    top = max(result.parts, key=lambda part: part["pixels"])
    corners = to_array(*drawn["shapes", top["id"]].points)
    assert np.abs(frame.to_world(corners)[:, 2]).max() < 0.01
    assert compute_area(corners) == pytest.approx(top["area"], rel=0.1)
    for mesh in (marker for marker in markers if marker.type == Marker.TRIANGLE_LIST):
        if mesh.pose.position.z:  # a closed solid in its own frame
            continue
        a, b, c = to_array(*mesh.points).reshape(-1, 3, 3).swapaxes(0, 1)
        assert (np.cross(b - a, c - a) * a).sum(axis=1).max() < 1e-9  # RViz lights this side only


@pytest.mark.parametrize("max_points", [500, 2000, Config().marker_points])
@pytest.mark.parametrize("name", ["office", "figure", "clutter", "staircase"])
def test_any_scene_stays_within_marker_points(name, max_points):
    markers = build_markers(segment_frame(render_scene(name), marker_points=max_points))
    assert_valid_for_rviz(markers)
    assert len(markers) > 3 and sum(len(marker.points) for marker in markers) <= max_points


def test_silhouette_volumes_are_valid_markers():
    frame = render_scene("figure")
    result = Segmenter().segment_silhouette(frame.depth > 0, frame.depth, frame.camera)
    markers = build_markers(result)
    assert_valid_for_rviz(markers)
    assert sum(marker.ns == "shapes" for marker in markers) == len(result.parts)


def test_triangulation_covers_a_concave_polygon_and_excludes_its_hole():
    outer = [(0, 0), (4, 0), (4, 2), (2, 2), (2, 5), (0, 5)]
    hole = [(0.5, 0.5), (1.5, 0.5), (1.5, 1.5), (0.5, 1.5)]
    vertices = np.array([(x, y, 1.0) for x, y in outer + hole])
    mesh = triangulate_polygons(vertices, np.repeat([0, 1], [6, 4]), np.full(10, 7))[7]
    assert compute_area(mesh.vertices[mesh.indices]) == pytest.approx(8 + 6 - 1)


def test_a_patch_reaches_its_border_and_excludes_its_hole():
    y, x = np.mgrid[-20:21, -20:21]
    ring = (np.hypot(x, y) <= 20) & (np.hypot(x, y) >= 10)
    mesh = build_grid_mesh(np.dstack([x, y, np.ones_like(x)]), ring, stride=4)
    assert compute_area(mesh.vertices[mesh.indices]) == pytest.approx(ring.sum(), rel=0.1)
    assert np.hypot(*mesh.vertices.T[:2]).min() >= 10


@pytest.mark.parametrize("axis", [(0, -1, 0), (0, 0, 1), (0, 0, -1), (0.6, 0, -0.8)])
def test_a_cone_is_a_frustum_that_narrows_along_its_axis(axis):
    (part,) = iterate_rows(create_blank_parts(1))
    part |= {"kind": Kind.CONE, "radius": 0.04, "half_angle": np.arctan(0.2), "c9": 1}
    part |= {"box_length": 0.1, "box_width": 0.08}
    for name, center, direction in zip("xyz", (0, 0, 1), axis):
        part |= {f"center_{name}": center, f"axis_{name}": direction}
    shape = build_part_shape(part, None, None)
    offsets = Rotation.from_quat(shape.quaternion).apply(shape.mesh.vertices)
    radii = np.linalg.norm(np.cross(offsets, axis), axis=1)
    np.testing.assert_allclose(radii, 0.04 - 0.2 * offsets @ axis, atol=1e-6)
    assert np.ptp(offsets @ axis) == pytest.approx(0.1) and shape.position == [0, 0, 1]


@pytest.mark.parametrize("distortion", [(-2, 0, 0, 0, 0), (3, 0, 0, 0, 0), (0, 0, 0.3, 0.3, 0)])
def test_strong_distortion_gives_valid_markers(distortion):
    camera = Camera(100, 100, 159.5, 119.5, distortion)
    for depth in (render_scene().depth, np.full((240, 320), 1500, np.uint16)):
        assert_valid_for_rviz(build_markers(Segmenter().segment(depth, camera)))


def test_an_outline_with_a_nan_vertex_is_omitted():
    result = segment_frame()
    result.outlines["x"][0] = np.nan
    markers = build_markers(result)
    assert_valid_for_rviz(markers)
    assert "outlines" in {marker.ns for marker in markers}
