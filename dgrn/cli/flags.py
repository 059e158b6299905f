"""Commands and their flags, made from the records of options."""

import argparse
from collections.abc import Callable, Collection
from dataclasses import MISSING
from typing import Any

from dgrn.options import Option, Options, Switch
from dgrn.options.records import flag_of
from dgrn.options.signatures import explained


def add_command(
    commands: Any,
    name: str,
    function: Callable[..., None],
    summary: str,
    record: type[Options],
    required: Collection[str] = (),
) -> argparse.ArgumentParser:
    """A command that calls ``function`` with the flags that were given, as keywords.

    ``required`` names options that Python can do without and the command cannot.
    """
    quiet: dict[str, Any] = {"argument_default": argparse.SUPPRESS}
    parser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False, **quiet)
    parser.set_defaults(command=function)
    options = record.declared().values()
    # A record's own options follow those of the records that it builds on, and the help should start with them.
    titles = dict.fromkeys(each.group for each in reversed(options) if each.group)
    groups = {title: parser.add_argument_group(title, **quiet) for title in titles}
    for declared in options:
        _add(groups.get(declared.group or "", parser), parser, declared, declared.name in required)
    return parser


def _add(group: Any, parser: argparse.ArgumentParser, declared: Option, required: bool) -> None:
    if (keywords := declared.kind.flag()) is None:
        return
    keywords["help"], required = explained(declared).replace("%", "%%"), required or declared.default is MISSING
    if declared.argument:
        keywords.setdefault("nargs", None if required else "?")
        parser.add_argument(declared.name, **keywords)
    elif isinstance(declared.kind, Switch) and declared.kind.opposite:
        add = group.add_mutually_exclusive_group().add_argument
        add(declared.flag, **keywords)
        add(flag_of(declared.kind.opposite), dest=declared.name, action="store_false", help=declared.kind.opposite_help)
    elif isinstance(declared.kind, Switch) and declared.default is not False:
        group.add_argument(declared.flag, **keywords | {"action": argparse.BooleanOptionalAction})
    else:
        group.add_argument(*filter(None, [declared.short]), declared.flag, required=required, **keywords)


def with_cluster(keywords: dict[str, Any]) -> dict[str, Any]:
    """Unless told of another, the command line starts a Dask cluster on this machine."""
    return keywords if "scheduler" in keywords else {"cluster": "local"} | keywords
