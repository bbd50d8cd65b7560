"""Classify each pixel by its height above the ground, in meters and in sigmas."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ...numeric.jit import inline, kernel_no_alloc
from ...numeric.simd import (
    WIDTH,
    broadcast,
    count_bits,
    load,
    maximum,
    minimum,
    store,
    to_bitmask,
    where,
)
from .bitmaps import clamp_vector, count_words, get_column_bits, get_word, pad_to_word
from .facets import compute_plane_height, get_plane
from .grid import (
    MIN_NOISE_SAMPLES,
    MIN_NOISE_SCALE,
    NO_FACET,
    PADDING,
    Grid,
    get_cell_columns,
    get_cell_index,
    interpolate_ray,
    rotate_point,
)

# The classes of pixels, as layers of a stack of bitmaps. They are not exclusive.
CLEARLY_RAISED = 0  # at the height of obstacles, by at least STRONG_SIGMAS
BELOW = 1  # lower than the maximum step, by at least _DROP_SIGMAS
RAISED = 2  # at the height of obstacles, by at least WEAK_SIGMAS
NEAR_GROUND = 3  # within the noise or the height limits of the ground
CLASS_COUNT = 4

WEAK_SIGMAS = 2.0
STRONG_SIGMAS = 5.0
_DROP_SIGMAS = 4.0
_MAX_NOISE_SAMPLE = 20.0  # sigmas; limits the influence of an outlier
_NOISE_CELL_STEP = 3
# The depth change per pixel width above which a pixel is interpolated: 80° and 85° of incidence.
_MAX_UNEXPLAINED_SLANT = 6.0
_MAX_PART_SLANT = 11.0

# Rows of the references of one row of cells, repeated for each column of pixels.
_GRADIENT_X, _GRADIENT_Y, _CAMERA_HEIGHT, _MARGIN = range(4)


class HeightLimits(NamedTuple):
    """In meters above the ground."""

    max_step_height: float
    min_obstacle_height: float
    max_obstacle_height: float


@kernel_no_alloc
def fit_pixel_sigma(depth: np.ndarray, grid: Grid, references: np.ndarray) -> tuple[float, float]:
    """Return `grid.pixel_sigma`, scaled to the residuals of a sample of ground pixels."""
    size, (offset, gain) = grid.cell_size, grid.pixel_sigma
    total, count, position = 0.0, 0, 0
    for band in range(depth.shape[0] // size):
        for cell_column in range(band % _NOISE_CELL_STEP, depth.shape[1] // size, _NOISE_CELL_STEP):
            index = get_cell_index(grid, band, cell_column)
            item = references[index]
            if grid.cells[index].facet == NO_FACET or item.is_unreachable or item.is_below_ledge:
                continue
            position = position + 1 if position + 1 < size else 0  # avoids aliasing with ripple
            column = cell_column * size + position
            z = depth[band * size + position, column]
            if z > 0:
                ray_x, ray_y = interpolate_ray(grid, band, position, column)
                point = rotate_point(grid.rotation, ray_x * z, ray_y * z, z)
                height = point[2] - compute_plane_height(get_plane(item), point[0], point[1])
                total += min(abs(height / (item.height * (offset + gain * z))), _MAX_NOISE_SAMPLE)
                count += 1
    if count < MIN_NOISE_SAMPLES:
        return offset, gain
    scale = max(math.sqrt(math.pi / 2) * total / count, MIN_NOISE_SCALE)
    return scale * offset, scale * gain


def classify_pixels(
    depth: np.ndarray,
    labels: np.ndarray,
    grid: Grid,
    references: np.ndarray,
    limits: HeightLimits,
    pixel_angle: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the bitmap of each class, and each cell's CLEARLY_RAISED and BELOW count.

    Args:
        references: A REFERENCE per cell.
        pixel_angle: The width of a pixel at depth 1.
    """
    depth, labels = pad_to_word(depth, np.nan), pad_to_word(labels, 0)
    planes = np.zeros((4, (grid.stride - 2 * PADDING) * grid.cell_size + WIDTH), np.float32)
    classes = np.zeros((CLASS_COUNT, len(depth), count_words(depth.shape[1])), np.uint16)
    counts = np.zeros((2, len(grid.cells)), np.int16)
    _classify_bands(depth, labels, grid, references, limits, pixel_angle, planes, classes, counts)
    return classes, counts[CLEARLY_RAISED], counts[BELOW]


@kernel_no_alloc
def _classify_bands(
    depth: np.ndarray,
    labels: np.ndarray,
    grid: Grid,
    references: np.ndarray,
    limits: HeightLimits,
    pixel_angle: float,
    planes: np.ndarray,
    classes: np.ndarray,
    cell_counts: np.ndarray,
) -> None:
    for band in range(len(grid.rays) - 1):
        top = band * grid.cell_size
        bottom = min(top + grid.cell_size, len(depth))
        _expand_references(grid, references, band, planes)
        for word in range(classes.shape[2]):
            has_raised, has_below = _classify_words(
                depth, grid, limits, planes, band, bottom, word, classes
            )
            if has_raised:
                _remove_flying_pixels(depth, labels, grid, pixel_angle, top, bottom, word, classes)
                _count_pixels(classes, CLEARLY_RAISED, grid, band, bottom, word, cell_counts)
            if has_below:
                _count_pixels(classes, BELOW, grid, band, bottom, word, cell_counts)


@inline
def _expand_references(grid: Grid, references: np.ndarray, band: int, planes: np.ndarray) -> None:
    """Copy a row of references to their columns. Each cell overwrites the excess of the last."""
    first_cell, size = get_cell_index(grid, band, 0), grid.cell_size
    for cell_column in range(grid.stride - 2 * PADDING):
        item, left = references[np.uint64(first_cell + cell_column)], cell_column * size
        for column in range(left, left + size, WIDTH):
            store(planes, _GRADIENT_X, column, broadcast(item.gradient_x))
            store(planes, _GRADIENT_Y, column, broadcast(item.gradient_y))
            store(planes, _CAMERA_HEIGHT, column, broadcast(-item.height))
            store(planes, _MARGIN, column, broadcast(item.margin))


@inline
def _compute_rises(grid: Grid, planes: np.ndarray, band: int, column: int) -> Any:
    """Return the height that WIDTH rays at the top of a band gain per meter of depth."""
    x, y = load(grid.rays[band], 0, column), load(grid.rays[band], 1, column)
    level_x, level_y, level_z = rotate_point(grid.rotation, x, y, broadcast(np.float32(1)))
    gradient_x, gradient_y = load(planes, _GRADIENT_X, column), load(planes, _GRADIENT_Y, column)
    return level_z - gradient_x * level_x - gradient_y * level_y


@inline
def _classify_words(
    depth: np.ndarray,
    grid: Grid,
    limits: HeightLimits,
    planes: np.ndarray,
    band: int,
    bottom: int,
    word: int,
    classes: np.ndarray,
) -> tuple[int, int]:
    """Fill one word of the zeroed `classes` in each row of a band, up to the row `bottom`.

    Returns the union of those RAISED words, and that of the BELOW words.
    """
    column, index = clamp_vector(WIDTH * word, depth.shape[1]), np.uint64(word)
    shift = WIDTH * word - column
    top_rise = _compute_rises(grid, planes, band, column)
    rise_step = (_compute_rises(grid, planes, band + 1, column) - top_rise) * (1 / grid.cell_size)
    camera_height, margin = load(planes, _CAMERA_HEIGHT, column), load(planes, _MARGIN, column)
    min_height, max_drop = margin + limits.min_obstacle_height, -limits.max_step_height - margin
    offset, gain = camera_height * grid.pixel_sigma[0], camera_height * grid.pixel_sigma[1]
    rows = range(np.uint64(band * grid.cell_size), np.uint64(bottom))

    # The extremes of each column decide most words: all their valid pixels are in one class.
    rise, lowest = top_rise, broadcast(np.float32(np.inf))
    highest = farthest = broadcast(np.float32(-np.inf))
    for row in rows:
        z = load(depth, row, column)
        height, rise = camera_height + z * rise, rise + rise_step
        lowest, highest = minimum(height, lowest), maximum(height, highest)
        farthest = maximum(z, farthest)
        classes[NEAR_GROUND, row, index] = to_bitmask(height <= limits.max_obstacle_height) >> shift
    if not to_bitmask((highest > min_height) | (lowest < max_drop)):
        return 0, 0
    has_raised = has_below = 0
    if not to_bitmask(lowest <= maximum((offset + farthest * gain) * STRONG_SIGMAS, min_height)):
        for row in rows:
            valid = get_word(classes, NEAR_GROUND, row, word)
            classes[CLEARLY_RAISED, row, index] = classes[RAISED, row, index] = valid
            classes[NEAR_GROUND, row, index] = 0
            has_raised |= valid
        return has_raised, 0

    rise = top_rise
    for row in rows:
        z, valid = load(depth, row, column), get_word(classes, NEAR_GROUND, row, word)
        height, sigma, rise = camera_height + z * rise, offset + z * gain, rise + rise_step
        below = to_bitmask(height < minimum(sigma * -_DROP_SIGMAS, max_drop)) >> shift
        raised = to_bitmask(height > maximum(sigma * WEAK_SIGMAS, min_height)) >> shift & valid
        clear = to_bitmask(height > sigma * STRONG_SIGMAS) >> shift & raised
        classes[CLEARLY_RAISED, row, index], classes[BELOW, row, index] = clear, below
        classes[RAISED, row, index] = raised
        classes[NEAR_GROUND, row, index] = valid & ~(below | clear)
        has_raised, has_below = has_raised | raised, has_below | below
    return has_raised, has_below


@inline
def _remove_flying_pixels(
    depth: np.ndarray,
    labels: np.ndarray,
    grid: Grid,
    pixel_angle: float,
    top: int,
    bottom: int,
    word: int,
    classes: np.ndarray,
) -> None:
    """In one word of each row, clear the raised bits between a nearer and a farther side.

    A thin rod has no nearer side, so it is kept. So are pixels with a side outside the image.
    """
    (rows, columns), lag = depth.shape, max(grid.cell_size // 4, 2)
    if columns < WIDTH + 2 * lag:
        return
    column, (offset, gain) = clamp_vector(max(WIDTH * word, lag), columns - lag), grid.pixel_sigma
    part_offset = _MAX_PART_SLANT * lag * pixel_angle + offset
    unexplained_offset = _MAX_UNEXPLAINED_SLANT * lag * pixel_angle + offset
    for row in range(top, bottom):
        z = load(depth, row, column)
        before, after = load(depth, row, column - lag), load(depth, row, column + lag)
        above = load(depth, max(row - lag, 0), column)
        below = load(depth, min(row + lag, rows - 1), column)
        nearest = minimum(before, minimum(after, minimum(above, minimum(below, z))))
        if not to_bitmask(nearest < z * (1 - unexplained_offset / 2 - z * (gain / 2))):
            continue  # no side is nearer by half of the lower tolerance
        is_part = load(labels, row, column) != 0
        tolerance = z * (where(is_part, part_offset, unexplained_offset) + z * gain)
        flying = to_bitmask(
            _is_in_ramp(before, z, after, tolerance) | _is_in_ramp(above, z, below, tolerance)
        )
        kept = ~(flying << WIDTH >> WIDTH * word + WIDTH - column)
        classes[RAISED, np.uint64(row), np.uint64(word)] &= kept
        classes[CLEARLY_RAISED, np.uint64(row), np.uint64(word)] &= kept


@inline
def _is_in_ramp(before: Any, value: Any, after: Any, tolerance: Any) -> Any:
    """Return the mask of the lanes where `value` lies within a ramp of over `tolerance` per side.

    Invalid depth counts as infinitely far, as in the stereo shadow beside an object.
    """
    before, after, half = minimum(before, np.inf), minimum(after, np.inf), tolerance * 0.5
    nearer, farther = minimum(before, after), maximum(before, after)
    min_farther = maximum(value + half, nearer + tolerance + tolerance)
    return (farther > min_farther) & (value - half > nearer)


@inline
def _count_pixels(
    classes: np.ndarray,
    layer: int,
    grid: Grid,
    band: int,
    bottom: int,
    word: int,
    cell_counts: np.ndarray,
) -> None:
    """Add the set bits of one word of each row of a band to the counts of their cells."""
    size, (start, stop) = grid.cell_size, get_cell_columns(grid, word)
    for cell_column in range(start, stop):
        bits, count = get_column_bits(word, cell_column * size, cell_column * size + size), 0
        for row in range(np.uint64(band * size), np.uint64(bottom)):
            count += count_bits(get_word(classes, layer, row, word) & bits)
        cell_counts[layer, np.uint64(get_cell_index(grid, band, cell_column))] += count
