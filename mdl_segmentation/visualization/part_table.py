"""The part table as aligned text."""

from __future__ import annotations

import numpy as np

from ..core.parts import Kind


def format_part_table(parts: np.ndarray, *, metric: bool = True, max_rows: int = 20) -> str:
    """The `max_rows` largest parts, one a line. Lengths are meters if `metric`, else pixels."""
    unit, digits = ("m", 3) if metric else ("px", 1)
    header = ["id", "kind", "pixels", f"centroid ({unit})", "normal", f"radius ({unit})", "rms"]
    rows = [[*header, "bits saved"]]
    for part in parts[np.argsort(-parts["pixels"].astype(int), kind="stable")[:max_rows]]:
        rows.append(
            [
                str(part["id"]),
                Kind(part["kind"]).name.lower(),
                str(part["pixels"]),
                _format_numbers([part[axis] for axis in "xyz"], f"6.{digits}f"),
                _format_numbers([part[f"normal_{axis}"] for axis in "xyz"], "5.2f"),
                _format_numbers([part["radius"]], f".{digits}f"),
                _format_numbers([part["rms"]], f".{digits + 1}f"),
                _format_numbers([part["bits_saved"]], ",.0f"),
            ]
        )
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["  ".join(cell.rjust(width) for cell, width in zip(row, widths)) for row in rows]
    if len(parts) > max_rows:
        lines.append(f"and {len(parts) - max_rows} smaller")
    return "\n".join(lines)


def _format_numbers(values: list[float], format_spec: str) -> str:
    return " ".join(format(value, format_spec) for value in values if np.isfinite(value)) or "-"
