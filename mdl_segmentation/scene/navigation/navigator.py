"""`Navigator`: the state that ground and obstacle detection keeps over a stream."""

from __future__ import annotations

import math
from copy import copy

import numpy as np

from ...camera import Camera
from ...config.navigation import NavigationSettings
from .anchor import FloorTracker
from .frame import DepthFrame, RobotPose
from .ground_model import GroundModel
from .outputs import Navigation
from .part_heights import measure_from_floor_part, measure_from_terrain
from .self_filter import compute_box_mask, parse_boxes


class Navigator:
    """One stream. Only its own methods change its state; reading a `Navigation` never does."""

    def __init__(self, settings: NavigationSettings) -> None:
        self._settings = settings
        self._tracker, self._height = FloorTracker(settings), math.nan
        self._deferred_model: GroundModel | None = None  # of the previous frame
        self._boxes = parse_boxes(settings.self_filter_boxes)
        self.has_self_filter = len(self._boxes) > 0
        self._last_base_pose: np.ndarray | None = None

    def resolve_pose(self, up: np.ndarray | None, base_pose: np.ndarray | None) -> RobotPose | None:
        """Combine a frame's unit `up` and `base_pose` with the settings. None if up is unknown."""
        if up is None and base_pose is not None:
            up = base_pose[2, :3]
        direction = self._settings.up if up is None else up.tolist()
        length = math.hypot(*direction)
        return RobotPose(np.array([x / length for x in direction]), base_pose) if length else None

    def compute_body_mask(
        self, depth: np.ndarray, camera: Camera, pose: RobotPose | None
    ) -> np.ndarray | None:
        """Return the (rows, columns) bool mask of the pixels inside `self_filter_boxes`.

        A frame without a base frame uses the last known pose. None if there has been no pose.
        """
        if pose is not None and pose.base_pose is not None:
            self._last_base_pose = pose.base_pose
        if self._last_base_pose is not None:
            return compute_box_mask(depth, camera, self._last_base_pose, self._boxes)
        return compute_box_mask(depth, camera, pose.level_pose, self._boxes) if pose else None

    def update(
        self, frame: DepthFrame, pose: RobotPose, labels: np.ndarray, parts: np.ndarray
    ) -> Navigation:
        """Advance the stream by one frame, and fill the `slope` and `height` of `parts`.

        While the parts show a level floor at the known height, the ground is fitted only if an
        output is read. The first frame that does not show it fits the previous frame too, to
        learn which levels are not the floor.
        """
        settings, deferred = self._settings, self._deferred_model
        base_height = math.nan if pose.base_pose is None else float(pose.base_pose[2, 3])
        tracker = _advance_tracker(self._tracker, base_height)
        # With steps that are ground, heights need the terrain.
        can_defer = (
            tracker.has_seen_floor and settings.max_step_height <= settings.min_obstacle_height
        )
        expected, max_slope = (
            tracker.height if can_defer else math.nan,
            math.radians(settings.max_ground_slope),
        )
        height = measure_from_floor_part(parts, pose.up, expected, max_slope, labels.size)
        if math.isnan(height):
            if deferred:
                tracker = _advance_tracker(deferred.fit.tracker, base_height)
            model, self._deferred_model = GroundModel(frame, pose, tracker, settings), None
            grid, terrain, has_ground, tracker = model.fit
            measure_from_terrain(parts, grid, terrain)
            height = tracker.height
        else:
            model = self._deferred_model = GroundModel(frame, pose, tracker, settings)
            has_ground = True
        camera_height = tracker.describe_height(height, self._height, has_ground)
        self._tracker, self._height = tracker, height
        return Navigation(model, labels, camera_height)


def _advance_tracker(tracker: FloorTracker, base_height: float) -> FloorTracker:
    """Return the tracker after the camera's motion. The argument may belong to an earlier frame."""
    if math.isnan(base_height):
        return tracker
    tracker = copy(tracker)
    tracker.follow_base(base_height)
    return tracker
