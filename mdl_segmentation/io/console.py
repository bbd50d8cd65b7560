"""One-line messages of the commands."""

from __future__ import annotations

import sys


def format_error(error: BaseException) -> str:
    """An exception's message on one line, without the errno prefix of an OSError."""
    text = str(error) or type(error).__name__
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join(line.strip() for line in text.splitlines())


def format_count(count: int, noun: str) -> str:
    """Such as `1 frame` and `2 frames`."""
    return f"{count} {noun}{'s' * (count != 1)}"


def print_progress(text: str) -> None:
    """Print a line to standard error. On a terminal it replaces any progress bar."""
    clear_line = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(f"{clear_line}{text}", file=sys.stderr, flush=True)
