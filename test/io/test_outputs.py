"""The outputs that depend on TF, built with rosbags' messages."""

import gc
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from mdl_segmentation import Config
from mdl_segmentation.io.axes import OPTICAL_TO_BODY
from mdl_segmentation.io.messages.detections import MESSAGE_DEFINITIONS
from mdl_segmentation.io.messages.encode import read_table_message
from mdl_segmentation.io.outputs import OUTPUTS
from mdl_segmentation.io.pipeline import Pipeline
from mdl_segmentation.io.transforms import create_transform, stack_columns
from mdl_segmentation.synthetic import render
from test.io.messages.builders import (
    STORE,
    build_camera_info,
    build_compressed_depth,
    build_image,
    build_output,
    build_transform,
    create_message,
    typesys,
)

BALL_CENTER, BALL_DIAMETER = (-0.12, -0.15, 0.06), 0.12

for type_name, definition in MESSAGE_DEFINITIONS.items():
    STORE.register(typesys.get_types_from_msg(definition, type_name))


@cache
def segment_tabletop(has_tf=True, is_x_forward=False, **settings):
    """The table top is the plane z = 0 of `world`."""
    rendered, pipeline = render("tabletop"), Pipeline(Config(**settings))
    pose = rendered.world.pose @ create_transform(OPTICAL_TO_BODY.T if is_x_forward else np.eye(3))
    if has_tf:
        pipeline.transforms.add([build_transform("world", "camera", pose)], is_static=True)
    pipeline.set_camera_info(build_camera_info(rendered.camera, rendered.depth.shape))
    return pipeline.segment_message(build_image(np.float32(rendered.depth / 1000), "32FC1"))


@pytest.fixture(params=[False, True], ids=["optical", "gazebo"])
def frame(request):
    return segment_tabletop(is_x_forward=request.param, up_frame="world", target_frame="world")


def read_output(name, frame):
    return read_table_message(build_output(name, frame))


def to_tuple(vector):
    return vector.x, vector.y, vector.z


def test_each_output_is_in_its_documented_frame(frame):
    camera_outputs = {"labels", "object_labels", "labels_color", "reconstruction", "clearing"}
    for name in OUTPUTS:
        message = build_output(name, frame)
        for item in message.markers if name == "markers" else [message]:
            assert item.header.frame_id == ("camera" if name in camera_outputs else "world")
        assert STORE.serialize_cdr(message, OUTPUTS[name].type)


def test_the_part_table_is_in_target_frame(frame):
    top = max(read_output("parts", frame), key=lambda part: part["pixels"])
    assert (top["z"], top["box_z"], top["slope"]) == pytest.approx((0, 0, 0), abs=0.01)
    assert_allclose(stack_columns(top, "normal_"), (0, 0, 1), atol=0.01)
    box_normal = Rotation.from_quat(stack_columns(top, "box_q", "xyzw")).apply((0, 0, 1))
    assert abs(box_normal[2]) == pytest.approx(1, abs=0.001)


def test_clouds_are_in_target_frame(frame):
    rendered = render("tabletop")
    cloud = stack_columns(read_output("cloud", frame))
    assert_allclose(cloud, rendered.to_world(frame.result.points.reshape(-1, 3)), atol=1e-4)
    ground, obstacles = (read_output(name, frame)["z"] for name in ("ground", "obstacles"))
    assert np.median(np.abs(ground)) < 0.005 and 0.02 < np.median(obstacles) < 0.2


def test_building_outputs_leaves_the_result_in_the_optical_frame(frame):
    before = frame.result.parts.tobytes()
    assert read_output("parts", frame).tobytes() != before == frame.result.parts.tobytes()


def test_the_ball_is_a_detection_and_a_solid_marker(frame):
    detections = build_output("detections", frame).detections
    assert [item.id for item in detections] == list(map(str, frame.result.object_table["id"]))
    (ball,) = (item for item in detections if item.results[0].hypothesis.class_id == "sphere")
    assert 0.8 < ball.results[0].hypothesis.score <= 1
    markers = {(item.ns, item.id): item for item in build_output("markers", frame).markers}
    marker = markers["solids", int(ball.id)]
    assert marker.type == marker.SPHERE and marker.frame_locked
    for pose, size in ((ball.bbox.center, ball.bbox.size), (marker.pose, marker.scale)):
        assert to_tuple(pose.position) == pytest.approx(BALL_CENTER, abs=0.005)
        assert to_tuple(size) == pytest.approx([BALL_DIAMETER] * 3, abs=0.005)


def test_the_scan_is_a_valid_laser_scan(frame):
    scan = build_output("scan", frame)
    last_angle = scan.angle_min + scan.angle_increment * (len(scan.ranges) - 1)
    assert last_angle == pytest.approx(scan.angle_max, abs=1e-4)
    ranges = scan.ranges[np.isfinite(scan.ranges)]
    assert len(ranges) and scan.range_min <= ranges.min() and ranges.max() <= scan.range_max


def test_without_tf_nothing_is_published_in_the_wrong_frame():
    frame = segment_tabletop(has_tf=False, up_frame="world", target_frame="world")
    available = {name for name, output in OUTPUTS.items() if not output.find_missing_input(frame)}
    assert available == {"labels", "object_labels", "labels_color", "reconstruction"}
    assert not frame.has_transforms and "TF gives no up from world" in frame.warnings[0]


def test_image_axes_overrides_the_inference():
    assert segment_tabletop(is_x_forward=True).axes.name == "x_forward"
    assert segment_tabletop(is_x_forward=True, image_axes="optical").axes.name == "optical"


def test_skip_nans_keeps_every_row_of_a_table_and_only_valid_points_of_the_cloud():
    frame = segment_tabletop()
    assert all(build_output(name, frame).is_dense for name in ("parts", "objects", "relations"))
    assert not build_output("cloud", frame).is_dense


def test_a_free_floor_gives_one_nan_obstacle_since_nav2_rejects_an_empty_cloud():
    pipeline = Pipeline(Config(up=(0, 0, -1), intrinsics=(100, 100, 80, 60)))
    frame = pipeline.segment_message(build_image(np.full((120, 160), 1000, np.uint16), "16UC1"))
    message = build_output("obstacles", frame)
    assert (message.width, message.is_dense) == (1, False)
    assert np.isnan(stack_columns(read_table_message(message))).all()


def list_loaded_kernels():
    dispatchers = (item for item in gc.get_objects() if isinstance(item, Dispatcher))
    return {f"{item} {signature}" for item in dispatchers for signature in item.signatures}


def assert_compile_loads_every_kernel(mode):
    rendered = render("tabletop", shape=(240, 320))
    box = (0.3, 0.3, 0, 0.4, 0.4, 0.1)
    config = Config(mode=mode, up_frame="world", target_frame="world", self_filter_boxes=box)
    pipeline = Pipeline(config)
    pipeline.set_camera_info(build_camera_info(rendered.camera, rendered.depth.shape))
    pipeline.transforms.add([build_transform("world", "camera", rendered.world.pose, 1)], False)
    pipeline.compile()
    loaded = list_loaded_kernels()
    mask = np.zeros(rendered.depth.shape, np.uint8)
    mask[100:120, 100:120] = 1
    for message, masks in (
        (build_image(rendered.depth, "16UC1"), {}),
        (build_image(np.float32(rendered.depth / 1000), "32FC1"), {"ignore_mask": mask > 0}),
        (build_compressed_depth(rendered.depth, "rvl"), {"instance_labels": mask}),
    ):
        frame = pipeline.segment_message(message, masks)
        for output in OUTPUTS.values():
            assert output.find_missing_input(frame) or output.build_message(frame, create_message)
    assert loaded and list_loaded_kernels() == loaded, list_loaded_kernels() - loaded


@pytest.mark.parametrize("mode", ["range", "intensity", "silhouette"])
def test_after_compile_no_frame_waits_for_a_kernel(mode):
    code = f"from test.io.test_outputs import *; assert_compile_loads_every_kernel({mode!r})"
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr


@pytest.mark.parametrize(("up", "is_loaded"), [((0, 0, 0), False), ((0, -1, 0), True)])
def test_compile_without_navigation_loads_its_kernels_only_for_a_configured_up(up, is_loaded):
    code = (
        "from test.io.test_outputs import *;"
        "from mdl_segmentation.scene.navigation.facets import _fill_facets;"
        f"Pipeline(Config(up={up})).compile(navigation=False);"
        f"assert bool(_fill_facets.signatures) == {is_loaded}"
    )
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
