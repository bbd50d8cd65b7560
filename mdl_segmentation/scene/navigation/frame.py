"""The inputs of this package for one frame: depth, and the camera's pose on the robot."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...camera import Camera
from ...core.statistics.sensor_noise import SensorNoise


class DepthFrame(NamedTuple):
    """A depth image and its noise model."""

    read_depth: Callable[[], np.ndarray]
    camera: Camera
    noise: SensorNoise
    crop_slices: tuple[slice, slice]  # the index of the image without its cropped margins
    ignore_mask: np.ndarray | None  # (rows, columns) bool

    @property
    def depth(self) -> np.ndarray:
        """(rows, columns) float32 meters; NaN where invalid, cropped or ignored."""
        return self.read_depth()


@dataclass
class RobotPose:
    """The camera's orientation to gravity, and its pose on the robot."""

    up: np.ndarray  # the (3,) unit vector against gravity, in the optical frame
    base_pose: np.ndarray | None = None  # 4x4 from the optical frame to the robot's base frame

    @cached_property
    def level_rotation(self) -> np.ndarray:
        """The 3x3 rotation from the optical frame to the level frame."""
        return compute_level_rotation(self.up.tolist())

    @cached_property
    def level_pose(self) -> np.ndarray:
        """The 3x4 transform from the optical frame to the level frame."""
        pose = np.zeros((3, 4))
        pose[:, :3] = self.level_rotation
        return pose


def compute_level_rotation(up: Sequence[float]) -> np.ndarray:
    """Return the 3x3 rotation from the optical frame to the level frame.

    The level frame is at the camera, with z along `up` and x along the horizontal direction of
    view. For a camera that looks straight down or up, x points to the top of the image.
    """
    x, y, z = (value / math.hypot(*up) for value in up)
    forward = (-z * x, -z * y, 1 - z * z) if abs(z) < 0.999 else (y * x, y * y - 1, y * z)
    a, b, c = (value / math.hypot(*forward) for value in forward)
    return np.array([(a, b, c), (y * c - z * b, z * a - x * c, x * b - y * a), (x, y, z)])
