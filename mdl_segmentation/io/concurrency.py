"""Pipeline stages in threads, with bounded queues. Kernels and codecs release the GIL."""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import repeat
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")

_QUEUE_SIZE = 3  # items that wait between two stages; each can hold a frame


def count_cores() -> int:
    """The number of cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def map_in_threads(
    function: Callable[[T], U], items: Iterable[T], thread_count: int = 1
) -> Generator[U, None, None]:
    """`map`, computed ahead of the consumer. `items` is iterated in the consumer's thread."""
    pending: deque[Future[U]] = deque()
    with ThreadPoolExecutor(thread_count) as executor:
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) >= thread_count + _QUEUE_SIZE:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def prefetch(items: Iterator[T]) -> Generator[T, None, None]:
    """Advance `items`, which must not yield None, in another thread. Close the result after use."""
    results = map_in_threads(lambda iterator: next(iterator, None), repeat(items))
    try:
        while (item := next(results)) is not None:
            yield item
    finally:
        results.close()


class BackgroundWorker:
    """Runs calls in order in another thread. After one raises, later ones are skipped."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(1)
        self._pending: deque[Future[None]] = deque()
        self._has_failed = False

    def submit(self, function: Callable[..., Any], *arguments: Any) -> None:
        """Queue a call, blocking while the queue is full. May raise an earlier call's exception."""
        self._pending.append(self._executor.submit(self._call, function, *arguments))
        if len(self._pending) > _QUEUE_SIZE:
            self._pending.popleft().result()

    def _call(self, function: Callable[..., Any], *arguments: Any) -> None:
        if not self._has_failed:
            self._has_failed = True
            function(*arguments)
            self._has_failed = False

    def close(self) -> None:
        """Wait for the queued calls, and raise any exception that `submit` has not raised."""
        with self._executor:
            while self._pending:
                self._pending.popleft().result()
