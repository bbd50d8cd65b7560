"""The files of a ROS 2 bag directory."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import yaml

METADATA_FILE = "metadata.yaml"

_STORAGE_SUFFIX = r"\.(?:mcap|db3)(?:\.zstd)?"
# From Lyrical on, 0_name_2026_05_23-10_00_00.mcap; before, name_0.mcap.
_SPLIT_FILE_PATTERNS = (
    re.compile(r"(?P<index>\d+)_(?P<name>.*)\d{4}_\d\d_\d\d-\d\d_\d\d_\d\d" + _STORAGE_SUFFIX),
    re.compile(r"(?P<name>.*?)(?:_(?P<index>\d+))?" + _STORAGE_SUFFIX),
)


class BagMetadata(NamedTuple):
    """The content of a metadata.yaml. `types` and `counts` are by topic."""

    files: list[Path]
    types: dict[str, str]
    counts: Counter[str]
    custom_data: Any


def read_metadata(bag_path: Path) -> BagMetadata | None:
    """None if `bag_path` is a file, or has no metadata.yaml that can be parsed."""
    try:
        content = yaml.safe_load((bag_path / METADATA_FILE).read_bytes())
        content = content["rosbag2_bagfile_information"]
        types, counts = {}, Counter[str]()
        for item in content["topics_with_message_count"]:
            types[item["topic_metadata"]["name"]] = item["topic_metadata"]["type"]
            counts[item["topic_metadata"]["name"]] += item["message_count"]
        files = [bag_path / PurePath(name).name for name in content["relative_file_paths"]]
        return BagMetadata(files, types, counts, content.get("custom_data") or {})
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        return None


def list_bag_files(bag_path: Path) -> list[Path]:
    """The files that hold a bag's messages, in recording order."""
    if not bag_path.is_dir():
        return [bag_path]
    if metadata := read_metadata(bag_path):
        return metadata.files
    # A recorder that is killed writes no metadata.yaml, and may leave a file half compressed.
    splits = sorted(
        (int(match["index"] or 0), match["name"], path)
        for path in bag_path.iterdir()
        if (match := _match_split_file(path.name))
        and not (path.suffix == ".zstd" and path.with_suffix("").exists())
    )
    if not splits:
        raise ValueError("the directory is not a bag: it has no .mcap or .db3 file")
    indices, names, paths = zip(*splits)
    if len(set(names)) > 1 or len(set(indices)) < len(indices):
        raise ValueError("the directory holds several bags and no metadata.yaml: name each file")
    return list(paths)


def _match_split_file(name: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.fullmatch(name) for pattern in _SPLIT_FILE_PATTERNS)), None)
