"""`FrameResult`: everything that the pipeline learned about one frame."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from .axes import Axes
from .messages.types import MessageFactory, normalize_frame_id
from .tf_lookup import CameraTransforms
from .transforms import create_transform, transform_table

if TYPE_CHECKING:
    from ..result import Result

# Random, because a regular grid can alias with a lattice of invalid pixels.
_SAMPLE_POSITIONS = np.sort(np.random.default_rng(0).random(1000))
_MAX_UNEXPLAINED_FRACTION = 0.5


@dataclass(frozen=True)
class FrameResult:
    """A `Result`, with what is needed to express it in the input's or the target frame.

    Attributes:
        result: In the optical frame, with its images in image order (see `Axes`).
        header: The input's header; None for a file.
        image: The (rows, columns) array that was segmented, in the sender's units.
        camera_source: Where the intrinsics came from; empty without a camera.
        camera_warning: Why those intrinsics may be wrong; usually empty.
    """

    result: Result
    header: Any
    image: np.ndarray
    axes: Axes = field(default_factory=Axes)
    camera_source: str = ""
    transforms: CameraTransforms = field(default_factory=CameraTransforms)
    camera_warning: str = ""
    _headers: dict[Any, Any] = field(default_factory=dict, repr=False, compare=False)

    @property
    def labels(self) -> np.ndarray:
        """The label image in the input's pixel order."""
        return self.axes.to_input_order(self.result.labels)

    @property
    def has_transforms(self) -> bool:
        """Whether TF gave `up_frame` and `target_frame`, as far as they are set."""
        return not self.transforms.errors

    @property
    def warnings(self) -> tuple[str, ...]:
        """What a user should know about this frame, missing transforms first."""
        warnings = [*self.transforms.errors, self.camera_warning]
        if (fraction := self._estimate_unexplained_fraction()) > _MAX_UNEXPLAINED_FRACTION:
            warnings.append(
                f"Most valid pixels are unexplained ({fraction:.0%} have no part): check the depth "
                "image, its intrinsics and any fixed noise setting"
            )
        return tuple(filter(None, warnings))

    @property
    def output_frame_id(self) -> str:
        """The frame of tables, clouds, markers and detections."""
        is_transformed = self.transforms.to_target_frame is not None
        frame_id = self.result.config.target_frame if is_transformed else self.header.frame_id
        return normalize_frame_id(frame_id)

    @property
    def output_transform(self) -> np.ndarray | None:
        """(4, 4) from the optical frame to `output_frame_id`; None if they are the same."""
        if self.transforms.to_target_frame is not None:
            return self.transforms.to_target_frame
        return None if self.axes.name == "optical" else create_transform(self.axes.rotation)

    def convert_table(self, table: np.ndarray) -> np.ndarray:
        """A table of `result` in `output_frame_id`."""
        transform = self.output_transform
        return table if transform is None else transform_table(table, transform)

    def build_header(self, create_message: MessageFactory, frame_id: str | None = None) -> Any:
        """A Header with the input's stamp, in `frame_id` or else in `output_frame_id`.

        The messages of a frame share it, because rclpy is slow to construct one.
        """
        frame_id = self.output_frame_id if frame_id is None else normalize_frame_id(frame_id)
        if (key := (create_message, frame_id)) not in self._headers:
            self._headers[key] = create_message(
                "std_msgs/msg/Header", stamp=self.header.stamp, frame_id=frame_id
            )
        return self._headers[key]

    def _estimate_unexplained_fraction(self) -> float:
        """Of the valid depth pixels. Up to the limit it is an upper bound; 0 in other modes."""
        if self.result.config.mode != "range":
            return 0.0
        # The raw image, whose ignored pixels count as unexplained, avoids converting the depth.
        fraction = self._sample_unlabeled_fraction(self.image)
        if fraction > _MAX_UNEXPLAINED_FRACTION and self.result.depth is not None:
            return self._sample_unlabeled_fraction(self.result.depth)
        return fraction

    def _sample_unlabeled_fraction(self, depth: np.ndarray) -> float:
        indices = (_SAMPLE_POSITIONS * depth.size).astype(int)
        labels = self.result.labels.take(indices)[depth.take(indices) > 0]
        return 1 - np.count_nonzero(labels) / len(labels) if len(labels) else 0.0
