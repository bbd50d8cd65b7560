"""Each part's 3-D volume, whose thickness is the smaller of its length and width."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from ..camera import Camera

_SAMPLES_PER_SIDE = 12  # of a square part
_CENTER_OFFSET = 0.35  # diameters from the median visible depth of a round solid to its center
_MAX_SLOPE = 2.0  # depth change along a part, relative to its projected length


def set_image_geometry(parts: np.ndarray) -> None:
    """Fill in the geometry of `parts` in pixels, from their shapes in c0 to c5."""
    image_center = np.stack([parts["c0"], parts["c1"], np.zeros(len(parts))], -1)
    axis = np.stack([np.cos(parts["c2"]), np.sin(parts["c2"]), np.zeros(len(parts))], -1)
    normal = np.array([0.0, 0.0, -1.0])
    _set_volume(parts, image_center, axis, normal, 2 * parts["c3"], _get_max_widths(parts))
    parts["z"], parts["area"] = 0, parts["pixels"]


def set_metric_geometry(
    parts: np.ndarray, labels: np.ndarray, depth: np.ndarray, camera: Camera
) -> None:
    """Fill in the geometry in meters in the optical frame. Volumes follow the slope of `depth`."""
    image_center, direction = parts["c0"] + 1j * parts["c1"], np.exp(1j * parts["c2"])
    axial_offset = parts["c3"] * direction
    lateral_offset = 0.5j * _get_max_widths(parts) * direction
    pixels = np.stack(
        [
            image_center + offset
            for offset in (-axial_offset, axial_offset, -lateral_offset, lateral_offset)
        ]
        + [parts["x"] + 1j * parts["y"]]
    )
    rays = np.insert(camera.rays_at(pixels.real, pixels.imag), 2, 1.0, axis=-1)
    distance, rise = np.reshape(
        [_fit_depth_profile(part, labels, depth) for part in parts], (-1, 2)
    ).T
    max_rise = np.minimum(_MAX_SLOPE * _compute_norms(rays[1] - rays[0]) / 2, 0.5) * distance
    rise = np.clip(rise, -max_rise, max_rise)
    angular_size = np.minimum(_compute_norms(rays[1] - rays[0]), _compute_norms(rays[3] - rays[2]))
    center_depth = distance * (1 + _CENTER_OFFSET * angular_size)
    back, front = rays[0] * (center_depth - rise)[:, None], rays[1] * (center_depth + rise)[:, None]
    center, axis = (back + front) / 2, _normalize(front - back)
    normal = _normalize(np.cross(axis, np.cross(axis, center)))
    width = center_depth * np.abs(np.sum((rays[3] - rays[2]) * np.cross(normal, axis), axis=-1))
    _set_volume(parts, center, axis, normal, _compute_norms(front - back), width)
    _set_columns(parts, "", "xyz", rays[4] * distance[:, None])
    parts["area"] = parts["pixels"] * distance**2 / (camera.fx * camera.fy)


def _get_max_widths(parts: np.ndarray) -> np.ndarray:
    return 2 * parts["c4"] * (1 + parts["c5"])


def _compute_norms(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors, axis=-1)


def _normalize(vectors: np.ndarray) -> np.ndarray:
    return vectors / _compute_norms(vectors)[:, None]


def _set_columns(parts: np.ndarray, prefix: str, names: Sequence[str], values: np.ndarray) -> None:
    for index, name in enumerate(names):
        parts[prefix + name] = values[..., index]


def _fit_depth_profile(part: np.void, labels: np.ndarray, depth: np.ndarray) -> tuple[float, float]:
    """Return the depth at a part's center and its change up to the front end, or NaN for both.

    Uses medians, because a mask's border includes background pixels.
    """
    radius = np.hypot(part["c3"], 2 * part["c4"])
    top, left = (max(int(part[name] - radius), 0) for name in ("c1", "c0"))
    bottom, right = (max(int(part[name] + radius) + 2, 0) for name in ("c1", "c0"))
    for stride in (max(int(np.sqrt(part["pixels"]) / _SAMPLES_PER_SIDE), 1), 1):
        window = np.s_[top:bottom:stride, left:right:stride]
        rows, columns = np.nonzero((labels[window] == part["id"]) & (depth[window] > 0))
        if len(rows):
            break
    else:
        return np.nan, np.nan
    offsets = (left + stride * columns - part["c0"]) + 1j * (top + stride * rows - part["c1"])
    positions, values = (offsets * np.exp(-1j * part["c2"])).real, depth[window][rows, columns]
    order, half = np.argsort(positions), len(positions) // 2
    back, front = order[:half], order[len(order) - half :]
    slope = 0.0
    if half and (run := positions[front].mean() - positions[back].mean()) > part["c3"] / 2:
        slope = (np.median(values[front]) - np.median(values[back])) / run
    return float(np.median(values - slope * positions)), float(slope * part["c3"])


def _set_volume(
    parts: np.ndarray,
    center: np.ndarray,
    axis: np.ndarray,
    normal: np.ndarray,
    length: np.ndarray,
    width: np.ndarray,
) -> None:
    for prefix, vectors in (
        ("box_", center),
        ("center_", center),
        ("axis_", axis),
        ("normal_", normal),
    ):
        _set_columns(parts, prefix, "xyz", vectors)
    parts["box_length"], parts["box_width"] = length, width
    parts["box_height"] = np.minimum(length, width)
    matrices = np.stack(np.broadcast_arrays(axis, np.cross(axis, normal), -normal), axis=-1)
    is_valid = np.isfinite(matrices).all(axis=(1, 2))
    quaternions = np.full((len(parts), 4), np.nan)
    if is_valid.any():  # SciPy 1.8 rejects an empty stack
        quaternions[is_valid] = Rotation.from_matrix(matrices[is_valid]).as_quat()
    _set_columns(parts, "box_q", "xyzw", quaternions * np.copysign(1, quaternions[:, 3:]))
