"""Start-up, signal handling and exit status of the ROS programs."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from importlib import import_module
from typing import Any, TypeVar

from ..requirements import get_install_hint
from .environment import get_transport_environment

T = TypeVar("T")

_POLL_INTERVAL_S = 0.2
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class StopSignal:
    """Records Ctrl-C and SIGTERM."""

    def __init__(self) -> None:
        self.is_requested = False
        for number in _SIGNALS:
            signal.signal(number, self._on_signal)

    def _on_signal(self, *_: Any) -> None:
        self.is_requested = True

    def raise_if_requested(self) -> None:
        """Raise KeyboardInterrupt if a stop was requested."""
        if self.is_requested:
            raise KeyboardInterrupt

    def run_interruptibly(
        self, function: Callable[[], T], on_poll: Callable[[], None] = lambda: None
    ) -> T:
        """Return `function()`, calling `on_poll` while it runs. A stop request abandons it."""
        # In a thread, since Python handles no signal during the seconds of one call into LLVM.
        future = ThreadPoolExecutor(1).submit(function)
        while not wait([future], _POLL_INTERVAL_S).done:
            self.raise_if_requested()
            on_poll()
        return future.result()


def require_module(name: str) -> None:
    """Raise a ValueError with the cause and the install command, unless `name` can be imported."""
    try:
        import_module(name)
    except Exception as error:  # beside an old `coverage`, Numba raises an AttributeError
        cause = " ".join(str(error).split())
        raise ValueError(
            f"{name} cannot be imported ({cause}); {get_install_hint(name)}"
        ) from error


@contextmanager
def ros_session(arguments: Sequence[str]) -> Iterator[None]:
    """rclpy, started on a command line and leaving signals to `StopSignal`."""
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    try:
        rclpy.init(args=["", *arguments], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise ValueError(" ".join(str(error).split())) from error
    try:
        yield
    finally:
        rclpy.shutdown()


def run_program(program: Callable[[StopSignal], None]) -> int:
    """The exit status of `program`: 0 also on Ctrl-C, and 1 with one line for bad input."""
    stop = StopSignal()
    os.environ.update(get_transport_environment())
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # a robot has other work for its cores
    try:
        require_module("rclpy")
        program(stop)
    except KeyboardInterrupt:
        sys.stdout.flush()
        os._exit(0)  # an ordinary exit would wait for abandoned work
    except (ValueError, OSError) as error:
        print(f"mdl_segmentation: {error}", file=sys.stderr)
        return 1
    finally:  # a terminal and `ros2 launch` each send a signal, and the second must be ignored
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_IGN)
    return 0
