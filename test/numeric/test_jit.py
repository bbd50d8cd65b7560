"""Kernels behave as their Python source does, and other Numba functions are not affected."""

import gc
import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

from mdl_segmentation.numeric.jit import inline, kernel
from mdl_segmentation.numeric.jit.lowering import LOWERING_PATCHES

RECORD = np.dtype([("id", np.int32), ("values", np.float64, 20)], align=True)


class Buffers(NamedTuple):
    first: np.ndarray
    second: np.ndarray
    scale: float


@pytest.fixture(autouse=True)
def _use_empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))


@inline
def scale_item(buffers, index):
    return buffers.scale * buffers.first[index]


@kernel
def select_buffer(buffers, count):
    selected = buffers.first
    for index in range(count):
        temporary = buffers.second.copy()
        if index % 2:
            selected = temporary
            continue
        temporary[0] = scale_item(buffers, -1)
    return selected, buffers.second


@kernel
def sum_selected(buffers, count):
    return select_buffer(buffers, count)[0].sum()


def test_variables_keep_their_values_across_branches_and_loops():
    @kernel
    def accumulate(values, step):
        total, previous = 0.0, 1.0
        for start in range(len(values) - 1, -1, -step):
            if values[start] < 0:
                continue
            window = values[start::2]
            for value in window[::-1]:
                current = value * previous
                if current > 50:
                    break
                total, previous = total + current, value
            total += len(window)
        return total

    values = np.array([3.0, -1, 8, 9, -4, 2, 7, 1])
    for step in (1, 2, 3):
        assert accumulate(values, step) == accumulate.py_func(values, step)


@pytest.mark.parametrize("count", [0, 1, 4])
def test_arguments_are_neither_leaked_nor_released(count):
    first, second = np.arange(3.0), np.arange(4.0)
    buffers = Buffers(first, second, 2.0)
    select_buffer(buffers, count)
    gc.collect()
    reference_counts = sys.getrefcount(first), sys.getrefcount(second)

    selected, returned = select_buffer(buffers, count)

    assert selected.tolist() == (second if count > 1 else first).tolist()
    assert returned is second
    assert sum_selected(buffers, count) == selected.sum()
    del selected, returned
    gc.collect()
    assert (sys.getrefcount(first), sys.getrefcount(second)) == reference_counts


def test_record_assignment_copies_every_field():
    @kernel
    def copy_record(records, source, destination):
        records[destination] = records[source]

    records = np.zeros(3, RECORD)
    records["id"], records["values"] = [1, 2, 3], np.arange(60).reshape(3, 20)
    expected = records[[2, 1, 2]]
    copy_record(records, 2, 0)
    copy_record(records, 1, 1)
    assert (records == expected).all()


def test_other_numba_functions_can_call_kernels():
    buffers = Buffers(np.arange(3.0), np.arange(4.0), 2.0)
    assert sum_selected(buffers, 2) == 6

    @numba.njit
    def call_kernels(buffers):
        return sum_selected(buffers, 2) + sum_selected(buffers, 0) + buffers.first.copy().sum()

    assert call_kernels(buffers) == 12


def test_failed_compilation_restores_numba_and_the_garbage_collector():
    originals = [getattr(owner, name) for owner, name, _ in LOWERING_PATCHES]

    with pytest.raises(TypingError, match="missing_attribute"):
        kernel(lambda value: value.missing_attribute)(1)

    assert [getattr(owner, name) for owner, name, _ in LOWERING_PATCHES] == originals
    assert gc.isenabled()
