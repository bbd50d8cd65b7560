"""Masks with known shapes."""

import numpy as np

from mdl_segmentation.synthetic.figures import PlanarShape

SHAPE = (240, 320)


def draw_shape(family, x, y, degrees, half_length, half_width, shape=SHAPE):
    return PlanarShape(
        family, np.array([x, y]), np.radians(degrees), half_length, half_width
    ).rasterize(shape)


def draw_lollipop():
    """A disk, a bar attached to it, and a thinner bar attached to that."""
    disk, bar = draw_shape("ellipse", 80, 120, 0, 50, 50), draw_shape("box", 200, 120, 0, 80, 14)
    return disk | bar | draw_shape("box", 230, 85, 90, 28, 6)
