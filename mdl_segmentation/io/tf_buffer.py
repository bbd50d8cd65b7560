"""The recent history of a TF tree. The node and `bag` both use it, so their lookups agree."""

from __future__ import annotations

import math
from bisect import bisect_left, insort
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from .messages.types import normalize_frame_id, to_nanoseconds
from .transforms import create_transform

MAX_AGE_NS = 500_000_000  # between a frame and the nearest sample of each moving link
_MAX_SAMPLE_COUNT = 4000  # for each link
_IDENTITY = np.eye(4)
_IDENTITY.flags.writeable = False

Pose = tuple[float, ...]  # translation x, y, z, then quaternion x, y, z, w


class TransformError(LookupError):
    """TF has no transform between two frames at a given time."""


@dataclass
class _Link:
    parent: str
    is_static: bool
    samples: list[tuple[int, Pose]] = field(default_factory=list)  # sorted by stamp


class TransformBuffer:
    """A stamp that jumps back, as when a bag loops, clears only its own link's history."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}

    def add(self, transforms: Iterable[Any], is_static: bool) -> None:
        """Store geometry_msgs/TransformStamped messages. Invalid ones are ignored, as in tf2."""
        for item in transforms:
            t, q = item.transform.translation, item.transform.rotation
            pose = (t.x, t.y, t.z, q.x, q.y, q.z, q.w)
            child = normalize_frame_id(item.child_frame_id)
            parent = normalize_frame_id(item.header.frame_id)
            if child == parent or not (
                math.isfinite(sum(pose)) and 0.5 < math.hypot(*pose[3:]) < 2
            ):
                continue
            stamp_ns, link = to_nanoseconds(item.header.stamp), self._links.get(child)
            if (
                link is None
                or is_static
                or (link.parent, link.is_static) != (parent, is_static)
                or stamp_ns < link.samples[-1][0] - MAX_AGE_NS
            ):
                link = self._links[child] = _Link(parent, is_static)
            insort(link.samples, (stamp_ns, pose))
            del link.samples[:-_MAX_SAMPLE_COUNT]

    def list_ancestors(self, frame: str) -> list[str]:
        """`frame`, its parent, and so on up to the root of its tree."""
        frames = [normalize_frame_id(frame)]
        while (link := self._links.get(frames[-1])) and link.parent not in frames:
            frames.append(link.parent)
        return frames

    def is_static(self, target: str, source: str) -> bool:
        """Whether only static links connect the two frames."""
        paths = self._find_paths(target, source)
        return all(self._links[frame].is_static for path in paths for frame in path)

    def lookup(self, target: str, source: str, stamp_ns: int) -> np.ndarray:
        """(4, 4): maps points in `source` to `target`. Raises a `TransformError` with the cause."""
        target_path, source_path = self._find_paths(target, source)
        pose = self._compose(source_path, stamp_ns)
        return np.linalg.solve(self._compose(target_path, stamp_ns), pose) if target_path else pose

    def _find_paths(self, target: str, source: str) -> tuple[list[str], list[str]]:
        """The frames from each of the two up to, but without, their nearest common ancestor."""
        target_path, source_path = self.list_ancestors(target), self.list_ancestors(source)
        for index, frame in enumerate(target_path):
            if frame in source_path:
                return target_path[:index], source_path[: source_path.index(frame)]
        raise TransformError(f"TF does not connect {source!r} to {target!r}")

    def _compose(self, path: list[str], stamp_ns: int) -> np.ndarray:
        transform = _IDENTITY
        for frame in path:
            transform = _to_matrix(self._interpolate(frame, stamp_ns)).dot(transform)
        return transform

    def _interpolate(self, frame: str, stamp_ns: int) -> Pose:
        """A link's pose at a time. Outside its history, that is its nearest sample."""
        link = self._links[frame]
        index = bisect_left(link.samples, (stamp_ns,))
        start_ns, start = link.samples[max(index - 1, 0)]
        end_ns, end = link.samples[min(index, len(link.samples) - 1)]
        age_ns = min(abs(stamp_ns - start_ns), abs(stamp_ns - end_ns))
        if not link.is_static and age_ns > MAX_AGE_NS:
            raise TransformError(
                f"the nearest transform from {frame!r} to {link.parent!r} is {age_ns / 1e9:.1f} s "
                f"from the frame's stamp, and the limit is {MAX_AGE_NS / 1e9:g} s"
            )
        if start_ns == end_ns:
            return end
        if np.dot(start[3:], end[3:]) < 0:  # q and -q are the same rotation
            end = (*end[:3], *(-value for value in end[3:]))
        fraction = (stamp_ns - start_ns) / (end_ns - start_ns)
        return tuple(first + fraction * (last - first) for first, last in zip(start, end))


@lru_cache(maxsize=64)
def _to_matrix(pose: Pose) -> np.ndarray:
    return create_transform(Rotation.from_quat(pose[3:]).as_matrix(), pose[:3])
