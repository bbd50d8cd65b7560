"""Progress reports while Numba compiles kernels that are not in the cache."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core.event import Listener, install_listener

_POLL_INTERVAL_S = 1.0  # a shorter compilation is not reported
_REPORT_INTERVAL_S = 5.0


class _CompileMonitor(Listener):
    """Counts `numba:compile` events, which a kernel from the cache does not raise."""

    def __init__(self, report: Callable[[str], object]) -> None:
        self._report = report
        self._started_count = self._finished_count = 0
        self._start_time = 0.0

    def on_start(self, event: Any) -> None:
        self._start_time = self._start_time or time.monotonic()
        self._started_count += 1

    def on_end(self, event: Any) -> None:
        self._finished_count += 1

    def poll_until(self, stopped: threading.Event) -> None:
        report_time = None
        while True:
            is_stopped = stopped.wait(_POLL_INTERVAL_S)
            now = time.monotonic()
            progress = f"{self._finished_count} functions in {now - self._start_time:.0f} s"
            if self._started_count == self._finished_count:
                if report_time is not None:
                    self._report(f"Compiling kernels: done, {progress}")
                report_time = None
            elif report_time is None or now - report_time >= _REPORT_INTERVAL_S:
                self._report(f"Compiling kernels, on first use only: {progress} so far")
                report_time = now
            if is_stopped:
                return


@contextmanager
def report_compile_progress(report: Callable[[str], object]) -> Iterator[None]:
    """Call `report` with a line of text every few seconds while any thread compiles.

    It is called from a thread of its own, since one call into LLVM can take many seconds.
    """
    monitor, stopped = _CompileMonitor(report), threading.Event()
    thread = threading.Thread(target=monitor.poll_until, args=(stopped,), daemon=True)
    thread.start()
    try:
        with install_listener("numba:compile", monitor):
            yield
    finally:
        stopped.set()
        thread.join()
