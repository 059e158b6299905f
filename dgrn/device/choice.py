"""Decides between the CPU and this machine's GPUs, and says why."""

import ctypes
import importlib.util

from dgrn.errors import DeviceError, InputError

INSTALL = "install dgrn with its cuda12 or cuda13 extra, to match the driver"


def gpu_problem() -> str | None:
    """Why this machine has no usable GPU, or None if it has one."""
    try:
        ctypes.CDLL("libcuda.so.1")  # far quicker than importing CuPy to learn that there is no driver
    except OSError:
        return "there is no NVIDIA driver on this machine"
    if importlib.util.find_spec("cupy") is None:
        return f"CuPy is not installed; {INSTALL}"
    try:
        import cupy

        cupy.cuda.runtime.getDeviceCount()
    except Exception as error:
        return f"CUDA finds no usable device ({error}); check CUDA_VISIBLE_DEVICES and the job's GPU request"
    return None


def choose_device(asked: str, problem: str | None) -> tuple[str, str]:
    """The device for ``--device``, given what stands in a GPU's way, and a sentence that says so."""
    if asked not in ("auto", "cpu", "gpu"):
        raise InputError(f"device must be auto, cpu or gpu, not {asked!r}.")
    if asked == "cpu":
        return "cpu", "Device: CPU."
    if problem is None:
        return "gpu", "Device: GPU."
    if asked == "gpu":
        raise DeviceError(f"The GPU was asked for, but {problem}. Use --device cpu to run without one.")
    return "cpu", f"Device: CPU, because {problem}."
