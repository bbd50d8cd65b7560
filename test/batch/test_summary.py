"""Reruns, and the files in format_1/, which release 0.1 (commit 9b28d11) wrote and read.

They came from a rendered bag, by `mdl-segment bag recordings/tabletop -o results/tabletop` with
the flags of `rerun_command`. Do not regenerate them.
"""

import csv
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mdl_segmentation import Config
from test.io.bags.recordings import read_bag, read_files, read_labels, read_parts, run_bag

FORMAT_1 = Path(__file__).parent / "format_1"


def test_a_settings_file_of_format_1_is_read():
    expected = Config(max_range=4, up=(0, -0.8, -0.6), marker_points=500)
    assert Config.from_yaml(FORMAT_1 / "settings.yaml") == expected


def test_a_result_of_format_1_is_read():
    directory = FORMAT_1 / "results/tabletop"
    labels, parts = read_labels(directory), read_parts(directory)
    assert labels.shape == (2, 48, 64)
    for frame_labels, frame_parts in zip(labels, parts):
        pixel_counts = np.bincount(frame_labels.ravel())[frame_parts["id"]]
        assert_array_equal(pixel_counts, frame_parts["pixels"])
    pngs = [
        cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in sorted(directory.glob("*/*.png"))
    ]
    assert_array_equal(pngs, labels)
    rows = list(csv.DictReader((directory / "parts.csv").read_text().splitlines()))
    assert_array_equal(np.float32([row["z"] for row in rows]), np.concatenate(parts)["z"])
    assert len(read_bag(directory)["/mdl_segmentation/markers"]) == 2


@pytest.fixture
def rerun_command(tmp_path, monkeypatch):
    """The command's arguments, in a copy of format_1/ whose summary has the copy's path."""
    monkeypatch.chdir(shutil.copytree(FORMAT_1, tmp_path / "copy"))
    path = Path("results/tabletop/summary.json")
    summary = json.loads(path.read_text())
    summary["job"]["source"]["path"] = str(Path("recordings/tabletop").resolve())
    path.write_text(json.dumps(summary))
    return [
        *("recordings/tabletop", "results", "-o", "results"),
        *("--settings", "settings.yaml", "--calibration", "camera.yaml"),
        *("--outputs", "all", "--csv", "--png", "--video"),
    ]


def test_a_rerun_skips_a_finished_result_of_format_1(rerun_command, capsys):
    before = read_files(Path())
    assert run_bag(*rerun_command) == 0
    assert "skipped, as done: 2 frames" in capsys.readouterr().out
    assert read_files(Path()) == before


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ("--max-range 3", "max_range"),
        ("--voxel-size 0.2", "voxel_size"),  # release 0.1 had no such setting
        ("--ignore-mask /mask", "masks"),
        ("--outputs cloud", "outputs"),
        ("--humble", "humble"),
    ],
)
def test_a_rerun_of_another_job_is_rejected(rerun_command, flags, name, capsys):
    assert run_bag(*rerun_command, *flags.split()) == 1
    assert f"differs in {name}: add --overwrite" in capsys.readouterr().err


def test_overwrite_replaces_every_file_of_a_result_of_format_1(rerun_command):
    assert run_bag("recordings/tabletop", "-o", "results/tabletop", "--overwrite") == 0
    names = {path.name for path in read_files(Path("results"))}
    assert names == {"tabletop.mcap", "metadata.yaml", "summary.json"}
