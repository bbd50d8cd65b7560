import struct
import tracemalloc
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mdl_segmentation.io.errors import MessageError
from mdl_segmentation.io.messages.decode import decode_message
from test.io.messages.builders import (
    build_compressed,
    build_compressed_depth,
    encode_image,
    encode_rvl,
    replace_fields,
)

RANDOM = np.random.default_rng(0)
MILLIMETERS = RANDOM.integers(0, 2**16, (12, 17), np.uint16) * (RANDOM.random((12, 17)) < 0.7)
METERS = RANDOM.uniform(0.2, 9.9, (12, 17)).astype(np.float32)
HEADER = bytes(12)
codecs = pytest.mark.parametrize("codec", ["png", "rvl"])


@codecs
def test_sixteen_bits_round_trip_exactly_whatever_the_header_holds(codec):
    depth = decode_message(build_compressed_depth(MILLIMETERS, codec)).get_depth()
    assert depth.dtype == np.uint16
    assert_array_equal(depth, MILLIMETERS)


@codecs
@pytest.mark.parametrize(("quantization", "depth_max"), [(100, 10), (50, 20)])
def test_floats_round_trip_within_the_step_of_the_headers_constants(codec, quantization, depth_max):
    message = build_compressed_depth(METERS, codec, quantization=quantization, depth_max=depth_max)
    depth = decode_message(message).get_depth()
    assert depth.dtype == np.float32
    assert (np.abs(depth - METERS) < 1.01 * METERS**2 / (quantization * (quantization + 1))).all()


@codecs
def test_invalid_floats_stay_invalid(codec):
    original = np.array([[np.nan, np.inf, -np.inf, 10.5, 1.0]], np.float32)
    depth = decode_message(build_compressed_depth(original, codec)).get_depth()
    assert_allclose(depth, [[np.nan] * 4 + [1.0]], atol=1e-3)


@codecs
def test_the_saturated_code_of_an_arm_sender_is_invalid(codec):
    codes = np.array([[65535, 0, 9091]], np.uint16)
    payload = encode_rvl(codes) if codec == "rvl" else encode_image(codes)
    data = struct.pack("<iff", 0, 10100, -1009) + payload
    depth = decode_message(build_compressed(data, f"32FC1; compressedDepth {codec}")).get_depth()
    assert_allclose(depth, [[np.nan, np.nan, 1.0]])


@pytest.mark.parametrize(
    "message_format", ["16UC1; compressedDepth", "16UC1", "mono16; compressedDepth png"]
)
def test_a_format_without_a_codec_is_png(message_format):
    message = replace_fields(build_compressed_depth(MILLIMETERS), format=message_format)
    assert_array_equal(decode_message(message).get_depth(), MILLIMETERS)


def test_rvl_matches_a_reference_vector():
    data = HEADER + struct.pack("<II", 3, 1) + bytes.fromhex("0030A112")
    assert decode_message(
        build_compressed(data, "16UC1; compressedDepth rvl")
    ).get_depth().tolist() == [[0, 5, 3]]


def test_a_nearly_empty_rvl_frame_is_not_rejected_for_its_ratio():
    original = np.full((120, 160), np.nan, np.float32)
    original[60, 80] = 2
    assert_allclose(
        decode_message(build_compressed_depth(original, "rvl")).get_depth(), original, atol=1e-3
    )


def test_lossless_depth_on_the_compressed_transport_is_accepted():
    message = build_compressed(encode_image(MILLIMETERS), "16UC1; png compressed ")
    assert_array_equal(decode_message(message).get_depth(), MILLIMETERS)


@pytest.mark.parametrize("message_format", ["16UC1; jpeg compressed mono8", "jpeg", ""])
def test_jpeg_depth_is_rejected_with_the_transport_as_a_hint(message_format):
    with pytest.raises(MessageError, match=r"JPEG destroys depth.*compressedDepth"):
        decode_message(
            build_compressed(encode_image(np.zeros((8, 8), np.uint8), ".jpg"), message_format)
        ).get_depth()


@pytest.mark.parametrize("extension", [".png", ".jpg"])
def test_a_compressed_color_image_gives_its_brightness(extension):
    message = build_compressed(
        encode_image(np.full((8, 8, 3), (20, 100, 200), np.uint8), extension), "bgr8; any"
    )
    assert_allclose(decode_message(message).get_brightness(), np.full((8, 8), 121), atol=1)


@pytest.mark.parametrize(
    ("data", "message_format", "expected_message"),
    [
        (b"", "16UC1; compressedDepth", "0 bytes are too few"),
        (HEADER, "16UC1; compressedDepth", "no readable PNG"),
        (HEADER, "16UC1; compressedDepth rvl", "ends before its size"),
        (HEADER + bytes(8), "16UC1; compressedDepth rvl", "empty: 0x0"),
        (HEADER, "16UC1; compressedDepth lz4", "png or rvl, not 'lz4'"),
        (HEADER, "rgb8; compressedDepth", "not 'rgb8'"),
        (HEADER, "zstd", "no readable PNG, JPEG"),
        (HEADER + encode_image(MILLIMETERS), "32FC1; compressedDepth", "A is 0 and B is 0"),
        (HEADER + encode_image(np.ones((2, 2), np.uint8)), "16UC1; compressedDepth", "16-bit gray"),
        (
            HEADER + encode_image(MILLIMETERS)[:-40],
            "16UC1; compressedDepth",
            "truncated or corrupt",
        ),
        (
            HEADER + encode_rvl(MILLIMETERS)[:-4],
            "16UC1; compressedDepth rvl",
            "truncated or corrupt",
        ),
        (
            HEADER + struct.pack("<II", 2, 1) + bytes.fromhex("0030A112"),
            "16UC1; compressedDepth rvl",
            "it is not 2x1",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_malformed_data_is_rejected_with_its_cause(data, message_format, expected_message):
    with pytest.raises(MessageError, match=expected_message):
        decode_message(build_compressed(data, message_format))


def test_no_changed_byte_of_a_png_gives_other_depth():
    message = build_compressed_depth(MILLIMETERS)
    for index in range(len(message.data)):
        data = message.data.copy()
        data[index] ^= 4
        try:
            depth = decode_message(build_compressed(data, message.format)).get_depth()
        except MessageError:
            continue
        assert_array_equal(depth, MILLIMETERS)


def _forge_png_size(side):
    data = bytearray(encode_image(MILLIMETERS))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


@codecs
@pytest.mark.parametrize("side", [8000, 10000, 2**31 - 1])
def test_a_huge_claimed_size_is_rejected_before_it_is_allocated(codec, side):
    data = _forge_png_size(side) if codec == "png" else struct.pack("<III", side, side, 0)
    decode_message(build_compressed_depth(MILLIMETERS, codec))  # loads the decoder
    tracemalloc.start()
    try:
        with pytest.raises(MessageError, match="too large"):
            decode_message(build_compressed(HEADER + data, f"16UC1; compressedDepth {codec}"))
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()
