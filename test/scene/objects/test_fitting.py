"""Each object's solid, size and pose in a single frame."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mdl_segmentation import Segmenter, Solid
from mdl_segmentation.numeric.vectors import get_vector_columns
from mdl_segmentation.synthetic import IDEAL, STEREO, Sensor, World, render, scenes
from mdl_segmentation.synthetic.solids import (
    ball,
    box,
    cone,
    cylinder,
    ellipsoid,
    mug,
)
from test.scene.rendered import (
    create_bottle,
    create_floor_world,
    create_overhead_world,
    get_object_row,
    get_sides,
    get_world_axes,
    render_and_segment,
)

SOLIDS = {
    "carton": (box((0, 0, 0), (0.2, 0.12, 0.09), 30), Solid.BOX),
    "cube": (box((0, 0, 0), (0.08, 0.08, 0.08), 40), Solid.BOX),
    "can": (cylinder((0, 0, 0), 0.04, 0.12), Solid.CYLINDER),
    "flat can": (cylinder((0, 0, 0), 0.043, 0.035), Solid.CYLINDER),
    "lying can": (cylinder((-0.06, 0, 0.04), 0.04, 0.14, (1, 0.6, 0)), Solid.CYLINDER),
    "mug": (mug((0, 0, 0), 0.05, 0.11), Solid.CYLINDER),
    "ball": (ball((0, 0, 0), 0.05), Solid.SPHERE),
    "cone": (cone((0, 0, 0), 0.07, 0.03, 0.14), Solid.CONE),
}
EYE = (0, -0.55, 0.45)


def get_seen_flags(row):
    return row[["length_seen", "width_seen", "height_seen"]].tolist()


@pytest.mark.parametrize("sensor", [Sensor(), STEREO], ids=["kinect", "stereo"])
@pytest.mark.parametrize("name", SOLIDS)
def test_the_solid_has_the_true_kind_size_and_position(name, sensor):
    solid, expected = SOLIDS[name]
    frame, result = render_and_segment(create_floor_world(solid, eye=EYE), sensor=sensor)
    row = get_object_row(frame, result, 0)
    assert row["solid"] == expected
    assert get_sides(row) == pytest.approx(np.sort(solid.size), rel=0.06, abs=0.004)
    center = frame.to_world(get_vector_columns(row[None])[0])
    assert center == pytest.approx(solid.center, abs=0.005)
    assert row["rms"] < (0.006 if sensor is STEREO else 0.005)
    assert row["inlier_fraction"] > 0.8
    assert get_seen_flags(row) == (1, 1, 1)


@pytest.mark.parametrize("name", ["can", "lying can", "cone"])
def test_z_is_the_axis_of_a_cylinder_or_a_cone(name):
    solid = SOLIDS[name][0]
    frame, result = render_and_segment(create_floor_world(solid, eye=EYE))
    row = get_object_row(frame, result, 0)
    assert abs(get_world_axes(frame, row)[:, 2] @ solid.axes[:, 2]) > np.cos(np.radians(3))
    expected = (0.07, 0.03) if name == "cone" else (0.04, 0.04)
    assert (row["bottom_radius"], row["top_radius"]) == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize("yaw", [0, 25, 70, 135])
def test_a_box_has_the_true_axes(yaw):
    carton = box((0, 0, 0), (0.3, 0.15, 0.1), yaw)
    frame, result = render_and_segment(create_floor_world(carton))
    row = get_object_row(frame, result, 0)
    axes = get_world_axes(frame, row)
    assert np.abs(axes.T @ carton.axes) == pytest.approx(np.eye(3), abs=0.03)
    assert axes[2, 2] > 0
    assert np.isnan(row["top_radius"])


@pytest.mark.parametrize("angles", [(0, 30, 0), (0, 15, 50), (25, 0, -20), (20, 20, 70)])
def test_a_leaning_carton_keeps_its_true_sides(angles):
    size, axes = np.array([0.18, 0.1, 0.05]), Rotation.from_euler("xyz", angles, True).as_matrix()
    center = np.array([0, 0, np.abs(axes[2]) @ size / 2])
    carton = replace(box((0, 0, 0), size), center=center, axes=axes)
    frame, result = render_and_segment(create_floor_world(carton, eye=EYE), with_up=True)
    row = get_object_row(frame, result, 0)
    assert row["solid"] == Solid.BOX
    assert get_sides(row) == pytest.approx(np.sort(size), abs=0.006)
    assert np.abs(get_world_axes(frame, row).T @ axes) == pytest.approx(np.eye(3), abs=0.06)


def test_an_irregular_object_is_other_and_gets_a_bounding_box():
    spindle = ellipsoid((0, 0, 0), (0, 0, 0.24), 0.05)
    frame, result = render_and_segment(create_floor_world(spindle, eye=EYE))
    row = get_object_row(frame, result, 0)
    assert row["solid"] == Solid.OTHER
    assert get_sides(row)[1:] == pytest.approx((0.1, 0.24), rel=0.15)
    assert get_sides(row)[0] == pytest.approx(0.1, rel=0.3), "the hidden back is an estimate"


@pytest.mark.parametrize("with_up", [False, True])
@pytest.mark.parametrize("name", ["carton", "can"])
def test_an_object_seen_from_above_reaches_down_to_the_table(name, with_up):
    solid, expected = SOLIDS[name]
    frame, result = render_and_segment(create_overhead_world([solid], 0.7), with_up=with_up)
    row = get_object_row(frame, result, 0)
    assert row["solid"] == expected
    assert get_sides(row) == pytest.approx(np.sort(solid.size), rel=0.06)
    assert get_seen_flags(row) == (1, 1, 0)


def test_the_depth_of_a_carton_that_shows_one_face_is_not_seen():
    carton = box((0, 0, 0), (0.2, 0.1, 0.4))
    frame, result = render_and_segment(World([scenes.FLOOR], [carton], (0, -1, 0.3), (0, 0, 0.2)))
    row = get_object_row(frame, result, 0)
    assert (row["length"], row["height"]) == pytest.approx((0.2, 0.4), rel=0.05)
    assert get_seen_flags(row) == (1, 0, 1)


def test_a_side_whose_end_is_occluded_is_not_seen():
    carton, screen = box((0, 0.1, 0), (0.4, 0.1, 0.1)), box((0.2, -0.15, 0), (0.25, 0.03, 0.4))
    frame, result = render_and_segment(create_floor_world(carton, screen))
    assert get_seen_flags(get_object_row(frame, result, 0)) == (0, 1, 1)


@pytest.mark.parametrize(
    ("yaw", "sensor"), [(0, Sensor()), (40, Sensor()), (90, Sensor()), (0, STEREO), (40, STEREO)]
)
def test_a_bottle_gets_its_hidden_depth_from_its_cap(yaw, sensor):
    size = (0.1, 0.064, 0.22)
    world = create_floor_world(*create_bottle(*size, yaw), eye=(0, -0.6, 0.45))
    # The half turn doubles the depth noise at the cap, to about 10% of the width for STEREO.
    runs = [render_and_segment(world, sensor=sensor, seed=seed) for seed in range(7)]
    rows = [get_object_row(frame, result, 0) for frame, result in runs]
    assert {row["solid"] for row in rows} == {Solid.OTHER}
    sides = np.median([get_sides(row) for row in rows], axis=0)
    assert sides == pytest.approx(np.sort(size), rel=0.15)


@pytest.mark.parametrize("eye_height", [0.36, 0.42])
def test_a_top_that_is_too_narrow_for_a_part_gives_the_depth(eye_height):
    carton = box((0, 0, 0), (0.12, 0.05, 0.13), 5)
    world = create_floor_world(carton, eye=(0, -0.7, eye_height))
    frame, result = render_and_segment(world, sensor=replace(STEREO, edge_blur=2.5))
    sides = get_sides(get_object_row(frame, result, 0))
    assert sides == pytest.approx(np.sort(carton.size), rel=0.05, abs=0.013)


def test_a_can_without_measurements_on_its_lid_is_not_a_thin_box():
    can = cylinder((0, 0, 0), 0.034, 0.1)
    frame = render(create_floor_world(can, eye=(0, -0.8, 0.45)), sensor=Sensor(grazing=0.6))
    floor_depth = render(create_floor_world(eye=(0, -0.8, 0.45))).depth
    depth = np.where(frame.objects == 0, floor_depth, frame.depth)
    row = get_object_row(frame, Segmenter().segment(depth, frame.camera), 0)
    assert row["solid"] == Solid.CYLINDER
    assert get_sides(row) == pytest.approx(np.sort(can.size), rel=0.15)


def test_a_can_reaches_the_rim_around_its_recessed_lid():
    wall, lid = mug((0, 0, 0), 0.05, 0.05, 0.004), cylinder((0, 0, 0), 0.047, 0.047)
    frame, result = render_and_segment(create_floor_world(wall, lid, eye=EYE), sensor=IDEAL)
    assert get_object_row(frame, result, 1)["height"] == pytest.approx(0.05, abs=0.0015)


@pytest.mark.parametrize("eye_distance", [0.2, 0.5])
def test_a_heavily_blurred_lying_can_is_a_cylinder(eye_distance):
    can = cylinder((-0.03, 0, 0.034), 0.034, 0.1, (1, 0, 0))
    world = create_floor_world(can, eye=(0, -eye_distance, 0.6))
    frame, result = render_and_segment(world, sensor=replace(STEREO, edge_blur=3.5))
    row = get_object_row(frame, result, 0)
    assert row["solid"] == Solid.CYLINDER
    assert get_sides(row) == pytest.approx(np.sort(can.size), rel=0.15)
