"""The cut of a group at its ledge."""

import numpy as np
import pytest

from mdl_segmentation import Segmenter
from mdl_segmentation.scene import scene
from mdl_segmentation.synthetic import STEREO, Sensor, World, render, scenes
from mdl_segmentation.synthetic.solids import ball, box, cylinder
from test.scene.rendered import (
    create_bottle,
    create_chair,
    create_floor_world,
    get_object_row,
    get_sides,
    render_and_segment,
)


def create_seated_person():
    solids = [cylinder((0, 0.08, 0.47), 0.15, 0.5), ball((0, 0.08, 0.97), 0.1)]
    for x in (-0.085, 0.085):
        thigh = cylinder((x, 0.1, 0.53), 0.08, 0.48, (0, -1, 0))
        solids += [thigh, ball((x, -0.35, 0.45), 0.08), cylinder((x, -0.33, 0), 0.06, 0.53)]
    return *create_chair(), *solids


UNSTACKED_WORLDS = {
    "chair": World([scenes.FLOOR], create_chair(), (0, -2, 1.3), (0, 0, 0.45)),
    "seated person": World([scenes.FLOOR], create_seated_person(), (0, -2.2, 1.3), (0, 0, 0.55)),
    "bottle": create_floor_world(*create_bottle(0.1, 0.064, 0.22, 0), eye=(0, -0.6, 0.45)),
}


@pytest.mark.parametrize("sensor", [Sensor(), STEREO], ids=["kinect", "stereo"])
def test_stacked_cartons_with_a_flush_side_are_separate(sensor):
    lower, upper = box((0, 0, 0), (0.24, 0.14, 0.1)), box((0.06, 0, 0.1), (0.12, 0.14, 0.13))
    world = create_floor_world(lower, upper, eye=(-0.25, -0.7, 0.55))
    frame, result = render_and_segment(world, sensor=sensor)
    rows = [get_object_row(frame, result, index) for index in range(2)]
    assert rows[1]["support_object"] == rows[0]["id"] != rows[1]["id"]
    for row, carton in zip(rows, (lower, upper)):
        assert get_sides(row) == pytest.approx(np.sort(carton.size), rel=0.12)


@pytest.mark.parametrize(("width", "depth"), [(0.18, 0.26), (0.2, 0.3)])
def test_a_ledge_that_is_not_grouped_with_the_flush_side_separates_a_stack(width, depth):
    lower = box((0, 0, 0), (0.24, depth, 0.1))
    upper = box((0.12 - width / 2, 0, 0.1), (width, depth, 0.13))
    frame, result = render_and_segment(create_floor_world(lower, upper, eye=(-0.25, -0.7, 0.75)))
    rows = [get_object_row(frame, result, index) for index in range(2)]
    assert len(result.object_table) == 2
    assert rows[1]["support_object"] == rows[0]["id"] != rows[1]["id"]
    assert get_sides(rows[0]) == pytest.approx(np.sort(lower.size), rel=0.12)
    assert (rows[1]["length"], rows[1]["width"]) == pytest.approx((depth, width), rel=0.05)


@pytest.mark.parametrize(("yaw", "sensor"), [(30, STEREO), (60, Sensor()), (90, Sensor())])
@pytest.mark.parametrize("name", UNSTACKED_WORLDS)
def test_an_object_that_is_no_stack_is_not_cut(name, yaw, sensor, monkeypatch):
    frame = render(UNSTACKED_WORLDS[name].orbited(yaw), sensor=sensor)
    actual = Segmenter().segment(frame.depth, frame.camera).objects
    monkeypatch.setattr(scene, "split_stacks", lambda *arguments: arguments[-1])
    expected = Segmenter().segment(frame.depth, frame.camera).objects
    assert expected.any()
    assert np.array_equal(actual, expected)
