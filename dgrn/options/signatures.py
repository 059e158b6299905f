"""Functions whose keywords are a record's fields, as editors, type checkers and ``help`` see them."""

import inspect
import textwrap
from collections.abc import Callable
from dataclasses import MISSING
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from dgrn.options.records import Option

Keywords = ParamSpec("Keywords")
Record = TypeVar("Record")
Result = TypeVar("Result")


def explained(declared: Option) -> str:
    """The help, with the default where that is a value to show."""
    default, needs = declared.default, "".join(f"{value}: " for value in declared.only.values())
    if default is MISSING or default is None or default is False or default == ():
        return needs + declared.help
    shown = "yes" if default is True else f"{default:,}" if isinstance(default, int) else default
    return f"{needs}{declared.help} (default: {shown})"


def shows(record: Callable[Keywords, Any]) -> Callable[[Callable[..., Result]], Callable[Keywords, Result]]:
    """Give a function that takes any keywords the record's signature, and explain each in its docstring."""

    def describe(function: Any) -> Any:
        returns = function.__annotations__.get("return", inspect.Signature.empty)
        function.__signature__ = signature = inspect.signature(record).replace(return_annotation=returns)
        declared = record.declared()  # type: ignore[attr-defined]
        lines = [
            f"{name}\n" + textwrap.indent(textwrap.fill(explained(declared[name]), 100), "    ")
            for name in signature.parameters
        ]
        function.__doc__ = "\n".join([inspect.cleandoc(function.__doc__ or ""), "", "Parameters", "-" * 10, *lines])
        return function

    return describe


def takes(record: Callable[Keywords, Record]) -> Callable[[Callable[[Record], Result]], Callable[Keywords, Result]]:
    """Turn a function of one record into a function of that record's fields."""

    def spread(function: Callable[[Record], Result]) -> Callable[Keywords, Result]:
        @wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Result:
            return function(record.of(keywords, *arguments))  # type: ignore[attr-defined]

        return shows(record)(call)

    return spread
