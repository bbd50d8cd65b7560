import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from mdl_segmentation.__main__ import main
from mdl_segmentation.cli.parser import build_parser
from mdl_segmentation.requirements import get_install_hint

DOCS = Path(__file__).parents[1] / "docs"


def run_python(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def build_script_without(*modules):
    return (
        f"import sys; sys.modules.update(dict.fromkeys({modules}))\n"
        "from mdl_segmentation.__main__ import main; sys.exit(main())"
    )


def assert_examples_parse(text):
    examples = re.findall(r"^ *mdl-segment ((?:image|bag|compile)(?!.*--help).*)", text, re.M)
    assert examples
    for example in examples:
        build_parser().parse_args(shlex.split(example, comments=True))


@pytest.mark.parametrize("command", [[], ["image"], ["bag"], ["compile"]])
def test_help_imports_no_slow_module_and_shows_examples_that_parse(command):
    process = run_python(
        build_script_without("numpy", "numba", "cv2", "rosbags", "rclpy"), *command, "--help"
    )
    assert process.returncode == 0, process.stderr
    assert_examples_parse(process.stdout.partition("examples:")[2])


def test_the_manual_names_every_flag_that_is_no_setting_and_its_examples_parse(capsys):
    manual = (DOCS / "command-line.md").read_text("utf-8")
    assert_examples_parse(manual)
    for command in ("image", "bag"):
        with pytest.raises(SystemExit):
            main([command, "--help"])
        options = capsys.readouterr().out.partition("\noptions:")[2].partition("\nsettings:")[0]
        flags = re.findall(r"--[a-z-]+", options)
        assert flags and [flag for flag in flags if flag not in manual] == []


@pytest.mark.parametrize(
    "line", ["", "bags", "bag in", "image a -o b --mode depth", "bag a -o b --crop 1 2"]
)
def test_wrong_usage_is_one_line_and_status_2(line, capsys):
    with pytest.raises(SystemExit) as raised:
        main(line.split())
    assert raised.value.code == 2
    assert capsys.readouterr().err.count("\n") == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("", "missing: No such file"),
        ("--settings robot.yaml", "robot.yaml: No such file"),
        ("--decimation 0", "decimation must be from 1 to 16"),
        ("--calibration c.yaml --intrinsics 9 9 4 4", "omit one"),
        ("--ignore-mask m.png --mode intensity", "need the range mode, not intensity"),
    ],
)
@pytest.mark.parametrize("command", ["image", "bag"])
def test_a_failure_is_one_line_and_status_1(command, flags, cause, capsys, tmp_path, monkeypatch):
    pytest.importorskip("rosbags")
    monkeypatch.chdir(tmp_path)
    assert main([command, "missing", "-o", "out", *flags.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_a_missing_extra_gives_an_install_hint():
    process = run_python(build_script_without("rosbags"), "bag", "in", "-o", "out")
    assert process.returncode == 1
    assert process.stderr.startswith("mdl-segment: rosbags cannot be imported")
    assert process.stderr.endswith(f"{get_install_hint('rosbags')}\n")


_LIST_LATE_KERNELS_SCRIPT = """
import gc, sys
sys.modules["rclpy"] = None
from numba.core.dispatcher import Dispatcher
from mdl_segmentation.__main__ import main

def list_compiled():
    kernels = [item for item in gc.get_objects() if issubclass(type(item), Dispatcher)]
    return {f"{item.py_func.__name__}{types}" for item in kernels for types in item.signatures}

assert main(["compile"]) == 0
before = list_compiled()
for mode in ("range", "intensity", "silhouette"):
    for bag in sys.argv[1:]:
        flags = ["--mode", mode, "--outputs", "all", "--up", "0", "-1", "0"]
        assert main(["bag", bag, "-o", f"{bag}-{mode}", *flags]) == 0
sys.exit("\\n".join(sorted(list_compiled() - before)) or 0)
"""


def test_after_compile_no_mode_or_output_needs_another_kernel(tmp_path):
    from mdl_segmentation.synthetic import render
    from test.io.bags.recordings import DEPTH_TOPIC, INFO_TOPIC, write_bag
    from test.io.messages.builders import build_camera_info, build_compressed_depth, build_image

    frame = render("tabletop", shape=(120, 160))
    info = (INFO_TOPIC, build_camera_info(frame.camera))
    streams = {
        "rvl": [build_compressed_depth(frame.depth, "rvl")] * 2,
        "png": [build_compressed_depth(frame.depth, "png")],
        "float": [build_image(frame.true_depth, "32FC1")] * 2,
    }
    bags = [
        write_bag(tmp_path / name, [info, *((DEPTH_TOPIC, msg) for msg in messages)])
        for name, messages in streams.items()
    ]
    process = run_python(_LIST_LATE_KERNELS_SCRIPT, *bags)
    assert process.returncode == 0, process.stderr
