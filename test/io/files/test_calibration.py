import json

import cv2
import numpy as np
import pytest

from mdl_segmentation import Camera, Config
from mdl_segmentation.io.files.calibration import read_calibration, select_camera_info
from mdl_segmentation.io.messages.camera_info import parse_camera_info
from mdl_segmentation.io.messages.decode import Frame
from test.io.files.samples import DEPTH, ROS_CALIBRATION

PINHOLE = Camera(140, 142, 81.5, 58)
DISTORTED = Camera(140, 142, 81.5, 58, (-0.1, 0.02, 0.001, 0, 0))
FISHEYE = Camera(140, 142, 81.5, 58, (0.03, 0, 0, 0), "equidistant")
MATRIX = np.array([[140, 0, 81.5], [0, 142, 58], [0, 0, 1]])
UNDISTORTED = f"image_width: 160\nimage_height: 120\ncamera_matrix: {MATRIX.tolist()}\n"
OPEN3D = {"width": 160, "height": 120, "intrinsic_matrix": MATRIX.T.ravel().tolist()}
REALSENSE = {"width": 160, "height": 120, "fx": 140, "fy": 142, "ppx": 81.5, "ppy": 58}
ECHOED = """\
header: {stamp: {sec: 1, nanosec: 2}, frame_id: camera}
height: 120
width: 160
distortion_model: plumb_bob
d: [-0.1, 0.02, 0.001, 0.0, 0.0]
k: [140.0, 0.0, 81.5, 0.0, 142.0, 58.0, 0.0, 0.0, 1.0]
p: [130.0, 0.0, 80.0, 0.0, 0.0, 131.0, 60.0, 0.0, 0.0, 0.0, 1.0, 0.0]
binning_x: 0
binning_y: 0
roi: {x_offset: 0, y_offset: 0, height: 0, width: 0, do_rectify: false}
---
"""


@pytest.fixture
def read_camera(tmp_path):
    def read_camera(text, suffix=".yaml", **settings):
        (path := tmp_path / f"camera{suffix}").write_bytes(text.encode())
        config = Config(**settings)
        info = select_camera_info(read_calibration(path, config), Frame(DEPTH, "16UC1"))
        return parse_camera_info(info, DEPTH.shape, config.lens, config.resized)[0]

    return read_camera


def format_opencv(suffix, **nodes):
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for name, value in {"image_width": 160, "image_height": 120, **nodes}.items():
        storage.write(name, value)
    return storage.releaseAndGetString()


@pytest.mark.parametrize(
    "text",
    [
        ROS_CALIBRATION,
        "\ufeff" + ROS_CALIBRATION.replace("\n", "\r\n"),
        ROS_CALIBRATION.replace("0.001", "1e-3").replace("140.", "1.4e2").replace("-0.1", "-.1"),
        ECHOED,
        ECHOED.replace("\nd:", "\nD:").replace("\nk:", "\nK:").replace("\np:", "\nP:"),
    ],
)
def test_equivalent_ros_files_give_the_same_camera(read_camera, text):
    assert read_camera(text) == DISTORTED
    assert read_camera(text, lens="rectified") == Camera(130, 131, 80, 60)


@pytest.mark.parametrize("suffix", [".yml", ".xml", ".json"])
@pytest.mark.parametrize(
    "keys",
    [("camera_matrix", "distortion_coefficients"), ("cameraMatrix", "distCoeffs"), ("K", "D")],
)
def test_a_file_that_opencv_wrote_is_read(read_camera, suffix, keys):
    text = format_opencv(suffix, **dict(zip(keys, (MATRIX, np.array([DISTORTED.distortion])))))
    assert read_camera(text, suffix) == DISTORTED
    assert read_camera("\ufeff" + text.replace("\n", "\r\n"), suffix) == DISTORTED
    assert read_camera(text.replace("\n", "\r"), suffix) == DISTORTED


def test_an_error_of_opencv_names_the_file(read_camera):
    with pytest.raises(ValueError, match=r"camera\.xml: OpenCV's FileStorage cannot read it"):
        read_camera(format_opencv(".xml", K=MATRIX).replace("</K>", ""), ".xml")


@pytest.mark.parametrize(
    "line",
    [
        "camera_model: equidistant",
        "distortion_model: fisheye",
        "fisheye_model: 1",
        "camera_model: pinhole\ndistortion_model: equidistant",
    ],
)
def test_a_fisheye_model_is_recognized_under_any_key(read_camera, line):
    assert read_camera(f"{UNDISTORTED}D: [0.03, 0, 0, 0]\n{line}") == FISHEYE


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        (OPEN3D, PINHOLE),
        ({**OPEN3D, "depth_scale": 999.99993896, "fps": 30.0}, PINHOLE),
        (
            {"class_name": "PinholeCameraParameters", "extrinsic": [1] * 16, "intrinsic": OPEN3D},
            PINHOLE,
        ),
        ({**REALSENSE, "model": "distortion.none", "coeffs": [0] * 5}, PINHOLE),
        (
            {**REALSENSE, "model": "distortion.brown_conrady", "coeffs": DISTORTED.distortion},
            DISTORTED,
        ),
        ({**REALSENSE, "model": 5, "coeffs": [0.03, 0, 0, 0, 0]}, FISHEYE),
        (
            {
                f"rectified.{index}.{key}": str(value * scale)
                for index, scale in enumerate((2, 1, 0))
                for key, value in REALSENSE.items()
            },
            PINHOLE,
        ),
    ],
)
def test_json_of_open3d_and_realsense_is_read(read_camera, tree, expected):
    assert read_camera(json.dumps(tree, indent="\t"), ".json") == expected


def test_a_depth_scale_other_than_millimeters_must_be_given_as_a_setting(read_camera):
    text = json.dumps({**OPEN3D, "depth_scale": 4000})
    with pytest.raises(ValueError, match=r"give --depth-scale.*0\.00025"):
        read_camera(text, ".json")
    assert read_camera(text, ".json", depth_scale=0.00025) == PINHOLE


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("camera_matrix", "matrix", "it has neither camera_matrix.*its keys are image_width"),
        ("image_width: 160\n", "", "it lacks image_width"),
        ("160", "160.5", "image_width must be an integer, not 160.5"),
        ("81.5", "81,5", "camera_matrix must hold 9 numbers, not 10"),
        ("0.02", "0,02", "distortion_coefficients must hold 5 numbers, not 6"),
        ("81.5", "81.5px", "camera_matrix must be a finite number, not the string '81.5px'"),
        ("data: [130", "values: [130", "projection_matrix must have a list of numbers"),
        ("camera_name: depth", "camera_model: equidistant", "name different lens models"),
        ("camera_name: depth", "width: 320", "image_width and width differ"),
    ],
)
def test_an_invalid_value_is_rejected_by_name(read_camera, old, new, cause):
    with pytest.raises(ValueError, match=f"camera.yaml: .*{cause}"):
        read_camera(ROS_CALIBRATION.replace(old, new))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (UNDISTORTED + "distorsion: {rows: 1, cols: 5, data: [0.1, 0, 0, 0, 0]}", "distorsion may"),
        (UNDISTORTED + "lens: [0.1, 0, 0, 0, 0]", "lens may be lens distortion"),
        (UNDISTORTED + "k1: 0.1", "k1 may be lens distortion"),
        (ROS_CALIBRATION + "xi: 1.2", "xi may be lens distortion"),
        (UNDISTORTED + "distortion_model: plumb_bob", "has no distortion_coefficients"),
        (UNDISTORTED + "D: [0.03, 0, 0, 0]", "4 distortion coefficients are ambiguous"),
        (UNDISTORTED + "D: [0.03, 0, 0, 0]\ncamera_model: omni", "not 'omni'"),
        ("cam0: {intrinsics: [140, 142, 81.5, 58]}", "a Kalibr camera chain"),
        ("%YAML:1.0\nCamera.fx: 140.0\n", "an ORB-SLAM settings file"),
    ],
)
def test_an_ambiguous_or_unsupported_file_is_rejected_by_name(read_camera, text, cause):
    with pytest.raises(ValueError, match=cause):
        read_camera(text)
