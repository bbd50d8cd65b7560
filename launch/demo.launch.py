"""The node on a rendered camera. The arguments of segmentation.launch.py work here too.

ros2 launch mdl_segmentation demo.launch.py scene:=office
"""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from mdl_segmentation.io.messages.types import TF_MESSAGE
from mdl_segmentation.ros.environment import WORLD_FRAME_ID
from mdl_segmentation.ros.message_factory import has_message_type
from mdl_segmentation.synthetic import SCENES


def generate_launch_description() -> LaunchDescription:
    """The camera and the node share a namespace."""
    launch_path = Path(__file__).with_name("segmentation.launch.py")
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "scene",
                default_value="tabletop",
                description="The rendered scene.",
                choices=list(SCENES),
            ),
            DeclareLaunchArgument(
                "topic",
                default_value="rendered/depth/image_raw",
                description="The rendered depth, or rendered/image for its shaded image.",
            ),
            DeclareLaunchArgument(
                "up_frame",
                default_value=WORLD_FRAME_ID if has_message_type(TF_MESSAGE) else "",
                description="The rendered world's frame, which gives ground, obstacles and a scan.",
            ),
            IncludeLaunchDescription(PythonLaunchDescriptionSource(str(launch_path))),
            Node(
                package="mdl_segmentation",
                executable="rendered_camera",
                namespace=LaunchConfiguration("namespace"),
                arguments=["--scene", LaunchConfiguration("scene")],
                output="screen",
            ),
        ]
    )
