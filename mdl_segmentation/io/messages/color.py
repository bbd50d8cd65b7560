"""Color, Bayer and YUV pixels as brightness: by cv_bridge, or by OpenCV where ROS is absent."""

from __future__ import annotations

import re
from functools import cache
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np

from ..errors import MessageError

_GRAY_CONVERSIONS = {
    "rgb": cv2.COLOR_RGB2GRAY,
    "bgr": cv2.COLOR_BGR2GRAY,
    "rgba": cv2.COLOR_RGBA2GRAY,
    "bgra": cv2.COLOR_BGRA2GRAY,
    # OpenCV names a mosaic by its second row and column.
    "bayer_rggb": cv2.COLOR_BayerBG2GRAY,
    "bayer_bggr": cv2.COLOR_BayerRG2GRAY,
    "bayer_gbrg": cv2.COLOR_BayerGR2GRAY,
    "bayer_grbg": cv2.COLOR_BayerGB2GRAY,
    "yuv422": cv2.COLOR_YUV2GRAY_UYVY,
}
_OPENCV_ONLY_CONVERSIONS = {  # some releases of cv_bridge lack these
    "uyvy": cv2.COLOR_YUV2GRAY_UYVY,
    "yuv422_yuy2": cv2.COLOR_YUV2GRAY_YUY2,
    "yuyv": cv2.COLOR_YUV2GRAY_YUY2,
    "8UC3": cv2.COLOR_BGR2GRAY,
    "8UC4": cv2.COLOR_BGRA2GRAY,
}


@cache
def _load_bridge() -> Any:
    try:
        # getCvType is in the compiled part, whose ImportError cv_bridge suppresses.
        from cv_bridge import CvBridge, getCvType  # noqa: F401
    except ImportError:
        return None
    return CvBridge()


def _convert_with_bridge(pixels: np.ndarray, encoding: str) -> np.ndarray:
    # Checked, unpadded and native pixels: cv_bridge trusts sizes, and cannot swap under NumPy 2.
    rows, columns = pixels.shape[:2]
    image = SimpleNamespace(
        height=rows,
        width=columns,
        encoding=encoding,
        is_bigendian=not np.little_endian,
        step=pixels.strides[0],
        data=pixels.reshape(-1).view(np.uint8),
    )
    return _load_bridge().imgmsg_to_cv2(image, f"mono{8 * pixels.itemsize}")


def convert_to_gray(pixels: np.ndarray, encoding: str) -> np.ndarray:
    """(rows, columns) in the dtype of `pixels`. Single-channel images pass unchanged."""
    family = re.sub(r"(8|16)$", "", encoding)
    conversion = (_GRAY_CONVERSIONS | _OPENCV_ONLY_CONVERSIONS).get(family)
    if conversion is None:
        if pixels.ndim > 2:
            raise MessageError(f"the channels of {encoding} have no known meaning")
        return pixels
    if family.startswith("bayer") and min(pixels.shape) < 3:
        raise MessageError(f"{pixels.shape[1]}x{pixels.shape[0]} is too small for a Bayer mosaic")
    if pixels.shape[2:] == (2,) and pixels.shape[1] % 2:
        raise MessageError(f"{encoding} needs an even width, not {pixels.shape[1]}")
    if family in _GRAY_CONVERSIONS and _load_bridge():
        return _convert_with_bridge(pixels, encoding)
    return cv2.cvtColor(pixels, conversion)
