"""What the commands' parsers share."""

import argparse
from collections.abc import Callable
from typing import Any


def add_command(commands: Any, name: str, function: Callable[..., None], summary: str) -> argparse.ArgumentParser:
    """A command that calls ``function`` with the flags that were given, so each default stands once, in Python."""
    parser = commands.add_parser(
        name, help=summary, description=summary, argument_default=argparse.SUPPRESS, allow_abbrev=False
    )
    parser.set_defaults(command=function)
    return parser


def count(text: str) -> int:
    """A whole number, also as 10,000 or 1e7."""
    try:
        return int(text.replace(",", ""))
    except ValueError:
        if not float(text).is_integer():
            raise
        return int(float(text))


def count_or_all(text: str) -> int | str:
    return text if text == "all" else count(text)
