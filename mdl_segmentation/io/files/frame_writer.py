"""The files that `mdl-segment image` writes for one frame."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...visualization.navigation import NavigationView, get_navigation_view
from ...visualization.overview import draw_overview
from ...visualization.png import encode_png
from ..frame_result import FrameResult
from .tables import encode_csv_header, encode_csv_rows, encode_json_table, is_table_file
from .writing import write_atomically

_TABLE_FORMATS = ("json", "csv")


class FrameOutputs(NamedTuple):
    """A frame, with those of its outputs that depend on the state of its stream."""

    frame: FrameResult
    objects: np.ndarray | None
    object_labels: np.ndarray | None
    navigation: NavigationView | None


def _add_suffix(prefix: Path, suffix: str) -> Path:
    return prefix.with_name(f"{prefix.name}.{suffix}")


def _get_file_id(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


class FrameWriter:
    """Writes PREFIX.parts.json, PREFIX.labels.png and so on. `write` is thread-safe."""

    def __init__(
        self,
        table_format: str,
        *,
        has_overview: bool,
        has_objects: bool,
        overwrite: bool,
        input_paths: Iterable[Path],
    ) -> None:
        self._table_format, self._overwrite = table_format, overwrite
        self._has_overview, self._has_objects = has_overview, has_objects
        self._input_ids = {_get_file_id(path) for path in input_paths if path.exists()}
        # The part table is first, since it marks the others as a result.
        self._suffixes = [f"parts.{table_format}", "labels.png"]
        self._suffixes += [f"objects.{table_format}", "object_labels.png"] * has_objects
        self._suffixes += ["overview.png"] * has_overview

    def check_targets(self, prefix: Path) -> None:
        """Raise a ValueError if `write` would replace a file that it may not."""
        for path in filter(Path.exists, (_add_suffix(prefix, item) for item in self._suffixes)):
            if _get_file_id(path) in self._input_ids:
                raise ValueError(f"the output {path} is also an input: specify another --out")
            tables = [_add_suffix(prefix, f"parts.{suffix}") for suffix in _TABLE_FORMATS]
            if not any(map(is_table_file, tables if path.suffix == ".png" else [path])):
                raise ValueError(
                    f"{path} exists and is not an earlier result: move it, or specify another --out"
                )
            if not self._overwrite:
                raise ValueError(f"{path} exists: add --overwrite to replace it")

    def evaluate(self, frame: FrameResult) -> FrameOutputs:
        """Call this before the stream's next frame is segmented."""
        result = frame.result
        has_solids = self._has_overview and result.config.mode == "range"
        return FrameOutputs(
            frame,
            result.object_table if self._has_objects or has_solids else None,
            result.objects if self._has_objects else None,
            get_navigation_view(result) if self._has_overview else None,
        )

    def write(self, prefix: Path, source: Path, outputs: FrameOutputs) -> None:
        """Write the files of the frame that was read from `source`."""
        frame = outputs.frame
        contents = [
            self._encode_table("parts", frame.result.parts, frame, source),
            encode_png(frame.labels),
        ]
        if outputs.objects is not None and outputs.object_labels is not None:
            contents.append(self._encode_table("objects", outputs.objects, frame, source))
            contents.append(encode_png(frame.axes.to_input_order(outputs.object_labels)))
        if self._has_overview:
            contents.append(_encode_overview(outputs))
        prefix.parent.mkdir(parents=True, exist_ok=True)
        for suffix, content in zip(self._suffixes, contents):
            write_atomically(_add_suffix(prefix, suffix), content)

    def _encode_table(
        self, name: str, table: np.ndarray, frame: FrameResult, source: Path
    ) -> bytes:
        table, camera = frame.convert_table(table), frame.result.camera
        if self._table_format == "csv":
            return encode_csv_header(table.dtype) + encode_csv_rows(table)
        return encode_json_table(
            name,
            table,
            source=str(source),
            mode=frame.result.config.mode,
            width=frame.labels.shape[1],
            height=frame.labels.shape[0],
            camera=asdict(camera) if camera else None,
            axes=frame.axes.name if camera else "pixels",
        )


def _encode_overview(outputs: FrameOutputs) -> bytes:
    result, objects = outputs.frame.result, outputs.objects
    overview = draw_overview(
        outputs.frame.image if result.depth is None else result.depth,
        result.labels,
        result.reconstruction,
        mode=result.config.mode,
        solids=(objects, result.camera) if objects is not None and result.camera else None,
        navigation=outputs.navigation,
    )
    return encode_png(overview)
