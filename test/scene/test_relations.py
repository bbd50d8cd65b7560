import numpy as np
import pytest

from mdl_segmentation.scene.tables import Join
from mdl_segmentation.synthetic import IDEAL, World, scenes
from mdl_segmentation.synthetic.solids import box, plane
from test.scene.rendered import (
    create_floor_world,
    get_majority_label,
    get_solid_mask,
    get_top_mask,
    render_and_segment,
)


def get_relation(result, first, second):
    pair = {get_majority_label(result.labels, first), get_majority_label(result.labels, second)}
    (row,) = (row for row in result.relations if {row["first"], row["second"]} == pair)
    return row


@pytest.fixture(scope="module")
def carton():
    frame, result = render_and_segment(create_floor_world(box((0, 0, 0), (0.3, 0.2, 0.15))))
    top = get_top_mask(frame, 1)
    return frame, result, get_solid_mask(frame, 0), get_solid_mask(frame, 1) & ~top, top


def test_the_top_and_front_of_a_box_meet_in_a_convex_right_angle(carton):
    frame, result, _, front, top = carton
    edge = get_relation(result, top, front)
    assert edge["join"] == Join.CONVEX
    assert np.degrees(edge["angle"]) == pytest.approx(90, abs=2)
    center = frame.to_world(np.array([edge["x"], edge["y"], edge["z"]]))
    assert center == pytest.approx([0, -0.1, 0.15], abs=0.01)
    assert edge["pixels"] == pytest.approx(top.sum(axis=1).max(), rel=0.25)


def test_the_front_of_a_box_meets_the_floor_in_a_concave_right_angle(carton):
    _, result, floor, front, _ = carton
    base = get_relation(result, floor, front)
    assert base["join"] == Join.CONCAVE
    assert np.degrees(base["angle"]) == pytest.approx(-90, abs=2)


def test_the_top_of_a_box_occludes_the_floor(carton):
    frame, result, floor, _, top = carton
    contour = get_relation(result, floor, top)
    assert contour["join"] == Join.OCCLUDES
    assert contour["first"] == get_majority_label(result.labels, top)
    # A ray from 0.6 m up that grazes a top at 0.15 m goes on by a third.
    assert contour["gap"] == pytest.approx(frame.true_depth[top].mean() / 3, rel=0.1)


def test_a_shallow_bend_is_smooth():
    ramp = plane((0, 0, 0), (0, -0.17, 1))
    world = World([scenes.FLOOR, ramp], [], (0, -0.8, 0.6), (0, 0, 0))
    frame, result = render_and_segment(world, sensor=IDEAL)
    assert (
        get_relation(result, get_solid_mask(frame, 0), get_solid_mask(frame, 1))["join"]
        == Join.SMOOTH
    )


def test_each_pair_of_touching_labels_has_exactly_one_row():
    _, result = render_and_segment("tabletop")
    labels = result.labels
    sides = [(labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])]
    pairs = np.concatenate([np.sort(np.dstack(side).reshape(-1, 2)) for side in sides])
    pairs, lengths = np.unique(
        pairs[(pairs[:, 0] > 0) & (np.ptp(pairs, 1) > 0)], False, False, True, 0
    )
    listed = [tuple(sorted(pair)) for pair in result.relations[["first", "second"]].tolist()]
    assert len(listed) == len(set(listed))
    assert set(map(tuple, pairs[lengths >= 10].tolist())) <= set(listed)
