"""Object ids over a stream, and each object's solid refined from frame to frame."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ...numeric.jit import inline, kernel
from ...numeric.sorting import argsort_descending
from ...numeric.vectors import add_scaled, copy_vector, norm, scale_vector, subtract
from ..frame import NONE, IndexedFrame, project_point, to_index
from ..motion import compute_motion, rotate_vector, transform_point
from ..tracking import MAX_ID, MAX_MISSED_FRAMES
from .fusion import fuse_fit, orient_fit
from .solids import FIT, SOLID_COUNT, get_axis, set_axes

_MAX_LOST_TRACKS = 1024
_FIRST_SPARE_ID = 32768  # for objects whose parts offer no unused id
_MAX_TENTATIVE_ANGLE = 0.07  # radians: the radius of an object that noise can create for one frame
_EVIDENCE_DECAY = 0.9  # per frame, of the bits that favor a solid
_MAX_FRAME_BITS = 20.0  # that one frame counts against a solid

TRACK = np.dtype(
    [
        ("fit", FIT),
        ("excess_bits", "f8", (SOLID_COUNT,)),  # of each solid over the best, summed with decay
        ("centroid", "f8", (3,)),  # of the visible surface
        ("radius", "f8"),
        ("id", "i4"),
        ("part_id", "i4"),  # of its oldest main part that no other object shares, or 0
        ("missed_count", "i4"),  # frames since it was observed; those out of view do not count
        ("scene_index", "i4"),
        ("is_tentative", "i8"),  # small, and absent from the previous frame
    ]
)


class StreamPosition(NamedTuple):
    """A frame's position in its stream."""

    frame_index: int
    scene_index: int  # changes when the stream cuts to another scene
    camera_pose: np.ndarray | None  # 4x4, from the optical frame to a fixed frame


class ObjectTracker:
    """The objects of one stream, as of the newest frame whose objects were computed."""

    def __init__(self) -> None:
        self._tracks = np.zeros(0, TRACK)
        self._position = StreamPosition(-1, 0, None)
        self._next_spare_id = np.array([_FIRST_SPARE_ID])
        self._object_ids_by_part: dict[int, int] = {}

    def get_previous_ids(self, position: StreamPosition, part_ids: np.ndarray) -> np.ndarray:
        """The int32 id of each part's last object: 0 for none; NONE in a scene's first frame."""
        if position.scene_index != self._position.scene_index or self._position.frame_index < 0:
            return np.full(len(part_ids), NONE, np.int32)
        return np.array(
            [self._object_ids_by_part.get(key, 0) for key in part_ids.tolist()], np.int32
        )

    def set_part_objects(
        self, position: StreamPosition, object_ids_by_part: dict[int, int]
    ) -> None:
        """Store the grouping of the frame at `position`, if that is the newest."""
        if position is self._position:
            self._object_ids_by_part = object_ids_by_part

    def update(
        self,
        position: StreamPosition,
        frame: IndexedFrame,
        observations: np.ndarray,
        fits: np.ndarray,
        part_ids: np.ndarray,
        tolerances: np.ndarray,
    ) -> np.ndarray:
        """Return a TRACK for each object. A frame that is not the newest leaves the state as it is.

        Args:
            position: Of this frame.
            frame: For its field of view.
            observations: An OBSERVATION per object.
            fits: (objects, SOLID_COUNT) FIT rows; overwritten.
            part_ids: For each object, the `part_id` of a TRACK.
            tolerances: The uncertainty of each object's position, in meters.
        """
        old, previous = self._tracks.copy(), self._position
        elapsed = position.frame_index - previous.frame_index
        has_motion = position.camera_pose is not None and previous.camera_pose is not None
        if has_motion:
            _apply_motion(
                frame, old, compute_motion(previous.camera_pose, position.camera_pose), elapsed
            )
            old["scene_index"] = position.scene_index
        matches = _match_tracks(
            old, observations, part_ids, tolerances, position.scene_index, elapsed
        )
        tracks = _update_tracks(
            old, matches, observations, fits, part_ids, position.scene_index, self._next_spare_id
        )
        if (
            0 < elapsed <= 2
            and previous.frame_index >= 0
            and previous.scene_index == position.scene_index
        ):
            is_absent = np.append(old["missed_count"] > elapsed, True)[matches]
            is_small = (
                observations["radius"] < _MAX_TENTATIVE_ANGLE * observations["centroid"][:, 2]
            )
            tracks["is_tentative"][: len(matches)] = is_absent & is_small
        if elapsed > 0:
            self._tracks, self._position = tracks, position
        return tracks[: len(observations)]


@kernel
def _apply_motion(
    frame: IndexedFrame, tracks: np.ndarray, motion: np.ndarray, elapsed: int
) -> None:
    """Move `tracks` into the current frame. Those out of view do not age by `elapsed` frames."""
    rows, columns = frame.labels.shape
    for track in tracks:
        fit = track.fit
        copy_vector(fit.center, transform_point(motion, scale_vector(fit.center, 1.0)))
        x_axis, z_axis = get_axis(fit, 0), get_axis(fit, 2)
        set_axes(fit, rotate_vector(motion, x_axis), rotate_vector(motion, z_axis))
        centroid = transform_point(motion, scale_vector(track.centroid, 1.0))
        copy_vector(track.centroid, centroid)
        row, column = project_point(frame, centroid)
        if not (centroid[2] > 0 and 0 < row < rows - 1 and 0 < column < columns - 1):
            track.missed_count = -elapsed


@kernel
def _match_tracks(
    old: np.ndarray,
    observations: np.ndarray,
    part_ids: np.ndarray,
    tolerances: np.ndarray,
    scene_index: int,
    elapsed: int,
) -> np.ndarray:
    """Age the tracks, and return the index of the one that each object continues, or NONE."""
    matches, is_matched = np.empty(len(observations), np.int32), np.zeros(len(old), np.int32)
    scores = np.zeros(len(observations))
    for track in old:
        track.missed_count += elapsed
    # The first pass ranks the objects by their best score, and the second assigns in that order.
    for is_final in range(2):
        for index in argsort_descending(scores):
            scores[index], matches[index] = 0.0, NONE
            for old_index in range(len(old)):
                track = old[old_index]
                if is_matched[old_index]:
                    continue
                score = 1.0 if track.part_id and track.part_id == part_ids[index] else 0.0
                if track.scene_index == scene_index and track.missed_count <= MAX_MISSED_FRAMES:
                    score += _score_overlap(track, observations[index], tolerances[index])
                if score > scores[index]:
                    scores[index], matches[index] = score, old_index
            if is_final and matches[index] != NONE:
                is_matched[matches[index]] = True
    return matches


@inline
def _score_overlap(track: Any, observation: Any, tolerance: float) -> float:
    """From 2 for the same position and size, to 0 if neither contains the other's centroid."""
    max_radius = max(track.radius, observation.radius) + tolerance
    distance = norm(subtract(track.centroid, observation.centroid))
    if distance >= max_radius:
        return 0.0
    size_ratio = (min(track.radius, observation.radius) + tolerance) / max_radius
    return 2 * (1 - distance / max_radius) * size_ratio


@kernel
def _update_tracks(
    old: np.ndarray,
    matches: np.ndarray,
    observations: np.ndarray,
    fits: np.ndarray,
    part_ids: np.ndarray,
    scene_index: int,
    next_spare_id: np.ndarray,
) -> np.ndarray:
    """The tracks of the frame's objects, followed by the lost tracks that are retained."""
    tracks = np.zeros(len(matches) + min(len(old), _MAX_LOST_TRACKS), TRACK)
    is_used, is_matched = np.zeros(MAX_ID + 1, np.bool_), np.zeros(len(old), np.int32)
    is_used[0] = True
    for track in old:
        is_used[track.id] = True
    for index in range(len(matches)):
        observation, is_new = observations[index], matches[index] == NONE
        if is_new:
            tracks[index].id = _allocate_id(part_ids[index], is_used, next_spare_id)
        else:
            tracks[index], is_matched[matches[index]] = old[matches[index]], True
        track = tracks[index]
        solid, min_bits = _select_solid(track.excess_bits, fits[index], track.fit.solid)
        fit = fits[index, solid]
        if not is_new and solid == track.fit.solid and fit.bits > min_bits:  # lost in this frame
            fit = track.fit
            shift = subtract(scale_vector(observation.centroid, 1.0), track.centroid)
            copy_vector(fit.center, add_scaled(shift, fit.center, 1.0))
        elif not is_new:
            fuse_fit(fit, track.fit, observation.radius)
        orient_fit(fit, scale_vector(observation.up, 1.0), is_new)
        track.fit = fit
        copy_vector(track.centroid, observation.centroid)
        track.radius, track.part_id = observation.radius, part_ids[index]
        track.missed_count, track.scene_index, track.is_tentative = 0, scene_index, False
    count = len(matches)
    for index in range(len(old)):
        is_retained = old[index].missed_count <= MAX_MISSED_FRAMES and count < len(tracks)
        if is_retained and not is_matched[index]:
            tracks[count] = old[index]
            count += 1
    return tracks[:count]


@inline
def _allocate_id(preferred_id: int, is_used: np.ndarray, next_spare_id: np.ndarray) -> int:
    object_id = to_index(preferred_id)
    for _ in range(MAX_ID):
        if not is_used[object_id]:
            break
        object_id = next_spare_id[0]
        next_spare_id[0] = object_id % MAX_ID + 1
    is_used[object_id] = True
    return object_id


@inline
def _select_solid(excess_bits: np.ndarray, fits: np.ndarray, previous: int) -> tuple[int, float]:
    """Add a frame's bits to a track's, and return the solid with the fewest.

    Only the `previous` solid can be returned without a fit in this frame. Also returns the bits of
    the frame's best fit.
    """
    min_bits, best = math.inf, to_index(previous)
    for solid in range(SOLID_COUNT):
        min_bits = min(min_bits, fits[solid].bits)
    for solid in range(SOLID_COUNT):
        excess = min(fits[solid].bits - min_bits, _MAX_FRAME_BITS)
        excess_bits[solid] = _EVIDENCE_DECAY * excess_bits[solid] + excess
    for solid in range(SOLID_COUNT):
        if fits[solid].bits < math.inf and excess_bits[solid] < excess_bits[best]:
            best = solid
    return best, min_bits
