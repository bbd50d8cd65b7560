"""Settings for grouping parts into objects."""

from dataclasses import dataclass

from .fields import setting


@dataclass(frozen=True, kw_only=True)
class SceneSettings:
    """Objects"""

    fixed_size: float = setting(
        1.1,
        "A flat surface longer than this is background, unless it stands upright like a person.",
        unit="m",
        low=0.01,
        high=1e4,
    )
