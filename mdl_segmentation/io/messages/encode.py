"""Arrays as Image and PointCloud2 messages."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from .cdr import CdrWriter
from .types import CLOUD, IMAGE, MessageFactory

Row = dict[str, Any]

_PIXEL_DTYPES = {"mono8": "u1", "rgb8": "u1", "16UC1": "<u2", "32FC1": "<f4"}
_DATATYPES = {  # PointField's constants
    np.dtype(code): datatype
    for datatype, code in enumerate(("i1", "u1", "<i2", "<u2", "<i4", "<u4", "<f4", "<f8"), 1)
}


def build_image_message(
    image: np.ndarray, encoding: str, header: Any, create_message: MessageFactory
) -> Any:
    """An Image of a (rows, columns) or (rows, columns, 3) array."""
    pixels = np.ascontiguousarray(image, _PIXEL_DTYPES[encoding])
    return create_message(
        IMAGE,
        header=header,
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=encoding,
        is_bigendian=0,
        step=pixels[:1].nbytes,
        data=pixels.reshape(-1).view(np.uint8),
    )


def build_table_message(
    table: np.ndarray, header: Any, create_message: MessageFactory, *, is_dense: bool = True
) -> Any:
    """A PointCloud2 with one point per row and one field per column; organized if `table` is 2-D.

    Unless a cloud `is_dense`, `read_points(skip_nans=True)` drops each row that has a NaN in any
    column. In a table NaN means "not applicable", and the row is valid.
    """
    height, width = np.atleast_2d(table).shape
    return create_message(
        CLOUD,
        header=header,
        height=height,
        width=width,
        fields=list(_build_fields(table.dtype, create_message)),
        is_bigendian=False,
        point_step=table.itemsize,
        row_step=table.itemsize * width,
        data=np.ascontiguousarray(table).reshape(-1).view(np.uint8),
        is_dense=is_dense,
    )


def serialize_table(
    table: np.ndarray, stamp: Any, frame_id: str, *, is_dense: bool = True
) -> bytes:
    """`build_table_message` of a 1-D table in serialized form, which is faster for a small one."""
    writer = CdrWriter()
    writer.write_header(stamp, frame_id)
    writer.write("2I", 1, len(table))
    writer.data += _serialize_fields(table.dtype)
    writer.write("? 3I", False, table.itemsize, table.nbytes, table.nbytes)
    writer.data += table.tobytes()
    writer.write("?", is_dense)
    return writer.to_bytes()


def _list_fields(row_dtype: np.dtype) -> list[tuple[str, int, int]]:
    """The name, offset and datatype of each PointField."""
    fields = (row_dtype.fields or {}).items()
    return [(name, offset, _DATATYPES[dtype]) for name, (dtype, offset, *_) in fields]


@lru_cache(maxsize=16)
def _build_fields(row_dtype: np.dtype, create_message: MessageFactory) -> list[Any]:
    return [
        create_message(
            "sensor_msgs/msg/PointField", name=name, offset=offset, datatype=datatype, count=1
        )
        for name, offset, datatype in _list_fields(row_dtype)
    ]


@lru_cache(maxsize=16)
def _serialize_fields(row_dtype: np.dtype) -> bytes:
    """The sequence of PointFields, which is the same at any offset that is a multiple of 4."""
    writer, fields = CdrWriter(), _list_fields(row_dtype)
    writer.write("I", len(fields))
    for name, offset, datatype in fields:
        writer.write_string(name)
        writer.write("I B I", offset, datatype, 1)
    return bytes(writer.data)


def read_table_message(message: Any) -> np.ndarray:
    """The rows of a PointCloud2, as a flat structured array over the message's bytes."""
    dtypes = {datatype: dtype for dtype, datatype in _DATATYPES.items()}
    layout: Any = {
        "names": [field.name for field in message.fields],
        "formats": [dtypes[field.datatype] for field in message.fields],
        "offsets": [field.offset for field in message.fields],
        "itemsize": message.point_step,
    }
    return np.frombuffer(message.data, np.dtype(layout))


def iterate_rows(table: np.ndarray) -> Iterator[Row]:
    """The rows by column name, as Python numbers: rclpy rejects NumPy's scalars."""
    return (dict(zip(table.dtype.names or (), row)) for row in table.tolist())


def get_vector(row: Row, prefix: str = "", suffixes: Sequence[str] = "xyz") -> list[float]:
    """The values of columns such as normal_x, normal_y and normal_z."""
    return [row[prefix + suffix] for suffix in suffixes]
