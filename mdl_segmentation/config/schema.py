"""`Config`: all settings of the library, the node and the commands in one validated record."""

from __future__ import annotations

from dataclasses import dataclass, fields
from os import PathLike

from .description import DescriptionSettings
from .fields import Setting
from .frames import FrameSettings
from .navigation import NavigationSettings
from .node import NodeSettings
from .scene import SceneSettings
from .silhouette import SilhouetteSettings


@dataclass(frozen=True, kw_only=True)
class Config(
    NodeSettings,
    NavigationSettings,
    SceneSettings,
    SilhouetteSettings,
    DescriptionSettings,
    FrameSettings,
):
    """Settings by keyword; docs/settings.md lists them. An invalid value raises a ValueError."""

    def __post_init__(self) -> None:
        for name, declaration in SETTINGS.items():
            object.__setattr__(self, name, declaration.validate(name, getattr(self, name)))
        if self.min_range >= self.max_range:
            raise ValueError(
                f"min_range ({self.min_range:g}) must be below max_range ({self.max_range:g})"
            )
        if self.min_obstacle_height >= self.max_obstacle_height:
            raise ValueError(
                f"min_obstacle_height ({self.min_obstacle_height:g}) must be below "
                f"max_obstacle_height ({self.max_obstacle_height:g})"
            )
        if any(self.intrinsics) and min(self.intrinsics[:2]) <= 0:
            raise ValueError(f"intrinsics must have fx and fy above 0, not {self.intrinsics}")

    @classmethod
    def from_yaml(cls, path: str | PathLike[str]) -> Config:
        """Read a ROS parameter file, or a file of plain `name: value` lines."""
        from .parameter_file import ParameterFile  # PyYAML is slow to import

        return cls(**ParameterFile(path, SETTINGS).get_settings())


SETTINGS: dict[str, Setting] = {item.name: item.metadata["setting"] for item in fields(Config)}
