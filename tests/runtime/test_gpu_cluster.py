"""dask-cuda: the cluster that the command line starts, and two workers that share one card."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import dgrn
from tests.support.cuda import needs_gpu
from tests.support.transport import check_placement
from tests.support.workers import cuda_workers

pytestmark = needs_gpu


@pytest.fixture(scope="module")
def two_on_one_card():
    pytest.importorskip("dask_cuda")
    with cuda_workers(2) as client:
        yield client


def test_each_gpu_worker_keeps_its_own_tiles(two_on_one_card):
    check_placement(two_on_one_card, "gpu")


def test_double_ot_joins_gpu_workers_elsewhere(two_on_one_card, tmp_path):
    import zarr

    before, after, _ = dgrn.simulate_samples(3000, 50)
    cpu = dgrn.double_ot(before, after, paired=True, top=5000, device="cpu", out=tmp_path / "cpu")
    address = two_on_one_card.scheduler.address
    gpu = dgrn.double_ot(before, after, paired=True, top=5000, scheduler=address, out=tmp_path / "gpu")
    assert (gpu.info["device"], gpu.info["workers"]) == ("gpu", 2)
    np.testing.assert_allclose(gpu.scores(), cpu.scores(), rtol=1e-4)
    assert len(cpu.edges.merge(gpu.edges, on=["regulator", "target", "sign"])) >= 4995
    np.testing.assert_allclose(*(zarr.open(tmp_path / name / "cost.zarr")[:] for name in ("cpu", "gpu")), atol=1e-6)


@pytest.mark.parametrize("search", ["paper", "guided"])
def test_a_search_on_two_workers_equals_one_gpu(two_on_one_card, search):
    series = dgrn.simulate_kinetics(40)[0]
    alone = dgrn.ode_search(series, search=search, device="gpu")
    shared = dgrn.ode_search(series, search=search, device="gpu", client=two_on_one_card)
    pd.testing.assert_frame_equal(shared.edges, alone.edges)


def test_the_command_line_starts_a_worker_for_each_gpu(tmp_path):
    pytest.importorskip("dask_cuda")
    import cupy

    def command(*arguments):
        return subprocess.run([sys.executable, "-m", "dgrn", *arguments], cwd=tmp_path, capture_output=True, text=True)

    command("simulate", "samples", "-o", ".")
    arguments = "ot", "before.tsv", "after.tsv", "--paired", "-o"
    done = command(*arguments, "run")
    assert done.returncode == 0, done.stderr
    assert "Device: GPU" in done.stderr
    assert "Traceback" not in done.stderr
    assert json.loads((tmp_path / "run" / "run.json").read_text())["workers"] == cupy.cuda.runtime.getDeviceCount()
    refused = command(*arguments, "other", "--workers", "99")
    assert (refused.returncode, "Traceback" in refused.stderr) == (2, False), refused.stderr
