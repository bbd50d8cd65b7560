#!/usr/bin/env python3
"""A consumer of the segmentation node that recognizes objects by their solid and their size.

    python3 examples/name_things.py --ros-args -p catalog:=examples/catalog.yaml

It publishes one line for each object on `things`, such as "soup can: cylinder 3, 6.9 x 6.9 x 10.0
cm". An object that matches no catalog entry is "unknown". It imports nothing of this package.
"""

from __future__ import annotations

import contextlib
import math
from itertools import permutations
from pathlib import Path
from typing import Any

import rclpy
import yaml
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String
from tables import SOLID_NAMES, read_rows

SIDES = ("length", "width", "height")
# By solid: for the length, the width and the height, the index into a catalog entry's `size`.
SIZE_INDICES = {
    "box": list(permutations(range(3))),
    "cylinder": [(0, 0, 1)],
    "cone": [(0, 0, 1)],
    "sphere": [(0, 0, 0)],
}
SIZE_TOLERANCE = 0.15  # relative
UNSEEN_SIDE_WEIGHT = 0.3  # of the shortfall of a side that may extend out of view


def load_catalog(path: Path) -> dict[str, Any]:
    """The entries by name. Raises a ValueError that names an invalid one."""
    catalog = yaml.safe_load(path.read_bytes())
    for name, entry in catalog.items():
        indices = SIZE_INDICES.get(entry.get("solid"))
        if indices is None or len(entry.get("size", ())) != max(indices[0]) + 1:
            raise ValueError(f"{path}: {name} needs a solid of {list(SIZE_INDICES)} and its size")
    return catalog


def compute_size_error(row: dict[str, Any], expected_sides: list[float]) -> float:
    """The largest relative difference between an object's sides and `expected_sides`."""
    errors = []
    for side, expected in zip(SIDES, expected_sides):
        error = row[side] / expected - 1
        may_be_longer = error < 0 and not row[f"{side}_seen"]
        errors.append(abs(error) * (UNSEEN_SIDE_WEIGHT if may_be_longer else 1))
    return max(errors)


def recognize_object(row: dict[str, Any], catalog: dict[str, Any]) -> str:
    """The name of the entry that best matches a row of the object table, or "unknown"."""
    solid = SOLID_NAMES[row["solid"]]
    candidates = [
        (compute_size_error(row, [entry["size"][index] for index in indices]), name)
        for name, entry in catalog.items()
        if entry["solid"] == solid
        for indices in SIZE_INDICES[solid]
    ]
    error, name = min(candidates, default=(math.inf, ""))
    return name if error <= SIZE_TOLERANCE else "unknown"


class ObjectRecognizer(Node):
    """Publishes the names of the objects in each object table."""

    def __init__(self) -> None:
        super().__init__("name_things")
        default_path = str(Path(__file__).with_name("catalog.yaml"))
        self._catalog = load_catalog(Path(self.declare_parameter("catalog", default_path).value))
        self._publisher = self.create_publisher(String, "things", 1)
        self.create_subscription(PointCloud2, "mdl_segmentation/objects", self._on_objects, 1)

    def _on_objects(self, message: PointCloud2) -> None:
        lines = [
            f"{recognize_object(row, self._catalog)}: {SOLID_NAMES[row['solid']]} {row['id']}, "
            + " x ".join(f"{100 * row[side]:.1f}" for side in SIDES)
            + " cm"
            for row in read_rows(message)
        ]
        self._publisher.publish(String(data="\n".join(lines)))
        self.get_logger().info("; ".join(lines) or "no objects", throttle_duration_sec=1.0)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(ObjectRecognizer())
