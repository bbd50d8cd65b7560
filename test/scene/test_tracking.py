"""Track ids of parts and objects, through `Segmenter`."""

from dataclasses import replace

import numpy as np
import pytest

from mdl_segmentation import Segmenter
from mdl_segmentation.scene.tracking import MAX_ID, MAX_MISSED_FRAMES
from mdl_segmentation.synthetic import default_camera, render, scenes
from mdl_segmentation.synthetic.solids import ball, box, cylinder
from test.scene.rendered import create_floor_world, get_majority_label

SHAPE = (240, 320)
CARTON = box((0, 0.1, 0), (0.3, 0.2, 0.16), 35)


def segment_stream(worlds, segmenter=None):
    """Every world's frame and result, as one stream."""
    segmenter = segmenter or Segmenter()
    frames = [render(world, shape=SHAPE, seed=seed) for seed, world in enumerate(worlds)]
    return [(frame, segmenter.segment(frame.depth, frame.camera)) for frame in frames]


def get_surface_ids(frame, result):
    """The part id of each rendered surface that has over 400 pixels in view."""
    seen = np.where(frame.depth > 0, frame.labels, 0)
    sizes = np.bincount(seen[8:-8, 8:-8].ravel())  # without the image border
    return {
        surface: get_majority_label(result.labels, seen == surface)
        for surface in np.flatnonzero(sizes > 400)
        if surface
    }


def get_object_ids(frame, result):
    labels = range(1, len(frame.world.things) + 1)
    return [get_majority_label(result.objects, frame.objects == label) for label in labels]


def assert_ids_persist(steps):
    first = {}
    for frame, result in steps:
        ids = get_surface_ids(frame, result)
        assert 0 not in ids.values()
        assert ids == {surface: first.setdefault(surface, ids[surface]) for surface in ids}
        assert get_object_ids(frame, result) == get_object_ids(*steps[0])
    assert len(first) >= 4


@pytest.mark.parametrize("name", ["blocks", "tabletop"])
def test_ids_persist_while_the_camera_moves(name):
    assert_ids_persist(
        segment_stream(scenes.SCENES[name]().orbited(angle) for angle in range(-7, 8))
    )


def test_ids_persist_while_objects_move_and_rotate():
    def create_world(step):
        carton = box((-0.3 + 0.02 * step, 0.15, 0), (0.2, 0.16, 0.14), 30 + 2 * step)
        return create_floor_world(carton, ball((0.2 - 0.025 * step, -0.15, 0), 0.06))

    assert_ids_persist(segment_stream(map(create_world, range(15))))


@pytest.mark.parametrize(
    "occluder",
    [box((0, -0.3, 0), (0.34, 0.02, 0.5)), box((0, -0.65, 0), (2, 0.02, 2))],
    ids=["a board", "the full view"],
)
def test_ids_persist_through_a_short_occlusion(occluder):
    steps = segment_stream(
        [create_floor_world(CARTON)] * 2 + [create_floor_world(CARTON, occluder)] * 8
    )
    segmenter = Segmenter()
    results = [segmenter.segment(frame.depth, frame.camera) for frame, _ in [*steps, steps[0]]]
    open_view, hidden = steps[0][0], steps[-1][0]
    assert not (hidden.objects == 1).any()
    assert_ids_persist([(open_view, results[1]), (open_view, results[-1])])
    assert not set(get_object_ids(open_view, results[1])) & set(results[-2].parts["id"])


def test_ids_persist_while_a_post_passes_in_front():
    posts = (cylinder((x, -0.3, 0), 0.025, 0.6) for x in np.arange(-0.2, 0.2, 0.02))
    steps = segment_stream(create_floor_world(CARTON, post) for post in posts)
    assert get_surface_ids(*steps[-1]) == get_surface_ids(*steps[0])
    assert {tuple(get_object_ids(*step)) for step in steps} == {tuple(get_object_ids(*steps[0]))}


def test_a_part_that_is_absent_for_too_long_gets_a_new_id():
    (frame, _), (empty, _) = segment_stream([create_floor_world(CARTON), create_floor_world()])
    segmenter = Segmenter()
    before, *_, after = (
        segmenter.segment(item.depth, item.camera)
        for item in [frame, *[empty] * 2 * MAX_MISSED_FRAMES, frame]
    )
    assert set(before.parts["id"]) & set(after.parts["id"]) == {before.labels[-1, 0]}


@pytest.mark.parametrize(("before", "after"), [("office", "blocks"), ("tabletop", "staircase")])
def test_a_scene_change_gives_new_ids_and_the_labels_of_a_first_frame(before, after):
    *_, (_, old), (frame, new) = segment_stream([before] * 3 + [after])
    fresh = Segmenter().segment(frame.depth, frame.camera)
    assert not set(old.parts["id"]) & set(new.parts["id"])
    pairs = np.unique(np.stack([new.labels.ravel(), fresh.labels.ravel()]), axis=1)
    assert pairs.shape[1] == len(np.unique(new.labels)) == len(np.unique(fresh.labels))


def test_reset_starts_the_ids_again():
    segmenter = Segmenter()
    worlds = [replace(scenes.blocks(), eye=(0.1, -0.9, 0.7)), scenes.blocks()]
    first = segment_stream(worlds, segmenter)
    segmenter.reset()
    for (_, expected), (_, actual) in zip(first, segment_stream(worlds, segmenter)):
        assert np.array_equal(expected.labels, actual.labels)


def test_ids_stay_unique_and_are_not_reused_early_when_the_id_range_wraps():
    """Tiles at random depths are new parts in each frame, beside one wall that stays."""
    segmenter, camera, rng = Segmenter(), default_camera(SHAPE), np.random.default_rng(0)
    last_seen, wall_ids, idle_durations = np.full(MAX_ID + 1, -1), set(), []
    allocation_count = index = 0
    while allocation_count < 2.1 * MAX_ID:
        tiles = np.exp(rng.uniform(np.log(500), np.log(9000), (15, 20))).astype(np.uint16)
        tiles[:, :6] = 300
        result = segmenter.segment(tiles.repeat(16, 0).repeat(16, 1), camera)
        ids = result.parts["id"]
        assert len(ids) == len(set(ids) - {0}) > 100
        absent = np.where(last_seen[ids] < 0, np.inf, index - last_seen[ids] - 1)
        idle_durations.extend(absent[(absent > MAX_MISSED_FRAMES) & (absent < np.inf)])
        allocation_count += (absent > MAX_MISSED_FRAMES).sum()
        wall_ids.add(result.labels[100, 40])
        last_seen[ids], index = index, index + 1
        assert index < 5000
    assert len(wall_ids) == 1
    assert len(idle_durations) > MAX_ID
    assert min(idle_durations) > 5 * MAX_MISSED_FRAMES
