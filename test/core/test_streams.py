"""Parts over a stream of frames."""

from itertools import pairwise

import numpy as np
import pytest

from benchmarks.scene import SOLIDS
from mdl_segmentation import Segmenter
from mdl_segmentation.synthetic import STEREO, Sensor, World, render, scenes, stream
from mdl_segmentation.synthetic.solids import box
from test.core.matching import get_measured_mask, place_on_floor


def segment_frames(frames):
    segmenter = Segmenter()
    return [segmenter.segment(frame.depth, frame.camera) for frame in frames]


@pytest.mark.parametrize("scene", ["tabletop", "blocks"])
def test_ids_kinds_and_borders_are_steady_in_a_static_stereo_stream(scene):
    results = segment_frames(stream(scene, count=16, sensor=STEREO, sweep=0))
    new_count = kind_change_count = 0
    for previous, current in pairwise(results):
        is_labeled = (previous.labels > 0) & (current.labels > 0)
        assert (previous.labels == current.labels)[is_labeled].mean() > 0.98
        _, before, after = np.intersect1d(
            previous.parts["id"], current.parts["id"], return_indices=True
        )
        new_count += len(current.parts) - len(after)
        kind_change_count += np.sum(previous.parts["kind"][before] != current.parts["kind"][after])
    part_count = sum(len(result.parts) for result in results[1:])
    assert new_count <= 0.03 * part_count
    assert kind_change_count <= 0.01 * part_count


def test_a_repeated_frame_gives_the_same_geometry_from_the_first_time_on():
    first, *repeats = segment_frames([render("tabletop", sensor=STEREO)] * 3)
    for age, result in enumerate(repeats, 1):
        assert np.array_equal(result.labels, first.labels)
        assert (result.parts["age"] == age).all()
        for name in set(first.parts.dtype.names) - {"age"}:
            assert np.array_equal(result.parts[name], first.parts[name], equal_nan=True), name


def test_an_object_has_parts_in_the_frame_it_appears_in_and_none_once_it_is_removed():
    empty, occupied = place_on_floor(), place_on_floor(box((0, 0, 0), (0.1, 0.1, 0.08), 20))
    worlds = [empty] * 5 + [occupied] * 5 + [empty]
    frames = [render(world, sensor=STEREO, seed=seed) for seed, world in enumerate(worlds)]
    results = segment_frames(frames)
    (floor_id,) = results[4].parts["id"]
    labels = results[5].labels[get_measured_mask(frames[5]) & (frames[5].objects > 0)]
    assert np.isin(labels, (0, floor_id), invert=True).mean() > 0.85
    assert results[-1].parts["id"].tolist() == [floor_id]


def test_the_noise_model_follows_a_change_in_the_sensor():
    sensors = [Sensor(noise=0.002)] * 5 + [Sensor(noise=0.006)] * 60
    frames = [
        render(scenes.wall(1.0), sensor=sensor, shape=(240, 320), seed=seed)
        for seed, sensor in enumerate(sensors)
    ]
    results = segment_frames(frames)
    assert results[4].noise.sigma(1.0) == pytest.approx(0.0023, rel=0.25)
    assert results[-1].noise.sigma(1.0) == pytest.approx(0.006, rel=0.25)
    assert max(len(result.parts) for result in results) == 1


@pytest.mark.parametrize("height", [0.02, 0.08])
def test_a_part_that_comes_to_continue_another_merges_with_it_in_that_frame(height):
    occupied = place_on_floor(box((0, 0, 0), (0.2, 0.2, height), 20))
    worlds = [occupied] * 3 + [place_on_floor()]
    results = segment_frames([render(world, seed=seed) for seed, world in enumerate(worlds)])
    assert len(results[-2].parts) > 1
    assert len(results[-1].parts) == 1


def test_a_result_is_not_changed_by_later_frames():
    frames = list(stream("tabletop", count=4, sensor=STEREO))
    segmenter = Segmenter()
    first = segmenter.segment(frames[0].depth, frames[0].camera)
    labels, parts = first.labels.copy(), first.parts.tobytes()
    for frame in frames:
        segmenter.segment(frame.depth, frame.camera)
    assert np.array_equal(first.labels, labels)
    assert first.parts.tobytes() == parts


def test_the_box_of_a_curved_part_stays_near_its_pixels():
    from_above = (0, -0.65, 0.65), (0, 0, 0.04)
    world = World([scenes.FLOOR], list(SOLIDS.values()), *from_above)
    frames = [render(world.orbited(6 * seed), sensor=STEREO, seed=seed) for seed in range(9)]
    for result in segment_frames(frames):
        assert (result.parts["box_length"][np.isfinite(result.parts["radius"])] < 0.3).all()
