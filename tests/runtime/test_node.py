"""What a job does on its node, and the workers that a local GPU run starts; with stand-ins for the cards."""

import os
import socket
import subprocess
import sys

import pytest

import dgrn
from dgrn.runtime import node
from tests.support.stand_ins import gpu_node

# A user's script, with no __main__ guard. Its two "GPU workers" are Dask's plain ones, and compute on the CPU.
SCRIPT = """
import dgrn
print("started")
network = dgrn.double_ot(*dgrn.simulate_samples(60, 12)[:2], paired=True, cluster="local", device="gpu")
print(network.info["device"], network.info["workers"], len(network.edges) > 0)
"""
TWO_CARDS = """
from dgrn.device import choice, devices
from dgrn.runtime import budget
choice._cards, choice.build_problem = lambda: choice.Cards(13000, [90, 90]), lambda: None
devices.Gpu, budget.visible_gpus = devices.Device, lambda asked: 2
"""
PLAIN_WORKERS = """
import os, sys
from distributed.cli.dask_worker import main
if __name__ == "__main__":
    main([*sys.argv[1:], "--nworkers", str(len(os.environ["CUDA_VISIBLE_DEVICES"].split(",")))])
"""


@pytest.fixture
def environment(tmp_path):
    inherited = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
    return inherited | dict(setting.split("=", 1) for setting in gpu_node(tmp_path / "modules"))


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({}, "would use 1,2"),  # card 0 is busy
        ({"CUDA_VISIBLE_DEVICES": "GPU-a,GPU-b,GPU-c"}, "would use GPU-a,GPU-b"),
        ({"SGE_HGR_gpu": "gpu0 gpu3"}, "would use 0,3"),
        ({"PBS_GPUFILE": "granted"}, "would use 2,3"),
        ({"CUDA_VISIBLE_DEVICES": ""}, "gives this job no GPU"),
    ],
)
def test_a_job_uses_no_more_cards_than_it_asked_for(tmp_path, environment, variables, said):
    (tmp_path / "granted").write_text("node7-gpu2\nnode7-gpu3\n")
    with socket.create_server(("127.0.0.1", 0)) as scheduler:
        address = f"tcp://127.0.0.1:{scheduler.getsockname()[1]}"
        command = [sys.executable, "-m", node.__name__, "dask_cuda.cli", address, "--gpus", "2"]
        done = subprocess.run(command, env=environment | variables, cwd=tmp_path, input=b"", capture_output=True)
    assert said in (done.stdout + done.stderr).decode().splitlines()[-1]


def test_a_scheduler_out_of_reach_is_named_with_the_remedy(monkeypatch):
    monkeypatch.setattr(node, "PATIENCE", 0.1)
    with socket.socket() as closed, pytest.raises(dgrn.RunError, match=r"cannot reach the scheduler.*set interface"):
        closed.bind(("127.0.0.1", 0))
        node.own_address(f"tls://127.0.0.1:{closed.getsockname()[1]}")


def test_local_gpu_workers_do_not_run_the_callers_script_again(tmp_path, environment):
    pytest.importorskip("cupy", reason="needs the nvrtc extra")
    (tmp_path / "modules" / "sitecustomize.py").write_text(TWO_CARDS)
    (tmp_path / "modules" / "dask_cuda" / "cli.py").write_text(PLAIN_WORKERS)
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py"], env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "started\ngpu 2 True\n", done.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"modules", "script.py"}
