"""The camera of a frame, from sensor_msgs/CameraInfo as drivers really fill it in."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...camera import Camera
from ..errors import MessageError

_HINT = "set intrinsics to the frame's fx, fy, cx and cy"
_MIN_FOCAL_LENGTH = 2.0  # pixels; an identity matrix stands for no calibration
_GAZEBO_FOCAL_LENGTH, _GAZEBO_WIDTH = 277.0, 320  # what SDF assumes unless it is told
_FISHEYE_NAMES = ("equidistant", "fisheye", "kannala brandt4")
_IDEAL_FISHEYE = (1e-12, 0.0, 0.0, 0.0)  # to a Camera, all zeros would mean no lens at all


class _Calibration(NamedTuple):
    """The values of a CameraInfo that determine the camera. They seldom change between frames."""

    k: tuple[float, ...]
    p: tuple[float, ...]
    d: tuple[float, ...]
    distortion_model: str
    width: int
    height: int
    binning: tuple[int, int]
    roi: tuple[int, int, int, int]  # left, top, width and height


def _read_array(message: Any, name: str) -> tuple[float, ...]:
    """Field `name`, which ROS 1 spells in upper case."""
    return tuple(map(float, getattr(message, name if hasattr(message, name) else name.upper())))


def _parse_matrix(matrix: tuple[float, ...]) -> Camera | None:
    """The camera in K or P, unless the matrix is only a placeholder."""
    (fx, skew, cx), (_, fy, cy), _ = np.reshape(matrix, (3, -1))[:, :3].tolist()
    if not np.isfinite([fx, fy, cx, cy]).all() or min(fx, fy) < _MIN_FOCAL_LENGTH:
        return None
    if not abs(skew) < 0.002 * fx:
        raise MessageError(f"the CameraInfo has a skew of {skew:g}: rectify the image")
    return Camera(fx, fy, cx, cy)


def _add_distortion(camera: Camera, name: str, coefficients: tuple[float, ...]) -> Camera:
    if name.lower() in _FISHEYE_NAMES:
        name = "equidistant"
        coefficients = coefficients if any(coefficients[4:]) else coefficients[:4]
    elif not name or name.endswith("Brown Conrady"):  # the RealSense SDK's own bags
        name = "plumb_bob"
    try:
        return replace(camera, distortion=coefficients, model=name)
    except ValueError as error:
        raise MessageError(f"{error}; for a rectified image, set lens to rectified") from error


def _select_camera(info: _Calibration, lens: str) -> tuple[Camera, str]:
    """The camera at the calibration's size, and the fields that it came from."""
    k, p, d = _parse_matrix(info.k), _parse_matrix(info.p), info.d
    if k and any(d) and lens != "rectified":
        return _add_distortion(k, info.distortion_model, d), "K and D"
    if k and lens == "raw" and info.distortion_model.lower() in _FISHEYE_NAMES:
        return _add_distortion(k, "equidistant", _IDEAL_FISHEYE), "K"
    if p and lens != "raw":
        return p, "P"
    if k:
        return k, "K"
    fields = "K" if lens == "raw" else "K or P"
    raise MessageError(f"the CameraInfo has no calibration in {fields}: {_HINT}")


def _check_plausible(camera: Camera, width: int, height: int) -> None:
    if camera.fx == camera.fy == _GAZEBO_FOCAL_LENGTH and width != _GAZEBO_WIDTH:
        raise MessageError(
            f"the CameraInfo has Gazebo's default focal length of 277, which is meant for a width "
            f"of 320, not {width}: give the sensor its <intrinsics>, or {_HINT}"
        )
    if not (0 < camera.cx < width and 0 < camera.cy < height):
        raise MessageError(
            f"the CameraInfo's principal point ({camera.cx:g}, {camera.cy:g}) lies outside its "
            f"{width}x{height} image: {_HINT}"
        )


def _resize_camera(camera: Camera, factor_x: float, factor_y: float) -> Camera:
    """Resizing keeps the frame's edges in place, half a pixel outside the pixel centers."""
    return replace(
        camera,
        fx=camera.fx * factor_x,
        fy=camera.fy * factor_y,
        cx=(camera.cx + 0.5) * factor_x - 0.5,
        cy=(camera.cy + 0.5) * factor_y - 0.5,
    )


def _fit_to_frame(
    camera: Camera, info: _Calibration, shape: tuple[int, ...], resized: bool
) -> Camera:
    """Apply the ROI, then the binning, as image_geometry does, and check the frame's size."""
    (left, top, roi_width, roi_height), (factor_x, factor_y) = info.roi, info.binning
    full_size = (info.width or shape[1] * factor_x, info.height or shape[0] * factor_y)
    _check_plausible(camera, *full_size)
    if info.width and (left + roi_width > full_size[0] or top + roi_height > full_size[1]):
        raise MessageError(
            f"the CameraInfo's ROI reaches outside its {full_size[0]}x{full_size[1]} image"
        )
    camera = replace(
        camera,
        fx=camera.fx / factor_x,
        fy=camera.fy / factor_y,
        cx=(camera.cx - left) / factor_x,
        cy=(camera.cy - top) / factor_y,
    )
    columns, rows = (roi_width or full_size[0]) / factor_x, (roi_height or full_size[1]) / factor_y
    sizes = [(columns, rows)]
    if not (left or top):  # some drivers give the whole image a smaller ROI
        sizes.append((full_size[0] / factor_x, full_size[1] / factor_y))
    if any(abs(width - shape[1]) < 1 and abs(height - shape[0]) < 1 for width, height in sizes):
        return camera
    if resized:
        return _resize_camera(camera, shape[1] / columns, shape[0] / rows)
    raise MessageError(
        f"the frame is {shape[1]}x{shape[0]} but its CameraInfo is for {columns:.0f}x{rows:.0f}: "
        f"if the frame is that whole view at another size, set resized to true; else {_HINT}"
    )


@lru_cache(maxsize=4)
def _build_camera(
    info: _Calibration, shape: tuple[int, ...], lens: str, resized: bool
) -> tuple[Camera, str]:
    camera, fields = _select_camera(info, lens)
    return _fit_to_frame(camera, info, shape, resized), f"the CameraInfo's {fields}"


def parse_camera_info(
    message: Any, shape: tuple[int, ...], lens: str, resized: bool
) -> tuple[Camera, str]:
    """The camera of a frame of `shape`, and a description of the fields that it came from.

    `lens` and `resized` are the settings of those names.
    """
    roi = message.roi
    info = _Calibration(
        _read_array(message, "k"),
        _read_array(message, "p"),
        _read_array(message, "d"),
        message.distortion_model,
        message.width,
        message.height,
        (max(message.binning_x, 1), max(message.binning_y, 1)),
        (roi.x_offset, roi.y_offset, roi.width, roi.height),
    )
    try:
        return _build_camera(info, shape, lens, resized)
    except ValueError as error:  # also from Camera, which validates the values
        raise MessageError(str(error)) from error
