"""Finds the functions that make up a kernel."""

import hashlib
import inspect
from collections.abc import Callable, Container
from typing import Any

Function = Callable[..., Any]


def callees(function: Function) -> dict[str, Function]:
    """The plain Python functions that this one names."""
    scope = function.__globals__
    return {name: scope[name] for name in function.__code__.co_names if inspect.isfunction(scope.get(name))}


def fields(kind: Any) -> tuple[str, ...]:
    """The fields of a named tuple's class; none for anything else."""
    return getattr(kind, "_fields", ()) if inspect.isclass(kind) else ()


def flatten(arguments: list[Any]) -> list[Any]:
    """A launch's arguments, with each named tuple's fields in its place."""
    return [part for each in arguments for part in (each if isinstance(each, tuple) else [each])]


def reachable(function: Function, primitives: Container[Function]) -> list[Function]:
    """The function and all that it calls, short of the primitives."""
    found = [function]
    for caller in found:
        found += [f for f in dict.fromkeys(callees(caller).values()) if f not in found and f not in primitives]
    return found


def digest(functions: list[Function]) -> str:
    """Changes whenever a file that holds one of the functions does, or a number that they read."""
    summary = hashlib.sha256()
    for name in sorted({inspect.getfile(function) for function in functions}):
        with open(name, "rb") as file:  # noqa: PTH123
            summary.update(file.read())
    for function in functions:
        read = [function.__globals__.get(name) for name in function.__code__.co_names]
        summary.update(repr([value for value in read if isinstance(value, int | float)]).encode())
        summary.update(repr([fields(kind) for kind in (*read, *function.__annotations__.values())]).encode())
    return summary.hexdigest()[:12]
