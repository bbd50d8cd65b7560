"""Segment rendered scenes, and query the results by ground truth."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from mdl_segmentation import Config, Kind, Segmenter
from mdl_segmentation.synthetic import World, render, scenes
from mdl_segmentation.synthetic.solids import box, cone, cylinder, make_yaw_rotation


def render_and_segment(scene, config=None, with_up=False, **options):
    frame = render(scene, **options)
    up = frame.up if with_up else None
    return frame, Segmenter(config or Config()).segment(frame.depth, frame.camera, up=up)


def create_floor_world(*solids, eye=(0, -0.8, 0.6)):
    return World([scenes.FLOOR], solids, eye, (0, 0, 0.08))


def get_majority_label(image, mask):
    return np.bincount(image[mask]).argmax()


def get_solid_mask(frame, index):
    """The measured pixels of a solid, counted through `world.fixed` and then `world.things`."""
    return (frame.surfaces["solid"][frame.labels] == index) & (frame.depth > 0)


def get_top_mask(frame, index):
    """The pixels of the last surface of a solid, which is the top of a box."""
    return frame.labels == np.flatnonzero(frame.surfaces["solid"] == index)[-1]


def get_row(table, label):
    (row,) = table[table["id"] == label]
    return row


def get_object_row(frame, result, index):
    """The object table's row for `frame.world.things[index]`."""
    return get_row(
        result.object_table, get_majority_label(result.objects, frame.objects == index + 1)
    )


def get_sides(row):
    """The three sides of an object table row, in ascending order."""
    return np.sort(row[["length", "width", "height"]].tolist())


def get_world_axes(frame, row):
    """The axes of an object table row in the world frame, as columns."""
    rotation = Rotation.from_quat(row[["qx", "qy", "qz", "qw"]].tolist())
    return frame.world.pose[:3, :3] @ rotation.as_matrix()


def create_overhead_world(solids, height, background=(scenes.FLOOR,)):
    return World(background, solids, (0, 0, height), (0, 0, 0))


def create_bottle(length, width, height, yaw):
    """A body and a shoulder with an elliptical section, and a round neck."""
    body_top, shoulder_top, radius = 0.68 * height, 0.86 * height, 0.25 * width
    body = cylinder((0, 0, 0), length / 2, body_top)
    shoulder = cone((0, 0, body_top), length / 2, radius, shoulder_top - body_top)
    scale, solids = np.array([1, (length / width) ** 2, 1]), []
    for solid in (body, shoulder):
        wall = next(surface for surface in solid.surfaces if surface.kind != Kind.PLANE)
        wall = replace(wall, quadratic=scale * wall.quadratic)
        solids.append(replace(solid, surfaces=(wall,), axes=make_yaw_rotation(yaw)))
    return *solids, cylinder((0, 0, body_top), radius, height - body_top)


def create_chair():
    """Four legs, a seat and a backrest, facing -y."""
    legs = [box((x, y, 0), (0.04, 0.04, 0.42)) for x in (-0.2, 0.2) for y in (-0.2, 0.2)]
    return *legs, box((0, 0, 0.42), (0.44, 0.44, 0.05)), box((0, 0.2, 0.47), (0.44, 0.04, 0.45))
