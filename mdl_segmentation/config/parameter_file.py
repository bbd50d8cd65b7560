"""Settings files: a ROS parameter file, or plain `name: value` lines."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from fnmatch import fnmatchcase
from os import PathLike
from typing import Any

import yaml

from .fields import Setting
from .loader import load_yaml

NODE_NAME = "mdl_segmentation"

_PARAMETERS_KEY = "ros__parameters"
_ALL_NODES = "/**"
_ROS_PARAMETERS = ("use_sim_time", "qos_overrides", "start_type_description_service")
_MAX_NAMESPACE_DEPTH = 16

_Section = tuple[str, dict[Any, Any]]  # a node name or pattern, and its parameters


def is_ros_parameter(name: str) -> bool:
    """Whether every ROS node has the parameter `name`."""
    return name.partition(".")[0] in _ROS_PARAMETERS


def validate_names(names: Iterable[str], settings: Mapping[str, Setting]) -> None:
    """Raise a ValueError that lists each name that is neither in `settings` nor ROS's own."""
    errors = []
    for name in names:
        if name not in settings and not is_ros_parameter(name):
            known_names = [*settings, *_ROS_PARAMETERS, _PARAMETERS_KEY]
            matches = difflib.get_close_matches(name.lower(), known_names, 1)
            hint = f" (did you mean {matches[0]}?)" if matches else ""
            errors.append(f"{name!r} is not a setting{hint}")
    if errors:
        raise ValueError("; ".join(errors))


class ParameterFile:
    """A parsed settings file. Errors are one-line ValueErrors that begin with its path.

    Args:
        settings: The declarations by name, `schema.SETTINGS`.
    """

    def __init__(self, path: str | PathLike[str], settings: Mapping[str, Setting]) -> None:
        self._path, self._settings = path, settings
        tree = load_yaml(path)
        with self._prefix_errors():
            self._sections = self._parse_sections(tree)

    @property
    def setting_names(self) -> set[str]:
        """The settings that the file sets, for any node."""
        return {name for _, values in self._sections for name in values if name in self._settings}

    def get_settings(self) -> dict[str, Any]:
        """This package's validated settings, by name. Later sections override earlier ones."""
        with self._prefix_errors():
            values = {
                str(name): value
                for _, section in self._select_sections()
                for name, value in section.items()
            }
            validate_names(values, self._settings)
            return {
                name: self._settings[name].validate(name, value)
                for name, value in values.items()
                if name in self._settings
            }

    def format_for_ros(self) -> str:
        """The file as YAML that ROS's own parser accepts, with the sections of all nodes.

        That parser rejects a byte-order mark, aliases, a list such as `[525, 319.5]`, nested
        lists, an empty file, and a file without `ros__parameters`.
        """
        tree: dict[str, dict[str, Any]] = {}
        # A file for this node alone applies in whichever namespace the node runs.
        is_for_any_namespace = {node for node, _ in self._sections} == {f"/{NODE_NAME}"}
        for node, values in self._sections:
            section = tree.setdefault(_ALL_NODES if is_for_any_namespace else node, {})
            section.setdefault(_PARAMETERS_KEY, {}).update(
                {name: self._convert_for_ros(name, value) for name, value in values.items()}
            )
        return yaml.dump(tree, Dumper=_NoAliasDumper, sort_keys=False)

    def _convert_for_ros(self, name: str, value: Any) -> Any:
        if name in self._settings and self._settings[name].group_size:
            with self._prefix_errors():
                return list(self._settings[name].validate(name, value))
        if isinstance(value, dict):
            return {key: self._convert_for_ros("", item) for key, item in value.items()}
        if isinstance(value, list) and {type(item) for item in value} == {int, float}:
            return [float(item) for item in value]
        return value

    @contextmanager
    def _prefix_errors(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{self._path}: {error}") from error

    def _parse_sections(self, tree: dict[Any, Any]) -> list[_Section]:
        node_keys = [
            key
            for key, value in tree.items()
            if key == _PARAMETERS_KEY
            or (
                isinstance(value, dict)
                and key not in self._settings
                and not is_ros_parameter(str(key))
            )
        ]
        if not node_keys:
            return [(_ALL_NODES, tree)]
        if other_keys := [key for key in tree if key not in node_keys]:
            raise ValueError(f"{other_keys[0]} must be indented under {_PARAMETERS_KEY}")
        return list(_iterate_sections(tree))

    def _select_sections(self) -> list[_Section]:
        """The wildcard sections, and that of NODE_NAME or else of the one node with a setting."""
        named = {node for node, _ in self._sections if not node.endswith("*")}
        own = {node for node in named if fnmatchcase(node, f"*/{NODE_NAME}")} or {
            node
            for node, values in self._sections
            if node in named and self._settings.keys() & values
        }
        if len(own) > 1:
            raise ValueError(f"there are settings for several nodes: {', '.join(sorted(own))}")
        excluded = named - own if own or len(self._sections) > len(named) else set()
        return [(node, values) for node, values in self._sections if node not in excluded]


def _iterate_sections(tree: dict[Any, Any], node: str = "") -> Iterator[_Section]:
    """Namespaces may be nested, or written with slashes."""
    for key, value in tree.items():
        if key == _PARAMETERS_KEY and isinstance(value, dict | None):
            yield node or _ALL_NODES, value or {}
        elif isinstance(value, dict) and node.count("/") < _MAX_NAMESPACE_DEPTH:
            yield from _iterate_sections(value, f"{node}/{str(key).strip('/')}")
        else:
            parent = node.rpartition("/")[2]
            raise ValueError(
                f"{key} must be indented under {_PARAMETERS_KEY}, not under {parent!r}"
            )


class _NoAliasDumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True
