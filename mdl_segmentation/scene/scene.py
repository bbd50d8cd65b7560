"""`Scene`: the relations, objects and outlines of one frame, each computed on first access."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..camera import Camera
from ..config.scene import SceneSettings
from ..core.labeling.reconstruction import PIXEL_CAMERA
from ..core.models.part_geometry import find_planes, has_blobs
from ..core.parts import Kind
from ..core.statistics.sensor_noise import SensorNoise
from ..numeric.vectors import Vector
from .frame import NONE, IndexedFrame, index_frame, view_read_only
from .objects.background import mark_background
from .objects.fitting import fit_solids
from .objects.grouping import group_regions
from .objects.instances import ObjectRuns, apply_instance_labels
from .objects.observations import observe_objects
from .objects.regions import measure_regions
from .objects.stacks import split_stacks
from .objects.supports import estimate_up, find_supports
from .objects.table import describe_objects, list_object_parts, rasterize_objects
from .objects.tracking import ObjectTracker, StreamPosition
from .outlines import build_outline_table
from .relations import build_relation_table, find_borders

_RELATIVE_DEPTH_ERROR = 0.008  # systematic, which the residuals of a part do not show
_MAX_NOISE_RATIO = 1.2  # of the noise on one surface to the sensor's mean
_MAX_BLOTCH_ANGLE = 0.04  # radians


class SegmentedFrame(NamedTuple):
    """The input of a `Scene`. The fields are those of a `Result`, and inputs to it."""

    labels: np.ndarray  # (rows, columns) uint16 part ids
    parts: np.ndarray  # dtype PART
    camera: Camera | None = None
    read_depth: Callable[[], np.ndarray] | None = None  # float32 meters, NaN where invalid
    up: np.ndarray | None = None  # (3,) unit vector in the optical frame
    noise: SensorNoise | None = None
    instance_labels: np.ndarray | None = None
    # The labels and a reader of the depth as they were segmented, if it was filled or decimated.
    dense: tuple[np.ndarray, Callable[[], np.ndarray]] | None = None


class Scene:
    """Relations, objects and outlines. docs/scene.md defines them."""

    def __init__(
        self,
        frame: SegmentedFrame,
        settings: SceneSettings,
        tracker: ObjectTracker,
        position: StreamPosition,
    ) -> None:
        self.frame, self._settings = frame, settings
        self._tracker, self._position = tracker, position

    @cached_property
    def relations(self) -> np.ndarray:
        """A RELATION for each pair of neighboring parts."""
        table = build_relation_table(self._borders, self._indexed_frame.runs, self._parts)
        return self._zero_depth_without_camera(table)

    @cached_property
    def outlines(self) -> np.ndarray:
        """An OUTLINE row for each vertex of each plane's polygon; of each part without a camera."""
        selected = find_planes(self._parts) | (self.frame.camera is None)
        table = build_outline_table(self._indexed_frame, self._parts, selected)
        return self._zero_depth_without_camera(table)

    @cached_property
    def objects(self) -> np.ndarray:
        """(rows, columns) uint16 object ids; 0 for the background and unexplained pixels."""
        grouping, image = self._grouping[0], np.zeros(self.frame.labels.shape, np.uint16)
        rasterize_objects(
            grouping.frame.runs, grouping.objects, self._object_mask, self._candidates, image
        )
        return image

    @cached_property
    def object_table(self) -> np.ndarray:
        """One OBJECT row per object."""
        table = self._candidates
        return table if table["id"].all() else table[table["id"] != 0]

    @cached_property
    def _candidates(self) -> np.ndarray:
        """An OBJECT row for each group. Its id is 0 until a second frame confirms a small one."""
        (frame, run_objects, fitted_objects, instances), up = self._grouping
        parts, count = self._parts, len(instances)
        observations, samples, points, tangents = observe_objects(
            frame, parts, fitted_objects, count
        )
        depths = observations["centroid"][:, 2]
        tolerances = self._compute_tolerances(depths)
        if self.frame.noise is not None:  # a part's residual also contains its model's misfit
            sigmas = samples[..., 3]
            np.minimum(sigmas, _MAX_NOISE_RATIO * self._evaluate_noise(depths)[:, None], out=sigmas)
        find_supports(frame, parts, tolerances, run_objects, up, observations, points, tangents)
        fits = fit_solids(observations, samples, points, tangents, not has_blobs(parts))
        table, key_ids, part_objects = list_object_parts(
            frame.runs, run_objects, self._object_mask, parts, count
        )
        tracks = self._tracker.update(
            self._position, frame, observations, fits, key_ids, tolerances
        )
        is_tentative = tracks["is_tentative"] & (instances == 0) & (self.frame.noise is not None)
        ids = np.where(is_tentative, 0, tracks["id"])
        describe_objects(table, ids, tracks, observations, frame.runs, parts)
        table["instance"] = instances
        object_ids = np.append(table["id"], 0)[part_objects].tolist()
        self._tracker.set_part_objects(self._position, dict(zip(parts["id"].tolist(), object_ids)))
        return self._zero_depth_without_camera(table)

    @cached_property
    def _parts(self) -> np.ndarray:
        """Without a camera, parts are flat blobs at depth 1, so that points are pixels."""
        parts = self.frame.parts
        if self.frame.camera is None:
            parts = parts.copy()
            parts["kind"], parts["z"] = Kind.BLOB, 1
        return parts

    @cached_property
    def _indexed_frame(self) -> IndexedFrame:
        labels, read_depth = self.frame.dense or (self.frame.labels, self.frame.read_depth)
        depth = read_depth() if read_depth else np.ones(labels.shape, np.float32)
        return index_frame(labels, self._parts["id"], depth, self.frame.camera or PIXEL_CAMERA)

    @cached_property
    def _borders(self) -> np.ndarray:
        sigmas = self._evaluate_noise(self._parts["z"])
        return find_borders(self._indexed_frame, self._parts, sigmas)

    @cached_property
    def _grouping(self) -> tuple[ObjectRuns, Vector]:
        """The object of each run, and the direction of up."""
        frame, borders = self._indexed_frame, self._borders
        regions, sums = measure_regions(frame, self._parts)
        tolerances = self._compute_tolerances(regions["z"])
        min_pixel_counts = self._compute_min_pixel_counts(regions["z"])
        previous_ids = self._tracker.get_previous_ids(self._position, regions["id"])
        mark_background(regions, sums, tolerances, borders, previous_ids, self._settings.fixed_size)
        region_objects = group_regions(
            frame, regions, sums, tolerances, min_pixel_counts, borders, previous_ids
        )
        if self.frame.camera is None and not has_blobs(self.frame.parts):
            region_objects[:] = NONE  # intensity does not separate objects
        run_objects = region_objects.take(frame.runs["region"])
        count, up = int(region_objects.max() + 1), (0.0, 0.0, 1.0)
        if self.frame.camera is not None:
            if self.frame.up is None:
                up = estimate_up(regions, borders, region_objects)
            else:
                up = tuple(self.frame.up.tolist())
            count = split_stacks(
                frame, regions, tolerances, borders, region_objects, up, run_objects, count
            )
        grouping = ObjectRuns(frame, run_objects, run_objects, np.zeros(count, np.uint32))
        if self.frame.instance_labels is not None:
            grouping = apply_instance_labels(grouping, self.frame.instance_labels)
        return grouping, up

    @cached_property
    def _object_mask(self) -> np.ndarray:
        """A uint16 image that is not 0 at the pixels that can belong to an object."""
        if self.frame.instance_labels is None or self.frame.read_depth is None:
            return view_read_only(self.frame.labels, np.uint16)
        return view_read_only(self.frame.read_depth() > 0, np.uint16)

    def _evaluate_noise(self, depths: np.ndarray) -> np.ndarray:
        """The sensor's standard deviation, in meters; 0 where none was estimated."""
        noise = self.frame.noise
        if noise is None or self.frame.camera is None:
            return np.zeros(len(depths))
        return np.array(noise.sigma(depths), np.float64)

    def _compute_tolerances(self, depths: np.ndarray) -> np.ndarray:
        """How far, in meters, the sensor's errors can displace a surface at each of `depths`."""
        return 2 * self._evaluate_noise(depths) + _RELATIVE_DEPTH_ERROR * depths

    def _compute_min_pixel_counts(self, depths: np.ndarray) -> np.ndarray:
        """The pixel count, at each of `depths`, below which an object can be noise."""
        if self.frame.noise is None:
            return np.zeros(len(depths))
        pixel_width = self._indexed_frame.pixel_width
        blotch_area = min(
            self.frame.noise.max_correlation_area, (_MAX_BLOTCH_ANGLE / pixel_width) ** 2
        )
        return np.maximum(
            np.square(3 * self._evaluate_noise(depths) / (depths * pixel_width)), blotch_area
        )

    def _zero_depth_without_camera(self, table: np.ndarray) -> np.ndarray:
        if self.frame.camera is None:
            table["z"] = 0
        return table
