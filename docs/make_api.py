"""Writes api.md from the public functions' signatures and docstrings: python docs/make_api.py"""

import inspect
import re
from pathlib import Path
from typing import Any

import dgrn
from dgrn.methods.ode.result import OdeNetwork

PAGE = Path(__file__).with_name("api.md")
FIRST = ("double_ot", "ode_search", "run_pipeline")
OF_A_RESULT = ("activity", "drivers", "genes", "hubs", "models", "pairs", "predict", "regulators", "scores")
OF_A_RESULT += ("searched", "subnetwork", "summary", "targets", "to_networkx")
HEAD = """# Python API

Made from the docstrings by `python docs/make_api.py`. A keyword is named as its flag is, with `_` for `-`.
Refusals raise `dgrn.InputError`, and a run that cannot finish raises `dgrn.RunError`; both are `dgrn.DgrnError`.
"""


def documented(function: Any) -> tuple[str, dict[str, str]]:
    """A docstring's text, and what its "Parameters" section says of each name."""
    text, _, section = (inspect.getdoc(function) or "").partition("Parameters\n----------\n")
    entries = re.findall(r"^(\S[^\n:]*)(?::.*)?\n((?:    .*\n?)+)", section, re.MULTILINE)
    return text.strip(), {
        name.strip(" *"): " ".join(said.split()) for names, said in entries for name in names.split(",")
    }


def parameters(function: Any) -> list[inspect.Parameter]:
    return [each for name, each in inspect.signature(function).parameters.items() if name != "self"]


def public() -> dict[str, Any]:
    """Every public function, and the methods and properties of a result."""
    names = sorted(dgrn.__all__, key=lambda name: name not in FIRST)
    found = {f"dgrn.{name}": each for name in names if inspect.isfunction(each := getattr(dgrn, name))}
    members = inspect.getmembers(dgrn.Network, lambda each: inspect.isfunction(each) or isinstance(each, property))
    found |= {f"Network.{name}": each for name, each in members if name in OF_A_RESULT}
    return found | {"Network.predict": OdeNetwork.predict.fget(None)}  # which only that result can do


def section(name: str, function: Any, seen: dict[tuple[str, str], str]) -> str:
    """A parameter that an earlier function has too is explained once."""
    text, explained = documented(function)
    text = text.replace("``", "`")
    if isinstance(function, property):
        return f"## {name}\n\n{text}\n"
    rows, repeated = [], {}
    for each in parameters(function):
        said = explained.get(each.name, "")
        if each.kind is each.KEYWORD_ONLY and (first := seen.setdefault((each.name, said), name)) != name:
            repeated.setdefault(first, []).append(f"`{each.name}`")
        else:
            default = "" if each.default is each.empty else f"`{each.default!r}`"
            said = re.sub(r" \(default: [^)]*\)$", "", said).replace("``", "`").replace("|", "\\|")
            rows.append(f"| `{each.name}` | {default} | {said} |\n")
    places = ", ".join(each.name if each.kind is not each.KEYWORD_ONLY else "..." for each in parameters(function))
    table = "\n| Parameter | Default | Meaning |\n|---|---|---|\n" * bool(rows) + "".join(rows)
    shared = "".join(f"\nAs for `{first}`: {', '.join(names)}.\n" for first, names in repeated.items())
    places = re.sub("[.]{3}.*", "...", places)
    return f"## {name}\n\n`{name}({places})`\n\n{text}\n{table}{shared}"


def page() -> str:
    seen: dict[tuple[str, str], str] = {}
    return "\n".join([HEAD, *(section(name, function, seen) for name, function in public().items())])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
