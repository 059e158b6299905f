"""The kernel vocabulary for numba: a varying value is an LLVM vector, so every kernel is SIMD code by construction."""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.core.types.misc import VarArg, unliteral
from numba.extending import lower_builtin, lower_cast, models, register_model, type_callable

from dgrn.device import lanes
from dgrn.device.lanes import LANES

INT = ir.IntType(32)


class Varying(types.Type):
    """One float32, int32, uint32 or boolean for each lane."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Varying({dtype})")

    def unify(self, context: Any, other: Any) -> Any:
        return _common(self, other) if isinstance(other, Varying | types.Number | types.Boolean) else None


@register_model(Varying)
class VaryingModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Varying) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), LANES))


def _element(kind: Any) -> Any:
    return kind.dtype if isinstance(kind, Varying) else unliteral(kind)


def _like(dtype: Any, *kinds: Any) -> Any:
    return Varying(dtype) if any(isinstance(kind, Varying) for kind in kinds) else dtype


def _common(*kinds: Any) -> Any:
    """The type in which values meet: any float makes it float32, and a varying integer type wins over a uniform one."""
    elements = [_element(kind) for kind in kinds]
    varying = [kind.dtype for kind in kinds if isinstance(kind, Varying)]
    if any(isinstance(element, types.Float) for element in elements):
        return _like(types.float32, *kinds)
    if all(element == types.boolean for element in elements):
        return _like(types.boolean, *kinds)
    if not varying:
        return types.int64
    return Varying(types.uint32 if types.uint32 in varying else types.int32)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(INT, len(order)), order))


@lower_cast(types.Number, Varying)
@lower_cast(types.IntegerLiteral, Varying)
@lower_cast(types.Boolean, Varying)
def _broadcast(context: Any, builder: Any, source: Any, target: Varying, value: Any) -> Any:
    empty = ir.Constant(context.get_value_type(target), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, source, target.dtype), INT(0))
    return _shuffle(builder, first, [0] * LANES)


@lower_cast(Varying, Varying)
def _convert(context: Any, builder: Any, source: Varying, target: Varying, value: Any) -> Any:
    result = context.get_value_type(target)
    if target.dtype == types.float32:
        return (builder.sitofp if source.dtype == types.int32 else builder.uitofp)(value, result)
    if source.dtype == types.float32:
        return builder.fptosi(value, result)
    return builder.zext(value, result) if source.dtype == types.boolean else value


def _llvm(builder: Any, name: str, *values: Any) -> Any:
    result = values[0].type
    suffix = f"v{LANES}f32" if isinstance(result, ir.VectorType) else "f32"
    kind = ir.FunctionType(result, [result] * len(values))
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}"), values)


@cache
def _has_fma() -> bool:
    """Only x86 processors from before 2013 lack it. They would emulate it, many times slower."""
    return binding.get_host_cpu_features().get("fma", True)


def _is_product(value: Any) -> bool:
    return getattr(value, "opname", "") == "fmul"


def _float_arithmetic(builder: Any, name: str, a: Any, b: Any) -> Any:
    """A product that is added or subtracted in the block that forms it is fused with the sum, and no other is.

    LLVM may not choose: its choice follows the processor, and so would the rounding, and with it every chain.
    """
    if name in ("add", "sub") and (_is_product(a) or _is_product(b)) and _has_fma():
        signed = builder.fneg if name == "sub" else lambda value: value
        if _is_product(b):
            return _llvm(builder, "fma", signed(b.operands[0]), b.operands[1], a)
        return _llvm(builder, "fma", *a.operands, signed(b))
    return getattr(builder, "f" + name)(a, b)


def _compare(builder: Any, kind: Any, symbol: str, a: Any, b: Any) -> Any:
    if _element(kind) == types.float32:
        return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, a, b)
    return (builder.icmp_signed if getattr(_element(kind), "signed", False) else builder.icmp_unsigned)(symbol, a, b)


def _arithmetic(builder: Any, kind: Any, name: str, a: Any, b: Any) -> Any:
    if name in ("<", ">"):
        return builder.select(_compare(builder, kind, name, a, b), a, b)
    if _element(kind) == types.float32:
        return _float_arithmetic(builder, name, a, b)
    return getattr(builder, "lshr" if name == "ashr" and not _element(kind).signed else name)(a, b)


def _meet(context: Any, builder: Any, kinds: Any, values: Any, kind: Any) -> list[Any]:
    return [context.cast(builder, value, source, kind) for value, source in zip(values, kinds, strict=True)]


def _operator(function: Any, name: str, *, compares: bool = False) -> None:
    @type_callable(function)
    def result_type(context: Any) -> Any:
        def typer(a: Any, b: Any) -> Any:
            if not (isinstance(a, Varying) or isinstance(b, Varying)):
                return None
            return Varying(types.boolean if compares else types.float32) if compares or name == "div" else _common(a, b)

        return typer

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = _common(*signature.args) if compares else signature.return_type
        a, b = _meet(context, builder, signature.args, values, kind)
        return (_compare if compares else _arithmetic)(builder, kind, name, a, b)

    for other in (types.Number, types.Boolean):
        lower_builtin(function, Varying, other)(lower)
        lower_builtin(function, other, Varying)(lower)
    lower_builtin(function, Varying, Varying)(lower)


_INSTRUCTIONS = {"add": "add", "sub": "sub", "mul": "mul", "truediv": "div", "and": "and_", "or": "or_"}
for _name, _instruction in (_INSTRUCTIONS | {"xor": "xor", "lshift": "shl", "rshift": "ashr"}).items():
    _operator(getattr(operator, f"__{_name}__"), _instruction)
    _operator(getattr(operator, f"__i{_name}__"), _instruction)
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _operator(getattr(operator, _name), _symbol, compares=True)


PRIMITIVES: set[Any] = set()


def _define(function: Any, typer: Callable[..., Any], emit: Callable[..., Any], *accepts: Any) -> None:
    """Give a function its result type and its code, ``emit(context, builder, signature, *values)``."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = emit(context, builder, signature, *values)
        return context.get_dummy_value() if signature.return_type == types.none else result

    PRIMITIVES.add(function)
    type_callable(function)(lambda context: typer)
    lower_builtin(function, *(accepts or [VarArg(types.Any)]))(lower)


def _address(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, array).data
    return builder.gep(data, [context.cast(builder, index, signature.args[1], types.intp)])


def _row_type(array: Any) -> Any:
    if not (isinstance(array, types.Array) and array.ndim == 1 and array.layout == "C" and array.dtype.bitwidth == 32):
        raise TypeError(f"load, store and gather take a contiguous 1-D array of 32-bit numbers, not {array}")
    return Varying(array.dtype)


def _load(context: Any, builder: Any, signature: Any, array: Any, start: Any) -> Any:
    pointer = context.get_value_type(signature.return_type).as_pointer()
    return builder.load(builder.bitcast(_address(context, builder, signature, array, start), pointer), align=4)


def _store(context: Any, builder: Any, signature: Any, array: Any, start: Any, value: Any) -> None:
    value = context.cast(builder, value, signature.args[2], _row_type(signature.args[0]))
    address = _address(context, builder, signature, array, start)
    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=4)


def _gather(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, array).data
    index = context.cast(builder, index, signature.args[1], Varying(types.int32))
    result = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
    for k in map(INT, range(LANES)):
        element = builder.load(builder.gep(data, [builder.extract_element(index, k)]))
        result = builder.insert_element(result, element, k)
    return result


def _prefetch(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INT, INT, INT])
    address = builder.bitcast(_address(context, builder, signature, array, index), cgutils.voidptr_t)
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for line in range(0, 4 * LANES, 64):
        builder.call(
            hint, [builder.gep(address, [INT(line)]), INT(0), INT(2), INT(1)]
        )  # read, second-level cache, data


def _add_at(context: Any, builder: Any, signature: Any, array: Any, index: Any, amount: Any) -> Any:
    # A launch runs on one thread, so no atomic is needed.
    address, kind = _address(context, builder, signature, array, index), signature.return_type
    old = builder.load(address)
    amount = context.cast(builder, amount, signature.args[2], kind)
    builder.store(_arithmetic(builder, kind, "add", old, amount), address)
    return old


def _extract(context: Any, builder: Any, signature: Any, value: Any, k: Any) -> Any:
    return builder.extract_element(value, k) if isinstance(signature.args[0], Varying) else value


def _next_lane(context: Any, builder: Any, signature: Any, mask: Any, k: Any) -> Any:
    wide = ir.IntType(64)
    bits = builder.or_(builder.zext(builder.bitcast(mask, ir.IntType(LANES)), wide), wide(1 << LANES))
    later = builder.shl(wide(-1), context.cast(builder, k, signature.args[1], types.int64))
    return builder.cttz(builder.and_(bits, later), ir.IntType(1)(1))


def _reduction(name: str) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, value: Any) -> Any:
        value, width = context.cast(builder, value, signature.args[0], Varying(signature.return_type)), LANES
        while width > 1:
            width //= 2
            halves = [_shuffle(builder, value, list(range(start, start + width))) for start in (0, width)]
            value = _arithmetic(builder, signature.return_type, name, *halves)
        return builder.extract_element(value, INT(0))

    return emit


def _where(context: Any, builder: Any, signature: Any, mask: Any, *values: Any) -> Any:
    return builder.select(mask, *_meet(context, builder, signature.args[1:], values, signature.return_type))


def _extreme(symbol: str) -> Callable[..., Any]:
    return lambda c, b, s, *v: _arithmetic(b, s.return_type, symbol, *_meet(c, b, s.args, v, s.return_type))


def _converted(context: Any, builder: Any, signature: Any, value: Any) -> Any:
    return context.cast(builder, value, signature.args[0], signature.return_type)


def _negate(context: Any, builder: Any, signature: Any, value: Any) -> Any:
    zero = ir.Constant(value.type, None)
    return builder.fneg(value) if signature.return_type.dtype == types.float32 else builder.sub(zero, value)


def _conversion(function: Any, dtype: Any, emit: Callable[..., Any] = _converted) -> None:
    _define(function, lambda x: _like(dtype, x), emit)


def _rounding(function: Any) -> None:
    _conversion(function, types.float32, lambda c, b, s, x: _llvm(b, function.__name__, _converted(c, b, s, x)))


def _constant(function: Any, value: int) -> None:
    _define(function, lambda: types.intp, lambda c, b, s: c.get_constant(types.intp, value))


def float_bits(x: Any) -> Any:
    """A float32's bits, as an int32."""


def from_bits(x: Any) -> Any:
    """The float32 that has these int32 bits."""


_define(operator.neg, lambda x: x if isinstance(x, Varying) else None, _negate, Varying)
_define(operator.invert, lambda x: x if isinstance(x, Varying) else None, lambda c, b, s, x: b.not_(x), Varying)
_define(lanes.lane, lambda: Varying(types.int32), lambda c, b, s: ir.VectorType(INT, LANES)(list(range(LANES))))
_constant(lanes.first_lane, 0)
_constant(lanes.last_lane, LANES)
_constant(lanes.slot, 0)
_define(lanes.sync, lambda: types.none, lambda c, b, s: None)
_define(lanes.load, lambda array, start: _row_type(array), _load)
_define(lanes.store, lambda array, start, value: types.none, _store)
_define(lanes.gather, lambda array, index: _row_type(array), _gather)
_define(lanes.prefetch, lambda array, index: types.none, _prefetch)
_define(lanes.add_at, lambda array, index, amount: array.dtype, _add_at)
_define(lanes.own, lambda value, k: _element(value), _extract)
_define(lanes.next_lane, lambda mask, k: types.int64, _next_lane)
_define(lanes.pick, lambda value, k: _element(value), _extract)
_define(lanes.total, lambda value: _element(value), _reduction("add"))
_define(lanes.largest, lambda value: _element(value), _reduction(">"))
_define(lanes.where, lambda mask, yes, no: _common(yes, no, _like(types.boolean, mask)), _where)
_define(lanes.minimum, lambda a, b: _common(a, b), _extreme("<"))
_define(lanes.maximum, lambda a, b: _common(a, b), _extreme(">"))
_conversion(lanes.f32, types.float32)
_conversion(lanes.i32, types.int32)
_conversion(lanes.u32, types.uint32)
_conversion(float_bits, types.int32, lambda c, b, s, x: b.bitcast(x, c.get_value_type(s.return_type)))
_conversion(from_bits, types.float32, lambda c, b, s, x: b.bitcast(x, c.get_value_type(s.return_type)))
for _function in (lanes.fabs, lanes.floor, lanes.sqrt):
    _rounding(_function)
