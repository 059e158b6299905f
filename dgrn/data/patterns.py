"""--name-pattern: the user says which part of a sample's name is what."""

import re
from collections.abc import Sequence

import pandas as pd

from dgrn.data.name_parts import split_parts
from dgrn.data.names import few
from dgrn.data.times import CLOCK, LETTER, MARK, UNIT, UNIT_BEFORE
from dgrn.errors import InputError

_PIECE = re.compile(r"\{(\w+)\}|.", re.DOTALL)
_MOST_PIECES = 8  # each one multiplies the ways in which a name may fail to match


def _time(dotted: bool) -> str:
    """A time. It takes decimals after _ only if it must, and so also after a point if the pattern may have one."""
    decimals = r"(?:[.,_p]\d+)??" if dotted else r"(?:[.,p]\d+|(?:_\d+)??)"
    return (
        rf"(?i:(?:(?<![a-z])(?:{UNIT_BEFORE}|{MARK}|{LETTER}))?(?:(?<![a-z0-9])-)?(?<!\d)(?:{CLOCK}|\d+{decimals})(?!\d)"
        rf"(?:[ _.]?(?:{UNIT})(?![a-z]))?)"
    )


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """{column} is a column's value, * is any text, and what stands in [ ] may be absent."""
    if pattern.count("{") + pattern.count("*") > _MOST_PIECES:
        raise InputError(f"--name-pattern may have at most {_MOST_PIECES} parts.")
    parts = []
    for piece in _PIECE.finditer(pattern):
        if piece[1]:
            value = _time(pattern.startswith("[.", piece.end())) if piece[1] == "time" else ".+?"
            parts.append(f"(?P<{piece[1]}>{value})")
        else:
            parts.append({"*": "(.*?)", "[": "(?:", "]": ")?"}.get(piece[0], re.escape(piece[0])))
    try:
        compiled = re.compile("".join(parts))
    except re.error:
        compiled = None
    if compiled is None or not compiled.groupindex:
        raise InputError(
            f"--name-pattern {pattern!r} must name each column once, in braces, as in "
            "'{condition}_{time}_{replicate}'. * is any text, and what stands in [ ] may be absent."
        )
    return compiled


def columns_from(names: Sequence[str], pattern: str, label: str) -> pd.DataFrame:
    """A row for each name. Beside a time, what the stars stand for is sorted as in any other name."""
    compiled = compile_pattern(pattern)
    found = [compiled.fullmatch(name) for name in names]
    if wrong := [name for name, match in zip(names, found, strict=True) if match is None]:
        raise InputError(
            f"These samples of {label} do not fit --name-pattern {pattern!r}: {few(wrong)}. Change the pattern, or "
            "leave them out with --ignore-columns."
        )
    matches = [match for match in found if match]
    table = pd.DataFrame([match.groupdict("") for match in matches], dtype=object)
    if "time" not in table:
        return table
    table["time"] = [re.sub(r"(?<=\d)[_p](?=\d)", ".", time) for time in table["time"]]
    stars = [at for at in range(1, compiled.groups + 1) if at not in compiled.groupindex.values()]
    sides = (
        [at for at in stars if at < compiled.groupindex["time"]],
        [at for at in stars if at > compiled.groupindex["time"]],
    )
    around = [("_".join(m[at] or "" for at in sides[0]), "_".join(m[at] or "" for at in sides[1])) for m in matches]
    parts = split_parts(around, list(table["time"]))
    for role, values in zip(("condition", "subject", "replicate"), parts, strict=True):
        if role not in table and (any(values) or role == "replicate"):
            table[role] = values
    return table


def suggest(names: Sequence[str], spans: Sequence[tuple[int, int]], free: str = "*") -> str | None:
    """A pattern that finds the time of each name at its span; None if this simple kind has none."""
    sides = []
    for texts in zip(*((name[:a], name[b:]) for name, (a, b) in zip(names, spans, strict=True)), strict=True):
        present = [re.split(r"([ _.-])", text) for text in texts if text]
        shortest = min(present, key=len, default=[])
        alike = all(len(pieces) == len(shortest) for pieces in present)
        same = [all(pieces[at] == piece for pieces in present) for at, piece in enumerate(shortest)]
        pieces = [p if s and not re.search(r"[][{}*]", p) else "*" for p, s in zip(shortest, same, strict=True)]
        side = re.sub(r"\*+", "*", "".join(pieces) + ("" if alike else "*"))
        sides.append(f"[{side}]" if 0 < len(present) < len(texts) else side)
    if free != "*":
        sides = [re.sub(r"\*(.*\*)?", f"{{{free}{'_id' * at}}}", side) for at, side in enumerate(sides)]
    pattern = "{time}".join(sides)
    if pattern.count("*") >= _MOST_PIECES:
        return None
    for name, (start, end) in zip(names, spans, strict=True):
        match = compile_pattern(pattern).fullmatch(name)
        if match is None or re.findall(r"\d+", match["time"]) != re.findall(r"\d+", name[start:end]):
            return None
    return pattern
