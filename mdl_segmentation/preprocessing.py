"""Input validation, the depth unit and validity rules, and the crop and decimation window."""

from __future__ import annotations

import math
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from .camera import Camera
from .config.schema import Config
from .core.statistics.tiles import (
    InputScaling,
    allocate_kernel_image,
    convert_to_meters,
    copy_padded,
)

MAX_SIDE = 8192
MAX_PIXELS = 8192 * 4320
MAX_INSTANCES = 4096
_FLOAT32_MAX = float(np.finfo(np.float32).max)
_MAX_UINT32 = 2**32 - 1
_MAX_VALID_UINT16 = 65534.0  # drivers saturate to 65535
# Float depth whose 1st percentile and median both exceed these is more likely in millimeters.
_MAX_PLAUSIBLE_NEAR_DEPTH_M = 30.0
_MAX_PLAUSIBLE_MEDIAN_DEPTH_M = 100.0
_UNIT_SAMPLES_PER_SIDE = 48
_ROTATION_TOLERANCE = 1e-3  # accepts a matrix that was printed with four decimals


class InputError(ValueError):
    """An invalid argument from the caller. Any other exception is an internal error."""


def validate_frame_size(rows: int, columns: int) -> None:
    """Raise an InputError if the frame exceeds MAX_SIDE or MAX_PIXELS. Call before allocating."""
    if max(rows, columns) > MAX_SIDE or rows * columns > MAX_PIXELS:
        raise InputError(
            f"a frame of {columns}x{rows} is too large: "
            f"the limit is {MAX_SIDE} pixels per side and {MAX_PIXELS:,} in total"
        )


def validate_image(
    image: Any, name: str, dtype_kinds: str = "uif", fill_value: float = 0
) -> np.ndarray:
    """Return `image` as a (rows, columns) array whose dtype kind is in `dtype_kinds`.

    The masked pixels of a masked array become `fill_value`. Errors call the argument `name`.
    """
    if isinstance(image, np.ma.MaskedArray) and np.ma.is_masked(image):
        fill = np.array(fill_value, np.min_scalar_type(fill_value))
        image = np.where(image.mask, fill, image.data)
    array = np.asarray(image)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim != 2:
        raise InputError(
            f"{name} must have one channel and shape (rows, columns), not {array.shape}"
        )
    if array.dtype.kind not in dtype_kinds:
        expected = "real numbers" if "f" in dtype_kinds else "integers or booleans"
        raise InputError(f"{name} must contain {expected}, not {array.dtype}")
    validate_frame_size(*array.shape)
    return array


def validate_aligned_image(
    image: Any, name: str, shape: tuple[int, ...], dtype_kinds: str = "bui"
) -> np.ndarray:
    """Like `validate_image`, for an image that must have the frame's `shape`."""
    array = validate_image(image, name, dtype_kinds)
    if array.shape != shape:
        raise InputError(f"{name} has shape {array.shape}, but the frame has shape {shape}")
    return array


def validate_instance_labels(labels: Any, shape: tuple[int, ...]) -> np.ndarray | None:
    """Return a copy of the integer image `labels`, whose values fit uint32. None stays None."""
    if labels is None:
        return None
    array = validate_aligned_image(labels, "instance_labels", shape)
    for value in (int(array.min(initial=0)), int(array.max(initial=0))):
        if not 0 <= value <= _MAX_UINT32:
            raise InputError(
                f"instance_labels must be between 0 (no instance) and {_MAX_UINT32}, not {value}"
            )
    values = array.astype(np.uint32, order="C").ravel()
    if values.max(initial=0) > MAX_INSTANCES:
        count = np.count_nonzero(
            np.unique(np.append(values[:-1][values[:-1] != values[1:]], values[-1]))
        )
        if count > MAX_INSTANCES:
            raise InputError(f"instance_labels has {count} instances: the limit is {MAX_INSTANCES}")
    return values.reshape(shape)


def validate_camera(camera: Any) -> Camera:
    """Return `camera`, or raise an InputError if it is not a Camera."""
    if not isinstance(camera, Camera):
        raise InputError(f"camera must be a Camera(fx, fy, cx, cy), not {camera!r}")
    return camera


def validate_up(up: Any) -> np.ndarray | None:
    """Return `up` as a (3,) unit vector. None stays None."""
    if up is None:
        return None
    vector = np.array(up, float)
    if vector.shape != (3,) or not 0 < (length := math.hypot(*vector.tolist())) < math.inf:
        raise InputError(f"up must be three finite numbers that are not all 0, not {up!r}")
    return vector / length


def validate_pose(pose: Any, name: str) -> np.ndarray | None:
    """Return a float64 copy of the 4x4 rigid transform `pose`. None stays None."""
    if pose is None:
        return None
    matrix = np.array(pose, float)
    if matrix.shape != (4, 4):
        raise InputError(f"{name} must be a 4x4 matrix, not an array of shape {matrix.shape}")
    if not _is_rigid(matrix.tolist()):
        raise InputError(
            f"{name} must be a finite rotation and translation with the last row [0, 0, 0, 1], "
            f"not {matrix.tolist()}"
        )
    return matrix


def _is_rigid(rows: list[list[float]]) -> bool:
    """Whether a 4x4 matrix is a finite rotation and translation. NumPy is slower at this size."""
    (a, b, c, x), (d, e, f, y), (g, h, i, z), last_row = rows
    errors = (
        *(a * a + b * b + c * c - 1, d * d + e * e + f * f - 1, a * d + b * e + c * f),
        *(b * f - c * e - g, c * d - a * f - h, a * e - b * d - i),  # the third row is their cross
    )
    is_rotation = all(abs(error) < _ROTATION_TOLERANCE for error in errors)
    return is_rotation and math.isfinite(x + y + z) and last_row == [0, 0, 0, 1]


def get_depth_scaling(depth: np.ndarray, depth_scale: float | None, config: Config) -> InputScaling:
    """Return the unit and the valid range of the raw values of `depth`.

    The unit is `depth_scale`, else `config.depth_scale`, else the default for the dtype.
    """
    if depth_scale is None:
        depth_scale = config.depth_scale or _get_default_depth_scale(depth)
    if not 0 < depth_scale < math.inf:
        raise InputError(f"depth_scale must be above 0 and finite, not {depth_scale}")
    scale = float(depth_scale)
    is_uint16 = depth.dtype.kind == "u" and depth.dtype.itemsize == 2
    max_value = min(config.max_range / scale, _MAX_VALID_UINT16 if is_uint16 else _FLOAT32_MAX)
    quantization_step = 0.0 if depth.dtype.kind == "f" else scale
    return InputScaling(config.min_range / scale, max_value, scale, quantization_step, True)


def _get_default_depth_scale(depth: np.ndarray) -> float:
    """Millimeters for integers and meters for floats; an InputError if that is implausible."""
    if depth.dtype.itemsize == 1:
        raise InputError("8-bit depth has no default unit: set depth_scale, in meters per unit")
    if depth.dtype.kind != "f":
        return 0.001
    stride = max(min(depth.shape) // _UNIT_SAMPLES_PER_SIDE, 1)
    for samples in (depth[::stride, ::stride], depth):  # the subsample decides most frames
        values = samples[(samples > 0) & (samples < np.inf)]
        if (
            np.count_nonzero(values < _MAX_PLAUSIBLE_NEAR_DEPTH_M) > 0.01 * values.size
            or np.count_nonzero(values < _MAX_PLAUSIBLE_MEDIAN_DEPTH_M) > 0.5 * values.size
        ):
            return 1.0
    if values.size:
        raise InputError(
            f"float depth is read as meters, which puts this scene {np.median(values):.0f} m "
            "away: set depth_scale to 0.001 for millimeters, or to 1 for meters"
        )
    return 1.0


def convert_depth(depth: np.ndarray, config: Config) -> np.ndarray:
    """Return a raw depth image as (rows, columns) float32 meters; NaN where invalid or cropped."""
    scaling = get_depth_scaling(depth, None, config)
    return LazyDepth(copy_image(depth), scaling, Window.from_config(depth.shape, config))()


def copy_image(image: np.ndarray) -> np.ndarray:
    """Return a copy of `image` in a dtype that the kernels read: uint16 or float32."""
    return copy_padded(image, allocate_kernel_image(image, image.shape))


class Window(NamedTuple):
    """The rows and columns of a frame that remain after `crop` and `decimation`."""

    frame_shape: tuple[int, ...]
    crop_slices: tuple[slice, slice]  # the index of the frame without its margins
    stride: int
    shape: tuple[int, int]  # of `extract_samples(image)`
    is_full_frame: bool  # whether every pixel of the frame is sampled

    @staticmethod
    def from_config(shape: tuple[int, ...], config: Config) -> Window:
        """Return the window for frames of `shape`."""
        return _create_window(shape, config.crop, config.decimation)

    def extract_samples(self, image: np.ndarray) -> np.ndarray:
        """Return a cropped and decimated view of a full-frame `image`."""
        return (
            image if self.is_full_frame else image[self.crop_slices][:: self.stride, :: self.stride]
        )

    def adjust_camera(self, camera: Camera) -> Camera:
        """Return the camera of `extract_samples(image)`, given that of the full frame."""
        return camera.window(self.crop_slices[1].start, self.crop_slices[0].start, self.stride)

    def upsample_image(self, image: np.ndarray) -> np.ndarray:
        """Return the window's `image` at the frame's shape, by nearest neighbor."""
        full_frame, stride = np.zeros(self.frame_shape, image.dtype), self.stride
        cropped = full_frame[self.crop_slices]
        for axis, size in enumerate(cropped.shape):
            image = image.take((np.arange(size) + stride // 2) // stride, axis, mode="clip")
        cropped[...] = image
        return full_frame

    def fill_margins(self, image: np.ndarray, fill_value: float) -> np.ndarray:
        """Return a copy of a full-frame `image` with its cropped margins set to `fill_value`."""
        full_frame = np.full(self.frame_shape, fill_value, image.dtype)
        full_frame[self.crop_slices] = image[self.crop_slices]
        return full_frame


@lru_cache(maxsize=8)
def _create_window(shape: tuple[int, ...], crop: tuple[int, ...], stride: int) -> Window:
    left, top, right, bottom = crop
    rows, columns = range(top, shape[0] - bottom, stride), range(left, shape[1] - right, stride)
    if all(shape) and not (rows and columns):
        raise InputError(f"crop {list(crop)} leaves no pixels of a {shape[1]}x{shape[0]} frame")
    slices, size = (slice(top, rows.stop), slice(left, columns.stop)), (len(rows), len(columns))
    return Window(shape, slices, stride, size, size == shape)


class LazyDepth:
    """Converts a raw uint16 or float32 depth image, which may be padded, on the first call."""

    def __init__(self, image: np.ndarray, scaling: InputScaling, window: Window) -> None:
        self._image, self._scaling, self._window = image, scaling, window

    def __call__(self) -> np.ndarray:
        """Return (rows, columns) float32 meters; NaN where invalid or cropped."""
        return self._meters

    @cached_property
    def _meters(self) -> np.ndarray:
        window, meters = self._window, np.empty(self._window.frame_shape, np.float32)
        convert_to_meters(self._image, self._scaling, meters)
        return meters if window.is_full_frame else window.fill_margins(meters, np.nan)
