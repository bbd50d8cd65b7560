"""The file formats that the image command reads."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from mdl_segmentation import Segmenter
from mdl_segmentation.io.files.formats import read_frame, read_mask
from mdl_segmentation.io.files.pcd import read_pcd
from test.io.bags.recordings import list_message_lines
from test.io.files.samples import (
    DEPTH,
    INTRINSICS,
    MASK,
    METERS,
    POINTS,
    change_directory,  # noqa: F401
    encode_npy,
    encode_pcd,
    encode_with_pillow,
    read_column,
    read_labels,
    read_table,
    run_image,
)
from test.io.messages.builders import (
    CAMERA,
    compute_points,
    encode_image,
)


def add_ids(cases):
    return [pytest.param(*case, id=f"{index}{case[0]}") for index, case in enumerate(cases)]


@pytest.mark.parametrize(
    ("name", "content", "depth"),
    add_ids(
        [
            ("a.png", encode_image(DEPTH), DEPTH),
            ("a.PNG", encode_image(DEPTH, ".tiff"), DEPTH),
            ("a.tif", encode_with_pillow(DEPTH.astype(">u2"), "TIFF"), DEPTH),
            ("a.tiff", encode_with_pillow(METERS, "TIFF"), METERS),
            ("a.pgm", encode_image(DEPTH, ".pgm"), DEPTH),
            ("a.npy", encode_npy(DEPTH), DEPTH),
            ("a.npy", encode_npy(np.asfortranarray(DEPTH, ">i8")[..., None]), DEPTH),
            ("a.npy", encode_npy(METERS.astype(float)), METERS),
            *(
                ("a.pcd", encode_pcd(encoding=encoding), METERS)
                for encoding in ("ascii", "binary", "binary_compressed")
            ),
        ]
    ),
)
def test_every_format_gives_the_same_labels_as_the_library(name, content, depth):
    assert run_image({name: content}, *INTRINSICS) == 0
    assert_array_equal(read_labels(), Segmenter().segment(depth, CAMERA).labels)
    assert_allclose(read_column("z"), [1, 2], atol=0.002)


@pytest.mark.parametrize(("x_forward", "forward_axis"), [(False, "z"), (True, "x")])
def test_a_cloud_needs_no_camera_and_keeps_its_axes(x_forward, forward_axis):
    assert run_image({"a.pcd": encode_pcd(compute_points(METERS, x_forward=x_forward))}) == 0
    assert read_table()["camera"]["fx"] == pytest.approx(CAMERA.fx, abs=0.01)
    assert read_table()["axes"] == ("x_forward" if x_forward else "optical")
    assert_allclose(read_column(forward_axis), [1, 2], atol=0.002)


@pytest.mark.parametrize("mode", ["intensity", "silhouette"])
@pytest.mark.parametrize("suffix", [".png", ".bmp", ".jpg"])
def test_an_intensity_image_needs_no_camera(mode, suffix):
    assert (
        run_image({f"a{suffix}": encode_image(np.dstack([MASK] * 3), suffix)}, "--mode", mode) == 0
    )
    assert np.mean((read_labels() == read_labels()[55, 70]) == (MASK > 0)) > 0.97
    assert (read_table()["axes"], read_table()["camera"]) == ("pixels", None)


def test_the_silhouette_of_a_transparent_image_is_its_alpha_channel():
    noise = np.random.default_rng(0).integers(0, 256, (*MASK.shape, 3), np.uint8)
    assert run_image({"a.png": encode_image(np.dstack([noise, MASK]))}, "--mode", "silhouette") == 0
    assert_array_equal(read_labels() > 0, MASK > 0)


def test_a_photograph_is_rotated_by_its_exif_orientation():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert (
        run_image(
            {"a.jpg": encode_with_pillow(MASK, "JPEG", exif=exif.tobytes())}, "--mode", "intensity"
        )
        == 0
    )
    assert read_labels().shape == MASK.T.shape


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    add_ids(
        [
            ("a.png", encode_image(MASK), "mono8 cannot hold depth"),
            ("a.png", encode_image(cv2.applyColorMap(MASK, cv2.COLORMAP_JET)), "color, not depth"),
            ("a.jpg", encode_image(MASK, ".jpg"), "JPEG destroys depth"),
            ("a.png", encode_image(DEPTH)[:-99], "truncated or corrupt"),
            ("a.png", b"", "no readable PNG"),
            ("a.png", encode_image(np.zeros((2, 8193), np.uint16)), "too large"),
            (
                "a.tif",
                encode_with_pillow(
                    METERS, "TIFF", save_all=True, append_images=[Image.new("F", (2, 2))]
                ),
                "several pages",
            ),
            ("a.pgm", encode_image(DEPTH, ".pgm")[:-9], "truncated"),
            ("a.pgm", b"P2 2 2 4095 1 2 x 4", "truncated or corrupt"),
            ("a.pgm", b"P5 2 2", "must give the width"),
            ("a.npy", encode_npy(DEPTH)[:-9], "truncated"),
            ("a.npy", encode_npy(np.array([{}])), "not numeric"),
            ("a.npy", encode_npy(np.stack([DEPTH] * 2)), "not (2, 120, 160) of uint16"),
            ("a.npy", encode_npy(METERS * 1000), "depth_scale"),
            ("a.pcd", encode_pcd(POINTS.reshape(1, -1, 3)), "unordered"),
            ("a.pcd", encode_pcd().replace(b"HEIGHT 120", b"HEIGHT 99999"), "too large"),
            ("a.pcd", encode_pcd().replace(b"x y z", b"x y w"), "needs the fields x, y and z"),
            ("a.pcd", encode_pcd().replace(b"F F F F", b"F F F U"), "must have TYPE F"),
            ("a.pcd", encode_pcd().replace(b"WIDTH 160", b"WIDTH"), "WIDTH must be an integer"),
            ("a.pcd", encode_pcd().replace(b"DATA binary", b"DATA zip"), "DATA must be one of"),
            ("a.pcd", encode_pcd()[:-9], "truncated"),
            ("a.pcd", encode_pcd(encoding="binary_compressed")[:-9], "truncated"),
            (
                "a.pcd",
                encode_pcd(encoding="ascii").rsplit(b"\n", 2)[0],
                "holds 19199 points, not the 19200",
            ),
            ("a.pcd", b"ply\n", "not a PCD file"),
        ]
    ),
)
def test_an_invalid_file_is_rejected_in_one_line(name, content, cause, capsys):
    assert run_image({name: content}, *INTRINSICS) == 1
    (line,) = list_message_lines(capsys.readouterr().err)
    assert line.startswith(f"{name}: ") and cause in line
    assert not Path("out").exists()


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
def test_a_corrupt_pcd_gives_points_or_a_value_error(encoding, tmp_path):
    data, rng, rejected_count = (
        encode_pcd(POINTS[28:34, 38:44], encoding),
        np.random.default_rng(0),
        0,
    )
    for _ in range(500):
        corrupted = bytearray(data)
        corrupted[rng.integers(len(data))] = rng.choice([*b"019 \n", *rng.bytes(5)])
        (path := tmp_path / "a.pcd").write_bytes(corrupted)
        try:
            assert len({axis.shape for axis in read_pcd(path)}) == 1
        except ValueError:
            rejected_count += 1
    assert 0 < rejected_count < 500


@pytest.mark.parametrize("maxval", [2000, 4095, 65535])
@pytest.mark.parametrize("magic", ["P5", "P2"])
def test_pgm_samples_are_millimeters_for_any_maxval(magic, maxval):
    text = " ".join(map(str, DEPTH.ravel())) + "\n"
    samples = DEPTH.astype(">u2").tobytes() if magic == "P5" else text.encode()
    Path("a.pgm").write_bytes(f"{magic}\n# depth\n160 120\n{maxval}\n".encode() + samples)
    assert_array_equal(read_frame(Path("a.pgm"), "range").get_depth(), DEPTH)


@pytest.mark.parametrize("image_mode", ["1", "L", "P", "RGB", "RGBA"])
def test_an_ignore_mask_is_read_in_any_image_mode(image_mode):
    Image.fromarray(MASK).convert(image_mode).save("mask.png")
    assert_array_equal(read_mask(Path("mask.png"), "ignore_mask"), MASK > 0)


def test_the_instance_labels_of_a_palette_image_are_its_indices():
    image = Image.fromarray(MASK // 85)
    image.putpalette([255, 255, 255] * 4)
    image.save("labels.png")
    assert_array_equal(read_mask(Path("labels.png"), "instance_labels"), MASK // 85)
