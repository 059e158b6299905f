"""A command for each method."""

from functools import partial
from typing import Any

from dgrn.cli.flags import add_command, with_cluster
from dgrn.methods.registry import METHODS, Method


def _infer(method: Method, **keywords: Any) -> None:
    network = method.run(**with_cluster(keywords))
    first, *rest = network.closing_lines()
    saved = "out" in keywords and network.info["status"] == "complete"
    print(first + (f", in {keywords['out']}" if saved else ""), *rest, sep="\n")


def add_commands(commands: Any) -> None:
    for method in METHODS.values():
        add_command(commands, method.command, partial(_infer, method), method.summary, method.options, method.required)
