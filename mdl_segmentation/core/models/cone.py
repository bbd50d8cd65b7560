"""The cone: a cylinder whose radius changes linearly along the axis.

Second derivatives at one point do not show a taper, so its fit starts from the cylinder's.
"""

from __future__ import annotations

from typing import Any

from ...numeric.jit import inline

PARAMETER_COUNT = 6
_MIN_TAPER = 0.03  # a sensor's low-frequency error tapers a cylinder by up to this


@inline
def is_tapered(surface: Any) -> bool:
    """Whether the taper is large enough to tell the surface from a cylinder."""
    return abs(surface.taper) > _MIN_TAPER
