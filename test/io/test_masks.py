import numpy as np
import pytest

from mdl_segmentation.io.errors import MessageError
from mdl_segmentation.io.masks import MaskBuffer
from test.io.messages.builders import build_header, build_image


def create_buffer(*stamps):
    """Each mask is filled with its index, from 1."""
    buffer = MaskBuffer("instance_labels")
    for label, seconds in enumerate(stamps, 1):
        pixels = np.full((2, 3), label, np.uint16)
        buffer.add(build_image(pixels, "mono16", header=build_header(seconds)))
    return buffer


def test_a_frame_gets_the_mask_with_the_nearest_stamp():
    buffer = create_buffer(5.0, 5.033, 5.2)
    assert buffer.find(build_header(5.028))[0, 0] == 2
    assert buffer.find(build_header(5.1)) is None


def test_a_mask_is_pending_until_it_or_a_later_one_arrives():
    buffer = create_buffer(5.0, 5.2)
    assert [buffer.is_pending(build_header(at)) for at in (5.0, 5.1, 5.3)] == [False, False, True]


def test_a_stamp_of_zero_applies_to_every_frame_until_it_is_replaced():
    assert create_buffer(0, 0).find(build_header(1234.5))[0, 0] == 2


def test_masks_from_before_a_loop_are_discarded():
    assert create_buffer(9.0, 1.0).is_pending(build_header(2.0))


@pytest.mark.parametrize(
    ("pixels", "encoding", "expected_message"),
    [
        (np.zeros((2, 3, 3), np.uint8), "rgb8", "one channel"),
        (np.zeros((2, 3), np.float32), "32FC1", "integer encoding, not 32FC1"),
    ],
)
def test_an_image_that_holds_no_labels_is_rejected(pixels, encoding, expected_message):
    with pytest.raises(MessageError, match=expected_message):
        MaskBuffer("instance_labels").add(build_image(pixels, encoding))
