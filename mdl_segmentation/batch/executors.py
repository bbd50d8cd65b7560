"""Many jobs at once: in processes on this machine, or on a Dask cluster."""

from __future__ import annotations

import multiprocessing
import signal
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from multiprocessing.connection import wait
from typing import Any

import cv2

from ..io.console import format_error, print_progress
from ..numeric.compile_progress import report_compile_progress
from .job import Job, JobStatus, Outcome
from .runner import run_job

Outcomes = Iterator[tuple[Job, Outcome]]

_POLL_INTERVAL_S = 0.2
_CONNECT_TIMEOUT_S = 10
_NOT_STARTED = Outcome(JobStatus.INTERRUPTED, "interrupted; not started")


def _serve_jobs(pipe: Any, reports_progress: bool) -> None:
    """Run the jobs that arrive through `pipe`. Any message during a job stops it."""
    cv2.setNumThreads(1)
    with (
        report_compile_progress(print_progress) if reports_progress else nullcontext(),
        suppress(EOFError, ConnectionError),
    ):
        for job in iter(pipe.recv, None):
            try:
                outcome = run_job(job, pipe.poll)
            except Exception as error:
                outcome = _describe_crash(error)
            pipe.send(outcome)


def _describe_crash(error: BaseException) -> Outcome:
    cause = f"{type(error).__name__}: {format_error(error)}"
    return Outcome(JobStatus.FAILED, f"its worker failed: {cause}")


class _WorkerProcess:
    """Used instead of a process pool, which fails every job when one process is killed."""

    def __init__(self, reports_progress: bool) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, child_pipe = context.Pipe()
        self.process = context.Process(target=_serve_jobs, args=(child_pipe, reports_progress))
        # The child inherits this, and is stopped through the pipe instead.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        self.process.start()
        signal.signal(signal.SIGINT, handler)
        child_pipe.close()

    def send(self, job: Job | None) -> None:
        with suppress(OSError):  # `receive_outcome` reports a dead process
            self.pipe.send(job)

    def receive_outcome(self) -> Outcome:
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            self.process.join()
            return Outcome(JobStatus.FAILED, f"its worker died with status {self.process.exitcode}")

    def close(self) -> None:
        self.pipe.close()
        self.process.join()


def run_in_processes(
    jobs: Sequence[Job], process_count: int, should_stop: Callable[[], bool]
) -> Outcomes:
    """Yield each job with its outcome, in the order of completion."""
    pending = deque(jobs)
    idle: list[_WorkerProcess] = []
    busy: dict[_WorkerProcess, Job] = {}
    try:
        while busy or pending:
            if should_stop():
                for worker in busy:
                    worker.send(None)
                while pending:
                    yield pending.popleft(), _NOT_STARTED
            while pending and len(busy) < process_count:
                worker = idle.pop() if idle else _WorkerProcess(reports_progress=not busy)
                busy[worker] = pending.popleft()
                worker.send(busy[worker])
            ready_pipes = wait([worker.pipe for worker in busy], _POLL_INTERVAL_S)
            for worker in [worker for worker in busy if worker.pipe in ready_pipes]:
                yield busy.pop(worker), worker.receive_outcome()
                if worker.process.is_alive():
                    idle.append(worker)
    finally:
        for worker in (*idle, *busy):
            worker.close()


def _run_on_dask_worker(job: Job, stop_event: Any) -> Outcome:
    poll_time = time.monotonic()

    def should_stop() -> bool:
        nonlocal poll_time
        if time.monotonic() - poll_time < _POLL_INTERVAL_S:  # each poll is a network round trip
            return False
        poll_time = time.monotonic()
        return stop_event.is_set()

    return _NOT_STARTED if stop_event.is_set() else run_job(job, should_stop)


def run_on_cluster(jobs: Sequence[Job], address: str, should_stop: Callable[[], bool]) -> Outcomes:
    """As `run_in_processes`, on Dask workers that have this package and see the same paths."""
    from distributed import Client, Event

    with (
        Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False) as client,
        client.as_current(),
    ):
        stop_event = Event(client=client)
        running = {
            client.submit(_run_on_dask_worker, job, stop_event, pure=False): job for job in jobs
        }
        while running:
            time.sleep(_POLL_INTERVAL_S)
            if should_stop():
                stop_event.set()
                if not client.nthreads():  # without workers, no future would complete
                    yield from ((job, _NOT_STARTED) for job in running.values())
                    return
            for future in [future for future in running if future.done()]:
                try:
                    outcome = future.result()
                except Exception as error:
                    outcome = _describe_crash(error)
                yield running.pop(future), outcome
