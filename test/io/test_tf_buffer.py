import numpy as np
import pytest
from numpy.testing import assert_allclose

from mdl_segmentation.io.tf_buffer import TransformBuffer, TransformError
from test.io.messages.builders import build_transform, create_pose

MOUNT = create_pose((0.2, 0, 0.5), pitch=20)


def create_buffer(*samples):
    """A static camera on a base whose (seconds, x, yaw) in odom are `samples`."""
    buffer = TransformBuffer()
    buffer.add([build_transform("/base", "/camera", MOUNT)], is_static=True)
    for seconds, x, yaw in samples:
        pose = create_pose((x, 0, 0), yaw=yaw)
        buffer.add([build_transform("odom", "base", pose, seconds)], is_static=False)
    return buffer


def look_up(buffer, seconds, target="odom", source="camera"):
    return buffer.lookup(target, source, round(seconds * 1e9))


def test_a_chain_is_composed_and_interpolated_in_both_directions():
    buffer = create_buffer((10.0, 0, 170), (10.2, 1, -170))
    expected = create_pose((0.5, 0, 0), yaw=180) @ MOUNT
    assert_allclose(look_up(buffer, 10.1), expected, atol=1e-9)
    assert_allclose(look_up(buffer, 10.1, "camera", "odom"), np.linalg.inv(expected), atol=1e-9)


def test_the_nearest_sample_is_used_only_within_the_age_limit():
    buffer = create_buffer((10.0, 1, 0), (20.0, 1, 0))
    assert_allclose(look_up(buffer, 20.4), create_pose((1, 0, 0)) @ MOUNT, atol=1e-9)
    for seconds in (9.4, 15, 20.6):
        with pytest.raises(TransformError, match=r"'base' to 'odom' is .* the limit is 0\.5 s"):
            look_up(buffer, seconds)


def test_a_stale_link_above_the_common_ancestor_is_irrelevant():
    assert_allclose(look_up(create_buffer((10.0, 1, 0)), 99, "base"), MOUNT, atol=1e-9)


def test_a_loop_clears_the_moving_link_and_keeps_the_static_one():
    buffer = create_buffer((100.0, 9, 0), (5.0, 1, 0))
    assert_allclose(look_up(buffer, 5), create_pose((1, 0, 0)) @ MOUNT, atol=1e-9)
    with pytest.raises(TransformError):
        look_up(buffer, 100)


def test_a_slightly_late_sample_is_inserted_in_order():
    buffer = create_buffer((10.0, 0, 0), (10.2, 2, 0), (10.1, 5, 0))
    assert look_up(buffer, 10.15, source="base")[0, 3] == pytest.approx(3.5)


def test_invalid_transforms_and_cycles_connect_nothing():
    buffer, invalid = create_buffer(), build_transform("odom", "base", np.eye(4))
    invalid.transform.rotation.w = np.nan
    buffer.add([invalid, build_transform("camera", "base", np.eye(4))], is_static=True)
    with pytest.raises(TransformError, match="does not connect 'camera' to 'odom'"):
        look_up(buffer, 0)
