"""The experiments of both papers, on rendered scenes: tables, and an image for each."""

from __future__ import annotations

import argparse
import io
import re
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from mdl_segmentation.visualization import save_png

from ..timing import print_table
from . import ablation, darrell, estimators, pentland

EXPERIMENTS = (
    darrell.run_surfaces,
    estimators.run_support_rules,
    darrell.run_views,
    darrell.run_entry,
    pentland.run_constants,
    pentland.run_banks,
    darrell.run_continuation,
    ablation.run_ablation,
)


def main(argv: list[str] | None = None) -> None:
    """Run every experiment."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--page", type=Path, help="a page whose tables and images to rewrite: docs/experiments.md"
    )
    page = parser.parse_args(argv).page
    if page and not page.is_file():
        parser.error(f"there is no page {page}")
    for experiment in EXPERIMENTS:
        rows, image = experiment()
        title = (experiment.__doc__ or "").splitlines()[0]
        with redirect_stdout(io.StringIO()) as printed:
            print_table(title, list(rows[0]), [list(row.values()) for row in rows])
        print(printed.getvalue(), end="", flush=True)
        if page:
            _rewrite_page(
                page,
                experiment.__name__.removeprefix("run_"),
                printed.getvalue().split("\n\n")[-1],
                image,
            )


def _rewrite_page(page: Path, name: str, table: str, image: np.ndarray | None) -> None:
    """Put the table after the page's comment with this name, and the image beside the page."""
    marker = f"<!-- {name} -->\n"
    text = re.sub(
        rf"{marker}(\n(\|.*\n)+)?", lambda _: f"{marker}\n{table}", page.read_text("utf-8")
    )
    page.write_text(text, "utf-8")
    if image is not None:
        image_directory = page.parent / "images" / "experiments"
        image_directory.mkdir(parents=True, exist_ok=True)
        save_png(image_directory / f"{name}.png", image)
