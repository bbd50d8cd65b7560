"""The naming conventions of image_transport and image_pipeline."""

from __future__ import annotations

import re

_TRANSPORT_SUFFIX = re.compile(r"/(compressedDepth|compressed)$")
_RECTIFIED_WORD = re.compile(r"(?<![a-z])(?<!non_)rect(ified)?(?![a-z])")


def strip_transport(topic: str) -> str:
    """The base topic of a `compressed` or `compressedDepth` topic; any other topic unchanged."""
    return _TRANSPORT_SUFFIX.sub("", topic)


def get_camera_info_topic(frame_topic: str) -> str:
    """The `camera_info` topic in the namespace of the frames' base topic."""
    namespace, separator, _ = strip_transport(frame_topic).rpartition("/")
    return f"{namespace}{separator}camera_info"


def is_rectified_topic(topic: str) -> bool:
    """Whether the name says that the images are rectified, as `image_rect` does."""
    return bool(_RECTIFIED_WORD.search(topic))
