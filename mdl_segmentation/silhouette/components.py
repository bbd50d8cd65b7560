"""A mask's connected components, each resampled to a grid of cells."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from ..numeric.jit import kernel

_MAX_COMPONENT_CELLS = 4000
_FRAME_CELLS = 8000  # shared by all components, which bounds the time for a frame
_MIN_COMPONENT_CELLS = 150
_MAX_GRID_CELLS = 60000  # background included
_MAX_SEARCHED_COMPONENTS = 64
_MAX_SMALL_COMPONENTS = 30000  # ids have 16 bits
_SMALL_AREA_FRACTION = 0.01  # of the largest component
_SMALL_AREA_LIMITS = (60, 600)  # px: the range to which that area is clamped
_MAX_HOLE_CELLS = 12  # a hole this small is a dropout, and would split the medial axis
_MAX_RIDGE_SLOPE = 0.55  # off the medial axis, the distance transform is steeper than this
_MIN_THICKNESS_CELLS = 4  # on a thinner bar, partly covered cells cancel a pattern's savings
_THIN_BUDGET_FACTOR = 4  # a thin component needs few patterns for its number of cells
PADDING = 1  # cells of background around a grid


class Component(NamedTuple):
    """One 8-connected component of a mask. Grids are (rows, columns), with `PADDING`."""

    window: tuple[slice, slice]  # its bounding box in the frame
    mask: np.ndarray  # bool, of that window
    cell_size: float  # a cell's side in pixels
    dilation: int  # px added on each side of a component that is too thin for its grid
    coverage: np.ndarray  # float32: the foreground fraction of each cell
    distance: np.ndarray  # float32 distance to the background, in cells
    radii: np.ndarray  # `distance` on the medial axis, and 0 off it

    def convert_to_pixels(self, patterns: np.ndarray) -> np.ndarray:
        """Return a copy of `patterns`, converted from grid cells to pixels of the window."""
        scaled = patterns.copy()
        for name in ("x", "y"):
            scaled[name] = (patterns[name] - PADDING) * self.cell_size - self.dilation
        for name in ("half_length", "half_width"):
            scaled[name] = np.maximum(patterns[name] * self.cell_size - self.dilation, 0.5)
        return scaled

    def get_pixel_positions(self) -> np.ndarray:
        """Return the fractional cell index of each of the window's rows or columns."""
        centers = np.arange(max(self.mask.shape)) + 0.5
        return (centers + self.dilation) / self.cell_size + PADDING - 0.5


def extract_components(mask: np.ndarray, min_area: float) -> tuple[list[Component], np.ndarray]:
    """Split a uint8 mask into its components of more than `min_area` pixels.

    Returns:
        The components to search, largest first, and a uint16 image of the remaining small ones,
        labeled from 1.
    """
    small_labels = np.zeros(mask.shape, np.uint16)
    left, top, width, height = cv2.boundingRect(mask)
    if not width:
        return [], small_labels
    box = np.s_[top : top + height, left : left + width]
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask[box])
    areas = stats[:, cv2.CC_STAT_AREA]
    order = 1 + np.argsort(-areas[1:], kind="stable")[: np.count_nonzero(areas[1:] > min_area)]
    min_searched_area = np.clip(_SMALL_AREA_FRACTION * areas[1:].max(), *_SMALL_AREA_LIMITS)
    searched = order[areas[order] >= min_searched_area][:_MAX_SEARCHED_COMPONENTS]
    weights = np.sqrt(areas[searched])
    budgets = np.clip(
        _FRAME_CELLS * weights / weights.sum(), _MIN_COMPONENT_CELLS, _MAX_COMPONENT_CELLS
    )
    components = []
    for label, budget in zip(searched.tolist(), budgets):
        x, y, columns, rows, _ = stats[label].tolist()
        component_mask = labels[y : y + rows, x : x + columns] == label
        window = np.s_[top + y : top + y + rows, left + x : left + x + columns]
        components.append(_create_component(window, component_mask, budget))
    if len(small := order[len(searched) :][:_MAX_SMALL_COMPONENTS]):
        relabeling = np.zeros(count, np.uint16)
        relabeling[small] = 1 + np.arange(len(small))
        small_labels[box] = relabeling.take(np.asarray(labels, np.int32))
    return components, small_labels


def _create_component(window: tuple[slice, slice], mask: np.ndarray, budget: float) -> Component:
    """Resample a component to about `budget` foreground cells, or to more if it is thin."""
    pixels = mask.view(np.uint8)
    area = cv2.countNonZero(pixels)
    min_cell_size = math.sqrt(max(mask.size / _MAX_GRID_CELLS, 1))
    cell_size = max(math.sqrt(area / budget), min_cell_size)
    # A bar has two contour pixels for each pixel of its length.
    contours = cv2.findContours(pixels, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    thickness = 2 * area / max(sum(cv2.arcLength(contour, True) for contour in contours), 1)
    dilation = 0
    if is_thin := thickness < _MIN_THICKNESS_CELLS * cell_size:
        # The bars have a total length of area / thickness, and a fixed number of cells across.
        budget_size = area / thickness * _MIN_THICKNESS_CELLS / (_THIN_BUDGET_FACTOR * budget)
        cell_size = max(
            thickness / _MIN_THICKNESS_CELLS, min(budget_size, cell_size), min_cell_size
        )
        dilation = round((_MIN_THICKNESS_CELLS * cell_size - thickness) / 2)
    if dilation:
        background = (~np.pad(mask, dilation)).view(np.uint8)
        pixels = (cv2.distanceTransform(background, cv2.DIST_L2, 5) <= dilation).view(np.uint8)
    coverage, distance, radii = _downsample(pixels, cell_size)
    if is_thin:  # patterns avoid partly covered cells, and would come out too narrow
        coverage = np.rint(coverage)
    return Component(window, mask, cell_size, dilation, coverage, distance, radii)


def _downsample(mask: np.ndarray, cell_size: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    margin = math.ceil(cell_size)  # completes the last row and column of cells
    padded = cv2.copyMakeBorder(mask, 0, margin, 0, margin, cv2.BORDER_CONSTANT)
    coverage = cv2.resize(
        padded * np.uint8(255),
        None,
        fx=1 / cell_size,
        fy=1 / cell_size,
        interpolation=cv2.INTER_AREA,
    )
    coverage = cv2.copyMakeBorder(coverage, PADDING, PADDING, PADDING, PADDING, cv2.BORDER_CONSTANT)
    _, hole_labels, stats, _ = cv2.connectedComponentsWithStats(
        (coverage < 128).view(np.uint8), connectivity=4
    )
    is_small_hole = stats[:, cv2.CC_STAT_AREA] <= _MAX_HOLE_CELLS
    is_small_hole[[0, hole_labels[0, 0]]] = False
    coverage[is_small_hole[np.asarray(hole_labels, np.int32)]] = 255
    distance = cv2.distanceTransform((coverage > 127).view(np.uint8), cv2.DIST_L2, 5)
    return coverage * np.float32(1 / 255), distance, _extract_medial_axis(distance)


@kernel
def _extract_medial_axis(distance: np.ndarray) -> np.ndarray:
    """Return `distance` at the cells on a medial axis, and 0 elsewhere."""
    radii = np.zeros(distance.shape, np.float32)
    for row in range(1, distance.shape[0] - 1):
        for column in range(1, distance.shape[1] - 1):
            radius, slope = distance[row, column], 0.0
            if radius > 0:
                for row_offset in range(-1, 2):
                    for column_offset in range(-1, 2):
                        rise = distance[row + row_offset, column + column_offset] - radius
                        slope = max(
                            slope, rise * (0.5**0.5 if row_offset and column_offset else 1.0)
                        )
                radii[row, column] = radius if slope < _MAX_RIDGE_SLOPE else 0
    return radii
