"""The command line: arguments in, calls out. Nothing heavy is imported until a command runs."""

import argparse
import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from dgrn._version import __version__
from dgrn.cli import inference, inspect, outputs, predict, synthetic
from dgrn.cli.console import logging_to_stderr
from dgrn.errors import DgrnError, InputError
from dgrn.runtime import address_space
from dgrn.runtime.stopping import stopping_cleanly


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="dgrn", description="Infer gene regulatory networks at genome scale.")
    parser.add_argument("--version", action="version", version=f"dgrn {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (inspect, inference, predict, outputs, synthetic):
        module.add_commands(commands)
    return parser


def _run(keywords: dict[str, Any], *, own_process: bool) -> int:
    try:
        with logging_to_stderr():
            keywords.pop("command")(**keywords)
    except (DgrnError, OSError) as error:
        print(f"dgrn: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt as stop:
        with suppress(OSError):  # the terminal may be what has gone
            print("dgrn: stopped. The same command resumes the run.", file=sys.stderr, flush=True)
        status = 128 + getattr(stop, "number", signal.SIGINT)
        if own_process:
            os._exit(status)  # all is cancelled and saved, and Python would wait for the tasks in its threads
        return status
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status 2 is a refusal, and 1 a run that could not finish. Without ``argv``, the process is dgrn's own."""
    keywords = vars(build_parser().parse_args(argv))
    if argv is None:
        address_space.economise()
        # The libraries' objects live to the end, and the collector would walk them again and again: as they load,
        # and on the way out.
        gc.set_threshold(200_000, 20, 20)
        atexit.register(gc.freeze)
    with stopping_cleanly():
        return _run(keywords, own_process=argv is None)
