"""From a message to a `FrameResult`: the one code path of the node and the commands."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ..camera import Camera
from ..config.schema import Config
from ..preprocessing import convert_depth
from ..result import Result
from ..segmenter import Segmenter
from ..visualization.color_kernels import compile_color_kernels
from .axes import Axes
from .errors import MessageError, NoCameraInfo, classify_errors
from .frame_result import FrameResult
from .memory import retain_freed_memory
from .messages.camera_info import parse_camera_info
from .messages.cloud import Cloud
from .messages.cloud_camera import CloudCamera, extract_depth, recover_camera
from .messages.decode import Frame, decode_message
from .messages.point_clouds import compile_clouds
from .messages.rvl import compile_rvl
from .messages.types import normalize_frame_id, to_nanoseconds
from .tf_buffer import TransformBuffer
from .tf_lookup import CameraTransforms, TransformLookup
from .topics import is_rectified_topic

Masks = Mapping[str, np.ndarray]

# A larger step back in time starts a new stream, as when a bag loops. A smaller one is jitter.
_MAX_STAMP_JITTER_NS = 500_000_000


class _View(NamedTuple):
    """A (rows, columns) image to segment. It is depth if it has a camera."""

    image: np.ndarray
    camera: Camera | None = None
    camera_source: str = ""
    axes: Axes = Axes()
    warning: str = ""


def is_depth_input(frame: Frame, config: Config) -> bool:
    """Whether `frame` is segmented as depth, with a camera, and not as an intensity image."""
    may_be_depth = frame.may_be_depth and config.input != "image"
    return config.mode == "range" or (config.mode == "silhouette" and may_be_depth)


class Pipeline:
    """One stream of frames from `topic`, in the mode of `config`.

    Invalid input raises a `MessageError`. Callers add TF messages to `transforms`.
    """

    def __init__(
        self, config: Config, topic: str = "", transforms: TransformBuffer | None = None
    ) -> None:
        retain_freed_memory()
        self.config = config
        self.transforms = transforms or TransformBuffer()
        self._segmenter = Segmenter(config)
        is_rectified = config.lens == "auto" and is_rectified_topic(topic)
        self._lens = "rectified" if is_rectified else config.lens
        self.set_camera_info(None)
        self._previous_lookup = TransformLookup(self.transforms, "", 0)
        self.reset()

    def compile(self, *, navigation: bool = True) -> None:
        """Compile every kernel that a frame can need. See `Segmenter.compile` for `navigation`."""
        self._segmenter.compile(navigation=navigation)
        compile_rvl()
        compile_clouds()
        compile_color_kernels()

    def reset(self) -> None:
        """Start a new stream. The CameraInfo and the transforms are kept."""
        self._segmenter.reset()
        self._cloud_camera: CloudCamera | None = None
        self._image_axes = (
            None if self.config.image_axes == "auto" else Axes(self.config.image_axes)
        )
        self._thresholder: Any = None

    def set_camera_info(self, message: Any, is_user_selected: bool = False) -> None:
        """Store the latest CameraInfo, whatever its stamp. Each frame is checked against it.

        A frame_id other than the frame's is an error, or a warning if the user named the topic.
        """
        self._camera_info, self._is_info_user_selected = message, is_user_selected

    def segment_message(self, message: Any, masks: Masks | None = None) -> FrameResult:
        """Segment a message of one of `FRAME_TYPES`."""
        return self.segment_frame(decode_message(message), message.header, masks)

    def segment_frame(
        self, frame: Frame | Cloud, header: Any = None, masks: Masks | None = None
    ) -> FrameResult:
        """Segment a decoded frame.

        Args:
            header: The message's header. Without one, TF is not used.
            masks: By name, any of `MASK_INPUTS`, in the input's pixel order.
        """
        lookup = self._advance_stream(header)
        with classify_errors():
            if isinstance(frame, Cloud):
                view = self._read_cloud(frame)
            else:
                view = self._read_image(frame, lookup)
            transforms = CameraTransforms()
            if header is not None and view.camera is not None:
                transforms = lookup.find_camera_transforms(view.axes, self.config)
            result = self._segment(view, transforms, masks or {})
        return FrameResult(
            result, header, view.image, view.axes, view.camera_source, transforms, view.warning
        )

    def _advance_stream(self, header: Any) -> TransformLookup:
        """Reset if `header` is of another camera or of an earlier time."""
        previous = self._previous_lookup
        if header is None:
            return previous
        frame_id, stamp_ns = normalize_frame_id(header.frame_id), to_nanoseconds(header.stamp)
        if frame_id != previous.frame_id or stamp_ns < previous.stamp_ns - _MAX_STAMP_JITTER_NS:
            self.reset()
        self._previous_lookup = TransformLookup(self.transforms, frame_id, stamp_ns)
        return self._previous_lookup

    def _read_image(self, frame: Frame, lookup: TransformLookup) -> _View:
        if not is_depth_input(frame, self.config):
            return _View(frame.get_brightness())
        depth = frame.get_depth()
        camera, source = self._get_stated_camera(depth.shape)
        warning = self._check_info_frame(lookup)
        if self._image_axes is None and not camera.distortion:  # Gazebo's depth has no distortion
            is_float = depth.dtype.kind == "f"
            self._image_axes = lookup.infer_image_axes(self.config.up_frame, is_float)
        return _View(depth, camera, source, self._image_axes or Axes(), warning)

    def _read_cloud(self, cloud: Cloud) -> _View:
        sources: dict[Camera, str] = {}

        def find_stated_camera(shape: tuple[int, ...]) -> Camera | None:
            with suppress(MessageError):
                camera, sources[camera] = self._get_stated_camera(shape)
                return camera
            return None

        self._cloud_camera = recover_camera(cloud, find_stated_camera, self._cloud_camera)
        camera, axes = self._cloud_camera
        depth = extract_depth(cloud, axes)
        find_stated_camera(depth.shape)
        return _View(depth, camera, sources.get(camera, "the cloud's points"), axes)

    def _get_stated_camera(self, shape: tuple[int, ...]) -> tuple[Camera, str]:
        """The camera from the settings or the CameraInfo, and a description of that source."""
        if any(self.config.intrinsics):
            fx, fy, cx, cy = self.config.intrinsics
            return Camera(fx, fy, cx, cy), "the intrinsics setting"
        if self._camera_info is None:
            raise NoCameraInfo("there is no CameraInfo, and the intrinsics setting is not set")
        return parse_camera_info(self._camera_info, shape, self._lens, self.config.resized)

    def _check_info_frame(self, lookup: TransformLookup) -> str:
        """Raise an error or return a warning if the CameraInfo in use is another camera's."""
        header = getattr(self._camera_info, "header", None)
        if header is None or any(self.config.intrinsics) or lookup.is_same_camera(header.frame_id):
            return ""
        mismatch = (
            f"CameraInfo has frame_id {header.frame_id!r} but the frame has {lookup.frame_id!r}"
        )
        if self._is_info_user_selected:
            return f"The {mismatch}: results are right only if the depth is aligned to that camera"
        raise MessageError(f"the {mismatch}: select the topic of the CameraInfo, or set intrinsics")

    def _segment(self, view: _View, transforms: CameraTransforms, masks: Masks) -> Result:
        if self.config.mode == "intensity":
            return self._segmenter.segment_intensity(view.image)
        if self.config.mode == "silhouette" or view.camera is None:
            return self._segment_silhouette(view.image, view.camera)
        arguments: dict[str, Any] = {}
        for name, mask in masks.items():
            input_shape = view.axes.to_input_order(view.image).shape
            if mask.shape != input_shape:
                raise MessageError(
                    f"{name} is {mask.shape[1]}x{mask.shape[0]} but the frame is "
                    f"{input_shape[1]}x{input_shape[0]}: use depth that is aligned to that image"
                )
            arguments[name] = view.axes.to_image_order(mask)
        return self._segmenter.segment(
            view.image,
            view.camera,
            base_pose=transforms.to_up_frame,
            camera_pose=transforms.to_fixed_frame,
            **arguments,
        )

    def _segment_silhouette(self, image: np.ndarray, camera: Camera | None) -> Result:
        from ..silhouette.thresholds import Thresholder

        self._thresholder = self._thresholder or Thresholder(self.config)
        if camera is None:
            return self._segmenter.segment_silhouette(self._thresholder(image))
        mask = self._thresholder(convert_depth(image, self.config), is_depth=True)
        return self._segmenter.segment_silhouette(mask, image, camera)
