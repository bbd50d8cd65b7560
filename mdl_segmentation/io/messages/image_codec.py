"""Image files, in a message or on disk. Pillow reports the size before it decodes."""

from __future__ import annotations

import struct
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import numpy as np
from PIL import Image

from ..errors import MessageError, check_claimed_size

_ENCODINGS = {"L": "mono8", "RGB": "rgb8", "I;16": "mono16", "I;16B": "mono16", "F": "32FC1"}
_DECODE_ERRORS = (OSError, SyntaxError, ValueError, TypeError, LookupError, EOFError, struct.error)


@contextmanager
def open_image(file: IO[bytes], formats: Sequence[str]) -> Iterator[Image.Image]:
    """Open an image within the size limit. Corrupt data raises a `MessageError`."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about large sizes, rejected below, and metadata
            image = Image.open(file, formats=list(formats))
            check_claimed_size(image.height, image.width)
            if image.format == "PNG":  # decoding alone ignores wrong checksums
                image.verify()
                image = Image.open(file, formats=["PNG"])
            yield image
    except MessageError:
        raise
    except Image.DecompressionBombError as error:
        raise MessageError("the image is too large: it exceeds the size limit") from error
    except Image.UnidentifiedImageError as error:
        raise MessageError(f"the data is no readable {', '.join(formats)} image") from error
    except _DECODE_ERRORS as error:
        raise MessageError(f"the image is truncated or corrupt: {error}") from error


def read_image_pixels(image: Image.Image) -> tuple[np.ndarray, str]:
    """The pixels of an image from `open_image`, and their ROS encoding."""
    image.draft("L", image.size)  # decodes only the luma of a JPEG
    if image.mode == "I":  # also how Pillow before 10.3 opens a 16-bit PNG
        is_png = image.format == "PNG"
        return np.asarray(image, "u2" if is_png else "i4"), "mono16" if is_png else "32SC1"
    if image.mode not in _ENCODINGS:
        image = image.convert("L" if image.mode in ("1", "LA") else "RGB")
    pixels = np.asarray(image)
    return pixels.astype(pixels.dtype.newbyteorder("="), copy=False), _ENCODINGS[image.mode]
