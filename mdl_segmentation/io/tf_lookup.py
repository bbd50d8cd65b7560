"""What TF says about the camera of one frame: its axes, its mounting and its pose."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..config.schema import Config
from .axes import Axes
from .messages.types import normalize_frame_id
from .tf_buffer import TransformBuffer, TransformError
from .transforms import create_transform

_ODOMETRY_FRAME = "odom"  # REP 105: continuous, unlike `map`
_MAX_ROLL_SINE = 0.3  # of a camera that counts as upright
_MAX_OFFSET = 0.001  # meters between two frames of the same camera


class CameraTransforms(NamedTuple):
    """(4, 4) matrices from the optical frame; None where the frame is not set or TF lacks it."""

    to_up_frame: np.ndarray | None = None
    to_target_frame: np.ndarray | None = None
    to_fixed_frame: np.ndarray | None = None
    errors: tuple[str, ...] = ()  # why `up_frame` or `target_frame` is missing


class TransformLookup(NamedTuple):
    """Lookups for the frame with this `frame_id` and stamp."""

    buffer: TransformBuffer
    frame_id: str
    stamp_ns: int

    def find_camera_transforms(self, axes: Axes, config: Config) -> CameraTransforms:
        """The transforms that `config` asks for, and the camera's pose for tracking."""
        optical_to_input, errors = create_transform(axes.rotation), []

        def find(frame: str, purpose: str = "") -> np.ndarray | None:
            try:
                return self._lookup(frame).dot(optical_to_input) if frame else None
            except TransformError as error:
                if purpose:
                    errors.append(f"TF gives no {purpose} {frame}: {error}")
                return None

        return CameraTransforms(
            find(config.up_frame, "up from"),
            find(config.target_frame, "transform to target_frame"),
            find(self._find_fixed_frame()),
            tuple(errors),
        )

    def infer_image_axes(self, up_frame: str, is_float: bool) -> Axes | None:
        """The axes of a depth image's frame, or None while TF does not tell.

        Gazebo stamps its float images with the x-forward link unless `optical_frame_id` is set.
        Such a frame is upright with z up, where an optical frame would be rolled onto its side.
        """
        if "optical" in self.frame_id:
            return Axes()
        try:
            pose = self._lookup(up_frame or self.buffer.list_ancestors(self.frame_id)[-1])
        except TransformError:
            return None
        # The root's z is only assumed to be up. An identity is often a placeholder for RViz.
        if not up_frame and not (is_float and pose[:3, 3].any()):
            return None
        up_x, up_y, up_z = pose[2, :3]
        is_upright = abs(up_y) < _MAX_ROLL_SINE and up_z > _MAX_ROLL_SINE
        # Straight down in x-forward axes is also a real camera in portrait orientation.
        looks_down = is_float and abs(up_y) < _MAX_ROLL_SINE and up_x < -0.9
        return Axes("x_forward" if is_upright or looks_down else "optical")

    def is_same_camera(self, frame_id: str) -> bool:
        """Whether `frame_id` is this frame, or one at the same position. An empty id is any."""
        if not self.frame_id or normalize_frame_id(frame_id) in ("", self.frame_id):
            return True
        with suppress(TransformError):
            return bool(np.linalg.norm(self._lookup(frame_id)[:3, 3]) < _MAX_OFFSET)
        return False

    def _lookup(self, target: str) -> np.ndarray:
        return self.buffer.lookup(target, self.frame_id, self.stamp_ns)

    def _find_fixed_frame(self) -> str:
        """`odom` or the tree's root; empty if all links to it are static and show no motion."""
        ancestors = self.buffer.list_ancestors(self.frame_id)
        odometry_frames = (name for name in ancestors if name.endswith(_ODOMETRY_FRAME))
        frame = next(odometry_frames, ancestors[-1])
        return "" if self.buffer.is_static(frame, self.frame_id) else frame
