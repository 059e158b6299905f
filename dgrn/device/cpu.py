"""Compiles kernels for the CPU, with numba."""

import threading
from functools import cache
from typing import Any

import numba
from numba.extending import overload, register_jitable

from dgrn.device import kernel_cache, lanes, simd, source
from dgrn.device.lanes import Value, f32, floor, i32, maximum, minimum
from dgrn.device.simd import float_bits, from_bits

# Kernels allocate nothing, so they can do without reference counts. numba calls that option private.
OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_COMPILING = threading.Lock()


def _exp(x: Value) -> Value:
    """2^n e^r, with |r| <= ln(2) / 2 and the Taylor series of e^r. LLVM has no vector exp of its own."""
    y = minimum(maximum(x, -87.0), 88.0)
    n = floor(y * f32(1.4426950408889634) + f32(0.5))
    r = y - n * f32(0.693359375) + n * f32(2.1219444005469057e-4)  # ln 2 in two parts
    tail = f32(1 / 24) + r * (f32(1 / 120) + r * (f32(1 / 720) + r * f32(1 / 5040)))
    series = f32(1) + r * (f32(1) + r * (f32(0.5) + r * (f32(1 / 6) + r * tail)))
    return series * from_bits(i32((i32(n) + 127) << 23))


def _log(x: Value) -> Value:
    """n ln 2 + 2 atanh((m - 1) / (m + 1)), for x = 2^n m with m within a factor sqrt(2) of 1."""
    bits = float_bits(f32(x))
    n = (bits - 0x3F3504F3) >> 23
    m = from_bits(i32(bits - (n << 23)))
    s = (m - f32(1)) / (m + f32(1))
    z = s * s
    series = f32(2) + z * (f32(2 / 3) + z * (f32(2 / 5) + z * (f32(2 / 7) + z * f32(2 / 9))))
    return f32(n) * f32(0.6931471805599453) + s * series


overload(lanes.exp, jit_options=OPTIONS | {"forceinline": True}, strict=False)(lambda x: _exp)
overload(lanes.log, jit_options=OPTIONS | {"forceinline": True}, strict=False)(lambda x: _log)
PRIMITIVES = simd.PRIMITIVES | {lanes.exp, lanes.log}


@cache
def _register(function: source.Function) -> None:
    register_jitable(forceinline=True, **OPTIONS)(function)


@cache
def _entry(body: source.Function) -> Any:
    functions = source.reachable(body, PRIMITIVES)
    for function in functions:
        _register(function)

    def run_items(items: int, *arguments: Any) -> None:
        for item in range(items):
            body(item, *arguments)

    digest = source.digest([*functions, float_bits, lanes.exp, _exp])
    run_items.__qualname__ = f"{body.__name__}-{digest}"  # the compiled symbol's name, which no other kernel may share
    entry = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(run_items)
    kernel_cache.keep_on_disk(entry, body.__name__, digest)
    return entry


def launch(body: source.Function, items: int, arguments: list[Any]) -> None:
    """Run the items in turn on this thread, without the GIL."""
    with _COMPILING:
        entry = _entry(body)
    entry(items, *arguments)
