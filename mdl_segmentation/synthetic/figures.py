"""Random silhouettes of ellipses, boxes and tapers, with their true parts."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

_MIN_VISIBLE_FRACTION = 0.7  # of a part's own area
_MIN_AREA_RATIO = 0.02  # of the body's area
_CLEARANCE = 0.02  # of the frame's shorter side, between parts that are not attached


class PlanarShape(NamedTuple):
    """One part, in pixels."""

    family: str  # ellipse, box or taper
    center: np.ndarray
    angle: float
    half_length: float
    half_width: float

    def transform_point(self, axial: np.ndarray | float, lateral: np.ndarray | float) -> np.ndarray:
        """Return (..., 2) x and y for offsets from the center in half-lengths and half-widths."""
        offset = (axial * self.half_length + 1j * lateral * self.half_width) * np.exp(
            1j * self.angle
        )
        return self.center + np.stack([np.real(offset), np.imag(offset)], -1)

    def rasterize(self, shape: tuple[int, int]) -> np.ndarray:
        """Return the bool mask of the shape in an image of `shape`, (rows, columns)."""
        if self.family == "ellipse":
            angles = np.linspace(0, 2 * math.pi, 90)
            contour = self.transform_point(np.cos(angles), np.sin(angles))
        else:
            axial = np.array([-1, -1, 1, 1])
            taper = 0.45 if self.family == "taper" else 0
            contour = self.transform_point(axial, np.array([-1, 1, 1, -1]) * (1 - taper * axial))
        corners = np.rint(16 * contour).astype(np.int32)
        return cv2.fillConvexPoly(np.zeros(shape, np.uint8), corners, (1,), shift=4) > 0


class FlatFigure(NamedTuple):
    """A silhouette with its ground truth."""

    mask: np.ndarray  # bool, with the noise
    labels: np.ndarray  # uint8: 1 + the index of the first shape that covers each pixel
    shapes: list[PlanarShape]


def random_figure(
    seed: int, parts: int, flipped: float = 0.0, shape: tuple[int, int] = (240, 320)
) -> FlatFigure:
    """Generate a body and `parts - 1` limbs, and invert the fraction `flipped` of all pixels.

    A limb is attached to the body or to an earlier limb, is narrower than it, is at least 70%
    visible and touches no other part.
    """
    rng, size = np.random.default_rng(seed), min(shape)
    clearance = np.ones((2 * round(_CLEARANCE * size) + 1,) * 2, np.uint8)
    body = _sample_shape(rng, rng.uniform(0.08, 0.13) * size, rng.uniform(1.1, 2.2))
    shapes = [body._replace(center=np.array(shape[::-1]) * rng.uniform(0.45, 0.55, 2))]
    labels = shapes[0].rasterize(shape).astype(np.uint8)
    while len(shapes) < parts:
        parent = int(rng.integers(len(shapes))) if rng.random() < 0.4 else 0
        limb = _sample_limb(rng, shapes[parent])
        limb_mask = limb.rasterize(shape)
        visible = limb_mask & (labels == 0)
        touched = labels[cv2.dilate(visible.view(np.uint8), clearance) > 0]
        if (
            visible.sum()
            >= max(_MIN_VISIBLE_FRACTION * limb_mask.sum(), _MIN_AREA_RATIO * (labels == 1).sum())
            and set(np.unique(touched)) == {0, parent + 1}
            and visible.sum() == visible[1:-1, 1:-1].sum()
            and cv2.connectedComponents(visible.view(np.uint8))[0] == 2
        ):
            shapes.append(limb)
            labels[visible] = len(shapes)
    return FlatFigure((labels > 0) ^ (rng.random(shape) < flipped), labels, shapes)


def _sample_shape(rng: np.random.Generator, half_width: float, aspect: float) -> PlanarShape:
    family = str(rng.choice(["ellipse", "box", "taper"]))
    return PlanarShape(
        family, np.zeros(2), rng.uniform(0, math.tau), aspect * half_width, half_width
    )


def _sample_limb(rng: np.random.Generator, parent: PlanarShape) -> PlanarShape:
    limb = _sample_shape(rng, parent.half_width * rng.uniform(0.25, 0.6), rng.uniform(1.5, 5))
    direction = rng.uniform(0, math.tau)
    root = parent.transform_point(0.7 * math.cos(direction), 0.7 * math.sin(direction))
    outward = math.atan2(
        math.sin(direction) / parent.half_width, math.cos(direction) / parent.half_length
    )
    limb = limb._replace(center=root, angle=parent.angle + outward + rng.uniform(-0.6, 0.6))
    return limb._replace(center=limb.transform_point(0.9, 0.0))
