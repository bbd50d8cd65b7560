"""Settings for ground, obstacles and drops."""

from dataclasses import dataclass

from .fields import setting


@dataclass(frozen=True, kw_only=True)
class NavigationSettings:
    """Ground, obstacles and drops"""

    up: tuple[float, ...] = setting(
        (0.0, 0.0, 0.0), "The direction against gravity, in the optical frame. Zeros mean unknown."
    )
    camera_height: float = setting(
        0.0,
        "The camera's height above the ground beneath it. 0 takes it from TF and the near floor.",
        unit="m",
        low=0.0,
        high=1e4,
    )
    max_ground_slope: float = setting(
        12.0, "Steeper surfaces are never ground.", unit="degrees", low=0.0, high=60.0
    )
    max_step_height: float = setting(
        0.02,
        "The highest step, up or down, that the robot can cross. A deeper one is a drop.",
        unit="m",
        low=0.001,
        high=10.0,
    )
    min_obstacle_height: float = setting(
        0.02,
        "Points that are lower above the ground nearby are not obstacles.",
        unit="m",
        low=0.001,
        high=1e4,
    )
    max_obstacle_height: float = setting(
        2.0,
        "Points that are higher above the ground nearby are not obstacles.",
        unit="m",
        low=0.001,
        high=1e4,
    )
    voxel_size: float = setting(
        0.05,
        "The ground and obstacle clouds keep one point per voxel of this size. 0 keeps all.",
        unit="m",
        low=0.0,
        high=10.0,
    )
    clearing_min_range: float = setting(
        1.0,
        "The costmap's `raytrace_min_range`. A bearing is cleared only if its floor is in view "
        "from this range on.",
        unit="m",
        low=0.0,
        high=1e4,
    )
    self_filter_boxes: tuple[float, ...] = setting(
        (),
        "The robot's body, which is removed from every output: x, y, z of one corner and of the "
        "opposite corner of each box, in `up_frame`.",
        unit="m",
        group_size=6,
    )
