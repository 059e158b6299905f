"""dgrn inspect."""

from typing import Any

import dgrn
from dgrn.cli.flags import add_command
from dgrn.data.options.inspection import InspectOptions


def _inspect(**keywords: Any) -> None:
    print(dgrn.inspect(**keywords))


def add_commands(commands: Any) -> None:
    add_command(commands, "inspect", _inspect, "what dgrn understands of your files; runs nothing", InspectOptions)
