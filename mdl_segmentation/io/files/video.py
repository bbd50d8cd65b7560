"""A video of the input beside its parts."""

from __future__ import annotations

import errno
import os
import shutil
from pathlib import Path

import cv2
import numpy as np

from ...visualization.canvas import compute_value_range
from ...visualization.navigation import NavigationView
from ...visualization.overview import draw_video_frame
from ..concurrency import BackgroundWorker

_MAX_PANEL_SIZE = 1280  # pixels
_RANGE_SMOOTHING = 0.05  # per frame; the color scale would otherwise flicker
_MIN_FREE_BYTES = 2**21


class VideoWriter:
    """MPEG-4, at the size of its first frame. Frames are encoded in another thread."""

    def __init__(self, path: Path, frame_rate: float) -> None:
        self._path, self._frame_rate = path, frame_rate
        self._panel_size: tuple[int, int] | None = None
        self._value_range: np.ndarray | None = None
        self._encoder = cv2.VideoWriter()
        self._worker = BackgroundWorker()

    def prepare_frame(
        self,
        image: np.ndarray,
        labels: np.ndarray,
        is_depth: bool,
        navigation: NavigationView | None,
    ) -> np.ndarray:
        """Draw the BGR frame for `append`. Raises an OSError if it could not be written."""
        # OpenCV does not report a failed write, after which the video could not be closed.
        if shutil.disk_usage(self._path.parent).free < _MIN_FREE_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        value_range = np.array(compute_value_range(image, is_depth))
        if self._panel_size is None or self._value_range is None:
            reduction = max(1, max(labels.shape) / _MAX_PANEL_SIZE)
            # MPEG-4 needs even dimensions.
            rows, columns = (max(2, int(size / reduction) // 2 * 2) for size in labels.shape)
            self._panel_size, self._value_range = (columns, rows), value_range
        self._value_range += _RANGE_SMOOTHING * (value_range - self._value_range)
        low, high = self._value_range.tolist()
        frame = draw_video_frame(
            image, labels, (low, high), is_depth, self._panel_size, navigation
        ).to_bgr()
        if not self._encoder.isOpened():
            path, codec = str(self._path.absolute()), cv2.VideoWriter.fourcc(*"mp4v")
            size = frame.shape[1::-1]
            if not self._encoder.open(path, cv2.CAP_FFMPEG, codec, self._frame_rate, size):
                raise OSError(f"OpenCV cannot write {self._path}")
        return frame

    def append(self, frame: np.ndarray) -> None:
        """Queue a frame from `prepare_frame`."""
        self._worker.submit(self._encoder.write, frame)

    def close(self) -> None:
        """Encode the queued frames and write the video's index."""
        try:
            self._worker.close()
        finally:
            self._encoder.release()
