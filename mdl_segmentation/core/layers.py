"""An intensity image's description, with shadows and highlights as layers over surfaces."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from .description import Bits
from .labeling.reconstruction import SurfaceDescription
from .models.surface import evaluate_quadratic
from .overlap import MAX_NEIGHBOR_DISTANCE, Layer, find_overlaps
from .parts import Kind

_COEFFICIENTS = [f"c{term}" for term in range(6)]
_MIN_PENUMBRA_FRACTION = 0.9  # a part with this fraction in a layer's penumbra is merged
_PENUMBRA_TOLERANCE = 4.0  # σ

Window = tuple[slice, slice]


class Support(NamedTuple):
    """A layer, and the pixels that it covers."""

    layer: Layer
    window: Window
    mask: np.ndarray  # bool, of that window


@dataclass(frozen=True)
class LayeredDescription(SurfaceDescription):
    """`labels` holds the surfaces. A layer is a row of `parts`, and has no pixel in `labels`."""

    supports: dict[int, Support]  # by id; a layer comes before those within it

    def reconstruction(self) -> np.ndarray:
        """Return the surfaces with their layers applied."""
        image = super().reconstruction()
        for layer, window, mask in self.supports.values():
            image[window][mask] = layer.apply(image[window][mask])
        return image

    def bits(self) -> Bits:
        """Return the description length, including the layers' borders."""
        bits, masks = super().bits(), [support.mask for support in self.supports.values()]
        border_length = sum(
            np.count_nonzero(np.diff(mask, axis=axis)) for mask in masks for axis in (0, 1)
        )
        return bits._replace(borders=bits.borders + self.costs.link * int(border_length))

    def layer_mask(self, part_id: int) -> np.ndarray:
        """Return the (rows, columns) bool mask of a layer."""
        mask = np.zeros(self.labels.shape, bool)
        mask[self.supports[part_id].window] = self.supports[part_id].mask
        return mask


def add_layers(unlayered: SurfaceDescription) -> LayeredDescription:
    """Convert the parts of an intensity image that are shadows or highlights to layers."""
    stack = _LayerStack(unlayered)
    for layer in stack.layers:
        stack.add(layer)
    return stack.build_description()


class _LayerStack:
    """Accumulates the layers of one image. Parts are identified by their rows in the part table."""

    def __init__(self, unlayered: SurfaceDescription) -> None:
        self._unlayered = unlayered
        self._image = unlayered.image()
        self._parts = unlayered.parts.copy()
        parts, count = self._parts, len(unlayered.parts)
        rows_by_id = np.full(int(parts["id"].max(initial=0)) + 1, count, np.intp)
        rows_by_id[parts["id"]] = np.arange(count)
        self._part_rows = rows_by_id.take(unlayered.labels)  # `count` means no part
        self._sigma = float(unlayered.noise.sigma(np.median(parts["z"]) if count else 0.0))
        overlaps = find_overlaps(self._image, self._part_rows, count, self._sigma, unlayered.costs)
        self._coefficients = overlaps.coefficients

        # A part's chain is its surface, then the layers that it lies within, from the outermost.
        is_layer = {layer.row for layer in overlaps.layers}
        self._chains = [_get_chain(row, overlaps.merged_into, is_layer) for row in range(count)] + [
            (count,)
        ]
        self._sizes = np.append(parts["pixels"], 0).astype(int)
        self.layers = sorted(overlaps.layers, key=lambda layer: self._get_sort_key(layer.row))
        self._surface_rows = np.array([chain[0] for chain in self._chains])
        self._supports: dict[int, Support] = {}
        self._gaps: list[tuple[int, Window, np.ndarray]] = []  # unlabeled pixels of penumbras
        self._penumbra_rows: set[int] = set()  # parts that were merged as penumbras

    def _get_sort_key(self, row: int) -> tuple[int, int]:
        return len(self._chains[row]), -self._sizes[row]

    def add(self, layer: Layer) -> None:
        """Compute a layer's support, and assign its penumbra to the surface beneath."""
        if layer.row in self._penumbra_rows:
            return
        surface, *outer, _ = chain = self._chains[layer.row]
        max_distance = MAX_NEIGHBOR_DISTANCE * max(self._part_rows.shape)
        window, mask = _crop_mask(
            np.array([layer.row in c for c in self._chains])[self._part_rows], max_distance
        )
        uncovered = _evaluate_polynomial(self._coefficients[surface], window)
        for row in outer:
            uncovered = self._supports[row].layer.apply(uncovered)
        covered = layer.apply(uncovered)
        image = self._image[window]
        part_rows = self._part_rows[window]
        half_contrast = np.abs(covered - uncovered) / 2
        is_uncovered = np.array([other == chain[:-1] for other in self._chains])[part_rows]
        is_between = (
            (_compute_distance(mask) + _compute_distance(is_uncovered) < max_distance)
            & ~mask
            & ~is_uncovered
        )
        is_between &= (
            np.abs(image - (covered + uncovered) / 2)
            < half_contrast + _PENUMBRA_TOLERANCE * self._sigma
        )

        gap = is_between & (part_rows == len(self._parts))
        is_penumbra = self._merge_penumbra_parts(chain, part_rows[is_between])[part_rows] | gap
        self._gaps.append((surface, window, gap))
        mask |= is_penumbra & (np.abs(image - covered) < half_contrast)
        self._supports[layer.row] = Support(layer, window, mask)

    def _merge_penumbra_parts(self, chain: tuple[int, ...], part_rows: np.ndarray) -> np.ndarray:
        """Merge the parts that lie almost entirely on `part_rows`, and return their mask."""
        group_rows = np.array(
            [next((row for row in other if row not in chain), other[-1]) for other in self._chains]
        )
        inside = np.bincount(group_rows[part_rows], minlength=len(group_rows))
        sizes = np.bincount(group_rows, self._sizes)
        is_penumbra = (inside >= _MIN_PENUMBRA_FRACTION * sizes) & (sizes > 0)
        is_penumbra[[*self._supports, *(self._chains[row][0] for row in self._supports)]] = False
        self._surface_rows[is_penumbra[group_rows]] = chain[0]
        self._penumbra_rows.update(np.flatnonzero(is_penumbra[group_rows]).tolist())
        return is_penumbra[group_rows]

    def build_description(self) -> LayeredDescription:
        """Return the labels and the part table, with the geometry of changed parts updated."""
        unlayered = self._unlayered
        parts = self._parts
        ids = np.append(self._parts["id"], np.uint16(0))
        labels = ids[self._surface_rows][self._part_rows]
        for surface, window, gap in self._gaps:
            labels[window][gap] = ids[surface]
        surfaces = {self._chains[row][0] for row in self._supports}
        for row in surfaces:
            _set_model(parts[row], self._coefficients[row])
            parts["bits_saved"][row] = unlayered.parts["bits_saved"][
                self._surface_rows[:-1] == row
            ].sum()
            _set_geometry(parts[row], *_crop_mask(labels == ids[row], 0))
        for row, (layer, window, mask) in self._supports.items():
            _set_model(parts[row], np.array([layer.amount, 0, 0, 0, 0, 0]))
            parts["parent"][row], parts["overlap"][row] = ids[self._chains[row][-2]], layer.function
            _set_geometry(parts[row], window, mask)
        is_kept = self._surface_rows[:-1] == np.arange(len(parts))
        is_kept[list(self._supports)] = True
        supports = {int(ids[row]): support for row, support in self._supports.items()}
        return LayeredDescription(
            labels,
            parts[is_kept],
            unlayered.image,
            unlayered.camera,
            unlayered.noise,
            unlayered.costs,
            supports,
        )


def _get_chain(row: int, merged_into: np.ndarray, layers: set[int]) -> tuple[int, ...]:
    chain = []
    while merged_into[row] != row:
        chain += [row] * (row in layers)
        row = int(merged_into[row])
    return (row, *chain[::-1])


def _crop_mask(mask: np.ndarray, margin: float) -> tuple[Window, np.ndarray]:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    padding = int(margin)
    window = np.s_[
        max(top - padding, 0) : min(top + height + padding, mask.shape[0]),
        max(left - padding, 0) : min(left + width + padding, mask.shape[1]),
    ]
    return window, mask[window].copy()


def _compute_distance(mask: np.ndarray) -> np.ndarray:
    return np.minimum(cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3), mask.size)


def _evaluate_polynomial(coefficients: np.ndarray, window: Window) -> np.ndarray:
    y, x = (coordinates.astype(np.float32) for coordinates in np.ogrid[window])
    return evaluate_quadratic.py_func(coefficients.astype(np.float32), x, y)  # type: ignore[attr-defined]


def _set_model(part: np.void, coefficients: np.ndarray) -> None:
    part["kind"] = Kind.PATCH if coefficients[3:].any() else Kind.PLANE
    for name, coefficient in zip(_COEFFICIENTS, coefficients):
        part[name] = coefficient


def _set_geometry(part: np.void, window: Window, mask: np.ndarray) -> None:
    """Set a part's size, centroid and box from its mask, and its z from its model."""
    corner, pixels = np.array([window[1].start, window[0].start]), mask.view(np.uint8)
    moments = cv2.moments(pixels, binaryImage=True)
    part["pixels"] = part["area"] = moments["m00"]
    part["x"], part["y"] = corner + np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    contours = cv2.findContours(pixels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    center, sides, degrees = cv2.minAreaRect(np.concatenate(contours))
    part["box_x"], part["box_y"] = corner + center
    part["box_width"], part["box_length"] = sorted(sides)
    half_angle = np.radians(degrees + 90 * (sides[1] > sides[0])) / 2
    part["box_qx"] = np.cos(half_angle)
    part["box_qy"] = np.sin(half_angle)
    part["box_qz"] = part["box_qw"] = 0
    values = _evaluate_polynomial(np.array([part[name] for name in _COEFFICIENTS]), window)[mask]
    part["z"], part["box_z"] = values.mean(), (values.min() + values.max()) / 2
    part["box_height"] = np.ptp(values)
