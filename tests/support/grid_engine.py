"""A real Grid Engine that tests start and stop. Debian: gridengine-master gridengine-exec gridengine-client.

Its daemons listen on every network that they see, so it runs on a host that has only loopback.
"""

import os
import re
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.support.hosts import host
from tests.support.runs import running, until

PROGRAMS, SHARED = Path("/usr/lib/gridengine"), Path("/usr/share/gridengine")
PARALLEL = """pe_name smp
slots 99
user_lists NONE
xuser_lists NONE
start_proc_args NONE
stop_proc_args NONE
allocation_rule $pe_slots
control_slaves FALSE
job_is_first_task TRUE
urgency_slots min
accounting_summary FALSE
qsort_args NONE
"""


def _with(text, **values):
    """A Grid Engine table with these lines changed."""
    for name, value in values.items():
        text = re.sub(rf"(?m)^{name} .*$", f"{name} {value}", text)
    return text


def load(node, flag, text):
    """Give qconf a table."""
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(text)
        file.flush()
        node.run("qconf", flag, file.name)


def _install(node, root):
    common = root / "default" / "common"
    for folder in (common, root / "spool", root / "qmaster" / "job_scripts", root / "execd"):
        folder.mkdir(parents=True)
    for name in ("bin", "lib", "util", "utilbin"):
        (root / name).symlink_to(Path("/var/lib/gridengine") / name)
    places = {"admin_user": "none", "spooling_params": root / "spool", "qmaster_spool_dir": root / "qmaster"}
    (common / "bootstrap").write_text(_with((SHARED / "default-bootstrap").read_text(), **places))
    (common / "act_qmaster").write_text(f"{node.name}\n")
    settings = {"execd_spool_dir": root / "execd", "min_uid": 0, "min_gid": 0, "load_report_time": "00:00:02"}
    settings |= {"mailer": "/bin/true", "login_shells": "none"}
    (root / "configuration").write_text(_with((SHARED / "default-configuration").read_text(), **settings))
    node.run(PROGRAMS / "spoolinit", "berkeleydb", "libspoolb", root / "spool", "init")
    resources = SHARED / "util" / "resources"
    defaults = {"configuration": root / "configuration", "complexes": resources / "centry", "managers": "root"}
    for kind, source in (defaults | {"usersets": resources / "usersets"}).items():
        node.run(PROGRAMS / "spooldefaults", kind, source)


@contextmanager
def grid_engine():
    """Gives its one host, which has eight slots and, as a consumable of each slot, four GPUs."""
    if missing := [name for name in ("sge_qmaster", "sge_execd", "qsub") if not (PROGRAMS / name).exists()]:
        pytest.skip(f"Grid Engine is not installed: no {missing[0]}")
    if os.geteuid():
        pytest.skip("sge_execd starts jobs only as root")
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sge")))
        (root / "hosts").write_text("127.0.0.1 grid localhost\n")
        node = stack.enter_context(host("grid", "127.0.0.1", root / "hosts"))
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        for name, value in {"ROOT": root, "CELL": "default", "QMASTER_PORT": 6444, "EXECD_PORT": 6445}.items():
            patch.setenv(f"SGE_{name}", str(value))
        _install(node, root)
        foreground = {"env": os.environ | {"SGE_ND": "1"}}
        stack.enter_context(running(node.command("sge_qmaster"), root / "qmaster.log", **foreground))
        until(lambda: not subprocess.run(node.command("qconf", "-as", node.name), capture_output=True).returncode)
        prompt = {"schedule_interval": "0:0:1", "job_load_adjustments": "NONE"}
        load(node, "-Msconf", _with(node.run("qconf", "-ssconf"), **prompt))
        load(node, "-Mc", node.run("qconf", "-sc") + "gpu gpu INT <= YES YES 0 0\n")
        load(node, "-Ap", PARALLEL)
        queue = {"qname": "all.q", "hostlist": node.name, "slots": 8, "pe_list": "smp", "load_thresholds": "NONE"}
        load(node, "-Aq", _with(node.run("qconf", "-sq"), complex_values="gpu=4", **queue))
        stack.enter_context(running(node.command("sge_execd"), root / "execd.log", **foreground))
        until(lambda: re.search(r"all\.q@grid +BIP +0/0/8 +[\d.]+ +\S+ *\n", node.run("qstat", "-f")))
        try:
            yield node
        finally:
            subprocess.run(node.command("qdel", "-u", "root"), capture_output=True)
            until(lambda: not node.run("qstat"))
