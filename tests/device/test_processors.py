"""A result does not depend on which x86 processor computed it."""

import os
import subprocess

import numpy as np
import pytest
from llvmlite import binding

from dgrn.device import get_device
from dgrn.device.lanes import LANES, load, store
from tests.support.runs import DGRN, write_samples, write_series

FEATURES = binding.get_host_cpu_features()
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}


def product(a, b):
    return a * b


def sums(item, x, out):
    a, b, c = load(x[0], 0), load(x[1], 0), load(x[2], 0)
    store(out[0], 0, a * b + c)
    store(out[1], 0, c - a * b)
    store(out[2], 0, a * b - c)
    store(out[3], 0, product(a, b) + c)


@pytest.mark.skipif(not FEATURES.get("fma", True), reason="this processor has no FMA")
def test_what_is_written_as_one_expression_is_fused_and_nothing_else():
    device, x = get_device("cpu"), np.random.default_rng(0).normal(size=(3, LANES)).astype(np.float32)
    device.launch(sums, 1, x, out := device.empty(4, LANES))
    exact = x[0].astype(float) * x[1]
    expected = np.array([exact + x[2], x[2] - exact, exact - x[2], x[0] * x[1] + x[2]], np.float32)
    assert (expected[0] != expected[3]).any()
    np.testing.assert_array_equal(out, expected)


@pytest.mark.skipif(not FEATURES.get("avx512f"), reason="this processor cannot run both AVX2 and AVX-512")
@pytest.mark.parametrize("method", ["guided", "paper", "ot"])
def test_avx2_and_avx512_write_the_same_edges(tmp_path, method):
    """Both for the kernels and for NumPy's own loops."""
    words = ["ot", *write_samples(tmp_path, 300), "--paired"] if method == "ot" else ["ode", write_series(tmp_path, 20)]
    words += [] if method == "ot" else ["--search", method, *["--trials", "300"] * (method == "paper")]
    wide = [name for name in np.show_config("dicts")["SIMD Extensions"]["found"] if "512" in name or name == "X86_V4"]
    for out, settings in {"wide": {}, "narrow": AVX2 | {"NPY_DISABLE_CPU_FEATURES": " ".join(wide)}}.items():
        command = [*DGRN, *words, "--device", "cpu", "-o", out]
        subprocess.run(command, env=os.environ | settings, cwd=tmp_path, check=True)
    edges = (tmp_path / "wide" / "edges.tsv").read_text()
    assert edges.count("\n") > 10
    assert (tmp_path / "narrow" / "edges.tsv").read_text() == edges
