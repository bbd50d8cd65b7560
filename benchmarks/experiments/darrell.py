"""The thesis's experiments, through `Segmenter`."""

from __future__ import annotations

from functools import cache

import numpy as np
from scipy.stats import spearmanr

from mdl_segmentation import Config, Result, Segmenter
from mdl_segmentation.synthetic import IDEAL, Frame, render, scenes
from mdl_segmentation.synthetic.figures import random_figure

from .images import create_exact_breaks, create_four_surfaces, create_three_sections
from .outcome import Outcome, compare_with_truth, draw_panels, renumber_like_truth

SOURCES = ("range", "shading", "silhouette")
YAW_ANGLES = (0, 30, -45, 180)


@cache
def render_jointed_figure(yaw: float) -> Frame:
    """The ten ellipsoids as the thesis renders its model: a z-buffer, with no sensor's noise."""
    return render(scenes.figure(yaw), sensor=IDEAL)


def _segment_source(frame: Frame, source: str, config: Config | None = None) -> Result:
    segmenter, figure = Segmenter(config), frame.labels > 0
    if source == "range":
        return segmenter.segment(frame.depth, frame.camera)
    if source == "shading":
        return segmenter.segment_intensity(np.where(figure, frame.intensity, np.nan))
    return segmenter.segment_silhouette(figure)


def run_surfaces() -> Outcome:
    """The three-section signal and the four surfaces (thesis 3-1 to 3-7)."""
    rows, images, parts = [], {}, {}
    for create_image in (create_three_sections, create_four_surfaces, create_exact_breaks):
        (image, truth), name = (
            create_image(),
            create_image.__name__.removeprefix("create_").replace("_", " "),
        )
        result = Segmenter().segment_intensity(image)
        error = np.sqrt(
            np.nanmean((result.reconstruction - create_image(noise=0)[0]) ** 2)
        ) / np.ptp(image)
        rows.append(
            {"image": name, **compare_with_truth(truth, result.labels), "error, %": 100 * error}
        )
        images[name], parts[f"parts {len(rows)}"] = image, renumber_like_truth(truth, result.labels)
    return Outcome(rows, draw_panels(images, parts))


def run_views() -> Outcome:
    """The jointed figure from several views (thesis 5-6, 5-8, 5-9)."""
    rows, panel_rows = [], []
    for yaw in YAW_ANGLES:
        frame = render_jointed_figure(yaw)
        panel_rows.append({f"yaw {yaw}": frame.intensity})
        for source in SOURCES:
            labels = _segment_source(frame, source).labels
            rows.append({"yaw": yaw, "from": source, **compare_with_truth(frame.labels, labels)})
            panel_rows[-1][source] = renumber_like_truth(frame.labels, labels)
    return Outcome(
        sorted(rows, key=lambda row: SOURCES.index(row["from"])), draw_panels(*panel_rows)
    )


def run_entry() -> Outcome:
    """The order in which parts enter as K falls (thesis 5-7, Pentland 2d).

    A part's level is the step since which it has stayed in the solution without a break.
    """
    rows, panel_rows, frame = [], [], render_jointed_figure(30)
    for source in SOURCES:
        result = _segment_source(frame, source)
        levels, sizes = result.parts["level"], result.parts["pixels"]
        rows.append(
            {
                "from": source,
                "level of the largest part": int(levels[sizes.argmax()]),
                "levels used": len(set(levels)),
                "rank correlation of size and level": float(spearmanr(sizes, levels)[0]),
            }
        )
        colors = renumber_like_truth(frame.labels, result.labels)
        titles = {f"{source}, 0": 0, "to level 1": 1, "to level 2": 2, "all": levels.max()}
        panel_rows.append(
            {
                title: colors * np.isin(result.labels, result.parts["id"][levels <= level])
                for title, level in titles.items()
            }
        )
    return Outcome(rows, draw_panels(*panel_rows))


def run_continuation() -> Outcome:
    """Description length in bits, with and without continuation (thesis 4.2, Pentland 2.2)."""
    frames = [render(name) for name in ("blocks", "cylinder", "tabletop", "office")]
    masks = [random_figure(seed, 6).mask for seed in range(40)]
    sets = {
        "range: 4 scenes": lambda c: [Segmenter(c).segment(f.depth, f.camera) for f in frames],
        "shading: 4 views": lambda c: [
            _segment_source(render_jointed_figure(t), "shading", c) for t in YAW_ANGLES
        ],
        "silhouettes: 40": lambda c: [Segmenter(c).segment_silhouette(m) for m in masks],
    }
    rows = []
    for name, segment_all in sets.items():
        plain, continued = segment_all(Config(continuation_steps=1)), segment_all(Config())
        rows.append(
            {
                "images": name,
                "raw": np.mean([result.bits.raw for result in plain]),
                "without": np.mean([result.bits.total for result in plain]),
                "with": np.mean([result.bits.total for result in continued]),
            }
        )
    return Outcome(rows)
