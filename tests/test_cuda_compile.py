"""Every kernel that a run launches also compiles for the GPU, in single precision."""

import numpy as np
import pytest

from tests import test_device
from tests.cuda import compile_kernel, double_precision, record_launches


@pytest.fixture(scope="module")
def kernels():
    with pytest.MonkeyPatch.context() as monkeypatch:
        seen = record_launches(monkeypatch)
        test_device.test_the_vocabulary_means_what_numpy_means("cpu")
        test_device.test_random_streams_are_uniform_and_unrelated("cpu")
    return seen


@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
def test_kernels_compile_in_single_precision(kernels, arch):
    for body, arguments in kernels.items():
        ptx, _ = compile_kernel(body, arguments, arch)
        assert not double_precision(ptx), body.__name__


def halve(item, out):
    out[item] = item / 2  # int / int is a double


def test_accidental_double_precision_is_noticed():
    assert double_precision(compile_kernel(halve, [np.zeros(1, np.float32)], "sm_90")[0])
