"""The exit status of the commands."""

from __future__ import annotations

from collections.abc import Collection
from enum import IntEnum


class ExitStatus(IntEnum):
    """docs/command-line.md lists these."""

    DONE = 0
    FAILED = 1  # there is no result
    USAGE = 2
    PARTIAL = 3  # some frames or inputs have no result
    INTERRUPTED = 130


def combine_statuses(statuses: Collection[ExitStatus]) -> ExitStatus:
    """The status of a command, from those of its inputs."""
    if ExitStatus.INTERRUPTED in statuses:
        return ExitStatus.INTERRUPTED
    return next(iter(statuses)) if len(set(statuses)) == 1 else ExitStatus.PARTIAL
