"""Valid messages give results, and any other gives a result or a MessageError."""

import copy
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from mdl_segmentation import Camera, Config, Segmenter
from mdl_segmentation.io.errors import InternalError, MessageError
from mdl_segmentation.io.messages.camera_info import parse_camera_info
from mdl_segmentation.io.messages.decode import decode_message
from mdl_segmentation.io.pipeline import Pipeline
from test.io.messages import builders
from test.io.messages.builders import replace_fields, to_byte_array

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

CAMERA = Camera(20, 20, 7.5, 5.5)
DEPTH = np.random.default_rng(0).uniform(1, 2, (12, 16)).astype(np.float32)
SIZES = st.integers(0, 70) | st.sampled_from([8192, 8193, 2**16, 2**31, 2**32 - 1])
FLOATS = st.floats() | st.floats(-2, 30) | st.just(0.0)
ENCODINGS = st.text(max_size=5) | st.sampled_from(
    ["16UC1", "32FC1", "64FC1", "8SC1", "32SC1", "16UC2", "rgb8", "bgra16", "bayer_rggb8", "yuyv"]
)
COMPRESSED = [
    *(
        builders.build_compressed_depth(depth, codec)
        for depth in (DEPTH, builders.to_millimeters(DEPTH))
        for codec in ("png", "rvl")
    ),
    builders.build_compressed(builders.encode_image((DEPTH * 99).astype(np.uint8), ".jpg"), "jpeg"),
]


@st.composite
def corrupt(draw, data):
    data = bytearray(data)
    for _ in range(draw(st.integers(0, 4))):
        index = draw(st.integers(0, 40) | st.integers(0, len(data)))
        replacement = draw(st.binary(max_size=8))
        data[index : index + len(replacement)] = replacement
    return to_byte_array(data[: draw(st.just(len(data)) | st.integers(0, len(data)))])


def change_fields(**fields):
    """A few changes at a time, so that a message gets past the first check."""
    change = st.one_of([st.tuples(st.just(name), values) for name, values in fields.items()])
    return st.lists(change, max_size=3).map(dict)


def assert_result_or_message_error(message, mode):
    pipeline = Pipeline(Config(mode=mode))
    pipeline.set_camera_info(builders.build_camera_info(CAMERA, DEPTH.shape))
    with suppress(MessageError):
        frame = pipeline.segment_message(message)
        assert frame.labels.size == frame.image.size


modes = pytest.mark.parametrize("mode", ["range", "intensity", "silhouette"])


@modes
@seeded
@given(
    change_fields(width=SIZES, height=SIZES, step=SIZES, encoding=ENCODINGS, is_bigendian=SIZES),
    corrupt(DEPTH.tobytes()),
)
def test_any_image(mode, fields, data):
    assert_result_or_message_error(
        replace_fields(builders.build_image(DEPTH, "32FC1"), data=data, **fields), mode
    )


@modes
@seeded
@given(st.sampled_from(COMPRESSED), st.sampled_from(COMPRESSED), st.data())
def test_any_compressed_image(mode, message, other, data):
    message_format = data.draw(
        st.just(message.format) | st.just(other.format) | st.text(max_size=9)
    )
    assert_result_or_message_error(
        builders.build_compressed(data.draw(corrupt(message.data)), message_format), mode
    )


CLOUD = builders.build_cloud(builders.compute_points(DEPTH, CAMERA))


@seeded
@given(
    change_fields(
        width=SIZES, height=SIZES, point_step=SIZES, row_step=SIZES, is_bigendian=st.booleans()
    ),
    change_fields(offset=SIZES, datatype=st.integers(0, 9), name=st.sampled_from("xyzw")),
    corrupt(CLOUD.data),
)
def test_any_cloud(fields, field, data):
    message = replace_fields(copy.deepcopy(CLOUD), data=data, **fields)
    replace_fields(message.fields[2], **field)
    assert_result_or_message_error(message, "range")


@seeded
@given(arrays(np.float32, (5, 6, 3), elements=st.floats(width=32)))
def test_any_points(points):
    assert_result_or_message_error(builders.build_cloud(points), "range")


@seeded
@given(
    change_fields(
        width=SIZES,
        height=SIZES,
        binning_x=SIZES,
        roi=st.tuples(SIZES, SIZES, SIZES, SIZES),
        k=arrays(float, 9, elements=FLOATS),
        p=st.tuples(FLOATS, FLOATS).map(lambda f: np.array([f[0], 0, 7, 0, 0, f[1], 5, *[0] * 5])),
        d=arrays(float, st.integers(0, 15), elements=FLOATS),
        distortion_model=st.sampled_from(["", "equidistant", "rational_polynomial", "other"]),
    ),
    st.booleans(),
)
def test_any_camera_info(fields, resized):
    info, config = (
        builders.build_camera_info(CAMERA, DEPTH.shape, **fields),
        Config(resized=resized),
    )
    with suppress(MessageError):
        pipeline = Pipeline(config)
        pipeline.set_camera_info(info)
        result = pipeline.segment_message(builders.build_image(DEPTH, "32FC1")).result
        assert result.camera == parse_camera_info(info, DEPTH.shape, "auto", resized)[0]


@seeded
@given(arrays(np.uint16, array_shapes(min_dims=2, max_dims=2, max_side=12)))
def test_rvl_round_trips_any_frame(depth):
    assert np.array_equal(
        decode_message(builders.build_compressed_depth(depth, "rvl")).get_depth(), depth
    )


VALID_BUILDERS = [
    lambda depth, camera: builders.build_image(depth, "32FC1", padding=3),
    lambda depth, camera: builders.build_image(depth.astype(float), "64FC1", is_bigendian=True),
    lambda depth, camera: builders.build_image(builders.to_millimeters(depth), "16UC1"),
    lambda depth, camera: builders.build_compressed_depth(depth, "rvl"),
    lambda depth, camera: builders.build_compressed_depth(builders.to_millimeters(depth), "png"),
    lambda depth, camera: builders.build_cloud(builders.compute_points(depth, camera)),
]


@modes
@settings(seeded, max_examples=40)
@given(
    st.sampled_from(VALID_BUILDERS), st.integers(48, 70), st.integers(48, 70), st.floats(0.5, 4.0)
)
def test_any_valid_message_gives_the_part_that_it_shows(mode, build, rows, columns, distance):
    camera = Camera(60, 60, columns / 2, rows / 2)
    depth = np.full((rows, columns), 2 * distance, np.float32)
    depth[12:-12, 12:-12] = distance
    pipeline = Pipeline(Config(mode=mode))
    pipeline.set_camera_info(builders.build_camera_info(camera, depth.shape))
    frame = pipeline.segment_message(build(depth, camera))
    part_id = frame.labels[rows // 2, columns // 2]
    assert part_id and np.mean((frame.labels == part_id) == (depth == depth.min())) > 0.9
    if mode == "range":
        (part,) = frame.result.parts[frame.result.parts["id"] == part_id]
        assert part["z"] == pytest.approx(distance, abs=0.01)


def test_a_value_error_in_the_segmenter_is_an_internal_error(monkeypatch):
    def fail(*arguments, **options):
        raise ValueError("a bug")

    monkeypatch.setattr(Segmenter, "segment", fail)
    with pytest.raises(InternalError, match="a bug"):
        assert_result_or_message_error(builders.build_image(DEPTH, "32FC1"), "range")
