"""Truncated, unclosed and corrupt bags."""

import os
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from test.io.bags.recordings import (
    build_stream,
    list_message_lines,
    read_labels,
    run_bag,
    write_bag,
)

FRAME_COUNT = 100


@pytest.fixture(scope="module")
def reference_labels(tmp_path_factory):
    directory = tmp_path_factory.mktemp("whole")
    assert (
        run_bag(write_bag(directory / "in", build_stream(FRAME_COUNT)), "-o", directory / "out")
        == 0
    )
    return read_labels(directory / "out")


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        *(("mcap", mode) for mode in (None, "storage", "file")),
        *(("sqlite3", mode) for mode in (None, "file")),
        *(("ros1", mode) for mode in (None, "lz4")),
    ],
)
def test_a_truncated_bag_gives_the_frames_before_the_truncation(
    tmp_path, reference_labels, capsys, storage, compression
):
    source = write_bag(tmp_path / "in", build_stream(FRAME_COUNT), storage, compression)
    file = source if source.is_file() else next(source.glob("in.*"))
    os.truncate(file, file.stat().st_size * 6 // 10)
    assert run_bag(source, "-o", tmp_path / "out") == 3
    assert "is truncated or damaged" in capsys.readouterr().err
    labels = read_labels(tmp_path / "out")
    assert 20 < len(labels) < FRAME_COUNT
    assert_array_equal(labels, reference_labels[: len(labels)])


def test_frames_in_the_sqlite_write_ahead_log_are_read(tmp_path, reference_labels):
    file = write_bag(tmp_path / "in", build_stream(4), "sqlite3") / "in.db3"
    with closing(sqlite3.connect(file)) as recorder:
        last = recorder.execute("SELECT * FROM messages WHERE id > 4").fetchall()
        recorder.executescript("DELETE FROM messages WHERE id > 4; PRAGMA journal_mode = WAL;")
        recorder.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", last)
        recorder.commit()
        assert run_bag(file, "-o", tmp_path / "out") == 3
    assert_array_equal(read_labels(tmp_path / "out"), reference_labels[:4])


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_any_corruption_gives_one_line_and_no_traceback(tmp_path, storage, capsys):
    source = write_bag(tmp_path / "in", build_stream(2), storage)
    file = source if source.is_file() else next(source.glob("in.*"))
    data, rng = file.read_bytes(), np.random.default_rng(0)
    for trial in range(30):
        offset = rng.integers(-1500, 5000) % len(data)
        file.write_bytes(data[:offset] + (rng.bytes(8) + data[offset + 8 :]) * (trial % 3 > 0))
        assert run_bag(file, "-o", tmp_path / str(trial)) in (0, 1, 3)
        assert len(list_message_lines("".join(capsys.readouterr()))) == 1
