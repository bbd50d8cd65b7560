"""How the programs start and end."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from mdl_segmentation.requirements import get_install_hint
from mdl_segmentation.ros.environment import PROFILE, READY, get_transport_environment

from .harness import COMPILE_TIMEOUT_S, build_image


def run_python(*arguments, **options):
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=COMPILE_TIMEOUT_S, **options
    )


def test_the_node_reports_compiling_and_subscribes_afterwards(start_node, tmp_path):
    harness = start_node(ready="Compiling", env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)})
    harness.wait_for_status("Compiling kernels")
    assert not harness.node.count_subscribers("camera/depth") and READY not in harness.log
    harness.process.send_signal(signal.SIGINT)
    assert harness.process.wait(30) == 0 and READY not in harness.log


def test_signals_from_both_the_terminal_and_launch_end_a_busy_node_cleanly(start_node):
    harness = start_node()
    harness.publish_and_wait(build_image(), "labels", "markers")
    for number in (signal.SIGINT, signal.SIGINT, signal.SIGTERM):
        harness.send(build_image())
        harness.process.send_signal(number)
    assert harness.process.wait(30) == 0


def test_without_numba_the_node_stops_with_the_command_that_installs_it():
    hidden = "import sys; sys.modules['numba'] = None"
    process = run_python(
        "-c", f"{hidden}; from mdl_segmentation.ros.main import main; sys.exit(main([]))"
    )
    (line,) = process.stderr.splitlines()
    assert process.returncode == 1
    assert "numba cannot be imported" in line and line.endswith(get_install_hint("numba"))


def test_the_demo_saves_an_overview_and_prints_the_parts(tmp_path):
    process = run_python("-m", "mdl_segmentation", "demo", "--size", "320x240", cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    assert "plane" in process.stdout and "cylinder" in process.stdout
    overview = cv2.imread(str(tmp_path / "out/demo.png"))
    assert overview.shape[1] > 3 * 320
    assert len(np.unique(overview[100:, 330:640].reshape(-1, 3), axis=0)) > 8


# OFF has the transports of SUBNET.
@pytest.mark.parametrize("discovery_range", ["OFF", "LOCALHOST"])
def test_the_node_has_a_large_shared_memory_segment_whatever_the_discovery_range(
    start_node, discovery_range
):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("FAST")}
    harness = start_node(env=environment | {"ROS_AUTOMATIC_DISCOVERY_RANGE": discovery_range})
    maps = Path(f"/proc/{harness.process.pid}/maps").read_text()
    segments = re.findall(r"/dev/shm/fast\w+_[0-9a-f]{16}$", maps, re.M)
    assert max(Path(segment).stat().st_size for segment in segments) >= 2**25


@pytest.mark.parametrize(
    "variable", ["FASTDDS_DEFAULT_PROFILES_FILE", "FASTDDS_BUILTIN_TRANSPORTS"]
)
def test_the_users_fast_dds_configuration_takes_precedence(monkeypatch, variable):
    for name in [name for name in os.environ if name.startswith(("FASTDDS", "FASTRTPS"))]:
        monkeypatch.delenv(name)
    assert set(get_transport_environment().values()) == {str(PROFILE)}
    monkeypatch.setenv(variable, "custom")
    assert get_transport_environment() == {}
