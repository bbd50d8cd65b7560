"""Selection of a bag's frame topic and CameraInfo topic."""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import suppress

from ...config.schema import Config
from ..errors import MessageError
from ..messages.decode import FRAME_TYPES, Cloud, decode_message
from ..messages.types import CAMERA_INFO, CLOUD, normalize_frame_id
from ..topics import get_camera_info_topic, strip_transport
from .reader import BagReader

OUTPUT_NAMESPACE = "/mdl_segmentation/"

# Such images can have the encoding of depth.
_NON_DEPTH_NAME = re.compile(
    r"(?<![a-z])(ir|infra(red)?|confidence|amplitude|intensity|thermal|labels?|mask)(?![a-z])",
    re.IGNORECASE,
)
_REALSENSE_SDK_IMAGE = re.compile(r"(/device_\d+/sensor_\d+)/(\w+)/image/data")


def _format_topics(bag: BagReader, topics: Collection[str]) -> str:
    entries = [f"{topic} ({bag.types[topic].rpartition('/')[2]})" for topic in sorted(topics)]
    return ", ".join(entries) or "none"


def _classify_topic(bag: BagReader, topic: str) -> tuple[str, str]:
    """The value of the `input` setting that fits a topic, if any, and why it is not depth."""
    reason = "no message can be read"
    for *_, data in bag.read_first_raw_messages(topic):
        try:
            frame = decode_message(bag.deserialize(topic, data))
        except MessageError as error:
            reason = str(error)
            continue
        if isinstance(frame, Cloud):
            return "points", ""
        try:
            frame.get_depth()
        except MessageError as error:
            return "image", str(error)
        if _NON_DEPTH_NAME.search(topic):
            return "image", "its name is not that of depth; select it with --topic"
        return "depth", ""
    return "", reason


def _list_preferred_inputs(config: Config) -> tuple[str, ...]:
    if config.input == "points":
        return ("points",)
    if config.mode == "range":
        return ("depth", "points")
    if config.mode == "intensity" or config.input == "image":
        return ("image", "depth")
    return ("depth", "points", "image")


def select_frame_topic(bag: BagReader, config: Config, excluded: Collection[str] = ()) -> str:
    """The one topic that fits the mode. Otherwise a ValueError lists the candidates."""
    topics = bag.list_topics(*FRAME_TYPES)
    # An image that was also recorded raw is one candidate, not two.
    topics = [
        topic
        for topic in topics
        if OUTPUT_NAMESPACE not in topic
        and topic not in excluded
        and (strip_transport(topic) == topic or strip_transport(topic) not in topics)
    ]
    classes = {topic: _classify_topic(bag, topic) for topic in topics}
    preferred_inputs = _list_preferred_inputs(config)
    for input_name in preferred_inputs:
        candidates = [topic for topic in topics if classes[topic][0] == input_name]
        if len(candidates) == 1:
            return candidates[0]
        if candidates:
            raise ValueError(f"choose a topic with --topic: {_format_topics(bag, candidates)}")
    expected = {"points": "organized cloud", "depth": "depth"}.get(preferred_inputs[0], "image")
    likeliest = sorted(topics, key=lambda topic: "depth" not in topic.lower())[:1]
    reason = "".join(f"; {topic}: {classes[topic][1]}" for topic in likeliest if classes[topic][1])
    raise ValueError(
        f"there is no {expected} topic; the topics are {_format_topics(bag, bag.types)}{reason}"
    )


def resolve_topic(bag: BagReader, name: str, flag: str, type_names: Collection[str]) -> str:
    """The topic that the value `name` of `flag` refers to, with or without its leading slash."""
    topics = bag.list_topics(*type_names)
    for topic in topics:
        if topic.lstrip("/") == name.lstrip("/"):
            return topic
    raise ValueError(
        f"{flag}: there is no topic {name} of a suitable type; the topics are "
        f"{_format_topics(bag, topics or bag.types)}"
    )


def select_info_topic(bag: BagReader, frame_topic: str) -> str | None:
    """The CameraInfo beside the frames, or else the one with their frame_id. A cloud needs none."""
    info_topics, base_topic = bag.list_topics(CAMERA_INFO), strip_transport(frame_topic)
    sibling_names = (
        get_camera_info_topic(frame_topic),
        f"{base_topic}/camera_info",
        _REALSENSE_SDK_IMAGE.sub(r"\1/\2/info/camera_info", base_topic),
    )
    siblings = [topic for topic in sibling_names if topic in info_topics]
    if not siblings and (bag.types[frame_topic] == CLOUD or not info_topics):
        return None
    frame_id = _read_frame_id(bag, frame_topic)
    for topic in siblings:
        if not frame_id or _read_frame_id(bag, topic) in (frame_id, ""):
            return topic
    matches = [
        topic for topic in info_topics if frame_id and _read_frame_id(bag, topic) == frame_id
    ]
    if len(matches) == 1:
        return matches[0]
    if siblings:
        return siblings[0]  # the pipeline accepts it if TF puts both frames at one position
    raise ValueError(
        f"it is unclear which CameraInfo belongs to {frame_topic}: give --intrinsics FX FY CX CY, "
        f"or choose with --info-topic: {_format_topics(bag, matches or info_topics)}"
    )


def _read_frame_id(bag: BagReader, topic: str) -> str:
    message = bag.read_first_message(topic)
    return normalize_frame_id(message.header.frame_id) if message else ""


def read_depth_scale(bag: BagReader, frame_topic: str) -> float:
    """The meters per depth unit that the RealSense SDK recorded; otherwise 0."""
    topic = _REALSENSE_SDK_IMAGE.sub(r"\1/option/Depth Units/value", frame_topic)
    if bag.types.get(topic) == "std_msgs/msg/Float32":
        with suppress(AttributeError):
            return float(f"{bag.read_first_message(topic).data:.6g}")
    return 0.0
