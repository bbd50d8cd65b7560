from dataclasses import replace

import numpy as np
import pytest

from mdl_segmentation import Camera
from mdl_segmentation.io.errors import MessageError
from mdl_segmentation.io.messages.camera_info import parse_camera_info
from test.io.messages.builders import CAMERA, SHAPE, build_camera_info, build_matrix

RECTIFIED = Camera(150.0, 150.0, 80.0, 60.0)
RATIONAL = (0.5, -0.1, 1e-4, 2e-4, 0.01, 0.8, -0.05, 0.02)
DISTORTED = replace(CAMERA, distortion=(-0.2, 0.05, 0, 0, 0))


def parse_camera(info, shape=SHAPE, lens="auto", resized=False):
    return parse_camera_info(info, shape, lens, resized)[0]


def test_without_distortion_p_is_used():
    info = build_camera_info(p=build_matrix(RECTIFIED, 4))
    assert parse_camera_info(info, SHAPE, "auto", False) == (RECTIFIED, "the CameraInfo's P")


def test_with_distortion_k_and_d_are_used_unless_the_image_is_rectified():
    info = build_camera_info(DISTORTED, p=build_matrix(RECTIFIED, 4))
    assert parse_camera(info) == DISTORTED
    assert parse_camera(info, lens="rectified") == RECTIFIED


def test_raw_takes_k_even_without_distortion():
    assert parse_camera(build_camera_info(p=build_matrix(RECTIFIED, 4)), lens="raw") == CAMERA


@pytest.mark.parametrize("name", ["rational_polynomial", "plumb_bob"], ids=["kinect", "orbbec"])
def test_eight_coefficients_are_the_rational_model_whatever_its_name(name):
    rays = parse_camera(build_camera_info(d=np.array(RATIONAL), distortion_model=name)).rays(SHAPE)
    truth = replace(CAMERA, distortion=RATIONAL, model="rational_polynomial")
    assert np.array_equal(rays, truth.rays(SHAPE))
    assert not np.allclose(rays, CAMERA.rays(SHAPE), atol=0.01)


def test_a_fisheye_with_a_fifth_coefficient_of_zero_is_equidistant():
    info = build_camera_info(d=np.array([0.1, 0.01, 0, 0, 0]), distortion_model="equidistant")
    assert parse_camera(info) == replace(CAMERA, distortion=(0.1, 0.01, 0, 0), model="equidistant")


def test_a_raw_fisheye_without_coefficients_is_no_pinhole():
    found = parse_camera(build_camera_info(distortion_model="equidistant"), lens="raw")
    assert found.rays_at(np.array(81.5 + 70), np.array(58.0))[0] == pytest.approx(np.tan(0.5), 1e-4)


def test_a_p_of_zeros_falls_back_to_k():
    assert parse_camera(build_camera_info(p=np.zeros(12), r=np.zeros(9))) == CAMERA


def test_an_identity_k_falls_back_to_p_and_a_roi_one_pixel_short_is_the_full_image():
    assert parse_camera(build_camera_info(k=np.eye(3).ravel(), roi=(0, 0, 159, 119))) == CAMERA


def test_an_empty_d_and_model_are_a_pinhole():
    assert parse_camera(build_camera_info(d=np.zeros(0), distortion_model="")) == CAMERA


def test_a_right_cameras_baseline_changes_nothing():
    p = build_matrix(CAMERA, 4)
    p[3] = -CAMERA.fx * 0.05
    assert parse_camera(build_camera_info(p=p)) == CAMERA


def test_the_roi_is_subtracted_before_the_binning_divides():
    info = build_camera_info(roi=(20, 10, 100, 80), binning_x=2, binning_y=4)
    assert parse_camera(info, (20, 50)) == Camera(70, 35.5, (81.5 - 20) / 2, (58 - 10) / 4)


def test_binning_that_does_not_divide_the_size_may_round_either_way():
    info = build_camera_info(binning_x=3, binning_y=1)
    assert parse_camera(info, (120, 53)) == parse_camera(info, (120, 54))


def test_a_decimated_frame_with_unchanged_info_is_rejected_unless_resized_is_set():
    with pytest.raises(MessageError, match=r"80x60 but its CameraInfo is for 160x120.*set resized"):
        parse_camera(build_camera_info(), (60, 80))
    assert parse_camera(build_camera_info(), (60, 80), resized=True) == Camera(70, 71, 40.5, 28.75)


def test_gazebos_default_focal_length_is_accepted_only_at_its_own_size():
    assert (
        parse_camera(build_camera_info(Camera(277, 277, 160, 120), (240, 320)), (240, 320)).fx
        == 277
    )
    with pytest.raises(MessageError, match="Gazebo's default"):
        parse_camera(build_camera_info(Camera(277, 277, 320, 240), (480, 640)), (480, 640))


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ({"k": np.zeros(9), "p": np.zeros(12)}, "no calibration in K or P: set intrinsics"),
        ({"k": np.full(9, np.nan), "p": np.full(12, np.inf)}, "no calibration"),
        ({"p": build_matrix(Camera(140, 140, 320, 240), 4)}, r"\(320, 240\) lies outside"),
        ({"k": np.array([140, 5, 80, 0, 140, 60, 0, 0, 1.0])}, "skew of 5"),
        ({"d": np.ones(5), "distortion_model": "ftheta"}, "not 'ftheta'.*set lens to rectified"),
        ({"d": np.ones(3)}, "does not have 3 coefficients"),
        ({"d": np.full(5, np.nan)}, "must be finite"),
        ({"d": np.full(14, 0.01)}, "tilted sensor"),
        ({"roi": (100, 0, 160, 120)}, "ROI reaches outside"),
        ({"binning_x": 2, "binning_y": 2}, "CameraInfo is for 80x60"),
    ],
)
def test_a_camera_that_would_give_wrong_geometry_is_rejected(fields, expected_message):
    with pytest.raises(MessageError, match=expected_message):
        parse_camera(build_camera_info(**fields))
