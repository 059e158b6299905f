"""A signal stops a run wherever it lands."""

import subprocess
import sys

import pytest

PROGRAM = """
import ctypes, gc, signal, time
from dgrn.runtime.stopping import Stopped, stopping_cleanly

def signalled(*arguments):
    gc.callbacks.clear()
    signal.raise_signal(signal.SIGTERM)

try:
    with stopping_cleanly():
        try:
            exec({landing!r})
            time.sleep(60)
        finally:
            signal.raise_signal(signal.SIGINT)
            time.sleep(0.3)
            print("cleaned up")
except Stopped as stop:
    print(stop)
assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
"""


@pytest.mark.parametrize(
    "landing",
    [
        "signalled()",
        "gc.callbacks.append(signalled); gc.collect()",
        "type('Finalised', (), {'__del__': signalled})()",
        "ctypes.CFUNCTYPE(None)(signalled)()",
        "try: signalled()\nexcept BaseException: pass",
    ],
)
def test_the_first_signal_is_never_lost_and_the_second_spares_the_cleaning_up(landing):
    done = subprocess.run([sys.executable, "-c", PROGRAM.format(landing=landing)], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("cleaned up\nSIGTERM\n", "")
