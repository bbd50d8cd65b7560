"""Replacements for parts of Numba's lowering that emit less LLVM IR, with the same behavior.

Numba keeps every variable and struct in a stack slot. LLVM splits each access to a slot into one
instruction per scalar, of which a tuple of arrays has dozens, only to delete them later.
"""

from __future__ import annotations

from collections import Counter
from functools import cache
from types import SimpleNamespace
from typing import Any

from llvmlite.ir import InsertValue, IRBuilder
from numba.core import base, cgutils, ir, lowering, typed_passes, types
from numba.np import arrayobj

# In LLVM instructions. LLVM inlines any function that has one caller, and optimizes it again there.
_MAX_INLINED_SIZE = 600

# Numba's implementations, which the replacements extend.
_create_struct_proxy, _make_array = cgutils.create_struct_proxy, arrayobj.make_array
_extract_value, _pack_value = IRBuilder.extract_value, base.BaseContext.pack_value


def _find_immutable_variables(func_ir: Any) -> dict[str, Any]:
    """The variables with one assignment that precedes and dominates their uses, and its source."""
    assignments = [
        (statement.target.name, label, statement.value)
        for label, block in sorted(func_ir.blocks.items())  # the order of lowering
        for statement in block.find_insts(ir.Assign)
    ]
    counts = Counter(name for name, _, _ in assignments)
    labels = {name: label for name, label, _ in assignments}
    dominators = func_ir.variable_lifetime.cfg.dominators()
    undominated_names = {
        name
        for label, names in func_ir.variable_lifetime.usedefs.usemap.items()
        for name in names
        if not (labels.get(name, label) < label and labels[name] in dominators.get(label, ()))
    }
    return {
        name: source
        for name, _, source in assignments
        if counts[name] == 1 and name not in undominated_names
    }


class _RegisterLower(lowering.Lower):
    """Keeps immutable variables in LLVM registers, and does not count references to arguments."""

    def _find_singly_assigned_variable(self) -> None:
        self._blk_local_varmap: dict[str, Any] = {}
        self._registers: dict[str, Any] = {}
        # A generator restores its variables from stack slots.
        self._sources = {} if self.func_ir.is_generator else _find_immutable_variables(self.func_ir)
        self._borrowed_names: set[str] = set()
        for name, source in self._sources.items():
            if self._is_borrowed(name, source):
                self._borrowed_names.add(name)
        # Numba gives these no stack slot. The others need one for their deletion on any path.
        shared_names = set().union(*self.func_ir.variable_lifetime.usedefs.usemap.values())
        self._singly_assigned_vars = {
            name for name in self._sources if name not in shared_names or not self._is_owner(name)
        }
        for block in self.blocks.values():
            block.body = [
                statement
                for statement in block.body
                if not isinstance(statement, ir.Del) or self._is_owner(statement.value)
            ]

    def _is_borrowed(self, name: str, source: Any) -> bool:
        """Whether `source` is an argument or a member of one, which the caller keeps alive."""
        if isinstance(source, ir.Arg):
            return self.typeof(name) == self.fndesc.argtypes[source.index]
        return (
            isinstance(source, ir.Expr)
            and source.op == "getattr"
            and source.value.name in self._borrowed_names
            and isinstance(self.typeof(source.value.name), types.BaseNamedTuple)
        )

    def _is_owner(self, name: str) -> bool:
        """Whether the variable holds a counted reference."""
        return (
            self.context.enable_nrt
            and name not in self._borrowed_names
            and _contains_meminfo(self.context.data_model_manager[self.typeof(name)])
        )

    def lower_assign(self, ty: Any, inst: Any) -> Any:
        is_counting = self.context.enable_nrt
        self.context.enable_nrt = is_counting and inst.target.name not in self._borrowed_names
        value = super().lower_assign(ty, inst)
        self.context.enable_nrt = is_counting
        return value

    def alloca(self, name: str, numba_type: Any) -> Any:
        return cgutils.alloca_once(self.builder, self.context.get_value_type(numba_type), name=name)

    def loadvar(self, name: str) -> Any:
        if name in self._registers:
            return self._registers[name]
        self._alloca_var(name, self.typeof(name))
        return super().loadvar(name)

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        super().storevar(value, name, argidx)
        if name in self._sources:
            self._registers[name] = value

    def post_lower(self) -> None:
        super().post_lower()
        size = sum(len(block.instructions) for block in self.function.blocks)
        if size > _MAX_INLINED_SIZE and "alwaysinline" not in self.function.attributes:
            self.function.attributes.add("noinline")

    def create_cfunc_wrapper(self) -> None:
        """Omitted: no kernel takes a function pointer to one of Numba's overloads."""


@cache
def _contains_meminfo(model: Any) -> bool:
    return any(member.has_nrt_meminfo() for member in model.traverse_models())


class _RegisterProxy(cgutils.ValueStructProxy):
    """A struct that stays in a register until its address is taken or another block accesses it."""

    def __init__(self, context: Any, builder: Any, value: Any = None, ref: Any = None) -> None:
        self._context, self._builder, self._block = context, builder, builder.block
        self._datamodel = context.data_model_manager[self._fe_type]
        self._register = self._datamodel.get_value_type()(None) if value is None else value
        if ref is not None:
            self._register = None
            super().__init__(context, builder, value, ref)

    def _spill(self) -> None:
        """Store the register in a stack slot, in the block that created the struct."""
        slot = cgutils.alloca_once(self._builder, self._register.type)
        with self._builder.goto_block(self._block):
            self._builder.store(self._register, slot)
        self._register = None
        super().__init__(self._context, self._builder, ref=slot)

    def _is_in_register(self) -> bool:
        return self._register is not None and self._builder.block is self._block

    def __getattr__(self, name: str) -> Any:
        if name in ("_value", "_outer_ref", "_be_type"):
            self._spill()
            return vars(self)[name]
        return super().__getattr__(name)

    def __getitem__(self, index: int) -> Any:
        if self._is_in_register():
            return self._builder.extract_value(self._register, index)
        return super().__getitem__(index)

    def __setitem__(self, index: int, value: Any) -> None:
        if self._is_in_register():
            self._register = self._builder.insert_value(self._register, value, index)
        else:
            super().__setitem__(index, value)

    def _getvalue(self) -> Any:
        return self._register if self._is_in_register() else super()._getvalue()


@cache
def _create_register_proxy(fe_type: Any, kind: str = "value") -> Any:
    if kind != "value":
        return _create_struct_proxy(fe_type, kind)
    return type("RegisterProxy", (_RegisterProxy,), {"_fe_type": fe_type})


def _make_register_array(array_type: Any) -> Any:
    is_array = isinstance(array_type, types.Array)
    return _create_register_proxy(array_type) if is_array else _make_array(array_type)


def _extract_inserted_value(builder: Any, agg: Any, idx: Any, name: str = "") -> Any:
    """`IRBuilder.extract_value`, which emits nothing for a member that `insert_value` has set."""
    indices = list(idx) if isinstance(idx, tuple | list) else [idx]
    while isinstance(agg, InsertValue) and len(agg.indices) == len(indices) == 1:
        if agg.indices[0] == indices[0]:
            return agg.value
        agg = agg.aggregate
    return _extract_value(builder, agg, idx, name)


def _pack_record(
    context: Any, builder: Any, ty: Any, value: Any, ptr: Any, align: int | None = None
) -> None:
    """`BaseContext.pack_value`, which copies a record with memmove instead of byte by byte."""
    if isinstance(ty, types.Record):
        cgutils.raw_memmove(builder, ptr, value, cgutils.intp_t(ty.size), 1)
    else:
        _pack_value(context, builder, ty, value, ptr, align)


LOWERING_PATCHES = (
    (typed_passes, "lowering", SimpleNamespace(Lower=_RegisterLower)),
    (cgutils, "create_struct_proxy", _create_register_proxy),
    (arrayobj, "make_array", _make_register_array),
    (IRBuilder, "extract_value", _extract_inserted_value),
    (base.BaseContext, "pack_value", _pack_record),
    (base, "_has_loc", cache(base._has_loc)),
)
