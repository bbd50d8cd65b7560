"""Builds the package for colcon and for pip. package.xml holds the name, version and maintainer."""

import runpy
import sys
from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

MANIFEST = ElementTree.parse("package.xml")
NAME = MANIFEST.findtext("name")
REQUIREMENTS = runpy.run_path(f"{NAME}/requirements.py")
# colcon and Debian packaging run these commands; pip builds a wheel. rosdep has then installed the
# dependencies of package.xml, and apt's OpenCV has no pip metadata. The scripts that these commands
# generate would enforce `install_requires` as soon as Numba imports pkg_resources, and fail.
IS_ROS_BUILD = not {"install", "develop"}.isdisjoint(sys.argv)

setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license=MANIFEST.findtext("license"),
    maintainer=MANIFEST.findtext("maintainer"),
    maintainer_email=MANIFEST.find("maintainer").get("email"),
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["ros/*.xml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", sorted(map(str, Path("launch").glob("*.launch.py")))),
        (f"share/{NAME}/config", sorted(map(str, Path("config").glob("*.*")))),
        (f"share/{NAME}/config", sorted(map(str, Path(NAME, "ros").glob("*.xml")))),
    ],
    python_requires=">=3.10",
    install_requires=[] if IS_ROS_BUILD else REQUIREMENTS["REQUIRED"],
    extras_require={
        # A third party's wheels, for machines without ROS. Only Kilted's exist for Python 3.14.
        "ros": [
            "ros-rclpy[fastrtps]==9.1.2",
            "ros-diagnostic-msgs==5.5.1",
            "ros-sensor-msgs==5.5.1",
            "ros-visualization-msgs==5.5.1",
        ],
        "bag": REQUIREMENTS["BAG"],
        "dask": REQUIREMENTS["DASK"],
        "dev": ["hypothesis", "mcap", "mypy", "pytest", "ruff", "types-PyYAML"],
        "test": ["pytest"],  # tells colcon which runner to use
    },
    entry_points={
        "console_scripts": [
            f"mdl-segment = {NAME}.__main__:main",
            f"segmentation_node = {NAME}.ros.main:main",
            f"rendered_camera = {NAME}.ros.tools.rendered_camera:main",
            f"viewer = {NAME}.ros.tools.viewer:main",
        ]
    },
)
