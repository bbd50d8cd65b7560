"""The node in a process of its own, and a second node that acts as its camera and its consumers."""

import copy
import itertools
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
import rclpy
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from std_msgs.msg import Header

from mdl_segmentation import Config, Segmenter
from mdl_segmentation.io.frame_result import FrameResult
from mdl_segmentation.io.messages.encode import build_image_message
from mdl_segmentation.io.outputs import OUTPUTS
from mdl_segmentation.ros.environment import READY
from mdl_segmentation.ros.message_factory import create_message, get_message_class
from mdl_segmentation.ros.tools.camera import build_camera_info
from mdl_segmentation.ros.tools.demo import start_node_process
from mdl_segmentation.synthetic import render

DEPTH, INFO = "camera/depth", "camera/camera_info"
COMPILE_TIMEOUT_S = 900  # for an empty cache on a busy machine
# vision_msgs comes with a ROS install, and the scan needs TF.
PLAIN_OUTPUTS = [name for name in OUTPUTS if name not in ("detections", "scan")]
OUTPUTS_WITHOUT_UP = [name for name in PLAIN_OUTPUTS if not OUTPUTS[name].needs_up]
_namespaces = (f"test_{number}" for number in itertools.count())


@cache
def render_scene(name="tabletop", shape=(240, 320)):
    return render(name, shape=shape)


def segment_frame(frame=None, **settings):
    """The library's result for a frame."""
    frame = frame or render_scene()
    return Segmenter(Config(**settings)).segment(frame.depth, frame.camera)


def wrap_result(result, seconds=1):
    return FrameResult(result, build_header(seconds), result.labels)


def build_header(seconds=1):
    return Header(stamp=Time(sec=seconds, nanosec=7), frame_id="camera_optical")


def build_image(pixels=None, encoding="16UC1", seconds=1):
    pixels = render_scene().depth if pixels is None else pixels
    return build_image_message(pixels, encoding, build_header(seconds), create_message)


def build_info(frame=None):
    """Stamped by another clock than the frames."""
    frame = frame or render_scene()
    return build_camera_info(frame.camera, frame.depth.shape, build_header(2_000_000_000))


class ClientNode:
    """A node in `namespace`. `messages` holds the received messages of each output."""

    def __init__(self, namespace, context=None):
        self.node = rclpy.create_node("client", namespace=namespace, context=context)
        self.messages = defaultdict(list)
        self.statuses = []
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)
        self._publishers, self._subscriptions = {}, {}
        self._decreasing_stamps = itertools.count(1_000_000, -1)
        self._changed_settings = set()
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_report, 10)

    def _on_report(self, report):
        prefix = self.node.get_namespace()[1:] + "/"
        self.statuses += [status for status in report.status if status.name.startswith(prefix)]

    def has_failed(self):
        """Whether the node under test has exited."""

    def format_log(self):
        return str(self.statuses[-1:])

    def spin(self, duration_s, condition=lambda: False):
        deadline = time.monotonic() + duration_s
        while not (value := condition()) and time.monotonic() < deadline:
            assert not self.has_failed(), self.format_log()
            self._executor.spin_once(timeout_sec=0.02)
        return value

    def wait_until(self, condition, timeout_s=30, action=lambda: None):
        """The first true value of `condition`. `action` is repeated, in case of a late match."""
        deadline = time.monotonic() + timeout_s
        while time.monotonic() < deadline:
            action()
            if value := self.spin(0.5, condition):
                return value
        pytest.fail(f"timed out after {timeout_s} s\n{self.format_log()}")

    def get_publisher(self, topic, message_class, qos=100):
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(message_class, topic, qos)
        return self._publishers[topic]

    def destroy_publishers(self):
        while self._publishers:
            self.node.destroy_publisher(self._publishers.popitem()[1])

    def send(self, message, topic=DEPTH):
        self.get_publisher(topic, type(message)).publish(message)

    def subscribe(self, *names):
        for name in set(names) - self._subscriptions.keys():
            message_class, topic = get_message_class(OUTPUTS[name].type), f"mdl_segmentation/{name}"
            callback = self.messages[name].append
            self._subscriptions[name] = self.node.create_subscription(
                message_class, topic, callback, 100
            )

    def publish_and_wait(self, message, *names, topic=DEPTH, camera=True):
        """The named outputs for one frame. Stamps decrease, so each frame starts a new stream."""
        self.subscribe(*names)
        message, sent_stamps = copy.deepcopy(message), []

        def send():
            if camera:
                self.send(build_info() if camera is True else camera, INFO)
            sent_stamps.append(next(self._decreasing_stamps))
            message.header.stamp.sec = sent_stamps[-1]
            self.send(message, topic)

        def find_responses():
            for seconds in sent_stamps:
                matches = [self.index_by_stamp(name).get(seconds) for name in names]
                if all(matches):
                    return matches
            return None

        matches = self.wait_until(find_responses, action=send)
        return matches[0] if len(names) == 1 else matches

    def index_by_stamp(self, name):
        """The messages of an output, by the second of their stamp."""
        return {
            (item.markers[0] if name == "markers" else item).header.stamp.sec: item
            for item in self.messages[name]
        }

    def wait_for_status(self, text="", action=lambda: None):
        """The next status whose message holds `text`."""
        self.statuses.clear()
        matches = self.wait_until(
            lambda: [s for s in self.statuses if text in s.message], action=action
        )
        return matches[0]

    def wait_for_values(self, text="", action=lambda: None):
        return {item.key: item.value for item in self.wait_for_status(text, action).values}

    def call_service(self, service, name, **request):
        client = self.node.create_client(service, f"mdl_segmentation/{name}")
        self.wait_until(client.service_is_ready)
        futures = []
        responses = self.wait_until(
            lambda: [future.result() for future in futures if future.done()],
            action=lambda: futures.append(client.call_async(service.Request(**request))),
        )
        self.node.destroy_client(client)
        return responses[0]

    def set_parameters(self, **values):
        self._changed_settings |= values.keys()
        parameters = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        return self.call_service(
            SetParametersAtomically, "set_parameters_atomically", parameters=parameters
        ).result

    def restore(self):
        self.destroy_publishers()
        for received in self.messages.values():
            received.clear()
        while self._subscriptions:
            self.node.destroy_subscription(self._subscriptions.popitem()[1])
        if self._changed_settings:
            assert self.set_parameters(
                **{name: getattr(Config(), name) for name in self._changed_settings}
            ).successful
            self._changed_settings.clear()


class NodeHarness(ClientNode):
    def __init__(self, namespace, process, log):
        super().__init__(namespace)
        self.process, self._log = process, log

    @property
    def log(self):
        return self._log.read_text()

    def has_failed(self):
        return self.process.poll() is not None

    def format_log(self):
        return f"{super().format_log()}\n{self.log}"


@contextmanager
def run_node(*arguments, namespace=None, ready=READY, **options):
    namespace = namespace or next(_namespaces)
    rules = ["-r", f"__ns:=/{namespace}", "-r", f"depth:={DEPTH}"]
    with tempfile.TemporaryDirectory() as directory, Path(directory, "log").open("w") as log:
        with start_node_process(*arguments, *rules, stdout=log, stderr=log, **options) as process:
            harness = NodeHarness(namespace, process, Path(log.name))
            try:
                harness.wait_until(lambda: ready in harness.log, COMPILE_TIMEOUT_S)
                yield harness
            finally:
                harness.node.destroy_node()
        assert process.returncode == 0 and "Traceback" not in harness.log, harness.log
