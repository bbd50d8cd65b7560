"""The contribution of each stage of the range mode, on rendered streams."""

from __future__ import annotations

from itertools import pairwise
from typing import Any
from unittest.mock import patch

import numpy as np

from mdl_segmentation import Result, Segmenter
from mdl_segmentation.core.pipeline import SurfaceSegmenter
from mdl_segmentation.core.search.search import Stages
from mdl_segmentation.synthetic import STEREO, Frame, Sensor, stream

from .outcome import Outcome, count_shared_pixels

_SCENES = ("blocks", "cylinder", "tabletop", "office", "figure")
_FRAME_COUNT = 4
_MIN_SURFACE_PIXELS = 200
_MIN_OVERLAP = 0.8


def run_ablation() -> Outcome:
    """The description with each stage switched off."""
    streams = [
        list(stream(scene, count=_FRAME_COUNT, sensor=sensor, sweep=0))
        for scene in _SCENES
        for sensor in (STEREO, Sensor())
    ]
    variants = {"nothing": Stages()}
    variants |= {name.replace("_", " "): Stages(**{name: False}) for name in Stages._fields}
    rows = []
    for name, stages in variants.items():
        with patch.object(SurfaceSegmenter, "stages", stages):
            scores = [_score_stream(frames) for frames in streams]
        rows.append(
            {"without": name} | {key: np.mean([s[key] for s in scores]) for key in scores[0]}
        )
    return Outcome(rows)


def _score_stream(frames: list[Frame]) -> dict[str, Any]:
    segmenter = Segmenter()
    results = [segmenter.segment(frame.depth, frame.camera) for frame in frames]
    same_ids = [(a.labels == b.labels)[a.labels > 0].mean() for a, b in pairwise(results)]
    return {
        "surfaces found, %": 100 * np.mean(list(map(_measure_recall, frames, results))),
        "parts": np.mean([len(result.parts) for result in results]),
        "labeled, %": 100 * np.mean([(r.labels > 0)[np.isfinite(r.depth)].mean() for r in results]),
        "same id, %": 100 * np.mean(same_ids),
    }


def _measure_recall(frame: Frame, result: Result) -> float:
    """The fraction of the true surfaces that one part matches at `_MIN_OVERLAP` both ways."""
    shared = count_shared_pixels(frame.labels * (frame.depth > 0) * ~frame.flying, result.labels)[
        1:
    ]
    sizes = shared.sum(axis=1, keepdims=True)
    is_match = shared >= _MIN_OVERLAP * np.maximum(sizes, shared.sum(axis=0))
    return is_match[:, 1:].any(axis=1)[sizes[:, 0] >= _MIN_SURFACE_PIXELS].mean()
