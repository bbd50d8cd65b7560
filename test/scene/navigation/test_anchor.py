"""The ground is anchored beneath the robot, by the setting, by TF or by the near floor."""

import numpy as np
import pytest

from mdl_segmentation import Segmenter
from mdl_segmentation.core.parts import PART
from mdl_segmentation.scene.navigation.part_heights import measure_from_floor_part
from test.scene.navigation.worlds import (
    FLOOR,
    assert_drivable,
    assert_obstacle,
    for_each_sensor,
    get_solid_mask,
    get_true_points,
    make_platform,
    make_wall,
    render_view,
    segment_frame,
)


def segment_with_up(segmenter, frame):
    return segmenter.segment(frame.depth, frame.camera, up=frame.up)


def segment_with_tf(segmenter, frame, base_height=0.0):
    """Segment with a base frame whose origin is `base_height` above z = 0."""
    pose = frame.world.pose
    pose[:3, 3] = 0, 0, pose[2, 3] - base_height
    return segmenter.segment(frame.depth, frame.camera, base_pose=pose)


def render_pallet(front, thickness=0.15, **options):
    return render_view([FLOOR, make_platform(front, 5, thickness)], height=0.5, pitch=50, **options)


@for_each_sensor
@pytest.mark.parametrize("thickness", [0.035, 0.15])
def test_pallet_stays_obstacle_when_it_fills_the_view(sensor, thickness):
    segmenter = Segmenter()
    for seed, front in enumerate(np.linspace(0.6, 0.05, 6)):
        frame = render_pallet(front, thickness, sensor=sensor, seed=seed)
        result = segment_with_up(segmenter, frame)
        assert_obstacle(result, get_true_points(frame)[2] > thickness - 1e-4)
    for _ in range(40):
        result = segment_with_up(segmenter, frame)
    assert_obstacle(result, frame.depth > 0)
    assert result.navigation.camera_height == (pytest.approx(0.5, abs=0.01), "memory", 0)


@for_each_sensor
def test_lower_level_is_obstacle_when_it_fills_the_view(sensor):
    segmenter, curb = Segmenter(), [make_platform(-5, 1.2), make_platform(1.2, 20, -0.15)]
    for y in (0.0, 0.3, 0.6, *[0.9] * 20):
        frame = render_view(curb, position=(0, y), sensor=sensor, shape=(240, 320))
        result = segment_with_up(segmenter, frame)
    lower_level = get_solid_mask(frame, 1, max_depth=2.5)
    assert not result.ground[lower_level].any()
    assert_obstacle(result, lower_level)


@pytest.mark.parametrize("source", ["setting", "tf"])
def test_known_height_keeps_first_frame_of_pallet_from_being_ground(source):
    frame = render_pallet(0.05)
    if source == "tf":
        result = segment_with_tf(Segmenter(), frame)
    else:
        result = segment_frame(frame, camera_height=0.5)
    assert_obstacle(result, frame.depth > 0)
    assert result.parts["height"] == pytest.approx(0.15, abs=0.01)
    assert result.navigation.camera_height == (pytest.approx(0.5), source, 0)


@pytest.mark.parametrize("camera_height", [0.56, 0.65])
def test_inexact_camera_height_is_refined_by_the_floor(camera_height):
    frame = render_view([FLOOR])
    result = segment_frame(frame, camera_height=camera_height)
    assert_drivable(result, get_solid_mask(frame, 0))
    assert result.navigation.camera_height.value == pytest.approx(0.6, abs=0.01)


@for_each_sensor
@pytest.mark.parametrize("base_height", [0.0, 0.15, 0.7])
def test_base_frame_may_be_above_the_floor(sensor, base_height):
    frame = render_view([FLOOR, make_platform(1.2, 5, 0.15)], sensor=sensor)
    result = segment_with_tf(Segmenter(), frame, base_height)
    assert_drivable(result, get_solid_mask(frame, 0))
    assert_obstacle(result, get_solid_mask(frame, 1) & (get_true_points(frame)[2] > 0.05))
    assert result.navigation.camera_height == (pytest.approx(0.6, abs=0.01), "tf", 0)


def test_tf_tracks_camera_height_while_floor_is_out_of_view():
    segmenter = Segmenter()
    segment_with_tf(segmenter, render_view([FLOOR], height=0.5), base_height=0.1)
    # The camera rises by the pallet's thickness, so the pallet is where the floor was.
    frame = render_view([FLOOR, make_platform(0.05, 5, 0.15)], height=0.65, pitch=50)
    result = segment_with_tf(segmenter, frame, base_height=0.1)
    assert_obstacle(result, frame.depth > 0)
    assert result.navigation.camera_height.value == pytest.approx(0.65, abs=0.01)


def test_floor_tracks_gradual_change_of_camera_height():
    segmenter = Segmenter()
    for height in np.linspace(0.6, 0.4, 8):
        frame = render_view([FLOOR], height=height, shape=(240, 320))
        result = segment_with_up(segmenter, frame)
        assert_drivable(result, get_solid_mask(frame, 0))
        assert result.navigation.camera_height == (pytest.approx(height, abs=0.01), "floor", 0)


def test_persistent_new_floor_level_is_adopted_and_reported_as_jump():
    segmenter, raised = Segmenter(), render_view([FLOOR], height=1.0, shape=(240, 320))
    segment_with_up(segmenter, render_view([FLOOR], shape=(240, 320)))
    results = [segment_with_up(segmenter, raised) for _ in range(20)]
    jumps = [result.navigation.camera_height.jump for result in results]
    assert [jump for jump in jumps if jump] == [pytest.approx(0.4, abs=0.02)]
    assert results[0].ground.mean() < 0.01
    assert_drivable(results[-1], get_solid_mask(raised, 0))


def test_every_point_is_obstacle_while_camera_height_is_unknown():
    frame = render_view([make_wall(0.6)], pitch=0)
    result = segment_frame(frame)
    assert_obstacle(result, frame.depth > 0, 0.99)
    assert result.navigation.camera_height.source == "unknown"
    assert np.isnan(result.parts["height"]).all()
    assert len(result.navigation.clearing_points) == 0


def test_reset_discards_remembered_floor():
    segmenter = Segmenter()
    segment_with_up(segmenter, render_pallet(0.6))
    segmenter.reset()
    result = segment_with_up(segmenter, render_pallet(0.05))
    assert result.navigation.camera_height.value == pytest.approx(0.35, abs=0.01)


def test_outputs_do_not_depend_on_when_they_are_read():
    frames = [render_pallet(front, shape=(240, 320)) for front in (2, 2, 0.4, 0.05)]
    eager, lazy = Segmenter(), Segmenter()
    expected = [segment_with_up(eager, frame).obstacles for frame in frames]
    results = [segment_with_up(lazy, frame) for frame in frames]
    for result, mask in reversed(list(zip(results, expected))):
        assert np.array_equal(result.obstacles, mask)


def test_level_seen_only_in_unread_frame_is_remembered():
    segmenter = Segmenter()
    frames = [render_pallet(front, shape=(240, 320)) for front in (2, 0.45, 0.05)]
    for frame in (*frames, *[frames[-1]] * 20):
        result = segment_with_up(segmenter, frame)
    assert_obstacle(result, frame.depth > 0)


def test_part_heights_are_equal_in_first_and_later_frames():
    segmenter, frame = Segmenter(), render_pallet(0.5)
    first, second = (segment_with_up(segmenter, frame).parts for _ in range(2))
    assert second["height"] == pytest.approx(first["height"], abs=0.005)
    assert second["height"].max() == pytest.approx(0.15, abs=0.01)


@pytest.mark.parametrize(("centroid_height", "is_ramp"), [(0.02, False), (0.15, True)])
def test_tilted_part_is_a_ramp_only_beyond_its_noise(centroid_height, is_ramp):
    parts = np.zeros(2, PART)
    slopes = np.radians([0, 8])
    parts["normal_y"], parts["normal_z"] = -np.cos(slopes), -np.sin(slopes)
    parts["y"], parts["z"] = (0.6, 0.6 - centroid_height), (1.5, 4.5)
    parts["pixels"], parts["rms"] = (400, 60), (0.01, 0.3)
    height = measure_from_floor_part(parts, np.array([0.0, -1.0, 0.0]), 0.6, 0.25, 1000)
    assert height == pytest.approx(np.nan if is_ramp else 0.6, nan_ok=True)
