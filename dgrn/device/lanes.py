"""The vocabulary of kernels: plain Python functions that compile for both the CPU and the GPU.

A kernel is ``def body(item, *arrays_and_scalars)``, run by ``Device.launch`` once for each work item. An item has
``LANES`` lanes: one CUDA warp on the GPU, one SIMD vector on the CPU. A value is *varying* (one per lane: it comes
from ``lane``, ``load`` or ``gather``) or *uniform* (an ordinary scalar). Arithmetic and comparisons mix the two
freely. A kernel may call other plain module-level functions and read module-level numbers.

Rules, which the two compilers enforce between them:

- Branch and loop on uniform values only. Choose between varying values with ``where``; join masks with & | ~.
- Index arrays with uniform values. ``matrix[row]`` is the 1-D array that ``load`` and ``store`` take. No slices,
  allocation, keyword arguments, default values or chained comparisons. Tuples may be passed and returned.
- Named tuples may be made, passed and read by field. A body's parameter may be one, if its annotation says which.
- Work in float32. A variable keeps its first type on the GPU, ``int / int`` is a double there, and a uniform float
  literal is a double on the CPU: use ``f32``. Varying integers have no // or %. No name may be a C++ keyword.
- Write ``a * b + c`` in one expression: the CPU fuses what is written so, and only that, on every processor alike.
- On the GPU all lanes repeat uniform code. Call ``sync`` between writing memory and another lane's reading it
  (or overwriting what another lane reads), and put a uniform ``array[i] += x`` under ``if leader():``.
- ``for k in range(first_lane(), last_lane()):`` runs scalar code for each lane ``k``; it may branch as it likes,
  and reads varying values with ``own``. ``next_lane`` visits only some lanes.

The functions down to ``mix`` only declare names: ``simd.py`` and ``gpu.py`` give each its meaning.
"""

# mypy: disable-error-code="empty-body"

from typing import Any

LANES = 32

Array = Any
Value = Any  # uniform or varying


def padded(count: int, multiple: int = LANES) -> int:
    """The least multiple that holds ``count``: arrays are padded so that kernels have no ragged ends."""
    return -(-count // multiple) * multiple


def lane() -> Value:
    """Each lane's number, a varying int32."""


def first_lane() -> int:
    """The start of the lanes whose scalar code this thread runs."""


def last_lane() -> int:
    """The end, exclusive, of those lanes."""


def slot() -> int:
    """This item's row in a scratch array that has ``Device.slots`` rows."""


def sync() -> None:
    """Make every lane's writes visible to the others."""


def load(array: Array, start: int) -> Value:
    """``array[start + lane]``."""


def store(array: Array, start: int, value: Value) -> None:
    """``array[start + lane] = value``."""


def gather(array: Array, index: Value) -> Value:
    """``array[index]`` for a varying index."""


def prefetch(array: Array, index: int) -> None:
    """Hint that ``load(array, index)`` comes soon. The index may lie past the end."""


def add_at(array: Array, index: int, amount: Value) -> Value:
    """Add to an element that other items add to, and return what it held. For each lane's scalar code."""


def own(value: Value, k: int) -> Value:
    """Lane ``k``'s value, inside that lane's scalar code."""


def next_lane(mask: Value, k: int) -> int:
    """The first lane from ``k`` on whose scalar code this thread runs, and where the mask holds; else ``LANES``."""


def pick(value: Value, k: int) -> Value:
    """Lane ``k``'s value, as a uniform one."""


def total(value: Value) -> Value:
    """The sum over lanes, uniform, added in the same order on both devices."""


def largest(value: Value) -> Value:
    """The maximum over lanes, uniform."""


def where(mask: Value, yes: Value, no: Value) -> Value:
    """``yes`` where the mask holds, else ``no``. Both are evaluated."""


def minimum(a: Value, b: Value) -> Value:
    """The lesser; undefined for NaN."""


def maximum(a: Value, b: Value) -> Value:
    """The greater; undefined for NaN."""


def fabs(x: Value) -> Value:
    """The absolute value of a float."""


def floor(x: Value) -> Value:
    """The whole number at or below, as a float."""


def sqrt(x: Value) -> Value:
    """The square root."""


def exp(x: Value) -> Value:
    """e^x for x in -87..88; the CPU clamps x to that range."""


def log(x: Value) -> Value:
    """The natural logarithm of a positive, normal float32."""


def f32(x: Value) -> Value:
    """Convert to float32."""


def i32(x: Value) -> Value:
    """Convert to int32, rounding toward zero."""


def u32(x: Value) -> Value:
    """Convert to uint32."""


def mix(x: Value) -> Value:
    """Scramble a uint32, one to one (the MurmurHash3 finaliser)."""
    a = u32((x ^ (x >> 16)) * u32(0x85EBCA6B))
    b = u32((a ^ (a >> 13)) * u32(0xC2B2AE35))
    return u32(b ^ (b >> 16))


def uniform(key: Value, counter: Value) -> Value:
    """Draw number ``counter`` of the stream with this uint32 key, in (0, 1).

    Counter-based, so no draw depends on how the work was split. Make keys with ``mix``.
    """
    bits = mix(u32(mix(u32(key + u32(counter) * u32(0x9E3779B9))) ^ key))
    return (f32(i32(bits >> 9)) + f32(0.5)) * f32(1.0 / 8388608.0)


def leader() -> bool:
    """True in exactly one of the threads that run an item."""
    return first_lane() == 0
