import threading
from contextlib import closing
from itertools import count

import pytest

from mdl_segmentation.io.concurrency import BackgroundWorker, map_in_threads, prefetch


def test_mapped_calls_run_concurrently_and_keep_their_order():
    barrier = threading.Barrier(2, timeout=60)
    results = map_in_threads(lambda item: (barrier.wait(), item)[1], range(20), 2)
    assert list(results) == list(range(20))


def test_prefetch_reads_ahead_by_a_bounded_number_of_items():
    source = count()
    with closing(prefetch(source)) as items:
        assert [next(items) for _ in range(3)] == [0, 1, 2]
    assert 3 < next(source) < 10


def test_prefetch_raises_an_error_after_the_items_before_it():
    items = prefetch(1 // value for value in (1, 0))
    assert next(items) == 1
    with pytest.raises(ZeroDivisionError):
        next(items)


@pytest.mark.parametrize("call_count", [3, 30])
def test_a_worker_raises_an_error_and_skips_the_calls_after_it(call_count):
    results = []
    with pytest.raises(ZeroDivisionError), closing(BackgroundWorker()) as worker:
        for index in range(call_count):
            worker.submit(lambda value: results.append(1 / value), 1 - index)
    assert results == [1]
