"""The panel of ground, obstacles, drop edges and the scan."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from .canvas import BLACK, DARK_GRAY, GRAY, GREEN, RED, WHITE, YELLOW

if TYPE_CHECKING:
    from ..result import Result
    from ..scene.navigation.outputs import Scan

NAVIGATION_TITLE = "ground, obstacles, drops, scan"
_SCAN_RANGE_M = 5
_INSET_FRACTION = 0.3  # of the panel's shorter side


class NavigationView(NamedTuple):
    """The navigation outputs of one frame. Masks are (rows, columns) bool."""

    ground: np.ndarray
    obstacles: np.ndarray
    drop_edges: np.ndarray
    scan: Scan


def get_navigation_view(result: Result) -> NavigationView | None:
    """Evaluate the navigation outputs of `result`. None if up is unknown."""
    if result.navigation is None:
        return None
    return NavigationView(
        result.ground, result.obstacles, result.drop_edges, result.navigation.scan
    )


def draw_navigation(view: NavigationView, depth_panel: np.ndarray) -> np.ndarray:
    """Ground in green, obstacles in red, drop edges in yellow, and other valid pixels in gray."""
    panel = (depth_panel > 0).view(np.uint8) * np.uint8(GRAY)
    layers = [(view.ground, GREEN), (view.obstacles, RED)]
    if view.drop_edges.any():
        layers.append(
            (cv2.dilate(view.drop_edges.view(np.uint8), np.ones((3, 3), np.uint8)), YELLOW)
        )
    # The palette has these colors in ascending order, so the maximum draws each over the last.
    for mask, color in layers:
        np.maximum(panel, mask.view(np.uint8) * np.uint8(color), out=panel)
    return panel


def draw_navigation_column(
    view: NavigationView, depth_panel: np.ndarray, size: tuple[int, int]
) -> np.ndarray:
    """A panel of the (columns, rows) `size`: `draw_navigation` in its upper half, and the scan."""
    columns, rows = size
    column, half = np.zeros((rows, columns), np.uint8), (rows + 1) // 2
    # The dilation keeps an obstacle that is thinner than the reduction.
    panel = draw_navigation(view, depth_panel)
    kernel = np.ones((-(-len(panel) // half), -(-panel.shape[1] // columns)), np.uint8)
    panel = cv2.dilate(panel, kernel, anchor=(0, 0))
    column[:half] = cv2.resize(panel, (columns, half), interpolation=cv2.INTER_NEAREST)
    radius = max(min((columns - 1) // 2, rows - half - 1), 0)
    column[-radius - 1 :, : 2 * radius + 1] = _draw_scan(view.scan, radius)
    return column


def draw_scan_inset(panel: np.ndarray, scan: Scan) -> None:
    """Draw the scan in the upper left corner."""
    inset = _draw_scan(scan, int(min(panel.shape) * _INSET_FRACTION))
    panel[: len(inset), : inset.shape[1]] = inset


def _draw_scan(scan: Scan, radius: int) -> np.ndarray:
    """A top view of `radius` pixels, with the observed bearings facing up.

    The sensor is at the bottom center, and the rings are 1 m apart.
    """
    inset = np.full((radius + 1, 2 * radius + 1), BLACK, np.uint8)
    scale, origin = radius / _SCAN_RANGE_M, (radius, radius)
    is_observed = ~np.isnan(scan.ranges)
    if is_observed.any():
        bearings = scan.angle_min + scan.angle_increment * np.flatnonzero(is_observed)
        bearings -= np.angle(np.exp(1j * bearings).sum())
        ranges = scan.ranges[is_observed]
        directions = -np.column_stack([np.sin(bearings), np.cos(bearings)])
        ends = origin + directions * ranges.clip(0, _SCAN_RANGE_M)[:, None] * scale
        ends = np.rint(ends).astype(np.int32)
        cv2.fillPoly(inset, [np.vstack([ends, np.array(origin, np.int32)])], (DARK_GRAY + 1,))
        hits = ends[ranges <= _SCAN_RANGE_M, None].repeat(2, axis=1)
        cv2.polylines(inset, list(hits), False, (WHITE,), 2)
    for meters in range(1, _SCAN_RANGE_M + 1):
        cv2.circle(inset, origin, round(meters * scale), (GRAY,))
    return inset
