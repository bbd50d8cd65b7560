"""The stages of Pentland's method, from a mask to its parts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..camera import Camera
from ..config.schema import Config
from ..core.description import Bits
from ..core.parts import create_blank_parts
from .bank import get_filter_bank
from .components import Component, extract_components
from .denoising import denoise_mask
from .joining import Regions, join_regions, measure_regions
from .patterns import rasterize_patterns
from .regions import compute_power_diagram, propagate_labels, upsample_labels
from .selection import compute_savings_field, select_patterns
from .shapes import Shape, concatenate_patterns
from .table import find_parents, measure_parts, write_shapes
from .volumes import set_image_geometry, set_metric_geometry

_DOMINANT_FRACTION = 0.85  # a pattern that covers this fraction of a part defines the part's shape


@dataclass(frozen=True)
class SilhouetteDescription:
    """A mask described by patterns; see `core.description.Description`."""

    labels: np.ndarray
    parts: np.ndarray
    mask: np.ndarray
    patterns: np.ndarray  # dtype PATTERN, in pixels
    config: Config

    def reconstruction(self) -> np.ndarray:
        """Return (rows, columns) float32: 1 under a pattern, else 0."""
        rows, columns = self.mask.shape
        return (rasterize_patterns(self.patterns, rows, columns) > 0).astype(np.float32)

    def bits(self) -> Bits:
        """Evaluate (2.1) on pixels: k_1 for an uncovered foreground pixel, k_2 for the converse."""
        covered, config = self.reconstruction() > 0, self.config
        false_negatives = np.count_nonzero(self.mask > covered)
        false_positives = np.count_nonzero(covered > self.mask)
        # A small component is an ellipse even if the prior of ellipses is 0.
        costs = get_filter_bank(config).costs[self.patterns["shape"]]
        return Bits(
            raw=config.k_1 * int(np.count_nonzero(self.mask)),
            models=float(np.nan_to_num(costs, posinf=config.k_3).sum()),
            borders=0.0,
            residuals=float(config.k_1 * false_negatives + config.k_2 * false_positives),
        )


def describe_silhouette(
    mask: np.ndarray, config: Config, depth: np.ndarray | None = None, camera: Camera | None = None
) -> SilhouetteDescription:
    """Split a (rows, columns) bool mask into parts with ids from 1.

    The geometry is in pixels or, given `depth` in meters and `camera`, in the optical frame.
    """
    mask = np.array(mask, bool, order="C")
    labels = np.zeros(mask.shape, np.uint16)
    tables, patterns, count = [create_blank_parts(0)], [get_filter_bank(config).filters[:0]], 0
    components, small_labels = extract_components(denoise_mask(mask), config.k_3 / config.k_1)
    small_count = int(small_labels.max(initial=0))
    for component in components:
        if description := _describe_component(component, config, labels, count):
            tables.append(description[0])
            patterns.append(description[1])
            count += len(description[0])
        else:  # no pattern has positive savings
            small_count += 1
            small_labels[component.window][component.mask] = small_count
    if small_count:
        description = _describe_small_components(small_labels, config, labels, count)
        tables.append(description[0])
        patterns.append(description[1])
    parts = np.concatenate(tables)
    if depth is None or camera is None:
        set_image_geometry(parts)
    else:
        set_metric_geometry(parts, labels, depth, camera)
    return SilhouetteDescription(labels, parts, mask, concatenate_patterns(*patterns), config)


class _Partition(NamedTuple):
    """The division of a component among its patterns and its parts."""

    region_labels: np.ndarray  # for each cell, 1 + the index of its pattern
    regions: Regions
    membership: np.ndarray  # (parts, patterns) bool
    pixel_labels: np.ndarray  # for each pixel of the window, 1 + the index of its part


def _partition_component(
    component: Component, pattern_labels: np.ndarray, levels: np.ndarray, config: Config
) -> _Partition:
    """Assign cells and pixels to parts, each of which gets at least one of both."""
    count = len(levels)
    disks = propagate_labels(compute_power_diagram(component.radii), component.coverage)
    region_labels = propagate_labels(pattern_labels, component.coverage).ravel()[disks]
    regions = measure_regions(region_labels, component.distance, count)
    positions = component.get_pixel_positions()
    pixel_regions = upsample_labels(
        component.mask, positions, region_labels, disks, component.radii
    )
    part_indices = np.arange(count)
    if config.join_patterns:
        part_indices = join_regions(component, pattern_labels, region_labels, regions)

    # A pattern with an empty region joins the part that it overlaps most, or else the largest.
    sizes = np.bincount(pixel_regions[component.mask], minlength=count + 1)[1:] * regions.areas
    for index in np.flatnonzero(sizes == 0):
        overlaps = np.bincount(region_labels[pattern_labels == index + 1] - 1, minlength=count)
        part_indices[index] = part_indices[np.lexsort((sizes, overlaps * (sizes > 0)))[-1]]
    part_indices = _renumber_by_entry_level(part_indices, levels, regions.areas)
    membership = part_indices == np.arange(part_indices.max() + 1)[:, None]
    pixel_labels = np.append(0, part_indices + 1).astype(np.uint16).take(pixel_regions)
    return _Partition(region_labels, regions, membership, pixel_labels)


def _describe_component(
    component: Component, config: Config, labels: np.ndarray, last_id: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """Write ids above `last_id` to `labels`, and return the part rows and patterns, if any."""
    patterns, levels, _ = select_patterns(component, config)
    pattern_labels = rasterize_patterns(patterns, *component.coverage.shape)
    if not pattern_labels[component.distance > 0].any():
        return None
    region_labels, regions, membership, pixel_labels = _partition_component(
        component, pattern_labels, levels, config
    )
    np.add(pixel_labels, np.uint16(last_id), out=labels[component.window], where=component.mask)
    pixel_patterns = component.convert_to_pixels(patterns)
    covered_counts = (
        membership * np.bincount(pattern_labels.ravel(), minlength=len(patterns) + 1)[1:]
    )
    is_joined = covered_counts.max(axis=1) < _DOMINANT_FRACTION * covered_counts.sum(axis=1)
    parts, ellipses = measure_parts(pixel_labels, len(membership))
    ellipses["shape"] = Shape.JOINED
    ellipses[~is_joined] = pixel_patterns[(covered_counts + membership).argmax(axis=1)[~is_joined]]
    write_shapes(parts, ellipses)
    parts["id"] = last_id + 1 + np.arange(len(parts))
    parts["parent"][1:] = parts["id"][find_parents(membership @ regions.cuts @ membership.T)[1:]]
    parts["level"] = np.where(membership, levels, levels.max()).min(axis=1)
    gains = _sum_by_label(
        pattern_labels, compute_savings_field(component.coverage, config), len(patterns)
    )
    costs = get_filter_bank(config).costs[patterns["shape"]]
    parts["bits_saved"] = membership @ (component.cell_size**2 * gains - costs)
    errors = _sum_by_label(
        region_labels, np.abs((pattern_labels > 0) - component.coverage), len(patterns)
    )
    parts["rms"] = np.sqrt(membership @ errors / (membership @ regions.areas))
    for coordinate, coefficient, span in zip("xy", ("c0", "c1"), component.window[::-1]):
        parts[coordinate] += span.start
        parts[coefficient] += span.start
        pixel_patterns[coordinate] += span.start
    return parts, pixel_patterns


def _describe_small_components(
    small_labels: np.ndarray, config: Config, labels: np.ndarray, last_id: int
) -> tuple[np.ndarray, np.ndarray]:
    """Like `_describe_component`, with one ellipse for each label of `small_labels`."""
    parts, ellipses = measure_parts(small_labels, int(small_labels.max()))
    write_shapes(parts, ellipses)
    parts["id"] = last_id + 1 + np.arange(len(parts))
    np.add(small_labels, np.uint16(last_id), out=labels, where=small_labels > 0)
    pattern_labels = rasterize_patterns(ellipses, *small_labels.shape)
    covered_indices = np.flatnonzero(pattern_labels > 0)
    ellipse_labels = pattern_labels.ravel()[covered_indices]
    true_positives = _sum_by_label(
        ellipse_labels, small_labels.ravel()[covered_indices] == ellipse_labels, len(parts)
    )
    false_positives = np.bincount(ellipse_labels, minlength=len(parts) + 1)[1:] - true_positives
    parts["bits_saved"] = config.k_1 * true_positives - config.k_2 * false_positives - config.k_3
    parts["rms"] = np.sqrt((parts["pixels"] - true_positives + false_positives) / parts["pixels"])
    return parts, ellipses


def _sum_by_label(labels: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(labels.ravel(), values.ravel(), count + 1)[1:]


def _renumber_by_entry_level(
    part_indices: np.ndarray, levels: np.ndarray, areas: np.ndarray
) -> np.ndarray:
    """Renumber the patterns' parts from 0, by continuation level and then by descending area."""
    entered = part_indices[np.lexsort((-np.bincount(part_indices, areas)[part_indices], levels))]
    new_indices = {part: new_index for new_index, part in enumerate(dict.fromkeys(entered))}
    return np.array([new_indices[part] for part in part_indices])
