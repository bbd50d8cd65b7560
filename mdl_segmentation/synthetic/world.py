"""A world: solids, and the pose of the camera that views them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .solids import Solid, Vector, make_yaw_rotation


@dataclass(frozen=True, eq=False)
class World:
    """`fixed` solids are floors, walls and tables. `things[n]` is the object with label n + 1."""

    fixed: Sequence[Solid]
    things: Sequence[Solid]
    eye: Vector
    target: Vector

    @property
    def pose(self) -> np.ndarray:
        """(4, 4): from the optical frame to the world, for a level camera that faces `target`."""
        forward = np.subtract(self.target, self.eye, dtype=float)
        right = np.cross(forward, (0, 0, 1)) if forward[:2].any() else np.array([1.0, 0, 0])
        axes = np.column_stack([right, np.cross(forward, right), forward])
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = axes / np.linalg.norm(axes, axis=0), self.eye
        return pose

    def orbited(self, degrees: float) -> World:
        """The same world, with the camera rotated about the vertical through `target`."""
        offset = make_yaw_rotation(degrees) @ np.subtract(self.eye, self.target)
        return replace(self, eye=self.target + offset)
