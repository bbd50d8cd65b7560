import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mdl_segmentation.io.errors import MessageError
from mdl_segmentation.io.messages.cloud import decode_cloud
from test.io.messages.builders import (
    build_cloud,
    compute_points,
    create_message,
    render_board_and_wall,
    replace_fields,
    to_byte_array,
)

POINTS = compute_points(render_board_and_wall())


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"point_step": 32},
        {"point_step": 12},
        {"point_step": 17, "offsets": (9, 1, 5)},
        {"padding": 10},
        {"dtype": ">f4"},
        {"dtype": "<f8", "offsets": (0, 8, 16), "point_step": 24},
    ],
    ids=str,
)
def test_fields_are_found_by_name_offset_and_type(layout):
    assert_array_equal(np.stack(decode_cloud(build_cloud(POINTS, **layout)), -1), POINTS)


@pytest.mark.parametrize("row_step", [0, 160, 160 * 120 * 16])
def test_a_wrong_row_step_is_overridden_by_data_that_fits_exactly(row_step):
    assert_array_equal(
        decode_cloud(replace_fields(build_cloud(POINTS), row_step=row_step))[2], POINTS[..., 2]
    )


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ({"height": 1, "width": 160 * 120}, r"unordered.*pointcloud\.ordered_pc"),
        ({"height": 0}, "empty"),
        ({"height": 2**31}, "too large"),
        ({"data": to_byte_array(100)}, "holds 100 bytes"),
        ({"fields": []}, "no field x; its fields are none"),
        ({"point_step": 2}, "ends past its point_step of 2"),
    ],
)
def test_a_malformed_cloud_is_rejected_with_its_cause(fields, expected_message):
    with pytest.raises(MessageError, match=expected_message):
        decode_cloud(replace_fields(build_cloud(POINTS), **fields))


def test_integer_coordinates_are_rejected():
    message = build_cloud(POINTS)
    message.fields[1].datatype = 3
    with pytest.raises(MessageError, match="y has datatype 3"):
        decode_cloud(message)


def test_a_cloud_with_a_ring_field_is_reported_as_a_lidar_scan():
    message = replace_fields(build_cloud(POINTS), height=1, width=160 * 120)
    ring = create_message("sensor_msgs/msg/PointField", name="ring", offset=12, datatype=4, count=1)
    message.fields.append(ring)
    with pytest.raises(MessageError, match="is a lidar scan"):
        decode_cloud(message)
