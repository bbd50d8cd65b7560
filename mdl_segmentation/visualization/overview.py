"""The overview image and the frames of the video."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cv2
import numpy as np

from .canvas import (
    BLACK,
    FIRST_PART_COLOR,
    PART_COLOR_COUNT,
    IndexedImage,
    ValueRange,
    build_palette,
    compute_value_range,
    draw_montage,
    draw_text,
    join_montages,
    quantize_values,
)
from .navigation import (
    NAVIGATION_TITLE,
    NavigationView,
    draw_navigation,
    draw_navigation_column,
    draw_scan_inset,
)
from .solids import draw_solids

if TYPE_CHECKING:
    from ..camera import Camera

_MIN_PANEL_SIZE = 320  # pixels; smaller frames are enlarged, so that their titles fit
_MAX_ANNOTATED_PARTS = 40
_ID_GRID_SIZE = 128  # candidate positions for an id along a panel's longer side


def draw_overview(
    image: np.ndarray,
    labels: np.ndarray,
    reconstruction: np.ndarray,
    *,
    mode: str = "range",
    solids: tuple[np.ndarray, Camera] | None = None,
    navigation: NavigationView | None = None,
) -> IndexedImage:
    """Panels of the input, the parts and the reconstruction.

    Args:
        image, labels, reconstruction: (rows, columns). Depth has the same unit in both images.
        solids: An OBJECT table and its camera, to draw over the reconstruction.
        navigation: If given, it gets a fourth panel.
    """
    is_depth, zoom = mode == "range", max(_MIN_PANEL_SIZE // max(labels.shape), 1)
    size = (labels.shape[1] * zoom, labels.shape[0] * zoom)
    input_range = output_range = compute_value_range(image, is_depth)
    if mode == "silhouette":
        output_range = compute_value_range(reconstruction, is_depth)
    part_panel, part_ids = _draw_parts(labels, size)
    _draw_part_ids(part_panel, part_ids)
    input_panel = quantize_values(image, input_range, is_depth)
    output_panel = _resize(quantize_values(reconstruction, output_range, is_depth), size)
    if solids:
        draw_solids(output_panel, *solids, zoom)
    panels = {
        "depth" if is_depth else "image": _resize(input_panel, size),
        f"{len(part_ids)} part{'s' * (len(part_ids) != 1)}": part_panel,
        "reconstruction, solids" if solids else "reconstruction": output_panel,
    }
    if navigation:
        panels[NAVIGATION_TITLE] = _resize(draw_navigation(navigation, input_panel), size)
        draw_scan_inset(panels[NAVIGATION_TITLE], navigation.scan)
    montage = draw_montage(panels, 2 if navigation else None)
    return IndexedImage(montage, build_palette(is_depth, part_ids))


def draw_video_frame(
    image: np.ndarray,
    labels: np.ndarray,
    value_range: ValueRange,
    is_depth: bool,
    size: tuple[int, int],
    navigation: NavigationView | None = None,
) -> IndexedImage:
    """Panels of the input and the parts, of the even (columns, rows) `size`.

    Any `navigation` has half of that width, since encoding takes most of a video's time.
    """
    input_panel = quantize_values(image, value_range, is_depth)
    part_panel, part_ids = _draw_parts(labels, size)
    panels = {
        "depth" if is_depth else "image": _resize(input_panel, size),
        "parts": part_panel,
    }
    montage = draw_montage(panels)
    if navigation:
        column = draw_navigation_column(navigation, input_panel, (-(-size[0] // 4) * 2, size[1]))
        montage = join_montages(montage, draw_montage({NAVIGATION_TITLE: column}))
    return IndexedImage(montage, build_palette(is_depth, part_ids))


def _resize(panel: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    if panel.shape[::-1] == size:
        return panel
    return cv2.resize(panel, size, interpolation=cv2.INTER_NEAREST)


def _draw_parts(labels: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The panel, and the ids by descending pixel count. Past PART_COLOR_COUNT, colors repeat."""
    flat_labels = labels.ravel()
    run_starts = np.append(0, np.flatnonzero(flat_labels[1:] != flat_labels[:-1]) + 1)
    run_ids, run_lengths = flat_labels[run_starts], np.diff(run_starts, append=labels.size)
    pixel_counts = np.bincount(run_ids, run_lengths)
    part_ids = np.flatnonzero(pixel_counts[1:]) + 1
    part_ids = part_ids[np.argsort(-pixel_counts[part_ids], kind="stable")]
    colors = np.zeros(len(pixel_counts), np.uint8)
    colors[part_ids] = FIRST_PART_COLOR + np.arange(len(part_ids)) % PART_COLOR_COUNT
    return _resize(colors[run_ids].repeat(run_lengths).reshape(labels.shape), size), part_ids


def _draw_part_ids(panel: np.ndarray, part_ids: np.ndarray) -> None:
    """Write the id of each large part at its point farthest from a border."""
    stride = max(max(panel.shape) // _ID_GRID_SIZE, 1)
    grid = panel[::stride, ::stride].copy()
    is_interior = cv2.morphologyEx(grid, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0
    distances = cv2.distanceTransform(np.pad(is_interior, 1).view(np.uint8), cv2.DIST_L2, 3)
    distances = distances[1:-1, 1:-1].copy()
    for rank, part_id in enumerate(part_ids[:_MAX_ANNOTATED_PARTS].tolist()):
        mask = (grid == FIRST_PART_COLOR + rank).view(np.uint8)
        _, distance, _, (column, row) = cv2.minMaxLoc(distances, mask)
        if distance > 0:
            draw_text(panel, str(part_id), (stride * column, stride * row), BLACK)
