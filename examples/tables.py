"""Reads the node's tables. With a ROS install, sensor_msgs_py's `read_points` does the same."""

from __future__ import annotations

import numpy as np
from sensor_msgs.msg import PointCloud2

SOLID_NAMES = ("other", "box", "cylinder", "sphere", "cone")  # by the `solid` column
_FIELD_TYPES = dict(enumerate(("i1", "u1", "<i2", "<u2", "<i4", "<u4", "<f4", "<f8"), 1))


def read_rows(cloud: PointCloud2) -> list[dict[str, float]]:
    """One dict for each point, by field name."""
    names = [field.name for field in cloud.fields]
    layout = {
        "names": names,
        "formats": [_FIELD_TYPES[field.datatype] for field in cloud.fields],
        "offsets": [field.offset for field in cloud.fields],
        "itemsize": cloud.point_step,
    }
    return [dict(zip(names, row)) for row in np.frombuffer(cloud.data, np.dtype(layout)).tolist()]
