"""The command line: arguments in, calls out. Nothing heavy is imported until a command runs."""

import argparse
import sys
from collections.abc import Sequence

from dgrn._version import __version__
from dgrn.cli import inference, results, synthetic
from dgrn.cli.console import logging_to_stderr
from dgrn.errors import DgrnError, InputError


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="dgrn", description="Infer gene regulatory networks at genome scale.")
    parser.add_argument("--version", action="version", version=f"dgrn {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (inference, results, synthetic):
        module.add_commands(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status 2 is a refusal, and 1 a run that could not finish."""
    keywords = vars(build_parser().parse_args(argv))
    try:
        with logging_to_stderr():
            keywords.pop("command")(**keywords)
    except (DgrnError, OSError) as error:
        print(f"dgrn: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("dgrn: stopped. The same command resumes the run.", file=sys.stderr)
        return 130
    return 0
