"""Calibration files as nested dictionaries: YAML, JSON, and OpenCV's FileStorage."""

from __future__ import annotations

import json
import re
from collections import Counter
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Any

import cv2

from ...config.loader import load_yaml, read_small_file

_OPENCV_SIGNATURE = re.compile(rb"%YAML:1\.0|<opencv_storage>|opencv-matrix")


def load_calibration_tree(path: Path) -> dict[Any, Any]:
    """The top-level mapping of a file. Errors are ValueErrors that begin with `path`."""
    data = read_small_file(path)
    is_opencv = _OPENCV_SIGNATURE.search(data)
    if not is_opencv and path.suffix.lower() != ".json":
        return load_yaml(path)
    try:
        tree = _load_opencv(data) if is_opencv else json.loads(data, object_pairs_hook=_build_dict)
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}, line {error.lineno}: invalid JSON: {error.msg}") from error
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from error
    if not isinstance(tree, dict):
        raise ValueError(f"{path}: expected a mapping of names to values")
    return tree


def _build_dict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"duplicate key {key}")
    return dict(pairs)


def _load_opencv(data: bytes) -> Any:
    storage = cv2.FileStorage()
    try:
        storage.open(
            TextIOWrapper(BytesIO(data), "utf-8-sig").read(),
            cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY,
        )
        return _convert_node(storage.root())
    except cv2.error as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise ValueError(f"OpenCV's FileStorage cannot read it: {cause}") from error


def _convert_node(node: Any) -> Any:
    if node.isMap():
        return _build_dict([(key, _convert_node(node.getNode(key))) for key in node.keys()])  # noqa: SIM118
    if node.isSeq():
        return [_convert_node(node.at(index)) for index in range(node.size())]
    if node.isString():
        return node.string()
    return node.real() if node.isReal() or node.isInt() else None
