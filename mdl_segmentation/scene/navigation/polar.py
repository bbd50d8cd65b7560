"""Ranges by bearing: the laser scan, and the rays along which a costmap may clear."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...numeric.jit import inline, internal_kernel, kernel_no_alloc

BEARING_COUNT = 720
BEARING_INCREMENT = math.tau / BEARING_COUNT
BEARINGS = np.arange(BEARING_COUNT) * BEARING_INCREMENT - math.pi
_ATAN_SERIES = np.array([0.995354, -0.288679, 0.079331], np.float32)  # minimax on [0, 1]


class Scan(NamedTuple):
    """The fields of a LaserScan about the z axis of the base frame."""

    angle_min: float
    angle_max: float
    angle_increment: float
    range_min: float
    range_max: float
    ranges: np.ndarray  # float32 meters; +inf where free, NaN where not observed


class RangeProfile(NamedTuple):
    """(BEARING_COUNT,) arrays for a set of points. Ranges are horizontal."""

    min_ranges: np.ndarray  # float32; +inf for a bearing without points
    max_ranges: np.ndarray  # float32; 0 for a bearing without points
    nearest: np.ndarray  # int32 index of the point at the minimum range, or -1


def compute_profile(points: np.ndarray, pose: np.ndarray, half_angle: float) -> RangeProfile:
    """Bin optical `points`, (count, 3) float32, by their bearing in the frame of `pose`.

    A point stands for a patch that extends `half_angle` to each side, as the camera sees it.
    """
    profile = RangeProfile(
        np.empty(BEARING_COUNT, np.float32),
        np.zeros(BEARING_COUNT, np.float32),
        np.empty(BEARING_COUNT, np.int32),
    )
    distances, spans = np.empty(len(points), np.float32), np.empty((2, len(points)), np.int32)
    _bin_points(
        points.ravel(), pose.astype(np.float32, "C"), half_angle, distances, spans, *profile
    )
    return profile


@kernel_no_alloc
def _bin_points(
    coordinates: np.ndarray,
    pose: np.ndarray,
    half_angle: float,
    distances: np.ndarray,
    spans: np.ndarray,
    min_ranges: np.ndarray,
    max_ranges: np.ndarray,
    nearest: np.ndarray,
) -> None:
    _convert_to_polar(coordinates, pose, half_angle, distances, spans[0], spans[1])
    for bearing in range(BEARING_COUNT):
        min_ranges[bearing], nearest[bearing] = np.inf, -1
    for index in range(len(distances)):
        distance = distances[index]
        for unwrapped in range(spans[0, index], spans[1, index]):
            slot = np.uint32(unwrapped) % np.uint32(BEARING_COUNT)
            is_nearer = distance < min_ranges[slot]
            nearest[slot] = index if is_nearer else nearest[slot]
            min_ranges[slot] = distance if is_nearer else min_ranges[slot]
            max_ranges[slot] = distance if distance > max_ranges[slot] else max_ranges[slot]


@internal_kernel
def _convert_to_polar(
    coordinates: np.ndarray,
    pose: np.ndarray,
    half_angle: float,
    distances: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
) -> None:
    """Fill each point's range, and its bearing indices, which are offset by a full turn."""
    xa, xb, xc, xd = pose[0, 0], pose[0, 1], pose[0, 2], pose[0, 3]
    ya, yb, yc, yd = pose[1, 0], pose[1, 1], pose[1, 2], pose[1, 3]
    scale, max_half_width = np.float32(1 / BEARING_INCREMENT), np.float32(BEARING_COUNT / 8)
    for index in range(len(distances)):
        a, b, depth = coordinates[3 * index], coordinates[3 * index + 1], coordinates[3 * index + 2]
        x, y = xa * a + xb * b + xc * depth + xd, ya * a + yb * b + yc * depth + yd
        distance = distances[index] = np.sqrt(x * x + y * y)
        center = _approximate_atan2(y, x) * scale + np.float32(1.5 * BEARING_COUNT + 0.5)
        half_width = np.float32(half_angle) * scale * depth / distance
        half_width = half_width if half_width < max_half_width else max_half_width
        is_valid = (distance > 0) & (distance < np.inf)
        starts[index] = np.int32(center - half_width) if is_valid else 0
        stops[index] = np.int32(center + half_width) + 1 if is_valid else 0


@inline
def _approximate_atan2(y: float, x: float) -> float:
    """Accurate to 0.0007 rad, a twelfth of a bearing, and several times faster than libm."""
    is_steep = abs(y) > abs(x)
    ratio = (abs(x) if is_steep else abs(y)) / (abs(y) if is_steep else abs(x))
    squared = ratio * ratio
    angle = ratio * (_ATAN_SERIES[0] + squared * (_ATAN_SERIES[1] + squared * _ATAN_SERIES[2]))
    angle = np.float32(math.pi / 2) - angle if is_steep else angle
    angle = np.float32(math.pi) - angle if x < 0 else angle
    return -angle if y < 0 else angle
