"""The object table and the object image."""

from __future__ import annotations

import numpy as np

from ...core.models.part_geometry import get_centroid, get_normal
from ...numeric.jit import kernel, kernel_no_alloc
from ...numeric.pair_sums import add_to_pair, allocate_pair_sums, count_pairs
from ...numeric.rotations import compute_quaternion
from ...numeric.sorting import argsort_descending
from ...numeric.vectors import scale_vector
from ..frame import NONE
from ..tables import LISTED_PARTS, OBJECT
from .fusion import is_size_seen
from .solids import get_axis, get_half_extents, is_cuboid

_MIN_MAIN_FRACTION = 0.1  # of an object's largest part; smaller parts are too unsteady to track by
_MIN_EXCLUSIVE_FRACTION = 0.7  # of a part's pixels, in the object that it identifies
_FIRST_LISTED_WORD = OBJECT.fields["part_0"][1] // 2  # type: ignore[index]
_WORDS_PER_ROW = OBJECT.itemsize // 2


@kernel
def list_object_parts(
    runs: np.ndarray,
    run_objects: np.ndarray,
    mask: np.ndarray,
    parts: np.ndarray,
    object_count: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An OBJECT table with pixels and parts set, each object's key part, and each part's object.

    Only the pixels where the uint16 image `mask` is not 0 count. The key part is the oldest main
    part that no other object shares; it is given by its id, or 0 if there is none. A part in no
    object, or in several, has the index NONE.
    """
    table, overlaps = np.zeros(object_count, OBJECT), allocate_pair_sums(object_count, len(runs))
    for index in range(len(runs)):
        run, owner, pixel_count = runs[index], run_objects[index], 0
        if owner != NONE:
            for column in range(np.uint64(run.start), np.uint64(run.stop)):
                pixel_count += mask[np.uint64(run.row), column] != 0
            table[owner].pixels += pixel_count
            if run.part != NONE and pixel_count:
                add_to_pair(overlaps, owner, run.part, np.float64(pixel_count))
    words, max_pixels = table.view(np.uint16), np.zeros(object_count)
    key_ids, part_objects = np.zeros(object_count, np.int32), np.empty(len(parts), np.int32)
    for index in range(len(parts)):
        part_objects[index] = NONE
    for pair in argsort_descending(overlaps.total[: count_pairs(overlaps)]):
        owner, part, pixels = (
            overlaps.first[pair],
            parts[overlaps.second[pair]],
            overlaps.total[pair],
        )
        row, max_pixels[owner] = table[owner], max(max_pixels[owner], pixels)
        if row.part_count < LISTED_PARTS:
            words[owner * _WORDS_PER_ROW + _FIRST_LISTED_WORD + row.part_count] = part.id
        row.part_count += 1
        is_main = pixels >= _MIN_MAIN_FRACTION * max_pixels[owner]
        is_exclusive = pixels >= _MIN_EXCLUSIVE_FRACTION * part.pixels
        if is_exclusive:
            part_objects[overlaps.second[pair]] = owner
        if is_main and is_exclusive and (not key_ids[owner] or part.id < key_ids[owner]):
            key_ids[owner] = part.id
    return table, key_ids, part_objects


@kernel_no_alloc
def describe_objects(
    table: np.ndarray,
    ids: np.ndarray,
    tracks: np.ndarray,
    observations: np.ndarray,
    runs: np.ndarray,
    parts: np.ndarray,
) -> None:
    """Set the ids, solids and supports in an OBJECT table."""
    for index in range(len(table)):
        row, fit, observation = table[index], tracks[index].fit, observations[index]
        row.id, row.solid = ids[index], fit.solid
        row.rms, row.inlier_fraction = fit.rms, fit.inlier_fraction
        row.x, row.y, row.z = scale_vector(fit.center, 1.0)
        row.qx, row.qy, row.qz, row.qw = compute_quaternion(
            get_axis(fit, 0), get_axis(fit, 1), get_axis(fit, 2)
        )
        length, width, row.height = scale_vector(get_half_extents(fit), 2.0)
        row.length, row.width = max(length, width), min(length, width)
        row.length_seen, row.width_seen = is_size_seen(fit, 0), is_size_seen(fit, 1)
        row.height_seen = is_size_seen(fit, 2)
        row.bottom_radius = row.top_radius = np.nan
        if not is_cuboid(fit.solid):
            row.bottom_radius, row.top_radius = fit.half_sizes[0], fit.half_sizes[1]
            row.length_seen = row.width_seen = max(row.length_seen, row.width_seen)

        centroid = normal = (np.nan, np.nan, np.nan)
        row.support_length = row.support_width = np.nan
        if observation.support_run != NONE:
            support = parts[runs[observation.support_run].part]
            row.support = support.id
            row.support_length, row.support_width = support.box_length, support.box_width
            centroid, normal = get_centroid(support), get_normal(support)
        if observation.support_object != NONE:
            row.support_object = ids[observation.support_object]
        row.support_x, row.support_y, row.support_z = centroid
        row.support_normal_x, row.support_normal_y, row.support_normal_z = normal


@kernel_no_alloc
def rasterize_objects(
    runs: np.ndarray,
    run_objects: np.ndarray,
    mask: np.ndarray,
    table: np.ndarray,
    image: np.ndarray,
) -> None:
    """Write each object's id to its runs in the uint16 `image`, where `mask` is not 0."""
    for index in range(len(runs)):
        if run_objects[index] != NONE:
            row, object_id = np.uint64(runs[index].row), table[run_objects[index]].id
            for column in range(np.uint64(runs[index].start), np.uint64(runs[index].stop)):
                image[row, column] = object_id if mask[row, column] else 0
