"""An organized sensor_msgs/PointCloud2 as three images."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..errors import MessageError, check_claimed_size

_FLOAT_DTYPES = {7: "f4", 8: "f8"}  # PointField's FLOAT32 and FLOAT64
_LIDAR_FIELDS = {"ring", "line", "channel"}  # each driver's name for the beam index

LIDAR_ERROR = "the cloud is a lidar scan, which has no pinhole camera: use a depth camera's data"


class Cloud(NamedTuple):
    """The (rows, columns) coordinates of an organized cloud, in its own frame."""

    x: np.ndarray
    y: np.ndarray
    z: np.ndarray


def _get_row_step(message: Any) -> int:
    """Bytes per row. Senders get `row_step` wrong, so data that fits exactly overrules it."""
    packed_step = message.width * message.point_step
    if len(message.data) == packed_step * message.height:
        return packed_step
    if message.row_step < packed_step or len(message.data) != message.row_step * message.height:
        raise MessageError(
            f"the cloud holds {len(message.data)} bytes, which is not "
            f"{message.width}x{message.height} points of {message.point_step} bytes with a "
            f"row_step of {message.row_step}"
        )
    return message.row_step


def _view_field(message: Any, name: str) -> np.ndarray:
    """(rows, columns): a view of one floating-point field of a cloud."""
    field = next((field for field in message.fields if field.name == name), None)
    if field is None:
        names = ", ".join(field.name for field in message.fields) or "none"
        raise MessageError(f"the cloud has no field {name}; its fields are {names}")
    if field.datatype not in _FLOAT_DTYPES:
        raise MessageError(f"the cloud's {name} has datatype {field.datatype}, not a float's")
    dtype = np.dtype((">" if message.is_bigendian else "<") + _FLOAT_DTYPES[field.datatype])
    if field.offset + dtype.itemsize > message.point_step:
        raise MessageError(
            f"the cloud's {name} at offset {field.offset} ends past its point_step of "
            f"{message.point_step}"
        )
    strides = (_get_row_step(message), message.point_step)
    return np.ndarray((message.height, message.width), dtype, message.data, field.offset, strides)


def decode_cloud(message: Any) -> Cloud:
    """x, y and z as (rows, columns) views of the message."""
    if any(field.name in _LIDAR_FIELDS for field in message.fields):
        raise MessageError(LIDAR_ERROR)
    if message.height == 1:
        raise MessageError(
            "the cloud is unordered (its height is 1): use the depth image, or turn on "
            "pointcloud.ordered_pc (RealSense) or ordered_pc (Orbbec); a lidar scan cannot be used"
        )
    check_claimed_size(message.height, message.width)
    return Cloud(*(_view_field(message, name) for name in "xyz"))
