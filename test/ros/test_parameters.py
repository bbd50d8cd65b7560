"""Settings as parameters: live, on the command line and in files."""

import subprocess

import numpy as np
import pytest
from rcl_interfaces.msg import ParameterType
from rcl_interfaces.srv import DescribeParameters, GetParameters
from rclpy.parameter import parameter_value_to_python

from mdl_segmentation import Config
from mdl_segmentation.config.schema import SETTINGS
from mdl_segmentation.io.messages.image import read_pixels
from mdl_segmentation.io.messages.types import TF_MESSAGE
from mdl_segmentation.ros.message_factory import has_message_type
from mdl_segmentation.ros.tools.demo import start_node_process

from .harness import build_image, segment_frame


def get_parameters(harness, *names):
    values = harness.call_service(GetParameters, "get_parameters", names=list(names)).values
    return [parameter_value_to_python(value) for value in values]


def describe_parameters(harness, *names):
    return harness.call_service(
        DescribeParameters, "describe_parameters", names=list(names)
    ).descriptors


def run_until_error(*arguments):
    with start_node_process(*arguments, stderr=subprocess.PIPE, text=True) as process:
        error = process.communicate(timeout=120)[1]
    assert process.returncode == 1 and "Traceback" not in error
    return error.splitlines()[-1]


def test_each_setting_has_a_description_and_its_range(harness):
    described = dict(zip(SETTINGS, describe_parameters(harness, *SETTINGS), strict=True))
    assert all(SETTINGS[name].effect in item.description for name, item in described.items())
    (rate,), (step,) = (
        described["marker_rate"].floating_point_range,
        described["decimation"].integer_range,
    )
    assert (rate.from_value, rate.to_value, step.from_value, step.to_value) == (0.01, 1000, 1, 16)
    assert "silhouette" in described["mode"].additional_constraints


def test_a_change_acts_on_the_next_frame_and_integers_convert_to_floats(harness):
    harness.publish_and_wait(build_image(), "labels")
    settings = {"max_range": 3, "crop": [40, 0, 0, 0], "decimation": 2}
    assert harness.set_parameters(**settings).successful
    labels = read_pixels(harness.publish_and_wait(build_image(), "labels", camera=None))
    assert labels.shape == (240, 320) and not labels[:, :40].any()
    np.testing.assert_array_equal(labels, segment_frame(**settings).labels)
    assert repr(get_parameters(harness, "max_range")) == "[3.0]"
    assert describe_parameters(harness, "max_range")[0].type == ParameterType.PARAMETER_DOUBLE


@pytest.mark.parametrize(
    ("update", "reason"),
    [
        ({"min_range": 5.0, "max_range": 2.0}, "must be below max_range"),
        ({"mode": "rnage"}, "one of range"),
        ({"max_range": "far"}, "max_range must be a finite number"),
        ({"max_range": None}, "max_range must be a finite number"),
        ({"decimation": 99}, "decimation"),
    ],
)
def test_an_invalid_update_is_rejected_atomically(harness, update, reason):
    result = harness.set_parameters(detail=2.0, **update)
    assert not result.successful and reason in result.reason
    assert get_parameters(harness, "detail", *update) == [
        getattr(Config(), name) for name in ("detail", *update)
    ]


@pytest.mark.skipif(has_message_type(TF_MESSAGE), reason="tf2_msgs is installed")
def test_up_frame_is_rejected_without_tf2_msgs(harness):
    assert "tf2_msgs" in harness.set_parameters(up_frame="base_link").reason


def test_files_with_a_bom_crlf_or_any_section_layout_are_read(start_node, tmp_path):
    files = {
        "plain é.yaml": "\ufeffmin_range: 1e-1\r\nintrinsics: [260, 260, 159.5, 119.5]\r\n",
        "named.yaml": "mdl_segmentation:\n  ros__parameters:\n    max_range: 3\n",
        "two.yaml": "/left/mdl_segmentation: {ros__parameters: {detail: 2}}\n"
        "/right/mdl_segmentation: {ros__parameters: {detail: 4}}\n",
        "other.yaml": "/right/mdl_segmentation: {ros__parameters: {decimation: 2}}\n",
        "empty.yaml": "/**:\n  ros__parameters:\n    # detail: 3\n",
    }
    arguments = []
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode())
        arguments += ["--params-file", str(tmp_path / name)]
    harness = start_node(*arguments, namespace="left")
    values = get_parameters(harness, "min_range", "max_range", "detail", "decimation", "intrinsics")
    assert values == [0.1, 3.0, 2.0, 1, [260.0, 260.0, 159.5, 119.5]]
    assert "other.yaml has no section for /left/mdl_segmentation" in harness.log


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("/**: {ros__parameters: {max_rnage: 2.0}}", "'max_rnage' is not a setting (did you mean"),
        ("detail: 100", "detail must be from"),
        ("detail: 1\n\tmode: range", "line 2"),
    ],
)
def test_an_invalid_file_stops_the_node_with_its_error(tmp_path, text, reason):
    (tmp_path / "settings.yaml").write_text(text)
    assert reason in run_until_error("--params-file", str(tmp_path / "settings.yaml"))


def test_the_shipped_settings_file_holds_the_defaults(pytestconfig):
    assert Config.from_yaml(pytestconfig.rootpath / "config/settings.yaml") == Config()
