from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from mdl_segmentation import Config
from mdl_segmentation.io.errors import MessageError
from mdl_segmentation.io.messages.cloud import decode_cloud
from mdl_segmentation.io.messages.cloud_camera import recover_camera
from mdl_segmentation.io.messages.encode import read_table_message
from mdl_segmentation.io.pipeline import Pipeline
from mdl_segmentation.io.transforms import stack_columns
from test.io.messages.builders import (
    CAMERA,
    SHAPE,
    build_cloud,
    build_output,
    compute_points,
    render_board_and_wall,
)

POINTS = compute_points(render_board_and_wall())
PIXEL_ORDERS = {
    "row-major": lambda array: array,
    "bottom-up": lambda array: array[::-1],
    "mirrored": lambda array: array[:, ::-1],
    "reversed": lambda array: array[::-1, ::-1],
    "transposed": lambda array: array.swapaxes(0, 1),
    "column-major": lambda array: array.swapaxes(0, 1).reshape(array.shape),
    "swapped sides": lambda array: array.reshape(160, 120, 3),
}


def recover(points, stated=None, previous=None):
    return recover_camera(decode_cloud(build_cloud(points)), lambda shape: stated, previous)


def assert_outputs_match_points(points):
    frame = Pipeline(Config()).segment_message(build_cloud(points))
    cloud, parts = (read_table_message(build_output(name, frame)) for name in ("cloud", "parts"))
    assert_allclose(stack_columns(cloud), points.reshape(-1, 3), atol=1e-4)
    assert len(parts) == 2
    board = min(parts, key=lambda part: part["pixels"])
    assert_allclose(stack_columns(board), points[frame.labels == board["id"]].mean(0), atol=0.01)


@pytest.mark.parametrize("order", PIXEL_ORDERS)
@pytest.mark.parametrize("x_forward", [False, True])
def test_outputs_keep_the_pixel_order_of_the_cloud(order, x_forward):
    points = compute_points(render_board_and_wall(), x_forward=x_forward)
    assert_outputs_match_points(PIXEL_ORDERS[order](points))


@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
def test_outputs_keep_any_axis_directions(order):
    for signs in product((1, -1), repeat=3):
        assert_outputs_match_points(POINTS[..., order] * signs)


@pytest.mark.parametrize("invalid", [np.nan, 0.0, np.inf])
@pytest.mark.parametrize("name", ["optical", "x_forward"])
def test_the_camera_and_its_axes_are_recovered(name, invalid):
    points = compute_points(render_board_and_wall(), x_forward=name == "x_forward")
    camera, axes = recover(np.nan_to_num(points, nan=invalid))
    assert axes.name == name
    assert_allclose(camera.rays(SHAPE), CAMERA.rays(SHAPE), atol=1e-5)


def test_points_rounded_to_millimeters_give_the_camera():
    camera, _ = recover(np.round(POINTS / 4, 3))
    assert_allclose(camera.rays(SHAPE), CAMERA.rays(SHAPE), atol=1e-3)


@pytest.mark.parametrize("channels", [1, 3], ids=["gazebo", "independent"])
@pytest.mark.parametrize("sigma", [0.002, 0.007, 0.03])
def test_noise_on_all_coordinates_is_accepted(sigma, channels):
    points = compute_points(render_board_and_wall(), x_forward=True)
    points = points + np.random.default_rng(0).normal(0, sigma, (*SHAPE, channels))
    assert recover(points, CAMERA).camera is CAMERA
    assert_allclose(recover(points).camera.rays(SHAPE), CAMERA.rays(SHAPE), atol=sigma / 4)


def test_the_lens_of_an_unrectified_cloud_is_recovered():
    expected = replace(CAMERA, distortion=(0.5, -0.1, 1e-4, 2e-4, 0.01, 0.8, -0.05, 0.02))
    camera, _ = recover(compute_points(render_board_and_wall(), expected))
    assert_allclose(camera.rays(SHAPE), expected.rays(SHAPE), atol=0.3 / expected.fx)


def test_a_stated_camera_is_used_only_if_the_points_confirm_it():
    assert recover(POINTS[::-1], CAMERA).camera is CAMERA
    assert recover(POINTS, replace(CAMERA, fx=150)).camera.fx == pytest.approx(CAMERA.fx)


def test_the_previous_camera_is_kept_while_it_fits():
    previous = recover(POINTS)
    assert recover(POINTS * 2, previous=previous) is previous
    assert recover(POINTS * np.nan, previous=previous) is previous
    assert recover(POINTS * (2, 2, 1), previous=previous).camera.fx == pytest.approx(CAMERA.fx / 2)


@pytest.mark.parametrize("half_angle", [0.8, np.pi])
def test_a_lidar_scan_is_reported_as_one(half_angle):
    azimuth, elevation = np.meshgrid(
        np.linspace(-half_angle, half_angle, 256), np.linspace(0.3, -0.3, 32)
    )
    points = 5 * np.stack([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)], -1)
    with pytest.raises(MessageError, match="is a lidar scan"):
        recover(points)


@pytest.mark.parametrize(
    "points",
    [
        POINTS + np.array([0.3, 0, 0]),
        POINTS @ Rotation.from_euler("x", 0.5).as_matrix(),
        np.random.default_rng(0).permutation(POINTS.reshape(-1, 3)).reshape(POINTS.shape),
    ],
    ids=["translated", "tilted", "shuffled"],
)
def test_a_cloud_outside_its_cameras_frame_is_rejected(points):
    with pytest.raises(MessageError, match="do not lie on the rays of a camera"):
        recover(points, CAMERA)


def test_a_first_cloud_without_points_is_rejected():
    with pytest.raises(MessageError, match="too few points"):
        recover(POINTS * np.nan)
