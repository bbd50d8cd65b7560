"""The reader of each input file format."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..masks import convert_mask
from ..messages.decode import Cloud, Frame
from .images import read_image, read_npy, read_pgm
from .pcd import read_pcd

_MAGIC_SIZE = 16


class _FileFormat(NamedTuple):
    """A file is recognized by the start of its content or, without a signature, by its suffix."""

    read: Callable[[Path, str], Frame | Cloud]
    magic: bytes | tuple[bytes, ...] = b""
    suffix: str = ""


# The first match applies. Pillow identifies the image formats itself.
_FORMATS = (
    _FileFormat(read_npy, magic=b"\x93NUMPY"),
    _FileFormat(read_pgm, magic=(b"P2", b"P5")),
    _FileFormat(read_pcd, suffix=".pcd"),
    _FileFormat(read_image),
)


def read_frame(path: Path, mode: str) -> Frame | Cloud:
    """The content of a file, to be segmented in `mode`. Raises a ValueError or an OSError."""
    with path.open("rb") as file:
        magic = file.read(_MAGIC_SIZE)
    file_format = next(
        item
        for item in _FORMATS
        if magic.startswith(item.magic) and path.name.lower().endswith(item.suffix)
    )
    return file_format.read(path, mode)


def read_mask(path: Path, name: str) -> np.ndarray:
    """The (rows, columns) array in a file, for `name`, one of MASK_INPUTS."""
    try:
        return convert_mask(read_frame(path, name), name)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
