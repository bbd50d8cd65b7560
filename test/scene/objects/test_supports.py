from dataclasses import replace

import numpy as np
import pytest

from mdl_segmentation.numeric.vectors import get_vector_columns
from mdl_segmentation.synthetic import STEREO, scenes
from mdl_segmentation.synthetic.solids import ball, box, cylinder
from test.scene.rendered import (
    create_floor_world,
    create_overhead_world,
    get_majority_label,
    get_object_row,
    get_top_mask,
    get_world_axes,
    render_and_segment,
)


def test_a_support_is_the_table_or_the_box_below():
    frame, result = render_and_segment("tabletop")
    lower, upper = (get_object_row(frame, result, index) for index in (0, 1))
    assert lower["support"] == get_majority_label(result.labels, get_top_mask(frame, 2))
    assert lower["support_object"] == 0
    assert upper["support"] == get_majority_label(result.labels, get_top_mask(frame, 3))
    assert upper["support_object"] == lower["id"]
    normals = get_vector_columns(result.object_table, "support_normal_")
    assert normals @ frame.up == pytest.approx(1, abs=0.002)
    assert (lower["support_length"], lower["support_width"]) == pytest.approx((1.1, 0.8), rel=0.1)


def test_a_small_object_on_a_large_one_is_an_object_of_its_own():
    carton, die = box((0, 0, 0), (0.4, 0.3, 0.1)), box((0, 0, 0.1), (0.04, 0.04, 0.04), 30)
    frame, result = render_and_segment(create_floor_world(carton, die))
    lower, upper = (get_object_row(frame, result, index) for index in (0, 1))
    assert upper["support_object"] == lower["id"]


def test_an_object_in_the_air_has_no_support():
    frame, result = render_and_segment(create_floor_world(ball((0, 0, 0.15), 0.06)))
    row = get_object_row(frame, result, 0)
    assert row["support"] == 0
    assert np.isnan(row["support_normal_z"])


def test_an_object_whose_base_is_occluded_reaches_down_to_the_floor():
    can, screen = cylinder((0, 0.1, 0), 0.05, 0.25), box((0, -0.1, 0), (0.3, 0.04, 0.22))
    frame, result = render_and_segment(create_floor_world(can, screen))
    row = get_object_row(frame, result, 0)
    assert row["support"] == result.labels[-1, 0]
    assert (row["height"], row["height_seen"]) == pytest.approx((0.25, 0), abs=0.01)


def test_the_top_of_a_lower_neighbor_is_no_support():
    carton, neighbor = box((0, 0.1, 0), (0.2, 0.14, 0.25)), box((0, -0.07, 0), (0.3, 0.1, 0.12))
    frame, result = render_and_segment(create_floor_world(carton, neighbor))
    row = get_object_row(frame, result, 0)
    assert row["support_object"] == 0
    assert row["height"] == pytest.approx(0.25, rel=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_boxes_in_an_overhead_bin_are_upright_without_up(seed):
    rng = np.random.default_rng(seed)
    walls = [box((x, 0, 0), (0.02, 0.5, 0.25)) for x in (-0.33, 0.33)]
    walls += [box((0, y, 0), (0.68, 0.02, 0.25)) for y in (-0.24, 0.24)]
    cartons = [
        box((x, y, 0), rng.uniform(0.06, 0.12, 3), rng.uniform(0, 90))
        for x in (-0.2, 0, 0.2)
        for y in (-0.11, 0.11)
    ]
    world = create_overhead_world(cartons, 0.9, [scenes.FLOOR, *walls])
    frame, result = render_and_segment(world, seed=seed)
    for index, carton in enumerate(cartons):
        row = get_object_row(frame, result, index)
        assert get_world_axes(frame, row)[2, 2] > np.cos(np.radians(3))
        assert row["height"] == pytest.approx(carton.size[2], abs=0.006)


def test_a_can_whose_side_is_not_grouped_with_its_lid_reaches_the_floor():
    can = cylinder((0.25, 0, 0), 0.04, 0.13)
    for seed in range(4):
        world = create_overhead_world([can], 0.8)
        frame, result = render_and_segment(world, sensor=replace(STEREO, edge_blur=2.5), seed=seed)
        assert get_object_row(frame, result, 0)["height"] == pytest.approx(0.13, rel=0.06)
