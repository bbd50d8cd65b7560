"""`Result`: the outputs for one frame. All but `labels` and `parts` is computed on first access."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np

from .config.schema import Config
from .core.description import Bits, Description
from .core.masks import Masks
from .scene.navigation.outputs import Navigation
from .scene.scene import Scene


class Result:
    """The parts of one frame. It stays valid after later calls. docs/python.md defines each field.

    Attributes:
        labels: (rows, columns) uint16 part ids; 0 for invalid or unexplained pixels.
        parts: One row of dtype PART per part, in meters in the optical frame, or in pixels.
        camera: The camera of the full frame, or None.
        up: The (3,) unit vector against gravity in the optical frame, or None.
        noise: The noise model that residuals were measured against; None for a silhouette.
        navigation: The clouds, the scan and the camera height; None without `up`.
    """

    def __init__(
        self,
        description: Description,
        config: Config,
        scene: Scene,
        layer_mask: Callable[[int], np.ndarray] | None = None,
        navigation: Navigation | None = None,
    ) -> None:
        self.labels, self.parts = description.labels, description.parts
        self.config, self.navigation = config, navigation
        self.camera, self.up, self.noise = scene.frame.camera, scene.frame.up, scene.frame.noise
        self._description, self._scene, self._layer_mask = description, scene, layer_mask
        self._read_depth = scene.frame.read_depth

    @cached_property
    def depth(self) -> np.ndarray | None:
        """(rows, columns) float32 meters, NaN where invalid or cropped; None without a camera."""
        return self._read_depth() if self._read_depth else None

    @cached_property
    def points(self) -> np.ndarray | None:
        """(rows, columns, 3) float32 meters in the optical frame; None without a camera."""
        if self.camera is None or self.depth is None:
            return None
        return self.camera.rays(self.labels.shape) * self.depth[..., None]

    @cached_property
    def reconstruction(self) -> np.ndarray:
        """(rows, columns) float32: the image that the parts generate."""
        return self._description.reconstruction()

    @property
    def masks(self) -> Mapping[int, np.ndarray]:
        """Each part's (rows, columns) bool mask, by id. A layer's mask overlaps its parent's."""
        return Masks(self.labels, self.parts, self._layer_mask)

    @cached_property
    def bits(self) -> Bits:
        """The code lengths of the raw image, the models, the borders and the residuals."""
        return self._description.bits()

    @property
    def relations(self) -> np.ndarray:
        """One RELATION row per pair of neighboring parts: their join, or which occludes which."""
        return self._scene.relations

    @property
    def objects(self) -> np.ndarray:
        """(rows, columns) uint16 object ids; 0 for unexplained pixels and background surfaces."""
        return self._scene.objects

    @property
    def object_table(self) -> np.ndarray:
        """One OBJECT row per object: its solid, its pose and its supporting part."""
        return self._scene.object_table

    @property
    def outlines(self) -> np.ndarray:
        """One OUTLINE row per vertex of each plane's polygon."""
        return self._scene.outlines

    @property
    def ground(self) -> np.ndarray:
        """(rows, columns) bool: the surface that the robot can reach. All False without `up`."""
        return self.navigation.ground if self.navigation else self._create_empty_mask()

    @property
    def obstacles(self) -> np.ndarray:
        """(rows, columns) bool: obstacles, including `drop_edges`. All False without `up`."""
        return self.navigation.obstacles if self.navigation else self._create_empty_mask()

    @property
    def drop_edges(self) -> np.ndarray:
        """(rows, columns) bool: the last ground before a drop. All False without `up`."""
        return self.navigation.drop_edges if self.navigation else self._create_empty_mask()

    def _create_empty_mask(self) -> np.ndarray:
        return np.zeros(self.labels.shape, bool)
