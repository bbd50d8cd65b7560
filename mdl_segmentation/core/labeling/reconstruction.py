"""The image that a table of surfaces generates, and the length of the description."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...camera import Camera
from ...numeric.jit import inline, kernel_no_alloc
from ...numeric.run_lengths import list_run_stops
from ..description import Bits
from ..models.dispatch import PARAMETER_COUNTS
from ..models.part_geometry import evaluate_part
from ..statistics.costs import Costs
from ..statistics.sensor_noise import SensorNoise
from .row_rays import RowRays, compute_row_rays, get_row_ray

PIXEL_CAMERA = Camera(1, 1, 0, 0)  # its rays are columns and rows


@dataclass(frozen=True)
class SurfaceDescription:
    """An image described by surfaces; see `description.Description`."""

    labels: np.ndarray
    parts: np.ndarray
    image: Callable[[], np.ndarray]  # meters or intensities; NaN where invalid
    camera: Camera
    noise: SensorNoise
    costs: Costs

    def reconstruction(self) -> np.ndarray:
        """Meters or intensities; NaN where there is no part."""
        row_by_id = np.zeros(int(self.parts["id"].max(initial=0)) + 1, np.int32)
        row_by_id[self.parts["id"]] = np.arange(len(self.parts))
        image = np.empty(self.labels.shape, np.float32)
        rays = compute_row_rays(self.camera, image.shape)
        stops = np.empty(image.shape[1], np.int32)
        _render(self.labels, row_by_id, self.parts, rays, self.costs.is_depth, stops, image)
        return image

    def bits(self) -> Bits:
        """By (3.2). A pixel that its part does not save bits on costs what it costs raw."""
        image, labels, costs = self.image(), self.labels, self.costs
        valid = np.isfinite(image)
        values = image[valid]
        normalized_errors = np.square(
            (values - self.reconstruction()[valid]) / self.noise.sigma(values)
        )
        link_count = np.count_nonzero(np.diff(labels, axis=0)) + np.count_nonzero(
            np.diff(labels, axis=1)
        )
        is_constant = (self.parts["c1"] == 0) & (self.parts["c2"] == 0) & (self.parts["kind"] == 0)
        parameter_counts = np.where(is_constant, 1, np.take(PARAMETER_COUNTS, self.parts["kind"]))
        return Bits(
            raw=costs.pixel * len(values),
            models=costs.parameter * float(parameter_counts.sum()),
            borders=costs.link * int(link_count),
            residuals=float(
                np.fmin(costs.residual * normalized_errors, costs.pixel).sum(dtype=float)
            ),
        )


_Coefficients = namedtuple("_Coefficients", "c0 c1 c2 c3 c4 c5 c6 c7 c8 c9")


@kernel_no_alloc
def _render(
    labels: np.ndarray,
    row_by_id: np.ndarray,
    parts: np.ndarray,
    rays: RowRays,
    is_depth: bool,
    stops: np.ndarray,
    image: np.ndarray,
) -> None:
    """Evaluate each run of one label in a loop of its own, which vectorizes."""
    for row in range(labels.shape[0]):
        start = 0
        for stop in stops[: list_run_stops(labels, row, stops)]:
            label, values = labels[row, start], image[row][start:stop]
            if label:
                _render_run(parts[row_by_id[label]], rays, row, start, is_depth, values)
            else:
                for index in range(len(values)):
                    values[index] = np.nan
            start = stop


@inline
def _render_run(
    part: Any, rays: RowRays, row: int, start: int, is_depth: bool, values: np.ndarray
) -> None:
    # A copy in registers cannot alias `values`.
    coefficients = _Coefficients(
        part.c0, part.c1, part.c2, part.c3, part.c4, part.c5, part.c6, part.c7, part.c8, part.c9
    )
    for index in range(len(values)):
        x, y = get_row_ray(rays, row, start + index)
        value = np.float32(evaluate_part(coefficients, x, y))
        values[index] = np.float32(1) / value if is_depth else value
