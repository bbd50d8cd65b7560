"""Which files the bag command may replace."""

import shutil

import pytest

from test.io.bags.recordings import (
    build_stream,
    read_files,
    read_labels,
    run_bag,
    run_on_messages,
    write_bag,
)


def test_a_result_is_replaced_only_with_overwrite_and_other_files_are_kept(tmp_path, capsys):
    source, output_directory = write_bag(tmp_path / "in", build_stream()), tmp_path / "out"
    assert run_bag(source, "-o", output_directory, "--png", "--csv") == 0
    (output_directory / "notes.txt").write_text("mine")
    before = read_files(output_directory)
    assert run_bag(source, "-o", output_directory) == 1
    assert "add --overwrite" in capsys.readouterr().err
    assert read_files(output_directory) == before
    assert run_bag(source, "-o", output_directory, "--overwrite", "--humble") == 0
    names = {path.name for path in read_files(output_directory)}
    assert names == {"notes.txt", "out.db3", "metadata.yaml", "summary.json"}


@pytest.mark.parametrize("output_path", ["in", ".", "other", "in/in.mcap"])
def test_overwrite_does_not_modify_a_directory_that_is_not_a_result(tmp_path, output_path):
    source = write_bag(tmp_path / "in", build_stream())
    write_bag(tmp_path / "other", build_stream())
    before = read_files(tmp_path)
    assert run_bag(source, "-o", tmp_path / output_path, "--overwrite") == 1
    assert read_files(tmp_path) == before


def test_an_empty_directory_is_accepted(tmp_path):
    (tmp_path / "out").mkdir()
    assert run_bag(write_bag(tmp_path / "in", build_stream()), "-o", tmp_path / "out") == 0
    assert len(read_labels(tmp_path / "out")) == 3


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        ("video.mp4", "--video"),
        ("parts.csv", "--csv"),
        ("labels/000000_100.000000000.png", "--png"),
        ("out.db3", "--humble"),
    ],
)
def test_overwrite_keeps_a_file_that_the_earlier_run_did_not_write(tmp_path, name, flag, capsys):
    arguments = (write_bag(tmp_path / "in", build_stream(1)), "-o", tmp_path / "out", "--overwrite")
    assert run_bag(*arguments) == 0
    (path := tmp_path / "out" / name).parent.mkdir(exist_ok=True)
    path.write_text("user data")
    assert run_bag(*arguments) == 0
    before = read_files(tmp_path)
    assert run_bag(*arguments, flag) == 1
    assert f"{name} was not written by the earlier run" in capsys.readouterr().err
    assert read_files(tmp_path) == before and before[path] == b"user data"


@pytest.mark.parametrize("has_metadata", [True, False])
@pytest.mark.parametrize("name", ["out", "other"])
def test_overwrite_keeps_a_recording_that_holds_a_copied_summary(tmp_path, name, has_metadata):
    assert run_on_messages(tmp_path, build_stream(1)) == 0
    recording = write_bag(tmp_path / "recordings" / name, build_stream(1))
    shutil.copy(tmp_path / "out/summary.json", recording)
    if not has_metadata:
        (recording / "metadata.yaml").unlink()
    before = read_files(tmp_path)
    assert run_bag(tmp_path / "in", "-o", recording, "--overwrite") == 1
    assert read_files(tmp_path) == before


def test_overwrite_keeps_an_earlier_result_that_is_the_input_of_another_job(tmp_path, capsys):
    source = write_bag(tmp_path / "a", build_stream(1))
    assert run_bag(source, "-o", tmp_path / "out/a") == 0
    (tmp_path / "b").symlink_to(tmp_path / "out/a")
    before = read_files(tmp_path)
    assert run_bag(source, tmp_path / "b", "-o", tmp_path / "out", "--overwrite") == 1
    assert "is or contains the input" in capsys.readouterr().err
    assert read_files(tmp_path) == before
