"""Silhouettes: accuracy on rendered figures, and the time of silhouette and intensity mode."""

from __future__ import annotations

import argparse
from functools import partial

import cv2
import numpy as np

from mdl_segmentation import Config, Segmenter, Thresholder
from mdl_segmentation.synthetic import STEREO, render
from mdl_segmentation.synthetic.figures import random_figure

from .experiments.images import create_lit_surface
from .experiments.outcome import compute_matched_overlaps
from .timing import print_table, time_interleaved

FLIP_RATES = (0.0, 0.025, 0.05, 0.075, 0.1)


def score_figures(count: int = 200) -> np.ndarray:
    """Return (count, 3): each figure's flip rate, 1 if its part count is right, and the overlap.

    The figures cycle through 2 to 6 parts and `FLIP_RATES`. An extra part has an overlap of 0.
    """
    scores = []
    for seed in range(count):
        parts, flip_rate = 2 + seed % 5, FLIP_RATES[seed // 5 % len(FLIP_RATES)]
        figure = random_figure(seed, parts, flip_rate)
        result = Segmenter().segment_silhouette(figure.mask)
        overlap = compute_matched_overlaps(figure.labels, result.labels).sum()
        scores.append(
            (flip_rate, len(result.parts) == parts, overlap / max(parts, len(result.parts)))
        )
    return np.array(scores)


def split_by_opening(mask: np.ndarray) -> np.ndarray:
    """The baseline: a morphological opening leaves the body, and each removed region is a limb."""
    figure = cv2.medianBlur(mask.view(np.uint8), 5)
    distance = cv2.distanceTransform(figure, cv2.DIST_L2, 5)
    radius = 0.6 * distance.max()
    body = cv2.distanceTransform((distance < radius).view(np.uint8), cv2.DIST_L2, 5) <= radius + 1
    return np.where(body, 1, cv2.connectedComponents(figure & ~body)[1] + 1) * figure


def _segment_intensity_cold(segmenter: Segmenter, image: np.ndarray) -> None:
    segmenter.reset()
    segmenter.segment_intensity(image)


def _measure_times() -> list[tuple[str, float, float]]:
    """Return the name and milliseconds of each job at 640×480, and those of its baseline."""
    figure_frame, tabletop_frame = render("figure", sensor=STEREO), render("tabletop")
    noisy_mask = random_figure(0, 6, 0.1, shape=(480, 640)).mask
    shadowed_image = cv2.resize(create_lit_surface(0.5, 50)[0], (640, 480)).astype(np.uint8)
    rows, columns = np.indices(noisy_mask.shape)
    fence = (columns % 40 < 4) | (rows % 240 // 4 == 30)
    segmenter, thresholder = Segmenter(), Thresholder(Config())

    def segment_from_range() -> None:
        segmenter.segment_silhouette(
            thresholder(figure_frame.depth, True), figure_frame.depth, figure_frame.camera
        )

    def run_watershed(image: np.ndarray) -> None:
        seeds = cv2.connectedComponents((cv2.Canny(image, 20, 60) == 0).view(np.uint8))[1]
        cv2.watershed(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR), seeds)

    jobs = {
        "mask: 6 parts, 10% flipped": (
            partial(segmenter.segment_silhouette, noisy_mask),
            partial(split_by_opening, noisy_mask),
        ),
        "range to metric volumes: 10 parts": (
            segment_from_range,
            partial(split_by_opening, figure_frame.depth > 0),
        ),
        "mask: a fence of 18 bars": (
            partial(segmenter.segment_silhouette, fence),
            partial(split_by_opening, fence),
        ),
        "intensity: tabletop": (
            partial(_segment_intensity_cold, Segmenter(), tabletop_frame.intensity),
            partial(run_watershed, tabletop_frame.intensity),
        ),
        "intensity with overlap functions": (
            partial(
                _segment_intensity_cold, Segmenter(Config(overlap_functions=True)), shadowed_image
            ),
            partial(run_watershed, shadowed_image),
        ),
    }
    return [(name, *time_interleaved(pair)) for name, pair in jobs.items()]


def main(argv: list[str] | None = None) -> None:
    """Print both tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figures", type=int, default=200, help="how many figures to render")
    scores = score_figures(parser.parse_args(argv).figures)
    groups = {f"{100 * rate:g}%": scores[scores[:, 0] == rate] for rate in np.unique(scores[:, 0])}
    print_table(
        "Rendered figures of 2 to 6 parts",
        ["pixels flipped", "figures", "part count right, %", "overlap"],
        [
            (name, len(group), 100 * group[:, 1].mean(), group[:, 2].mean())
            for name, group in {**groups, "all": scores}.items()
        ],
    )
    cv2.setNumThreads(1)
    print_table(
        "640×480 on one core. The baseline is OpenCV's opening "
        "for a silhouette, and its watershed for intensity",
        ["job", "ms", "baseline, ms"],
        _measure_times(),
    )


if __name__ == "__main__":
    main()
