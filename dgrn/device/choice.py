"""Decides between the CPU and this machine's GPUs, and says why."""

import ctypes
import importlib.util
from typing import NamedTuple

from dgrn.errors import DeviceError, InputError

# CUDA 13 needs a driver that says 13, and no longer compiles for Volta (V100), Pascal (P100) or older cards.
CUDA13_DRIVER, CUDA13_CAPABILITY = 13_000, 75
MAJOR, MINOR = 75, 76  # cuDeviceGetAttribute's numbers for the two parts of the compute capability


class Cards(NamedTuple):
    driver: int  # the newest CUDA that it runs, as 12040 for 12.4
    capabilities: list[int]  # of each visible card, as 70 for 7.0


def _cards() -> Cards | None:
    """None without a driver. Asking it is far quicker than importing CuPy, and takes no card."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None

    def number(function: str, *arguments: int) -> int:
        """0 if the call fails."""
        getattr(driver, function)(ctypes.byref(answer := ctypes.c_int(0)), *arguments)
        return answer.value

    driver.cuInit(0)
    handles = [number("cuDeviceGet", index) for index in range(number("cuDeviceGetCount"))]
    parts = [[number("cuDeviceGetAttribute", part, card) for part in (MAJOR, MINOR)] for card in handles]
    return Cards(number("cuDriverGetVersion"), [10 * major + minor for major, minor in parts])


def install_advice() -> str:
    """The extra that suits this machine's driver and its oldest card."""
    cards = _cards()
    if not (cards and cards.capabilities):
        return "install dgrn with its cuda12 extra, or cuda13 for a CUDA 13 driver and cards newer than the V100"
    new = cards.driver >= CUDA13_DRIVER and min(cards.capabilities) >= CUDA13_CAPABILITY
    return f"install dgrn with its cuda{13 if new else 12} extra"


def build_problem() -> str | None:
    """Why the installed CuPy cannot compile for this machine's cards. None also if there are no cards, or no CuPy."""
    cards = _cards()
    if not (cards and cards.capabilities and importlib.util.find_spec("cupy")):
        return None
    try:
        from cupy.cuda import nvrtc

        release, oldest = nvrtc.getVersion()[0], min(nvrtc.getSupportedArchs())
    except Exception as error:
        return f"CuPy or its compiler does not load ({' '.join(str(error).split())[:200]}); {install_advice()}"
    if (card := min(cards.capabilities)) < oldest:
        cause = f"CUDA {release} cannot compile for a card of compute capability {card / 10}"
    elif cards.driver // 1000 < release:
        cause = f"CUDA {release} needs a newer driver than this one, which is for CUDA {cards.driver // 1000}"
    else:
        return None
    return f"{cause}; {install_advice()}, in a new environment" if release > 12 else cause


def gpu_problem() -> str | None:
    """Why this machine has no usable GPU, or None if it has one."""
    if (cards := _cards()) is None:
        return "there is no NVIDIA driver on this machine"
    if not cards.capabilities:
        return "CUDA finds no usable device; check CUDA_VISIBLE_DEVICES and the job's GPU request"
    if importlib.util.find_spec("cupy") is None:
        return f"CuPy is not installed; {install_advice()}"
    return build_problem()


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
