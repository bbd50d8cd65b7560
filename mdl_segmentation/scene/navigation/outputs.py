"""`Navigation`: the ground, obstacles, clouds and scan of one frame, computed on first access."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from .anchor import CameraHeight
from .bitmaps import unpack_mask
from .drops import mark_drop_edges
from .grid import BLOCK_SIZE, Grid
from .ground_model import GroundModel
from .obstacles import DROP_EDGES, GROUND, OBSTACLES, CellStates, extract_masks
from .pixels import HeightLimits, classify_pixels, fit_pixel_sigma
from .polar import BEARING_INCREMENT, BEARINGS, RangeProfile, Scan, compute_profile
from .sampling import sample_nearest_points, select_voxel_points
from .terrain import compute_references, find_ground_outline
from .view_rays import ViewRays, compute_floor_ranges, get_view_rays, intersect_floor

_SCAN_RANGE_MAX_M = 100.0
_MIN_FREE_RANGE_M = 2.5
_EMPTY_RANGES = np.array([np.nan, np.inf], np.float32)  # of an unobserved and of a free bearing
# A costmap starts a ray up to two cells before its `raytrace_min_range`.
_CLEARING_MARGIN_M = 0.1
_BLIND_RANGE_QUANTILE = 0.9  # of the bearings; the rest graze the sides of a rolled image
# Up to this range the clouds have a point in every voxel; beyond it, one per block of pixels.
_FULL_DENSITY_RANGE_M = 2.5
_UNKNOWN_HEIGHT_M = 1e4  # puts the ground below every point
_BEARING_DIRECTIONS = np.array(
    [np.cos(BEARINGS), np.sin(BEARINGS), 0 * BEARINGS], np.float32
).T.copy()


class Navigation:
    """Masks are (rows, columns) bool. Clouds are (count, 3) float32 meters in the optical frame.

    Attributes:
        camera_height: The height in use, its source, and its jump in this frame.
    """

    def __init__(self, model: GroundModel, labels: np.ndarray, camera_height: CameraHeight) -> None:
        self.camera_height, self._model, self._labels = camera_height, model, labels
        self._frame, self._pose, self._settings = model.frame, model.pose, model.settings
        # Samples are up to two blocks apart, and a bearing is about one block wide.
        self._sample_half_angle = BLOCK_SIZE / 2 / model.frame.camera.fx

    def compile(self) -> None:
        """Compile the kernels of every output."""
        for name in ("ground", "ground_points", "clearing_points", "scan"):
            getattr(self, name)

    @cached_property
    def ground(self) -> np.ndarray:
        """The surface that the robot can reach."""
        return self._unpack_mask(GROUND)

    @cached_property
    def obstacles(self) -> np.ndarray:
        """Obstacles, including `drop_edges`."""
        return self._unpack_mask(OBSTACLES)

    @cached_property
    def drop_edges(self) -> np.ndarray:
        """The last ground before a drop."""
        return self._unpack_mask(DROP_EDGES)

    @cached_property
    def ground_points(self) -> np.ndarray:
        """One point of `ground` per voxel."""
        return self._downsample_mask(GROUND)

    @cached_property
    def obstacle_points(self) -> np.ndarray:
        """One point of `obstacles` per voxel."""
        return self._downsample_mask(OBSTACLES)

    @cached_property
    def scan(self) -> Scan:
        """The range to the nearest obstacle or drop edge at each bearing of the base frame."""
        ranges = self._scan_profile.min_ranges
        free = compute_profile(self._ground_outline, self._scan_pose, self._cell_angle).max_ranges
        # Bearings at the sides leave the image after the near floor, so they are not known as free.
        is_observed = free > min(_MIN_FREE_RANGE_M, float(free.max()) / 2)
        ranges = np.where(ranges <= _SCAN_RANGE_MAX_M, ranges, _EMPTY_RANGES.take(is_observed))
        first, last = float(BEARINGS[0]), float(BEARINGS[-1])
        return Scan(first, last, BEARING_INCREMENT, 0.0, _SCAN_RANGE_MAX_M, ranges)

    @cached_property
    def scan_points(self) -> np.ndarray:
        """The point behind each finite range of `scan`."""
        return self._obstacle_samples[self._scan_profile.nearest[np.isfinite(self.scan.ranges)]]

    @cached_property
    def clearing_points(self) -> np.ndarray:
        """The ends of the rays from the camera along which a 2-D costmap may clear.

        A ray ends at the first obstacle, else at the farthest ground, and before ignored pixels.
        A bearing whose floor is out of view at `clearing_min_range` has no ray.
        """
        pose, min_range = self._pose.level_pose, self._settings.clearing_min_range
        samples = self._obstacle_samples
        obstacles = compute_profile(samples, pose, self._sample_half_angle).min_ranges
        free = compute_profile(self._ground_outline, pose, self._cell_angle).max_ranges
        ranges = np.where(np.isfinite(obstacles), obstacles, free)
        if self._frame.ignore_mask is not None:
            rays = self._view_rays.select_masked(self._frame.ignore_mask)
            hidden = intersect_floor(rays, self._pose.up, self.camera_height.value)
            distances = np.linalg.norm(hidden @ pose[:2, :3].T, axis=1)
            hidden = hidden[distances > min_range - _CLEARING_MARGIN_M]
            ranges = np.minimum(ranges, compute_profile(hidden, pose, self._cell_angle).min_ranges)
        selected = (self._blind_ranges <= min_range) & (ranges > min_range)
        points = _BEARING_DIRECTIONS[selected] * ranges[selected, None]
        points[:, 2] = -self.camera_height.value
        return points @ self._grid.rotation

    @cached_property
    def blind_range(self) -> float:
        """The least `clearing_min_range` that clears the width of the view, in meters.

        Infinite if the camera's height is unknown or no floor is in the field of view.
        """
        ranges = np.sort(self._blind_ranges[np.isfinite(self._blind_ranges)])
        return float(ranges[int(_BLIND_RANGE_QUANTILE * len(ranges))]) if len(ranges) else math.inf

    @cached_property
    def _grid(self) -> Grid:
        return self._model.fit.grid

    @cached_property
    def _cell_angle(self) -> float:
        return self._grid.cell_size / self._frame.camera.fx

    @property
    def _view_rays(self) -> ViewRays:
        return get_view_rays(self._frame, self._grid.cell_size)

    @cached_property
    def _scan_pose(self) -> np.ndarray:
        return self._pose.level_pose if self._pose.base_pose is None else self._pose.base_pose

    @cached_property
    def _bitmaps(self) -> np.ndarray:
        frame, grid, settings = self._frame, self._grid, self._settings
        limits = HeightLimits(
            settings.max_step_height, settings.min_obstacle_height, settings.max_obstacle_height
        )
        references = compute_references(grid, self._model.fit.terrain)
        if math.isnan(self.camera_height.value):  # every point is at the height of an obstacle
            references[:] = 0
            references["height"], limits = -_UNKNOWN_HEIGHT_M, HeightLimits(0.0, 0.0, math.inf)
            grid = grid._replace(pixel_sigma=(0.0, 0.0))
        else:
            grid = grid._replace(pixel_sigma=fit_pixel_sigma(frame.depth, grid, references))
        pixel_angle = 1 / frame.camera.fx
        classes, raised_counts, below_counts = classify_pixels(
            frame.depth, self._labels, grid, references, limits, pixel_angle
        )
        states = CellStates(raised_counts, below_counts, np.zeros(len(grid.cells), bool))
        masks = extract_masks(classes, states, grid, references, limits, self._model.fit.has_ground)
        mark_drop_edges(
            classes, states, grid, references, frame.ignore_mask, self._cell_angle, masks
        )
        return masks

    def _unpack_mask(self, layer: int) -> np.ndarray:
        return unpack_mask(self._bitmaps[layer], self._labels.shape[1])

    def _downsample_mask(self, layer: int) -> np.ndarray:
        depth, camera, voxel_size = self._frame.depth, self._frame.camera, self._settings.voxel_size
        if BLOCK_SIZE * _FULL_DENSITY_RANGE_M / camera.fx <= voxel_size:
            points = sample_nearest_points(depth, self._grid, self._bitmaps[layer], BLOCK_SIZE)
        else:
            mask = self._unpack_mask(layer)
            points = camera.rays(depth.shape)[mask] * depth[mask][:, None]
        if not voxel_size:
            return points
        return select_voxel_points(points, self._grid.rotation, voxel_size)

    @cached_property
    def _obstacle_samples(self) -> np.ndarray:
        grid, bitmap = self._grid, self._bitmaps[OBSTACLES]
        return sample_nearest_points(self._frame.depth, grid, bitmap, 2 * grid.cell_size)

    @cached_property
    def _ground_outline(self) -> np.ndarray:
        return find_ground_outline(self._grid, self._model.fit.terrain)

    @cached_property
    def _scan_profile(self) -> RangeProfile:
        return compute_profile(self._obstacle_samples, self._scan_pose, self._sample_half_angle)

    @cached_property
    def _blind_ranges(self) -> np.ndarray:
        """By bearing, the range from which the floor is in the field of view, with the margin."""
        if math.isnan(height := self.camera_height.value):
            return np.full(len(BEARINGS), np.inf, np.float32)
        ranges = compute_floor_ranges(self._view_rays, self._pose.up, self._cell_angle)
        return ranges * height + _CLEARING_MARGIN_M
