import numpy as np
import pytest
from numpy.testing import assert_allclose

from mdl_segmentation import Config
from mdl_segmentation.io.axes import OPTICAL_TO_BODY, Axes
from mdl_segmentation.io.tf_buffer import TransformBuffer
from mdl_segmentation.io.tf_lookup import TransformLookup
from mdl_segmentation.io.transforms import create_transform
from test.io.messages.builders import build_transform, create_pose

OPTICAL = create_transform(OPTICAL_TO_BODY)


def create_lookup(mount, frame_id="camera"):
    buffer = TransformBuffer()
    buffer.add([build_transform("base_link", frame_id, mount)], is_static=True)
    return TransformLookup(buffer, frame_id, 0)


@pytest.mark.parametrize("up_frame", ["base_link", ""])
@pytest.mark.parametrize("pitch", [-40, 0, 30, 70, 80, 90])
@pytest.mark.parametrize("roll", [0, 8])
def test_an_x_forward_frame_is_distinguished_from_an_optical_one(up_frame, pitch, roll):
    body = create_pose((0, 0, 0.5), roll, pitch, yaw=50)
    assert create_lookup(body).infer_image_axes(up_frame, True).name == "x_forward"
    assert create_lookup(body @ OPTICAL).infer_image_axes(up_frame, True).name == "optical"


@pytest.mark.parametrize("roll", [-90, 90, 180])
def test_a_rolled_real_camera_stays_optical(roll):
    mount = create_pose(roll=roll, pitch=10) @ OPTICAL
    assert create_lookup(mount).infer_image_axes("base_link", False).name == "optical"
    lookup = create_lookup(mount, "zed_left_camera_frame_optical")
    assert lookup.infer_image_axes("base_link", True).name == "optical"


def test_axes_are_unknown_until_tf_has_the_frame():
    lookup = TransformLookup(TransformBuffer(), "camera", 0)
    assert lookup.infer_image_axes("", True) is None
    assert lookup.infer_image_axes("base_link", True) is None


def test_without_up_frame_only_a_mounted_float_camera_can_be_x_forward():
    assert create_lookup(np.eye(4)).infer_image_axes("", True) is None
    assert create_lookup(create_pose((0, 0, 1))).infer_image_axes("", False) is None


def test_the_camera_pose_needs_a_moving_link_and_prefers_odom():
    lookup, odometry = create_lookup(OPTICAL), create_pose((1, 2, 0), yaw=30)
    assert lookup.find_camera_transforms(Axes(), Config()).to_fixed_frame is None
    moving_links = [
        build_transform("odom", "base_link", odometry),
        build_transform("map", "odom", create_pose((7, 0, 0))),
    ]
    lookup.buffer.add(moving_links, is_static=False)
    pose = lookup.find_camera_transforms(Axes(), Config()).to_fixed_frame
    assert_allclose(pose, odometry @ OPTICAL, atol=1e-9)


def test_a_missing_frame_is_named_in_the_errors():
    config = Config(up_frame="base_link", target_frame="gripper")
    transforms = create_lookup(OPTICAL).find_camera_transforms(Axes(), config)
    assert transforms.to_up_frame is not None and transforms.to_target_frame is None
    assert len(transforms.errors) == 1 and "target_frame gripper" in transforms.errors[0]


def test_frames_at_one_position_are_the_same_camera():
    lookup = create_lookup(np.eye(4))
    color = build_transform("camera", "color", create_pose((0.015, 0, 0)))
    lookup.buffer.add([color, build_transform("camera", "optical", OPTICAL)], is_static=True)
    assert lookup.is_same_camera("optical") and not lookup.is_same_camera("color")
