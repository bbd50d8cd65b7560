"""The node: it queues frames, calls the pipeline once for each, and publishes the outputs."""

from __future__ import annotations

import gc
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from ..config.parameter_file import NODE_NAME
from ..config.schema import Config
from ..io.errors import MessageError, NoCameraInfo
from ..io.frame_result import FrameResult
from ..io.masks import MASK_INPUTS
from ..io.messages.types import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE
from ..io.pipeline import Pipeline
from ..io.topics import get_camera_info_topic
from ..numeric.compile_progress import report_compile_progress
from .arguments import Arguments
from .diagnostics import COMPILING, Diagnostics
from .environment import READY
from .frame_queue import FrameQueue, QueuedFrame
from .parameters import declare_settings, get_overrides, watch_settings
from .process import StopSignal
from .publishers import Publishers
from .subscriptions import DEFAULT_QUEUE_DEPTH, Input, list_frame_types, resolve_frame_topic
from .tf import TransformListener
from .wait_set import wait_for_ready

_POLL_INTERVAL_S = 0.1
_CAMERA_INFO_TIMEOUT_S = 0.5  # a driver sends a frame's CameraInfo just after it
_MAX_QUEUE_DELAY_S = 2.0  # with every_frame, a longer wait is reported
_EVERY_FRAME_QUEUE_DEPTH = 100  # frames that can arrive while one is processed
# These do not affect the segmentation, so the stream and its ids continue when they change.
_DELIVERY_SETTINGS = ("every_frame", "marker_rate", "mask_timeout", "transport")


class SegmentationNode(Node):
    """Construct, `compile` and `subscribe`; then alternate `spin_once` and `process_next_frame`.

    Invalid settings raise a ValueError.
    """

    def __init__(self, arguments: Arguments) -> None:
        super().__init__(NODE_NAME)
        self._config = declare_settings(self)
        for path in arguments.list_unused_files(get_overrides(self)):
            name = self.get_fully_qualified_name()
            self.get_logger().warning(f"{path} has no section for {name}, so it sets nothing")
        info_topic = self.resolve_topic_name("camera_info")
        is_remapped = info_topic != self.resolve_topic_name("camera_info", only_expand=True)
        is_remapped |= arguments.has_remapping("camera_info")
        self._remapped_info_topic = info_topic if is_remapped else None
        self._tf = TransformListener(self)
        self._tf.validate_config(self._config)
        self._camera_info: Any = None
        self._pipeline = self._create_pipeline()
        self._diagnostics = Diagnostics(self)
        self._outputs = Publishers(self, self._config.marker_rate, self._diagnostics.warn)
        self._queue = FrameQueue(
            self._config, self._diagnostics.count_dropped, self._diagnostics.warn
        )
        self._frame_without_info: QueuedFrame | None = None  # it waits for a CameraInfo
        self._camera_info_deadline = 0.0
        self._next_poll_time = 0.0
        self._stream_description = ""
        self._compiled_variants: set[tuple[str, bool, bool]] = set()

    def compile(self, stop: StopSignal) -> None:
        """Compile or load the kernels that the settings need, so that no frame waits for that."""
        config = self._config
        has_up = bool(config.up_frame) or any(config.up)
        variant = config.mode, has_up, bool(config.self_filter_boxes)
        if variant not in self._compiled_variants:
            self.get_logger().info(COMPILING)
            with report_compile_progress(self.get_logger().info):
                stop.run_interruptibly(
                    partial(self._pipeline.compile, navigation=has_up),
                    self._diagnostics.report_compiling,
                )
            self._compiled_variants.add(variant)
            gc.freeze()  # or each full collection would traverse all of Numba, and delay frames
            self._diagnostics.restart_timeout()

    def subscribe(self) -> None:
        """Start to receive frames and parameter updates."""
        self._mask_inputs = {
            name: Input(
                self,
                self.resolve_topic_name(name),
                (IMAGE, COMPRESSED_IMAGE),
                partial(self._on_mask, name),
                accepts_latched=True,
            )
            for name in MASK_INPUTS
        }
        self._open_inputs()
        watch_settings(self, self._config, self._reconfigure)
        self._service_executor = SingleThreadedExecutor()
        self._service_executor.add_node(self)
        for name in get_overrides(self):
            if name.startswith("qos_overrides") and not self.has_parameter(name):
                self.get_logger().warning(f"{name} names no policy of this node's topics")
        self.get_logger().info(f"{READY} {self._frame_input.topic} and {self._info_input.topic}")

    def spin_once(self, may_block: bool) -> None:
        """Take all new input, and run any parameter service, `/clock` or periodic work."""
        inputs = {item.subscription: item for item in self._list_inputs()}
        subscriptions = [item for item in self.subscriptions if item not in self._tf.subscriptions]
        timeout_s = self._next_poll_time - time.monotonic() if may_block else 0
        ready = wait_for_ready(self, subscriptions, list(self.services), timeout_s)
        for entity in ready:
            if entity in inputs:
                inputs[entity].take_messages()
        if any(entity not in inputs for entity in ready):
            self._service_executor.spin_once(0)
        # A frame goes first. The deadline is on a steady clock, since /clock may be paused.
        is_frame_new = self._frame_input.subscription in ready
        if time.monotonic() >= self._next_poll_time + is_frame_new * _POLL_INTERVAL_S:
            self._next_poll_time = time.monotonic() + _POLL_INTERVAL_S
            self._poll()

    def process_next_frame(self) -> bool:
        """Process a frame if one is ready, and return whether another may be ready."""
        is_backlogged = len(self._queue) > 1
        if (queued := self._queue.select_frame()) is None:
            return False
        if queued is self._frame_without_info:
            return False
        with self.report_exceptions():
            try:
                self._process_frame(queued, is_backlogged)
            except NoCameraInfo:
                if self._frame_without_info is None:
                    self._camera_info_deadline = time.monotonic() + _CAMERA_INFO_TIMEOUT_S
                self._frame_without_info = queued
                return False
        self._frame_without_info = None
        self._queue.remove_oldest()
        return len(self._queue) > 0

    @contextmanager
    def report_exceptions(self) -> Iterator[None]:
        """Report any exception in the diagnostics, and continue."""
        try:
            yield
        except MessageError as error:
            self._diagnostics.count_rejected(str(error))
        except UnicodeError as error:  # from rclpy, as it converts a message
            self._diagnostics.count_rejected(f"a string field is not UTF-8: {error}")
        except Exception as error:
            cause = error.__cause__ or error
            location = traceback.extract_tb(cause.__traceback__ or error.__traceback__)[-1]
            self._diagnostics.report_error(
                f"Internal error, please report it: {cause!r} at "
                f"{location.filename}:{location.lineno}"
            )
            self._pipeline.reset()

    def _create_pipeline(self) -> Pipeline:
        pipeline = Pipeline(self._config, resolve_frame_topic(self, self._config), self._tf.buffer)
        pipeline.set_camera_info(self._camera_info, bool(self._remapped_info_topic))
        return pipeline

    def _open_inputs(self) -> None:
        topic = resolve_frame_topic(self, self._config)
        info_topic = self._remapped_info_topic or get_camera_info_topic(topic)
        self._info_input = Input(
            self, info_topic, (CAMERA_INFO,), self._on_camera_info, accepts_latched=True
        )
        depth = _EVERY_FRAME_QUEUE_DEPTH if self._config.every_frame else DEFAULT_QUEUE_DEPTH
        types = list_frame_types(topic, self._config)
        self._frame_input = Input(self, topic, types, self._on_frame, queue_depth=depth)

    def _reconfigure(self, config: Config) -> None:
        self._tf.validate_config(config)
        previous, self._config = self._config, config
        self._queue.config, self._outputs.marker_rate = config, config.marker_rate
        self._frame_without_info = None  # the new settings may need no CameraInfo
        delivery_values = {name: getattr(config, name) for name in _DELIVERY_SETTINGS}
        if config != replace(previous, **delivery_values):
            self._pipeline = self._create_pipeline()
        topic, info_topic = resolve_frame_topic(self, config), self._info_input.topic
        if (topic, config.every_frame) != (self._frame_input.topic, previous.every_frame):
            self._info_input.close()
            self._frame_input.close()
            self._queue.clear()
            self._open_inputs()
            if self._info_input.topic != info_topic:
                self._on_camera_info(None)

    def _list_inputs(self) -> list[Input]:
        return [self._info_input, *self._mask_inputs.values(), self._frame_input]

    def _poll(self) -> None:
        for item in self._list_inputs():
            item.match_publishers()
        masks = {name for name, item in self._mask_inputs.items() if item.has_publisher}
        self._queue.expected_masks = masks if self._config.mode == "range" else set()
        if masks and self._config.mode != "range":
            self._diagnostics.warn(f"The input {min(masks)} is ignored outside the range mode")
        self._tf.poll()
        now = time.monotonic()
        if self._frame_without_info and now > self._camera_info_deadline:
            self._diagnostics.warn(
                f"No CameraInfo on {self._info_input.topic}: remap camera_info, or set intrinsics"
            )
        if self._diagnostics.is_report_due():
            is_clearing_subscribed = self._outputs.has_subscriber("clearing")
            self._diagnostics.report(self._frame_input, len(self._queue), is_clearing_subscribed)
        if now - self._diagnostics.last_received_time > _POLL_INTERVAL_S:
            self._outputs.build_markers()

    def _on_camera_info(self, message: Any) -> None:
        self._camera_info, self._frame_without_info = message, None
        self._pipeline.set_camera_info(message, bool(self._remapped_info_topic))

    def _on_mask(self, name: str, message: Any) -> None:
        try:
            self._queue.add_mask(name, message)
        except MessageError as error:
            self._diagnostics.report_error(f"Skipped an invalid {name}: {error}")

    def _on_frame(self, message: Any) -> None:
        self._diagnostics.count_received()
        self._queue.add_frame(message)

    def _process_frame(self, queued: QueuedFrame, is_backlogged: bool) -> None:
        start_time, message = time.monotonic(), queued.message
        self._tf.poll()
        frame = self._pipeline.segment_message(message, self._queue.find_masks(message.header))
        # In a backlog, skipping outputs would not let the node catch up.
        may_skip = not (self._config.every_frame or is_backlogged)
        is_complete = self._outputs.publish(
            frame, lambda: may_skip and self._frame_input.has_pending_message()
        )
        self._diagnostics.count_segmented(frame, time.monotonic() - start_time, is_complete)
        if self._config.every_frame and start_time - queued.arrival_time > _MAX_QUEUE_DELAY_S:
            self._diagnostics.warn(
                f"Frames are queued for {start_time - queued.arrival_time:.0f} s, since "
                "every_frame is set: lower the playback rate, or set it to false"
            )
        self._log_stream_description(frame)
        self._outputs.build_markers_after_frame(start_time)

    def _log_stream_description(self, frame: FrameResult) -> None:
        rows, columns = frame.labels.shape
        description = f"Segmenting {columns}x{rows} frames"
        if frame.camera_source:
            description += (
                f", with the camera from {frame.camera_source} and {frame.axes.name} axes"
            )
        if description != self._stream_description:
            self._stream_description = description
            self.get_logger().info(description, throttle_duration_sec=1.0)
