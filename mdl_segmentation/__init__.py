"""Describe a depth frame, an image or a silhouette by the parts that take the fewest bits."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .camera import Camera
    from .config.schema import Config
    from .core.overlap import Overlap
    from .core.parts import Kind
    from .result import Result
    from .scene.tables import Join, Solid
    from .segmenter import Segmenter
    from .silhouette.shapes import Shape
    from .silhouette.thresholds import Thresholder

__all__ = [
    "Camera",
    "Config",
    "Join",
    "Kind",
    "Overlap",
    "Result",
    "Segmenter",
    "Shape",
    "Solid",
    "Thresholder",
]

_MODULE_BY_NAME = {
    "Camera": ".camera",
    "Config": ".config.schema",
    "Join": ".scene.tables",
    "Kind": ".core.parts",
    "Overlap": ".core.overlap",
    "Result": ".result",
    "Segmenter": ".segmenter",
    "Shape": ".silhouette.shapes",
    "Solid": ".scene.tables",
    "Thresholder": ".silhouette.thresholds",
}


def __getattr__(name: str) -> Any:
    # NumPy and Numba are imported on first use, so that `--help` does not wait for them, and the
    # node can limit their thread counts or report that Numba is missing.
    if name in _MODULE_BY_NAME:
        return getattr(import_module(_MODULE_BY_NAME[name], __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
