"""Runs that are killed, stopped, short of disk or damaged end in the undisturbed edges, or in a clear error."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

import dgrn
from dgrn.cli import main
from tests.support import ROOT
from tests.support.runs import (
    DGRN,
    SEARCH_FLAGS,
    assert_same_cost,
    assert_same_edges,
    interrupt,
    running,
    until,
    when_logged,
    write_samples,
    write_series,
)

# The command line, killed at a message, or just before a file is renamed into place for the first time.
KILLED = """
import os, signal, sys
from dgrn.cli import main
from tests.support.runs import when_logged

def die():
    os.kill(os.getpid(), signal.SIGKILL)

moment = sys.argv[1]
sys.addaudithook(lambda event, paths: event in ("os.rename", "shutil.rmtree") and moment in str(paths[:2]) and die())
with when_logged({moment: die}):
    main(sys.argv[2:])
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("undisturbed")


@pytest.fixture(scope="module")
def commands(home):
    """Each has been run to its end, in home / its name."""
    tables, series = write_samples(home), write_series(home, 130)
    everything = ["--unpaired", "--direct", "--permutations", "4", "--bootstrap", "4"]
    found = {
        "ot": ["ot", *tables, "--paired", "--cost", "paper", "--top", "2000"],
        "all": ["ot", *tables, "--top", "2000", *everything],
        "ode": ["ode", series, *SEARCH_FLAGS],
    }
    found = {name: [*command, "--device", "cpu", "--workers", "1"] for name, command in found.items()}
    for name, command in found.items():
        assert main([*command, "-o", str(home / name)]) == 0
    return found


def check_rerun(commands, home, name, out, *flags, resumes=None):
    with when_logged({resumes: list} if resumes else {}):
        assert main([*commands[name], "-o", str(out), "--workers", "2", *flags]) == 0
    assert_same_edges(dgrn.open_run(out), dgrn.open_run(home / name))
    if name != "ode":
        assert_same_cost(out, home / name)
    files = [{path.relative_to(folder) for path in folder.rglob("*")} for folder in (out, home / name)]
    assert files[0] == files[1]


def killed_at(moment, *arguments):
    done = subprocess.run([sys.executable, "-c", KILLED, moment, *map(str, arguments)], cwd=ROOT, capture_output=True)
    assert done.returncode == -signal.SIGKILL, done.stderr.decode()


@pytest.mark.parametrize(
    ("name", "moment", "resumes"),
    [
        ("all", "align: started", None),
        ("ot", "c/1/0", None),
        ("ot", "sinkhorn: 3 of", "sinkhorn: resuming after 3 passes"),
        ("ot", "edges: started", "sinkhorn: resuming"),
        ("all", "direct: 1,024 of", "direct: resuming after 1,024"),
        ("all", "permutations: 2 of", "permutations: resuming after 2"),
        ("all", "bootstrap: 3 of", "bootstrap: resuming after 3"),
        ("ot", "edges.tsv", "sinkhorn: resuming"),
        ("ode", "search: 64 of", "search: resuming after 64 genes"),
    ],
)
def test_a_client_killed_in_any_stage_resumes(commands, home, tmp_path, name, moment, resumes):
    killed_at(moment, *commands[name], "-o", tmp_path)
    with pytest.raises(dgrn.InputError, match="has not finished"):
        dgrn.open_run(tmp_path)
    assert not (tmp_path / "edges.tsv").exists()
    check_rerun(commands, home, name, tmp_path, resumes=resumes)


def test_a_kill_while_overwriting_leaves_no_mixture_of_runs(commands, home, tmp_path):
    shutil.copytree(home / "all", out := tmp_path / "run")
    killed_at("cost.zarr", *commands["ode"], "-o", out, "--overwrite")
    with pytest.raises(dgrn.InputError, match="has not finished"):
        dgrn.open_run(out)
    check_rerun(commands, home, "ode", out)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_a_long_task_at_once_and_the_lock_holds_until_then(commands, tmp_path, capsys, number):
    command = [*commands["ode"], "--trials", "2000000000", "-o", str(tmp_path / "run")]
    with running([*DGRN, *command], tmp_path / "log", preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as run:
        run.says("search: started")
        assert main([*command, "--overwrite"]) == 2
        assert "Another run is using" in capsys.readouterr().err
        until(lambda: run.process.send_signal(number) or run.process.poll() is not None)  # as impatient users do
        assert run.ends(128 + number).endswith("dgrn: stopped. The same command resumes the run.\n")


def stopped_at(moment, command, out):
    with when_logged({moment: interrupt}):
        assert main([*command, "-o", str(out)]) == 130


def test_the_guided_search_resumes_in_its_last_stage_without_repeating_the_others(tmp_path):
    series, keywords = dgrn.simulate_kinetics(12)[0][:1], {"device": "cpu", "trials": 500}
    with pytest.raises(KeyboardInterrupt), when_logged({"search: 12 of": interrupt}):
        dgrn.ode_search(series, out=tmp_path, cluster="local", **keywords)
    with when_logged({"search: resuming": list}) as lines:
        found = dgrn.ode_search(series, out=tmp_path, **keywords)
    assert not [line for line in lines if " of " in line and " genes, " in line]
    assert_same_edges(found, dgrn.ode_search(series, **keywords))


def halve(path):
    os.truncate(path, path.stat().st_size // 2)


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 400] = bytes(400 * [7])
    path.write_bytes(data)


@pytest.mark.parametrize("damage", [halve, flip, lambda path: path.write_bytes(b"")])
@pytest.mark.parametrize("name", ["all", "ode"])
def test_damaged_checkpoints_are_computed_again(commands, home, tmp_path, name, damage):
    stopped_at("write: started", commands[name], tmp_path)
    checkpoints = sorted((tmp_path / "checkpoints").iterdir())
    assert len(checkpoints) > 4
    for path in {*checkpoints[::2], checkpoints[-1]}:
        damage(path)
    check_rerun(commands, home, name, tmp_path)


@pytest.mark.parametrize("finished", [False, True])
def test_short_and_missing_chunks_are_written_again(commands, home, tmp_path, finished):
    if finished:
        shutil.copytree(home / "ot", tmp_path, dirs_exist_ok=True)
    else:
        stopped_at("edges: started", commands["ot"], tmp_path)
    halve(tmp_path / "cost.zarr/c/0/0")
    (tmp_path / "cost.zarr/c/2/0").unlink()
    check_rerun(commands, home, "ot", tmp_path)


@pytest.mark.parametrize("file", ["edges.tsv", "arrays.npz", "run.json"])
def test_a_result_that_lost_its_end_is_never_opened(commands, home, tmp_path, capsys, file):
    shutil.copytree(home / "ot", tmp_path, dirs_exist_ok=True)
    os.truncate(tmp_path / file, (tmp_path / file).stat().st_size - 3)
    with pytest.raises(dgrn.InputError, match=r"damaged|no readable run\.json"):
        dgrn.open_run(tmp_path)
    assert main([*commands["ot"], "-o", str(tmp_path)]) == 2
    assert "--overwrite" in capsys.readouterr().err
    check_rerun(commands, home, "ot", tmp_path, "--overwrite")


# On a small disk of its own. Someone else fills it, but for so many bytes, once the plan has been accepted.
FULL_DISK = """
import contextlib, io, json, shutil, sys
from pathlib import Path
from dgrn.cli import main
from tests.support.runs import when_logged

disk, copies, command = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]
command += ["-o", str(disk / "run")]

def attempt(actions):
    with contextlib.redirect_stderr(io.StringIO()) as log, contextlib.redirect_stdout(None), when_logged(actions):
        status = main(command)
    return status, log.getvalue().splitlines()[-1], (disk / "run/edges.tsv").exists()

def fill(left):
    (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - left))

fill(3 << 20)
outcomes = [attempt({})]
(disk / "filler").unlink()
moments = [("Dashboard", 0), ("sinkhorn: started", 3 << 20), ("sinkhorn: 2 of", 0), ("write: started", 1 << 16)]
for number, (moment, left) in enumerate([*moments, ("write: started", 740_000)]):
    outcomes.append(attempt({moment: lambda: fill(left)}))
    (disk / "filler").unlink()
    assert attempt({})[0] == 0
    shutil.move(disk / "run", copies / str(number))
print(json.dumps(outcomes))
"""


def test_a_full_disk_is_refused_or_reported_and_the_run_resumes(commands, home, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=16m tmpfs "$0" && exec "$@"', str(disk)]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("a small disk needs a mount namespace, which this user cannot make")
    command = [*mounted, sys.executable, "-c", FULL_DISK, str(disk), str(tmp_path), *commands["ot"]]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    refusal, *failures = json.loads(done.stdout)
    assert refusal[0] == 2
    assert "--no-store-cost" in refusal[1]
    for number, (status, message, has_edges) in enumerate(failures):
        assert (status, has_edges) == (1, False), (number, message)
        assert "No space left" in message
        assert "the same command resumes" in message
        assert_same_edges(dgrn.open_run(tmp_path / str(number)), dgrn.open_run(home / "ot"))
        assert_same_cost(tmp_path / str(number), home / "ot")
