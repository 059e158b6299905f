"""What dgrn takes from other libraries: only declared ones, none changed by an import, and one private name of Dask."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

from distributed.comm import inproc

ROOT = Path(__file__).resolve().parents[2]
NOT_INSTALLED = {"cupy": "cupy-cuda13x", "cupyx": "cupy-cuda13x", "pynvml": "nvidia-ml-py"}  # without a GPU's extra
IMPORT_ALL = """
import importlib, pkgutil, signal, sys
import dgrn, tornado.iostream

def state():
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    return handlers, dict(vars(tornado.iostream.SSLIOStream)), sys.unraisablehook, sys.excepthook

before = state()
for module in pkgutil.walk_packages(dgrn.__path__, "dgrn."):
    if module.name not in ("dgrn.__main__", "dgrn.device.gpu", "dgrn.device.records"):
        importlib.import_module(module.name)
assert state() == before
"""


def imported():
    for path in (ROOT / "dgrn").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                yield from (name.partition(".")[0] for name in names)


def plain(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def test_every_imported_library_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = set(map(plain, project["dependencies"] + project["optional-dependencies"]["cuda13"]))
    homes = metadata.packages_distributions() | {name: [home] for name, home in NOT_INSTALLED.items()}
    modules = set(imported())
    assert "unittest" not in modules
    libraries = modules - sys.stdlib_module_names - {"dgrn"}
    assert not {name for name in libraries if not declared & set(map(plain, homes.get(name, [name])))}


def test_importing_dgrn_changes_no_handler_and_no_stream():
    subprocess.run([sys.executable, "-c", IMPORT_ALL], check=True)


def test_dask_still_takes_the_label_of_its_queues_from_where_dgrn_puts_it():
    manager = inproc.Manager()
    assert manager._ip is None
    manager._ip = "127.0.0.1"
    assert manager.new_address().startswith("127.0.0.1/")
