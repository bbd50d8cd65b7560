"""A rendered robot drives with config/nav2_costmap.yaml against a model of Nav2's layer."""

import numpy as np
import pytest

from mdl_segmentation import Config, Segmenter
from mdl_segmentation.synthetic import IDEAL
from mdl_segmentation.synthetic.solids import box, cylinder, plane
from test.scene.navigation.costmap import ObstacleLayer, read_layer_parameters
from test.scene.navigation.worlds import (
    FLOOR,
    for_each_sensor,
    make_platform,
    make_wall,
    render_view,
)

LOW_BOX = box((0, 2.05, 0), (0.3, 0.1, 0.1))
PERSON = cylinder((0.2, 1.8, 0), 0.18, 1.7)


class Robot:
    """A camera and a costmap. `floor_z` is the z of the floor in the map."""

    def __init__(self, sensor, height=0.5, pitch=20, floor_z=0.0, parameters=None):
        self._view = {"sensor": sensor, "height": height, "pitch": pitch, "shape": (240, 320)}
        self._segmenter, self._floor_z, self._frame_count = Segmenter(), floor_z, 0
        self.costmap = ObstacleLayer(parameters)

    def observe(self, fixed, things=(), y=0.0, ignore_mask=None):
        self._frame_count += 1
        frame = render_view(fixed, things, position=(0, y), seed=self._frame_count, **self._view)
        result = self._segmenter.segment(
            frame.depth, frame.camera, up=frame.up, ignore_mask=ignore_mask
        )
        pose = frame.world.pose
        pose[2, 3] += self._floor_z
        self.costmap.update(result.navigation, pose)
        return result

    def drive(self, fixed, things, stop):
        for y in np.arange(0, stop, 0.06):
            self.observe(fixed, things, y)

    def count_marked_columns(self, y, half_width, x=0.0, half_depth=0.15):
        xs, ys = self.costmap.get_marks()
        return len(set(xs[(np.abs(xs - x) < half_width) & (np.abs(ys - y) < half_depth)]))


def test_parameter_file_matches_default_clearing_min_range():
    assert read_layer_parameters()["clearing"]["raytrace_min_range"] == Config().clearing_min_range


@for_each_sensor
@pytest.mark.parametrize(("height", "pitch"), [(0.5, 20), (0.9, 10)], ids=["near", "far"])
def test_low_box_stays_marked_in_blind_zone(sensor, height, pitch):
    robot = Robot(sensor, height, pitch)
    robot.drive([FLOOR, make_wall(4)], [LOW_BOX], stop=1.8)
    assert robot.count_marked_columns(2.0, 0.15) == 6
    assert robot.count_marked_columns(1.0, 0.6, half_depth=0.8) == 0


def test_low_box_is_erased_without_raytrace_min_range():
    parameters = read_layer_parameters()
    del parameters["clearing"]["raytrace_min_range"]
    robot = Robot(IDEAL, parameters=parameters)
    robot.drive([FLOOR, make_wall(4)], [LOW_BOX], stop=1.8)
    assert robot.count_marked_columns(2.0, 0.15) < 3


@for_each_sensor
@pytest.mark.parametrize("has_wall", [True, False])
def test_person_who_leaves_is_cleared(sensor, has_wall):
    robot, room = Robot(sensor), [FLOOR, make_wall(2.1)] if has_wall else [FLOOR]
    robot.observe(room, [PERSON])
    assert robot.count_marked_columns(1.7, 0.2, x=0.2) >= 7
    for _ in range(3):
        robot.observe(room)
    assert robot.count_marked_columns(1.5, 1.0, half_depth=0.45) == 0
    assert robot.count_marked_columns(2.1, 0.5) == 20 * has_wall


@for_each_sensor
def test_marks_below_map_origin_are_kept(sensor):
    robot = Robot(sensor, floor_z=-0.5)
    robot.observe([FLOOR], [LOW_BOX])
    assert robot.count_marked_columns(2.0, 0.15) == 6


@for_each_sensor
def test_trench_edge_stays_marked_until_robot_reaches_it(sensor):
    trench = [make_platform(-5, 2), make_platform(2.4, 20), plane((0, 0, -0.5), (0, 0, 1))]
    robot = Robot(sensor)
    robot.drive(trench, (), stop=1.8)
    assert robot.count_marked_columns(2.0, 0.5, half_depth=0.1) == 20
    assert robot.count_marked_columns(1.0, 0.6, half_depth=0.8) == 0


def test_marks_behind_ignored_pixels_are_kept():
    robot, ignore_mask = Robot(IDEAL), np.zeros((240, 320), bool)
    robot.observe([FLOOR, make_wall(4)], [LOW_BOX])
    ignore_mask[70:110] = True
    robot.observe([FLOOR, make_wall(4)], [LOW_BOX], ignore_mask=ignore_mask)
    assert robot.count_marked_columns(2.0, 0.15) == 6
