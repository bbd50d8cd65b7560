"""YAML files that users write: settings and calibrations."""

from __future__ import annotations

import re
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

_MAX_FILE_BYTES = 2**20


class _Loader(yaml.SafeLoader):
    """Reads `1e-3` as a number, as ROS does, and rejects duplicate keys."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen_keys = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen_keys:
                    problem = f"duplicate key {key.value}"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen_keys.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_integer(self, node: yaml.ScalarNode) -> int | str:
        """Decimal only: YAML 1.1 reads `040` as 32 and `1:30` as 90."""
        return int(node.value) if node.value.lstrip("+-").isdecimal() else node.value

    def construct_list(self, node: yaml.SequenceNode) -> list[Any]:
        return self.construct_sequence(node)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"),
    list("-+.0123456789"),
)
_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_integer)
# launch_ros writes list parameters with this tag.
_Loader.add_constructor("tag:yaml.org,2002:python/tuple", _Loader.construct_list)


def read_small_file(path: str | PathLike[str]) -> bytes:
    """The content of a settings or calibration file. A larger file raises a ValueError."""
    with Path(path).open("rb") as file:
        data = file.read(_MAX_FILE_BYTES + 1)
    if len(data) > _MAX_FILE_BYTES:
        raise ValueError(f"{path}: over 1 MiB, which is too large for settings or a calibration")
    return data


def load_yaml(path: str | PathLike[str]) -> dict[Any, Any]:
    """The mapping in a YAML file. An error is a one-line ValueError with the path and line."""
    data = read_small_file(path)
    try:
        # `ros2 topic echo` ends a message with ---, which begins an empty document.
        content, *other_documents = [item for item in yaml.load_all(data, _Loader) if item] or [{}]
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = "; the file has a no-break space, which is not whitespace in YAML"
        hint *= "\N{NO-BREAK SPACE}".encode() in data
        raise ValueError(f"{path}{line}: {error.problem}{hint}") from error
    except yaml.YAMLError as error:
        raise ValueError(f"{path}: not UTF-8 text: {' '.join(str(error).split())}") from error
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from error
    if other_documents:
        raise ValueError(f"{path}: expected one document, but found several separated by ---")
    if not isinstance(content, dict):
        raise ValueError(f"{path}: expected lines of `name: value`, with a space after the colon")
    return content
