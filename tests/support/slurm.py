"""A real Slurm that tests start and stop. Debian: slurmctld slurmd slurm-client munge."""

import os
import shutil
import socket
import stat
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.support.runs import listening, running, until

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}({address})
SlurmctldPort={port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
MessageTimeout=30
KillWait=5
GresTypes=gpu
PartitionName=debug Nodes=ALL Default=YES State=UP
PartitionName=closed Nodes=ALL State=DOWN
"""
NODE = "NodeName={} NodeHostname={} NodeAddr={} Port={} CPUs=4 RealMemory=8000 Gres=gpu:4\n"


def ask(*command):
    return subprocess.run([*map(str, command)], capture_output=True, text=True).stdout.split()


def queue(*filters):
    return ask("squeue", "-h", "-o", "%i", *filters)


def _free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def _loopback_name():
    name = socket.gethostname().partition(".")[0]
    lines = map(str.split, Path("/etc/hosts").read_text().splitlines())
    if not any(words[:1] == ["127.0.0.1"] and name in words for words in lines):
        pytest.skip(f"Slurm would listen outside loopback: /etc/hosts does not give {name} as 127.0.0.1")
    try:
        socket.getaddrinfo("127.0.0.1", None, socket.AF_INET, flags=socket.AI_ADDRCONFIG)
    except OSError:
        pytest.skip("Slurm cannot resolve addresses on a machine that has none but 127.0.0.1")
    return name


def _configure(folder, places):
    """``places`` are (host name, address): the controller's, and then each node's."""
    (name, address), *nodes = places
    port, *ports = _free_ports(len(places))
    lines = [NODE.format(f"n{k}", *place, ports[k]) for k, place in enumerate(nodes)]
    settings = CONFIGURATION.format(host=name, address=address, port=port, folder=folder)
    (folder / "slurm.conf").write_text("".join(lines) + settings)
    for card in range(4):  # Slurm hands out device files, whatever is behind them
        os.mknod(folder / f"card{card}", stat.S_IFCHR | 0o666, os.stat(os.devnull).st_rdev)  # noqa: PTH116
    (folder / "gres.conf").write_text(f"Name=gpu File={folder}/card[0-3]\n")


@contextmanager
def slurm_site(network=None):
    """Nodes of four cores and four stand-ins for GPUs: two on loopback, or else the network's hosts."""
    if missing := [name for name in ("munged", "mungekey", "slurmctld", "slurmd", "sbatch") if not shutil.which(name)]:
        pytest.skip(f"Slurm is not installed: no {missing[0]}")
    if os.geteuid():
        pytest.skip("slurmd starts jobs only as root")
    hosts = [network.hub, *network.hosts] if network else []
    places = [(each.name, each.address) for each in hosts] or [(_loopback_name(), "127.0.0.1")] * 3
    on = [each.command() for each in hosts] or [[]] * 3
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        folder.chmod(0o755)
        try:
            _configure(folder, places)
        except PermissionError:
            pytest.skip("device files cannot be made here")
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        for name in [name for name in os.environ if name.startswith(("SLURM", "SBATCH", "CUDA_VISIBLE"))]:
            patch.delenv(name)
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        subprocess.run(["mungekey", "-c", "-k", folder / "munge.key"], check=True)
        files = {"socket": "sock", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        munge = ["munged", "-F", *(f"--{flag}={folder}/munge.{end}" for flag, end in files.items())]
        stack.enter_context(running(munge, folder / "munged.log"))
        until((folder / "munge.sock").exists)
        commands = ["slurmctld -D -c", *(f"slurmd -D -N n{k}" for k in range(len(places) - 1))]
        daemons = [
            stack.enter_context(running([*on[k], *command.split()], folder / f"{k}.log"))
            for k, command in enumerate(commands)
        ]
        until(lambda: ask(*on[0], "sinfo", "-h", "-N", "-p", "debug", "-o", "%t") == ["idle"] * (len(places) - 1))
        if not network:
            assert {address.ip for daemon in daemons for address in listening(daemon.process.pid)} == {"127.0.0.1"}
        try:
            yield
        finally:
            ask(*on[0], "scancel", "--signal=KILL", "--full", "--user=root")
