"""PNG encoding."""

from __future__ import annotations

import io
from os import PathLike
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from .canvas import IndexedImage


def encode_png(image: np.ndarray | IndexedImage) -> bytes:
    """The PNG file of an indexed image, a uint8 RGB image, or a uint8 or uint16 gray image."""
    if not isinstance(image, IndexedImage):  # OpenCV is faster, but writes no palette
        pixels = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
        return cv2.imencode(".png", pixels)[1].tobytes()
    pillow_image, file = Image.fromarray(image.indices), io.BytesIO()
    pillow_image.putpalette(image.palette.tobytes())
    pillow_image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def save_png(path: str | PathLike[str], image: np.ndarray | IndexedImage) -> None:
    """Write `encode_png(image)` to `path`."""
    Path(path).write_bytes(encode_png(image))
