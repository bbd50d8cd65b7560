import numpy as np
import pytest

from mdl_segmentation import Config
from mdl_segmentation.synthetic import World, scenes
from mdl_segmentation.synthetic.solids import box, cone, ellipsoid, plane
from test.scene.rendered import (
    create_chair,
    create_floor_world,
    create_overhead_world,
    get_majority_label,
    get_object_row,
    get_sides,
    get_solid_mask,
    render_and_segment,
)


def assert_objects_match(frame, result):
    is_labeled = result.labels > 0
    for label in range(1, len(frame.world.things) + 1):
        assert (result.objects[is_labeled & (frame.objects == label)] > 0).mean() > 0.8
    assert (result.objects[frame.objects == 0] > 0).mean() < 0.01


def test_a_table_seen_from_close_by_is_background():
    carton = box((0, 0, 0), (0.05, 0.04, 0.03), 30)
    frame, result = render_and_segment(World([scenes.FLOOR], [carton], (0, -0.15, 0.25), (0, 0, 0)))
    assert np.unique(result.objects).tolist() == [0, get_object_row(frame, result, 0)["id"]]


def test_a_small_table_that_leaves_the_view_is_background():
    table, floor = box((0, -0.1, -0.03), (0.7, 0.5, 0.03)), plane((0, 0, -0.7), (0, 0, 1))
    carton = box((0, 0, 0), (0.1, 0.07, 0.06), 30)
    assert_objects_match(
        *render_and_segment(World([floor, table], [carton], (0, -0.4, 0.3), (0, 0.1, 0)))
    )


@pytest.mark.parametrize(("fixed_size", "is_object"), [(1.1, False), (2.0, True)])
def test_fixed_size_decides_whether_a_desk_is_an_object(fixed_size, is_object):
    frame, result = render_and_segment("office", Config(fixed_size=fixed_size))
    assert (get_majority_label(result.objects, get_solid_mask(frame, 3)) > 0) == is_object


@pytest.mark.parametrize(("height", "x"), [(0.35, 0), (0.3, 0), (0.27, 0), (0.23, 0.04)])
def test_a_carton_stays_an_object_as_the_camera_approaches(height, x):
    carton = box((x, 0, 0), (0.21, 0.16, 0.07))
    frame, result = render_and_segment(create_overhead_world([carton], height), with_up=True)
    assert_objects_match(frame, result)
    if height > 0.25:  # below that, the carton does not fit in the view
        assert get_sides(get_object_row(frame, result, 0)) == pytest.approx(
            np.sort(carton.size), rel=0.1
        )


def test_a_low_object_on_a_table_is_not_background():
    banana = ellipsoid((-0.1, 0, 0.013), (0.1, 0.04, 0.013), 0.016)
    book = box((0, 0.14, 0), (0.2, 0.13, 0.02), 15)
    assert_objects_match(*render_and_segment(create_floor_world(banana, book, eye=(0, -0.3, 0.55))))


def test_a_flat_object_as_tall_as_a_person_is_not_background():
    people = [box((x, y, 0), (0.5, 0.25, 1.75)) for x, y in ((-0.8, 0), (0.1, 0.4), (1, 0))]
    room = [scenes.FLOOR, plane((0, 2, 0), (0, -1, 0))]
    assert_objects_match(*render_and_segment(World(room, people, (0, -2.8, 1.2), (0, 0, 0.9))))


def test_a_mound_without_an_occluding_contour_is_not_background():
    mound = cone((0, 0, 0), 0.08, 0.0, 0.06)
    assert_objects_match(*render_and_segment(create_overhead_world([mound], 0.6)))


def test_a_carton_that_leaves_the_view_is_not_background():
    carton = box((0, 0.4, 0), (0.25, 0.06, 0.4))
    frame, result = render_and_segment(World([scenes.FLOOR], [carton], (0, -0.4, 0.6), (0, 0, 0)))
    assert frame.objects[0].any()
    assert_objects_match(frame, result)


def test_a_backrest_is_not_a_table_because_it_meets_its_seat():
    chair = create_chair()
    frame, result = render_and_segment(World([scenes.FLOOR], chair, (0, -2, 1.3), (0, 0, 0.45)))
    assert (result.objects[frame.objects == len(chair)] > 0).mean() > 0.9
