from dataclasses import replace

import numpy as np
import pytest

from mdl_segmentation import Segmenter
from mdl_segmentation.numeric.vectors import get_vector_columns
from mdl_segmentation.scene.tables import LISTED_PARTS
from mdl_segmentation.synthetic import IDEAL, STEREO, Sensor, World, render, scenes, stream
from mdl_segmentation.synthetic.solids import ball, bowl, box, cone, cylinder, mug, plane
from test.scene.rendered import (
    create_floor_world,
    create_overhead_world,
    get_object_row,
    get_sides,
    render_and_segment,
)

WORLDS = {
    "blocks": scenes.blocks(),
    "tabletop": scenes.tabletop(),
    "stacked": create_floor_world(
        box((0, 0, 0), (0.36, 0.3, 0.08), 10),
        box((0, 0, 0.08), (0.22, 0.18, 0.08), 35),
        cylinder((0, 0, 0.16), 0.04, 0.1),
    ),
    "touching": create_floor_world(
        box((-0.1, 0, 0), (0.2, 0.2, 0.2)),
        box((0.08, 0.02, 0), (0.16, 0.14, 0.1)),
        ball((-0.1, -0.15, 0), 0.05),
    ),
    "split by an occluder": create_floor_world(
        box((0, 0.1, 0), (0.5, 0.12, 0.12), 10), cylinder((0, -0.15, 0), 0.05, 0.4)
    ),
    "containers": create_floor_world(bowl((-0.15, 0, 0), 0.1), mug((0.15, 0, 0), 0.06, 0.14)),
    "mug from above": create_floor_world(mug((0, 0, 0), 0.07, 0.1), eye=(0, -0.35, 0.85)),
    "ball in a bowl": create_floor_world(bowl((0, 0, 0), 0.14), ball((0, 0, 0.005), 0.06)),
}


@pytest.mark.parametrize("sensor", [Sensor(), IDEAL], ids=["noisy", "noise-free"])
@pytest.mark.parametrize("name", WORLDS)
def test_each_solid_is_one_object_and_the_background_is_none(name, sensor):
    frame, result = render_and_segment(WORLDS[name], sensor=sensor)
    truth = np.where(frame.depth > 0, frame.objects, 0)
    for solid in range(len(frame.world.things)):
        expected, actual = (
            truth == solid + 1,
            result.objects == get_object_row(frame, result, solid)["id"],
        )
        assert (expected & actual).sum() / (expected | actual).sum() > 0.85
    assert (result.objects[frame.objects == 0] > 0).mean() < 0.005


@pytest.mark.parametrize("with_up", [False, True])
@pytest.mark.parametrize(
    "name", ["blocks", "tabletop", "stacked", "split by an occluder", "containers"]
)
def test_boxes_have_the_true_size_and_position(name, with_up):
    frame, result = render_and_segment(WORLDS[name], with_up=with_up)
    for index, solid in enumerate(frame.world.things):
        row = get_object_row(frame, result, index)
        size = [*sorted(solid.size[:2], reverse=True), solid.size[2]]
        assert [row["length"], row["width"], row["height"]] == pytest.approx(size, rel=0.05)
        center = np.array(
            [*solid.center[:2], solid.center[2] - (solid.name == "bowl") * size[2] / 2]
        )
        assert frame.to_world(get_vector_columns(row[None])[0]) == pytest.approx(center, abs=0.01)


def test_identical_boxes_are_merged_only_if_their_gap_is_fully_occluded():
    identical_boxes = [box((x, 0.1, 0), (0.2, 0.12, 0.12)) for x in (-0.2, 0.2)]
    for width, count in ((0.04, 2), (0.3, 1)):
        frame, result = render_and_segment(
            create_floor_world(*identical_boxes, box((0, -0.15, 0), (width, 0.05, 0.4)))
        )
        assert len({get_object_row(frame, result, solid)["id"] for solid in (0, 1)}) == count


def test_the_table_lists_the_parts_that_the_image_shows():
    _, result = render_and_segment("tabletop")
    assert sorted(result.object_table["id"]) == np.unique(result.objects)[1:].tolist()
    for row in result.object_table:
        ids, pixels = np.unique(result.labels[result.objects == row["id"]], return_counts=True)
        listed = [row[f"part_{rank}"] for rank in range(LISTED_PARTS)]
        assert (row["part_count"], row["pixels"]) == (len(ids), pixels.sum())
        assert set(listed) - {0} == set(ids)
        assert listed[0] == ids[pixels.argmax()]
        assert row["id"] in ids


@pytest.mark.parametrize("sensor", [Sensor(), STEREO], ids=["kinect", "stereo"])
@pytest.mark.parametrize(("columns", "gap"), [(3, 0.02), (3, 0.04), (4, 0.03)])
def test_coplanar_cartons_with_visible_gaps_are_separate(columns, gap, sensor):
    cartons = [
        box(((column - (columns - 1) / 2) * (0.3 + gap), row * (0.25 + gap), 0), (0.3, 0.25, 0.3))
        for column in range(columns)
        for row in (-0.5, 0.5)
    ]
    frame, result = render_and_segment(create_overhead_world(cartons, 1.6), sensor=sensor)
    rows = np.array([get_object_row(frame, result, index) for index in range(len(cartons))])
    assert len(set(rows["id"])) == len(cartons)
    for name, expected in (("length", 0.3), ("width", 0.25), ("height", 0.3)):
        # Stereo ramps fill a 3 cm gap, and can attach a strip of a neighbor's top.
        outlier_count = (np.abs(rows[name] - expected) > 0.03).sum()
        assert outlier_count <= (sensor is STEREO and gap == 0.03 and name == "length")


@pytest.mark.parametrize("blur_px", [2, 4])
def test_ramps_across_depth_discontinuities_are_in_no_object(blur_px):
    solids = [box((-0.3, 0, 0), (0.3, 0.3, 0.35), 25), cylinder((0.4, -0.1, 0), 0.1, 0.3)]
    room = [scenes.FLOOR, plane((0, 1.5, 0), (0, -1, 0))]
    world = World(room, solids, (0, -1.5, 0.5), (0, 0, 0.1))
    frame, result = render_and_segment(world, sensor=replace(STEREO, edge_blur=blur_px))
    assert len(result.object_table) == len(solids)
    for index, solid in enumerate(solids):
        sides, expected = get_sides(get_object_row(frame, result, index)), np.sort(solid.size)
        assert sides[1:] == pytest.approx(expected[1:], rel=0.2)
        # The box shows its depth only at an incidence of 83°, where half of the pixels are invalid.
        assert sides[0] == pytest.approx(expected[0], rel=0.35)


def test_objects_are_steady_in_a_static_stereo_stream():
    segmenter, previous_ids, new_count = Segmenter(), set(), 0
    for index, frame in enumerate(stream("office", count=10, sensor=STEREO, sweep=0)):
        table = segmenter.segment(frame.depth, frame.camera).object_table
        assert table["pixels"].max() > 20_000, "the cabinet"
        ids = set(table["id"])
        new_count, previous_ids = new_count + len(ids - previous_ids) * (index > 0), ids
        assert len(ids) >= 4
    assert new_count <= 4


def test_lattice_gaps_do_not_split_objects_or_count_as_their_pixels():
    frame = render("blocks")
    depth = frame.depth.copy()
    depth[::4] = depth[:, ::5] = 0
    result = Segmenter().segment(depth, frame.camera)
    assert len(result.object_table) == len(frame.world.things)
    assert not result.objects[depth == 0].any()
    assert result.object_table["pixels"].sum() == np.count_nonzero(result.objects)


@pytest.mark.parametrize(("body_height", "neck_height"), [(0.16, 0.04), (0.09, 0.06)])
def test_a_bottle_keeps_its_neck(body_height, neck_height):
    body = cylinder((0, 0, 0), 0.045, body_height)
    shoulder = cone((0, 0, body_height), 0.045, 0.02, 0.03)
    neck = cylinder((0, 0, body_height + 0.03), 0.02, neck_height)
    _, result = render_and_segment(create_floor_world(body, shoulder, neck, eye=(0, -0.6, 0.4)))
    (row,) = result.object_table
    assert row["height"] == pytest.approx(body_height + 0.03 + neck_height, rel=0.1)


def test_a_carton_in_front_of_a_bowl_is_not_its_near_wall():
    carton = box((0, -0.11, 0), (0.2, 0.06, 0.2))
    world = create_floor_world(carton, bowl((0, 0.05, 0), 0.12), eye=(0, -0.5, 0.9))
    frame, result = render_and_segment(world)
    row = get_object_row(frame, result, 0)
    assert row["id"] != get_object_row(frame, result, 1)["id"]
    assert get_sides(row) == pytest.approx(np.sort(carton.size), rel=0.1)


@pytest.mark.parametrize("eye_height", [0.2, 0.4])
def test_a_shallow_waist_does_not_split_an_object(eye_height):
    lower, upper = cone((0, 0, 0), 0.06, 0.035, 0.1), cone((0, 0, 0.1), 0.035, 0.06, 0.1)
    frame, result = render_and_segment(create_floor_world(lower, upper, eye=(0, -0.6, eye_height)))
    assert get_object_row(frame, result, 0)["id"] == get_object_row(frame, result, 1)["id"]


def test_coplanar_cartons_are_separate_if_a_thin_rod_occludes_the_line_between_them():
    cartons = [box((x, 0.1, 0), (0.16, 0.05, 0.3)) for x in (-0.15, 0.15)]
    rod = cylinder((-0.15, -0.1, 0.15), 0.02, 0.3, (1, 0, 0))
    room = [scenes.FLOOR, plane((0, 1, 0), (0, -1, 0))]
    frame, result = render_and_segment(World(room, [*cartons, rod], (0, -0.9, 0.15), (0, 0, 0.15)))
    assert get_object_row(frame, result, 0)["id"] != get_object_row(frame, result, 1)["id"]
