"""The input frames of the benchmarks: rendered with the stereo sensor, or read from files."""

from __future__ import annotations

import json
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mdl_segmentation import Camera
from mdl_segmentation.synthetic import STEREO, render, stream

DIRECTORY_FORMAT = (
    'PNGs and a set.json: {"frames": {NAME: {"fx", "fy", "cx", "cy", "depth_scale"}}}'
)


class DepthFrame(NamedTuple):
    """The arguments of `Segmenter.segment`."""

    depth: np.ndarray  # (rows, columns) uint16
    camera: Camera
    depth_scale: float = 0.001  # meters per unit


def render_frame(scene: str, shape: tuple[int, int] = (480, 640)) -> DepthFrame:
    """Render a named scene with the stereo sensor."""
    frame = render(scene, shape=shape, sensor=STEREO)
    return DepthFrame(frame.depth, frame.camera)


def render_stream(scene: str, count: int) -> list[DepthFrame]:
    """Render `count` frames of a named scene from a moving stereo camera."""
    return [DepthFrame(frame.depth, frame.camera) for frame in stream(scene, count, sensor=STEREO)]


def read_frames(directory: Path) -> list[DepthFrame]:
    """Read the 16-bit PNGs that the directory's set.json lists, in its order."""
    frames = []
    for name, entry in json.loads((directory / "set.json").read_text())["frames"].items():
        depth = cv2.imdecode(np.fromfile(directory / f"{name}.png", np.uint8), cv2.IMREAD_UNCHANGED)
        camera = Camera(entry["fx"], entry["fy"], entry["cx"], entry["cy"])
        frames.append(DepthFrame(depth, camera, entry["depth_scale"]))
    return frames
