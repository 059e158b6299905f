"""Damaged and oversized files get status 2 and a cause, in a process whose memory is capped."""

import json
import subprocess
import sys

import pytest

from tests.support.damaged import CAUSES, write_files

# One process reads them all, since most of its time is imports. A crash ends it, and fails every case.
READER = """
import contextlib, io, json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
from dgrn.cli import main
results = {}
for name, arguments in json.loads(sys.argv[1]).items():
    with contextlib.redirect_stderr(io.StringIO()) as said, contextlib.redirect_stdout(io.StringIO()):
        results[name] = main(arguments), said.getvalue()
print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    write_files(folder := tmp_path_factory.mktemp("damaged"))
    commands = {name: ["inspect", str(folder / name)] for name in CAUSES}
    done = subprocess.run([sys.executable, "-c", READER, json.dumps(commands)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", CAUSES)
def test_refused_with_the_cause(results, name):
    status, message = results[name]
    assert status == 2
    assert CAUSES[name] in message
