"""The package's pip requirements, and the hint for one that is missing. setup.py reads them too."""

from __future__ import annotations

import shlex
import sys
from importlib.metadata import distributions

# The upper bound is the newest release tested: numeric/jit/ and simd.py use Numba's private API.
NUMBA = "numba>=0.55,<0.69"
REQUIRED = [NUMBA, "numpy>=1.21", "opencv-python-headless>=4.5", "pillow", "pyyaml", "scipy>=1.8"]
BAG = ["rosbags>=0.11.11,<0.12", "tqdm"]
DASK = [*BAG, "dask[distributed]"]

# rosdep cannot install these on every distro.
_REQUIREMENTS_BY_MODULE = {
    # Importing Numba fails beside an older coverage, such as Ubuntu 24.04's 7.4.4.
    "numba": [NUMBA, "coverage>=7.6.1"],
    "rosbags": BAG,
    "tqdm": BAG,
    "dask": DASK,
    "distributed": DASK,
}


def get_install_hint(module_name: str) -> str:
    """Return one line that says how to install the top-level module `module_name`."""
    if module_name == "rclpy":
        return "source a ROS 2 install, or run in this project's directory: pip install '.[ros]'"
    if module_name not in _REQUIREMENTS_BY_MODULE:
        return (
            "in a ROS workspace, run: rosdep install --from-paths src --ignore-src; "
            "without ROS, run in this project's directory: pip install ."
        )
    command = [sys.executable, "-m", "pip", "install"]
    if sys.prefix == sys.base_prefix:
        # The variable, unlike the flag, is also accepted by Ubuntu 22.04's pip.
        command = ["PIP_BREAK_SYSTEM_PACKAGES=1", *command, "--user"]
    # Without this pin, pip may replace the NumPy that cv_bridge and OpenCV were built against.
    numpy_pin = [f"numpy=={numpy.version}" for numpy in distributions(name="numpy")][:1]
    return f"run: {shlex.join([*command, *_REQUIREMENTS_BY_MODULE[module_name], *numpy_pin])}"
