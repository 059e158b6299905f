"""Every kernel that a run launches also compiles for the GPU, in single precision."""

import numpy as np
import pytest

import dgrn
from dgrn.device.devices import get_device, self_test
from dgrn.transport.fused import kernels as fused
from tests.support.cuda import compile_kernel, double_precision, record_launches
from tests.support.vocabulary import check_vocabulary


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        seen = record_launches(monkeypatch)
        check_vocabulary("cpu")
        self_test(get_device("cpu"))
        monkeypatch.setattr(get_device("cpu"), "name", "gpu")  # take the GPU's launches
        # Sorting compares values in the precision they came in, so these come as float32.
        before, after = (table.astype(np.float32) for table in dgrn.simulate_samples(40, 12)[:2])
        dgrn.double_ot(before, after, paired=True, cost="paper", device="cpu", out=tmp_path_factory.mktemp("run"))
        dgrn.double_ot(before, after, paired=True, cost="paper", device="cpu", direct=True)
        *tables, truth = dgrn.simulate_samples(200, 150, parents=2)
        before, after = (table.astype(np.float32) for table in tables)
        dgrn.double_ot(before, after, paired=True, device="cpu", prior=truth, regulators=before.index, direct=True)
        dgrn.double_ot(before, device="cpu")
        dgrn.ode_search(dgrn.simulate_kinetics(12)[0], search="paper", trials=32, device="cpu")
        dgrn.ode_search(dgrn.simulate_kinetics(12)[0], trials=32, device="cpu")
    return seen


def test_the_runs_reach_every_kernel_of_the_fused_cost(kernels):
    bodies = {name for name, body in vars(fused).items() if getattr(body, "__module__", "") == fused.__name__}
    assert {name for name in bodies if name[0].islower()} | {"add_row"} <= {body.__name__ for body in kernels}


@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
def test_kernels_compile_in_single_precision(kernels, arch):
    for body, arguments in kernels.items():
        ptx, _ = compile_kernel(body, arguments, arch)
        assert not double_precision(ptx), body.__name__


def halve(item, out):
    out[item] = item / 2  # int / int is a double


def test_accidental_double_precision_is_noticed():
    assert double_precision(compile_kernel(halve, [np.zeros(1, np.float32)], "sm_90")[0])
