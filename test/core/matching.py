"""Segmentation of rendered frames, and comparison with their ground truth."""

import numpy as np

from mdl_segmentation import Segmenter
from mdl_segmentation.numeric.vectors import get_vector_columns
from mdl_segmentation.synthetic import World, render, scenes


def segment_scene(scene, **options):
    frame = render(scene, **options)
    return frame, Segmenter().segment(frame.depth, frame.camera)


def place_on_floor(*objects):
    return World([scenes.FLOOR], objects, (0, -0.8, 0.6), (0, 0, 0.08))


def get_measured_mask(frame):
    return (frame.depth > 0) & ~frame.flying


def get_kind_mask(frame, kind):
    return get_measured_mask(frame) & (frame.surfaces["kind"][frame.labels] == kind)


def list_surface_masks(frame, min_pixel_count):
    truth = np.where(get_measured_mask(frame), frame.labels, 0)
    labels = np.flatnonzero(np.bincount(truth.ravel()) >= min_pixel_count)
    return [truth == label for label in labels if label]


def measure_overlap(labels, mask):
    """The majority label under `mask`, and the lesser of its recall and its precision."""
    counts = np.bincount(labels[mask], minlength=2)
    label = 1 + counts[1:].argmax()
    return label, counts[label] / max(mask.sum(), (labels == label).sum())


def match_part(result, mask, min_overlap=0.9):
    """The part that has `min_overlap` of `mask`, and that fraction of its pixels in `mask`."""
    label, overlap = measure_overlap(result.labels, mask)
    assert overlap >= min_overlap
    return result.parts[result.parts["id"] == label][0]


def get_vector(part, prefix=""):
    return get_vector_columns(np.array([part]), prefix)[0]


def measure_angle(first, second):
    """In degrees."""
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(first, second)), np.dot(first, second)))
