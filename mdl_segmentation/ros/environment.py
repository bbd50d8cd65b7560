"""Environment variables and constants for programs that start the node. Imports no ROS."""

from __future__ import annotations

import os
from pathlib import Path

READY = "Ready: reading"  # the node logs this once it has subscribed
# The rendered camera's TF frames. The names are unusual, since a robot may share the network.
WORLD_FRAME_ID, CAMERA_FRAME_ID = "rendered_world", "rendered_optical_frame"
PROFILE = Path(__file__).with_name("fastdds.xml")
SUBNET_PROFILE = PROFILE.with_name("fastdds_subnet.xml")  # faster, but needs built-in transports

# Fast DDS 3 came with Kilted. It renamed the variable, and ROS now warns of the old name.
_FAST_DDS_2_VARIABLE, _FAST_DDS_3_VARIABLE = (
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
)
_PROFILE_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")


def get_transport_environment() -> dict[str, str]:
    """The variable that selects our Fast DDS profile; none if the user has configured it."""
    variables = (_FAST_DDS_2_VARIABLE, _FAST_DDS_3_VARIABLE, "FASTDDS_BUILTIN_TRANSPORTS")
    if any(map(os.environ.get, variables)) or any(Path(name).exists() for name in _PROFILE_FILES):
        return {}
    has_fast_dds_2 = os.environ.get("ROS_DISTRO") in ("humble", "jazzy")
    profile = SUBNET_PROFILE if _has_builtin_transports() else PROFILE
    return {_FAST_DDS_2_VARIABLE if has_fast_dds_2 else _FAST_DDS_3_VARIABLE: str(profile)}


def _has_builtin_transports() -> bool:
    """Whether ROS leaves Fast DDS its own transports. To stay on localhost, it replaces them."""
    discovery_range = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") or "SUBNET"
    is_localhost_only = os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    return not is_localhost_only and discovery_range in ("SUBNET", "SYSTEM_DEFAULT", "OFF")


def get_private_domain_environment() -> dict[str, str]:
    """The variables that isolate this process and its children from any robot on the network."""
    is_humble = os.environ.get("ROS_DISTRO") == "humble"
    return {
        # Domains 215 to 232 have ports above Linux's ephemeral range, and few people use them.
        "ROS_DOMAIN_ID": str(215 + os.getpid() % 18),
        "ROS_DISCOVERY_SERVER": "",
        "ROS_STATIC_PEERS": "",
        **({"ROS_LOCALHOST_ONLY": "1"} if is_humble else {}),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        # rmw_zenoh discovers nothing without a router, unless its peers scout by multicast.
        "ZENOH_ROUTER_CHECK_ATTEMPTS": "-1",
        "ZENOH_CONFIG_OVERRIDE": "scouting/multicast/enabled=true",
    }
