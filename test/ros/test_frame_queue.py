"""Which queued frame is processed next."""

from dataclasses import replace

import numpy as np
import pytest

from mdl_segmentation import Config
from mdl_segmentation.ros import frame_queue

from .harness import build_image

PIXELS = np.ones((10, 10), np.uint16)


class RecordingQueue(frame_queue.FrameQueue):
    def __init__(self, stamps, **settings):
        self.drops, self.warnings = [], []
        config = Config(**{"mask_timeout": 60} | settings)
        super().__init__(config, lambda: self.drops.append(1), self.warnings.append)
        for seconds in stamps:
            self.add_frame(build_image(PIXELS, seconds=seconds))

    def drain(self):
        """The stamp of each frame that is ready, and whether it has a mask."""
        frames = []
        while queued := self.select_frame():
            header = queued.message.header
            frames.append((header.stamp.sec, bool(self.find_masks(header))))
            self.remove_oldest()
        return frames


def test_only_the_newest_frame_is_selected():
    queue = RecordingQueue([1, 2, 3])
    assert queue.drain() == [(3, False)] and len(queue.drops) == 2


@pytest.mark.parametrize(
    ("every_frame", "expected"), [(False, [(2, True)]), (True, [(1, False), (2, True)])]
)
def test_frames_wait_for_the_mask_of_a_slow_detector(every_frame, expected):
    queue = RecordingQueue([1, 2, 3], every_frame=every_frame)
    queue.expected_masks = {"instance_labels"}
    assert not queue.drain()
    queue.add_mask("instance_labels", build_image(PIXELS, seconds=2))
    assert queue.drain() == expected and len(queue) == 1


def test_a_silent_detector_delays_frames_only_once_until_it_resumes():
    queue = RecordingQueue([1], mask_timeout=0)
    queue.expected_masks = {"ignore_mask"}
    assert queue.drain() == [(1, False)] and "No ignore_mask" in queue.warnings[0]
    queue.config = replace(queue.config, mask_timeout=60)
    queue.add_frame(build_image(PIXELS, seconds=2))
    assert queue.drain() == [(2, False)]
    queue.add_mask("ignore_mask", build_image(PIXELS, seconds=2))
    queue.add_frame(build_image(PIXELS, seconds=3))
    assert not queue.drain()


def test_the_every_frame_queue_is_bounded_and_warns(monkeypatch):
    monkeypatch.setattr(frame_queue, "MAX_QUEUE_BYTES", 3 * PIXELS.nbytes)
    queue = RecordingQueue(range(1, 9), every_frame=True)
    assert [seconds for seconds, _ in queue.drain()] == [6, 7, 8]
    assert len(queue.drops) == 5 and "queue is full" in queue.warnings[0]
