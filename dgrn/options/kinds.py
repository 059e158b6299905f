"""The kinds of value that an option can take: how each is checked, typed on a command line, and written in a file."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

LARGEST_COUNT = 2**31 - 64  # kernels count in 32 bits


class Unfit(Exception):
    """The value is not of the kind. The message says what it should be."""


class Kind:
    def check(self, value: Any) -> Any:
        """The value in its one normal form. Checking that again changes nothing."""
        return value

    def flag(self) -> dict[str, Any] | None:
        """Keywords of argparse's ``add_argument``; None if the option has no flag."""
        return None

    def written(self, value: Any, folder: Path) -> Any:
        """The value that a TOML file in this folder means."""
        return value

    def paths(self, value: Any) -> list[Path]:
        """The files and folders that the value makes a run read."""
        return []


def count(text: str) -> int | str:
    """A whole number, also as 10,000 or 1e7; or "all"."""
    try:
        return text if text == "all" else int(text.replace(",", ""))
    except ValueError:
        if not float(text).is_integer():
            raise
        return int(float(text))


@dataclass(frozen=True)
class Whole(Kind):
    least: int
    most: int = LARGEST_COUNT
    metavar: str = "N"
    or_all: bool = False  # "all" is taken too
    everything: int | None = None  # and becomes this

    def check(self, value: Any) -> int | None:
        if self.or_all and isinstance(value, str) and value == "all":
            return self.everything
        if isinstance(value, bool) or not isinstance(value, Integral) or not self.least <= int(value) <= self.most:
            raise Unfit(f"a whole number from {self.least} to {self.most:,}" + ', or "all"' * self.or_all)
        return int(value)

    def flag(self) -> dict[str, Any]:
        return {"type": count, "metavar": self.metavar + "|all" * self.or_all}


@dataclass(frozen=True)
class Number(Kind):
    least: float = -math.inf
    most: float = math.inf
    metavar: str = "X"
    above: bool = False  # the least value itself is not allowed

    def check(self, value: Any) -> float:
        number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
        if math.isfinite(number) and self.least <= number <= self.most and not (self.above and number == self.least):
            return number
        if self.most < math.inf:
            raise Unfit(f"a number {'above' if self.above else 'from'} {self.least:g} to {self.most:g}")
        bound = f" {'above' if self.above else 'of at least'} {self.least:g}"
        raise Unfit("a number" + bound * (self.least > -math.inf))

    def flag(self) -> dict[str, Any]:
        return {"type": float, "metavar": self.metavar}


@dataclass(frozen=True)
class Switch(Kind):
    opposite: str = ""  # the name that turns it off, if that is not "no-" and its own
    opposite_help: str = ""

    def check(self, value: Any) -> bool:
        if getattr(value, "ndim", 0) or value not in (True, False):
            raise Unfit("true or false")
        return bool(value)

    def flag(self) -> dict[str, Any]:
        return {"action": "store_true"}


class Choice(Kind):
    def __init__(self, *choices: str, switched: tuple[str, str] | None = None, metavar: str | None = None) -> None:
        """``switched`` is the choices that False and True stand for."""
        self.choices, self.switched, self.metavar = choices, switched, metavar

    def check(self, value: Any) -> str:
        if self.switched and isinstance(value, bool):
            return self.switched[value]
        if not isinstance(value, str) or value not in self.choices:
            *first, last = (choice if choice.isalnum() else repr(choice) for choice in self.choices)
            raise Unfit(f"{', '.join(first)} or {last}")
        return value

    def flag(self) -> dict[str, Any]:
        return {"choices": self.choices, "metavar": self.metavar}


@dataclass(frozen=True)
class Text(Kind):
    metavar: str
    or_number: bool = False

    def check(self, value: Any) -> Any:
        if not (isinstance(value, str) or (self.or_number and isinstance(value, Real) and not isinstance(value, bool))):
            raise Unfit("text in quotes")
        return value

    def flag(self) -> dict[str, Any]:
        return {"metavar": self.metavar}


@dataclass(frozen=True)
class Texts(Kind):
    """One or more, as a tuple. A mapping stands for its KEY=VALUE pairs."""

    metavar: str | tuple[str, ...]  # a tuple fixes how many

    def check(self, value: Any) -> tuple[str, ...]:
        if isinstance(value, Mapping):
            value = [f"{key}={each}" for key, each in value.items()]
        parts = tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
        if not all(isinstance(part, str | Real) and not isinstance(part, bool) for part in parts):
            raise Unfit("text in quotes, or a list of such")
        texts = tuple(str(part).removesuffix(".0") if isinstance(part, float) else str(part) for part in parts)
        if isinstance(self.metavar, tuple) and not len(set(texts)) == len(texts) == len(self.metavar):
            raise Unfit(f"{len(self.metavar)} different names, {' and '.join(self.metavar)}")
        return texts

    def flag(self) -> dict[str, Any]:
        if isinstance(self.metavar, tuple):
            return {"metavar": self.metavar, "nargs": len(self.metavar)}
        return {"metavar": self.metavar, "nargs": "+", "action": "extend"}


@dataclass(frozen=True)
class Source(Kind):
    """A path, or in Python what might be read from one. Its reader checks it."""

    metavar: str = "FILE"
    many: bool = False  # or a list of them
    read: bool = True  # False for a place to write to

    def check(self, value: Any) -> Any:
        if isinstance(value, Real) or not (self.read or isinstance(value, str | os.PathLike)):
            raise Unfit("a path, as text in quotes")
        return value

    def flag(self) -> dict[str, Any]:
        return {"metavar": self.metavar} | ({"nargs": "+"} if self.many else {})

    def written(self, value: Any, folder: Path) -> Any:
        if isinstance(value, list):
            return [self.written(each, folder) for each in value]
        if not isinstance(value, str):
            raise Unfit("a path, as text in quotes")
        return folder / Path(value).expanduser()

    def paths(self, value: Any) -> list[Path]:
        parts = value if isinstance(value, list | tuple) else [value]
        return [Path(part).expanduser() for part in parts if self.read and isinstance(part, str | os.PathLike)]


class Names(Source):
    """A file of names, or the names themselves as a list."""

    def written(self, value: Any, folder: Path) -> Any:
        return list(Texts("").check(value)) if isinstance(value, list) else super().written(value, folder)

    def paths(self, value: Any) -> list[Path]:
        return [] if isinstance(value, list | tuple) else super().paths(value)


class Object(Kind):
    """Anything, in Python only."""
