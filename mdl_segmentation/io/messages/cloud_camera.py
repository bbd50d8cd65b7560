"""Recovers the camera of an organized cloud: its axes, its pixel order and each pixel's ray."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from ...camera import Camera
from ..axes import AXES_NAMES, Axes
from ..errors import MessageError
from .cloud import LIDAR_ERROR, Cloud

_SAMPLE_COUNT = 1000
_MIN_SAMPLE_COUNT = 16
# Random, because a regular grid can alias with a wrong pixel order and so miss it.
_SAMPLE_POSITIONS = np.sort(np.random.default_rng(0).random(_SAMPLE_COUNT))
_RAY_TOLERANCE = 0.3  # pixels between a noise-free point and its pixel's ray
_ROUNDING_ERROR = 0.0005  # meters; some drivers round coordinates to millimeters
_MIN_DEPTH = 10 * _ROUNDING_ERROR  # a nearer point would fit any ray
_NOISE_TOLERANCE = 5  # standard deviations
_MAX_NOISE_FRACTION = 0.2  # of the standard deviation of the rays
_MIN_INLIER_FRACTION = 0.98
_MAX_RING_TILT = 1e-3  # radians between the elevations of two returns of one lidar beam


class CloudCamera(NamedTuple):
    """The intrinsics of a cloud's points once `axes` has put them into image order."""

    camera: Camera
    axes: Axes


class _Sample(NamedTuple):
    shape: tuple[int, ...]  # of the whole image
    pixels: np.ndarray  # (n, 2) column and row
    rays: np.ndarray  # (n, 2) x/z and y/z in optical axes
    depth: np.ndarray  # (n,) meters
    lateral_noise: float  # meters, standard deviation across the ray


def extract_depth(cloud: Cloud, axes: Axes) -> np.ndarray:
    """(rows, columns) float32 distances along the optical axis, in image order."""
    coordinate, sign = _get_optical_coordinates(cloud, axes)[2]
    with np.errstate(over="ignore", invalid="ignore"):
        depth = coordinate.astype(np.float32, order="C")
    return depth if sign > 0 else np.negative(depth, out=depth)


def recover_camera(
    cloud: Cloud,
    find_stated_camera: Callable[[tuple[int, ...]], Camera | None],
    previous: CloudCamera | None,
) -> CloudCamera:
    """The camera at the origin whose rays pass through the cloud's points.

    `previous` is kept while it fits. Next comes the camera that is stated for the image's shape,
    if the points confirm it, and then one that is fitted to them.
    """
    with np.errstate(all="ignore"):
        if previous:
            sample = _sample_points(cloud, previous.axes)
            if len(sample.depth) and _fits_sample(previous.camera, sample):
                return previous
        counts = {name: len(_sample_points(cloud, Axes(name)).depth) for name in AXES_NAMES}
        if max(counts.values()) < _MIN_SAMPLE_COUNT:
            if previous:
                return previous
            raise MessageError("the cloud has too few points to recover its camera")
        names = [name for name in AXES_NAMES if counts[name] > 0.9 * max(counts.values())]
        for has_swapped_sides, name in product((False, True), names):
            axes = _infer_pixel_order(cloud, Axes(name, has_swapped_sides))
            sample = _sample_points(cloud, axes)
            for camera in _generate_candidates(sample, find_stated_camera(sample.shape)):
                if _fits_sample(camera, sample):
                    return CloudCamera(camera, axes)
        if _is_lidar_scan(cloud):
            raise MessageError(LIDAR_ERROR)
    raise MessageError(
        "the cloud's points do not lie on the rays of a camera at its origin that looks along one "
        "of its axes: use the cloud in the camera's own frame, or the depth image"
    )


def _get_optical_coordinates(cloud: Cloud, axes: Axes) -> list[tuple[np.ndarray, float]]:
    """For optical x, y and z: the cloud's coordinate in image order, and its sign."""
    return [
        (axes.to_image_order(cloud[np.flatnonzero(direction)[0]]), direction.sum())
        for direction in axes.rotation.T
    ]


def _sample_points(cloud: Cloud, axes: Axes) -> _Sample:
    """Up to `_SAMPLE_COUNT` valid points in front of the camera, spread over the frame."""
    coordinates = _get_optical_coordinates(cloud, axes)
    forward, forward_sign = coordinates[2]

    def read_rays(rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, y, z = (sign * image[rows, columns].astype(float) for image, sign in coordinates)
        z[~((z > _MIN_DEPTH) & np.isfinite(z))] = np.nan
        return np.column_stack([x / z, y / z]), z

    rows, columns = np.divmod((_SAMPLE_POSITIONS * forward.size).astype(int), forward.shape[1])
    rays, depth = read_rays(rows, columns)
    if np.isfinite(depth).sum() < _SAMPLE_COUNT // 10 or forward.size < _SAMPLE_COUNT:
        rows, columns = np.nonzero(np.isfinite(forward) & (forward_sign * forward > _MIN_DEPTH))
        if len(rows) > _SAMPLE_COUNT:
            selected = (_SAMPLE_POSITIONS * len(rows)).astype(int)
            rows, columns = rows[selected], columns[selected]
        rays, depth = read_rays(rows, columns)
    # A lens is smooth, so the second differences of its rays are noise, as Gazebo adds to x and y.
    left, right = (read_rays(rows, (columns + step) % forward.shape[1])[0] for step in (-1, 1))
    differences = np.abs(left + right - 2 * rays).max(1) * depth
    differences = differences[np.isfinite(differences)]
    noise = 1.4826 * np.median(differences) / np.sqrt(6) if len(differences) else 0.0
    is_valid = np.isfinite(rays).all(1)
    pixels = np.column_stack([columns, rows])
    return _Sample(forward.shape, pixels[is_valid], rays[is_valid], depth[is_valid], noise)


def _infer_pixel_order(cloud: Cloud, axes: Axes) -> Axes:
    """`axes` with the transposition and flips after which rays grow with columns and rows."""
    sample = _sample_points(cloud, axes)
    if len(sample.depth) < _MIN_SAMPLE_COUNT:
        return axes
    # jacobian[i, j] is the change of the ray's component j along pixel axis i.
    jacobian = np.linalg.pinv(sample.pixels - sample.pixels.mean(0)) @ sample.rays
    is_transposed = bool(abs(jacobian[0, 1]) + abs(jacobian[1, 0]) > np.abs(jacobian).trace())
    slopes = np.diagonal(jacobian[::-1] if is_transposed else jacobian)
    column_step, row_step = np.where(slopes < 0, -1, 1).tolist()
    return axes._replace(is_transposed=is_transposed, row_step=row_step, column_step=column_step)


def _fits_sample(camera: Camera, sample: _Sample) -> bool:
    expected = camera.rays_at(*sample.pixels.T)
    depth = sample.depth[:, None]
    noise = np.minimum(sample.lateral_noise / depth, _MAX_NOISE_FRACTION * sample.rays.std(0))
    coordinate_error = _ROUNDING_ERROR / depth + _NOISE_TOLERANCE * noise
    tolerance = _RAY_TOLERANCE / camera.fx + coordinate_error * (1 + np.abs(expected))
    is_inlier = (np.abs(sample.rays - expected) <= tolerance).all(1)
    return bool(is_inlier.mean() >= _MIN_INLIER_FRACTION)


def _generate_candidates(sample: _Sample, stated: Camera | None) -> Iterator[Camera]:
    """Cameras to test, the cheapest first; none unless the sample is roughly a pinhole's."""
    if len(sample.depth) < _MIN_SAMPLE_COUNT:
        return
    if stated:
        yield stated
    with suppress(ValueError):  # Camera rejects the parameters of a degenerate fit
        pinhole = _fit_pinhole(sample)
        projected = sample.rays * (pinhole.fx, pinhole.fy) + (pinhole.cx, pinhole.cy)
        if (np.abs(projected - sample.pixels).mean(0) < 0.15 * sample.pixels.std(0)).all():
            yield pinhole
            yield _fit_lens(sample, pinhole)


def _fit_pinhole(sample: _Sample) -> Camera:
    rays, pixels = sample.rays - sample.rays.mean(0), sample.pixels - sample.pixels.mean(0)
    focal = (pixels * pixels).sum(0) / (rays * pixels).sum(0)  # the noise is in the rays
    return Camera(*focal, *(sample.pixels.mean(0) - focal * sample.rays.mean(0)))


def _fit_lens(sample: _Sample, initial: Camera) -> Camera:
    """A camera with the rational model's eight coefficients."""
    from scipy.optimize import least_squares  # slow to import, and few clouds need it

    points = np.column_stack([sample.rays, np.ones(len(sample.rays))])

    def project(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        fx, fy, cx, cy = values[:4]
        matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
        pixels, jacobian = cv2.projectPoints(points, np.zeros(3), np.zeros(3), matrix, values[4:])
        return (pixels.reshape(-1, 2) - sample.pixels).ravel(), jacobian[:, 6:]

    fit = least_squares(
        lambda values: project(values)[0],
        np.r_[initial.fx, initial.fy, initial.cx, initial.cy, np.zeros(8)],
        lambda values: project(values)[1],
        x_scale="jac",
        max_nfev=40,
    )
    if not np.median(np.abs(fit.fun)) < 1:
        raise ValueError("the median reprojection error is 1 pixel or more")
    fx, fy, cx, cy, *distortion = fit.x
    return Camera(fx, fy, cx, cy, tuple(distortion), "rational_polynomial")


def _is_lidar_scan(cloud: Cloud) -> bool:
    """Whether the elevation is constant along each row, or along each column."""
    x, y, z = (np.asarray(coordinate, float) for coordinate in cloud)
    elevation = np.arctan(z / np.hypot(x, y))
    for rings in (elevation, elevation.T):
        lag = max(rings.shape[1] // 4, 1)
        changes = np.abs(rings[:, lag:] - rings[:, :-lag])
        changes = changes[np.isfinite(changes)]
        if len(changes) and np.median(changes) < _MAX_RING_TILT:
            return True
    return False
