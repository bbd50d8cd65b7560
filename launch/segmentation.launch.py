"""The node on a camera's topic or a bag, with RViz if there is a display.

ros2 launch mdl_segmentation segmentation.launch.py topic:=/camera/depth/image_raw
ros2 launch mdl_segmentation segmentation.launch.py camera:=realsense bag:=recording
"""

import os
import shutil
from pathlib import Path

import yaml
from ament_index_python.packages import get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueFunction,
    RegisterEventHandler,
)
from launch.event_handlers import OnProcessIO
from launch.events.process import ProcessIO
from launch_ros.actions import Node

from mdl_segmentation.config.schema import SETTINGS
from mdl_segmentation.ros.environment import READY, get_transport_environment

PACKAGE = "mdl_segmentation"
CONFIG = Path(get_package_share_directory(PACKAGE), "config")
CAMERAS = yaml.safe_load((CONFIG / "cameras.yaml").read_text())
BOOLEANS = ("true", "false", "True", "False")


def generate_launch_description() -> LaunchDescription:
    """An empty argument defers to the settings file or the preset."""
    display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    rviz = "true" if display and shutil.which("rviz2") else "false"
    return LaunchDescription(
        [
            _declare_argument(
                "topic", "The frames: an Image, compressedDepth or organized PointCloud2."
            ),
            _declare_argument("camera", "A driver's default topic and settings.", ("", *CAMERAS)),
            _declare_argument(
                "camera_info", "The CameraInfo topic, if it is not beside the frames."
            ),
            _declare_argument("mode", SETTINGS["mode"].effect, ("", *SETTINGS["mode"].choices)),
            _declare_argument("up_frame", SETTINGS["up_frame"].effect),
            _declare_argument("target_frame", SETTINGS["target_frame"].effect),
            _declare_argument("namespace", "Of the node and its outputs: one for each camera."),
            _declare_argument("settings", "A YAML file of settings."),
            _declare_argument(
                "use_sim_time", "Follow /clock. A bag or Gazebo implies it.", ("", *BOOLEANS)
            ),
            _declare_argument("bag", "A bag to replay once the node is ready."),
            _declare_argument("loop", "Replay the bag in a loop.", BOOLEANS, "false"),
            _declare_argument("rviz", "Open RViz.", BOOLEANS, rviz),
            _declare_argument(
                "fixed_frame", "RViz's fixed frame. By default it is that of the frames."
            ),
            OpaqueFunction(function=_create_actions),
        ]
    )


def _declare_argument(
    name: str, description: str, choices: tuple[str, ...] | None = None, default: str = ""
) -> Action:
    return DeclareLaunchArgument(
        name, default_value=default, description=description, choices=choices
    )


def _create_actions(context: LaunchContext) -> list[Action]:
    arguments = dict(context.launch_configurations)
    if arguments["bag"] or CAMERAS.get(arguments["camera"], {}).get("simulated"):
        arguments["use_sim_time"] = arguments["use_sim_time"] or "true"
    node = _create_node(arguments)
    actions = [_replay_when_ready(node, arguments), node] if arguments["bag"] else [node]
    return [*actions, _create_rviz(arguments)] if _is_true(arguments, "rviz") else actions


def _is_true(arguments: dict[str, str], name: str) -> bool:
    return arguments[name].lower() == "true"


def _get_existing_path(arguments: dict[str, str], name: str) -> str:
    """The path in the argument `name`. launch_ros would ignore a missing settings file."""
    path = Path(arguments[name]).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"{name}:={arguments[name]} does not exist")
    return str(path)


def _create_node(arguments: dict[str, str]) -> Node:
    preset = CAMERAS.get(arguments["camera"], {})
    topic = arguments["topic"] or preset.get("topic")
    # Whichever input the settings name, the node takes the message type from the publisher.
    remappings = [(name, topic) for name in SETTINGS["input"].choices if topic]
    if arguments["camera_info"]:
        remappings.append(("camera_info", arguments["camera_info"]))
    overrides: dict[str, object] = {
        name: arguments[name] for name in ("mode", "up_frame", "target_frame") if arguments[name]
    }
    if arguments["use_sim_time"]:
        overrides["use_sim_time"] = _is_true(arguments, "use_sim_time")
    # As a rule for all nodes, a preset has lower precedence than any settings file.
    rules = [f"{name}:={value}" for name, value in preset.get("settings", {}).items()]
    files = [_get_existing_path(arguments, "settings")] if arguments["settings"] else []
    return Node(
        package=PACKAGE,
        executable="segmentation_node",
        name=PACKAGE,
        namespace=arguments["namespace"],
        ros_arguments=[token for rule in rules for token in ("-p", rule)],
        parameters=[*files, overrides] if overrides else files,
        remappings=remappings,
        additional_env=get_transport_environment(),
        output="screen",
    )


def _replay_when_ready(node: Node, arguments: dict[str, str]) -> Action:
    loop = ["--loop"] if _is_true(arguments, "loop") else []
    command = [
        "ros2",
        "bag",
        "play",
        _get_existing_path(arguments, "bag"),
        "--delay",
        "1",
        *loop,
        "--clock",
    ]
    pending_players = [
        ExecuteProcess(cmd=command, additional_env=get_transport_environment(), output="screen")
    ]

    def on_output(event: ProcessIO) -> Action | None:
        return pending_players.pop() if pending_players and READY.encode() in event.text else None

    return RegisterEventHandler(
        OnProcessIO(target_action=node, on_stdout=on_output, on_stderr=on_output)
    )


def _create_rviz(arguments: dict[str, str]) -> Node:
    frame = ["--fixed-frame", arguments["fixed_frame"]] if arguments["fixed_frame"] else []
    return Node(
        package=PACKAGE,
        executable="viewer",
        namespace=arguments["namespace"],
        arguments=["--display-config", str(CONFIG / "segmentation.rviz"), *frame],
        parameters=[{"use_sim_time": _is_true(arguments, "use_sim_time")}],
        additional_env=get_transport_environment(),
        output="screen",
    )
