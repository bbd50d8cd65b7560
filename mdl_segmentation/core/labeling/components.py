"""Removal of the 4-connected components of a label that are too small to save bits."""

from __future__ import annotations

import numpy as np

from ...numeric.bitboards import FULL, cross_side, dilate, flood_fill
from ...numeric.jit import internal_kernel, kernel
from ...numeric.simd import count_bits
from ..statistics.label_map import SLOT_COUNT, assign_pixels, get_mask, remove_pixels
from ..statistics.tiles import Tiles
from .pixels import MAX_PIXEL_ERROR, find_inliers

MIN_COMPONENT_SIZE = 16  # pixels: a smaller component's border costs more than it saves

_FRAGMENT = np.dtype([("row", "i8"), ("column", "i8"), ("pixels", "i8")])  # within one tile


@kernel
def remove_small_components(tiles: Tiles, surfaces: np.ndarray, label_map: np.ndarray) -> None:
    """Relabel the pixels of each small component: with an adjacent part that fits them, or 0."""
    _scan_tiles(tiles, surfaces, label_map, np.empty(MIN_COMPONENT_SIZE, _FRAGMENT))


@internal_kernel
def _scan_tiles(
    tiles: Tiles, surfaces: np.ndarray, label_map: np.ndarray, fragments: np.ndarray
) -> None:
    for row in range(len(label_map) - 1):
        for column in range(label_map.shape[1] - 1):
            tile = label_map[row, column]
            if tile.masks[0] == FULL:
                continue
            for slot in range(SLOT_COUNT if tile.masks[2] | tile.masks[3] else 2):
                pending, label = tile.masks[slot], tile.labels[slot]
                while pending:
                    pixels = flood_fill(pending & -pending, pending)
                    is_large = count_bits(pixels) >= MIN_COMPONENT_SIZE
                    for side in range(2):  # those tiles have no small components left
                        row_step, column_step, seeds = cross_side(pixels, side)
                        neighbor = label_map[row + row_step, column + column_step]
                        is_large |= seeds & get_mask(neighbor, label) != 0
                    if not is_large:
                        first = fragments[0]
                        first.row, first.column, first.pixels = row, column, pixels
                        for index in range(_trace_component(label_map, label, fragments)):
                            _relabel_fragment(tiles, surfaces, label_map, fragments, index, label)
                    pending &= ~pixels & tile.masks[slot]


@internal_kernel
def _trace_component(label_map: np.ndarray, label: int, fragments: np.ndarray) -> int:
    """List the component of the first fragment. Returns their number, or 0 if it is not small."""
    position, count, size = 0, 1, count_bits(fragments[0].pixels)
    while position < count:
        fragment = fragments[np.uint32(position)]
        position += 1
        for side in range(4):
            row_step, column_step, seeds = cross_side(fragment.pixels, side)
            row, column = fragment.row + row_step, fragment.column + column_step
            mask = get_mask(label_map[row, column], label)
            if not seeds & mask:
                continue
            for known in fragments[:count]:
                mask &= ~(known.pixels * ((known.row == row) & (known.column == column)))
            pixels = flood_fill(seeds, mask)
            size += count_bits(pixels)
            if size >= MIN_COMPONENT_SIZE:
                return 0
            added = fragments[np.uint32(count)]
            added.row, added.column, added.pixels = row, column, pixels
            count += pixels != 0
    return count


@internal_kernel
def _relabel_fragment(
    tiles: Tiles,
    surfaces: np.ndarray,
    label_map: np.ndarray,
    fragments: np.ndarray,
    index: int,
    label: int,
) -> None:
    """A neighbor takes only pixels that connect to it, so no component is added."""
    row, column, pixels = fragments[index].row, fragments[index].column, fragments[index].pixels
    tile = label_map[row, column]
    remove_pixels(tile, pixels)
    for slot in range(SLOT_COUNT):
        seeds = dilate(tile.masks[slot]) & pixels
        if seeds and tile.labels[slot] != label:
            surface = surfaces[tile.labels[slot] - 1]
            inliers = find_inliers(tiles, row, column, surface, MAX_PIXEL_ERROR * surface.variance)
            taken = flood_fill(seeds, pixels & inliers)
            assign_pixels(tile, taken, tile.labels[slot])
            pixels &= ~taken
