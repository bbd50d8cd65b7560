"""Unique names for results, and atomic writes."""

from __future__ import annotations

import os
import uuid
from collections import Counter
from collections.abc import Sequence
from pathlib import Path


def assign_result_names(inputs: Sequence[Path]) -> dict[Path, Path]:
    """A relative path for each input's result: its name without the suffix.

    Inputs that would share a name keep their suffixes, and the directories in which they differ.
    """
    paths = {Path(os.path.abspath(path)): path for path in inputs}  # noqa: PTH100, keeps links
    stems = {path: path.name if path.is_dir() else path.stem for path in paths}
    stem_counts = Counter(stem.casefold() for stem in stems.values())
    names = {path.name.casefold() for path in paths if path.name != stems[path]}
    ambiguous = {
        path
        for path, stem in stems.items()
        if stem_counts[stem.casefold()] > 1 or stem.casefold() in names
    }
    root = os.path.commonpath([path.parent for path in ambiguous]) if ambiguous else ""
    return {
        input_path: path.relative_to(root) if path in ambiguous else Path(stems[path])
        for path, input_path in paths.items()
    }


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file. If that fails, any earlier file at `path` is unchanged."""
    temporary_path = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        temporary_path.write_bytes(content)
        temporary_path.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        temporary_path.unlink(missing_ok=True)
