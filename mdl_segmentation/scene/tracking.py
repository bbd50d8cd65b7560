"""Track ids: each part takes the id of the earlier part that it continues."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..camera import Camera
from ..core.models.part_geometry import evaluate_part, get_centroid, get_normal, is_plane
from ..numeric.jit import inline, internal_kernel, kernel, kernel_no_alloc
from ..numeric.pair_sums import PairSums, add_to_pair, allocate_pair_sums, count_pairs
from ..numeric.sorting import argsort_descending
from ..numeric.vectors import Vector, copy_vector, dot, norm, subtract
from .motion import compute_motion, rotate_vector, transform_point

MAX_MISSED_FRAMES = 30  # for which a track that is in view but not observed keeps its id
MAX_ID = 65535
_MAX_LOST_TRACKS = 1024
_SAMPLE_COUNT = 3200  # approximate number of pixels that are compared between frames
_MIN_CONTINUED_FRACTION = 0.25  # of those; with fewer, the scene has changed
_POSITION_NOISE = 0.03  # of a small part's centroid, as a fraction of its depth
_SIZE_DECAY = 0.98  # per frame
_NO_MATCH = -1

_TRACK = np.dtype(
    [
        ("centroid", "f4", (3,)),
        ("normal", "f4", (3,)),
        ("size", "f4"),  # the square root of the area
        ("age", "u4"),
        ("id", "u2"),  # 0 for a label without pixels
        ("is_plane", "u1"),
        ("missed_count", "u1"),  # frames since it was observed; those out of view do not count
    ],
    align=True,
)


def get_sample_stride(shape: tuple[int, ...]) -> int:
    """The spacing in pixels of the label samples that `PartTracker.update` takes."""
    return math.isqrt(shape[0] * shape[1] // _SAMPLE_COUNT) + 1


class PartTracker:
    """The parts that one stream has observed recently.

    Attributes:
        scene_index: The number of frames so far that did not continue their predecessor.
    """

    def __init__(self) -> None:
        self.scene_index = 0
        self._free_ids = np.arange(1, MAX_ID + 1, dtype=np.uint16)  # a FIFO ring buffer
        self._queue_counts = np.zeros(2, np.int64)  # of the ids ever popped, and pushed
        self._tracks = np.zeros(0, _TRACK)  # the last frame's parts by label, then the lost ones
        self._samples = np.zeros((0, 0), np.uint16)
        self._pose: np.ndarray | None = None

    def update(
        self,
        parts: np.ndarray,
        samples: np.ndarray,
        is_depth: bool,
        pose: np.ndarray | None = None,
        camera: Camera | None = None,
    ) -> np.ndarray:
        """Set the ids and ages of `parts`, and return the uint16 id of each label.

        Args:
            parts: A PART table whose row m has the label m + 1.
            samples: The uint16 label image, subsampled by `get_sample_stride`.
            is_depth: Whether the parts are surfaces in meters.
            pose: The 4x4 transform from the optical frame to a fixed frame, if it is known.
            camera: The camera of `samples`; required with `pose`.
        """
        previous = self._samples if self._samples.shape == samples.shape else np.zeros_like(samples)
        has_motion = False
        if pose is not None and self._pose is not None and camera is not None:
            has_motion, intrinsics = True, (camera.fx, camera.fy, camera.cx, camera.cy)
            motion, warped = compute_motion(self._pose, pose), np.zeros_like(samples)
            inverse = compute_motion(pose, self._pose)
            _apply_motion(
                parts, samples, previous, self._tracks, motion, inverse, intrinsics, warped
            )
            previous = warped
        ids, self._tracks, is_continued = _update_tracks(
            parts,
            samples,
            previous,
            self._tracks,
            self._free_ids,
            self._queue_counts,
            is_depth,
            has_motion,
        )
        self._samples, self._pose = samples, pose
        self.scene_index += not is_continued
        return ids


@inline
def _project_to_sample(
    point: Vector, intrinsics: tuple[float, ...], shape: tuple[int, ...]
) -> tuple[int, int, bool]:
    """The row and column of `point` under a pinhole camera, and whether it is in view."""
    fx, fy, cx, cy = intrinsics
    row, column = fy * point[1] / point[2] + cy + 0.5, fx * point[0] / point[2] + cx + 0.5
    if point[2] > 0 and 0 <= row < shape[0] and 0 <= column < shape[1]:
        return int(row), int(column), True
    return 0, 0, False


@kernel_no_alloc
def _apply_motion(
    parts: np.ndarray,
    samples: np.ndarray,
    previous: np.ndarray,
    tracks: np.ndarray,
    motion: np.ndarray,
    inverse_motion: np.ndarray,
    intrinsics: tuple[float, ...],
    warped: np.ndarray,
) -> None:
    """Move `tracks` into the current frame, and write the `previous` labels there to `warped`."""
    for track in tracks:
        centroid = transform_point(motion, track.centroid)
        copy_vector(track.centroid, centroid)
        copy_vector(track.normal, rotate_vector(motion, track.normal))
        if not _project_to_sample(centroid, intrinsics, samples.shape)[2]:
            track.missed_count = min(track.missed_count, 1)
    fx, fy, cx, cy = intrinsics
    for row in range(samples.shape[0]):
        for column in range(samples.shape[1]):
            if samples[row, column]:
                x, y = (column - cx) / fx, (row - cy) / fy
                z = 1 / evaluate_part(parts[samples[row, column] - 1], x, y)
                point = transform_point(inverse_motion, (x * z, y * z, z))
                old_row, old_column, is_in_view = _project_to_sample(
                    point, intrinsics, samples.shape
                )
                warped[row, column] = previous[old_row, old_column] if is_in_view else 0


@kernel
def _update_tracks(
    parts: np.ndarray,
    samples: np.ndarray,
    previous: np.ndarray,
    old: np.ndarray,
    free_ids: np.ndarray,
    queue_counts: np.ndarray,
    is_depth: bool,
    has_motion: bool,
) -> tuple[np.ndarray, np.ndarray, bool]:
    tracks = np.zeros(len(parts) + min(len(old), _MAX_LOST_TRACKS), _TRACK)
    new = tracks[: len(parts)]
    matches, is_matched = np.empty(len(new), np.int32), np.zeros(len(old), np.int32)
    for index in range(len(parts)):
        part, track, matches[index] = parts[index], new[index], _NO_MATCH
        copy_vector(track.centroid, get_centroid(part))
        copy_vector(track.normal, get_normal(part))
        track.size, track.is_plane = math.sqrt(part.area) if part.pixels else 0.0, is_plane(part)

    overlaps = allocate_pair_sums(len(new), samples.size)
    is_continued = _count_overlaps(samples, previous, new, old, is_depth, overlaps)
    if is_continued:
        for pair in argsort_descending(overlaps.total[: count_pairs(overlaps)]):
            index, old_index = overlaps.first[pair], overlaps.second[pair]
            if overlaps.total[pair] and matches[index] == _NO_MATCH and not is_matched[old_index]:
                matches[index], is_matched[old_index] = old_index, True
    _match_nearest(new, old, is_continued, is_depth, has_motion, matches, is_matched)

    count = _retain_lost_tracks(old, is_matched, tracks, len(new), free_ids, queue_counts)
    ids = np.zeros(len(new) + 1, np.uint16)
    for index in range(len(parts)):
        part, track = parts[index], new[index]
        if matches[index] != _NO_MATCH:
            match = old[matches[index]]
            track.id, track.age = match.id, match.age + 1
            if is_depth:  # a part that goes out of sight can return with its other end first
                track.size = max(track.size, _SIZE_DECAY * match.size)
        elif part.pixels:
            track.id = free_ids[queue_counts[0] % MAX_ID]
            queue_counts[0] += 1
        ids[index + 1], part.id, part.age = track.id, track.id, track.age
    for part in parts:
        part.parent = ids[part.parent]
    return ids, tracks[:count], is_continued


@inline
def _count_overlaps(
    samples: np.ndarray,
    previous: np.ndarray,
    new: np.ndarray,
    old: np.ndarray,
    is_depth: bool,
    overlaps: PairSums,
) -> bool:
    """Count the samples that compatible parts share. Returns whether the scene is the same."""
    labeled_count = shared_count = 0.0
    for row in range(samples.shape[0]):
        label = old_label = length = 0  # of the run since either label changed
        for column in range(samples.shape[1]):
            current, before = samples[row, column], previous[row, column]
            is_labeled = (current != 0) & (before != 0)
            if is_labeled & ((current != label) | (before != old_label)):
                if length:
                    add_to_pair(overlaps, label - 1, old_label - 1, length)
                label, old_label, length = current, before, 0
            length += is_labeled
            labeled_count += is_labeled
        if length:
            add_to_pair(overlaps, label - 1, old_label - 1, length)
    for pair in range(count_pairs(overlaps)):
        track, old_track = new[overlaps.first[pair]], old[overlaps.second[pair]]
        overlaps.total[pair] *= _is_compatible(track, old_track, is_depth)
        shared_count += overlaps.total[pair]
    return shared_count >= _MIN_CONTINUED_FRACTION * labeled_count


@internal_kernel
def _is_compatible(track: Any, old_track: Any, is_depth: bool) -> bool:
    """Whether two tracks can be one surface in consecutive frames."""
    if not (track.size and old_track.size):
        return False
    if not is_depth:
        return max(track.size, old_track.size) < 4 * min(track.size, old_track.size)
    offset = subtract(track.centroid, old_track.centroid)
    are_planes = track.is_plane and old_track.is_plane
    tolerance = 0.05 * track.centroid[2] + (0.15 if are_planes else 0.5) * norm(offset)
    is_parallel = dot(track.normal, old_track.normal) > (0.85 if are_planes else 0.5)
    return is_parallel and abs(dot(old_track.normal, offset)) < tolerance


@inline
def _match_nearest(
    new: np.ndarray,
    old: np.ndarray,
    is_continued: bool,
    is_depth: bool,
    has_motion: bool,
    matches: np.ndarray,
    is_matched: np.ndarray,
) -> None:
    """Match each remaining part to the nearest compatible unmatched track, if one is close.

    After a scene change, only lost tracks are candidates. With known motion a part can be entering
    or leaving the view, so its size says nothing.
    """
    first_candidate = max(len(old) - 2 * _MAX_LOST_TRACKS, 0)  # keeps the time linear
    for index in range(len(new)):
        if matches[index] != _NO_MATCH:
            continue
        track, min_distance = new[index], np.inf
        noise = _POSITION_NOISE * track.centroid[2] if is_depth else 0.0
        for old_index in range(first_candidate, len(old)):
            old_track = old[old_index]
            x, y, z = subtract(track.centroid, old_track.centroid)
            distance = x * x + y * y + (z * z if is_depth else 0.0)
            max_size = max(track.size, old_track.size)
            is_close = distance < min(((1 + has_motion) * max_size + noise) ** 2, min_distance)
            is_similar = has_motion | (max_size < 3 * min(track.size, old_track.size))
            is_free = (not is_matched[old_index]) & (is_continued | (old_track.missed_count > 0))
            if is_close & is_similar & is_free and _is_compatible(track, old_track, is_depth):
                matches[index], min_distance = old_index, distance
        if matches[index] != _NO_MATCH:
            is_matched[matches[index]] = True


@inline
def _retain_lost_tracks(
    old: np.ndarray,
    is_matched: np.ndarray,
    tracks: np.ndarray,
    count: int,
    free_ids: np.ndarray,
    queue_counts: np.ndarray,
) -> int:
    """Append the unmatched tracks to the first `count`, or free their ids. Returns the count."""
    for index in range(len(old)):
        if is_matched[index] or not old[index].id:
            continue
        if old[index].missed_count < MAX_MISSED_FRAMES and count < len(tracks):
            tracks[count] = old[index]
            tracks[count].missed_count += 1
            tracks[count].age += 1
            count += 1
        else:
            free_ids[queue_counts[1] % MAX_ID] = old[index].id
            queue_counts[1] += 1
    return count
