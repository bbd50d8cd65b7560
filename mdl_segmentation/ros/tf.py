"""Subscriptions to `/tf` and `/tf_static`."""

from __future__ import annotations

from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from ..config.schema import Config
from ..io.messages.types import TF_MESSAGE
from ..io.tf_buffer import TransformBuffer
from .message_factory import get_message_class, has_message_type
from .subscriptions import take_queued_messages

_QUEUE_DEPTH = 1000  # messages between two polls


class TransformListener:
    """Fills `buffer` on each `poll`, so that TF does not wake the node at its high rate.

    Without the tf2_msgs package, `buffer` stays empty.
    """

    def __init__(self, node: Node) -> None:
        self.buffer = TransformBuffer()
        self.subscriptions: list[Any] = []
        if not has_message_type(TF_MESSAGE):
            return
        message_class = get_message_class(TF_MESSAGE)
        for is_static, topic in ((True, "/tf_static"), (False, "/tf")):
            durability = (
                DurabilityPolicy.TRANSIENT_LOCAL if is_static else DurabilityPolicy.VOLATILE
            )
            qos = QoSProfile(depth=_QUEUE_DEPTH, durability=durability)
            callback = partial(self._on_message, is_static)
            self.subscriptions.append(node.create_subscription(message_class, topic, callback, qos))

    def validate_config(self, config: Config) -> None:
        """Raise a ValueError if `config` names a TF frame and TF cannot be received."""
        if (config.up_frame or config.target_frame) and not self.subscriptions:
            raise ValueError(
                "up_frame and target_frame need ROS's tf2_msgs package; without it, set up"
            )

    def poll(self) -> None:
        """Add the transforms that have arrived to `buffer`."""
        for subscription in self.subscriptions:
            for message in take_queued_messages(subscription):
                subscription.callback(message)

    def _on_message(self, is_static: bool, message: Any) -> None:
        self.buffer.add(message.transforms, is_static)
