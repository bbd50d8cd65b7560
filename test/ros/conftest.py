from contextlib import ExitStack

import pytest

from mdl_segmentation.__main__ import main

rclpy = pytest.importorskip("rclpy", reason="the node's tests need ROS 2, or the `ros` extra")


@pytest.fixture(scope="session")
def ros():
    assert main(["compile"]) == 0  # so that no test has to allow for the compiler
    rclpy.init()
    yield
    rclpy.try_shutdown()


def _generate_starter():
    from .harness import run_node

    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(run_node(*arguments, **options))


@pytest.fixture
def start_node(ros):
    """start_node(*ros_arguments) gives a `NodeHarness`. The node must exit with 0."""
    yield from _generate_starter()


@pytest.fixture(scope="session")
def _shared_harness(ros):
    for start_node in _generate_starter():
        yield start_node()


@pytest.fixture
def harness(_shared_harness):
    """A node that tests share, since one takes seconds to start. It has its default settings."""
    yield _shared_harness
    _shared_harness.restore()
