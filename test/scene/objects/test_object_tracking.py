"""Object ids and solids over a stream."""

from dataclasses import replace

import numpy as np
import pytest

from mdl_segmentation import Segmenter, Solid
from mdl_segmentation.numeric.vectors import get_vector_columns
from mdl_segmentation.scene.tracking import MAX_MISSED_FRAMES
from mdl_segmentation.synthetic import STEREO, World, render, scenes, stream
from mdl_segmentation.synthetic.solids import ball, box, cylinder, make_yaw_rotation, plane
from test.scene.rendered import (
    create_floor_world,
    get_majority_label,
    get_object_row,
    get_sides,
    get_top_mask,
)

SOLIDS = [
    box((-0.16, 0.06, 0), (0.16, 0.11, 0.09), 30),
    cylinder((0.16, 0.08, 0), 0.045, 0.13),
    ball((0, -0.17, 0), 0.055),
]
WORLD = World([scenes.FLOOR], SOLIDS, (0, -0.55, 0.55), (0, 0, 0.04))
SMALL_SHAPE = (240, 320)


def segment_frames(frames, with_pose=True):
    segmenter, steps = Segmenter(), []
    for frame in frames:
        pose = frame.world.pose if with_pose else None
        result = segmenter.segment(frame.depth, frame.camera, camera_pose=pose)
        assert len(set(result.object_table["id"])) == len(result.object_table)
        steps.append((frame, result))
    return steps


def get_rows(steps, index):
    return np.array([get_object_row(frame, result, index) for frame, result in steps])


def render_pan(angles):
    """The camera of WORLD, rotated in place about the vertical by each of `angles` in degrees."""
    direction = np.subtract(WORLD.target, WORLD.eye)
    worlds = [replace(WORLD, target=WORLD.eye + make_yaw_rotation(a) @ direction) for a in angles]
    return [render(world, shape=SMALL_SHAPE, seed=seed) for seed, world in enumerate(worlds)]


@pytest.fixture(scope="module")
def orbit():
    return [render(WORLD.orbited(6 * step), sensor=STEREO, seed=step) for step in range(60)]


@pytest.mark.parametrize("with_pose", [False, True])
def test_each_object_keeps_one_id_and_one_solid_on_a_stereo_orbit(orbit, with_pose):
    steps = segment_frames(orbit, with_pose)
    for index, expected in enumerate([Solid.BOX, Solid.CYLINDER, Solid.SPHERE]):
        rows = get_rows(steps, index)
        assert len(set(rows["id"])) == 1
        assert set(rows["solid"]) == {expected}
        errors = [get_sides(row) / np.sort(SOLIDS[index].size) - 1 for row in rows]
        assert np.abs(errors).max() < 0.05


def test_a_stream_is_steadier_than_its_single_frames():
    frames = list(stream(WORLD, count=16, sensor=STEREO, sweep=0))
    streamed = get_rows(segment_frames(frames, with_pose=False), 0)[4:]
    single = np.concatenate([get_rows(segment_frames([frame]), 0) for frame in frames[4:]])
    for columns in (["length", "width", "height"], ["x", "y", "z"]):
        steady, unsteady = (np.diff(rows[columns].tolist(), axis=0) for rows in (streamed, single))
        assert steady.std() < 0.6 * unsteady.std()


@pytest.mark.parametrize("with_pose", [False, True])
def test_a_side_that_was_seen_is_kept_when_it_is_hidden_again(with_pose):
    carton = box((0, 0, 0), (0.24, 0.12, 0.4))
    room = [scenes.FLOOR, plane((0, 2, 0), (0, -1, 0))]
    world = World(room, [carton], (0, -0.9, 0.3), (0, 0, 0.2))
    angles = [*range(0, 40, 4), *range(40, -1, -4)]
    steps = segment_frames([render(world.orbited(a), seed=a) for a in angles], with_pose)
    first, *_, last = get_rows(steps, 0)
    assert (first["width_seen"], last["width_seen"]) == (0, 1)
    assert get_sides(last) == pytest.approx(np.sort(carton.size), rel=0.05)
    center = steps[-1][0].to_world(get_vector_columns(last[None])[0])
    assert center == pytest.approx(carton.center, abs=0.01)


def test_the_pose_of_a_moving_object_does_not_lag():
    cans = [cylinder((0.015 * step, 0, 0), 0.05, 0.15) for step in range(10)]
    steps = segment_frames([render(create_floor_world(can), shape=SMALL_SHAPE) for can in cans])
    centers = steps[0][0].to_world(get_vector_columns(get_rows(steps, 0)))
    assert centers == pytest.approx(np.array([can.center for can in cans]), abs=0.005)


@pytest.mark.parametrize(
    "angles",
    [
        [0, 12, 0, -12, 0],
        [0, 24, 0, -24, 0],
        [0, 20, 40, 60, 80, 100, *[120] * (MAX_MISSED_FRAMES + 10), 100, 80, 60, 40, 20, 0],
        range(0, 361, 12),
    ],
    ids=["12 degrees", "24 degrees", "look away", "full turn"],
)
def test_ids_survive_camera_rotation_with_camera_pose(angles):
    first, *_, last = segment_frames(render_pan(angles))
    for index in range(len(SOLIDS)):
        assert len(set(get_rows([first, last], index)["id"])) == 1
    for index in (1, 2):
        masks = [(result.labels, get_top_mask(frame, index)) for frame, result in (first, last)]
        assert len({get_majority_label(*pair) for pair in masks}) == 1


def test_ids_survive_a_frame_without_a_pose():
    segmenter, steps = Segmenter(), []
    for index, frame in enumerate(render_pan([0, 12, 13, 14, 2])):
        pose = None if index == 2 else frame.world.pose
        steps.append((frame, segmenter.segment(frame.depth, frame.camera, camera_pose=pose)))
    assert len(set(get_rows(steps, 0)["id"])) == 1


def test_ids_persist_when_few_results_are_read_and_in_any_order():
    segmenter = Segmenter()
    frames = list(stream("blocks", count=40, shape=SMALL_SHAPE))
    steps = [(frame, segmenter.segment(frame.depth, frame.camera)) for frame in frames]
    for index in range(3):
        rows = get_rows([steps[1], steps[0], steps[39], steps[20]], index)
        assert len(set(rows["id"])) == 1
        assert rows["id"][0] in [rows[f"part_{rank}"][0] for rank in range(3)]


@pytest.mark.parametrize("pose", [np.eye(3), 2 * np.eye(4), np.full((4, 4), np.nan)])
def test_an_invalid_camera_pose_is_rejected(pose):
    frame = render(WORLD, shape=(24, 32))
    with pytest.raises(ValueError, match="camera_pose must be"):
        Segmenter().segment(frame.depth, frame.camera, camera_pose=pose)


def test_a_solid_that_loses_in_one_frame_is_kept():
    carton, can = box((0, 0, 0), (0.1, 0.08, 0.12), 30), cylinder((0, 0, 0), 0.055, 0.12)
    frames = [render(create_floor_world(solid)) for solid in (*[carton] * 5, can, carton)]
    rows = get_rows(segment_frames(frames), 0)
    assert (rows["solid"] == Solid.BOX).all()
    assert get_sides(rows[-2]) == pytest.approx(np.sort(carton.size), rel=0.05)


def test_a_size_changes_only_if_several_frames_contradict_it():
    wide, narrow = cylinder((0, 0, 0), 0.06, 0.12), cylinder((0, 0, 0), 0.04, 0.12)
    frames = [render(create_floor_world(solid)) for solid in (*[wide] * 6, *[narrow] * 8)]
    diameters = get_rows(segment_frames(frames), 0)["length"]
    assert diameters[6] == pytest.approx(0.12, rel=0.03)
    assert diameters[-1] == pytest.approx(0.08, rel=0.06)
