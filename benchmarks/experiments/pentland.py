"""Pentland's figure 2: the jointed figure's silhouette, from a range image of 4 bits."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mdl_segmentation import Config, Segmenter
from mdl_segmentation.silhouette.bank import get_filter_bank
from mdl_segmentation.silhouette.thresholds import Thresholder

from .darrell import render_jointed_figure
from .outcome import Outcome, compare_with_truth, draw_panels, renumber_like_truth

_YAW = 30
_NEAR, _WALL = 1.5, 3.5  # meters
COARSE = Config(pattern_sizes=1, pattern_aspects=3, pattern_angles=6)


def _create_silhouette() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The range image with a wall behind the figure, its automatic silhouette, and the truth."""
    frame, step = render_jointed_figure(_YAW), (_WALL - _NEAR) / 15
    depth = _NEAR + step * np.rint((np.nan_to_num(frame.true_depth, nan=_WALL) - _NEAR) / step)
    return depth, Thresholder(Config())(depth, is_depth=True), frame.labels


def run_constants() -> Outcome:
    """Each of k_1, k_2 and k_3 over a range of 5:1 (Pentland 2f)."""
    (_, mask, truth), rows, panel_rows = _create_silhouette(), [], []
    for factor in (5**-0.5, 5**0.5):
        panel_rows.append({})
        for name in ("k_1", "k_2", "k_3"):
            value = factor * getattr(Config(), name)
            labels = Segmenter(Config(**{name: value})).segment_silhouette(mask).labels
            rows.append({"constant": name, "value": value, **compare_with_truth(truth, labels)})
            panel_rows[-1][f"{name} = {value:.3g}"] = renumber_like_truth(truth, labels)
    return Outcome(sorted(rows, key=lambda row: row["constant"]), draw_panels(*panel_rows))


def run_banks() -> Outcome:
    """The default bank, and one of 72 patterns (Pentland 2a to 2e)."""
    depth, mask, truth = _create_silhouette()
    rows, panels = [], {"range, 4 bits": depth}
    for config in (Config(), COARSE, replace(COARSE, refine_patterns=False)):
        result, count = (
            Segmenter(config).segment_silhouette(mask),
            len(get_filter_bank(config).filters),
        )
        fit = "fitted" if config.refine_patterns else "unfitted"
        rows.append(
            {"patterns an octave": count, "used": fit, **compare_with_truth(truth, result.labels)}
        )
        panels[f"{count}, {fit}"] = renumber_like_truth(truth, result.labels)
    panels["those patterns"] = result.reconstruction
    return Outcome(rows, draw_panels(panels))
