"""Ground is what the robot can reach within its slope and step limits."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mdl_segmentation import Camera, Config, Segmenter
from mdl_segmentation.synthetic import render
from mdl_segmentation.synthetic.solids import box, cylinder
from test.scene.navigation.worlds import (
    FLOOR,
    assert_drivable,
    assert_obstacle,
    for_each_sensor,
    get_solid_mask,
    get_true_points,
    make_platform,
    make_ramp,
    make_wall,
    render_view,
    segment_frame,
)


def make_route(slope, start=1.3, length=1.2):
    """Return a floor, a ramp and its landing, and the landing's height."""
    rise = length * np.tan(np.radians(slope))
    landing = make_platform(start + length, 20, rise)
    return [make_platform(-5, start), make_ramp(start, length, slope), landing], rise


@for_each_sensor
@pytest.mark.parametrize("up_error", [-2, 0, 2])
@pytest.mark.parametrize(("height", "pitch"), [(0.2, 5), (0.5, 10), (1.3, 30), (1.0, 90)])
def test_empty_floor_is_ground_despite_error_in_up(sensor, up_error, height, pitch):
    frame = render_view([FLOOR], height=height, pitch=pitch, sensor=sensor)
    up = Rotation.from_euler("x", up_error, degrees=True).apply(frame.up)
    result = Segmenter().segment(frame.depth, frame.camera, up=up)
    assert result.ground[get_solid_mask(frame, 0)].mean() > 0.99
    assert not result.obstacles.any()
    assert result.navigation.camera_height.value == pytest.approx(height, abs=0.015)


@for_each_sensor
def test_floor_is_ground_in_front_of_larger_wall(sensor):
    frame = render_view([FLOOR, make_wall(1.0)], height=0.5, pitch=11, sensor=sensor)
    result, floor, wall = segment_frame(frame), get_solid_mask(frame, 0), get_solid_mask(frame, 1)
    assert wall.sum() > 3 * floor.sum()
    assert_drivable(result, floor)
    assert_obstacle(result, wall & (get_true_points(frame)[2] > 0.04), 0.99)


@for_each_sensor
@pytest.mark.parametrize("camera_height", [0.0, 0.6])
@pytest.mark.parametrize("slope", [-10, -5, -2, 2, 5, 10])
def test_ramp_and_landing_are_ground(sensor, camera_height, slope):
    frame = render_view(make_route(slope)[0], sensor=sensor)
    result = segment_frame(frame, camera_height=camera_height)
    for index in range(3):
        assert_drivable(result, get_solid_mask(frame, index))
    assert not result.obstacles[frame.true_depth < 3].any()


@for_each_sensor
@pytest.mark.parametrize("slope", [-8, 8])
def test_route_stays_free_while_robot_approaches_ramp(sensor, slope):
    segmenter, route = Segmenter(), make_route(slope, length=3.0)[0]
    for seed, y in enumerate(np.linspace(0.2, 1.25, 8)):
        frame = render_view(route, position=(0, y), sensor=sensor, seed=seed)
        result = segmenter.segment(frame.depth, frame.camera, up=frame.up)
        assert_drivable(result, get_solid_mask(frame, 1, max_depth=2.5))
        assert result.navigation.camera_height.value == pytest.approx(0.6, rel=0.05)


@for_each_sensor
def test_ramp_above_max_ground_slope_is_obstacle(sensor):
    frame = render_view(make_route(18)[0], sensor=sensor)
    ramp = get_solid_mask(frame, 1) & (get_true_points(frame)[2] > 0.05)
    assert_obstacle(segment_frame(frame), ramp)
    assert_drivable(segment_frame(frame, max_ground_slope=22), ramp)


@for_each_sensor
@pytest.mark.parametrize("slope", [-8, 8])
def test_heights_are_measured_from_nearby_ground(sensor, slope):
    route, rise = make_route(slope, start=0.9, length=0.9)
    frame = render_view(route, [box((0, 2.4, rise), (0.4, 0.3, 0.1))], height=0.8, sensor=sensor)
    result = segment_frame(frame)
    assert_obstacle(result, get_solid_mask(frame, 3) & (get_true_points(frame)[2] > rise + 0.05))
    assert_drivable(result, get_solid_mask(frame, 2))
    landing_id = np.bincount(result.labels[get_solid_mask(frame, 2)]).argmax()
    assert result.parts["height"][result.parts["id"] == landing_id] == pytest.approx(0, abs=0.02)


@for_each_sensor
@pytest.mark.parametrize("step", [-0.1, 0.1])
def test_max_step_height_decides_whether_step_is_ground(sensor, step):
    frame = render_view([make_platform(-5, 1.3), make_platform(1.3, 20, step)], sensor=sensor)
    beyond = get_solid_mask(frame, 1)
    assert segment_frame(frame).ground[beyond & (get_true_points(frame)[1] > 1.4)].mean() < 0.01
    result = segment_frame(frame, max_step_height=0.15)
    assert_drivable(result, beyond)
    assert not result.obstacles[frame.true_depth < 3].any()


@for_each_sensor
def test_floor_beyond_occluder_is_ground(sensor):
    frame = render_view([FLOOR], [cylinder((0, 0.4, 0), 0.05, 2)], sensor=sensor)
    assert_drivable(segment_frame(frame), get_solid_mask(frame, 0))


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_camera_roll_does_not_change_masks(quarter_turns):
    frame = render_view([make_platform(-5, 1.2), make_platform(1.2, 20, -0.2)])
    depth, (x, y, z) = np.rot90(frame.depth, quarter_turns), frame.up
    for _ in range(quarter_turns):
        x, y = y, -x
    camera = Camera(525, 525, (depth.shape[1] - 1) / 2, (depth.shape[0] - 1) / 2)
    result, expected = Segmenter().segment(depth, camera, up=(x, y, z)), segment_frame(frame)
    assert (result.ground == np.rot90(expected.ground, quarter_turns)).mean() > 0.995
    assert result.drop_edges.sum() == pytest.approx(expected.drop_edges.sum(), rel=0.1)


@pytest.mark.parametrize(
    "options",
    [
        {"shape": (120, 160)},
        {"shape": (243, 427)},
        {"shape": (720, 1280)},
        {"camera": Camera(300, 300, 320, 240, (-0.02, 0.01, 0, 0), "equidistant")},
    ],
    ids=["small", "odd", "large", "fisheye"],
)
@pytest.mark.parametrize("settings", [{}, {"decimation": 2, "crop": (9, 0, 5, 3)}])
def test_masks_do_not_depend_on_resolution_or_lens(options, settings):
    frame = render_view([FLOOR], [box((0, 1.3, 0), (0.3, 0.3, 0.3), 30)], **options)
    result = segment_frame(frame, **settings)
    is_valid = np.isfinite(result.depth)
    assert_drivable(result, get_solid_mask(frame, 0) & is_valid)
    # At 80x60, the box's top is too narrow for a part, and some of it counts as flying pixels.
    min_fraction = 0.9 if settings and frame.depth.shape == (120, 160) else 0.97
    is_box = get_solid_mask(frame, 1) & (get_true_points(frame)[2] > 0.04)
    assert_obstacle(result, is_box, min_fraction)
    assert not (result.ground | result.obstacles)[~is_valid].any()


def test_parts_carry_slope_and_height():
    steps = [make_platform(1 + 0.3 * index, 5, 0.17 * (index + 1)) for index in range(3)]
    frame = render_view([FLOOR, *steps], height=1.0, pitch=35)
    result, heights = segment_frame(frame), get_true_points(frame)[2]
    for expected in (0.0, 0.17, 0.34, 0.51):
        part_id = np.bincount(result.labels[np.abs(heights - expected) < 1e-4]).argmax()
        (part,) = result.parts[result.parts["id"] == part_id]
        assert part["height"] == pytest.approx(expected, abs=0.015)
        assert np.degrees(part["slope"]) < 3


def test_masks_are_empty_without_up():
    frame = render("slab")
    result = Segmenter().segment(frame.depth, frame.camera)
    assert not (result.ground | result.obstacles | result.drop_edges).any()
    assert result.navigation is None
    assert np.isnan(result.parts["slope"]).all()


@pytest.mark.parametrize("shape", [(0, 0), (1, 1), (3, 50), (50, 3), (48, 64)])
@pytest.mark.parametrize("camera_height", [0.0, 0.5])
def test_frame_without_depth_has_empty_outputs(shape, camera_height):
    segmenter = Segmenter(Config(up=(0, -1, 0), camera_height=camera_height))
    navigation = segmenter.segment(np.zeros(shape, np.uint16), Camera(50, 50, 32, 24)).navigation
    assert navigation.ground.shape == shape
    for name in ("ground_points", "obstacle_points", "clearing_points", "scan_points"):
        assert getattr(navigation, name).shape == (0, 3)
    assert np.isnan(navigation.scan.ranges).all()
