"""Checks of the methods' parameters, made before any file is read or worker started."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

from dgrn.errors import InputError

LARGEST_COUNT = 2**31 - 64


def whole(name: str, value: Any, least: int, most: int = LARGEST_COUNT) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def number(name: str, value: Any, least: float, most: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most or math.isinf(value):
        bounds = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise InputError(f"{name} must be a number {bounds}, not {value!r}.")
    return float(value)


def one_of(name: str, value: Any, choices: Sequence[str]) -> str:
    if value not in choices:
        raise InputError(f"{name} must be {', '.join(choices[:-1])} or {choices[-1]}, not {value!r}.")
    return value


def edge_limit(top: Any) -> int | None:
    """None stands for all edges."""
    return None if top is None or top == "all" else whole('top (or "all")', top, 1)
