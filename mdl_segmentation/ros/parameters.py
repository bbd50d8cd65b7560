"""Settings as ROS parameters: described, validated together, and changed live."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSPolicyKind
from rclpy.qos_overriding_options import QoSOverridingOptions

from ..config.fields import Setting
from ..config.parameter_file import validate_names
from ..config.schema import SETTINGS, Config


def get_overrides(node: Node) -> dict[str, Any]:
    """What the command line and its files set, by name."""
    # rclpy has no public way to see these without declaring them, which would fix their types.
    return {name: parameter.value for name, parameter in node._parameter_overrides.items()}


def declare_settings(node: Node) -> Config:
    """Declare every setting. A bad value or an unknown name raises a ValueError that names it."""
    overrides = get_overrides(node)
    validate_names(overrides, SETTINGS)
    config = Config(**{name: value for name, value in overrides.items() if name in SETTINGS})
    for name, setting in SETTINGS.items():
        node.declare_parameter(name, _get_value(config, name), _build_descriptor(setting), True)
    return config


def watch_settings(node: Node, config: Config, apply: Callable[[Config], None]) -> None:
    """Pass each update to `apply` as a complete `Config`; a ValueError from either rejects it."""

    def on_update(parameters: list[Parameter]) -> SetParametersResult:
        nonlocal config
        changes = {item.name: item.value for item in parameters if item.name in SETTINGS}
        try:
            if changes:
                apply(updated := replace(config, **changes))
                config = updated
        except ValueError as error:
            return SetParametersResult(successful=False, reason=str(error))
        finally:  # rclpy has just taken each type from the value, so that `3` would stay an integer
            for index, item in enumerate(parameters):
                if item.name in changes:
                    parameters[index] = Parameter(item.name, value=_get_value(config, item.name))
                    node.describe_parameter(item.name).type = parameters[index].type_.value
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(on_update)


def get_qos_options(node: Node, topic: str, entity: str) -> QoSOverridingOptions:
    """The policies that the user overrides for a `publisher` or `subscription` of `topic`.

    No others are declared, as rclpy would hold them at their first value permanently.
    """
    overrides, prefix = get_overrides(node), f"qos_overrides.{topic}.{entity}."
    return QoSOverridingOptions(
        [kind for kind in QoSPolicyKind if prefix + kind.name.lower() in overrides]
    )


def _get_value(config: Config, name: str) -> Any:
    value = getattr(config, name)
    return list(value) if isinstance(value, tuple) else value


def _build_descriptor(setting: Setting) -> ParameterDescriptor:
    unit = f" Unit: {setting.unit}." if setting.unit else ""
    # Types are checked by `Config`, which accepts 3 for 3.0.
    descriptor = ParameterDescriptor(description=setting.effect + unit, dynamic_typing=True)
    low, high = setting.low, setting.high
    if setting.choices:
        descriptor.additional_constraints = f"One of: {', '.join(setting.choices)}"
    elif math.isinf(low) and math.isinf(high):
        pass
    elif isinstance(setting.default, float):
        low, high = max(low, -sys.float_info.max), min(high, sys.float_info.max)
        descriptor.floating_point_range = [
            FloatingPointRange(from_value=float(low), to_value=float(high))
        ]
    elif isinstance(setting.default, int):
        low, high = max(low, -sys.maxsize), min(high, sys.maxsize)
        descriptor.integer_range = [IntegerRange(from_value=int(low), to_value=int(high))]
    else:
        descriptor.additional_constraints = f"Each from {low:g} to {high:g}"
    return descriptor
