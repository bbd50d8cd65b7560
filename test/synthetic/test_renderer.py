import cv2
import numpy as np
import pytest

from mdl_segmentation import Camera, Kind
from mdl_segmentation.synthetic import IDEAL, SCENES, Sensor, World, render, scenes, solids, stream

SMALL = (120, 160)


def get_world_points(frame):
    return frame.to_world(frame.camera.rays(frame.depth.shape) * frame.true_depth[..., None])


def make_world(*objects):
    return World([scenes.FLOOR], objects, (0, -0.8, 0.6), (0, 0, 0.1))


@pytest.mark.parametrize("name", [name for name in SCENES if name != "clutter"])
def test_each_scene_shows_all_of_its_objects(name):
    frame = render(name, shape=SMALL)
    assert frame.depth.shape == frame.intensity.shape == frame.labels.shape == SMALL
    assert set(np.unique(frame.objects)) == set(range(len(frame.world.things) + 1))
    assert np.array_equal(np.isnan(frame.true_depth), frame.labels == 0)


def test_the_floor_is_level_and_up_is_its_normal():
    frame = render("floor", shape=SMALL, sensor=IDEAL)
    assert np.abs(get_world_points(frame)[..., 2]).max() < 1e-5
    assert frame.up == pytest.approx([0, -np.cos(np.radians(40)), -np.sin(np.radians(40))])


def test_a_ball_and_a_can_have_their_radii():
    ball, can = solids.ball((-0.2, 0, 0), 0.1), solids.cylinder((0.2, 0, 0), 0.05, 0.2)
    frame = render(make_world(ball, can), shape=SMALL, sensor=IDEAL)
    points, kinds = get_world_points(frame), frame.surfaces["kind"][frame.labels]
    from_center = points[kinds == Kind.SPHERE] - (-0.2, 0, 0.1)
    from_axis = points[kinds == Kind.CYLINDER][:, :2] - (0.2, 0)
    assert np.linalg.norm(from_center, axis=1) == pytest.approx(0.1, abs=1e-5)
    assert np.linalg.norm(from_axis, axis=1) == pytest.approx(0.05, abs=1e-5)


@pytest.mark.parametrize(
    ("solid", "expected_radii"),
    [
        (solids.cone((0, 0, 0), 0.15, 0, 0.2), [0.075]),
        (solids.cone((-0.1, 0, 0.1), 0.05, 0.1, 0.2, (1, 0.3, 0)), [0.075]),
        (solids.cup((0, 0, 0), 0.05, 0.1, 0.2, wall=0.004), [0.075, 0.0715]),
    ],
)
def test_cone_surfaces_match_their_radius_and_half_angle(solid, expected_radii):
    frame = render(make_world(solid), shape=SMALL, sensor=IDEAL)
    labels = np.flatnonzero(frame.surfaces["kind"] == Kind.CONE)
    assert frame.surfaces["radius"][labels] == pytest.approx(expected_radii)
    for label, surface in zip(labels, solid.surfaces):
        x, y, z = ((get_world_points(frame)[frame.labels == label] - solid.center) @ solid.axes).T
        slope, radius = np.polyfit(z - surface.corners()[:, 2].mean(), np.hypot(x, y), 1)
        assert radius == pytest.approx(surface.radius, abs=1e-5)
        assert np.arctan(abs(slope)) == pytest.approx(frame.surfaces["half_angle"][label], abs=1e-4)


def test_a_rotated_box_shows_three_faces_that_span_its_size():
    box = solids.box((0, 0, 0), (0.3, 0.2, 0.1), 30)
    frame = render(make_world(box), sensor=IDEAL)
    local = (get_world_points(frame)[frame.objects == 1] - box.center) @ box.axes
    assert len(np.unique(frame.labels[frame.objects == 1])) == 3
    assert np.ptp(local, axis=0) == pytest.approx([0.3, 0.2, 0.1], abs=0.002)


def test_a_distorted_frame_projects_back_onto_its_pixels():
    camera = Camera(130, 130, 80, 60, (-0.2, 0.05, 0.002, -0.001, 0))
    frame = render("blocks", camera, SMALL, IDEAL)
    points = (camera.rays(SMALL) * frame.depth[..., None]).reshape(-1, 3).astype(float)
    matrix = np.array([[130.0, 0, 80], [0, 130, 60], [0, 0, 1]])
    pixels = cv2.projectPoints(
        points, np.zeros(3), np.zeros(3), matrix, np.array(camera.distortion)
    )
    assert np.abs(pixels[0].reshape(*SMALL, 2) - np.dstack(np.mgrid[:120, :160][::-1])).max() < 0.05


@pytest.mark.parametrize("distance", [1.0, 3.0])
def test_noise_is_correlated_and_constant_in_disparity(distance):
    frame = render(scenes.wall(distance), sensor=Sensor(step=0, warp=0, metres=True))
    error = 1 / frame.depth - 1 / frame.true_depth
    assert error.std() == pytest.approx(Sensor().noise, rel=0.05)
    assert np.corrcoef(error[:, 1:].ravel(), error[:, :-1].ravel())[0, 1] > 0.7


def test_disparity_is_quantized():
    steps = 1 / render("wall", shape=SMALL, sensor=Sensor(metres=True)).depth / Sensor().step
    assert np.abs(steps - np.rint(steps)).max() < 1e-3


def test_flying_pixels_lie_only_at_discontinuities():
    frame = render("blocks")
    assert frame.flying.sum() > 100
    labels = frame.labels.astype(np.uint8)
    at_border = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    assert at_border[frame.flying].all()
    assert not render("floor").flying.any()


def test_the_seed_determines_the_noise():
    first, again, other = (render("wall", shape=SMALL, seed=seed).depth for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_stream_orbits_to_both_sides():
    eye_x = [frame.world.eye[0] for frame in stream("blocks", count=4, shape=SMALL)]
    assert eye_x == pytest.approx([0, 0.118, 0, -0.118], abs=0.001)


def test_an_unknown_scene_error_lists_the_choices():
    with pytest.raises(ValueError, match=r"one of tabletop, .* not 'moon'"):
        render("moon")
