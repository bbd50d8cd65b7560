"""The topics that a job reads."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..config.schema import Config
from ..io.bags.reader import BagReader
from ..io.bags.topics import resolve_topic, select_frame_topic, select_info_topic
from ..io.errors import MessageError
from ..io.messages.decode import FRAME_TYPES, Cloud, decode_message
from ..io.messages.types import CAMERA_INFO, CLOUD, TF_MESSAGE
from ..io.pipeline import is_depth_input
from .job import JobOptions

_DEFAULT_FRAME_RATE_HZ, _MAX_FRAME_RATE_HZ = 30.0, 240.0


class InputTopics(NamedTuple):
    """`info` is None if no CameraInfo is needed. `masks` is by name in MASK_INPUTS."""

    frames: str
    info: str | None
    tf: list[str]
    masks: dict[str, str]


def select_input_topics(bag: BagReader, options: JobOptions) -> InputTopics:
    """Raises a ValueError that says what is missing, or lists the candidates."""
    config, tf_topics = options.settings, bag.list_topics(TF_MESSAGE)
    mask_topics = {
        name: resolve_topic(bag, source, f"--{name.replace('_', '-')} is no file", FRAME_TYPES)
        for name, source in options.masks.items()
        if isinstance(source, str)
    }
    if options.topic:
        frame_topic = resolve_topic(bag, options.topic, "--topic", FRAME_TYPES)
    else:
        frame_topic = select_frame_topic(bag, config, mask_topics.values())
    for name in ("up_frame", "target_frame"):
        if getattr(config, name) and not tf_topics:
            raise ValueError(f"{name} is {getattr(config, name)}, but the bag has no TF")
    return InputTopics(frame_topic, _select_info(bag, frame_topic, options), tf_topics, mask_topics)


def _select_info(bag: BagReader, frame_topic: str, options: JobOptions) -> str | None:
    config = options.settings
    if options.calibration or any(config.intrinsics) or not _has_depth(bag, frame_topic, config):
        return None
    if options.info_topic:
        return resolve_topic(bag, options.info_topic, "--info-topic", [CAMERA_INFO])
    info_topic = select_info_topic(bag, frame_topic)
    if info_topic is None and bag.types[frame_topic] != CLOUD:
        raise ValueError(
            f"there is no CameraInfo for {frame_topic}: give --intrinsics FX FY CX CY, or "
            "--calibration FILE"
        )
    return info_topic


def _has_depth(bag: BagReader, frame_topic: str, config: Config) -> bool:
    for message in bag.read_first_messages(frame_topic):
        with suppress(MessageError):
            frame = decode_message(message)
            return isinstance(frame, Cloud) or (
                frame.may_be_depth and is_depth_input(frame, config)
            )
    return config.mode == "range"


def estimate_frame_rate(bag: BagReader, frame_topic: str) -> float:
    """Frames a second, from the recording times of the first frames."""
    periods_ns = np.diff([time_ns for _, time_ns, _ in bag.read_first_raw_messages(frame_topic)])
    period_ns = np.median(periods_ns) if len(periods_ns) else 0
    if period_ns <= 0:
        return _DEFAULT_FRAME_RATE_HZ
    return float(np.clip(round(1e9 / period_ns), 1, _MAX_FRAME_RATE_HZ))
