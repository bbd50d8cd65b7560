import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from mdl_segmentation import Camera, Segmenter
from mdl_segmentation.scene.navigation.outputs import Scan
from mdl_segmentation.scene.tables import OBJECT, Solid
from mdl_segmentation.synthetic import render
from mdl_segmentation.visualization import PALETTE, draw_overview, encode_png
from mdl_segmentation.visualization.canvas import GREEN, RED, WHITE
from mdl_segmentation.visualization.navigation import (
    NavigationView,
    draw_navigation_column,
    draw_scan_inset,
    get_navigation_view,
)
from mdl_segmentation.visualization.solids import draw_solids


def test_the_png_shows_each_part_in_its_palette_color():
    labels = np.array([0, 7, 60000, 300], np.uint16).repeat(80)[None].repeat(240, 0)
    depth = np.ones(labels.shape, np.float32)
    overview = draw_overview(depth, labels, depth)
    rgb = np.asarray(Image.open(io.BytesIO(encode_png(overview))).convert("RGB"))
    assert_array_equal(rgb[-1, 324:644], PALETTE[labels[-1]])
    assert_array_equal(overview.to_bgr()[..., ::-1], rgb)


def test_with_up_the_fourth_panel_shows_ground_and_obstacles():
    frame = render("office", shape=(240, 320))
    result = Segmenter().segment(frame.depth, frame.camera, up=frame.up)
    navigation = get_navigation_view(result)
    overview = draw_overview(result.depth, result.labels, result.depth, navigation=navigation)
    panel = overview.indices[-160:, -320:]  # below the scan
    for mask, color in ((result.ground[-160:], GREEN), (result.obstacles[-160:], RED)):
        assert mask.sum() > 1000 and np.mean(panel[mask] == color) > 0.9


@pytest.mark.parametrize("pixel", [(10, 10), (11, 11), (47, 63)])
def test_the_reduced_panel_of_a_video_keeps_a_single_obstacle_pixel(pixel):
    obstacles = np.zeros((48, 64), bool)
    obstacles[pixel] = True
    scan = Scan(0.0, 1.0, 0.5, 0.0, 10.0, np.full(3, np.nan, np.float32))
    view = NavigationView(~obstacles, obstacles, np.zeros_like(obstacles), scan)
    column = draw_navigation_column(view, np.ones((48, 64), np.uint8), (32, 48))
    assert np.argwhere(column == RED).tolist() == [[pixel[0] // 2, pixel[1] // 2]]


def test_a_scan_is_drawn_from_above_with_positive_bearings_to_the_left():
    ranges = np.full(201, np.inf, np.float32)
    ranges[-1] = 2.5
    panel = np.zeros((500, 500), np.uint8)
    draw_scan_inset(panel, Scan(2.0, 3.0, 0.005, 0.0, 10.0, ranges))
    expected = 150 - 75 * np.array([np.cos(0.5), np.sin(0.5)])
    assert_allclose(np.argwhere(panel == WHITE).mean(axis=0), expected, atol=1.5)


@pytest.mark.parametrize(
    ("solid", "half_width", "half_height"),
    [
        (Solid.BOX, 0.1 / 1.9, 0.2 / 1.9),
        (Solid.CYLINDER, 0.1 / 2, 0.2 / 1.9),
        (Solid.SPHERE, 0.1 / 2, 0.1 / 2),
    ],
)
def test_a_wireframe_spans_the_projection_of_its_solid(solid, half_width, half_height):
    objects, panel = np.zeros(2, OBJECT), np.zeros((400, 400), np.uint8)
    height = 0.2 if solid == Solid.SPHERE else 0.4
    columns = ["solid", "qx", "qw", "length", "width", "height", "bottom_radius", "top_radius"]
    objects[columns] = (solid, 0.5**0.5, 0.5**0.5, 0.2, 0.2, height, 0.1, 0.1)
    objects["z"] = 2, -2  # the second is behind the camera
    draw_solids(panel, objects, Camera(1000, 1000, 200, 200))
    pixels, extent = np.argwhere(panel == WHITE) - 200, 1000 * np.array([half_height, half_width])
    assert_allclose([pixels.min(axis=0), pixels.max(axis=0)], [-extent, extent], atol=1)
