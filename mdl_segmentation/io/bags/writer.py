"""A ROS 2 bag of the node's topics, with the TF that RViz needs to show them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.typesys import Stores, get_types_from_msg
from scipy.spatial.transform import Rotation

from ..axes import OPTICAL_TO_BODY
from ..files.tables import FORMAT_VERSION
from ..frame_result import FrameResult
from ..messages.detections import MESSAGE_DEFINITIONS
from ..messages.types import CLOUD, IMAGE, TF_MESSAGE, normalize_frame_id
from ..outputs import OUTPUTS
from .reader import is_static_tf_topic, load_typestore
from .storage import Buffer, CommittingWriter
from .topics import OUTPUT_NAMESPACE

FORMAT_KEY = "mdl_segmentation_format"  # in the bag's custom_data

_INFINITE_DURATION = QosTime(0, 0)
_LATCHED_QOS = Qos(
    QosHistory.KEEP_LAST,
    1,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _INFINITE_DURATION,
    _INFINITE_DURATION,
    QosLiveliness.AUTOMATIC,
    _INFINITE_DURATION,
    avoid_ros_namespace_conventions=False,
)
_STATIC_TF_TOPIC = "/tf_static"
_RVIZ_FIXED_FRAME = "map"
# On a float per pixel, zstd takes over twice as long as LZ4 and saves only a quarter more.
_LZ4_TOPICS = (OUTPUT_NAMESPACE + "cloud", OUTPUT_NAMESPACE + "reconstruction")


class BagWriter:
    """Each frame is committed with the TF that precedes it. Times are in nanoseconds."""

    def __init__(
        self, directory: Path, outputs: Sequence[str], tf_topics: Sequence[str], humble: bool
    ) -> None:
        self._store = load_typestore(Stores.ROS2_HUMBLE if humble else Stores.ROS2_JAZZY)
        for type_name, definition in MESSAGE_DEFINITIONS.items():
            self._store.register(get_types_from_msg(definition, type_name))
        self._bag = CommittingWriter(directory, humble, _LZ4_TOPICS)
        self._bag.set_custom_data(FORMAT_KEY, str(FORMAT_VERSION))
        self._output_connections = {
            name: self._add_connection(OUTPUT_NAMESPACE + name, OUTPUTS[name].type)
            for name in outputs
        }
        self._tf_connections = {
            topic: self._add_connection(topic, TF_MESSAGE)
            for topic in tf_topics or [_STATIC_TF_TOPIC]
        }
        self._has_tf = bool(tf_topics)
        self._static_transforms: dict[str, dict[str, Any]] = {
            topic: {} for topic in self._tf_connections
        }
        self.commit = self._bag.commit
        self.close = self._bag.close
        self.commit()

    def _add_connection(self, topic: str, type_name: str) -> Any:
        qos = [_LATCHED_QOS] if is_static_tf_topic(topic) else []
        return self._bag.add_connection(
            topic, type_name, typestore=self._store, offered_qos_profiles=qos
        )

    def _create_message(self, type_name: str, /, **fields: Any) -> Any:
        return self._store.types[type_name](**fields)

    def _write(self, connection: Any, time_ns: int, message: Any) -> None:
        self._bag.write_buffers(connection, time_ns, self._serialize(message, connection.msgtype))

    def _serialize(self, message: Any, type_name: str) -> list[Buffer]:
        if isinstance(message, bytes):
            return [message]
        if type_name not in (IMAGE, CLOUD):
            return [self._store.serialize_cdr(message, type_name)]
        # Only a cloud's `is_dense` follows `data` and its uint32 length, so it need not be copied.
        data, message.data = message.data, message.data[:0]
        serialized = bytes(self._store.serialize_cdr(message, type_name, little_endian=True))
        end = len(serialized) - (type_name == CLOUD)
        return [
            serialized[: end - 4] + len(data).to_bytes(4, "little"),
            data.data,
            serialized[end:],
        ]

    def build_messages(self, frame: FrameResult) -> dict[str, Any]:
        """A frame's output messages, by name. It may run while another thread writes."""
        return {
            name: OUTPUTS[name].build_message(frame, self._create_message)
            for name in self._output_connections
            if not OUTPUTS[name].find_missing_input(frame)
        }

    def write_frame(self, time_ns: int, frame: FrameResult, messages: Mapping[str, Any]) -> None:
        """Write the result of `build_messages(frame)`."""
        if not self._has_tf:
            self._write_level_camera_transform(time_ns, frame)
        for name, message in messages.items():
            self._write(self._output_connections[name], time_ns, message)

    def write_transforms(self, topic: str, time_ns: int, transforms: Sequence[Any]) -> None:
        """Write TransformStamped messages of ROS 1 or 2."""
        for item in transforms:
            item.header.frame_id = normalize_frame_id(item.header.frame_id)
            item.child_frame_id = normalize_frame_id(item.child_frame_id)
        if is_static_tf_topic(topic):  # a late subscriber gets only the last message
            static_transforms = self._static_transforms[topic]
            static_transforms.update({item.child_frame_id: item for item in transforms})
            transforms = list(static_transforms.values())
        message = self._create_message(TF_MESSAGE, transforms=transforms)
        self._write(self._tf_connections[topic], time_ns, message)

    def _write_level_camera_transform(self, time_ns: int, frame: FrameResult) -> None:
        """Put a level camera at the origin of RViz's default fixed frame."""
        frame_id, create = normalize_frame_id(frame.header.frame_id), self._create_message
        if frame_id in ("", _RVIZ_FIXED_FRAME, *self._static_transforms[_STATIC_TF_TOPIC]):
            return
        quaternion = Rotation.from_matrix(OPTICAL_TO_BODY @ frame.axes.rotation.T).as_quat()
        pose = create(
            "geometry_msgs/msg/Transform",
            translation=create("geometry_msgs/msg/Vector3", x=0.0, y=0.0, z=0.0),
            rotation=create("geometry_msgs/msg/Quaternion", **dict(zip("xyzw", quaternion))),
        )
        transform = create(
            "geometry_msgs/msg/TransformStamped",
            header=frame.build_header(create, _RVIZ_FIXED_FRAME),
            child_frame_id=frame_id,
            transform=pose,
        )
        self.write_transforms(_STATIC_TF_TOPIC, time_ns, [transform])
