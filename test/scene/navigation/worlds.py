"""Worlds for a robot that looks along +y, and assertions on its ground and obstacles."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mdl_segmentation import Config, Segmenter
from mdl_segmentation.synthetic import STEREO, Sensor, World, render
from mdl_segmentation.synthetic.solids import box, plane

FLOOR = plane((0, 0, 0), (0, 0, 1))
KINECT = Sensor()
for_each_sensor = pytest.mark.parametrize("sensor", [KINECT, STEREO], ids=["kinect", "stereo"])


def make_platform(start, stop, height=0.0, left=-10.0, right=10.0):
    """A block from y = `start` to `stop` whose top is at `height`."""
    return box(
        ((left + right) / 2, (start + stop) / 2, height - 3), (right - left, stop - start, 3)
    )


def make_ramp(start, length, slope_degrees, width=20.0):
    """A block whose top rises from z = 0 at y = `start`, over the horizontal `length`."""
    slope = math.radians(slope_degrees)
    axes = Rotation.from_euler("x", slope).as_matrix()
    top_center = np.array([0, start + length / 2, length / 2 * math.tan(slope)])
    block = box((0, 0, 0), (width, length / math.cos(slope), 1))
    return replace(block, center=top_center - axes[:, 2] / 2, axes=axes)


def make_wall(distance):
    return plane((0, distance, 0), (0, -1, 0))


def render_view(fixed, things=(), height=0.6, pitch=25.0, position=(0.0, 0.0), **options):
    """Render from `height` above z = 0, pitched down by `pitch` degrees."""
    eye = np.array([*position, height])
    direction = 0, math.cos(math.radians(pitch)), -math.sin(math.radians(pitch))
    return render(World(fixed, things, eye, eye + direction), **options)


def segment_frame(frame, **settings):
    return Segmenter(Config(**settings)).segment(frame.depth, frame.camera, up=frame.up)


def get_true_points(frame):
    """Return the world x, y and z images of the surfaces; NaN where the sensor gave no depth."""
    depth = np.where(frame.depth > 0, frame.true_depth, np.nan)
    return np.moveaxis(frame.to_world(frame.camera.rays(depth.shape) * depth[..., None]), -1, 0)


def get_solid_mask(frame, index, max_depth=4.0):
    """Return the valid pixels of `[*fixed, *things][index]`, without flying pixels."""
    is_solid = (frame.surfaces["solid"][frame.labels] == index) & (frame.labels > 0)
    return is_solid & (frame.depth > 0) & (frame.true_depth < max_depth) & ~frame.flying


def assert_drivable(result, mask):
    assert result.ground[mask].mean() > 0.97
    assert result.obstacles[mask].mean() < 0.005


def assert_obstacle(result, mask, min_fraction=0.97):
    assert result.obstacles[mask].mean() > min_fraction
    assert not (result.ground & result.obstacles).any()


def assert_edge_marked(frame, result, edge, half_width=0.3):
    """Assert that drop edges lie in every 5 cm cell along the line y = `edge`."""
    x, y, _ = frame.to_world(result.points[result.drop_edges]).T
    is_near = (np.abs(y - edge) < 0.12) & (np.abs(x) < half_width)
    assert len(np.unique(np.floor(x[is_near] / 0.05))) == round(2 * half_width / 0.05)
    assert result.obstacles[result.drop_edges].all()
    assert not result.ground[result.drop_edges].any()
