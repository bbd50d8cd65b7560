"""A label image as bitboards per tile, so that the stages that use it cost tiles and not pixels.

A label is 1 + the index of a part, or 0 for no part.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...numeric.bitboards import FULL
from ...numeric.jit import inline, internal_kernel, kernel_no_alloc
from ...numeric.simd import (
    TILE,
    define_broadcast,
    define_memory_access,
    from_tile_bitmask,
    store_tile,
    where,
)

SLOT_COUNT = 4  # labels that one tile can have
BLOCKED = 1 << 30  # `visited_by` of a tile that no part may visit

_broadcast_row, broadcast_tile = define_broadcast(TILE), define_broadcast(TILE * TILE)
_, _store_row = define_memory_access(1, TILE)

LABELED_TILE = np.dtype(
    [
        ("masks", "i8", (SLOT_COUNT,)),  # disjoint bitboards
        ("labels", "u2", (SLOT_COUNT,)),  # of each mask; distinct unless 0
        ("owner", "i4"),  # the label of the cell that covers this tile
        ("visited_by", "i4"),  # the last label that competed for it
    ],
    align=True,
)


def allocate_label_map(tile_shape: tuple[int, ...]) -> np.ndarray:
    """An empty LABELED_TILE per tile, then a blocked row and column, which index -1 reaches too."""
    label_map = np.zeros((tile_shape[0] + 1, tile_shape[1] + 1), LABELED_TILE)
    label_map["visited_by"][-1] = label_map["visited_by"][:, -1] = BLOCKED
    return label_map


@inline
def clear_label_map(label_map: np.ndarray) -> None:
    """Remove all labels."""
    for row in range(len(label_map) - 1):
        for tile in label_map[row, :-1]:
            for slot in range(SLOT_COUNT):
                tile.masks[slot] = tile.labels[slot] = 0
            tile.owner = tile.visited_by = 0


@inline
def get_mask(tile: Any, label: int) -> int:
    """The pixels of a LABELED_TILE that have `label`."""
    mask = 0
    for slot in range(SLOT_COUNT):
        mask |= tile.masks[slot] & -np.int64(tile.labels[slot] == label)
    return mask


@inline
def get_label(label_map: np.ndarray, row: int, column: int) -> int:
    """The label of a pixel."""
    tile, label = label_map[np.uint32(row // TILE), np.uint32(column // TILE)], 0
    bit = TILE * (row % TILE) + column % TILE
    for slot in range(SLOT_COUNT):
        label += (tile.masks[slot] >> bit & 1) * tile.labels[slot]
    return label


@inline
def remove_pixels(tile: Any, pixels: int) -> None:
    """Give `pixels` the label 0."""
    for slot in range(SLOT_COUNT):
        tile.masks[slot] &= ~pixels


@inline
def assign_pixels(tile: Any, pixels: int, label: int) -> bool:
    """Give `pixels` a label. False, with no change, if the tile has no slot for it."""
    target = SLOT_COUNT
    for slot in range(SLOT_COUNT - 1, -1, -1):
        target = slot if tile.masks[slot] & ~pixels == 0 else target
    for slot in range(SLOT_COUNT):
        target = slot if tile.labels[slot] == label else target
    if target == SLOT_COUNT:
        return False
    mask = tile.masks[np.uint32(target)] | pixels
    remove_pixels(tile, pixels)
    tile.masks[np.uint32(target)], tile.labels[np.uint32(target)] = mask, label
    return True


@internal_kernel
def replace_label(label_map: np.ndarray, old_label: int, new_label: int) -> None:
    """Give all pixels of `old_label` the label `new_label`."""
    for row in range(len(label_map)):
        for tile in label_map[row]:
            pixels = get_mask(tile, old_label)
            if pixels:
                assign_pixels(tile, pixels, new_label)


@kernel_no_alloc
def sample_labels(label_map: np.ndarray, stride: int, samples: np.ndarray) -> None:
    """Fill `samples` with `[::stride, ::stride]` of the label image."""
    for row in range(samples.shape[0]):
        for column in range(samples.shape[1]):
            samples[row, column] = get_label(label_map, stride * row, stride * column)


@kernel_no_alloc
def rasterize_labels(
    label_map: np.ndarray, ids: np.ndarray, image: np.ndarray, rows: tuple[int, int]
) -> None:
    """Write `ids[label]` into tile `rows` of a uint16 image whose sides are whole tiles."""
    for row in range(rows[0], min(rows[1], len(image) // TILE)):
        # Whole rows first: sequential stores are the fastest.
        first_row = image[TILE * row]
        for column in range(image.shape[1] // TILE):
            label = label_map[np.uint32(row), np.uint32(column)].labels[0]
            _store_row(image, TILE * row, TILE * column, _broadcast_row(ids[label]))
        for offset in range(1, TILE):
            pixel_row = image[TILE * row + offset]
            for column in range(len(first_row)):
                pixel_row[column] = first_row[column]
        for column in range(image.shape[1] // TILE):
            tile = label_map[np.uint32(row), np.uint32(column)]
            if tile.masks[0] == FULL:
                continue
            pixels = broadcast_tile(np.uint16(0))
            for slot in range(SLOT_COUNT if tile.masks[2] | tile.masks[3] else 2):
                pixels = where(from_tile_bitmask(tile.masks[slot]), ids[tile.labels[slot]], pixels)
            store_tile(image, TILE * row, TILE * column, pixels)
