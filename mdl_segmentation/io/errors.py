"""Why a message gives no result: it is invalid, or this package has a bug."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ..preprocessing import InputError, validate_frame_size


class MessageError(ValueError):
    """An input that cannot be used. The text names the cause and, if there is one, the remedy."""


class NoCameraInfo(MessageError):
    """A depth frame arrived before any CameraInfo."""


class InternalError(RuntimeError):
    """The segmenter failed on an input that it had accepted."""


@contextmanager
def classify_errors() -> Iterator[None]:
    """Raise an `InputError` as a `MessageError`, and any other ValueError as an `InternalError`."""
    try:
        yield
    except MessageError:
        raise
    except InputError as error:
        raise MessageError(str(error)) from error
    except ValueError as error:
        raise InternalError(f"{type(error).__name__}: {error}") from error


def check_claimed_size(rows: int, columns: int) -> None:
    """Reject an empty or oversized frame from its header, before memory is allocated for it."""
    if min(rows, columns) < 1:
        raise MessageError(f"the frame is empty: {columns}x{rows}")
    with classify_errors():
        validate_frame_size(rows, columns)
