"""summary.json: the record of the job that wrote a result directory."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..config.schema import SETTINGS
from ..io.bags.directory import list_bag_files
from ..io.files.tables import FORMAT_VERSION, encode_json
from ..io.files.writing import write_atomically
from .job import ALL_OUTPUTS, Job

SUMMARY_FILE = "summary.json"

Summary = dict[str, Any]

# Release 0.1 recorded `--outputs all` as these names, with ground and obstacles if up was known.
_EXPANDED_ALL_OUTPUTS = {
    *("labels", "parts", "objects", "object_labels", "relations", "outlines"),
    *("labels_color", "reconstruction", "cloud", "markers"),
}


def _hash_array(array: np.ndarray) -> str:
    return f"sha256:{hashlib.sha256(array.astype('<i8').tobytes()).hexdigest()}"


def describe_job(job: Job) -> dict[str, Any]:
    """The value of the summary's `job` key, as JSON would load it."""
    sizes = {
        path.name: path.stat().st_size for path in list_bag_files(job.bag_path) if path.exists()
    }
    options = asdict(job.options)
    if len(cameras := options["calibration"]) < 2:
        options["calibration"] = cameras[0] if cameras else None
    description = {"source": {"path": str(job.bag_path), "files": sizes}, **options}
    return json.loads(json.dumps(description, default=_hash_array))


def write_summary(directory: Path, **content: Any) -> None:
    """Replace the summary. It also marks `directory` as a result."""
    write_atomically(directory / SUMMARY_FILE, encode_json("summary", **content))


def read_summary(directory: Path) -> Summary | None:
    """None if `directory` has no valid summary."""
    try:
        summary = json.loads((directory / SUMMARY_FILE).read_bytes())
        is_valid = summary["format"] == "mdl_segmentation/summary"
        return summary if is_valid and isinstance(summary["job"]["settings"], dict) else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def list_differences(summary: Summary, job: Job) -> list[str]:
    """The settings and options in which `job` differs from the one that `summary` records.

    A setting or option that the earlier release lacked counts as having had its default.
    """
    if summary.get("format_version") != FORMAT_VERSION:
        return ["format_version"]
    defaults = json.loads(json.dumps({name: item.default for name, item in SETTINGS.items()}))
    current, earlier = describe_job(job), {"masks": {}, **summary["job"]}
    if ALL_OUTPUTS in current["outputs"] and {*earlier.get("outputs", ())} >= _EXPANDED_ALL_OUTPUTS:
        earlier["outputs"] = current["outputs"]
    current, earlier = (
        {**defaults, **item["settings"], **item, "outputs": {*item.get("outputs", ())}}
        for item in (current, earlier)
    )
    return [key for key in current if key != "settings" and current[key] != earlier.get(key)]
