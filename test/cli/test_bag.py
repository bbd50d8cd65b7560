"""The flags and messages of the bag command."""

import sys

import pytest

from mdl_segmentation.io.outputs import OUTPUTS
from test.io.bags.recordings import (
    assert_labels_as_expected,
    build_stream,
    read_bag,
    read_summary,
    run_bag,
    run_on_messages,
    write_bag,
)


def test_navigation_outputs_need_up(tmp_path, output_directory, capsys):
    source = write_bag(tmp_path / "in", build_stream(1))
    assert run_bag(source, "-o", output_directory, "--outputs", "obstacles") == 1
    assert "--up-frame or --up" in capsys.readouterr().err
    assert run_bag(source, "-o", output_directory, "--outputs", "all") == 0
    stored = {topic.rpartition("/")[2] for topic in read_bag(output_directory)}
    assert OUTPUTS.keys() - stored == {"ground", "obstacles", "clearing", "scan"}


def test_a_terminal_is_shown_a_progress_bar(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert run_on_messages(tmp_path, build_stream()) == 0
    assert "| 0/3 [" in capsys.readouterr().err


def test_a_flag_overrides_the_settings_file(tmp_path, output_directory):
    settings = tmp_path / "robot.yaml"
    settings.write_text("/**:\n  ros__parameters:\n    max_range: 1.5\n    crop: [9, 9, 9, 9]\n")
    assert (
        run_on_messages(tmp_path, build_stream(), "--settings", settings, "--crop", 0, 40, 0, 0)
        == 0
    )
    assert_labels_as_expected(output_directory, max_range=1.5, crop=(0, 40, 0, 0))


@pytest.mark.parametrize("flags", [[], ["--humble"]])
def test_paths_may_hold_any_characters(tmp_path, flags):
    name = "scène à 100%d #1?"
    source = write_bag(tmp_path / "in", build_stream(), "sqlite3").rename(tmp_path / name)
    assert run_bag(source, "-o", tmp_path / f"{name} out", "--png", "--video", *flags) == 0
    assert {path.name for path in tmp_path.iterdir()} == {name, f"{name} out"}
    assert read_summary(tmp_path / f"{name} out")["frames"] == 3
    assert (tmp_path / f"{name} out" / "video.mp4").stat().st_size > 1000
