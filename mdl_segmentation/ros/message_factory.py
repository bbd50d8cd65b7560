"""The `MessageFactory` of rclpy's messages."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import Any

_SEQUENCE_FIELDS = ("data", "ranges", "intensities")


@cache
def get_message_class(type_name: str) -> Any:
    """The class of a name such as `sensor_msgs/msg/Image`; an ImportError if ROS 2 lacks it."""
    package, _, name = type_name.split("/")
    message_class = getattr(import_module(f"{package}.msg"), name, None)
    if not hasattr(message_class, "get_fields_and_field_types"):  # Debian has ROS 1's packages
        raise ImportError(f"{package} has no ROS 2 message {name}", name=package)
    return message_class


def has_message_type(type_name: str) -> bool:
    """Whether `get_message_class` succeeds."""
    try:
        get_message_class(type_name)
    except ImportError:
        return False
    return True


def create_message(type_name: str, /, **fields: Any) -> Any:
    """An rclpy message with `fields`. Its sequences of numbers are views of the given arrays."""
    sequences = {name: fields.pop(name) for name in _SEQUENCE_FIELDS if name in fields}
    message = get_message_class(type_name)(**fields)
    for name, values in sequences.items():
        # The setter would check and copy each element. The serializer accepts any buffer.
        setattr(message, f"_{name}", values)
    return message
