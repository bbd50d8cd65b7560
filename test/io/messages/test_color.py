import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mdl_segmentation.io.errors import MessageError
from mdl_segmentation.io.messages import color
from mdl_segmentation.io.messages.decode import decode_message
from test.io.messages.builders import build_image, replace_fields, to_byte_array

COLOR = {"r": 200, "g": 100, "b": 20, "a": 255}
GRAY = 0.299 * 200 + 0.587 * 100 + 0.114 * 20
MOSAICS = ["rggb", "bggr", "gbrg", "grbg"]
LUMA = np.arange(48, dtype=np.uint8).reshape(6, 8) + 30


@pytest.mark.parametrize(("bits", "dtype"), [(8, np.uint8), (16, np.uint16)])
@pytest.mark.parametrize("order", ["rgb", "bgr", "rgba", "bgra"])
def test_color_becomes_brightness(order, bits, dtype):
    pixels = np.tile(np.array([COLOR[channel] for channel in order], dtype), (6, 8, 1))
    gray = decode_message(
        build_image(pixels, f"{order}{bits}", padding=3, is_bigendian=True)
    ).get_brightness()
    assert gray.dtype == dtype
    assert_allclose(gray, np.full((6, 8), GRAY), atol=1)


@pytest.mark.parametrize(("bits", "dtype"), [(8, np.uint8), (16, np.uint16)])
@pytest.mark.parametrize("mosaic", MOSAICS)
def test_each_bayer_mosaic_becomes_brightness(mosaic, bits, dtype):
    pixels = np.tile(np.array([COLOR[site] for site in mosaic], dtype).reshape(2, 2), (3, 4))
    gray = decode_message(build_image(pixels, f"bayer_{mosaic}{bits}")).get_brightness()
    assert_allclose(gray, np.full((6, 8), GRAY), atol=1)


@pytest.mark.parametrize(
    ("encoding", "luma_channel"), [("yuv422", 1), ("uyvy", 1), ("yuv422_yuy2", 0), ("yuyv", 0)]
)
def test_packed_yuv_gives_its_luma(encoding, luma_channel):
    pixels = np.full((6, 8, 2), 128, np.uint8)
    pixels[..., luma_channel] = LUMA
    assert_array_equal(decode_message(build_image(pixels, encoding)).get_brightness(), LUMA)


@pytest.mark.parametrize(("encoding", "chroma"), [("nv12", 24), ("nv21", 24), ("nv24", 96)])
def test_planar_yuv_gives_its_luma(encoding, chroma):
    message = replace_fields(
        build_image(LUMA, encoding), data=to_byte_array(LUMA.tobytes() + bytes(chroma))
    )
    assert_array_equal(decode_message(message).get_brightness(), LUMA)


@pytest.mark.parametrize(
    ("shape", "encoding", "expected_message"),
    [
        ((6, 7, 2), "yuyv", "even width, not 7"),
        ((2, 8), "bayer_rggb8", "too small for a Bayer"),
        ((6, 8, 2), "8UC2", "no known meaning"),
    ],
)
def test_unconvertible_images_are_rejected(shape, encoding, expected_message):
    with pytest.raises(MessageError, match=expected_message):
        decode_message(build_image(np.zeros(shape, np.uint8), encoding)).get_brightness()


def _decode_with_bridge(message, encoding):
    cv_bridge = pytest.importorskip("cv_bridge")
    return cv_bridge.CvBridge().imgmsg_to_cv2(message, encoding)


@pytest.mark.parametrize("is_bigendian", [False, True])
@pytest.mark.parametrize(
    ("encoding", "dtype"), [("16UC1", "u2"), ("mono16", "u2"), ("32FC1", "f4")]
)
def test_cv_bridge_reads_depth_as_we_do(encoding, dtype, is_bigendian):
    # Without padding: some releases of cv_bridge ignore `step`.
    message = build_image((LUMA * 77.0).astype(dtype), encoding, is_bigendian=is_bigendian)
    assert_array_equal(
        _decode_with_bridge(message, "passthrough"), decode_message(message).get_depth()
    )


@pytest.mark.parametrize(
    ("encoding", "channels"),
    [("rgb8", (3,)), ("bgra8", (4,)), ("yuv422", (2,)), *((f"bayer_{m}8", ()) for m in MOSAICS)],
)
def test_brightness_is_the_same_with_cv_bridge_and_without(encoding, channels, monkeypatch):
    message = build_image(
        np.random.default_rng(0).integers(0, 256, (6, 8, *channels), np.uint8), encoding
    )
    expected = _decode_with_bridge(message, "mono8")
    assert color._load_bridge() is not None
    assert_array_equal(decode_message(message).get_brightness(), expected)
    monkeypatch.setattr(color, "_load_bridge", lambda: None)
    assert_array_equal(decode_message(message).get_brightness(), expected)
