"""Tables as JSON and CSV. docs/formats.md defines both."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

# Incremented when a stored column or file is removed or changes its meaning, not when one is added.
FORMAT_VERSION = 1

_TABLE_SIGNATURE = re.compile(rb'format_version,x,y,z,|\{\s*"format": "mdl_segmentation/')


def _get_column_formats(dtype: np.dtype) -> dict[str, str]:
    """Nine significant digits reproduce a float32 exactly."""
    return {name: "%.9g" if dtype[name].kind == "f" else "%d" for name in dtype.names or ()}


def encode_csv_header(dtype: np.dtype, leading_names: Sequence[str] = ()) -> bytes:
    """The first line of a CSV file of rows of `dtype`."""
    return (",".join(["format_version", *leading_names, *(dtype.names or ())]) + "\n").encode()


def encode_csv_rows(table: np.ndarray, leading_values: Sequence[int] = ()) -> bytes:
    """A line for each row of a structured array. NaN is an empty field."""
    fields = [
        *map(str, (FORMAT_VERSION, *leading_values)),
        *_get_column_formats(table.dtype).values(),
    ]
    template = ",".join(fields) + "\n"
    return "".join(template % row for row in table.tolist()).replace("nan", "").encode()


def encode_json(format_name: str, **content: Any) -> bytes:
    """A JSON object that begins with its format's name and version."""
    header = {"format": f"mdl_segmentation/{format_name}", "format_version": FORMAT_VERSION}
    return (json.dumps({**header, **content}, indent=1) + "\n").encode()


def encode_json_table(name: str, table: np.ndarray, **content: Any) -> bytes:
    """`encode_json`, with a structured array under the key `name`, a row a line. NaN is null."""
    members = (f'"{column}": {spec}' for column, spec in _get_column_formats(table.dtype).items())
    template = "\n  {" + ", ".join(members) + "}"
    rows = re.sub(r": (nan|-?inf)", ": null", ",".join(template % row for row in table.tolist()))
    prefix = encode_json(name, **content).removesuffix(b"\n}\n")
    return prefix + f',\n "{name}": [{rows}\n ]\n}}\n'.encode()


def is_table_file(path: Path) -> bool:
    """Whether `path` is a JSON or CSV table that `mdl-segment image` wrote."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_TABLE_SIGNATURE.match(file.read(64)))
