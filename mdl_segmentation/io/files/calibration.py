"""A calibration file of ROS, OpenCV, Open3D or RealSense, as a CameraInfo."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from ...config.fields import validate_number
from ...config.schema import Config
from ..messages.decode import Cloud, Frame
from .calibration_syntax import load_calibration_tree

# The keys of each field, the usual one first. Case and underscores are ignored.
_KEYS = {
    "width": ("image_width", "width"),
    "height": ("image_height", "height"),
    "size": ("image_size", "camera_resolution", "resolution"),
    "k": ("camera_matrix", "k", "intrinsic_matrix", "mtx"),
    "d": ("distortion_coefficients", "d", "dist_coeffs", "dist_coeff", "coeffs", "dist"),
    "p": ("projection_matrix", "p"),
    "cx": ("cx", "ppx"),
    "cy": ("cy", "ppy"),
}
_MODEL_KEYS = ("distortion_model", "camera_model", "model")
_FISHEYE_MODEL = re.compile(r"equidistant|fisheye|kannala.?brandt", re.IGNORECASE)
_RADIAL_MODEL = re.compile(r"brown.?conrady|radtan", re.IGNORECASE)
_NEUTRAL_MODEL = re.compile(r"((rs\.)?distortion\.)?(none|pinhole|)", re.IGNORECASE)
_REALSENSE_MODELS = {0: "", 1: "plumb_bob", 2: "plumb_bob", 4: "plumb_bob", 5: "equidistant"}
_DISTORTION_KEY = re.compile(r"dist(?!ance)|coef|radial|tangential|^(xi|[kpd]c?\d?)$")
_DISTORTION_LENGTHS = (4, 5, 8, 12, 14)
_UNSUPPORTED_FORMATS = {
    "cam0": "a Kalibr camera chain",
    "Camera.fx": "an ORB-SLAM settings file",
    "M1": "an OpenCV stereo calibration",
    "CalibrationInformation": "an Azure Kinect factory calibration",
}


@dataclass(frozen=True)
class RegionOfInterest:
    """The fields of a sensor_msgs/RegionOfInterest."""

    x_offset: int = 0
    y_offset: int = 0
    width: int = 0
    height: int = 0


@dataclass(frozen=True)
class CameraInfo:
    """The fields of a sensor_msgs/CameraInfo that define the camera. Matrices are row-major."""

    width: int
    height: int
    k: tuple[float, ...]
    d: tuple[float, ...]
    distortion_model: str
    p: tuple[float, ...]
    binning_x: int
    binning_y: int
    roi: RegionOfInterest


class _Fields:
    """A mapping from a file, with a record of the keys that have not been read."""

    def __init__(self, tree: dict[Any, Any]) -> None:
        self.unread = dict(tree)

    def pop(self, field: str) -> tuple[str, Any]:
        """The key of `field` as it is spelled in the file, and its value or None."""
        names = _KEYS.get(field, (field,))
        normalized_names = set(map(_normalize_key, names))
        keys = [key for key in self.unread if _normalize_key(key) in normalized_names]
        values = [self.unread.pop(key) for key in keys]
        if any(value != values[0] for value in values[1:]):
            raise ValueError(f"{' and '.join(keys)} differ: keep one")
        return (keys[0], values[0]) if keys else (names[0], None)

    def pop_count(self, field: str) -> int:
        key, value = self.pop(field)
        if (count := validate_number(key, value or 0, int)) < 0:
            raise ValueError(f"{key} must not be negative, but is {count}")
        return count

    def pop_matrix(self, field: str, size: int | None = None) -> tuple[float, ...] | None:
        """A flat list, a list of rows, or a mapping with `data` and optionally `rows`, `cols`."""
        key, value = self.pop(field)
        if value is None:
            return None
        if isinstance(value, dict):
            matrix = _Fields(value)
            size = size or matrix.pop_count("rows") * matrix.pop_count("cols")
            value = value.get("data")
        if not isinstance(value, list):
            raise ValueError(f"{key} must have a list of numbers as its data, not {value!r}")
        items = [item for row in value for item in (row if isinstance(row, list) else [row])]
        numbers = tuple(validate_number(f"each item of {key}", item) for item in items)
        if size and len(numbers) != size:
            raise ValueError(f"{key} must hold {size} numbers, not {len(numbers)}")
        return numbers


def _normalize_key(key: Any) -> str:
    return str(key).lower().replace("_", "")


def _parse_camera_matrix(fields: _Fields) -> tuple[float, ...]:
    if (k := fields.pop_matrix("k", 9)) is None:
        entries = [fields.pop(name) for name in ("fx", "fy", "cx", "cy")]
        if all(value is None for _, value in entries):
            raise ValueError(
                "it has neither camera_matrix, intrinsic_matrix nor fx, so it is no calibration "
                f"of ROS, OpenCV, Open3D or RealSense; its keys are {_list_keys(fields.unread)}"
            )
        fx, fy, cx, cy = (validate_number(key, value) for key, value in entries)
        return (fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0)
    is_column_major = k[2] == k[5] == 0 and any(k[6:8])  # as Open3D stores it
    return (*k[0::3], *k[1::3], *k[2::3]) if is_column_major else k


def _list_keys(tree: dict[Any, Any]) -> str:
    return ", ".join(map(str, list(tree)[:8])) or "none"


def _parse_distortion_model(fields: _Fields) -> str:
    """A CameraInfo's `distortion_model`, or an empty string if the file names none."""
    models = {}
    for key, value in map(fields.pop, _MODEL_KEYS):
        name = str(_REALSENSE_MODELS.get(value, value) if isinstance(value, int) else value or "")
        if _FISHEYE_MODEL.search(name):
            models[key] = "equidistant"
        elif _RADIAL_MODEL.search(name):
            models[key] = "plumb_bob"
        elif not _NEUTRAL_MODEL.fullmatch(name):
            models[key] = name  # `Camera` rejects an unknown name if there is distortion
    if fields.pop("fisheye_model")[1]:  # of OpenCV's calibration sample
        models["fisheye_model"] = "equidistant"
    if len({name == "equidistant" for name in models.values()}) > 1:
        raise ValueError(f"{' and '.join(models)} name different lens models: keep one")
    return next(iter(models.values()), "")


def _iterate_leaves(value: Any, depth: int = 0) -> Iterator[Any]:
    if isinstance(value, dict):
        value = value.get("data", list(value.values()))
    if isinstance(value, list) and depth < 3:
        for item in value:
            yield from _iterate_leaves(item, depth + 1)
    else:
        yield value


def _reject_unread_distortion(fields: _Fields, has_distortion: bool) -> None:
    """Raise a ValueError if a key that was not read may hold nonzero distortion coefficients."""
    for key, value in fields.unread.items():
        name = _normalize_key(key)
        leaves = list(islice(_iterate_leaves(value), max(_DISTORTION_LENGTHS) + 1))
        numbers = [leaf for leaf in leaves if isinstance(leaf, int | float)]
        is_vector = len(numbers) == len(leaves) in _DISTORTION_LENGTHS and "error" not in name
        is_named = _DISTORTION_KEY.search(name) and not name.startswith(("undist", "fix"))
        if any(leaves) and (is_named or (is_vector and not has_distortion)):
            raise ValueError(
                f"{key} may be lens distortion, but is no known key: give the coefficients as "
                f"distortion_coefficients in OpenCV's order, or remove {key}"
            )


def _parse_distortion(fields: _Fields) -> tuple[tuple[float, ...], str]:
    model, coefficients = _parse_distortion_model(fields), fields.pop_matrix("d")
    _reject_unread_distortion(fields, any(coefficients or ()))
    if coefficients is None and model:
        raise ValueError(f"it names the lens model {model} but has no distortion_coefficients")
    if coefficients and len(coefficients) == 4 and any(coefficients) and not model:
        raise ValueError(
            "4 distortion coefficients are ambiguous: add distortion_model, as equidistant for a "
            "fisheye calibration or as plumb_bob for k1, k2, p1, p2"
        )
    return coefficients or (), model


def _parse_camera(tree: dict[Any, Any]) -> CameraInfo:
    fields = _Fields(tree)
    k, p = _parse_camera_matrix(fields), fields.pop_matrix("p", 12) or (0.0,) * 12
    if size := fields.pop_matrix("size", 2):
        fields.unread = {**dict(zip(("width", "height"), size)), **fields.unread}
    width, height = fields.pop_count("width"), fields.pop_count("height")
    if not (width and height):
        raise ValueError("it lacks image_width or image_height: add the calibration's size")
    binning_x, binning_y = fields.pop_count("binning_x"), fields.pop_count("binning_y")
    roi_fields = _Fields(roi if isinstance(roi := fields.pop("roi")[1], dict) else {})
    region = RegionOfInterest(*map(roi_fields.pop_count, vars(RegionOfInterest())))
    return CameraInfo(width, height, k, *_parse_distortion(fields), p, binning_x, binning_y, region)


def _parse_realsense_table(tree: dict[Any, Any]) -> list[CameraInfo]:
    """The calibration that realsense-viewer saves: a depth camera for each resolution."""
    cameras: dict[str, dict[str, float]] = {}
    for key, value in tree.items():
        if match := re.fullmatch(r"rectified\.(\d+)\.(\w+)", str(key)):
            try:
                cameras.setdefault(match[1], {})[match[2]] = float(value)  # stored as a string
            except (TypeError, ValueError) as error:
                raise ValueError(f"{key} must be a number, not {value!r}") from error
    return [_parse_camera(camera) for camera in cameras.values() if camera.get("width") != 0]


# By a top-level key that identifies it, the parser of each layout that is not one flat camera.
_LAYOUTS: dict[str, Callable[[dict[Any, Any]], list[CameraInfo]]] = {
    "rectified.0.fx": _parse_realsense_table,
    "class_name": lambda tree: [_parse_camera(dict(tree.get("intrinsic") or tree))],  # Open3D
}


def _check_depth_scale(tree: dict[Any, Any], config: Config) -> None:
    """Open3D stores units per meter under this key, and other tools meters per unit."""
    key, scale = _Fields(tree).pop("depth_scale")
    if scale is None or config.depth_scale or not (scale := validate_number(key, scale)) > 0:
        return
    if abs((meters := min(scale, 1 / scale)) - 0.001) > 1e-6:
        raise ValueError(
            f"its {key} of {scale:g} is not that of millimeters: give --depth-scale, which is "
            f"in meters per unit (probably {meters:.4g})"
        )


def read_calibration(path: Path, config: Config) -> tuple[CameraInfo, ...]:
    """The cameras in a file, one for each resolution. Errors begin with `path`."""
    tree = load_calibration_tree(path)
    try:
        for key in _UNSUPPORTED_FORMATS.keys() & tree.keys():
            raise ValueError(
                f"it is {_UNSUPPORTED_FORMATS[key]}, which is not supported: save the depth "
                "camera in the format of ROS or OpenCV, or give --intrinsics FX FY CX CY"
            )
        _check_depth_scale(tree, config)
        parse = next((_LAYOUTS[key] for key in _LAYOUTS if key in tree), None)
        return tuple((parse and parse(tree)) or [_parse_camera(tree)])
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path}: {error}") from error


def select_camera_info(cameras: Sequence[CameraInfo], frame: Frame | Cloud) -> CameraInfo:
    """The camera of the frame's size, or else one with the closest aspect ratio."""
    rows, columns = (frame.x if isinstance(frame, Cloud) else frame.pixels).shape[:2]
    return min(
        cameras,
        key=lambda info: (
            abs(info.width / info.height - columns / rows),
            abs(info.width - columns),
        ),
    )
