"""Hosts for tests: network namespaces that share this machine's files, and have no route out of their own network.

Each is held by a process, so that it goes with that process however the tests end.
"""

import shutil
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tests.support.runs import until

HUB = "10.77.0.1"


class Host:
    def __init__(self, name, address, holder):
        self.name, self.address, self.pid = name, address, holder.pid

    def command(self, *words):
        """The command that runs these words on the host."""
        return ["nsenter", f"--target={self.pid}", "--net", "--uts", "--mount", "--wd=.", *map(str, words)]

    def run(self, *words, **keywords):
        done = subprocess.run(self.command(*words), capture_output=True, text=True, **keywords)
        assert not done.returncode, (words, done.stdout, done.stderr)
        return done.stdout

    def shell(self, *lines):
        return self.run("sh", "-ec", "\n".join(lines))


def _end_guests(holder):
    """Kill whatever a failed test has left running on the host."""
    own = Path(f"/proc/{holder}/ns/net").readlink()
    assert own != Path("/proc/self/ns/net").readlink()
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if process.pid != holder and Path(f"/proc/{process.pid}/ns/net").readlink() == own:
                process.kill()


@contextmanager
def host(name, address, names):
    """A host with loopback alone. The file ``names`` is its /etc/hosts."""
    if missing := [tool for tool in ("unshare", "nsenter", "ip") if not shutil.which(tool)]:
        pytest.skip(f"there is no {missing[0]} to make hosts with")
    start = 'ip link set lo up; hostname "$0"; mount --bind "$1" /etc/hosts; echo ready; exec cat'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(["unshare", "--net", "--uts", "--mount", "sh", "-ec", start, name, names], **pipes) as holder:
        if (said := holder.stdout.readline().strip()) != "ready":
            pytest.skip(f"cannot make a network namespace here: {said}")
        try:
            yield Host(name, address, holder)
        finally:
            _end_guests(holder.pid)


class Network:
    """A hub, and hosts that each have one link to it. They reach each other only while the hub forwards."""

    def __init__(self, hub, hosts):
        self.hub, self.hosts = hub, hosts

    def forward(self, on):
        self.hub.shell(f"echo {int(on)} > /proc/sys/net/ipv4/ip_forward")

    def cutting(self, cut):
        """The command after which nothing from this host arrives. As with a pulled cable, the hub gets no error."""
        return cut.command("ip", "route", "replace", "blackhole", "10.77.0.0/16")

    def mend(self):
        for each in self.hosts:
            each.run("ip", "route", "replace", "10.77.0.0/16", "via", each.address[:-1] + "1")


@contextmanager
def network(folder, count=3):
    addresses = {"hub": HUB} | {f"host{k}": f"10.77.{k}.2" for k in range(1, count + 1)}
    lines = [f"{address} {name}\n" for name, address in ({"localhost": "127.0.0.1"} | addresses).items()]
    (names := folder / "hosts").write_text("".join(lines))
    with ExitStack() as stack:
        hub, *hosts = (stack.enter_context(host(name, address, names)) for name, address in addresses.items())
        hub.run("ip", "address", "add", f"{HUB}/32", "dev", "lo")
        for each in hosts:
            link = ["ip", "link", "add", each.name, "type", "veth", "peer", "name", "eth0", "netns", each.pid]
            if (refused := subprocess.run(hub.command(*link), capture_output=True, text=True)).returncode:
                pytest.skip(f"cannot link network namespaces here: {refused.stderr.strip()}")
            hub.shell(f"ip address add {each.address[:-1]}1/24 dev {each.name}", f"ip link set {each.name} up")
            hub.run("ip", "route", "add", each.address, "dev", each.name, "src", HUB)
            each.shell(f"ip address add {each.address}/24 dev eth0", "ip link set eth0 up")
            until(lambda each=each: "state UP" in each.run("ip", "link", "show", "eth0"))
        made = Network(hub, hosts)
        made.mend()
        made.forward(True)
        yield made
