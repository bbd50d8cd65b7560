"""The default settings on depth as real cameras, drivers and simulators deliver it."""

from dataclasses import replace

import numpy as np
import pytest

from mdl_segmentation import Camera, Kind, Segmenter
from mdl_segmentation.synthetic import STEREO, Sensor, World, render, scenes
from mdl_segmentation.synthetic.solids import ball, box, cylinder, plane
from test.core.matching import (
    get_kind_mask,
    get_measured_mask,
    list_surface_masks,
    match_part,
    measure_overlap,
    place_on_floor,
    segment_scene,
)

SEEDS = pytest.mark.parametrize("seed", range(3))
WALL = plane((0, 1.5, 0), (0, -1, 0))
OBSTACLES = [box((-0.3, 0, 0), (0.3, 0.3, 0.35), 30), cylinder((0.4, 0, 0), 0.1, 0.3)]


def create_room(*background):
    return World([scenes.FLOOR, *background], OBSTACLES, (0, -1.5, 0.7), (0, 0, 0.1))


def measure_recall(labels, masks):
    return np.mean([measure_overlap(labels, mask)[1] >= 0.8 for mask in masks])


@SEEDS
@pytest.mark.parametrize("distance", [0.6, 2.0, 3.5])
@pytest.mark.parametrize(
    "sensor", [STEREO, replace(STEREO, subpixel_ripple=0.004), replace(STEREO, blotch_size=7)]
)
def test_a_blank_wall_under_stereo_noise_is_one_plane(sensor, distance, seed):
    frame, result = segment_scene(scenes.wall(distance), sensor=sensor, seed=seed)
    assert result.parts["kind"].tolist() == [Kind.PLANE]
    match_part(result, get_measured_mask(frame), 0.99)


@SEEDS
@pytest.mark.parametrize("sensor", [STEREO, Sensor()], ids=["stereo", "structured light"])
def test_the_reported_sigma_is_that_of_the_residuals_in_the_first_frame(sensor, seed):
    frame, result = segment_scene(scenes.wall(1.5), sensor=sensor, seed=seed)
    errors = (result.depth - frame.true_depth) / result.noise.sigma(frame.true_depth)
    assert np.nanstd(errors) == pytest.approx(1, abs=0.25)


def test_the_reported_correlation_area_is_larger_for_stereo():
    stereo, white = (
        segment_scene(scenes.wall(1.5), sensor=sensor)[1].noise
        for sensor in (STEREO, Sensor(correlation=0, warp=0))
    )
    assert 100 < stereo.correlation_area < 900
    assert white.correlation_area < 30


@SEEDS
def test_curved_objects_have_their_kind_under_stereo_noise(seed):
    world = place_on_floor(cylinder((-0.15, 0, 0), 0.06, 0.18), ball((0.15, 0, 0), 0.08))
    frame, result = segment_scene(world, sensor=STEREO, seed=seed)
    can, sphere = (
        match_part(result, get_kind_mask(frame, kind), 0.7) for kind in (Kind.CYLINDER, Kind.SPHERE)
    )
    assert (can["kind"], sphere["kind"]) == (Kind.CYLINDER, Kind.SPHERE)
    assert [can["radius"], sphere["radius"]] == pytest.approx([0.06, 0.08], rel=0.15)


@SEEDS
@pytest.mark.parametrize(("distance", "radius"), [(1.0, 0.028), (1.5, 0.05), (2.5, 0.1)])
def test_a_pole_of_30_to_45_pixels_is_a_cylinder(distance, radius, seed):
    pole, wall = cylinder((0.1, 0, 0), radius, 3), plane((0, 0.7, 0), (-0.3, -1, 0))
    world = World([scenes.FLOOR, wall], [pole], (0, -distance, 1), (0, 0, 0.7))
    frame, result = segment_scene(world, seed=seed)
    part = match_part(result, get_kind_mask(frame, Kind.CYLINDER), 0.8)
    assert part["kind"] == Kind.CYLINDER
    assert part["radius"] == pytest.approx(radius, rel=0.15)


@pytest.mark.parametrize("scale", [1.25, 1.5, 2.0, 3.0])
def test_depth_registered_to_a_larger_image_has_the_same_surfaces(scale):
    frame = render("tabletop")
    shape = tuple(int(scale * length) for length in frame.depth.shape)
    index = tuple((scale * np.indices(frame.depth.shape)).astype(int))
    sparse = np.zeros(shape, np.uint16)
    sparse[index] = frame.depth
    intrinsics = frame.camera.fx, frame.camera.fy, frame.camera.cx, frame.camera.cy
    result = Segmenter().segment(sparse, Camera(*np.multiply(scale, intrinsics)))
    assert measure_recall(result.labels[index], list_surface_masks(frame, 1500)) >= 0.9
    assert not result.labels[sparse == 0].any()
    assert result.parts["pixels"].sum() == np.count_nonzero(result.labels)


@SEEDS
def test_a_floor_in_whole_pixels_of_disparity_is_one_plane(seed):
    sensor = replace(STEREO, integer_disparity=True)
    frame, result = segment_scene(create_room(), sensor=sensor, seed=seed)
    floor = get_measured_mask(frame) & (frame.objects == 0)
    assert match_part(result, floor, 0.9)["kind"] == Kind.PLANE


@pytest.mark.parametrize("far_clip", [3.0, 5.0])
def test_a_saturated_background_does_not_lower_the_noise_estimate(far_clip):
    world = World([scenes.FLOOR], OBSTACLES, (0, -1.5, 0.5), (0, 0, 0.6))
    frame = render(world, sensor=Sensor(step=0, noise=0.003, metres=True))
    result = Segmenter().segment(np.fmin(frame.depth, np.float32(far_clip)), frame.camera)
    labels = np.where(frame.depth < far_clip, result.labels, 0)
    masks = [mask & (frame.depth < far_clip) for mask in list_surface_masks(frame, 3000)]
    assert measure_recall(labels, masks) == 1
    assert result.noise.sigma(1.0) == pytest.approx(0.003, rel=0.35)


@SEEDS
@pytest.mark.parametrize("edge_blur", [2, 4])
def test_a_ramp_across_a_discontinuity_is_mostly_unlabeled(edge_blur, seed):
    sensor = replace(STEREO, edge_blur=edge_blur)
    frame, result = segment_scene(create_room(WALL), sensor=sensor, seed=seed)
    errors = np.abs(1 / result.depth - 1 / frame.true_depth)
    is_ramp = frame.flying & (errors > 0.05)
    assert is_ramp.sum() > 500
    assert (result.labels[is_ramp] > 0).mean() < 0.2


@pytest.mark.parametrize("size", [24, 36, 50])
def test_dense_clutter_is_not_taken_for_noise(size):
    frame, pitch = render(scenes.wall(0.5)), size + 12
    rows, columns = np.indices(frame.depth.shape)
    is_top = (rows % pitch < size) & (columns % pitch < size)
    indices = np.where(is_top, 1 + rows // pitch * 100 + columns // pitch, 0)
    heights = np.random.default_rng(0).integers(30, 80, indices.max() + 1)
    result = Segmenter().segment(frame.depth - is_top * heights[indices], frame.camera)
    tops = np.flatnonzero(np.bincount(indices.ravel()) == size * size)
    assert measure_recall(result.labels, [indices == top for top in tops]) >= 0.95
    assert result.noise.sigma(0.5) < 0.002
