"""The launch files under launch_testing: two cameras side by side, one of them the demo's."""

import unittest
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip(
    "launch_testing", reason="the launch files are tested by `colcon test` on a ROS install"
)

import launch_testing.actions
import launch_testing.asserts
import rclpy
from ament_index_python.packages import PackageNotFoundError, get_package_share_directory
from launch import LaunchDescription
from launch.actions import GroupAction, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource

from mdl_segmentation import Kind
from mdl_segmentation.io.messages.encode import read_table_message
from mdl_segmentation.io.messages.image import read_pixels
from test.ros.harness import COMPILE_TIMEOUT_S, ClientNode, build_image, build_info, segment_frame

try:
    SHARE = Path(get_package_share_directory("mdl_segmentation"))
except PackageNotFoundError:
    pytest.skip("the launch files need the package to be installed", allow_module_level=True)


def include_launch_file(name, **arguments):
    source = PythonLaunchDescriptionSource(str(SHARE / "launch" / name))
    arguments["rviz"] = "false"
    return GroupAction([IncludeLaunchDescription(source, launch_arguments=arguments.items())])


@pytest.mark.launch_test
def generate_test_description():
    settings = str(Path(__file__).with_name("near.yaml"))
    return LaunchDescription(
        [
            include_launch_file("demo.launch.py", namespace="front", scene="cylinder"),
            include_launch_file(
                "segmentation.launch.py", namespace="rear", camera="azure_kinect", settings=settings
            ),
            launch_testing.actions.ReadyToTest(),
        ]
    )


class TestTwoCameras(unittest.TestCase):
    def create_client(self, namespace):
        context = rclpy.Context()
        rclpy.init(context=context)
        self.addCleanup(context.try_shutdown)
        client = ClientNode(namespace, context)
        self.addCleanup(client.node.destroy_node)
        return client

    def test_the_demo_finds_its_cylinder(self):
        client = self.create_client("front")
        client.subscribe("parts")
        parts = read_table_message(
            client.wait_until(lambda: client.messages["parts"], COMPILE_TIMEOUT_S)[0]
        )
        pillar = max(parts[parts["kind"] == Kind.CYLINDER], key=lambda part: part["pixels"])
        assert pillar["radius"] == pytest.approx(0.15, rel=0.05)

    def test_the_demo_has_a_scan_from_its_own_tf(self):
        client = self.create_client("front")
        client.subscribe("scan")
        scan = client.wait_until(lambda: client.messages["scan"], COMPILE_TIMEOUT_S)[0]
        assert scan.header.frame_id == "rendered_world" and np.isfinite(scan.ranges).any()

    def test_the_preset_and_the_settings_file_reach_the_other_node(self):
        client = self.create_client("rear")
        client.wait_until(
            lambda: client.node.count_subscribers("/depth/image_raw"), COMPILE_TIMEOUT_S
        )
        client.wait_for_status("Segmenting", lambda: self.send_frame(client))
        labels = client.publish_and_wait(
            build_image(), "labels", topic="/depth/image_raw", camera=None
        )
        np.testing.assert_array_equal(read_pixels(labels), segment_frame(max_range=1.2).labels)
        assert client.wait_for_values()["camera"].endswith("K")  # the preset's `lens: raw`

    @staticmethod
    def send_frame(client):
        client.send(build_info(), "/depth/camera_info")
        # Later than the stamps of `publish_and_wait`, whose first frame then starts a new stream.
        client.send(build_image(seconds=2_000_000), "/depth/image_raw")


@launch_testing.post_shutdown_test()
class TestExit(unittest.TestCase):
    def test_every_process_exits_with_0(self, proc_info):
        assert len(proc_info.process_names()) == 3
        launch_testing.asserts.assertExitCodes(proc_info)
