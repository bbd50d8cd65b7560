"""The ground of one frame: its stages from the depth to the terrain, run on first access."""

from __future__ import annotations

import math
from copy import copy
from functools import cached_property
from typing import NamedTuple

from ...config.navigation import NavigationSettings
from .anchor import MAX_UP_ERROR, FloorTracker, list_levels
from .connectivity import connect_facets
from .facets import find_facets
from .frame import DepthFrame, RobotPose
from .grid import NO_FACET, Grid, build_grid
from .terrain import Terrain


class GroundFit(NamedTuple):
    """The result of fitting the ground to one frame."""

    grid: Grid
    terrain: Terrain
    has_ground: bool
    tracker: FloorTracker  # the stream's state after this frame


class GroundModel:
    """One frame's inputs. `tracker` is the stream's state before it, and is never modified."""

    def __init__(
        self,
        frame: DepthFrame,
        pose: RobotPose,
        tracker: FloorTracker,
        settings: NavigationSettings,
    ) -> None:
        self.frame, self.pose, self.settings, self._tracker = frame, pose, settings, tracker

    @cached_property
    def fit(self) -> GroundFit:
        """The cells, the facets that are ground, and the updated tracker."""
        settings, tracker = self.settings, copy(self._tracker)
        max_slope = math.radians(settings.max_ground_slope)
        grid = build_grid(self.frame, self.pose.level_rotation, max_slope)
        facets = find_facets(grid, max(max_slope, MAX_UP_ERROR))
        levels = list_levels(facets)
        anchor = tracker.select_anchor(levels)
        is_ground, borders = connect_facets(
            grid, facets, anchor, settings.max_step_height, settings.min_obstacle_height
        )
        tracker.update_height(levels, is_ground.tolist())

        base_plane = 0.0, 0.0, -tracker.height
        if anchor != NO_FACET and facets["slope"][anchor] <= MAX_UP_ERROR:
            floor = facets[anchor]  # its own plane corrects an error in `up`
            base_plane = floor["gradient_x"], floor["gradient_y"], floor["height"]
        terrain = Terrain(facets, is_ground, base_plane, borders, settings.max_step_height)
        return GroundFit(grid, terrain, anchor != NO_FACET, tracker)
