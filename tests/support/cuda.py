"""Compiles kernels for a GPU that is not there."""

import re
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from dgrn.device import Device, gpu_problem, source
from dgrn.device.devices import _narrow

NO_GPU = gpu_problem()
needs_gpu = [pytest.mark.gpu, pytest.mark.skipif(NO_GPU is not None, reason=f"no GPU: {NO_GPU}")]
DEVICES = ["cpu", pytest.param("gpu", marks=needs_gpu)]


def record_launches(monkeypatch):
    """Collects {kernel: arguments} for every kernel that this process goes on to launch on the CPU."""
    seen, launch = {}, Device.launch

    def recording(self, body, items, *arguments, slots=None):
        seen.setdefault(body, [_narrow(argument) for argument in arguments])
        launch(self, body, items, *arguments, slots=slots)

    monkeypatch.setattr(Device, "launch", recording)
    return seen


def compile_kernel(body, arguments, arch):
    """The kernel's PTX and the assembler's report (registers, spills), for arguments of these types."""
    cupy = pytest.importorskip("cupy", reason="needs the nvrtc extra")
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc", reason="needs the nvrtc extra")
    from cuda.pathfinder import find_nvidia_header_directory
    from cupyx.jit import _compile, _cuda_types

    from dgrn.device import gpu

    kinds = [
        _cuda_types.CArray(a.dtype, a.ndim, True, True) if isinstance(a, np.ndarray) else _cuda_types.Scalar(a.dtype)
        for a in (np.int32(0), np.int32(0), *source.flatten(arguments))
    ]
    # These two would ask the driver.
    with mock.patch.multiple(cupy._core, _full_mask=lambda: 0xFFFFFFFF, _get_warpsize=lambda: 32, create=True):
        text = _compile.transpile(gpu.entry(body)._func, ['extern "C"', "__global__"], "cuda", kinds, _cuda_types.void)
    bundled = Path(cupy.__file__).parent / "_core" / "include"
    folders = [bundled, *(bundled / "cupy" / "_cccl").iterdir(), find_nvidia_header_directory("cudart")]
    options = [f"-arch={arch}", "--device-as-default-execution-space", "-ftz=true", "-Xptxas=-v", *text.options]
    options = [option.encode() for option in options + [f"-I{folder}" for folder in folders]]
    header = "#include <cupy/complex.cuh>\n#include <cupy/carray.cuh>\n#include <cupy/atomics.cuh>\n"
    _, program = nvrtc.nvrtcCreateProgram((header + text.code).encode(), b"kernel.cu", 0, [], [])
    (failed,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    report = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
    nvrtc.nvrtcGetProgramLog(program, report)
    assert not failed, f"{body.__name__}: {report.decode()[:800]}"
    assert nvrtc.nvrtcGetCUBINSize(program)[1] > 0
    ptx = b" " * nvrtc.nvrtcGetPTXSize(program)[1]
    nvrtc.nvrtcGetPTX(program, ptx)
    return ptx.decode(), report.decode()


def double_precision(ptx):
    """The PTX instructions that work on doubles."""
    return re.findall(r"^\s*(\S*\.f64\S*)", ptx, flags=re.MULTILINE)
