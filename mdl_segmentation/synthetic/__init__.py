"""Rendered scenes with ground truth, for the demo, the tests and the benchmarks.

frame = render("tabletop")                              # or any `World`
frame = render(scenes.wall(4.0), sensor=STEREO, shape=(240, 424))
segmenter.segment(frame.depth, frame.camera, up=frame.up)
"""

from . import scenes, solids
from .renderer import Frame, default_camera, render, stream
from .scenes import SCENES
from .sensor import IDEAL, STEREO, Sensor
from .world import World

__all__ = [
    "IDEAL",
    "SCENES",
    "STEREO",
    "Frame",
    "Sensor",
    "World",
    "default_camera",
    "render",
    "scenes",
    "solids",
    "stream",
]
