"""Which facet the robot stands on, and the camera's height above it, over a stream."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...config.navigation import NavigationSettings
from .facets import FACET
from .grid import NO_FACET

# The camera may be this fraction of its height off its `camera_height`, or move so far in a frame.
_HEIGHT_TOLERANCE = 0.1
LEVEL_TOLERANCE_M = 0.02  # between two measurements of one surface's distance
MAX_UP_ERROR = math.radians(3)
_JUMP_FRAME_COUNT = 15  # consecutive frames before an unknown level replaces the floor


class CameraHeight(NamedTuple):
    """The camera's height above the ground beneath it."""

    value: float  # meters; NaN if unknown
    source: str  # "setting", "tf", "floor", "memory" or "unknown"
    jump: float  # meters; 0 unless `value` changed discontinuously in this frame


class Level(NamedTuple):
    """A row of the FACET table as Python values, which are faster to compare."""

    row: int
    is_drivable: bool
    is_large: bool
    votes: float
    cell_count: int
    distance: float
    slope: float
    height: float
    near_height: float

    @property
    def is_horizontal(self) -> bool:
        """Whether its slope is within the error of up."""
        return self.slope <= MAX_UP_ERROR


_LEVEL_VIEW = FACET[list(Level._fields[1:])]


def list_levels(facets: np.ndarray) -> list[Level]:
    """Return the drivable rows of a FACET table, the most likely floor first."""
    levels = (Level(row, *values) for row, values in enumerate(facets.view(_LEVEL_VIEW).tolist()))
    drivable = (level for level in levels if level.is_drivable)
    return sorted(drivable, key=lambda level: (level.votes, level.cell_count), reverse=True)


class FloorTracker:
    """Surfaces are identified between frames by their plane's distance from the camera."""

    def __init__(self, settings: NavigationSettings) -> None:
        self._settings = settings
        self.height = settings.camera_height or math.nan
        self.has_seen_floor = False
        self._base_height = math.nan  # the camera's last z in the base frame
        # Distances of the facets in the last frame that had ground.
        self._ground_distances: list[float] = []
        self._other_distances: list[float] = []
        self._unmatched_frame_count = 0

    def select_anchor(self, levels: list[Level]) -> int:
        """Return the row of the facet that continues the ground beneath the robot, or NO_FACET."""
        # The floor is never above the origin of the base frame.
        min_distance = (1 - _HEIGHT_TOLERANCE) * self._base_height
        near_floor = next((item for item in levels if not item.distance < min_distance), None)
        if not self.has_seen_floor and not self._settings.camera_height:
            return near_floor.row if near_floor else NO_FACET

        matches = [item for item in levels if _is_among(item, [self.height])]
        for level in levels:
            if level in matches and level.votes:
                return level.row
            if not _is_among(level, self._other_distances) and self._is_continuation(level):
                exact_floors = (item for item in matches if item.is_large and item.is_horizontal)
                return next(exact_floors, level).row

        if (
            not near_floor
            or self._settings.camera_height
            or _is_among(near_floor, self._other_distances)
        ):
            self._unmatched_frame_count = 0
            return NO_FACET
        self._unmatched_frame_count += 1
        return near_floor.row if self._unmatched_frame_count >= _JUMP_FRAME_COUNT else NO_FACET

    def update_height(self, levels: list[Level], is_ground: list[bool]) -> None:
        """Measure the height on the nearest ground facet, and remember the frame's levels."""
        ground = [item for item in levels if is_ground[item.row]]
        setting = self._settings.camera_height
        if ground:
            nearest = ground[0]
            is_new = not self.has_seen_floor or self._unmatched_frame_count >= _JUMP_FRAME_COUNT
            if setting:
                is_accepted = abs(nearest.distance - setting) <= _HEIGHT_TOLERANCE * setting
                is_accepted &= nearest.is_horizontal
            else:
                is_accepted = is_new or nearest.is_horizontal
            self.height = nearest.distance if is_accepted else self.height
            self._ground_distances = [item.distance for item in ground]
            self._other_distances = [
                item.distance for item in levels if item.is_large and not is_ground[item.row]
            ]
            self.has_seen_floor, self._unmatched_frame_count = True, 0

    def describe_height(self, value: float, previous: float, has_ground: bool) -> CameraHeight:
        """Return the height `value` with its source, and its jump from the `previous` frame's."""
        jump = value - previous if abs(value - previous) > _HEIGHT_TOLERANCE * value else 0.0
        return CameraHeight(value, self._get_source(has_ground), jump)

    def _get_source(self, has_ground: bool) -> str:
        if self._settings.camera_height:
            return "setting"
        if math.isnan(self.height):
            return "unknown"
        if not math.isnan(self._base_height):
            return "tf"
        return "floor" if has_ground else "memory"

    def follow_base(self, base_height: float) -> None:
        """Move the remembered levels by the camera's vertical motion in the base frame.

        `base_height` is the camera's z in that frame, or NaN if this frame has no base pose.
        """
        if self._settings.camera_height or math.isnan(base_height):
            return
        shift, self._base_height = base_height - self._base_height, base_height
        if not self.has_seen_floor:
            self.height = base_height
        elif not math.isnan(shift):
            self.height += shift
            self._ground_distances = [distance + shift for distance in self._ground_distances]
            self._other_distances = [distance + shift for distance in self._other_distances]
        if self.height <= LEVEL_TOLERANCE_M:  # the base frame's origin is not below the camera
            self.height, self.has_seen_floor = math.nan, False

    def _is_continuation(self, level: Level) -> bool:
        """Whether the level is the floor after a small motion, or a ramp from the blind zone."""
        expected = self._settings.camera_height or self.height
        if abs(level.distance - expected) <= _HEIGHT_TOLERANCE * expected:
            return True
        # A ramp's plane crosses the robot's level between the robot and its nearest cell.
        near_offset = level.near_height + self.height
        is_crossing = near_offset * (level.height + self.height) <= 0
        is_crossing |= abs(near_offset) <= self._settings.max_step_height
        return (is_crossing and not level.is_horizontal) or _is_among(level, self._ground_distances)


def _is_among(level: Level, distances: list[float]) -> bool:
    return any(abs(level.distance - distance) <= LEVEL_TOLERANCE_M for distance in distances)
