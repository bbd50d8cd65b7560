import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from mdl_segmentation import Camera, Kind, Segmenter
from mdl_segmentation.core.parts import create_blank_parts
from mdl_segmentation.numeric.vectors import get_vector_columns
from mdl_segmentation.scene.frame import index_frame
from mdl_segmentation.scene.outlines import build_outline_table
from mdl_segmentation.synthetic import World, scenes
from mdl_segmentation.synthetic.solids import box
from test.scene.rendered import (
    create_floor_world,
    get_majority_label,
    get_top_mask,
    render_and_segment,
)


def get_rings(outlines, label):
    own = outlines[outlines["id"] == label]
    return [own[own["ring"] == ring] for ring in np.unique(own["ring"])]


def compute_polygon_distances(polygon, points):
    """Signed, positive inside, in the first two coordinates."""
    contour = np.float32(polygon[:, :2])
    return np.array([cv2.pointPolygonTest(contour, (x, y), True) for x, y, *_ in points.tolist()])


@pytest.mark.parametrize("distortion", [(), (-0.25, 0.06, 0, 0, 0)])
@pytest.mark.parametrize("yaw", [0, 20, 45])
def test_the_outline_of_a_lid_at_one_meter_is_within_a_centimeter(yaw, distortion):
    carton = box((0.1, 0, 0), (0.4, 0.3, 0.1), yaw)
    camera = Camera(525, 525, 319.5, 239.5, distortion)
    frame, result = render_and_segment(
        create_floor_world(carton, eye=(0, -0.7, 0.8)), camera=camera
    )
    (ring,) = get_rings(result.outlines, get_majority_label(result.labels, get_top_mask(frame, 1)))
    actual = (frame.to_world(get_vector_columns(ring)) - carton.center) @ carton.axes
    corners = np.array([(-0.2, -0.15), (0.2, -0.15), (0.2, 0.15), (-0.2, 0.15)])
    assert np.abs(compute_polygon_distances(corners, actual)).max() < 0.01
    assert np.abs(compute_polygon_distances(actual, corners)).max() < 0.01
    assert actual[:, 2] == pytest.approx(0.05, abs=0.003)
    assert np.linalg.svd(actual - actual.mean(0))[1][2] < 1e-5, "the polygon is not flat"


def test_the_outline_of_a_side_at_one_meter_ends_at_the_corners_of_its_box():
    carton = box((0, 0.1, 0), (0.3, 0.2, 0.2), 25)
    frame, result = render_and_segment(create_floor_world(carton))
    front = frame.labels == np.flatnonzero(frame.surfaces["solid"] == 1)[2]
    (ring,) = get_rings(result.outlines, get_majority_label(result.labels, front))
    actual = ((frame.to_world(get_vector_columns(ring)) - carton.center) @ carton.axes)[:, ::2]
    corners = np.array([(-0.15, -0.1), (0.15, -0.1), (0.15, 0.1), (-0.15, 0.1)])
    assert np.abs(compute_polygon_distances(corners, actual)).max() < 0.01
    assert np.abs(compute_polygon_distances(actual, corners)).max() < 0.01


def test_the_outline_of_a_tread_excludes_the_box_on_it():
    stairs = scenes.staircase()
    parcel = box((0.1, 0.4, 0.34), (0.2, 0.08, 0.04))
    frame, result = render_and_segment(World(stairs.fixed, [parcel], (0, -0.4, 1.4), stairs.target))
    outer, hole = get_rings(
        result.outlines, get_majority_label(result.labels, get_top_mask(frame, 3))
    )
    assert not outer["hole"].any()
    assert hole["hole"].all()
    outer, hole = (frame.to_world(get_vector_columns(ring)) for ring in (outer, hole))
    assert compute_polygon_distances(outer, hole).min() > 0
    assert (
        compute_polygon_distances(hole, parcel.surfaces[4].corners() + parcel.center).min() > -0.01
    )
    assert np.ptp(hole[:, 0]) == pytest.approx(0.2, abs=0.025)


def test_only_planes_have_outlines():
    _, result = render_and_segment("tabletop")
    planes = result.parts[result.parts["kind"] == Kind.PLANE]
    assert set(planes["id"][planes["pixels"] > 100]) <= set(result.outlines["id"])
    assert set(result.outlines["id"]) <= set(planes["id"])


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1), st.integers(1, 9), st.integers(1, 9))
def test_the_rings_of_any_label_image_fill_to_that_image(seed, rows, columns):
    blocks = np.random.default_rng(seed).choice([0, 1, 2], (rows, columns), p=[0.15, 0.6, 0.25])
    labels = np.kron(blocks, np.ones((10, 10), int)).astype(np.uint16)
    parts = create_blank_parts(2)
    parts["id"], parts["kind"] = (1, 2), Kind.BLOB
    frame = index_frame(labels, parts["id"], np.ones(labels.shape), Camera(1, 1, 0, 0))
    outlines = build_outline_table(frame, parts, np.ones(2, bool))
    centers = np.argwhere(np.ones_like(blocks))[:, ::-1] * 10 + 4.5
    for label in (1, 2):
        components = []
        for ring in get_rings(outlines, label):
            inside = compute_polygon_distances(get_vector_columns(ring), centers) > 0
            if ring["hole"][0]:
                components[-1] &= ~inside
            else:
                components.append(inside)
        expected, count = ndimage.label(blocks == label)
        assert np.array_equal(
            components, [expected.ravel() == component + 1 for component in range(count)]
        )


def test_pixels_without_a_ray_give_no_vertices():
    camera = Camera(100, 100, 159.5, 119.5, (0, 0, 0.3, 0.3, 0))
    outlines = Segmenter().segment(np.full((240, 320), 1500, np.uint16), camera).outlines
    assert len(outlines)
    assert np.isfinite(get_vector_columns(outlines)).all()
