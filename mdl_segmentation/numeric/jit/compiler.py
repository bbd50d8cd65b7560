"""Patches that halve Numba's compile time. They apply only while one of our kernels compiles."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

from llvmlite.binding import parse_assembly
from numba.core import postproc, transforms, typed_passes, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import WarningsFixer  # type: ignore[attr-defined]
from numba.core.targetconfig import ConfigStack

from .lowering import LOWERING_PATCHES

# Numba's implementations, which the replacements extend.
_get_call_type, _run_post_processor = types.Function.get_call_type, postproc.PostProcessor.run

_resolved_calls: dict[Any, tuple[Any, ...]] = {}


def _get_cached_call_type(function: Any, context: Any, args: Any, kws: Any) -> Any:
    """`Function.get_call_type`, which otherwise tries every overload at each use of an operator."""
    if kws or not (flags := ConfigStack.top_or_none()):
        return _get_call_type(function, context, args, kws)
    # An overload inherits these flags. `_code` identifies a type, and is faster to hash.
    inherited_flags = flags.nrt, flags.forceinline, bool(flags.fastmath)
    key = inherited_flags, function._code, *(argument._code for argument in args)
    if key not in _resolved_calls:
        signature = _get_call_type(function, context, args, kws)
        # The entry references the types, which get a new `_code` once they are collected.
        _resolved_calls[key] = signature, function.get_impl_key(signature), function, args
    signature, implementation, *_ = _resolved_calls[key]
    function._impl_keys[signature.args] = implementation
    return signature


def _analyze_lifetimes_lazily(processor: Any, emit_dels: bool = False, **options: Any) -> None:
    """`PostProcessor.run`, whose eager analysis after each pass only generators need."""
    func_ir = processor.func_ir
    if func_ir.is_generator:
        _run_post_processor(processor, emit_dels, **options)
        return
    if emit_dels:  # the last call before lowering
        func_ir.blocks = transforms.canonicalize_cfg(func_ir.blocks)
    func_ir.variable_lifetime = postproc.VariableLifetime(func_ir.blocks)
    if emit_dels and ConfigStack().top().nrt:
        processor._insert_var_dels()


class _LinkOnlyLibrary(JITCodeLibrary):
    """Links, optimizes and emits machine code only if it has a Python wrapper.

    Numba otherwise does all three for every callee, and again for each caller that links it.
    """

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _sort_callees(self) -> list[Any]:
        """The transitive callees, each after all of its callers."""
        postorder: dict[Any, None] = {}

        def visit(library: Any) -> None:
            if library not in postorder:
                if isinstance(library, _LinkOnlyLibrary):
                    for callee in library._linking_libraries:
                        visit(callee)
                postorder[library] = None

        visit(self)
        return list(postorder)[-2::-1]

    def _link_callees(self) -> None:
        for callee in self._sort_callees():
            self._final_module.link_in(JITCodeLibrary._get_module_for_linking(callee), True)
        self._linking_libraries = []

    def _get_module_for_linking(self) -> Any:
        """For a caller that Numba compiles with its defaults, and that expects no declarations."""
        if self._linking_libraries:
            self._link_callees()
            self._shared_module = None
        return super()._get_module_for_linking()

    def _list_wrappers(self) -> list[str]:
        names = (function.name for function in self._final_module.functions)
        return [name for name in names if name.startswith("_ZN7cpython")]

    def serialize_using_object_code(self) -> Any:
        """Nothing links an entry point, so its bitcode only has to define the wrapper's symbol."""
        symbols = "\n".join(f'@"{name}" = global i8 0' for name in self._list_wrappers())
        bitcode = parse_assembly(symbols).as_bitcode()
        return self.name, "object", (self._get_compiled_object(), bitcode)

    def finalize(self) -> None:
        if self._list_wrappers():
            self._link_callees()
            for function in self._final_module.functions:
                if not function.is_declaration and function.linkage.name == "linkonce_odr":
                    function.linkage = "internal"  # lets LLVM drop it once it is inlined
            super().finalize()
        self._finalized = True


@contextmanager
def use_kernel_compiler(context: Any) -> Iterator[None]:
    """Patch Numba and pause the garbage collector. Other threads cannot compile meanwhile."""
    codegen = context.codegen()
    with global_compiler_lock, ExitStack() as restore:
        if gc.isenabled():
            gc.disable()
            restore.callback(gc.enable)
        context.refresh()  # Numba's runtime library needs its machine code
        set_environment = codegen.set_env

        def set_linked_environment(name: str, environment: Any) -> None:
            if codegen._engine.is_symbol_defined(name):
                set_environment(name, environment)

        for owner, name, replacement in (
            (type(codegen), "_library_class", _LinkOnlyLibrary),
            (codegen, "set_env", set_linked_environment),
            (types.Function, "get_call_type", _get_cached_call_type),
            (postproc.PostProcessor, "run", _analyze_lifetimes_lazily),
            (typed_passes.AnnotateTypes, "run_pass", lambda *_: False),  # for `inspect_types` only
            (WarningsFixer, "catch_warnings", lambda *_, **__: nullcontext()),
            *LOWERING_PATCHES,
        ):
            restore.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, replacement)
        yield
