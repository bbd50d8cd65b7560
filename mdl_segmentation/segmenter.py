"""`Segmenter`: the entry point of the library."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from .camera import Camera
from .config.schema import Config
from .core.intensity import IntensityRange, convert_to_image_units, create_unit_camera
from .core.labeling.reconstruction import PIXEL_CAMERA, SurfaceDescription
from .core.layers import add_layers
from .core.pipeline import SurfaceResult, SurfaceSegmenter
from .core.statistics.sensor_noise import SensorNoise
from .core.statistics.tiles import InputScaling
from .preprocessing import (
    InputError,
    LazyDepth,
    Window,
    copy_image,
    get_depth_scaling,
    validate_aligned_image,
    validate_camera,
    validate_image,
    validate_instance_labels,
    validate_pose,
    validate_up,
)
from .result import Result
from .scene.navigation.frame import DepthFrame
from .scene.navigation.navigator import Navigator
from .scene.objects.tracking import ObjectTracker, StreamPosition
from .scene.scene import Scene, SegmentedFrame
from .scene.tracking import PartTracker, get_sample_stride

__all__ = ["Result", "Segmenter"]

_FULL_FRAME_SETTINGS: dict[str, Any] = {
    "crop": (0, 0, 0, 0),
    "decimation": 1,
    "depth_scale": 0.0,
    "min_range": 0.1,
    "max_range": 10.0,
}
_LAZY_ATTRIBUTES = (
    "points",
    "reconstruction",
    "relations",
    "objects",
    "object_table",
    "outlines",
)


class Segmenter:
    """One stream of frames. It keeps ids from frame to frame; `reset` starts a new stream.

    Bad input raises a ValueError that names the cause. Use one Segmenter in each thread.

    >>> result = Segmenter().segment(np.full((48, 64), 1500, np.uint16), Camera(50, 50, 32, 24))
    >>> result.parts["z"].tolist()
    [1.5]
    """

    def __init__(self, config: Config | None = None) -> None:
        if not isinstance(config, Config | None):
            raise InputError(f"config must be a Config, not {config!r}")
        self.config = config or Config()
        self._surface_segmenter: SurfaceSegmenter | None = None
        self._view_geometry: object = None
        self._window_camera: Camera  # of the samples that `_surface_segmenter` reads
        self.reset()

    def reset(self) -> None:
        """Discard the stream's state: the next frame is the first of a new stream."""
        self._part_tracker, self._object_tracker = PartTracker(), ObjectTracker()
        self._navigator, self._frame_count = Navigator(self.config), 0
        if self._surface_segmenter:
            self._surface_segmenter.reset()

    def segment(
        self,
        depth: np.ndarray,
        camera: Camera,
        depth_scale: float | None = None,
        up: Sequence[float] | np.ndarray | None = None,
        *,
        base_pose: np.ndarray | None = None,
        camera_pose: np.ndarray | None = None,
        ignore_mask: np.ndarray | None = None,
        instance_labels: np.ndarray | None = None,
    ) -> Result:
        """Describe a depth frame by planes, cylinders, spheres, cones and patches.

        Args:
            depth: (rows, columns) distances along the optical axis. Integers are millimeters and
                floats are meters. 0, NaN and infinities are invalid.
            camera: The frame's intrinsics.
            depth_scale: Meters per unit of `depth`, if it is not the default.
            up: The direction against gravity in the optical frame. The default is the z axis of
                `base_pose`, else the setting `up`.
            base_pose: 4x4 transform from the optical frame to a z-up frame of the robot, such as
                `base_link`. `self_filter_boxes` and the scan are in that frame.
            camera_pose: 4x4 transform from the optical frame to a fixed frame, such as `odom`. Ids
                then survive fast motion and a look away. Results stay in the optical frame.
            ignore_mask: (rows, columns) bool. These pixels are no part, obstacle or drop.
            instance_labels: (rows, columns) integers from a detector. Each value above 0 is one
                object, even where the depth shows no boundary.
        """
        depth, camera = validate_image(depth, "depth"), validate_camera(camera)
        scaling = get_depth_scaling(depth, depth_scale, self.config)
        window = Window.from_config(depth.shape, self.config)
        if ignore_mask is not None:
            ignore_mask = validate_aligned_image(ignore_mask, "ignore_mask", depth.shape) != 0
        instance_labels = validate_instance_labels(instance_labels, depth.shape)
        camera_pose = validate_pose(camera_pose, "camera_pose")
        pose = self._navigator.resolve_pose(validate_up(up), validate_pose(base_pose, "base_pose"))
        if self._navigator.has_self_filter:
            meters = LazyDepth(copy_image(depth), scaling, window)()
            body_mask = self._navigator.compute_body_mask(meters, camera, pose)
            if body_mask is None:
                raise InputError(
                    "self_filter_boxes needs the camera's pose on the robot, and none is known: "
                    "set up_frame, or pass base_pose"
                )
            ignore_mask = body_mask if ignore_mask is None else body_mask | ignore_mask
        if ignore_mask is not None:
            depth = np.where(ignore_mask, depth.dtype.type(0), depth)

        surface_segmenter = self._get_surface_segmenter(window, camera)
        surfaces = surface_segmenter.segment(window.extract_samples(depth), scaling)
        raw_copy = surfaces.image if window.is_full_frame else copy_image(depth)
        read_depth = LazyDepth(raw_copy, scaling, window)
        labels, parts = self._assign_ids(surface_segmenter, surfaces, window, camera_pose)
        dense = None
        if surfaces.filled_image is not None or not window.is_full_frame:
            dense = labels, partial(_read_segmented_depth, surfaces, scaling, window)
            labels, parts = _remove_invalid_pixels(labels, parts, read_depth())
        noise = SensorNoise(surfaces.costs)
        description = SurfaceDescription(labels, parts, read_depth, camera, noise, surfaces.costs)
        navigation = unit_up = None
        if pose is not None:
            frame = DepthFrame(read_depth, camera, noise, window.crop_slices, ignore_mask)
            navigation, unit_up = self._navigator.update(frame, pose, labels, parts), pose.up
        scene = self._create_scene(
            SegmentedFrame(
                labels, parts, camera, read_depth, unit_up, noise, instance_labels, dense
            ),
            camera_pose,
        )
        return Result(description, self.config, scene, navigation=navigation)

    def segment_intensity(self, image: np.ndarray) -> Result:
        """Describe a (rows, columns) image by constant, planar and quadratic shading.

        NaN and infinities are invalid. The part table is in columns, rows and intensities.
        """
        image = validate_image(image, "image", "buif", np.nan).copy()
        window = Window.from_config(image.shape, self.config)
        camera, intensity_range = (
            create_unit_camera(image.shape),
            IntensityRange.from_image(window.extract_samples(image)),
        )
        surface_segmenter = self._get_surface_segmenter(window, camera)
        read_values = cache(lambda: window.fill_margins(image.astype(np.float32), np.nan))

        surfaces = surface_segmenter.segment(
            intensity_range.normalize(window.extract_samples(image)), intensity_range.input_scaling
        )
        surfaces = surfaces._replace(parts=surfaces.parts.copy())
        convert_to_image_units(surfaces.parts, camera.fx, intensity_range)
        labels, parts = self._assign_ids(surface_segmenter, surfaces, window)
        if not window.is_full_frame or surfaces.filled_image is not None:
            labels, parts = _remove_invalid_pixels(labels, parts, read_values())
        noise = SensorNoise(surfaces.costs, intensity_range.span)
        description = SurfaceDescription(
            labels, parts, read_values, PIXEL_CAMERA, noise, surfaces.costs
        )
        if self.config.overlap_functions:
            layered = add_layers(description)
            scene = self._create_scene(SegmentedFrame(layered.labels, layered.parts, noise=noise))
            return Result(layered, self.config, scene, layered.layer_mask)
        scene = self._create_scene(SegmentedFrame(labels, parts, noise=noise))
        return Result(description, self.config, scene)

    def segment_silhouette(
        self,
        mask: np.ndarray,
        depth: np.ndarray | None = None,
        camera: Camera | None = None,
        depth_scale: float | None = None,
    ) -> Result:
        """Describe the pixels above 0 in a (rows, columns) mask by Pentland's patterns.

        With `depth` and `camera`, as in `segment`, the parts' volumes are metric.
        """
        from .silhouette.describe import describe_silhouette  # deferred: imports SciPy

        mask = validate_image(mask, "mask", "buif")
        window = Window.from_config(mask.shape, self.config)
        read_depth = None
        if depth is not None or camera is not None:
            depth = validate_aligned_image(depth, "depth", mask.shape, "uif")
            camera = validate_camera(camera)
            scaling = get_depth_scaling(depth, depth_scale, self.config)
            read_depth = LazyDepth(copy_image(depth), scaling, window)

        mask = window.fill_margins(mask > 0, 0)
        meters = read_depth() if read_depth else None
        description = describe_silhouette(mask, self.config, meters, camera)
        labels, stride = description.labels, get_sample_stride(mask.shape)
        ids = self._part_tracker.update(description.parts, labels[::stride, ::stride].copy(), False)
        description = replace(description, labels=ids.take(labels))
        frame = SegmentedFrame(description.labels, description.parts, camera, read_depth)
        return Result(description, self.config, self._create_scene(frame))

    def compile(self, *, navigation: bool = True) -> None:
        """Compile every kernel that the mode of `config` can need, or load it from the cache.

        Args:
            navigation: False omits the ground's kernels, for a stream that passes no `up` or
                `base_pose`. They are still compiled if `config` has `up` or `self_filter_boxes`.
        """
        segmenter = Segmenter(replace(self.config, **_FULL_FRAME_SETTINGS))
        depth, camera = np.full((96, 128), 1000, np.uint16), Camera(100, 100, 64, 48)
        depth[30:70, 40:90] = 800
        pose = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 1], [0, 0, 0, 1]])
        for image in (depth, depth.astype(np.float32) / 1000):
            if self.config.mode == "range":
                if not self._navigator.has_self_filter:  # up can then be unknown
                    result = segmenter.segment(image, camera, camera_pose=pose)
                    _ = result.objects
                if navigation or self._navigator.has_self_filter:
                    result = segmenter.segment(image, camera, base_pose=pose, camera_pose=pose)
            elif self.config.mode == "intensity":
                result = segmenter.segment_intensity(image)
            else:
                segmenter.segment_silhouette(depth < 900)
                result = segmenter.segment_silhouette(depth < 900, image, camera)
            for name in _LAZY_ATTRIBUTES:
                getattr(result, name)
            if result.navigation:
                result.navigation.compile()

    def _create_scene(self, frame: SegmentedFrame, camera_pose: np.ndarray | None = None) -> Scene:
        position = StreamPosition(self._frame_count, self._part_tracker.scene_index, camera_pose)
        self._frame_count += 1
        return Scene(frame, self.config, self._object_tracker, position)

    def _get_surface_segmenter(self, window: Window, camera: Camera) -> SurfaceSegmenter:
        if self._surface_segmenter is None or self._surface_segmenter.shape != window.shape:
            self._surface_segmenter = SurfaceSegmenter(window.shape, self.config)
        if self._view_geometry != (window, camera):
            self._window_camera = window.adjust_camera(camera)
            self._surface_segmenter.set_camera(self._window_camera)
            self._view_geometry = window, camera
        return self._surface_segmenter

    def _assign_ids(
        self,
        surface_segmenter: SurfaceSegmenter,
        surfaces: SurfaceResult,
        window: Window,
        camera_pose: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the label image with track ids, and the parts that have pixels in it."""
        stride = get_sample_stride(window.shape)
        samples = surface_segmenter.sample_labels(stride)
        camera = None if camera_pose is None else self._window_camera.window(0, 0, stride)
        labels = surface_segmenter.rasterize_labels(
            self._part_tracker.update(
                surfaces.parts, samples, surfaces.costs.is_depth, camera_pose, camera
            )
        )
        parts = surfaces.parts.compress(surfaces.parts["pixels"])
        return labels if window.is_full_frame else window.upsample_image(labels), parts


def _read_segmented_depth(
    surfaces: SurfaceResult, scaling: InputScaling, window: Window
) -> np.ndarray:
    """Return the depth that `surfaces` describes, in float32 meters at the full frame's shape."""
    image = surfaces.image if surfaces.filled_image is None else surfaces.filled_image
    image = window.upsample_image(image[: window.shape[0], : window.shape[1]])
    return LazyDepth(image, scaling, window)()


def _remove_invalid_pixels(
    labels: np.ndarray, parts: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return `labels` with 0 where `values` is not finite, and the parts that remain, recounted."""
    labels = labels * np.isfinite(values)
    counts = np.bincount(labels.ravel(), minlength=int(parts["id"].max(initial=0)) + 1)
    parts["pixels"] = counts[parts["id"]]
    return labels, parts[parts["pixels"] > 0]
