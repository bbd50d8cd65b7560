import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mdl_segmentation.io.errors import MessageError
from mdl_segmentation.io.messages.decode import decode_message
from test.io.messages.builders import STORE, build_image, replace_fields, to_byte_array

MILLIMETERS = np.random.default_rng(0).integers(0, 2**16, (6, 9), np.uint16)
METERS = (MILLIMETERS / 1000).astype(np.float32)
METERS[0, :4] = np.nan, np.inf, -np.inf, 0
DOUBLES = METERS.astype(float)


@pytest.mark.parametrize("is_bigendian", [False, True])
@pytest.mark.parametrize("padding", [0, 1, 6])
@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [("16UC1", MILLIMETERS), ("mono16", MILLIMETERS), ("32FC1", METERS), ("64FC1", DOUBLES)],
)
def test_depth_is_read_with_any_padding_and_byte_order(encoding, pixels, padding, is_bigendian):
    depth = decode_message(
        build_image(pixels, encoding, padding=padding, is_bigendian=is_bigendian)
    ).get_depth()
    assert depth.dtype == pixels.dtype
    assert depth.flags.c_contiguous and depth.flags.aligned
    assert_array_equal(depth, pixels)


def test_plain_depth_is_not_copied():
    message = build_image(MILLIMETERS, "16UC1")
    assert np.shares_memory(decode_message(message).get_depth(), message.data)


def test_a_message_of_rclpy_is_decoded_identically():
    serialization = pytest.importorskip("rclpy.serialization")
    messages = pytest.importorskip("sensor_msgs.msg")
    sent = STORE.serialize_cdr(build_image(METERS, "32FC1", padding=3), "sensor_msgs/msg/Image")
    message = serialization.deserialize_message(bytes(sent), messages.Image)
    assert_array_equal(decode_message(message).get_depth(), METERS)


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ({"width": 0}, "empty: 0x6"),
        ({"height": 0}, "empty: 9x0"),
        ({"width": 2**32 - 1, "height": 2**32 - 1}, "too large"),
        ({"width": 8193}, "8193x6 is too large"),
        ({"width": 8192, "height": 8192}, "too large"),
        ({"step": 17}, "step of 17 bytes is too short"),
        ({"step": 0}, "step of 0 bytes"),
        ({"data": to_byte_array(107)}, "holds 107 bytes, not the 108"),
        ({"data": to_byte_array(216)}, "holds 216 bytes, not the 108"),
        ({"data": to_byte_array(0)}, "holds 0 bytes"),
        ({"encoding": "z16"}, "'z16' is not one"),
        ({"encoding": ""}, "'' is not one"),
        ({"encoding": "16SC1"}, "16SC1 cannot hold depth"),
        ({"encoding": "32FC1"}, "too short for 9 pixels of 32FC1"),
    ],
)
def test_a_malformed_image_is_rejected_with_its_cause(fields, expected_message):
    with pytest.raises(MessageError, match=expected_message):
        decode_message(replace_fields(build_image(MILLIMETERS, "16UC1"), **fields)).get_depth()


def test_a_frame_of_4096_by_4096_is_within_the_limit():
    assert decode_message(
        build_image(np.zeros((4096, 4096), np.uint16), "16UC1")
    ).get_depth().shape == (
        4096,
        4096,
    )


def test_colorized_depth_is_rejected_with_the_setting_as_a_hint():
    with pytest.raises(MessageError, match=r"colorizer\.enable"):
        decode_message(build_image(np.zeros((6, 9, 3), np.uint8), "rgb8")).get_depth()


def test_eight_bits_are_rejected_as_depth():
    with pytest.raises(MessageError, match=r"mono8 cannot hold depth.*set mode to intensity"):
        decode_message(build_image(np.zeros((6, 9), np.uint8), "mono8")).get_depth()
