"""Waits for subscriptions and services directly.

rclpy's executor takes about 0.3 ms for each callback, twice for each frame. The node therefore
takes its inputs itself, and runs the executor only when something else is ready.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node


def wait_for_ready(
    node: Node, subscriptions: Sequence[Any], services: Sequence[Any] = (), timeout_s: float = 0.0
) -> list[Any]:
    """Those of `subscriptions` and `services` that have a message. None is taken."""
    context: Any = node.context.handle
    wait_set = rclpy_implementation.WaitSet(len(subscriptions), 0, 0, 0, len(services), 0, context)
    entries: list[tuple[Any, Any, int]] = [
        *((item, "subscription", wait_set.add_subscription(item.handle)) for item in subscriptions),
        *((item, "service", wait_set.add_service(item.handle)) for item in services),
    ]
    wait_set.wait(round(max(timeout_s, 0) * 1e9))
    return [item for item, entity_type, index in entries if wait_set.is_ready(entity_type, index)]
