"""Subscriptions that adapt to whatever publishes their topic, whenever it starts."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from ..config.schema import Config
from ..io.messages.decode import FRAME_TYPES
from ..io.messages.types import CLOUD, COMPRESSED_IMAGE, IMAGE
from ..io.topics import strip_transport
from .message_factory import get_message_class
from .parameters import get_qos_options
from .wait_set import wait_for_ready

DEFAULT_QUEUE_DEPTH = 10


class _SubscriptionSpec(NamedTuple):
    type: str
    reliability: ReliabilityPolicy = ReliabilityPolicy.RELIABLE
    durability: DurabilityPolicy = DurabilityPolicy.VOLATILE


class Input:
    """A subscription to `topic` that takes its type and QoS from the publishers.

    Args:
        types: The accepted message types. The first is assumed while there is no publisher.
        callback: Called by `take_messages` with each message, in order.
        accepts_latched: Whether to receive a message that was published before subscribing.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        types: tuple[str, ...],
        callback: Callable[[Any], None],
        *,
        queue_depth: int = DEFAULT_QUEUE_DEPTH,
        accepts_latched: bool = False,
    ) -> None:
        self.topic, self.queue_depth = topic, queue_depth
        self.published_types: set[str] = set()
        self._node, self._types, self._callback = node, types, callback
        self._accepts_latched = accepts_latched
        self._spec = self._select_spec() or _SubscriptionSpec(types[0])
        self.subscription = self._subscribe()

    @property
    def type(self) -> str:
        """The message type that is subscribed."""
        return self._spec.type

    @property
    def reliability(self) -> str:
        """`reliable` or `best_effort`, after any override."""
        return self.subscription.qos_profile.reliability.name.lower()

    @property
    def has_publisher(self) -> bool:
        """Whether a publisher had an accepted type at the last `match_publishers`."""
        return self.type in self.published_types

    def match_publishers(self) -> None:
        """Resubscribe if the publishers' type or QoS has changed."""
        if (spec := self._select_spec()) and spec != self._spec:
            self.close()
            self._spec = spec
            self.subscription = self._subscribe()
            self._node.get_logger().info(
                f"Now reading {self.topic} as {self.type}, {self.reliability}"
            )

    def has_pending_message(self) -> bool:
        """Whether a message is queued in the middleware. It is not taken."""
        return bool(wait_for_ready(self._node, [self.subscription]))

    def take_messages(self) -> None:
        """Call the callback with each queued message."""
        for message in take_queued_messages(self.subscription):
            self._callback(message)

    def close(self) -> None:
        """Unsubscribe."""
        self._node.destroy_subscription(self.subscription)

    def _select_spec(self) -> _SubscriptionSpec | None:
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        self.published_types = {publisher.topic_type for publisher in publishers}
        type_name = next((name for name in self._types if name in self.published_types), None)
        if type_name is None:
            return None
        profiles = [item.qos_profile for item in publishers if item.topic_type == type_name]
        # Best effort loses most frames over 0.5 MB, so it is used only where nothing else matches.
        is_best_effort = any(qos.reliability == ReliabilityPolicy.BEST_EFFORT for qos in profiles)
        is_latched = self._accepts_latched and all(
            qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in profiles
        )
        return _SubscriptionSpec(
            type_name,
            ReliabilityPolicy.BEST_EFFORT if is_best_effort else ReliabilityPolicy.RELIABLE,
            DurabilityPolicy.TRANSIENT_LOCAL if is_latched else DurabilityPolicy.VOLATILE,
        )

    def _subscribe(self) -> Any:
        qos = QoSProfile(
            depth=self.queue_depth,
            reliability=self._spec.reliability,
            durability=self._spec.durability,
        )
        return self._node.create_subscription(
            get_message_class(self.type),
            self.topic,
            self._callback,
            qos,
            qos_overriding_options=get_qos_options(self._node, self.topic, "subscription"),
        )


def take_queued_messages(subscription: Any) -> Iterator[Any]:
    """Take the messages in a subscription's queue; an executor takes only one in each iteration."""
    for _ in range(max(subscription.qos_profile.depth, DEFAULT_QUEUE_DEPTH)):
        with subscription.handle:
            taken = subscription.handle.take_message(subscription.msg_type, False)
        if taken is None:
            return
        yield taken[0]


def resolve_frame_topic(node: Node, config: Config) -> str:
    """The resolved topic of the frames, with the suffix of `transport`."""
    topic = node.resolve_topic_name(config.input)
    if config.input == "depth" and config.transport != "raw":
        return f"{topic.removesuffix('/' + config.transport)}/{config.transport}"
    return topic


def list_frame_types(topic: str, config: Config) -> tuple[str, ...]:
    """`FRAME_TYPES`, with the most likely one for `topic` first."""
    image_type = IMAGE if strip_transport(topic) == topic else COMPRESSED_IMAGE
    likely_type = CLOUD if config.input == "points" else image_type
    return (likely_type, *(name for name in FRAME_TYPES if name != likely_type))
