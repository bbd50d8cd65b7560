"""The edge of a drop is an obstacle. Reflections, occlusions and missing depth are not drops."""

import numpy as np
import pytest

from mdl_segmentation import Segmenter
from mdl_segmentation.synthetic.solids import box, plane
from test.scene.navigation.worlds import (
    FLOOR,
    assert_drivable,
    assert_edge_marked,
    assert_obstacle,
    for_each_sensor,
    get_solid_mask,
    get_true_points,
    make_platform,
    make_ramp,
    render_view,
    segment_frame,
)


@for_each_sensor
@pytest.mark.parametrize("has_camera_height", [False, True])
@pytest.mark.parametrize(
    ("drop", "edge", "height", "pitch"),
    [(0.06, 1.0, 0.5, 30), (0.12, 1.2, 0.8, 30), (0.12, 2.0, 0.5, 15), (0.8, 1.5, 1.0, 35)],
)
def test_curb_edge_is_marked(sensor, has_camera_height, drop, edge, height, pitch):
    levels = [make_platform(-5, edge), make_platform(edge, 30, -drop)]
    frame = render_view(levels, height=height, pitch=pitch, sensor=sensor)
    result = segment_frame(frame, camera_height=height * has_camera_height)
    assert_edge_marked(frame, result, edge)
    assert_drivable(result, get_solid_mask(frame, 0) & (get_true_points(frame)[1] < edge - 0.15))
    assert result.ground[get_solid_mask(frame, 1)].mean() < 0.01


@for_each_sensor
def test_top_of_descending_stairs_is_marked(sensor):
    steps = [make_platform(-5, 1 + 0.28 * index, -0.17 * index) for index in range(8)]
    frame = render_view(
        [*steps, plane((0, 0, -1.36), (0, 0, 1))], height=1.0, pitch=40, sensor=sensor
    )
    result = segment_frame(frame)
    assert_edge_marked(frame, result, 1.0)
    assert not result.ground[(get_true_points(frame)[2] < -0.1) & ~frame.flying].any()


@for_each_sensor
def test_descent_above_max_ground_slope_is_marked(sensor):
    frame = render_view(
        [make_platform(-5, 1), make_ramp(1, 3, -20)], height=0.8, pitch=35, sensor=sensor
    )
    assert_edge_marked(frame, segment_frame(frame), 1.05)


@for_each_sensor
@pytest.mark.parametrize("width", [0.15, 0.5])
@pytest.mark.parametrize("has_walls", [True, False])
def test_trench_edge_is_marked(sensor, width, has_walls):
    far_side = make_platform(1.1 + width, 20)
    if not has_walls:
        far_side = box((0, 6.1 + width, -0.002), (20, 10, 0.002))
    bottom = plane((0, 0, -0.4), (0, 0, 1))
    frame = render_view([make_platform(-5, 1.1), far_side, bottom], sensor=sensor)
    assert_edge_marked(frame, segment_frame(frame), 1.1)


@for_each_sensor
def test_hole_enclosed_by_floor_is_marked(sensor):
    sides = [make_platform(1.0, 1.3, right=-0.2), make_platform(1.0, 1.3, left=0.2)]
    floor = [make_platform(-5, 1.0), make_platform(1.3, 20), *sides]
    frame = render_view([*floor, plane((0, 0, -0.5), (0, 0, 1))], sensor=sensor)
    assert_edge_marked(frame, segment_frame(frame), 1.0, half_width=0.15)


@for_each_sensor
@pytest.mark.parametrize("side", [-1, 1])
def test_curb_along_the_direction_of_travel_is_marked(sensor, side):
    left, right = sorted((0.35 * side, -10 * side))
    levels = [make_platform(-5, 20, 0, left, right), plane((0, 0, -0.12), (0, 0, 1))]
    frame = render_view(levels, sensor=sensor)
    result = segment_frame(frame)
    x, y, _ = frame.to_world(result.points[result.drop_edges]).T
    assert np.abs(x[y < 2.5] - 0.35 * side).max() < 0.08
    assert np.histogram(y, np.arange(0.9, 2.5, 0.05))[0].all()


@for_each_sensor
def test_side_of_ramp_above_reachable_floor_is_marked(sensor):
    frame = render_view([FLOOR, make_ramp(0.9, 3, 9, width=0.8)], height=0.8, sensor=sensor)
    result = segment_frame(frame)
    x, y, _ = frame.to_world(result.points[result.obstacles]).T
    assert not ((np.abs(x) < 0.3) & (y < 3)).any()
    for side in (-0.4, 0.4):
        assert np.histogram(y[np.abs(x - side) < 0.1], np.arange(1.4, 2.5, 0.1))[0].all()


@for_each_sensor
@pytest.mark.parametrize(("radius", "row"), [(15, 380), (50, 300), (40, 460)])
def test_reflection_below_floor_changes_nothing(sensor, radius, row):
    options = {"height": 0.9, "pitch": 45, "sensor": sensor}
    frame = render_view([FLOOR], [box((-0.3, 1.5, 0), (0.3, 0.3, 0.35), 30)], **options)
    mirror_image = render_view([plane((0, 0, -2.4), (0, 0, 1))], **options)
    rows, columns = np.indices(frame.depth.shape)
    disk = np.hypot(rows - row, columns - 350) < radius
    frame.depth[disk] = mirror_image.depth[disk]
    result = segment_frame(frame)
    assert not result.drop_edges.any()
    assert_drivable(result, get_solid_mask(frame, 0) & ~disk)
    assert_obstacle(result, get_solid_mask(frame, 1) & (get_true_points(frame)[2] > 0.05))


@for_each_sensor
def test_occluded_floor_and_missing_depth_are_not_drops(sensor):
    frame = render_view([FLOOR], [box((0, 1.0, 0), (0.4, 0.2, 0.2))], sensor=sensor)
    frame.depth[:120] = frame.depth[380:430, 100:300] = 0
    assert not segment_frame(frame).drop_edges.any()


def test_ignored_pixels_are_no_obstacle_and_no_drop():
    levels = [make_platform(-5, 1.2), make_platform(1.2, 30, -0.2)]
    frame = render_view(levels, [box((0, 0.8, 0), (0.1, 0.1, 0.1))])
    _, y, _ = get_true_points(frame)
    ignore_mask = ~(y < 0.7) & ~(y > 1.8)
    result = Segmenter().segment(frame.depth, frame.camera, up=frame.up, ignore_mask=ignore_mask)
    assert not result.obstacles.any()
    assert not result.ground[ignore_mask].any()
