"""What a job script runs on its node: finds the way to the scheduler, takes the job's GPUs, and becomes Dask's worker.

``python -m dgrn.runtime.node MODULE ADDRESS [--gpus N] ...``: other arguments go to the worker command in MODULE. The
last line of a failure names its cause, since the run quotes that line.
"""

import argparse
import runpy
import socket
import sys
import time
import traceback
from contextlib import ExitStack
from urllib.parse import urlsplit

from dgrn.errors import RunError
from dgrn.runtime import address_space, cards, tls

PATIENCE = 60  # seconds for reaching the scheduler
OWN_NETWORK = ("--host", "--interface", "--listen-address")  # flags that say where a worker listens


def own_address(scheduler: str) -> str:
    """This node's address on the network that leads to the scheduler."""
    place, deadline = urlsplit(scheduler), time.monotonic() + PATIENCE
    while True:
        try:
            with socket.create_connection((place.hostname, place.port or 0), timeout=PATIENCE / 6) as connection:
                return connection.getsockname()[0]
        except OSError as error:
            if time.monotonic() > deadline:
                raise RunError(
                    f"{socket.gethostname()} cannot reach the scheduler at {scheduler} ({error}). Unless the run has "
                    "ended, set interface or host in the cluster file to a network that the nodes share."
                ) from None
            time.sleep(1)


def _first_cause(error: BaseException) -> BaseException:
    while error.__cause__ is not None:
        error = error.__cause__
    return error


def main() -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("module")
    parser.add_argument("scheduler")
    parser.add_argument("--gpus", type=int, default=0)
    given, others = parser.parse_known_args()
    address_space.economise()
    try:
        with ExitStack() as claims:
            address = own_address(given.scheduler)
            if not any(word.partition("=")[0] in OWN_NETWORK for word in others):
                others += ["--host", address]  # without one, a worker listens on every network that the node has
            if given.gpus:
                cards.take(given.gpus, claims)
            if given.scheduler.startswith("tls"):
                tls.isolate_errors()
            sys.argv[1:] = [given.scheduler, *others]
            runpy.run_module(given.module, run_name="__main__", alter_sys=True)
    except Exception as error:
        if not isinstance(error, RunError):
            traceback.print_exc()
        sys.exit("The worker stopped: " + " ".join(str(_first_cause(error)).split()))


if __name__ == "__main__":
    main()
