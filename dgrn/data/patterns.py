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


def _time(underscore: bool, dotted: bool) -> str:
    """A time. If the pattern may have a point after it, it takes decimals only where it must."""
    decimals = r"(?:_\d+)?" if underscore else r"(?:p\d+)?(?:[.,]\d+)??" if dotted else r"(?:[.,p]\d+)?"
    mark = rf"(?:(?<![a-z])(?:(?:{UNIT_BEFORE}|{MARK})[ _=-]?|{LETTER}))?"
    number = rf"(?:(?<![a-z0-9])-)?(?<!\d)(?:{CLOCK}|\d+{decimals})(?!\d)"
    return rf"(?i:{mark}{number}(?:[ _.]?(?:{UNIT})(?![a-z]))?)"


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """{column} is a column's value, * is any text, and what stands in [ ] may be absent.

    {time_} is a time with an underscore for its decimal point.
    """
    if pattern.count("{") + pattern.count("*") > _MOST_PIECES:
        raise InputError(f"--name-pattern may have at most {_MOST_PIECES} parts.")
    parts = []
    for piece in _PIECE.finditer(pattern):
        if piece[1] in ("time", "time_"):
            parts.append(f"(?P<time>{_time(piece[1] == 'time_', pattern.startswith('[.', piece.end()))})")
        elif piece[1]:
            parts.append(f"(?P<{piece[1]}>.+?)")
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
        pieces = [p if s and not re.search(r"[][{}*]|^\d+$", p) else "*" for p, s in zip(shortest, same, strict=True)]
        side = re.sub(r"\*+", "*", "".join(pieces) + ("" if alike else "*"))
        sides.append(f"[{side}]" if 0 < len(present) < len(texts) else side)
    if free != "*":
        sides = [re.sub(r"\*(.*\*)?", f"{{{free}{'_id' * at}}}", side) for at, side in enumerate(sides)]
    underscore = any(re.search(r"\d_\d", name[a:b]) for name, (a, b) in zip(names, spans, strict=True))
    pattern = ("{time_}" if underscore else "{time}").join(sides)
    if pattern.count("*") >= _MOST_PIECES:
        return None
    compiled = compile_pattern(pattern)
    for name, (start, end) in zip(names, spans, strict=True):
        match = compiled.fullmatch(name)
        if match is None or re.findall(r"\d+", match["time"]) != re.findall(r"\d+", name[start:end]):
            return None
    return pattern
