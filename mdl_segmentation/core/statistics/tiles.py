"""An image as tiles of 8 by 8 pixels, each with its rays, in buffers that a stream reuses."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ...camera import Camera
from ...numeric.jit import inline, kernel_no_alloc
from ...numeric.simd import TILE, load_tile, to_bitmask, to_float32

LEVEL_COUNT = 4  # cells are 1, 2, 4 or 8 base cells wide
_MIN_BASE_SIZE = TILE // 2
_MAX_BASE_CELLS = 40_000
_MAX_UINT16 = 65535
_NO_INTEGERS, _NO_FLOATS = np.empty((0, 0), np.uint16), np.empty((0, 0), np.float32)

_TILE_CENTER = (TILE - 1) / 2
_ROWS, _COLUMNS = np.indices((TILE, TILE), np.float32)  # of each pixel within its tile

# The ray (x, y) through the first pixel of a tile, and its derivatives by column u and row v.
RAY = np.dtype([(name, "f4") for name in ("x", "y", "x_u", "x_v", "y_u", "y_v")], align=True)


class InputScaling(NamedTuple):
    """How the raw values of an image convert to meters or intensities."""

    min_value: float  # raw values outside this range are invalid
    max_value: float
    scale: float  # of a raw value, to meters or to w
    quantization_step: float  # of an integer image after scaling, else 0
    is_depth: bool


class Tiles(NamedTuple):
    """A padded frame and its state per tile. Kernels compute w: inverse depth or intensity.

    A base cell is the smallest cell: a quarter of a tile, or more on a large frame.
    """

    integers: np.ndarray  # the frame if it is uint16, else empty: one compilation serves both types
    floats: np.ndarray  # the frame if it is float32, else empty
    scaling: InputScaling
    unlabeled: np.ndarray  # int64 per tile: bitboard of the valid pixels that have no part
    rays: np.ndarray  # RAY per tile
    base_size: int  # pixels along the side of a base cell


def allocate_tiles(shape: tuple[int, ...]) -> Tiles:
    """Buffers for frames of `shape`, padded to a multiple of the largest cell."""
    base_size = _MIN_BASE_SIZE
    while shape[0] * shape[1] > _MAX_BASE_CELLS * base_size**2:
        base_size *= 2
    max_size = base_size << (LEVEL_COUNT - 1)
    rows, columns = (max(-(-length // max_size), 1) * max_size // TILE for length in shape)
    return Tiles(
        _NO_INTEGERS,
        _NO_FLOATS,
        InputScaling(0.0, 0.0, 1.0, 0.0, True),
        np.empty((rows, columns), np.int64),
        np.empty((rows, columns), RAY),
        base_size,
    )


def attach_image(tiles: Tiles, image: np.ndarray, scaling: InputScaling) -> Tiles:
    """`tiles` for a padded uint16 or float32 `image`."""
    integers, floats = (image, _NO_FLOATS) if image.dtype.kind == "u" else (_NO_INTEGERS, image)
    return Tiles(integers, floats, scaling, tiles.unlabeled, tiles.rays, tiles.base_size)


def allocate_kernel_image(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """An empty array of the dtype that the kernels read `image` in: uint16 or float32."""
    fits_uint16 = image.dtype.kind == "u" and image.dtype.itemsize <= 2
    return np.empty(shape, np.uint16 if fits_uint16 else np.float32)


def copy_padded(image: np.ndarray, copy: np.ndarray) -> np.ndarray:
    """Fill `copy` with `image`, and with invalid zeros below and to the right of it."""
    if image.shape == copy.shape and image.dtype == copy.dtype:
        copy[...] = image
        return copy
    rows, columns = image.shape
    with np.errstate(over="ignore", invalid="ignore"):
        copy[:rows, :columns] = image
    copy[rows:] = copy[:rows, columns:] = 0
    return copy


def set_rays(tiles: Tiles, camera: Camera) -> np.ndarray | None:
    """Set the rays of the tiles. Returns the padded mask of the pixels without one, if any."""
    rows, columns = (TILE * np.arange(length) + _TILE_CENTER for length in tiles.rays.shape)
    if _linearize_rays(camera.rays_at(columns, rows[:, None]), tiles.rays):
        return None
    is_rayless = np.isnan(tiles.rays["x"]).repeat(TILE, 0).repeat(TILE, 1)
    return is_rayless | np.isnan(camera.rays(is_rayless.shape)[..., 0])


@kernel_no_alloc
def _linearize_rays(centers: np.ndarray, rays: np.ndarray) -> bool:
    """Fill `rays` from the (rows, columns, 2) rays of the tiles' centers. False if one is NaN."""
    (rows, columns), are_finite = rays.shape, True
    for row in range(rows):
        above, below = max(row - 1, 0), min(row + 1, rows - 1)
        for column in range(columns):
            ray, left, right = rays[row, column], max(column - 1, 0), min(column + 1, columns - 1)
            u_scale, v_scale = 1 / (TILE * (right - left)), 1 / (TILE * (below - above))
            ray.x_u = (centers[row, right, 0] - centers[row, left, 0]) * u_scale
            ray.y_u = (centers[row, right, 1] - centers[row, left, 1]) * u_scale
            ray.x_v = (centers[below, column, 0] - centers[above, column, 0]) * v_scale
            ray.y_v = (centers[below, column, 1] - centers[above, column, 1]) * v_scale
            ray.x = centers[row, column, 0] - _TILE_CENTER * (ray.x_u + ray.x_v)
            ray.y = centers[row, column, 1] - _TILE_CENTER * (ray.y_u + ray.y_v)
            are_finite &= ray.x == ray.x
    return are_finite


@inline
def get_pixel_size(tiles: Tiles) -> float:
    """The width of the central pixel in ray coordinates."""
    return tiles.rays[tiles.rays.shape[0] // 2, tiles.rays.shape[1] // 2].x_u


@inline
def get_ray(rays: np.ndarray, u: float, v: float) -> tuple[float, float]:
    """The ray through column `u` and row `v`."""
    row, column = int(v) // TILE, int(u) // TILE
    ray, du, dv = rays[np.uint32(row), np.uint32(column)], u - TILE * column, v - TILE * row
    return ray.x + du * ray.x_u + dv * ray.x_v, ray.y + du * ray.y_u + dv * ray.y_v


@inline
def get_pixel_offsets() -> tuple[Any, Any]:
    """The column and the row of each pixel within a tile, as SIMD vectors."""
    return load_tile(_COLUMNS, 0, 0), load_tile(_ROWS, 0, 0)


@kernel_no_alloc
def convert_to_meters(image: np.ndarray, scaling: InputScaling, meters: np.ndarray) -> None:
    """Fill `meters` from the top left of a uint16 or float32 depth image; NaN where invalid."""
    low, high = np.float32(scaling.min_value), np.float32(scaling.max_value)
    scale = np.float32(scaling.scale)
    for row in range(meters.shape[0]):
        for column in range(meters.shape[1]):
            raw = np.float32(image[row, column])
            meters[row, column] = raw * scale if low <= raw <= high else np.float32(np.nan)


@inline
def convert_raw(scaling: InputScaling, raw: Any) -> Any:
    """The w of valid raw values: a scalar or a float32 SIMD vector."""
    return (1 / scaling.scale) / raw if scaling.is_depth else raw * scaling.scale


@inline
def is_valid(scaling: InputScaling, raw: Any) -> Any:
    """Whether raw values are in the valid range: a bool or a SIMD mask."""
    return (raw >= scaling.min_value) & (raw <= scaling.max_value)


@inline
def find_valid_pixels(tiles: Tiles, row: int, column: int, integer_range: tuple[int, int]) -> int:
    """The bitboard of the valid pixels of one tile, given `get_integer_range`."""
    (low, count), top, left = integer_range, TILE * row, TILE * column
    if len(tiles.integers):  # a value below `low` wraps around, so one comparison tests both limits
        return to_bitmask(load_tile(tiles.integers, top, left) - low < count)
    return to_bitmask(is_valid(tiles.scaling, load_tile(tiles.floats, top, left)))


@inline
def get_integer_range(scaling: InputScaling) -> tuple[int, int]:
    """The lowest valid uint16 value, and the number of valid values."""
    low = math.ceil(np.float32(min(max(scaling.min_value, 1.0), _MAX_UINT16 + 1.0)))
    return low, max(int(np.float32(min(scaling.max_value, _MAX_UINT16))) + 1 - low, 0)


@inline
def load_values(tiles: Tiles, row: int, column: int) -> Any:
    """The w of one tile, as a SIMD vector; arbitrary where invalid."""
    if len(tiles.integers):
        raw = to_float32(load_tile(tiles.integers, TILE * row, TILE * column))
    else:
        raw = load_tile(tiles.floats, TILE * row, TILE * column)
    return convert_raw(tiles.scaling, raw)


@inline
def get_raw(tiles: Tiles, row: int, column: int) -> float:
    """The raw value of one pixel."""
    index = np.uint32(row), np.uint32(column)
    return np.float64(tiles.integers[index] if len(tiles.integers) else tiles.floats[index])


@inline
def get_value(tiles: Tiles, row: int, column: int) -> float:
    """The w of one pixel; NaN if it is invalid."""
    raw = get_raw(tiles, row, column)
    return convert_raw(tiles.scaling, raw) if is_valid(tiles.scaling, raw) else np.nan
