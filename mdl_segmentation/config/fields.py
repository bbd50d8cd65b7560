"""Declaration of a setting, and validation of a value against it."""

from __future__ import annotations

import math
import sys
from collections.abc import Collection, Mapping, Set
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Setting:
    """One setting. Its type is that of its default: bool, int, float, str or a tuple of numbers.

    Attributes:
        low, high: Inclusive bounds of a number, or of each number in a tuple.
        group_size: If nonzero, the value is a flat tuple of floats whose length is any multiple
            of it. Otherwise a tuple has the length of its default.
    """

    default: Any
    effect: str
    unit: str = ""
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[str, ...] = ()
    group_size: int = 0

    def validate(self, name: str, value: Any) -> Any:
        """Return `value` as the setting's type, or raise a ValueError that names the setting."""
        if self.group_size:
            return self._validate_groups(name, value)
        if not isinstance(self.default, tuple):
            return self._validate_scalar(name, value, type(self.default))
        if not _is_list(value) or len(value) != len(self.default):
            raise ValueError(f"{name} must be a list of {len(self.default)} numbers, not {value!r}")
        return tuple(self._validate_scalar(name, item, type(self.default[0])) for item in value)

    def _validate_groups(self, name: str, value: Any) -> tuple[float, ...]:
        """Accepts a flat list, a list of groups, or None, which is how ROS passes `[]`."""
        items = () if value is None else value
        if _is_list(items) and all(_is_list(row) and len(row) == self.group_size for row in items):
            items = [item for row in items for item in row]
        if not _is_list(items) or len(items) % self.group_size or any(map(_is_list, items)):
            raise ValueError(
                f"{name} must be a list of numbers in groups of {self.group_size}, not {value!r}"
            )
        return tuple(self._validate_scalar(name, item, float) for item in items)

    def _validate_scalar(self, name: str, value: Any, value_type: type) -> Any:
        if value_type in (bool, str):
            if not isinstance(value, value_type):
                expected = "true or false" if value_type is bool else "a string"
                raise ValueError(f"{name} must be {expected}, not {value!r}")
            if self.choices and value not in self.choices:
                raise ValueError(f"{name} must be one of {', '.join(self.choices)}, not {value!r}")
            return value
        number = validate_number(name, value, value_type)
        if not self.low <= number <= self.high:
            raise ValueError(f"{name} must be from {self.low:g} to {self.high:g}, not {value!r}")
        return number


def _is_list(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | Mapping | Set)


def validate_number(name: str, value: Any, number_type: type = float) -> Any:
    """Return `value` as a finite `number_type`, int or float, or raise a ValueError."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    # An integer can be too large for a float, and so for `isfinite`.
    if (
        not is_number
        or (isinstance(value, int) and abs(value) > sys.maxsize)
        or not math.isfinite(value)
    ):
        actual = f"the string {value!r}" if isinstance(value, str) else repr(value)
        raise ValueError(f"{name} must be a finite number, not {actual}")
    if number_type is int and not isinstance(value, Integral) and not float(value).is_integer():
        raise ValueError(f"{name} must be an integer, not {value!r}")
    return number_type(value)


def setting(default: T, effect: str, **limits: Any) -> T:
    """Declare a dataclass field as a setting; `limits` are the other fields of `Setting`."""
    return field(default=default, metadata={"setting": Setting(default, effect, **limits)})
