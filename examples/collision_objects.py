#!/usr/bin/env python3
"""A consumer of the segmentation node that adds objects and their supports to MoveIt's scene.

    python3 examples/collision_objects.py

It publishes `object_<id>` and `support_<id>` on `collision_object`, and removes each once it has
been unseen for `lifetime` seconds. Set the node's `target_frame` to the planning frame.
"""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import rclpy
from geometry_msgs.msg import Point, Pose, Quaternion
from moveit_msgs.msg import CollisionObject
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from shape_msgs.msg import SolidPrimitive
from tables import SOLID_NAMES, read_rows

UPDATE_INTERVAL_S = 0.5
SUPPORT_THICKNESS = 0.02  # meters, behind the visible surface

Row = dict[str, Any]


def build_pose(row: Row, prefix: str = "") -> Pose:
    """The pose in the columns that begin with `prefix`."""
    return Pose(
        position=Point(**{axis: row[prefix + axis] for axis in "xyz"}),
        orientation=Quaternion(**{axis: row[f"{prefix}q{axis}"] for axis in "xyzw"}),
    )


def build_primitive(row: Row) -> SolidPrimitive:
    """An object's solid. MoveIt has no truncated cone, so a cone gets its bounding cylinder."""
    solid, radius = SOLID_NAMES[row["solid"]], row["length"] / 2
    if solid == "sphere":
        return SolidPrimitive(type=SolidPrimitive.SPHERE, dimensions=[radius])
    if solid in ("cylinder", "cone"):
        return SolidPrimitive(type=SolidPrimitive.CYLINDER, dimensions=[row["height"], radius])
    sides = [row["length"], row["width"], row["height"]]
    return SolidPrimitive(type=SolidPrimitive.BOX, dimensions=sides)


def generate_shapes(objects: list[Row], parts: list[Row]) -> Iterator[tuple[str, Pose, Any]]:
    """The name, pose and primitive of each object, and of each background part that carries one."""
    for row in objects:
        yield f"object_{row['id']}", build_pose(row), build_primitive(row)
    support_ids = {row["support"] for row in objects if not row["support_object"]}
    for part in (part for part in parts if part["id"] in support_ids):
        center = {
            f"box_{axis}": part[f"box_{axis}"] - part[f"normal_{axis}"] * SUPPORT_THICKNESS / 2
            for axis in "xyz"
        }
        sides = [part["box_length"], part["box_width"], SUPPORT_THICKNESS]
        primitive = SolidPrimitive(type=SolidPrimitive.BOX, dimensions=sides)
        yield f"support_{part['id']}", build_pose(part | center, "box_"), primitive


class CollisionObjectPublisher(Node):
    """Pairs each object table with the part table of the same stamp."""

    def __init__(self) -> None:
        super().__init__("collision_objects")
        self._lifetime_s = self.declare_parameter("lifetime", 2.0).value
        self._tables: dict[str, PointCloud2] = {}
        self._last_seen_times: dict[str, float] = {}
        self._next_update_time = 0.0
        self._publisher = self.create_publisher(CollisionObject, "collision_object", 100)
        for name in ("objects", "parts"):
            callback = partial(self._on_table, name)
            self.create_subscription(PointCloud2, f"mdl_segmentation/{name}", callback, 1)

    def _on_table(self, name: str, message: PointCloud2) -> None:
        self._tables[name], now = message, time.monotonic()
        objects, parts = self._tables.get("objects"), self._tables.get("parts")
        if not (objects and parts) or objects.header != parts.header:
            return
        if now >= self._next_update_time:
            self._next_update_time = now + UPDATE_INTERVAL_S
            self._update_scene(objects, parts, now)

    def _update_scene(self, objects: PointCloud2, parts: PointCloud2, now: float) -> None:
        for name, pose, primitive in generate_shapes(read_rows(objects), read_rows(parts)):
            self._last_seen_times[name] = now
            message = CollisionObject(header=objects.header, id=name, operation=CollisionObject.ADD)
            message.pose, message.primitives, message.primitive_poses = pose, [primitive], [Pose()]
            self._publisher.publish(message)
        for name, seen_time in list(self._last_seen_times.items()):
            if now - seen_time > self._lifetime_s:
                del self._last_seen_times[name]
                self._publisher.publish(
                    CollisionObject(
                        header=objects.header, id=name, operation=CollisionObject.REMOVE
                    )
                )


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(CollisionObjectPublisher())
