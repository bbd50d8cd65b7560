"""The node's command line, with its settings files in a form that ROS can read."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path

from ..config.parameter_file import ParameterFile
from ..config.schema import SETTINGS


class Arguments(list[str]):
    """A command line in which each `--params-file` is a normalized copy in `directory`."""

    def __init__(self, arguments: Sequence[str], directory: Path) -> None:
        super().__init__(arguments)
        self._setting_names: dict[str, set[str]] = {}
        for index, (flag, path) in enumerate(pairwise(arguments), 1):
            if flag == "--params-file":
                file, copy_path = ParameterFile(path, SETTINGS), directory / f"{index}.yaml"
                copy_path.write_text(file.format_for_ros(), encoding="utf-8")
                self[index], self._setting_names[path] = str(copy_path), file.setting_names

    def has_remapping(self, topic: str) -> bool:
        """Whether a rule names `topic`, even one that maps it to its default name."""
        return any(argument.startswith(f"{topic}:=") for argument in self)

    def list_unused_files(self, received_names: Collection[str]) -> list[str]:
        """The files that hold settings, of which the node received none."""
        return [
            path
            for path, names in self._setting_names.items()
            if names and names.isdisjoint(received_names)
        ]
