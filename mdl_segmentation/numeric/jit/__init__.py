"""Kernel decorators and compilation options. Only `jit` and `simd` use Numba internals."""

from __future__ import annotations

import math
import pickle
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba import extending
from numba.core import cgutils, types
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import CPUDispatcher
from numba.core.serialize import dumps
from numba.np.arrayobj import populate_array

from ..kernel_cache import hash_sources, hash_text, read_entry, write_entry
from .compiler import use_kernel_compiler

F = TypeVar("F", bound=Callable[..., Any])

# Callers of an intrinsic leave out its first argument, which Numba's own annotations do not know.
intrinsic: Any = extending.intrinsic

# Sums may be reordered, so that they vectorize. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}
_OPTIONS: dict[str, Any] = {
    "fastmath": _FAST_MATH,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


class _KernelCache(NullCache):
    """Connects a Numba dispatcher to `kernel_cache`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def _get_key(self, signature: Any, codegen: Any) -> tuple[str, str]:
        config: Any = numba.config
        target = codegen.magic_tuple(), sys.version_info[:2], config.BOUNDSCHECK
        variant = hash_text(f"{self._function.__module__} {signature} {target}")
        sources = hash_sources(Path(self._function.__code__.co_filename))
        version = hash_text(f"{sources} {numba.__version__} {np.__version__}")
        return f"{self._function.__name__}-{variant}", version

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        data = read_entry(*self._get_key(signature, context.codegen()))
        return None if data is None else CompileResult._rebuild(context, *pickle.loads(data))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # addresses are valid in one process only
            key = self._get_key(signature, result.library.codegen)
            write_entry(*key, dumps(result._reduce()))


class _EntryPoint(CPUDispatcher):
    """A cached kernel for Python callers. Other kernels link a copy without the Python wrapper."""

    internal_copy: Any

    @property
    def _numba_type_(self) -> Any:
        return self.internal_copy._numba_type_


def _compile_entry_point(function: F, **options: Any) -> F:
    dispatcher: Any = numba.njit(nogil=True, **_OPTIONS, **options)(function)
    dispatcher.__class__, dispatcher._cache = _EntryPoint, _KernelCache(function)
    dispatcher.internal_copy = _compile_internal(function, **options)
    compiler = dispatcher._compiler
    compiler.compile = use_kernel_compiler(dispatcher.targetctx)(compiler.compile)
    return dispatcher


def _compile_internal(function: F, **options: Any) -> F:
    options |= {"no_cpython_wrapper": True}
    dispatcher: Any = numba.njit(**_OPTIONS | options)(function)
    # Numba would otherwise compile a specialization for each literal argument.
    get_template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: get_template(
        tuple(map(types.unliteral, args)), kws
    )
    return dispatcher


def kernel(function: F) -> F:
    """Compile `function` on first use, and cache the machine code on disk."""
    return _compile_entry_point(function, _nrt=True)


def kernel_no_alloc(function: F) -> F:
    """A kernel that allocates nothing, and so needs no reference counting of its arrays."""
    return _compile_entry_point(function, _nrt=False)


def internal_kernel(function: F) -> F:
    """A kernel without allocation that only other kernels can call: it has no Python wrapper."""
    return _compile_internal(function, _nrt=False)


def inline(function: F) -> F:
    """An internal kernel that is always inlined into its callers."""
    return _compile_internal(function, _nrt=False, forceinline=True)


def inline_finite(function: F) -> F:
    """`inline` for a function of finite values, so that its products with a constant 0 vanish."""
    return _compile_internal(function, _nrt=False, forceinline=True, fastmath=True)


def inline_view(function: F) -> F:
    """`inline` for a function that returns an array view: it is inlined before type inference."""
    return _compile_internal(function, inline="always")


def _allocate_on_stack(context: Any, builder: Any, array_type: Any, shape: tuple[int, ...]) -> Any:
    item_type, item_count = context.get_data_type(array_type.dtype), math.prod(shape)
    item_size = context.get_abi_sizeof(item_type)
    strides = [item_size * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    data = cgutils.alloca_once(builder, item_type, size=item_count)
    constant = partial(context.get_constant, types.intp)
    cgutils.memset(builder, data, constant(item_count * item_size), 0)
    array = context.make_array(array_type)(context, builder)
    lengths, steps = ([constant(value) for value in values] for values in (shape, strides))
    populate_array(array, data, lengths, steps, constant(item_size), meminfo=None)
    return array._getvalue()


def _type_stack_array(dtype: Any, *lengths: Any) -> Any:
    if not all(isinstance(length, types.IntegerLiteral) for length in lengths):
        return None  # Numba then retries with literal types
    array_type = types.Array(dtype, len(lengths), "C")
    shape = tuple(length.literal_value for length in lengths)
    return array_type(*lengths), lambda context, builder, *_: _allocate_on_stack(
        context, builder, array_type, shape
    )


@intrinsic
def stack_zeros(_: Any, length: Any) -> Any:
    """float64 zeros of a constant length, valid until the calling kernel returns."""
    return _type_stack_array(types.float64, length)


@intrinsic
def stack_matrix(_: Any, rows: Any, columns: Any) -> Any:
    """float32 zeros of a constant shape, valid until the calling kernel returns."""
    return _type_stack_array(types.float32, rows, columns)


@intrinsic
def stack_record(_: Any, dtype: Any) -> Any:
    """A zeroed record that is valid until the calling kernel returns.

    `np.empty(1, dtype)[0]` is unsafe: a record does not keep its array from being freed.
    """
    numba_type = dtype.dtype

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        word = context.get_value_type(types.int64)
        words = cgutils.alloca_once(builder, word, size=numba_type.size // 8 + 1)
        cgutils.memset(builder, words, context.get_constant(types.intp, numba_type.size), 0)
        return builder.bitcast(words, context.get_value_type(numba_type))

    return numba_type(dtype), generate
