"""Darrell's method for one stream of frames: its state, and the buffers that it reuses."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..camera import Camera
from ..config.description import DescriptionSettings
from ..numeric.simd import TILE
from .models.surface import SURFACE
from .parts import PART
from .search.network import Schedule
from .search.search import Stages
from .search.warm_start import compare_blocks
from .stages import FrameBuffers, describe_frame
from .statistics.cells import allocate_cells
from .statistics.costs import Costs, compute_costs
from .statistics.gaps import fill_gaps, is_sparse
from .statistics.label_map import allocate_label_map, rasterize_labels, sample_labels
from .statistics.noise import NoiseCurve
from .statistics.noise_estimation import blend_noise, estimate_noise
from .statistics.pyramid import allocate_pyramid, read_frame
from .statistics.tiles import (
    InputScaling,
    allocate_kernel_image,
    allocate_tiles,
    attach_image,
    copy_padded,
    set_rays,
)

_MAX_PARTS = 30_000  # per frame; ids have 16 bits
_MIN_PIXELS_PER_THREAD = 1_000_000  # for fewer, waking a thread takes longer than the work
_SEARCH_INTERVAL = 8  # frames between two searches, while the previous parts explain the frame
_NOISE_INTERVAL = 8  # frames between two estimates of the noise's fine scales
_FINE_LEARNING_RATE = 0.25  # per estimate
_MIN_COARSE_LEARNING_RATE = 0.1  # per frame


class SurfaceResult(NamedTuple):
    """The parts of one frame. Row m of `parts` has the label m + 1, and can have no pixels."""

    parts: np.ndarray  # a view of a buffer that a later frame overwrites
    costs: Costs
    image: np.ndarray  # a padded copy of the frame
    filled_image: np.ndarray | None  # of a sparse frame: that copy with its gaps interpolated


@cache
def _get_executor(thread_count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count, "mdl_segmentation")


class SurfaceSegmenter:
    """Segments the frames of one stream, which all have `shape`."""

    stages = Stages()

    def __init__(self, shape: tuple[int, ...], settings: DescriptionSettings) -> None:
        self.shape, self._settings = shape, settings
        self._schedule = Schedule(settings.continuation_steps, settings.continuation_decay)
        self._tiles = allocate_tiles(shape)
        self._pyramid = allocate_pyramid(self._tiles)
        self._cells = allocate_cells(self._tiles)
        # A frame's stages write to `_scratch` while they read `_latest`.
        self._latest, self._scratch = self._allocate_frame(), self._allocate_frame()
        self._block_means = np.zeros(self._pyramid[-1].shape)
        self._padded_shape = tuple(TILE * length for length in self._tiles.rays.shape)
        thread_count = max(min(settings.threads, shape[0] * shape[1] // _MIN_PIXELS_PER_THREAD), 1)
        block_rows = len(self._block_means)
        bounds = [band * block_rows // thread_count for band in range(thread_count + 1)]
        block_size = len(self._tiles.rays) // block_rows
        self._bands = [(block_size * top, block_size * end) for top, end in pairwise(bounds)]
        self._rayless_mask: np.ndarray | None = None
        self._scaling = InputScaling(0.0, 0.0, 1.0, 0.0, True)
        self._result: SurfaceResult  # of the last frame, once `_frame_count` is above 0
        self.reset()

    def _allocate_frame(self) -> FrameBuffers:
        capacity = min(self._pyramid[0].size, _MAX_PARTS)  # one part per 4 base cells
        label_map = allocate_label_map(self._tiles.rays.shape)
        return FrameBuffers(np.empty(capacity, SURFACE), np.empty(capacity, PART), label_map)

    def set_camera(self, camera: Camera) -> None:
        """Start a stream of frames from `camera`."""
        self._rayless_mask = set_rays(self._tiles, camera)
        self.reset()

    def reset(self) -> None:
        """Treat the next frame as the first of a stream."""
        self._frame_count = self._tracked_count = 0

    def segment(self, image: np.ndarray, scaling: InputScaling) -> SurfaceResult:
        """Find the parts of a (rows, columns) image."""
        copy, filled = self._read_image(image, scaling)
        continues, has_same_means = compare_blocks(self._pyramid[-1], self._block_means)
        if not continues or scaling.is_depth != self._scaling.is_depth:
            self.reset()
        # A repeated frame is no new evidence, so it changes neither the parts nor the noise model.
        is_repeated = self._frame_count and has_same_means and scaling == self._scaling
        if not (is_repeated and np.array_equal(copy, self._result.image, equal_nan=True)):
            self._scaling = scaling
            self._result = SurfaceResult(*self._run_stages(scaling), copy, filled)
        return self._result

    def _run_stages(self, scaling: InputScaling) -> tuple[np.ndarray, Costs]:
        costs, learning_rate = self._update_costs(scaling), 0.0
        if scaling.is_depth and not any(self._settings.noise):
            learning_rate = max(1 / (1 + self._frame_count), _MIN_COARSE_LEARNING_RATE)
        count, noise = describe_frame(
            self._tiles,
            self._pyramid,
            self._cells,
            costs,
            learning_rate,
            not (self._tracked_count and self._frame_count % _SEARCH_INTERVAL),
            self._schedule,
            self.stages,
            self._latest.surfaces[: self._tracked_count],
            self._latest.label_map[: None if self._tracked_count else 0],
            self._scratch,
        )
        self._latest, self._scratch = self._scratch, self._latest
        self._tracked_count = count if self.stages.warm_start else 0
        self._frame_count += 1
        return self._latest.parts[:count], Costs(*costs[:-1], noise)

    def sample_labels(self, stride: int) -> np.ndarray:
        """`[::stride, ::stride]` of the last frame's labels."""
        samples = np.empty((-(-self.shape[0] // stride), -(-self.shape[1] // stride)), np.uint16)
        sample_labels(self._latest.label_map, stride, samples)
        return samples

    def rasterize_labels(self, ids: np.ndarray) -> np.ndarray:
        """The last frame's uint16 label image, with `ids[label]` for each label."""
        rows, columns = self.shape
        image = np.empty((rows + -rows % TILE, columns + -columns % TILE), np.uint16)
        self._run_in_bands(partial(rasterize_labels, self._latest.label_map, ids, image))
        return np.ascontiguousarray(image[:rows, :columns])

    def _read_image(
        self, image: np.ndarray, scaling: InputScaling
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Fill the tiles and the pyramid. Returns `SurfaceResult.image` and `filled_image`."""
        copy = allocate_kernel_image(image, self._padded_shape)
        self._tiles = attach_image(self._tiles, copy, scaling)

        def read_band(rows: tuple[int, int]) -> None:
            band = slice(TILE * rows[0], TILE * rows[1])
            copy_padded(image[band], copy[band])
            read_frame(self._tiles, self._pyramid, rows)

        self._run_in_bands(read_band)
        filled = None
        if scaling.is_depth and is_sparse(self._pyramid[0], self._tiles.base_size):
            filled = copy.copy()
            fill_gaps(filled, scaling)
            self._read_again(filled, scaling)
        if self._rayless_mask is not None:
            dense = copy if filled is None else filled
            self._read_again(np.where(self._rayless_mask, copy.dtype.type(0), dense), scaling)
        return copy, filled

    def _read_again(self, padded_image: np.ndarray, scaling: InputScaling) -> None:
        self._tiles = attach_image(self._tiles, padded_image, scaling)
        self._run_in_bands(partial(read_frame, self._tiles, self._pyramid))

    def _update_costs(self, scaling: InputScaling) -> Costs:
        """The costs under the stream's noise model, whose fine scales are measured periodically."""
        if self._frame_count % _NOISE_INTERVAL:
            return self._result.costs
        depth, disparity = self._settings.noise
        noise = estimate_noise(
            self._tiles, self._pyramid, scaling, NoiseCurve(disparity, 0.0, depth)
        )
        if self._frame_count and not any(self._settings.noise):
            noise = blend_noise(self._result.costs.noise, noise, _FINE_LEARNING_RATE)
        return compute_costs(self._settings, noise, scaling.is_depth)

    def _run_in_bands(self, stage: Callable[[tuple[int, int]], None]) -> None:
        """Run a stage over bands of tile rows, one band per thread."""
        futures = [
            _get_executor(len(self._bands) - 1).submit(stage, rows) for rows in self._bands[1:]
        ]
        stage(self._bands[0])
        for future in futures:
            future.result()
