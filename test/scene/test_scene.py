import pkgutil
from dataclasses import replace
from importlib import import_module

import cv2
import numpy as np
import pytest

from mdl_segmentation import Config, Segmenter, scene
from mdl_segmentation.scene.tables import OBJECT, OUTLINE, RELATION, Join
from mdl_segmentation.synthetic import default_camera, render
from test.scene.rendered import get_row


def draw_two_figures():
    mask = np.zeros((200, 300), np.uint8)
    cv2.rectangle(mask, (20, 20), (139, 49), 1, -1)
    cv2.rectangle(mask, (65, 50), (94, 169), 1, -1)
    cv2.circle(mask, (230, 100), 40, 1, -1)
    return mask > 0


@pytest.mark.parametrize("shape", [(0, 0), (0, 5), (5, 0), (1, 1), (48, 64)])
def test_a_result_without_parts_has_empty_tables_and_blank_images(shape):
    result = Segmenter().segment(np.zeros(shape, np.uint16), default_camera(), up=(0, -1, 0))
    tables = result.relations, result.object_table, result.outlines
    assert [(table.dtype, len(table)) for table in tables] == [
        (RELATION, 0),
        (OBJECT, 0),
        (OUTLINE, 0),
    ]
    for image in (result.objects, result.ground, result.obstacles):
        assert image.shape == shape
        assert not image.any()


def test_an_image_has_neighbors_and_outlines_in_pixels_but_no_objects():
    image = np.full((120, 160), 60, np.uint8)
    image[30:90, 40:120] = 200
    result = Segmenter().segment_intensity(image)
    assert result.relations["join"].tolist() == [Join.ADJACENT]
    inner = result.outlines[result.outlines["id"] == result.labels[60, 80]]
    corners = sorted(inner[["x", "y"]].tolist())
    assert np.array(corners) == pytest.approx(
        np.array([(40, 30), (40, 89), (119, 30), (119, 89)]), abs=1
    )
    assert len(result.object_table) == 0
    assert not (result.objects.any() or result.ground.any() or result.obstacles.any())


def test_each_figure_of_a_silhouette_is_an_object_with_a_box_in_pixels():
    result = Segmenter().segment_silhouette(draw_two_figures())
    assert len(result.object_table) == 2
    assert result.objects[30, 30] == result.objects[160, 80] != result.objects[100, 230]
    disk = get_row(result.object_table, result.objects[100, 230])
    assert disk[["x", "y", "length", "width"]].tolist() == pytest.approx((230, 100, 80, 80), abs=3)


def test_a_silhouette_with_depth_has_metric_objects():
    mask = draw_two_figures()
    camera = default_camera(mask.shape)
    result = Segmenter().segment_silhouette(mask, np.full(mask.shape, 2.0, np.float32), camera)
    disk = get_row(result.object_table, result.objects[100, 230])
    assert (disk["z"], disk["length"]) == pytest.approx((2, 80 * 2 / camera.fx), rel=0.05)


def test_a_cropped_and_decimated_frame_gives_the_same_boxes():
    frame = render("blocks")
    full, reduced = (
        Segmenter(config).segment(frame.depth, frame.camera).object_table
        for config in (Config(), Config(crop=(30, 10, 20, 40), decimation=2))
    )
    for column in ("x", "length", "width", "height"):
        # The finest cell is 2 cm wide here, and a face can run on along the floor by one.
        assert np.sort(reduced[column]) == pytest.approx(np.sort(full[column]), abs=0.02)


def test_compile_leaves_no_kernel_to_be_compiled_by_a_later_frame():
    names = [module.name for module in pkgutil.walk_packages(scene.__path__, f"{scene.__name__}.")]
    members = [member for name in names for member in vars(import_module(name)).values()]
    kernels = {member for member in members if hasattr(member, "py_func")}
    Segmenter().compile()
    own = {item for item in kernels if item.py_func.__module__ in names}
    compiled = {item: len(item.signatures) for item in own}

    frame, segmenter = render("tabletop", shape=(120, 160)), Segmenter()
    lens = replace(frame.camera, distortion=(-0.1, 0, 0, 0))
    for result in (
        segmenter.segment(frame.depth, frame.camera, camera_pose=frame.world.pose),
        segmenter.segment(
            frame.depth, frame.camera, camera_pose=frame.world.pose, instance_labels=frame.objects
        ),
        segmenter.segment(np.asfortranarray(frame.depth / 1000), lens, up=frame.up),
        segmenter.segment(frame.depth[:1, :1], frame.camera, up=(0, -1, 0)),
        Segmenter(Config(decimation=2, camera_height=1)).segment(frame.depth, lens, up=frame.up),
    ):
        for name in ("relations", "objects", "object_table", "outlines", "ground"):
            getattr(result, name)
    assert len(own) > 20
    assert {item: len(item.signatures) for item in own} == compiled
