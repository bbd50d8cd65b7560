"""A SIMD vector type for kernels, with 16 lanes or with the 64 of an 8 by 8 tile.

Operators act on each lane and take a scalar on either side. LLVM maps a `SimdVector` to the
widest vector registers that the CPU has, so no auto-vectorization is needed.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

from .jit import intrinsic

WIDTH = 16
TILE = 8  # the lanes of a tile are TILE rows of TILE pixels

_INT = ir.IntType(32)


class SimdVector(types.Type):
    """The Numba type of `width` values of one dtype."""

    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"SimdVector({dtype}, {width})")


@register_model(SimdVector)
class _SimdVectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: SimdVector) -> None:
        lane = manager.lookup(numba_type.dtype).get_value_type()
        super().__init__(manager, numba_type, ir.VectorType(lane, numba_type.width))


def _shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    order = list(order)
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(order))(order))


def _splat(context: Any, builder: Any, value: Any, numba_type: Any, lanes: SimdVector) -> Any:
    if isinstance(numba_type, SimdVector):
        return value
    empty = context.get_value_type(lanes)(ir.Undefined)
    first = builder.insert_element(
        empty, context.cast(builder, value, numba_type, lanes.dtype), _INT(0)
    )
    return _shuffle(builder, first, empty, [0] * lanes.width)


def _infer_result_type(left: Any, right: Any, result_dtype: Any = None) -> SimdVector | None:
    lanes = left if isinstance(left, SimdVector) else right
    if not isinstance(lanes, SimdVector):
        return None
    return SimdVector(result_dtype or lanes.dtype, lanes.width)


def _create_generator(emit: Callable[..., Any]) -> Callable[..., Any]:
    """The lowering of two operands, of which one may be a scalar."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes: Any = _infer_result_type(*signature.args)
        pairs = zip(values, signature.args)
        return emit(builder, *(_splat(context, builder, *pair, lanes) for pair in pairs))

    return generate


def _define_intrinsic(emit: Callable[..., Any]) -> Any:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        result_type: Any = _infer_result_type(left, right)
        return result_type(left, right), _create_generator(emit)

    return apply


def _overload_operator(function: Any, emit: Callable[..., Any], result_dtype: Any = None) -> None:
    """Lower an operator in place. `overload` would compile a function for each signature."""
    type_callable(function)(
        lambda _: lambda left, right: _infer_result_type(left, right, result_dtype)
    )
    for operands in ((SimdVector, SimdVector), (SimdVector, types.Any), (types.Any, SimdVector)):
        lower_builtin(function, *operands)(_create_generator(emit))


def _is_integer(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.IntType)


def _create_comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        compare = builder.icmp_unsigned if _is_integer(left) else builder.fcmp_ordered
        return compare(symbol, left, right)

    return emit


def _emit_subtraction(builder: Any, left: Any, right: Any) -> Any:
    return (builder.sub if _is_integer(left) else builder.fsub)(left, right)


def _emit_maximum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _emit_minimum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


for _function, _emit in {
    operator.add: ir.IRBuilder.fadd,
    operator.iadd: ir.IRBuilder.fadd,
    operator.sub: _emit_subtraction,
    operator.mul: ir.IRBuilder.fmul,
    operator.truediv: ir.IRBuilder.fdiv,
    operator.and_: ir.IRBuilder.and_,
    operator.or_: ir.IRBuilder.or_,
}.items():
    _overload_operator(_function, _emit)
for _function, _symbol in {
    operator.lt: "<",
    operator.le: "<=",
    operator.gt: ">",
    operator.ge: ">=",
    operator.eq: "==",
    operator.ne: "!=",
}.items():
    _overload_operator(_function, _create_comparison(_symbol), types.boolean)

maximum = _define_intrinsic(_emit_maximum)  # the second operand, where either is NaN
minimum = _define_intrinsic(_emit_minimum)


def _define_reduction(emit: Callable[..., Any], width: int = 1) -> Any:
    """An intrinsic that folds a vector in halves, down to `width` lanes or to a scalar."""

    @intrinsic
    def reduce(_: Any, lanes: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            (value,) = values
            while (half := value.type.count // 2) >= width:
                low, high = range(half), range(half, 2 * half)
                value = emit(builder, *(_shuffle(builder, value, value, o) for o in (low, high)))
            return value if width > 1 else builder.extract_element(value, _INT(0))

        return (SimdVector(lanes.dtype, width) if width > 1 else lanes.dtype)(lanes), generate

    return reduce


reduce_sum = _define_reduction(ir.IRBuilder.fadd)
reduce_max = _define_reduction(_emit_maximum)
sum_columns = _define_reduction(ir.IRBuilder.fadd, TILE)  # of a tile


@intrinsic
def where(_: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true` in the lanes of `mask`, and `if_false` in the rest. Two scalars give float32."""
    default = SimdVector(types.float32, mask.width)
    lanes = next((k for k in (if_true, if_false) if isinstance(k, SimdVector)), default)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values[1:], signature.args[1:])
        return builder.select(values[0], *(_splat(context, builder, *p, lanes) for p in pairs))

    return lanes(mask, if_true, if_false), generate


def define_broadcast(width: int) -> Any:
    """An intrinsic that gives a scalar in each of `width` lanes, with its own type."""

    @intrinsic
    def broadcast(_: Any, scalar: Any) -> Any:
        lanes = SimdVector(scalar, width)
        return lanes(scalar), lambda context, builder, _, values: _splat(
            context, builder, values[0], scalar, lanes
        )

    return broadcast


broadcast = define_broadcast(WIDTH)


@intrinsic
def to_float32(_: Any, lanes: Any) -> Any:
    """Unsigned or float32 lanes as float32."""
    result = SimdVector(types.float32, lanes.width)

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        if lanes == result:
            return values[0]
        return builder.uitofp(values[0], context.get_value_type(result))

    return result(lanes), generate


@intrinsic
def to_bitmask(_: Any, mask: Any) -> Any:
    """A mask as an int64, with lane 0 in the lowest bit."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        word = ir.IntType(64)
        bits = builder.zext(builder.bitcast(values[0], ir.IntType(mask.width)), word)
        # An optimization barrier: LLVM would move the cast past a branch, a lane at a time.
        return builder.asm(ir.FunctionType(word, [word]), "", "=r,0", [bits], side_effect=False)

    return types.int64(mask), generate


def _define_from_bitmask(width: int) -> Any:
    """The inverse of `to_bitmask`, for `width` lanes."""

    @intrinsic
    def from_bitmask(_: Any, scalar: Any) -> Any:
        mask = SimdVector(types.boolean, width)
        return mask(types.int64), lambda context, builder, _, values: builder.bitcast(
            builder.trunc(values[0], ir.IntType(width)), context.get_value_type(mask)
        )

    return from_bitmask


from_bitmask, from_tile_bitmask = _define_from_bitmask(WIDTH), _define_from_bitmask(TILE * TILE)


@intrinsic
def count_bits(_: Any, scalar: Any) -> Any:
    """The number of set bits."""
    return types.int64(types.int64), lambda _context, builder, _, values: builder.ctpop(values[0])


@intrinsic
def count_trailing_zeros(_: Any, scalar: Any) -> Any:
    """The index of the lowest set bit of an int64; 64 for 0."""
    return types.int64(types.int64), lambda _context, builder, _, values: builder.cttz(
        values[0], cgutils.false_bit
    )


@intrinsic
def count_leading_zeros(_: Any, scalar: Any) -> Any:
    """63 minus the index of the highest set bit of an int64; 64 for 0."""
    return types.int64(types.int64), lambda _context, builder, _, values: builder.ctlz(
        values[0], cgutils.false_bit
    )


def _get_address(
    context: Any, builder: Any, numba_type: Any, array: Any, index: Any, count: int
) -> Any:
    """A pointer to `count` consecutive items, from `array[index]` on. Nothing is checked."""
    array = context.make_array(numba_type)(context, builder, array)
    item = cgutils.get_item_pointer(context, builder, numba_type, array, index)
    return builder.bitcast(item, ir.VectorType(item.type.pointee, count).as_pointer())


def define_memory_access(rows: int, count: int) -> tuple[Any, Any]:
    """Intrinsics that load and store `rows` rows of `count` lanes from `array[row, column]`."""

    def get_addresses(
        context: Any, builder: Any, numba_type: Any, array: Any, row: Any, column: Any
    ) -> Any:
        indices = ([builder.add(row, row.type(step)), column] for step in range(rows))
        return [
            _get_address(context, builder, numba_type, array, index, count) for index in indices
        ]

    @intrinsic
    def load(_: Any, array: Any, row: Any, column: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            vectors = [
                builder.load(a, align=1) for a in get_addresses(context, builder, array, *values)
            ]
            while len(vectors) > 1:
                order = range(2 * vectors[0].type.count)
                vectors = [_shuffle(builder, *p, order) for p in zip(vectors[::2], vectors[1::2])]
            return vectors[0]

        return SimdVector(array.dtype, rows * count)(array, types.intp, types.intp), generate

    @intrinsic
    def store(_: Any, array: Any, row: Any, column: Any, lanes: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            for step, address in enumerate(get_addresses(context, builder, array, *values[:3])):
                order = range(step * count, (step + 1) * count)
                builder.store(_shuffle(builder, values[3], values[3], order), address, align=1)

        return types.none(
            array, types.intp, types.intp, SimdVector(array.dtype, rows * count)
        ), generate

    return load, store


load, store = define_memory_access(1, WIDTH)
load_tile, store_tile = define_memory_access(TILE, TILE)


@intrinsic
def square_root(_: Any, lanes: Any) -> Any:
    """The square root of each float32 lane."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        signature = ir.FunctionType(values[0].type, [values[0].type])
        name = f"llvm.sqrt.v{lanes.width}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)

    return lanes(lanes), generate
