"""Objects from a detector's instance labels, which override the grouping where they are not 0."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from ..frame import NONE, IndexedFrame

# A mask also covers a margin of its object's surroundings. The solid is fitted without each surface
# that has less than this fraction of the pixels of the mask's largest object.
_MIN_FITTED_FRACTION = 0.3
_MAX_REMNANT_ANGLE = 0.008  # radians: the width of a rim that a mask leaves of its object
_MAX_REMNANT_PX = 32


class ObjectRuns(NamedTuple):
    """The assignment of a frame's runs to objects."""

    frame: IndexedFrame
    objects: np.ndarray  # (run_count,) int32 object index, or NONE
    fitted_objects: np.ndarray  # the same, with NONE also where a run is left out of the solid
    instances: np.ndarray  # (object_count,) value in the instance labels, or 0


def apply_instance_labels(grouping: ObjectRuns, instance_labels: np.ndarray) -> ObjectRuns:
    """Make the valid pixels of each nonzero value of `instance_labels` one object."""
    if not instance_labels.any():
        return grouping
    image = np.where(grouping.frame.depth > 0, instance_labels, 0)
    is_remnant = _find_remnants(grouping, image != 0)
    frame, sources = _split_runs(grouping.frame, image, is_remnant)
    runs, groups = frame.runs, grouping.objects[sources].astype(np.int64)
    lengths, values = runs["stop"] - runs["start"], image[runs["row"], runs["start"]]
    is_masked = values != 0
    instances, run_instances = np.unique(values[is_masked], return_inverse=True)

    is_covered = np.isin(groups, groups[is_masked])
    is_kept = (groups != NONE) & ~is_masked & ~(is_covered & is_remnant[runs["row"], runs["start"]])
    kept_groups, run_groups = np.unique(groups[is_kept], return_inverse=True)
    objects = np.full(len(runs), NONE, np.int32)
    objects[is_masked], objects[is_kept] = run_instances, len(instances) + run_groups

    is_fitted = ~is_masked
    is_fitted[is_masked] = _select_fitted_runs(
        run_instances, groups[is_masked], runs["part"][is_masked], lengths[is_masked]
    )
    return ObjectRuns(
        frame,
        objects,
        np.where(is_fitted, objects, NONE).astype(np.int32),
        np.concatenate([instances, np.zeros(len(kept_groups), instances.dtype)]),
    )


def _find_remnants(grouping: ObjectRuns, is_masked: np.ndarray) -> np.ndarray:
    """(rows, columns) bool: the narrow rims of grouped pixels that remain around the masks."""
    runs, radius = grouping.frame.runs, math.ceil(_MAX_REMNANT_ANGLE / grouping.frame.pixel_width)
    flat = np.repeat(grouping.objects != NONE, runs["stop"] - runs["start"])
    is_grouped = flat.reshape(is_masked.shape)
    kernel = np.ones((2 * min(radius, _MAX_REMNANT_PX) + 1,) * 2, np.uint8)
    is_distant = is_grouped & (cv2.dilate(is_masked.view(np.uint8), kernel) == 0)
    return is_grouped & (cv2.dilate(is_distant.view(np.uint8), kernel) == 0)


def _split_runs(frame: IndexedFrame, *images: np.ndarray) -> tuple[IndexedFrame, np.ndarray]:
    """Split the runs where one of `images` changes. Also returns each new run's source index."""
    rows, columns = frame.labels.shape
    changes = [np.flatnonzero(image.ravel()[1:] != image.ravel()[:-1]) + 1 for image in images]
    source_starts = frame.runs["row"].astype(np.int64) * columns + frame.runs["start"]
    starts = np.unique(np.concatenate([source_starts, *changes]))
    sources = np.searchsorted(source_starts, starts, "right") - 1
    runs = frame.runs.take(sources)
    runs["start"] = starts % columns
    runs["stop"] = runs["start"] + np.diff(starts, append=rows * columns)
    row_starts = np.searchsorted(starts, np.arange(rows + 1) * columns).astype(np.int32)
    pairs = frame.vertical_pairs[:0]
    return frame._replace(runs=runs, row_starts=row_starts, vertical_pairs=pairs), sources


def _select_fitted_runs(
    instances: np.ndarray, groups: np.ndarray, parts: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """Whether each masked run is on its instance's object, and not on the surroundings."""
    # Unexplained pixels, each background part and each group are separate surfaces.
    surfaces = np.where(groups == NONE, -2 - parts, groups)
    _, pairs = np.unique(instances.astype(np.int64) * 2**32 + surfaces, return_inverse=True)
    weights = np.select([groups != NONE, parts != NONE], [1.0, 0.2], 0.1)
    scores = np.bincount(pairs, lengths * weights)[pairs]
    max_scores = np.zeros(instances.max(initial=-1) + 1)
    np.maximum.at(max_scores, instances, scores)
    min_fractions = np.where(groups == NONE, 1.0, _MIN_FITTED_FRACTION)
    return scores >= min_fractions * max_scores[instances]
