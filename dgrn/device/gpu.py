"""Compiles kernels for the GPU, with CuPy's JIT: a work item is a warp."""

import inspect
import linecache
import math
import types
import warnings
from functools import cache
from typing import Any

import cupy
import numpy as np
from cupy.lib.stride_tricks import as_strided
from cupyx import jit

from dgrn.device import lanes, source
from dgrn.device.lanes import LANES, Array, Value, i32, lane, slot
from dgrn.device.records import Constructor, let_tuples_be_arguments

WARPS_PER_BLOCK = 4
ALL_LANES = 0xFFFFFFFF


def _lane() -> Value:
    return i32(jit.threadIdx.x) & (LANES - 1)


def _last_lane() -> Value:
    return lane() + 1


def _slot() -> Value:
    return i32(jit.blockIdx.x) * WARPS_PER_BLOCK + (i32(jit.threadIdx.x) >> 5)


def _load(array: Array, start: int) -> Value:
    return array[start + lane()]


def _store(array: Array, start: int, value: Value) -> None:
    array[start + lane()] = value


def _gather(array: Array, index: Value) -> Value:
    return array[index]


def _prefetch(array: Array, index: int) -> None:
    pass


def _own(value: Value, k: int) -> Value:
    return value


def _next_lane(mask: Value, k: int) -> Value:
    result = i32(LANES)
    if mask and lane() >= k:
        result = i32(lane())
    return result


def _pick(value: Value, k: int) -> Value:
    return jit.shfl_sync(ALL_LANES, value, k, width=LANES)


def _total(value: Value) -> Value:
    for step in range(5):
        value += jit.shfl_xor_sync(ALL_LANES, value, 16 >> step, width=LANES)
    return value


def _largest(value: Value) -> Value:
    for step in range(5):
        value = cupy.fmax(value, jit.shfl_xor_sync(ALL_LANES, value, 16 >> step, width=LANES))
    return value


def _where(mask: Value, yes: Value, no: Value) -> Value:
    result = cupy.fmax(yes, no)  # only for its type: the one in which the two meet
    if mask:  # noqa: SIM108 (CuPy's conditional expression needs equal types)
        result = yes
    else:
        result = no
    return result


PRIMITIVES: dict[Any, Any] = {
    lanes.lane: _lane,
    lanes.first_lane: _lane,
    lanes.last_lane: _last_lane,
    lanes.slot: _slot,
    lanes.sync: jit.syncwarp,
    lanes.load: _load,
    lanes.store: _store,
    lanes.gather: _gather,
    lanes.prefetch: _prefetch,
    lanes.add_at: jit.atomic_add,
    lanes.own: _own,
    lanes.next_lane: _next_lane,
    lanes.pick: _pick,
    lanes.total: _total,
    lanes.largest: _largest,
    lanes.where: _where,
    lanes.minimum: cupy.fmin,
    lanes.maximum: cupy.fmax,
    lanes.fabs: cupy.absolute,
    lanes.floor: cupy.floor,
    lanes.sqrt: cupy.sqrt,
    lanes.exp: cupy.exp,
    lanes.log: cupy.log,
    lanes.f32: np.float32,
    lanes.i32: np.int32,
    lanes.u32: np.uint32,
}


def _rawkernel(function: source.Function, *, device: bool) -> Any:
    """A twin of the function whose calls go to the GPU's versions."""
    scope = function.__globals__ | {name: _translate(f) for name, f in source.callees(function).items()}
    scope |= {name: Constructor(scope[name]) for name in function.__code__.co_names if source.fields(scope.get(name))}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # "cupyx.jit is experimental"
        return jit.rawkernel(device=device)(types.FunctionType(function.__code__, scope))


@cache
def _translate(function: source.Function) -> Any:
    meaning = PRIMITIVES.get(function, function)
    return _rawkernel(meaning, device=True) if inspect.isfunction(meaning) else meaning


@cache
def entry(body: source.Function) -> Any:
    """The CUDA kernel in which each of ``slots`` warps takes its share of the items."""
    let_tuples_be_arguments()
    # CuPy's JIT reads source text and has no *args, so the entry point is spelled out for this body.
    # A named tuple crosses as its fields, and is put together again.
    scope: dict[str, Any] = {"body_": body, "slot_": slot, "sync_": lanes.sync}
    flat, whole = [], []
    for name, parameter in list(inspect.signature(body).parameters.items())[1:]:
        parts = [f"{name}_{field}" for field in source.fields(parameter.annotation)]
        scope[f"{name}_"] = parameter.annotation
        flat += parts or [name]
        whole.append(f"{name}_({', '.join(parts)})" if parts else name)
    text = (
        f"def run_{body.__name__}(n_items_, n_slots_, {', '.join(flat)}):\n"
        f"    if slot_() < n_slots_:\n"
        f"        for item_ in range(slot_(), n_items_, n_slots_):\n"
        f"            body_(item_, {', '.join(whole)})\n"
        f"            sync_()\n"
    )
    name = f"<{body.__module__}.{body.__name__} on the GPU>"
    linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
    exec(compile(text, name, "exec"), scope)
    return _rawkernel(scope[f"run_{body.__name__}"], device=False)


def _regular(argument: Any) -> Any:
    """An axis of length 0 or 1 may have any stride, but CuPy's device code asserts the usual one when it indexes."""
    if not (isinstance(argument, cupy.ndarray) and argument.flags.c_contiguous and min(argument.shape) < 2):
        return argument
    strides = [argument.itemsize * math.prod(argument.shape[axis + 1 :]) for axis in range(argument.ndim)]
    return as_strided(argument, argument.shape, strides)


def launch(body: source.Function, items: int, slots: int, arguments: list[Any]) -> None:
    """Queue the items on the current stream."""
    blocks = -(-slots // WARPS_PER_BLOCK)
    flat = map(_regular, source.flatten(arguments))
    entry(body)((blocks,), (WARPS_PER_BLOCK * LANES,), (np.int32(items), np.int32(slots), *flat))
