"""Input files of the image command, and readers of its output."""

import io
import json
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mdl_segmentation.__main__ import main
from test.io.messages.builders import CAMERA, compute_points, render_board_and_wall, to_millimeters

INTRINSICS = ("--intrinsics", CAMERA.fx, CAMERA.fy, CAMERA.cx, CAMERA.cy)
METERS = render_board_and_wall()
DEPTH = to_millimeters(METERS)
MASK = np.where(METERS == 1, 255, 0).astype(np.uint8)
POINTS = compute_points(METERS).astype(np.float32)
ROS_CALIBRATION = """\
image_width: 160
image_height: 120
camera_name: depth
camera_matrix:
  rows: 3
  cols: 3
  data: [140., 0., 81.5,
         0., 142., 58., 0., 0., 1.]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.1, 0.02, 0.001, 0, 0]
rectification_matrix:
  rows: 3
  cols: 3
  data: [1, 0, 0, 0, 1, 0, 0, 0, 1]
projection_matrix:
  rows: 3
  cols: 4
  data: [130, 0, 80, 0, 0, 131, 60, 0, 0, 0, 1, 0]
"""


def encode_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def encode_with_pillow(pixels, encoding, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, encoding, **options)
    return file.getvalue()


def compress_lzf(data):
    """LZF in 4-byte words: a literal, or a back-reference for a run of the previous word."""
    words, compressed, index = [data[index : index + 4] for index in range(0, len(data), 4)], b"", 0
    while index < len(words):
        repeats = 0
        while (
            index
            and repeats < 60
            and words[index + repeats : index + repeats + 1] == [words[index - 1]]
        ):
            repeats += 1
        length = 4 * repeats - 2
        if not repeats:
            compressed += b"\x03" + words[index]
        else:
            compressed += bytes([length << 5, 3] if length < 7 else [7 << 5, length - 7, 3])
        index += repeats or 1
    return struct.pack("<II", len(compressed), len(data)) + compressed


def encode_pcd(points=POINTS, encoding="binary"):
    rows, columns, _ = points.shape
    records = np.insert(points.reshape(-1, 3), 0, 7, axis=1).astype("<f4")
    header = (
        "# .PCD v0.7\nVERSION 0.7\nFIELDS rgb x y z\nSIZE 4 4 4 4\nTYPE F F F F\nCOUNT 1 1 1 1\n"
        f"WIDTH {columns}\nHEIGHT {rows}\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {len(records)}\n"
        f"DATA {encoding}\n"
    ).encode()
    if encoding == "ascii":
        return header + "".join(" ".join(map(str, row)) + "\n" for row in records).encode()
    return header + (
        records.tobytes() if encoding == "binary" else compress_lzf(records.T.tobytes())
    )


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    """Runs each test of a module that imports it in an empty working directory."""
    monkeypatch.chdir(tmp_path)


def run_image(files, *flags):
    for name, content in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(content)
    return main(["image", *files, "-o", "out", *map(str, flags)])


def read_labels(name="a"):
    return np.asarray(Image.open(f"out/{name}.labels.png"))


def read_table(name="a"):
    return json.loads(Path(f"out/{name}.parts.json").read_text())


def read_column(name, result_name="a"):
    return sorted(part[name] for part in read_table(result_name)["parts"])
