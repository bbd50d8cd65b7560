"""The decoder of each frame type. Messages of rclpy and of rosbags, ROS 1 or 2, are accepted."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..errors import MessageError
from .cloud import Cloud, decode_cloud
from .color import convert_to_gray
from .compressed import decompress_image, is_jpeg
from .image import read_pixels
from .types import CLOUD, COMPRESSED_IMAGE, IMAGE

__all__ = ["FRAME_TYPES", "Cloud", "Frame", "decode_message"]

_DEPTH_ENCODINGS = ("16UC1", "mono16", "32FC1", "64FC1")


class Frame(NamedTuple):
    """Decoded pixels with their ROS encoding."""

    pixels: np.ndarray
    encoding: str
    is_jpeg: bool = False

    @property
    def may_be_depth(self) -> bool:
        """Whether the encoding can hold depth. mono16 is also used for infrared."""
        return self.encoding in _DEPTH_ENCODINGS

    def get_depth(self) -> np.ndarray:
        """(rows, columns) uint16 or float, in the sender's units."""
        if self.may_be_depth:
            return self.pixels
        if self.is_jpeg:
            raise MessageError(
                "JPEG destroys depth: use the raw or the compressedDepth transport, not "
                "compressed; for a photograph, set mode to intensity or silhouette"
            )
        if self.pixels.ndim > 2:
            raise MessageError(
                f"{self.encoding} is color, not depth: if it is colorized depth, turn that off "
                "(RealSense: colorizer.enable); else set mode to intensity or silhouette"
            )
        raise MessageError(
            f"{self.encoding} cannot hold depth, which needs 16-bit unsigned or float pixels "
            "(16UC1, mono16, 32FC1); for an intensity image, set mode to intensity or silhouette"
        )

    def get_brightness(self) -> np.ndarray:
        """(rows, columns) in the dtype of `pixels`."""
        return convert_to_gray(self.pixels, self.encoding)


_DECODERS: dict[str, Callable[[Any], Frame | Cloud]] = {
    IMAGE: lambda message: Frame(read_pixels(message), message.encoding),
    COMPRESSED_IMAGE: lambda message: Frame(*decompress_image(message), is_jpeg(message)),
    CLOUD: decode_cloud,
}
FRAME_TYPES = tuple(_DECODERS)


def decode_message(message: Any) -> Frame | Cloud:
    """The content of a message of one of `FRAME_TYPES`. It may be a view of `message.data`."""
    class_name = type(message).__name__  # rosbags: sensor_msgs__msg__Image; rclpy: Image
    return _DECODERS[f"sensor_msgs/msg/{class_name.rpartition('__')[2]}"](message)
