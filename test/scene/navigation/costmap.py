"""A model of nav2_costmap_2d's ObstacleLayer, configured by the shipped parameter file.

It follows ObservationBuffer::bufferCloud, ObstacleLayer::updateBounds and raytraceLine, with their
default values. It has no footprint clearing, and its map has no bounds.
"""

import math
from pathlib import Path

import numpy as np
import yaml

RESOLUTION = 0.05
_MAP_ORIGIN = -50.0
_LAYER_DEFAULTS = {"min_obstacle_height": 0.0, "max_obstacle_height": 2.0}
_SOURCE_DEFAULTS = {
    "min_obstacle_height": 0.0,
    "max_obstacle_height": 0.0,
    "marking": True,
    "clearing": False,
    "obstacle_max_range": 2.5,
    "obstacle_min_range": 0.0,
    "raytrace_max_range": 3.0,
    "raytrace_min_range": 0.0,
}
_CLOUD_BY_TOPIC = {
    "/mdl_segmentation/obstacles": "obstacle_points",
    "/mdl_segmentation/clearing": "clearing_points",
}


def read_layer_parameters():
    path = Path(__file__).parents[3] / "config" / "nav2_costmap.yaml"
    parameters = yaml.safe_load(path.read_text())["local_costmap"]["local_costmap"]
    return parameters["ros__parameters"]["depth_layer"]


def _convert_to_cells(points):
    return ((points[..., :2] - _MAP_ORIGIN) / RESOLUTION).astype(int)


def _filter_heights(points, limits):
    heights = points[:, 2]
    return points[
        (heights >= limits["min_obstacle_height"]) & (heights <= limits["max_obstacle_height"])
    ]


def _trace_line(start, end, min_length, max_length):
    """Return the cells of a Bresenham line."""
    length = math.dist(start, end)
    if length < min_length or not length:
        return []
    first = (start + (end - start) / length * min_length).astype(int)
    delta = end - first
    step_count = max(np.abs(delta).max(), 1)
    steps = np.arange(int(min(1, max_length / length) * np.abs(delta).max()) + 1)[:, None]
    offsets = np.sign(delta) * ((step_count // 2 + steps * np.abs(delta)) // step_count)
    return map(tuple, (first + offsets).tolist())


class ObstacleLayer:
    def __init__(self, parameters=None):
        self._layer = {**_LAYER_DEFAULTS, **(parameters or read_layer_parameters())}
        names = self._layer["observation_sources"].split()
        self._sources = [{**_SOURCE_DEFAULTS, **self._layer[name]} for name in names]
        self._marked_cells = set()

    def update(self, navigation, camera_pose):
        """Clear and then mark, with the clouds of one frame."""
        origin = camera_pose[:3, 3]
        for action, apply in (("clearing", self._clear), ("marking", self._mark)):
            for source in (item for item in self._sources if item[action]):
                cloud = getattr(navigation, _CLOUD_BY_TOPIC[source["topic"]])
                points = _filter_heights(cloud @ camera_pose[:3, :3].T + origin, source)
                apply(points, origin, source)

    def get_marks(self):
        """Return the x and y of the centers of the marked cells."""
        return (
            (np.reshape(sorted(self._marked_cells), (-1, 2)) + 0.5) * RESOLUTION + _MAP_ORIGIN
        ).T

    def _clear(self, points, origin, source):
        lengths = [
            math.ceil(source[f"raytrace_{end}_range"] / RESOLUTION) for end in ("min", "max")
        ]
        for end in _convert_to_cells(points):
            self._marked_cells -= set(_trace_line(_convert_to_cells(origin), end, *lengths))

    def _mark(self, points, origin, source):
        points = _filter_heights(points, self._layer)
        ranges = np.linalg.norm((points - origin)[:, :2], axis=1)
        is_in_range = (ranges >= source["obstacle_min_range"]) & (
            ranges <= source["obstacle_max_range"]
        )
        self._marked_cells |= set(map(tuple, _convert_to_cells(points[is_in_range]).tolist()))
