"""The environment of all tests."""

import os
import warnings
from pathlib import Path

import pytest

from mdl_segmentation.ros.environment import (
    get_private_domain_environment,
    get_transport_environment,
)

# Child processes run this checkout, and no test is visible to a robot on the same network.
_paths = [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, _paths))
os.environ.update(get_private_domain_environment(), ROS_PYTHON_CHECK_FIELDS="1")
os.environ.update(get_transport_environment())


@pytest.hookimpl(hookwrapper=True)
def pytest_pycollect_makemodule():
    """launch_testing imports each file in this hook, where one file's skip would skip them all."""
    outcome = yield
    if outcome.excinfo and isinstance(skip := outcome.excinfo[1], pytest.skip.Exception):
        warnings.warn(f"a file of tests is skipped: {skip}", stacklevel=1)
        outcome.force_result(None)


@pytest.fixture
def output_directory(tmp_path):
    return tmp_path / "out"
