"""The CPU and the GPU behind one interface. Only this launch code differs between them."""

from functools import cache
from typing import Any

import numpy as np

from dgrn.device.choice import gpu_problem
from dgrn.device.lanes import LANES, Array, exp, f32, lane, leader, load, log, store, total, u32, uniform
from dgrn.device.source import Function
from dgrn.errors import DeviceError


def _narrow(argument: Any) -> Any:
    """Python numbers reach kernels as 32-bit ones, on both devices."""
    if isinstance(argument, tuple):
        return type(argument)(*map(_narrow, argument))
    if isinstance(argument, float):
        return np.float32(argument)
    return np.int32(argument) if isinstance(argument, int | np.int64) else argument


class Device:
    """The CPU. A launch uses the calling thread; parallel work comes from the runtime's tasks."""

    name = "cpu"
    xp: Any = np

    def put(self, array: Any, dtype: Any = None) -> Array:
        """A contiguous array on this device; no copy if it is one already."""
        return self.xp.ascontiguousarray(self.xp.asarray(array), dtype=dtype)

    def get(self, array: Array) -> np.ndarray:
        """The array on the host."""
        return array

    def empty(self, *shape: int) -> Array:
        """Uninitialised float32, aligned so that no ``load`` straddles cache lines."""
        size = int(np.prod(shape))
        memory = np.empty(size + 16, np.float32)
        start = -memory.ctypes.data % 64 // 4
        return memory[start : start + size].reshape(shape)

    def slots(self, items: int, scratch_bytes: int = 0) -> int:
        """How many items run at once, if each needs so much scratch: the rows of a scratch array."""
        return 1

    def launch(self, body: Function, items: int, *arguments: Any, slots: int | None = None) -> None:
        """Run ``body(item, *arguments)`` for each item. A kernel that calls ``slot()`` needs ``slots``."""
        from dgrn.device import cpu

        cpu.launch(body, int(items), [_narrow(argument) for argument in arguments])

    def free_bytes(self) -> int | None:
        """The device's own free memory; None where arrays live in the host's."""
        return None


class Gpu(Device):
    """The process's current CUDA device. dask-cuda gives each worker its own."""

    name = "gpu"

    def __init__(self) -> None:
        import cupy

        self.xp = cupy
        self._card = cupy.cuda.Device()

    def get(self, array: Array) -> np.ndarray:
        return self.xp.asnumpy(array)

    def empty(self, *shape: int) -> Array:
        return self.xp.empty(shape, np.float32)

    def slots(self, items: int, scratch_bytes: int = 0) -> int:
        resident = 128 * self._card.attributes["MultiProcessorCount"]
        fit = self.free_bytes() // 4 // scratch_bytes if scratch_bytes else items
        return max(1, min(items, resident, fit))

    def launch(self, body: Function, items: int, *arguments: Any, slots: int | None = None) -> None:
        from dgrn.device import gpu

        if items:
            gpu.launch(body, items, slots or items, [_narrow(argument) for argument in arguments])

    def free_bytes(self) -> int:
        return self._card.mem_info[0] + self.xp.get_default_memory_pool().free_bytes()


def probe(item: int, values: Array, sums: Array) -> None:
    """Touches arithmetic, random numbers and a sum over lanes."""
    x = exp(log(load(values[item], 0)) * 0.5)
    store(values[item], 0, x + f32(uniform(u32(lane()), item) < 1.0))
    whole = total(x)
    if leader():
        sums[item] = whole


def self_test(device: Device) -> None:
    """Raise unless a kernel and a full-precision matrix product both give the known answer."""
    host = np.arange(1, 1 + 5 * LANES, dtype=np.float32).reshape(5, LANES)
    values, sums = device.put(host.copy()), device.empty(5)
    device.launch(probe, 5, values, sums)
    if not (np.allclose(device.get(values), host**0.5 + 1) and np.allclose(device.get(sums), (host**0.5).sum(1))):
        raise DeviceError(f"The {device.name} failed its self-test: a small kernel gave a wrong answer.")
    fine = device.put(np.full((256, 256), 1 + 2.0**-14), np.float32)  # TF32 would round this to 1
    if float((fine @ device.xp.eye(256, dtype=np.float32)).min()) == 1:
        raise DeviceError("The GPU rounds matrix products to TF32, which changes scores. Unset CUPY_TF32.")


@cache
def get_device(name: str) -> Device:
    """The device called "cpu" or "gpu". A GPU passes its self-test before this process may use it."""
    if name == "cpu":
        return Device()
    try:
        device = Gpu()
        self_test(device)
    except DeviceError:
        raise
    except Exception as error:
        raise DeviceError(f"The GPU cannot be used: {type(error).__name__}: {error}") from error
    return device


def self_test_problem() -> str | None:
    """Why this process cannot compute on a GPU, found by trying; None if it can, and it then holds the card."""
    if problem := gpu_problem():
        return problem
    try:
        get_device("gpu")
    except DeviceError as error:
        return f"{str(error)[0].lower()}{str(error)[1:].rstrip('.')}"
    return None
