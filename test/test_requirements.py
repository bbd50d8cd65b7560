"""The install hints, and their agreement with docs/install.md."""

import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

from mdl_segmentation.requirements import get_install_hint

INSTALL_PAGE = (Path(__file__).parents[1] / "docs/install.md").read_text()


@pytest.mark.parametrize("module_name", ["numba", "rosbags", "tqdm"])
def test_the_hint_for_a_system_python_is_the_documented_command(module_name, monkeypatch):
    monkeypatch.setattr(sys, "prefix", sys.base_prefix)
    monkeypatch.setattr(sys, "executable", "python3")
    command, numpy_pin = get_install_hint(module_name).removeprefix("run: ").rsplit(" ", 1)
    assert command in INSTALL_PAGE
    assert numpy_pin == f"numpy=={np.__version__}"


def test_the_hint_for_a_virtual_environment_installs_into_it(monkeypatch):
    monkeypatch.setattr(sys, "prefix", "/my robot/venv")
    monkeypatch.setattr(sys, "executable", "/my robot/venv/bin/python")
    arguments = shlex.split(get_install_hint("distributed").removeprefix("run: "))
    assert arguments[:4] == ["/my robot/venv/bin/python", "-m", "pip", "install"]
    assert "--user" not in arguments
    assert "dask[distributed]" in arguments


@pytest.mark.parametrize(
    ("module_name", "expected"), [("rclpy", "source a ROS"), ("cv2", "rosdep")]
)
def test_the_hint_for_a_system_package_names_the_ros_install_first(module_name, expected):
    hint = get_install_hint(module_name)
    assert hint.index(expected) < hint.index("pip")
