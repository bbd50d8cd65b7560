import threading

import numba
from numba.extending import overload

from mdl_segmentation.numeric.compile_progress import report_compile_progress


def test_progress_is_reported_during_a_compilation_and_at_its_end():
    lines, reported = [], threading.Event()

    def get_one():
        raise NotImplementedError

    @overload(get_one)
    def block_compilation_until_reported():
        assert reported.wait(60)
        return lambda: 1

    with report_compile_progress(lambda line: (lines.append(line), reported.set())):
        assert numba.njit(lambda: get_one())() == 1
    assert lines[0].startswith("Compiling kernels, on first use only: 0 functions")
    assert lines[-1].startswith("Compiling kernels: done, 2 functions")


def test_nothing_is_reported_for_compiled_code():
    lines, function = [], numba.njit("int64()")(lambda: 1)
    with report_compile_progress(lines.append):
        function()
    assert lines == []
