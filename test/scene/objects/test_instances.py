import cv2
import numpy as np
import pytest

from mdl_segmentation import Segmenter, Solid
from mdl_segmentation.synthetic import render
from mdl_segmentation.synthetic.solids import box, cylinder
from test.scene.rendered import create_floor_world, get_object_row, get_sides

FLUSH_CARTONS = [box((x, 0, 0), (0.16, 0.2, 0.12)) for x in (-0.16, 0)]
CAN = cylinder((0.25, 0, 0), 0.04, 0.12)


@pytest.fixture(scope="module")
def frame():
    return render(create_floor_world(*FLUSH_CARTONS, CAN))


def segment_instances(frame, instance_labels):
    return Segmenter().segment(frame.depth, frame.camera, instance_labels=instance_labels)


@pytest.mark.parametrize("values", [(1, 2), (70000, 9), (2**32 - 1, 255)])
def test_flush_cartons_become_two_boxes_and_the_rest_is_segmented_as_usual(frame, values):
    result = segment_instances(frame, np.array([0, *values, 0])[frame.objects])
    assert len(result.object_table) == 3
    for index, value in enumerate([*values, 0]):
        row = get_object_row(frame, result, index)
        assert row["instance"] == value
        assert row["solid"] == (Solid.BOX if value else Solid.CYLINDER)
        assert get_sides(row) == pytest.approx(np.sort(frame.world.things[index].size), rel=0.05)
        assert row["support"] == result.labels[-1, 0]
        assert row["pixels"] == (result.objects == row["id"]).sum()
        if value:
            expected = (frame.objects == index + 1) & (frame.depth > 0)
            assert np.array_equal(result.objects == row["id"], expected)


def test_a_flush_carton_without_a_mask_remains_an_object(frame):
    result = segment_instances(frame, frame.objects == 1)
    row = get_object_row(frame, result, 1)
    assert row["instance"] == 0
    assert get_sides(row) == pytest.approx((0.12, 0.16, 0.2), rel=0.05)


@pytest.mark.parametrize(("operation", "tolerance"), [(cv2.dilate, 0.05), (cv2.erode, 0.15)])
def test_an_inexact_mask_gives_the_solid_and_leaves_no_extra_object(frame, operation, tolerance):
    kernel = np.ones((11, 11) if operation is cv2.dilate else (5, 5), np.uint8)
    result = segment_instances(frame, operation(np.uint8(frame.objects == 3), kernel))
    row = get_object_row(frame, result, 2)
    assert len(result.object_table) == 2
    assert (row["instance"], row["solid"]) == (1, Solid.CYLINDER)
    assert get_sides(row) == pytest.approx(np.sort(CAN.size), rel=tolerance)


def test_a_mask_on_the_floor_is_a_flat_object(frame):
    mask = np.zeros(frame.depth.shape, bool)
    mask[400:450, 280:360] = True
    result = segment_instances(frame, mask)
    (row,) = result.object_table[result.object_table["instance"] == 1]
    assert row["height"] < 0.01
    assert row["length"] == pytest.approx(80 * row["z"] / frame.camera.fx, rel=0.15)


def test_a_mask_without_depth_gives_no_object(frame):
    depth = np.where(frame.objects == 3, 0, frame.depth)
    result = Segmenter().segment(depth, frame.camera, instance_labels=frame.objects == 3)
    assert not result.object_table["instance"].any()


def test_the_result_does_not_alias_the_callers_labels(frame):
    labels = frame.objects.astype(np.uint32)
    result = segment_instances(frame, labels)
    labels[:] = 0
    assert sorted(result.object_table["instance"]) == [1, 2, 3]


@pytest.mark.parametrize("shape", [(0, 0), (1, 1), (3, 40)])
def test_a_frame_without_parts_takes_instance_labels(frame, shape):
    depth, labels = np.full(shape, 1000, np.uint16), np.ones(shape, int)
    result = Segmenter().segment(depth, frame.camera, instance_labels=labels)
    assert result.object_table["pixels"].sum() == np.count_nonzero(result.objects) == depth.size


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.zeros((4, 4), int), r"instance_labels has shape \(4, 4\)"),
        (np.zeros((480, 640)), "instance_labels must contain integers"),
        (np.full((480, 640), -1), "instance_labels must be between 0 .* not -1"),
        (np.arange(480 * 640).reshape(480, 640), "307199 instances: the limit is 4096"),
    ],
)
def test_invalid_instance_labels_are_rejected(frame, labels, message):
    with pytest.raises(ValueError, match=message):
        segment_instances(frame, labels)
