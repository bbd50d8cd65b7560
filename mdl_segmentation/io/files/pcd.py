"""The Point Cloud Library's PCD files: ascii, binary and binary_compressed."""

from __future__ import annotations

import io
import struct
import warnings
from itertools import accumulate, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from ..errors import check_claimed_size
from ..messages.decode import Cloud
from .lzf import decompress_lzf

_MAX_HEADER_LINES = 200
_LZF_SIZES = struct.Struct("<II")
_MAX_LZF_RATIO = 88  # 3 bytes expand to at most 264
_CORRUPT_DATA = "the PCD's data is truncated or corrupt"


class _Layout(NamedTuple):
    """The positions of x, y and z within a point."""

    columns: list[int]  # of a line of text
    offsets: list[int]
    dtypes: list[np.dtype]
    point_bytes: int


def _read_header(file: BinaryIO) -> dict[str, list[str]]:
    header = {}
    for line in islice(iter(lambda: file.readline(2**16), b""), _MAX_HEADER_LINES):
        if tokens := line.decode("utf-8-sig", "replace").split():
            header[tokens[0].upper()] = tokens[1:]
        if "DATA" in header:
            return header
    raise ValueError("not a PCD file: the header has no DATA line")


def _parse_integers(header: dict[str, list[str]], key: str, count: int) -> list[int]:
    tokens = header.get(key, ["1"] * count if key == "COUNT" else [])
    if len(tokens) != count or not all(token.isdecimal() for token in tokens):
        expected = f"{count} integers" if count > 1 else "an integer"
        raise ValueError(f"the PCD's {key} must be {expected}, not {' '.join(tokens)!r}")
    return [int(token) for token in tokens]


def _parse_layout(header: dict[str, list[str]]) -> _Layout:
    names = header.get("FIELDS", [])
    if not {*"xyz"} <= {*names}:
        raise ValueError(f"the PCD needs the fields x, y and z, but has {' '.join(names)!r}")
    sizes, counts = (_parse_integers(header, key, len(names)) for key in ("SIZE", "COUNT"))
    types = dict(zip(names, header.get("TYPE", [])))
    field_indices = [names.index(axis) for axis in "xyz"]
    if any(types.get(names[index]) != "F" or sizes[index] not in (4, 8) for index in field_indices):
        raise ValueError("the PCD's x, y and z must have TYPE F and SIZE 4 or 8")
    columns = [0, *accumulate(counts)]
    offsets = [0, *accumulate(size * count for size, count in zip(sizes, counts))]
    return _Layout(
        [columns[index] for index in field_indices],
        [offsets[index] for index in field_indices],
        [np.dtype(f"<f{sizes[index]}") for index in field_indices],
        offsets[-1],
    )


def _read_ascii(file: BinaryIO, layout: _Layout, point_count: int) -> list[np.ndarray]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # about empty data, rejected below
            table = np.loadtxt(io.TextIOWrapper(file, "utf-8"), usecols=layout.columns, ndmin=2)
    except (ValueError, IndexError) as error:
        raise ValueError(f"{_CORRUPT_DATA}: {error}") from error
    if len(table) != point_count:
        raise ValueError(f"the PCD holds {len(table)} points, not the {point_count} of its header")
    return list(table.T)


def _read_binary(file: BinaryIO, layout: _Layout, point_count: int) -> list[np.ndarray]:
    data = file.read()
    if len(data) < point_count * layout.point_bytes:
        raise ValueError(_CORRUPT_DATA)
    return [
        np.ndarray(point_count, dtype, data, offset, layout.point_bytes)
        for dtype, offset in zip(layout.dtypes, layout.offsets)
    ]


def _read_compressed(file: BinaryIO, layout: _Layout, point_count: int) -> list[np.ndarray]:
    """Compressed data holds all values of one field, then those of the next."""
    compressed_size, size = _LZF_SIZES.unpack(
        file.read(_LZF_SIZES.size).ljust(_LZF_SIZES.size, b"\0")
    )
    compressed = np.frombuffer(file.read(), np.uint8)[:compressed_size].copy()
    if size != point_count * layout.point_bytes or size > _MAX_LZF_RATIO * len(compressed):
        raise ValueError(_CORRUPT_DATA)
    data = np.empty(size, np.uint8)
    if not decompress_lzf(compressed, data):
        raise ValueError(_CORRUPT_DATA)
    return [
        np.ndarray(point_count, dtype, data, offset * point_count)
        for dtype, offset in zip(layout.dtypes, layout.offsets)
    ]


_READERS = {"ascii": _read_ascii, "binary": _read_binary, "binary_compressed": _read_compressed}


def read_pcd(path: Path, _mode: str = "") -> Cloud:
    """The organized cloud in a PCD file."""
    with path.open("rb") as file:
        return _read_cloud(file)


def _read_cloud(file: BinaryIO) -> Cloud:
    header = _read_header(file)
    (rows,), (columns,) = _parse_integers(header, "HEIGHT", 1), _parse_integers(header, "WIDTH", 1)
    if rows == 1:
        raise ValueError("the cloud is unordered (HEIGHT is 1): save it as an organized cloud")
    check_claimed_size(rows, columns)
    encoding = " ".join(header["DATA"]).lower()
    if encoding not in _READERS:
        raise ValueError(f"the PCD's DATA must be one of {', '.join(_READERS)}, not {encoding!r}")
    axes = _READERS[encoding](file, _parse_layout(header), rows * columns)
    return Cloud(*(axis.reshape(rows, columns) for axis in axes))
