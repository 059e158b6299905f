"""Names whose times can be read in two ways. The refusal offers the --name-pattern for each."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from dgrn.data.name_numbers import Number, Rank, serial, varying
from dgrn.data.name_parts import REPLICATE_WORD, Parts, counting
from dgrn.data.names import few, flag
from dgrn.data.patterns import suggest
from dgrn.data.times import UNIT
from dgrn.errors import InputError

Spans = list[tuple[int, int]]  # where the time is in each name

SHEET = "give a --sample-sheet with a column 'time'"
_DECIMALS = {"5", "25", "75"}  # what follows the point in most times
_ENDS_TIME = re.compile(rf"(?i)\.\d|[ _.-]?({UNIT}|{REPLICATE_WORD}|r)(?![a-z])")  # so the point before it is decimal
_STAGES = ("e", "p")  # E10.5 and P0.5


def either(problem: str, names: Sequence[str], readings: dict[str, Spans], free: str = "*") -> InputError:
    patterns = {meaning: suggest(names, spans, free) for meaning, spans in readings.items()}
    offers = [f"For {meaning}, pass {flag('--name-pattern', own)}." for meaning, own in patterns.items() if own]
    return InputError(" ".join([problem, *offers, f"{'Or' if offers else 'Please'} {SHEET}."]))


def which(names: Sequence[str], columns: Sequence[Sequence[Number]], label: str) -> InputError:
    readings = {
        f"times {few(dict.fromkeys(number.digits for number in column), 3)}": [number.span for number in column]
        for column in columns
    }
    return either(f"It is unclear which number is the time in {few(names)}, in {label}.", names, readings)


def check_points(names: Sequence[str], chosen: Sequence[Number], label: str) -> None:
    """Refuse CT2.1, CT2.2, CT6.1, and p53.6h: the point may be a decimal one or a separator."""
    after: dict[str, set[int]] = defaultdict(set)
    dotted: dict[str, set[bool]] = defaultdict(set)
    twice, stages = False, all(number.word in _STAGES and not number.time.unit for number in chosen)
    for name, number in zip(names, chosen, strict=True):
        whole, _, decimals = number.digits.partition(".")
        twice |= bool(re.match(r"\.\d", name[number.end :]))
        if decimals and decimals[0] != "0" and not _ENDS_TIME.match(name, number.end):
            after[whole].add(int(decimals))
        if number.label and not (stages and not re.match("[A-Za-z]{2}", name[number.end :])):
            dotted[number.word].add(bool(decimals or re.search(r"\dp$", name[: number.start])))
    spans = [number.span for number in chosen]
    before = [(n.span[0], n.start + len(n.digits.partition(".")[0])) for n in chosen]
    behind = [(n.start + n.digits.find(".") + 1, n.span[1]) for n in chosen]
    if {True} in dotted.values():
        readings = {"a time after it": behind, "a time before it": before, "decimals": spans}
        raise either(f"In {few(names)}, in {label}, the point may be a decimal one or a separator.", names, readings)
    steps = np.diff(sorted({number.time.number for number in chosen}))
    fine_grid = len(steps) > 1 and steps[0] < 1 and np.allclose(steps, steps[0])
    most = [max(own) for own in after.values()]
    counted = 2 * sum(map(len, after.values())) > sum(most) or (len(most) > 1 and max(most) < 5)
    if after and not fine_grid and (counted or (twice and min(map(min, after.values())) < 5)):
        raise either(
            f"The columns of {label} ({few(names, 6)}) may be times with decimals, or replicates that pandas or R "
            "renamed or that are numbered after a point.",
            names,
            {"replicates": before, "times": spans},
        )


def check_underscores(names: Sequence[str], numbers: list[list[Number]], chosen: Sequence[Number], label: str) -> None:
    """Refuse t0_5, 0_5h and 1h30, whose two numbers may be one time."""
    joined: Spans = []
    following, glued, places = set(), set(), set()
    for name, own, number in zip(names, numbers, chosen, strict=True):
        start, end = number.span
        for one, two in pairwise(own):
            between = name[one.end : two.start]
            if one.start == number.start and between == "_" and two.rank > Rank.NEVER:
                following.add(two.digits)
                end = two.span[1]
            elif one.start == number.start and one.span[1] == two.start:
                glued.add(two.time.number)
            elif two.start == number.start and between in ("_", ".") and two.digits in {"0", *_DECIMALS}:
                apart = between == "_" and (one.label or one.rank == Rank.NEVER) and one.word not in _STAGES
                start = start if apart else one.span[0]
        joined.append((start, end))
        places.add((sum(other.start < number.start for other in own), sum(other.start > number.start for other in own)))
    before, after = ({place[side] for place in places} for side in (0, 1))
    whole = [int(digits) for digits in following if digits.isdecimal()]
    replicates = (counting([n for n in whole if n]) and {3, 4} & set(whole)) and (len(after) == 1 or max(after) < 2)
    split = [span[0] != number.span[0] for span, number in zip(joined, chosen, strict=True)]
    leading = any(split) and (all(split) or len(before) > 1) and _DECIMALS & {number.digits for number in chosen}
    uneven = len(after) > 1 and max(after) > 1 and any("." in digits for digits in following)
    if leading or ((_DECIMALS & {digits.partition(".")[0] for digits in following} or uneven) and not replicates):
        raise either(
            f"In {few(names, 6)}, in {label}, the underscore may stand for a decimal point.",
            names,
            {"decimals": joined, "a separator": [number.span for number in chosen]},
        )
    if glued and not counting(glued):
        raise InputError(f"The times in {few(names, 6)}, in {label}, are unclear. Write 1h30min or 90min, or {SHEET}.")


def check_conditions(
    names: Sequence[str], numbers: list[list[Number]], chosen: Sequence[Number], parts: Parts, label: str
) -> None:
    """Refuse where the words beside the times do not behave as conditions do."""
    times = defaultdict(set)
    for condition, number in zip(parts.conditions, chosen, strict=True):
        times[condition].add(number.time)
    if len(times) < 2:
        return
    if serial(chosen) == 2 and any(word.isdecimal() for condition in times for word in condition.split("_")):
        raise which(names, varying([[n for n in own if n.rank > Rank.NEVER] for own in numbers]) or [], label)
    courses = sum(len(own) > 1 for own in times.values())
    lone = sum(len(own) == 1 and next(iter(own)).number > 0 for own in times.values())
    later = [time for own in times.values() for time in own if time.number]
    if not all(time.unit for time in later) and len(later) == len(set(later)) and courses + lone > 1:
        raise InputError(
            f"The times in {few(names, 6)}, in {label}, may not be on one scale. Give each its unit, or {SHEET}."
        )
    if lone > courses and len(set(later)) > 1:
        problem = f"In {label}, the words beside the times ({few(times)}) differ from one time to the next."
        raise either(problem, names, {"words that say nothing": [number.span for number in chosen]}, free="id")
