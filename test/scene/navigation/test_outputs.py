"""The clouds, the scan, the blind range and the self filter."""

import math

import numpy as np
import pytest
from scipy.spatial import KDTree

from mdl_segmentation import Config, Segmenter
from mdl_segmentation.synthetic import IDEAL
from mdl_segmentation.synthetic.solids import box, cylinder
from test.scene.navigation.worlds import (
    FLOOR,
    assert_drivable,
    for_each_sensor,
    get_solid_mask,
    make_platform,
    make_wall,
    render_view,
    segment_frame,
)

OBJECTS = (
    box((-0.4, 1.5, 0), (0.3, 0.3, 0.35), 30),
    cylinder((0.3, 1.0, 0), 0.008, 1.0),
    box((0, 1.2, 0), (0.05, 0.05, 0.05)),
)
BUMPER = box((0, 0.55, 0.1), (0.5, 0.1, 0.1))
BUMPER_BOX = (-0.3, 0.45, 0.05, 0.3, 0.65, 0.25)


def get_bearings(scan):
    bearings = scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
    assert bearings[-1] == pytest.approx(scan.angle_max)
    return bearings


@for_each_sensor
@pytest.mark.parametrize("shape", [(480, 640), (120, 160)])
def test_thinned_clouds_cover_their_masks(sensor, shape):
    frame = render_view([FLOOR, make_wall(2.2)], OBJECTS, sensor=sensor, shape=shape)
    result = segment_frame(frame)
    navigation = result.navigation
    for mask, cloud in (
        (result.ground, navigation.ground_points),
        (result.obstacles, navigation.obstacle_points),
    ):
        assert cloud.dtype == np.float32
        assert 0 < len(cloud) < 4000
        points = result.points[mask]
        assert KDTree(points).query(cloud)[0].max() < 1e-5
        assert np.percentile(KDTree(cloud).query(points)[0], 99.9) < 2 * Config().voxel_size


def test_voxel_size_sets_cloud_density():
    frame = render_view([FLOOR, make_wall(2.2)], OBJECTS)
    results = [segment_frame(frame, voxel_size=size) for size in (0.0, 0.01, 0.05, 0.2)]
    counts = [len(result.navigation.obstacle_points) for result in results]
    assert counts[0] == results[0].obstacles.sum()
    assert counts[0] > counts[1] > 5 * counts[2] > 25 * counts[3]


@for_each_sensor
@pytest.mark.parametrize("pitch", [5, 35])
@pytest.mark.parametrize("camera_y", [0.0, 0.5])
def test_scan_gives_wall_range_from_base_origin(sensor, pitch, camera_y):
    frame = render_view(
        [FLOOR, make_wall(1.8)], height=0.4, pitch=pitch, position=(0, camera_y), sensor=sensor
    )
    scan = (
        Segmenter().segment(frame.depth, frame.camera, base_pose=frame.world.pose).navigation.scan
    )
    bearings = get_bearings(scan)  # the camera looks along the base frame's y axis
    is_ahead = np.abs(bearings - math.pi / 2) < 0.3
    assert scan.ranges[is_ahead] == pytest.approx(1.8 / np.sin(bearings[is_ahead]), rel=0.05)
    assert np.isnan(scan.ranges[bearings < 0]).all()


@for_each_sensor
def test_scan_has_low_and_thin_obstacles_and_free_bearings(sensor):
    navigation = segment_frame(render_view([FLOOR], OBJECTS, sensor=sensor)).navigation
    scan = navigation.scan
    for x, y, expected in ((0.3, 1.0, 1.04), (0, 1.2, 1.175), (0.15, 1.0, math.inf)):
        index = np.abs(get_bearings(scan) - math.atan2(-x, y)).argmin()
        assert scan.ranges[index] == pytest.approx(expected, abs=0.05)
    points, up = navigation.scan_points, render_view([FLOOR], shape=(4, 4)).up
    ranges = np.sqrt((points**2).sum(axis=1) - (points @ up) ** 2)
    assert ranges == pytest.approx(scan.ranges[np.isfinite(scan.ranges)], abs=1e-3)


@for_each_sensor
def test_scan_has_drop_edge_at_every_bearing(sensor):
    frame = render_view([make_platform(-5, 1.2), make_platform(1.2, 30, -0.2)], sensor=sensor)
    scan = segment_frame(frame).navigation.scan
    is_ahead = np.abs(get_bearings(scan)) < 0.4
    assert scan.ranges[is_ahead] * np.cos(get_bearings(scan)[is_ahead]) == pytest.approx(
        1.2, abs=0.06
    )


def test_clearing_needs_clearing_min_range_beyond_blind_range():
    frame = render_view([FLOOR], height=1.0, pitch=10, sensor=IDEAL)
    navigation = segment_frame(frame).navigation
    nearest_floor = 1.0 / math.tan(math.radians(10) + math.atan(240 / 525))
    assert nearest_floor < navigation.blind_range < 1.35 * nearest_floor
    assert len(navigation.clearing_points) == 0
    configured = segment_frame(frame, clearing_min_range=navigation.blind_range).navigation
    assert len(configured.clearing_points) > 110  # bearings of half a degree


@for_each_sensor
def test_self_filter_removes_body_from_every_output(sensor):
    frame = render_view([FLOOR], [BUMPER], sensor=sensor)
    body, pose = get_solid_mask(frame, 1), frame.world.pose
    assert segment_frame(frame).obstacles[body].mean() > 0.9
    segmenter = Segmenter(Config(self_filter_boxes=BUMPER_BOX))
    result = segmenter.segment(frame.depth, frame.camera, base_pose=pose)
    assert not result.labels[body].any()
    assert np.isnan(result.points[body]).all()
    assert len(result.navigation.obstacle_points) == 0
    assert not np.isfinite(result.navigation.scan.ranges).any()
    assert_drivable(result, get_solid_mask(frame, 0))
    without_pose = segmenter.segment(frame.depth, frame.camera)
    assert not without_pose.labels[body].any()


def test_self_filter_without_base_pose_uses_level_frame():
    frame = render_view([FLOOR], [BUMPER])
    result = segment_frame(frame, self_filter_boxes=(0.65, 0.3, -0.35, 0.45, -0.3, -0.55))
    assert np.isnan(result.depth[get_solid_mask(frame, 1)]).all()


def test_self_filter_without_any_pose_is_rejected():
    frame = render_view([FLOOR], shape=(48, 64))
    with pytest.raises(ValueError, match=r"self_filter_boxes needs .* base_pose"):
        Segmenter(Config(self_filter_boxes=BUMPER_BOX)).segment(frame.depth, frame.camera)


@pytest.mark.parametrize("pitch", [25, 45, 89])
def test_blind_range_is_that_of_the_nearest_floor_in_view(pitch):
    frame = render_view([FLOOR], pitch=pitch, sensor=IDEAL, shape=(240, 320))
    x, y, _ = frame.to_world(frame.camera.rays((240, 320)) * frame.true_depth[..., None]).T
    is_valid = np.isfinite(x)
    bearings = np.digitize(np.arctan2(y, x)[is_valid], np.radians(np.arange(-180, 180, 2)))
    ranges = np.hypot(x, y)[is_valid]
    min_ranges = [ranges[bearings == bearing].min() for bearing in np.unique(bearings)]
    expected = np.quantile(min_ranges, 0.9) + 0.1
    assert segment_frame(frame).navigation.blind_range == pytest.approx(expected, abs=0.05)
