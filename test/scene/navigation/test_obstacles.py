"""Low and thin obstacles are found, and sensor artifacts are not obstacles."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import binary_erosion

from mdl_segmentation import Camera, Segmenter
from mdl_segmentation.synthetic import IDEAL, STEREO
from mdl_segmentation.synthetic.solids import box, cylinder
from test.scene.navigation.worlds import (
    FLOOR,
    KINECT,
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

OBJECTS = box((-0.3, 1.5, 0), (0.3, 0.3, 0.35), 30), cylinder((0.4, 1.4, 0), 0.1, 0.3)


def get_object_mask(frame):
    return (frame.objects > 0) & (get_true_points(frame)[2] > 0.06)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("sensor", "thickness", "distance", "min_fraction"),
    [
        (KINECT, 0.03, 3.0, 0.9),
        (KINECT, 0.04, 3.5, 0.9),
        (STEREO, 0.03, 1.5, 0.9),
        (STEREO, 0.03, 3.0, 0.5),  # the slab is under three sigmas high
        (STEREO, 0.05, 3.0, 0.9),
    ],
)
def test_low_slab_is_obstacle(sensor, thickness, distance, min_fraction, seed):
    slab = box((0.1, distance, 0), (0.8, 0.6, thickness), 12)
    frame = render_view([FLOOR], [slab], height=0.8, pitch=18, sensor=sensor, seed=seed)
    result = segment_frame(frame)
    assert_obstacle(result, get_true_points(frame)[2] > thickness - 1e-4, min_fraction)
    assert_drivable(result, get_solid_mask(frame, 0))


@for_each_sensor
@pytest.mark.parametrize(
    ("height", "pitch", "start", "length"),
    [(0.45, 23, 1.4, 1.2), (0.64, 24, 1.1, 2.5), (0.92, 23, 1.6, 1.5), (1.05, 33, 1.5, 2.0)],
)
def test_wide_low_platform_is_obstacle(sensor, height, pitch, start, length):
    world = [FLOOR, make_platform(start, start + length, 0.035)]
    frame = render_view(world, height=height, pitch=pitch, sensor=sensor)
    top = (get_true_points(frame)[2] > 0.034) & (frame.true_depth < 2.5)
    assert_obstacle(segment_frame(frame), top, 0.8)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("sensor", "distance"), [(KINECT, 3.0), (STEREO, 2.0)])
def test_small_cube_is_obstacle(sensor, distance, seed):
    cube = box((0.02 * seed, distance, 0), (0.05, 0.05, 0.05))
    frame = render_view([FLOOR], [cube], pitch=18, sensor=sensor, seed=seed)
    assert_obstacle(segment_frame(frame), get_true_points(frame)[2] > 0.035, 0.5)


@for_each_sensor
def test_height_limits_bound_obstacles(sensor):
    things = box((-0.3, 1.2, 0), (0.4, 0.4, 0.04)), box((0.4, 2, 0.7), (0.6, 0.2, 0.2))
    frame = render_view([FLOOR], things, height=0.5, pitch=11, sensor=sensor)
    assert_obstacle(segment_frame(frame), (get_true_points(frame)[2] > 0.039) & ~frame.flying, 0.9)
    limited = segment_frame(frame, min_obstacle_height=0.07, max_obstacle_height=0.6)
    assert not limited.obstacles.any()


def test_unexplained_cable_is_obstacle():
    frame = render_view([FLOOR])
    cable = np.arange(250, 350), np.arange(300, 400)
    frame.depth[cable] = 600
    result = segment_frame(frame)
    assert not result.labels[cable].any()
    assert result.obstacles.sum() == result.obstacles[cable].sum() > 90


@for_each_sensor
def test_isolated_outliers_are_not_obstacles(sensor):
    frame = render_view([FLOOR], sensor=sensor)
    for size, column in ((1, 100), (2, 200), (3, 300)):
        frame.depth[350 : 350 + size, column : column + size] = 500
    assert not segment_frame(frame).obstacles.any()


@pytest.mark.parametrize(
    "sensor",
    [STEREO, replace(STEREO, blotch=0.008, blotch_size=8), replace(STEREO, subpixel_ripple=0.005)],
    ids=["stereo", "large blotches", "ripple"],
)
def test_stereo_blotches_are_not_obstacles(sensor):
    for seed in range(6):
        frame = render_view([FLOOR], height=0.8, pitch=18, sensor=sensor, seed=seed)
        assert not segment_frame(frame).obstacles[frame.true_depth < 4].any()


@pytest.mark.parametrize(
    "sensor",
    [
        replace(KINECT, flying=1.0),
        replace(KINECT, flying=0, edge_blur=4),
        STEREO,
        replace(STEREO, edge_blur=4),
    ],
    ids=["flying", "blur", "stereo", "stereo blur"],
)
def test_pixels_between_two_surfaces_are_not_obstacles(sensor):
    frame = render_view([FLOOR, make_wall(3)], OBJECTS, height=0.5, pitch=15, sensor=sensor)
    result = segment_frame(frame)
    is_flying = frame.flying & (np.abs(result.depth - frame.true_depth) > 0.15)
    # Between invalid depth and a farther side, a pixel could be a thin rod, so it is kept.
    is_enclosed = binary_erosion(frame.depth > 0, iterations=2)
    assert result.obstacles[is_flying & is_enclosed].mean() < 0.1
    assert result.obstacles[is_flying].mean() < 0.25
    assert_obstacle(result, get_object_mask(frame) & ~frame.flying)


@for_each_sensor
@pytest.mark.parametrize(("height", "pitch"), [(0.5, 15), (0.8, 25), (1.2, 35)])
def test_whole_pixel_disparity_leaves_floor_free(sensor, height, pitch):
    sensor = replace(sensor, integer_disparity=True, baseline=0.075)
    frame = render_view([FLOOR, make_wall(3)], OBJECTS, height, pitch, sensor=sensor)
    result = segment_frame(frame)
    assert_drivable(result, get_solid_mask(frame, 0, max_depth=2.6))
    assert_obstacle(result, get_object_mask(frame) & ~frame.flying, 0.9)


@pytest.mark.parametrize("sensor", [IDEAL, replace(STEREO, metres=True)], ids=["ideal", "stereo"])
def test_background_saturated_at_far_clip_leaves_floor_free(sensor):
    frame = render_view([FLOOR], OBJECTS, height=0.5, pitch=5, sensor=sensor)
    frame.depth[~(frame.true_depth < 5)] = 5
    result = segment_frame(frame)
    assert_drivable(result, get_solid_mask(frame, 0))
    assert_obstacle(result, get_object_mask(frame) & ~frame.flying, 0.9)


@for_each_sensor
@pytest.mark.parametrize("scale", [1.5, 2.0])
def test_sparse_registered_depth_gives_ground_and_obstacles(sensor, scale):
    frame = render_view([FLOOR], OBJECTS, sensor=sensor)
    index = tuple((np.indices(frame.depth.shape) * scale).astype(int))
    depth = np.zeros((int(480 * scale), int(640 * scale)), np.uint16)
    depth[index] = frame.depth
    camera = Camera(525 * scale, 525 * scale, 319.5 * scale, 239.5 * scale)
    result = Segmenter().segment(depth, camera, up=frame.up)
    assert_drivable(result, tuple(axis[get_solid_mask(frame, 0)] for axis in index))
    assert_obstacle(result, tuple(axis[get_object_mask(frame) & ~frame.flying] for axis in index))
