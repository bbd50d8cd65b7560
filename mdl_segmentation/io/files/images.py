"""Frames and masks from image files and NPY files."""

from __future__ import annotations

import re
from pathlib import Path
from tokenize import TokenError

import numpy as np
from PIL import Image, ImageOps

from ..errors import MessageError, check_claimed_size
from ..messages.decode import Frame
from ..messages.image_codec import open_image, read_image_pixels

_PILLOW_FORMATS = ("PNG", "TIFF", "JPEG", "BMP", "GIF", "PPM", "WEBP")
_PGM_HEADER = re.compile(rb"P[25]" + 3 * rb"(?:\s|#[^\r\n]*[\r\n])+(\d{1,9})" + rb"\s")


def read_image(path: Path, mode: str) -> Frame:
    """The pixels of an image file, for one of the modes or MASK_INPUTS."""
    with path.open("rb") as file, open_image(file, _PILLOW_FORMATS) as image:
        if image.format == "TIFF" and getattr(image, "is_animated", False):
            raise MessageError("the TIFF has several pages: save each frame as a file")
        if image.mode == "P" and mode == "instance_labels":  # as annotation tools save them
            return Frame(np.asarray(image), "mono8")
        is_jpeg = image.format in ("JPEG", "MPO")
        if mode in ("intensity", "silhouette"):  # depth and its masks keep the camera's orientation
            image = ImageOps.exif_transpose(image) or image
        if mode in ("silhouette", "ignore_mask") and (alpha := _read_alpha(image)) is not None:
            return Frame(alpha, "mono8")
        if mode == "ignore_mask" and image.mode in ("P", "RGB", "RGBA"):
            return Frame(np.asarray(image.convert("RGB")).max(axis=2), "mono8", is_jpeg)
        pixels, encoding = read_image_pixels(image)
    return _convert_array(pixels) if encoding == "32SC1" else Frame(pixels, encoding, is_jpeg)


def _read_alpha(image: Image.Image) -> np.ndarray | None:
    """The alpha channel, unless it is absent or uniform."""
    if "A" not in image.mode and "transparency" not in image.info:
        return None
    alpha = np.asarray(image.convert("RGBA").getchannel("A"))
    return alpha if alpha.min() < alpha.max() else None


def read_pgm(path: Path, _mode: str) -> Frame:
    """The samples of a PGM file. Image libraries scale them by its maxval, which changes depth."""
    data = path.read_bytes()
    if not (header := _PGM_HEADER.match(data)):
        raise ValueError("the PGM header must give the width, the height and the maxval")
    columns, rows, maxval = map(int, header.groups())
    check_claimed_size(rows, columns)
    dtype = np.dtype(np.uint8 if maxval < 256 else np.uint16)
    try:
        if data.startswith(b"P2"):
            samples = np.array(data[header.end() :].split(), dtype)
        else:
            samples = np.frombuffer(data, dtype.newbyteorder(">"), rows * columns, header.end())
        return _convert_array(samples.astype(dtype).reshape(rows, columns))
    except (ValueError, OverflowError) as error:
        raise ValueError(f"the PGM file is truncated or corrupt: {error}") from error


def read_npy(path: Path, _mode: str) -> Frame:
    """The array in an NPY file."""
    try:  # memory-mapped, so that its size is checked before it is read
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError, SyntaxError, TokenError, OverflowError) as error:
        raise ValueError(f"the NPY file is truncated or not numeric: {error}") from error
    if array.ndim == 3 and 1 in (array.shape[0], array.shape[2]):
        array = array.squeeze(2 if array.shape[2] == 1 else 0)
    is_color = array.shape[2:] in ((3,), (4,)) and array.dtype == np.uint8
    if array.dtype.kind not in "buif" or not (array.ndim == 2 or is_color):
        raise ValueError(
            f"expected a numeric (rows, columns) array, not {array.shape} of {array.dtype}"
        )
    check_claimed_size(*array.shape[:2])
    return _convert_array(np.array(array, array.dtype.newbyteorder("="), order="C"))


def _convert_array(array: np.ndarray) -> Frame:
    if array.ndim == 3:
        return Frame(array, "rgb8" if array.shape[2] == 3 else "rgba8")
    if array.dtype.kind == "b":
        return Frame(array * np.uint8(255), "mono8")
    if array.dtype.kind == "f":
        return Frame(array.astype(np.float32, copy=False), "32FC1")
    # Any wider integer type is interpreted as 16UC1 is.
    return Frame(array, "mono8" if array.itemsize == 1 else "16UC1")
