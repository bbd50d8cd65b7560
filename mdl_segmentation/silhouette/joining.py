"""Merging of patterns that no neck or concavity separates: a bent or irregular body is one part.

Lengths are in cells. A cut is the boundary between two regions. Concavity is the angle, in radians,
by which the contour turns outwards at an endpoint of a cut.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from ..numeric.jit import kernel
from .components import Component

_MIN_REGION_CELLS = 18.0  # a smaller region is merged into a neighbor
_CHORD_RATIO = 0.7  # chord length for measuring concavity, in widths of the narrower region
_MIN_CHORD_CELLS = 3
_INTERIOR_CONCAVITY = 1.4  # assumed where a cut ends on a third region instead of the contour
_MAX_LOG_WIDTH_RATIO = 0.4  # a greater ratio separates two regions without any concavity
_FIT_ERROR_RANGE = (0.25, 0.45)  # misclassified cells per contour cell: exact fit, loose fit
_CONCAVITY_WEIGHT = 0.33  # per radian of the minor concavity, relative to the log width ratio
_NECK_RATIO, _NECK_WEIGHT = 0.9, 2.2  # a cut below this fraction of the narrower width is a neck
_PROTRUSION_WEIGHTS = (1.8, 0.9)  # per radian of the major and the minor concavity

_ENDPOINT = np.dtype([("first", "i8"), ("second", "i8"), ("concavity", "f8")])


class Regions(NamedTuple):
    """The regions of a component's patterns, and the cuts between them."""

    areas: np.ndarray
    widths: np.ndarray  # the radius of the largest inscribed disk centered in each region
    cuts: np.ndarray  # (regions, regions) lengths


@kernel
def measure_regions(region_labels: np.ndarray, distance: np.ndarray, count: int) -> Regions:
    """Measure the regions labeled 1 to `count`, on the cells where `distance` is above 0."""
    regions = Regions(np.zeros(count), np.zeros(count), np.zeros((count, count)))
    for row in range(region_labels.shape[0] - 1):
        for column in range(region_labels.shape[1] - 1):
            if distance[row, column] > 0:
                region = region_labels[row, column] - 1
                regions.areas[region] += 1
                regions.widths[region] = max(regions.widths[region], distance[row, column])
                for y, x in ((row + 1, column), (row, column + 1)):
                    if distance[y, x] > 0 and region_labels[y, x] - 1 != region:
                        regions.cuts[region, region_labels[y, x] - 1] += (
                            np.pi / 4
                        )  # undoes the mean staircase bias
                        regions.cuts[region_labels[y, x] - 1, region] += np.pi / 4
    return regions


def join_regions(
    component: Component, pattern_labels: np.ndarray, region_labels: np.ndarray, regions: Regions
) -> np.ndarray:
    """Return each region's representative region, after merging the least distinct pairs first.

    Joining compensates for shapes outside the pattern families. So the closer `pattern_labels`
    follows the contour, the fewer bends are joined.
    """
    inside = (component.distance > 0).view(np.uint8)
    contours = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    endpoints = [
        _find_cut_endpoints(contour.reshape(-1, 2), region_labels, regions.widths)
        for contour in contours
    ]
    fit_error = np.maximum(2 * np.abs((pattern_labels > 0) - component.coverage) - 1, 0).sum()
    width_tolerance = np.interp(
        fit_error / sum(map(len, contours)), _FIT_ERROR_RANGE, (0, _MAX_LOG_WIDTH_RATIO)
    )
    return _merge_greedily(
        Regions(*map(np.copy, regions)), np.concatenate(endpoints), width_tolerance
    )


@kernel
def _find_cut_endpoints(
    contour: np.ndarray, region_labels: np.ndarray, widths: np.ndarray
) -> np.ndarray:
    """Return the _ENDPOINT records where a closed (n, 2) contour of (x, y) changes region."""
    endpoints, count, size = np.empty(len(contour), _ENDPOINT), 0, len(contour)
    points = contour[:, 0] + 1j * contour[:, 1]
    for index in range(size):
        first = region_labels[contour[index - 1, 1], contour[index - 1, 0]] - 1
        second = region_labels[contour[index, 1], contour[index, 0]] - 1
        if first != second:
            chord = max(int(_CHORD_RATIO * min(widths[first], widths[second])), _MIN_CHORD_CELLS)
            endpoint = endpoints[count]
            endpoint.first, endpoint.second, endpoint.concavity = first, second, -math.pi
            for vertex in range(index - chord // 2, index + chord // 2 + 1):
                incoming = points[vertex % size] - points[(vertex - chord) % size]
                outgoing = points[(vertex + chord) % size] - points[vertex % size]
                endpoint.concavity = max(
                    endpoint.concavity, np.angle(outgoing * incoming.conjugate())
                )
            count += 1
    return endpoints[:count]


@kernel
def _merge_greedily(regions: Regions, endpoints: np.ndarray, width_tolerance: float) -> np.ndarray:
    part_indices = np.arange(len(regions.areas))
    while True:
        min_distinctness, target, source = 0.0, 0, 0
        for second in range(len(part_indices)):
            for first in range(second):
                if regions.cuts[first, second] > 0:
                    concavities = _get_concavities(endpoints, part_indices, first, second)
                    distinctness = _compute_distinctness(
                        regions, first, second, concavities, width_tolerance
                    )
                    if distinctness < min_distinctness:
                        min_distinctness, target, source = distinctness, first, second
        if min_distinctness == 0:
            return part_indices
        regions.areas[target] += regions.areas[source]
        regions.widths[target] = max(regions.widths[target], regions.widths[source])
        for other in range(len(part_indices)):
            regions.cuts[target, other] += regions.cuts[source, other]
            regions.cuts[other, target] = regions.cuts[target, other]
            regions.cuts[source, other] = regions.cuts[other, source] = 0
            part_indices[other] = target if part_indices[other] == source else part_indices[other]


@kernel
def _get_concavities(
    endpoints: np.ndarray, part_indices: np.ndarray, first: int, second: int
) -> tuple[float, float]:
    """Return the two greatest concavities on the cuts between two parts, in descending order."""
    major = minor = -math.inf
    for endpoint in endpoints:
        one, other = part_indices[endpoint.first], part_indices[endpoint.second]
        if min(one, other) == first and max(one, other) == second:
            minor = max(minor, min(major, endpoint.concavity))
            major = max(major, endpoint.concavity)
    major = _INTERIOR_CONCAVITY if major == -math.inf else major
    minor = _INTERIOR_CONCAVITY if minor == -math.inf else minor
    return max(major, minor), min(major, minor)


@kernel
def _compute_distinctness(
    regions: Regions,
    first: int,
    second: int,
    concavities: tuple[float, float],
    width_tolerance: float,
) -> float:
    """Below 0 if two regions form one bend, or one is a minor protrusion or a fragment."""
    (major, minor), cut = concavities, regions.cuts[first, second]
    narrow = min(regions.widths[first], regions.widths[second])
    wide = max(regions.widths[first], regions.widths[second])
    area = min(regions.areas[first], regions.areas[second])
    # A bend keeps its width, and has no neck and no concavity on its outer side.
    neck = _NECK_WEIGHT * max(_NECK_RATIO - cut / (2 * narrow), 0.0)
    bend = math.log(wide / narrow) + _CONCAVITY_WEIGHT * minor + neck - width_tolerance
    # A minor protrusion has a small area for the length of its cut, and no concavities.
    protrusion = (
        math.log(area / cut**2) + _PROTRUSION_WEIGHTS[0] * major + _PROTRUSION_WEIGHTS[1] * minor
    )
    return min(bend, protrusion, area / _MIN_REGION_CELLS - 1)
