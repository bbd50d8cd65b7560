"""All files hold the same frames, also after Ctrl-C or a write error."""

import csv
import os
import resource
import signal
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mdl_segmentation.core.parts import PART
from mdl_segmentation.synthetic import render
from test.io.bags.recordings import (
    DEPTH_TOPIC,
    INFO_TOPIC,
    build_stream,
    list_message_lines,
    read_labels,
    read_parts,
    read_summary,
    run_on_messages,
    write_bag,
)
from test.io.messages.builders import build_camera_info, build_image

COMMAND = [sys.executable, "-m", "mdl_segmentation", "bag"]


@pytest.fixture(scope="module")
def long_bag(tmp_path_factory):
    return write_bag(
        tmp_path_factory.mktemp("long") / "in", build_stream(3000), compression="storage"
    )


def assert_all_files_agree(output_directory):
    """Assert that the bag, the CSV and the PNGs hold the same frames, and return their count."""
    parts = read_parts(output_directory)
    assert (
        len(parts)
        == len(read_labels(output_directory))
        == read_summary(output_directory)["frames"]
        > 0
    )
    assert len(list((output_directory / "labels").iterdir())) == len(parts)
    table = np.genfromtxt(output_directory / "parts.csv", delimiter=",", names=True)
    assert_array_equal(table["id"], np.concatenate(parts)["id"])
    assert not read_summary(output_directory)["finished"]
    return len(parts)


def test_csv_pngs_and_video_hold_every_frame(tmp_path, output_directory):
    assert run_on_messages(tmp_path, build_stream(), "--csv", "--png", "--video") == 0
    with (output_directory / "parts.csv").open() as file:
        rows = list(csv.DictReader(file))
    parts = np.concatenate(read_parts(output_directory))
    for name in PART.names:
        assert_array_equal(np.float32([row[name] or "nan" for row in rows]), parts[name])
    assert [rows[-1][name] for name in ("format_version", "frame", "stamp_sec")] == [*"12", "100"]
    pngs = sorted((output_directory / "labels").iterdir())
    assert pngs[1].name == "000001_100.100000000.png"
    assert_array_equal(
        [cv2.imread(str(png), cv2.IMREAD_UNCHANGED) for png in pngs], read_labels(output_directory)
    )
    video = cv2.VideoCapture(str(output_directory / "video.mp4"))
    assert (video.get(cv2.CAP_PROP_FRAME_COUNT), video.get(cv2.CAP_PROP_FPS)) == (3, 10)
    video_frame = video.read()[1].astype(int)
    for left in (0, 164):  # in both halves, the board stands out from the wall
        assert np.abs(video_frame[85, left + 70] - video_frame[130, left + 140]).max() > 40


def wait_until(condition, process):
    deadline = time.monotonic() + 600
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_after_ctrl_c_every_file_is_readable(long_bag, tmp_path, signal_number):
    output_directory = tmp_path / "out"
    command = [*COMMAND, long_bag, "-o", output_directory, "--csv", "--png", "--video"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: len(list(output_directory.glob("labels/*.png"))) > 2, process)
        process.send_signal(signal_number)
        (message,) = list_message_lines(process.communicate()[1])
    frames = assert_all_files_agree(output_directory)
    assert process.returncode == 130
    assert f"interrupted; {frames} frames of 3000" in message
    assert (
        cv2.VideoCapture(str(output_directory / "video.mp4")).get(cv2.CAP_PROP_FRAME_COUNT)
        == frames
    )


def test_ctrl_c_stops_every_worker_and_leaves_their_results_readable(long_bag, tmp_path):
    bags = [tmp_path / name for name in "abc"]
    for link in bags:
        link.symlink_to(long_bag)
    output_directory = tmp_path / "out"
    command = [*COMMAND, *bags, "-o", output_directory, "--csv", "--png", "--jobs", "2"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        wait_until(
            lambda: all(any(output_directory.glob(f"{name}/labels/*.png")) for name in "ab"),
            process,
        )
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        lines = list_message_lines(process.communicate()[1])
    assert (process.returncode, len(lines)) == (130, 3)
    assert all(assert_all_files_agree(output_directory / name) < 3000 for name in "ab")
    assert not (output_directory / "c").exists()


@pytest.mark.parametrize("flags", [[], ["--humble"]])
def test_at_a_file_size_limit_committed_frames_stay_readable(long_bag, tmp_path, flags):
    def set_file_size_limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    command = [*COMMAND, long_bag, "-o", tmp_path, "--csv", "--png", *flags]
    process = subprocess.run(
        command, capture_output=True, text=True, preexec_fn=set_file_size_limit
    )
    assert process.returncode == 3, process.stderr
    assert f"; {assert_all_files_agree(tmp_path)} frames of 3000" in process.stderr


@pytest.mark.parametrize(("size", "flags"), [(600, []), (900, ["--humble"]), (2600, ["--video"])])
def test_on_a_full_disk_committed_frames_stay_readable(long_bag, tmp_path, size, flags):
    (tmp_path / "disk").mkdir()
    mount = f'mount -t tmpfs -o size={size}k tmpfs "$0/disk"'
    if subprocess.run(["sh", "-c", f"unshare -rm {mount}", tmp_path]).returncode:
        pytest.skip("a small disk cannot be mounted in a namespace of the test's own")
    script = f'{mount}; "$@"; status=$?; cp -r "$0/disk/out" "$0"; exit $status'
    command = [*COMMAND, long_bag, "-o", tmp_path / "disk/out", "--csv", "--png", *flags]
    process = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, tmp_path, *command], capture_output=True, text=True
    )
    assert process.returncode == 3, process.stderr
    frames = assert_all_files_agree(tmp_path / "out")
    assert "writing failed" in process.stderr and f"; {frames} frames of 3000" in process.stderr
    if "--video" in flags:
        video = cv2.VideoCapture(str(tmp_path / "out/video.mp4"))
        assert video.get(cv2.CAP_PROP_FRAME_COUNT) == frames


def test_with_up_the_video_shows_the_floor_in_green_and_obstacles_in_red(tmp_path):
    frame = render("office", shape=(240, 320))
    messages = [
        (INFO_TOPIC, build_camera_info(frame.camera, (240, 320))),
        (DEPTH_TOPIC, build_image(frame.depth, "16UC1")),
    ]
    assert run_on_messages(tmp_path, messages, "--video", "--up", *frame.up.round(5)) == 0
    panel = cv2.VideoCapture(str(tmp_path / "out/video.mp4")).read()[1][-240:-120, -160:]
    heights = frame.to_world(frame.camera.rays((240, 320)) * frame.true_depth[..., None])[
        ::2, ::2, 2
    ]
    for mask, channel in ((heights < 0.001, 1), ((heights > 0.2) & (heights < 0.6), 2)):
        assert np.mean(panel[mask].argmax(axis=1) == channel) > 0.8
