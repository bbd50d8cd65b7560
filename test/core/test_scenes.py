"""The segmenter with its defaults, on rendered scenes whose truth is known."""

import cv2
import numpy as np
import pytest
from scipy.optimize import least_squares

from mdl_segmentation import Camera, Kind, Segmenter
from mdl_segmentation.synthetic import IDEAL, Sensor, World, default_camera, scenes
from mdl_segmentation.synthetic.solids import ball, box, cone, cylinder, plane
from test.core.matching import (
    get_kind_mask,
    get_measured_mask,
    get_vector,
    list_surface_masks,
    match_part,
    measure_angle,
    place_on_floor,
    segment_scene,
)

SENSORS = pytest.mark.parametrize("sensor", [Sensor(), IDEAL], ids=["noisy", "noise-free"])


def assert_one_plane(frame, result):
    assert result.parts["kind"].tolist() == [Kind.PLANE]
    part = match_part(result, get_measured_mask(frame), 0.99)
    true_normal = frame.world.fixed[0].axes[:, 2] @ frame.world.pose[:3, :3]
    assert measure_angle(get_vector(part, "normal_"), true_normal) < 1


@SENSORS
@pytest.mark.parametrize("distance", [0.5, 2.0, 4.0])
def test_a_wall_is_one_plane(distance, sensor):
    assert_one_plane(*segment_scene(scenes.wall(distance), sensor=sensor))


def test_a_rippled_floor_is_one_plane():
    assert_one_plane(*segment_scene("floor", sensor=Sensor(ripple=0.005)))


@SENSORS
def test_a_thin_slab_is_its_own_part(sensor):
    frame, result = segment_scene(scenes.slab(0.03, 1.5), sensor=sensor)
    top = match_part(result, get_measured_mask(frame) & (frame.labels == frame.labels.max()), 0.85)
    assert top["kind"] == Kind.PLANE
    assert frame.to_world(get_vector(top))[2] == pytest.approx(0.03, abs=0.005)


@SENSORS
def test_each_tread_and_riser_is_one_part(sensor):
    frame, result = segment_scene("staircase", sensor=sensor)
    found = [match_part(result, face, 0.8) for face in list_surface_masks(frame, 1000)]
    assert [part["kind"] for part in found] == [Kind.PLANE] * 10  # with the floor and the wall
    assert len(result.parts) <= 12


@SENSORS
@pytest.mark.parametrize("scene", ["blocks", "tabletop", "cylinder"])
def test_each_surface_is_one_part_of_its_kind(scene, sensor):
    frame, result = segment_scene(scene, sensor=sensor)
    for face in list_surface_masks(frame, 1500):
        assert (
            match_part(result, face, 0.8)["kind"] == frame.surfaces["kind"][frame.labels[face][0]]
        )
    assert len(result.parts) <= len(list_surface_masks(frame, 1)) + 2


def test_millimeters_and_meters_give_the_same_geometry():
    frame, millimeters = segment_scene("tabletop")
    meters = Segmenter().segment(frame.depth.astype(np.float32) / 1000, frame.camera)
    for part in millimeters.parts[millimeters.parts["pixels"] > 500]:
        matching_part = match_part(meters, millimeters.labels == part["id"], 0.98)
        assert matching_part["kind"] == part["kind"]
        assert get_vector(matching_part) == pytest.approx(get_vector(part), abs=0.001)
        assert (
            measure_angle(get_vector(matching_part, "normal_"), get_vector(part, "normal_")) < 0.5
        )


@pytest.mark.parametrize("scene", ["blocks", "tabletop"])
def test_parts_above_half_a_percent_of_the_image_are_the_same_at_any_resolution(scene):
    small, large = (segment_scene(scene, shape=shape)[1] for shape in ((240, 424), (720, 1280)))
    for result, other in ((small, large), (large, small)):
        size = other.labels.shape[::-1]
        resized = cv2.resize(result.labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        for part in result.parts[result.parts["pixels"] > 0.005 * result.labels.size]:
            matching_part = match_part(other, resized == part["id"], 0.75)
            assert matching_part["kind"] == part["kind"]
            assert get_vector(matching_part) == pytest.approx(get_vector(part), abs=0.02)


@pytest.mark.parametrize(
    "depth",
    [
        np.zeros((0, 0), np.uint16),
        np.zeros((480, 640), np.uint16),
        np.full((480, 640), np.nan, np.float32),
        np.full((1, 1), 1000, np.uint16),
        np.pad(np.full((1, 1), 1000, np.uint16), 100),
    ],
    ids=["empty", "zeros", "NaN", "one pixel", "one valid pixel"],
)
def test_a_frame_with_nothing_to_describe_has_no_parts(depth):
    result = Segmenter().segment(depth, default_camera())
    assert result.labels.shape == depth.shape
    assert not result.labels.any()
    assert len(result.parts) == 0


def test_pure_noise_has_almost_no_parts():
    depth = np.random.default_rng(0).integers(500, 5000, (480, 640)).astype(np.uint16)
    assert len(Segmenter().segment(depth, default_camera()).parts) <= 3


@SENSORS
@pytest.mark.parametrize(
    ("model", "distortion"),
    [
        ("plumb_bob", (-0.2, 0.05, 0.001, -0.002, 0)),
        ("rational_polynomial", (0.5, 0.02, 0.001, 0.001, 0, 0.8, 0.1, 0.005)),
        ("equidistant", (-0.03, 0.02, -0.01, 0.002)),
    ],
)
def test_a_wall_through_a_distorting_lens_is_flat_to_the_corners(model, distortion, sensor):
    camera = Camera(450, 450, 322, 237, distortion, model)
    frame, result = segment_scene(scenes.wall(1.0), camera=camera, sensor=sensor)
    assert_one_plane(frame, result)
    corners = np.ix_(np.r_[:8, -8:0], np.r_[:8, -8:0])
    assert (result.labels[corners] > 0).mean() > 0.95
    assert np.nanmax(np.abs(result.reconstruction / frame.true_depth - 1)) < 0.01


def test_flying_pixels_belong_to_no_part():
    frame, result = segment_scene("cylinder")
    kernel = np.ones((3, 3), np.uint8)
    sides = (side(frame.true_depth, kernel) for side in (cv2.erode, cv2.dilate))
    is_far_from_both = np.all([np.abs(frame.depth / 1000 - side) > 0.04 for side in sides], axis=0)
    flying = frame.flying & is_far_from_both
    assert flying.sum() > 50
    assert (result.labels[flying] == 0).mean() > 0.95


@SENSORS
@pytest.mark.parametrize("axis", [(0, 0, 1), (1, 0.3, 0), (0.5, 0.2, 1)])
def test_a_cylinder_has_its_axis_center_and_radius(axis, sensor):
    can = cylinder((-0.05, 0, 0.06), 0.06, 0.25, axis)
    frame, result = segment_scene(place_on_floor(can), sensor=sensor)
    part = match_part(
        result, get_measured_mask(frame) & (frame.surfaces["kind"][frame.labels] == Kind.CYLINDER)
    )
    assert part["kind"] == Kind.CYLINDER
    assert part["radius"] == pytest.approx(0.06, rel=0.05)
    found_axis = frame.world.pose[:3, :3] @ get_vector(part, "axis_")
    assert abs(found_axis @ can.axes[:, 2]) > np.cos(np.radians(2))
    offset = (frame.to_world(get_vector(part, "center_")) - can.center) @ can.axes
    assert np.hypot(*offset[:2]) < 0.005
    assert abs(offset[2]) < 0.015


@SENSORS
@pytest.mark.parametrize("radius", [0.04, 0.15])
def test_a_sphere_has_its_center_and_radius_out_to_its_contour(radius, sensor):
    frame, result = segment_scene(place_on_floor(ball((0.1, 0, 0), radius)), sensor=sensor)
    part = match_part(result, get_measured_mask(frame) & (frame.objects == 1), 0.95)
    assert part["kind"] == Kind.SPHERE
    assert part["radius"] == pytest.approx(radius, rel=0.05)
    assert frame.to_world(get_vector(part, "center_")) == pytest.approx([0.1, 0, radius], abs=0.005)


@SENSORS
def test_a_thin_rod_and_a_small_block_are_found(sensor):
    rod, block = box((-0.1, 0, 0), (0.012, 0.004, 0.35)), box((0.1, 0, 0), (0.04, 0.04, 0.04))
    frame, result = segment_scene(place_on_floor(rod, block), sensor=sensor)
    floor = match_part(result, get_measured_mask(frame) & (frame.objects == 0))["id"]
    for object_id in (1, 2):
        labels = result.labels[get_measured_mask(frame) & (frame.objects == object_id)]
        assert np.isin(labels, (0, floor), invert=True).mean() > 0.75
    assert len(result.parts) <= 6


@SENSORS
def test_a_crease_lies_where_its_two_surfaces_meet(sensor):
    corner = World([scenes.FLOOR, plane((0, 0, 0), (0.2, -1, 0))], [], (0, -0.8, 0.6), (0, 0, 0))
    frame, result = segment_scene(corner, sensor=sensor)
    for face in list_surface_masks(frame, 1):
        mislabeled = (result.labels == match_part(result, face)["id"]) != face
        assert mislabeled.sum() < 1.5 * face.shape[1]  # within 1.5 px along the crease


@SENSORS
def test_a_wall_that_a_pillar_occludes_is_one_part(sensor):
    frame, result = segment_scene("cylinder", sensor=sensor)
    wall = get_measured_mask(frame) & (frame.surfaces["solid"][frame.labels] == 1)
    assert not wall[:, 320].any()
    match_part(result, wall, 0.97)


@SENSORS
def test_coplanar_faces_of_two_objects_are_separate_parts(sensor):
    boxes = [box((x, 0, 0), (0.2, 0.2, 0.12)) for x in (-0.15, 0.15)]
    frame, result = segment_scene(place_on_floor(*boxes), sensor=sensor)
    found = [match_part(result, face, 0.8)["id"] for face in list_surface_masks(frame, 3000)]
    assert len(set(found)) == len(found) == 5  # the floor, and the top and front of each


def test_a_surface_that_is_70_percent_occluded_is_recovered_where_one_robust_fit_fails():
    random = np.random.default_rng(0)
    boards = [
        box((x, random.uniform(0.95, 1.05), -1), (0.125, 0.005, 2), random.uniform(-15, 15))
        for x in np.linspace(-0.54, 0.54, 7)
    ]
    wall = scenes.wall(1.5)
    frame, result = segment_scene(World(wall.fixed, boards, wall.eye, wall.target))
    is_wall = get_measured_mask(frame) & (frame.objects == 0)
    assert is_wall.mean() <= 0.3

    rays, inverse = frame.camera.rays(is_wall.shape), 1000 / np.maximum(frame.depth, 1)
    basis, values = rays[get_measured_mask(frame)][::50], inverse[get_measured_mask(frame)][::50]
    start = np.linalg.lstsq(basis, values, rcond=None)[0]
    robust = least_squares(lambda c: basis @ c - values, start, loss="cauchy", f_scale=0.005).x
    assert np.median(np.abs(1 / (rays @ robust) - frame.true_depth)[is_wall]) > 0.2

    assert np.nanmedian(np.abs(result.reconstruction - frame.true_depth)[is_wall]) < 0.005
    assert match_part(result, is_wall, 0.95)["kind"] == Kind.PLANE


@pytest.mark.parametrize("shape", [(17, 23), (61, 67), (239, 321), (481, 643), (9, 500), (500, 9)])
def test_any_size_is_labeled_to_its_last_row_and_column(shape):
    camera = Camera(525, 525, shape[1] / 2, shape[0] / 2)
    _, result = segment_scene(scenes.wall(1.0), camera=camera, shape=shape)
    assert result.labels.shape == shape
    (label,) = result.parts["id"]
    for edge in (result.labels[0], result.labels[-1], result.labels[:, 0], result.labels[:, -1]):
        assert (edge == label).mean() > 0.9


@SENSORS
@pytest.mark.parametrize(("base_radius", "top_radius"), [(0.1, 0.03), (0.04, 0.065)])
def test_a_cone_has_its_axis_radius_and_half_angle(base_radius, top_radius, sensor):
    solid = cone((0, 0, 0), base_radius, top_radius, 0.2)
    frame, result = segment_scene(place_on_floor(solid), sensor=sensor)
    part = match_part(result, get_kind_mask(frame, Kind.CONE), 0.85)
    taper = (base_radius - top_radius) / 0.2
    center = frame.to_world(get_vector(part, "center_"))
    assert part["kind"] == Kind.CONE
    assert part["half_angle"] == pytest.approx(np.arctan(abs(taper)), abs=0.03)
    assert part["radius"] == pytest.approx(base_radius - taper * center[2], rel=0.05)
    assert center[:2] == pytest.approx([0, 0], abs=0.005)
    assert measure_angle(get_vector(part, "axis_"), np.sign(taper) * frame.up) < 3


def test_a_tunnel_seen_from_inside_is_one_cylinder():
    camera = default_camera()
    offsets = camera.rays((480, 640))[..., :2]
    a, b = (offsets**2).sum(-1), offsets @ [0.3, -0.2]
    depth = (np.sqrt(b * b + a * (1.2**2 - 0.13)) - b) / a
    noise = np.random.default_rng(0).normal(0, 0.002, depth.shape)
    result = Segmenter().segment(np.where(depth < 6, 1 / (1 / depth + noise), 0), camera)
    part = match_part(result, depth < 6, 0.97)
    assert part["kind"] == Kind.CYLINDER
    assert part["radius"] == pytest.approx(1.2, rel=0.02)


@pytest.mark.parametrize("scene", ["tabletop", "office"])
def test_the_coefficients_of_a_plane_are_that_plane(scene):
    parts = segment_scene(scene, sensor=Sensor(warp=0.004))[1].parts
    for part in parts[parts["kind"] == Kind.PLANE]:
        coefficients = np.array([part["c1"], part["c2"], part["c0"]])
        assert (part["c3"], part["c4"], part["c5"]) == (0, 0, 0)
        assert measure_angle(-coefficients, get_vector(part, "normal_")) < 0.01
        assert coefficients @ get_vector(part) == pytest.approx(1, abs=0.01)


def test_pixels_for_which_the_lens_has_no_ray_have_no_part():
    camera = Camera(100, 100, 159.5, 119.5, (0, 0, 0.3, 0.3, 0))
    result = Segmenter().segment(np.full((240, 320), 1500, np.uint16), camera)
    assert not result.labels[np.isnan(result.points[..., 0])].any()
    assert result.parts["z"] == pytest.approx([1.5])
