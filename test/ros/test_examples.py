"""The example consumers, each in a process of its own behind the real node."""

import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from std_msgs.msg import String

from .harness import INFO, build_image, build_info, render_scene

EXAMPLES = Path(__file__).parents[2] / "examples"


@contextmanager
def run_example(name, harness):
    namespace = f"__ns:={harness.node.get_namespace()}"
    command = [sys.executable, EXAMPLES / name, "--ros-args", "-r", namespace]
    with subprocess.Popen(command) as process:
        try:
            yield
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def send_tabletop(harness, depth_factor=1):
    frame = render_scene("tabletop", (480, 640))
    harness.send(build_info(frame), INFO)
    harness.send(build_image(frame.depth * depth_factor))


def test_name_things_recognizes_the_catalogs_objects_and_no_others(start_node):
    harness, messages = start_node(), []
    harness.node.create_subscription(String, "things", messages.append, 1)
    with run_example("name_things.py", harness):
        harness.wait_until(lambda: messages, action=lambda: send_tabletop(harness))
    names = sorted(line.split(":")[0] for line in messages[0].data.splitlines())
    assert [name for name in names if name != "unknown"] == [
        "coffee tin",
        "grapefruit",
        "soup can",
        "tissue box",
    ]
    assert "unknown" in names


def test_collision_objects_adds_solids_and_their_table_and_removes_them(start_node):
    moveit = pytest.importorskip("moveit_msgs.msg", reason="moveit_msgs comes with MoveIt")
    harness, shapes = start_node(), {}
    frame = render_scene("tabletop", (480, 640))

    def update_shapes(message):
        shapes[message.id] = message
        if message.operation == message.REMOVE:
            del shapes[message.id]

    harness.node.create_subscription(moveit.CollisionObject, "collision_object", update_shapes, 100)
    with run_example("collision_objects.py", harness):
        harness.wait_until(
            lambda: len(shapes) > 5 and any(name.startswith("support") for name in shapes),
            action=lambda: send_tabletop(harness),
        )
        added = dict(shapes)
        harness.wait_until(lambda: not shapes, action=lambda: send_tabletop(harness, 0))

    def get_height(message):
        position = message.pose.position
        return frame.to_world([position.x, position.y, position.z])[2]

    (table,) = (message for name, message in added.items() if name.startswith("support"))
    assert get_height(table) == pytest.approx(-0.01, abs=0.005)
    spheres = [item for item in added.values() if item.primitives[0].type == 2]
    assert [(get_height(item), *item.primitives[0].dimensions) for item in spheres] == [
        pytest.approx((0.06, 0.06), abs=0.005)
    ]
