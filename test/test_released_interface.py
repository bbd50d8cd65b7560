"""The names that the documentation of release 0.1.0 shows. Programs of users depend on them."""

import inspect
import re
from dataclasses import fields
from importlib import import_module

import pytest

import mdl_segmentation
from mdl_segmentation import Camera, Config, Join, Kind, Overlap, Segmenter, Shape, synthetic
from mdl_segmentation.__main__ import main
from mdl_segmentation.io.outputs import OUTPUTS

SETTINGS = """
    mode depth_scale intrinsics lens resized min_range max_range crop decimation detail noise
    k_p k_r k_x k_l continuation_steps continuation_decay relaxed overlap_functions threads
    silhouette_from silhouette_side motion_memory k_1 k_2 k_3 pattern_priors pattern_sizes
    pattern_aspects pattern_angles refine_patterns join_patterns fixed_size up camera_height
    max_ground_slope min_obstacle_height max_obstacle_height
"""
NODE_SETTINGS = "input transport every_frame up_frame marker_rate marker_points"
FLAGS = {
    "image": "out overwrite calibration table stream no-overview settings",
    "bag": """out overwrite topic info-topic outputs csv png video humble jobs scheduler settings
        input up-frame""",
}
TOPICS = """
    labels parts labels_color reconstruction cloud markers relations object_labels objects outlines
    ground obstacles
"""
COLUMNS = {
    "parts": """x y z id parent kind level shape overlap pixels age normal_x normal_y normal_z
        axis_x axis_y axis_z center_x center_y center_z radius rms bits_saved area box_x box_y box_z
        box_qx box_qy box_qz box_qw box_length box_width box_height slope height
        c0 c1 c2 c3 c4 c5 c6 c7 c8 c9""",
    "relations": "x y z first second join pixels angle gap",
    "object_table": """x y z qx qy qz qw length width height pixels id part_count part_0 part_1
        part_2 part_3 part_4 part_5 part_6 part_7 support support_object support_x support_y
        support_z support_normal_x support_normal_y support_normal_z
        support_length support_width""",
    "outlines": "x y z ring id hole",
}
SHAPE = (120, 160)


@pytest.fixture(scope="module")
def result():
    frame = synthetic.render("blocks", sensor=synthetic.Sensor(), shape=SHAPE)
    return Segmenter(config=None).segment(frame.depth, frame.camera, depth_scale=None, up=frame.up)


@pytest.mark.parametrize(
    ("module_name", "name"),
    [
        ("scene.tables", "Join"),
        ("silhouette.shapes", "Shape"),
        ("silhouette.thresholds", "Thresholder"),
        ("core.overlap", "Overlap"),
    ],
)
def test_a_documented_module_defines_the_class_that_the_package_exports(module_name, name):
    module = import_module(f"mdl_segmentation.{module_name}")
    assert getattr(mdl_segmentation, name) is getattr(module, name)
    assert getattr(module, name).__module__ == module.__name__
    assert name in mdl_segmentation.__all__


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (Camera, "fx fy cx cy distortion model"),
        (Config.from_yaml, "path"),
        (Segmenter, "config"),
        (Segmenter.segment, "self depth camera depth_scale up"),
        (Segmenter.segment_intensity, "self image"),
        (Segmenter.segment_silhouette, "self mask depth camera depth_scale"),
        (Segmenter.reset, "self"),
        (Segmenter.compile, "self"),
        (mdl_segmentation.Thresholder.__call__, "self image is_depth"),
        (synthetic.render, "scene camera shape sensor"),
        (synthetic.stream, "scene count"),
        (synthetic.World, "fixed things eye target"),
        (synthetic.Sensor, "noise correlation step warp ripple flying grazing reach grain metres"),
    ],
)
def test_parameters_keep_their_order_and_new_ones_are_optional(function, expected):
    parameters, count = inspect.signature(function).parameters, len(expected.split())
    assert list(parameters)[:count] == expected.split()
    assert all(new.default is not new.empty for new in list(parameters.values())[count:])


@pytest.mark.parametrize(
    ("enumeration", "first_value", "names"),
    [
        (Kind, 0, "PLANE CYLINDER SPHERE PATCH BLOB"),
        (Join, 0, "CONVEX CONCAVE SMOOTH OCCLUDES ADJACENT"),
        (Shape, 1, "ELLIPSE BOX TAPER JOINED"),
        (Overlap, 0, "OCCLUSION ADDITION MULTIPLICATION"),
    ],
)
def test_enumerations_keep_their_values(enumeration, first_value, names):
    for value, name in enumerate(names.split(), first_value):
        assert enumeration[name] == value


def test_a_result_has_the_documented_attributes(result):
    assert isinstance(result, mdl_segmentation.Result)
    for name in ("labels", "reconstruction", "depth", "objects", "ground", "obstacles"):
        assert getattr(result, name).shape == SHAPE, name
    assert result.points.shape == (*SHAPE, 3)
    assert result.masks[result.parts["id"][0]].sum() == result.parts["pixels"][0]
    bits = result.bits
    assert bits.raw > bits.total == bits.models + bits.borders + bits.residuals
    for name in ("sigma", "step", "warp", "smallest_step"):
        assert 0 <= getattr(result.noise, name)(1.0) < 0.1, name


@pytest.mark.parametrize("table", COLUMNS)
def test_tables_keep_their_columns(result, table):
    assert set(COLUMNS[table].split()) <= set(getattr(result, table).dtype.names)


def test_settings_keep_their_names():
    assert set(f"{SETTINGS} {NODE_SETTINGS}".split()) <= {field.name for field in fields(Config)}


@pytest.mark.parametrize("command", FLAGS)
def test_commands_keep_their_flags(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    flags = set(re.findall(r"--([\w-]+)", capsys.readouterr().out))
    assert set(f"{FLAGS[command]} {SETTINGS}".replace("_", "-").split()) <= flags


def test_topics_keep_their_names():
    assert set(TOPICS.split()) <= set(OUTPUTS)


def test_the_renderer_keeps_its_scenes_and_names():
    scenes = "tabletop blocks cylinder office figure wall floor slab staircase clutter"
    assert set(scenes.split()) <= set(synthetic.SCENES)
    assert {"IDEAL", "SCENES", "Sensor", "World", "solids"} <= set(synthetic.__all__)
