import pytest
import yaml

from mdl_segmentation import Config
from mdl_segmentation.config.fields import Setting
from mdl_segmentation.config.parameter_file import ParameterFile
from mdl_segmentation.config.schema import SETTINGS

PLAIN = "max_range: 4\ndepth_scale: 0.001\ncrop: [0, 0, 0, 40]\nresized: true\n"
EXPECTED = Config(max_range=4, depth_scale=0.001, crop=(0, 0, 0, 40), resized=True)


def nest_under(*keys, lines=PLAIN):
    key_lines = "".join(f"{'  ' * depth}{key}:\n" for depth, key in enumerate(keys))
    return key_lines + "".join("  " * len(keys) + line for line in lines.splitlines(keepends=True))


ROS = nest_under("/**", "ros__parameters")


@pytest.fixture
def read_config(tmp_path):
    def read_config(text, encoding="utf-8"):
        path = tmp_path / "réglages du robot.yaml"
        path.write_bytes(text.encode(encoding))
        return Config.from_yaml(path)

    return read_config


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        ROS,
        nest_under("ros__parameters"),
        nest_under("mdl_segmentation", "ros__parameters"),
        nest_under("/front/mdl_segmentation", "ros__parameters"),
        nest_under("front", "renamed", "ros__parameters"),
        nest_under("planner", "ros__parameters", lines="speed: 1\n") + ROS,
        nest_under("lidar", "ros__parameters", lines="max_range: 9\n")
        + nest_under("mdl_segmentation", "ros__parameters"),
        nest_under("/**", "ros__parameters", lines="max_range: 9\n")
        + nest_under("mdl_segmentation", "ros__parameters"),
        ROS + "    use_sim_time: true\n    qos_overrides:\n      /depth: {subscription: {}}\n",
        f"%YAML 1.1\n---\n# Zoë's robot\n{ROS}...\n",
        ROS.replace("\n", "\r\n"),
        ROS.replace("\n", "  \n").rstrip(),
        "\ufeff" + ROS,
        *(ROS.replace("0.001", number) for number in ("1e-3", "1E-03", "1.0e-3", ".001", "+.001")),
        *(ROS.replace("40", number) for number in ("40.0", "040")),
        ROS.replace("[0, 0, 0, 40]", "!!python/tuple [0, 0, 0, 40]"),
    ],
)
def test_equivalent_files_give_the_same_settings(read_config, text):
    assert read_config(text) == EXPECTED


def test_utf_16_as_powershell_writes_it_is_read(read_config):
    assert read_config(ROS, "utf-16") == EXPECTED


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "/**:\n  ros__parameters:\n"])
def test_an_empty_file_gives_the_defaults(read_config, text):
    assert read_config(text) == Config()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max_rang: 4", r"'max_rang' is not a setting \(did you mean max_range\?\)"),
        (ROS.replace("max_range", "max-range"), "did you mean max_range"),
        (ROS.replace("ros__", "ros_"), "must be indented under ros__parameters"),
        (ROS + "detail: 2\n", "detail must be indented under ros__parameters"),
        (PLAIN + "max_range: 5\n", "line 5: duplicate key max_range"),
        ("max_range: 4,5", "max_range must be a finite number, not the string '4,5'"),
        ("max_range: 4 m", "not the string '4 m'"),
        ("max_range: 1:30", "not the string '1:30'"),
        ("max_range:", "max_range must be a finite number"),
        ("max_range:4", "with a space after the colon"),
        (ROS.replace("    ", "\t"), "line 3: .*'\\\\t'"),
        (PLAIN.replace(": 4", ":\xa04"), "no-break space"),
        ("crop: [1, 2", "line 1: expected ',' or ']'"),
        (f"{PLAIN}---\n{PLAIN}", "expected one document"),
        (
            nest_under("a", "ros__parameters") + nest_under("b", "ros__parameters"),
            "several nodes: /a, /b",
        ),
        ("mode: !!python/name:os.getcwd", "line 1: could not determine a constructor"),
        pytest.param("[" * 5000, "recursion", id="nested"),
        pytest.param("#" * (2**20 + 1), "too large", id="large"),
    ],
)
def test_an_error_is_one_line_that_names_the_file_and_the_cause(read_config, text, cause):
    with pytest.raises(ValueError, match=f"robot.yaml.*{cause}") as raised:
        read_config(text)
    assert "\n" not in str(raised.value)


def test_an_unsupported_encoding_is_rejected(read_config):
    with pytest.raises(ValueError, match="not UTF-8 text"):
        read_config(f"# Zoë\n{PLAIN}", "cp1252")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", {"/**": {}}),
        ("\ufeffup: [0, -1, 0.5]", {"/**": {"up": [0.0, -1.0, 0.5]}}),
        ("pairs: [[1, 2], [3, 4]]", {"/**": {"pairs": [1.0, 2.0, 3.0, 4.0]}}),
        ("mdl_segmentation: {ros__parameters: {k_p: 2}}", {"/**": {"k_p": 2}}),
        (
            "front: {a: {ros__parameters: &shared {up: [0, 1, 0]}}}\nb: {ros__parameters: *shared}",
            {"/front/a": {"up": [0, 1, 0]}, "/b": {"up": [0, 1, 0]}},
        ),
    ],
)
def test_format_for_ros_writes_flat_homogeneous_lists_without_aliases(tmp_path, text, expected):
    (tmp_path / "robot.yaml").write_text(text, "utf-8")
    file = ParameterFile(
        tmp_path / "robot.yaml", {**SETTINGS, "pairs": Setting((), "", group_size=2)}
    )
    tree = {node: {"ros__parameters": values} for node, values in expected.items()}
    assert file.format_for_ros() == yaml.dump(tree, sort_keys=False)
    assert file.setting_names == {name for values in expected.values() for name in values}
