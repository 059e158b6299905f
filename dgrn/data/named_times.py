"""Finding the time in each sample's name. Where a name can be read in two ways, the refusal offers both."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dgrn.data.name_parts import REPLICATE_LETTER, REPLICATE_WORD, SUBJECT_WORD, Parts, counting, split_parts
from dgrn.data.names import few, flag, shape_of
from dgrn.data.patterns import suggest
from dgrn.data.times import CLOCK, LETTER, MARK, SECONDS, UNIT, UNIT_BEFORE, Time, clock_time, plain_time
from dgrn.errors import InputError

# How surely a number is a time.
_NEVER, _BARE, _LETTERED, _MARKED, _UNIT = range(5)

_AFTER_UNIT = r"(?![A-Za-z])|(?i:rep)|(?<=[hnr])[a-f](?![A-Za-z])|(?<=[a-ln-rt-z])[A-Z]"  # not 5mM, but 6hLPS
_NUMBER = re.compile(
    rf"(?P<counted>(?<![A-Za-z])(?i:(?:{REPLICATE_WORD}|{SUBJECT_WORD})[ _.-]?|{REPLICATE_LETTER}|gsm|[sed]r[rxs])"
    rf"0*[1-9]\d*(?!\d|(?i:{UNIT})(?![A-Za-z])))"
    rf"|(?P<word>[A-Za-z]*)(?P<gap>[ _=:.-]*)(?P<number>{CLOCK}|\d+(?:[.,p]\d+)?)"
    rf"(?:(?:(?P<unit>(?i:{UNIT}))|[ _.-](?P<apart>(?i:{UNIT}))(?!\d))(?={_AFTER_UNIT}))?"
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[./]\d\d?[./](19|20)\d\d.*|\d\d?/\d\d?/\d\d")
_DECIMALS = {"5", "25", "75"}  # what follows the point in times
_FIRST_TIME_UNDER = 100  # alpha7 may be a time; F2007 is a sample's number
_SHEET = "give a --sample-sheet with a column 'time'"


class Number(NamedTuple):
    """A number in a name."""

    rank: int
    time: Time
    word: str  # the letters before it
    start: int  # of the digits
    digits: str
    span: tuple[int, int]  # with the mark before and the unit after


class Named(NamedTuple):
    times: list[Time]
    parts: Parts


def _numbers(name: str) -> list[Number]:
    found: list[Number] = []
    for match in _NUMBER.finditer(name):
        if match["counted"]:
            found.append(Number(_NEVER, Time(0), "", match.start(), match[0], match.span()))
            continue
        word, gap, digits = match["word"].lower(), match["gap"], match["number"]
        unit, start = (match["unit"] or match["apart"] or "").lower(), match.start("number")
        time = clock_time(digits) if ":" in digits else Time(float(re.sub("[,p]", ".", digits)), unit)
        marks = ((_UNIT, UNIT_BEFORE), (_MARKED, MARK), (_LETTERED, LETTER))
        close = len(word) > 1 or not gap or (gap == "=")  # T_6 may be a treated sample
        rank = next((rank for rank, words in marks if close and re.fullmatch(words, word)), _BARE)
        first = match.start() if rank > _BARE and word not in ("zt", "ct") else start
        if word in ("minus", "neg") or (gap.endswith("-") and not word and (len(gap) > 1 or not match.start())):
            time, first = time._replace(number=-time.number), match.start()
        if not time.unit and rank > _BARE and word in SECONDS:
            time = time._replace(unit=word)
        number = Number(_UNIT if unit or ":" in digits else rank, time, word, start, digits, (first, match.end()))
        last = found[-1] if found else None
        if last and unit and last.rank == _UNIT and last.span[1] == start and SECONDS[last.time.unit] > SECONDS[unit]:
            total = last.time.number * SECONDS[last.time.unit] / SECONDS[unit] + time.number  # 1h30min
            found[-1] = last._replace(time=Time(total, unit), span=(last.span[0], match.end()))
        else:
            found.append(number)
    return found


def says_time(name: str) -> bool:
    """Whether a name has a number that is marked as a time, as in WT_30min_2 or t0a."""
    return any(number.rank >= _MARKED for number in _numbers(name))


def times_in_names(names: Sequence[str], label: str, column: bool = False) -> Named:
    """The time in each name, and what the rest of it says. With `column`, the user says that these are times."""
    if any(map(_DATE.fullmatch, names)):
        raise InputError(f"The times of {label} are dates ({few(names, 3)}). Give the time since the start instead.")
    plain = [plain_time(name) for name in names]
    blank = Parts(*([""] * len(names) for _ in range(3)))
    if all(plain) and (column or any(re.search(r"\d[eE][-+]?\d|^\.\d|:", name) for name in names)):
        return Named([time for time in plain if time], blank)
    names = _without_renaming(names)
    lettered = _replicate_letters(names)
    numbers = [[_unitless(n, name, lettered) for n in _numbers(name)] for name in names]
    chosen = _marked(names, numbers, label) or _unmarked(names, numbers, label, column)
    _check_underscores(names, numbers, chosen, label)
    if not column:
        _check_points(names, chosen, label)
    times = _signed(names, chosen)
    around = [(name[: n.span[0]], name[n.span[1] :]) for name, n in zip(names, chosen, strict=True)]
    parts = split_parts(around, times)
    _check_conditions(names, chosen, parts, label)
    return Named(times, parts)


def _without_renaming(names: Sequence[str]) -> list[str]:
    """pandas and R call the repeats of a column 6.1 and 6.2. A name such as 0.5.1 proves that they did."""
    present = set(names)
    if not any(re.search(r"\d\.\d+\.1$", name) and name[:-2] in present for name in names):
        return list(names)
    renamed = {}
    for name in sorted(present, key=len):
        count = 1
        while name not in renamed and f"{name}.{count}" in present:
            renamed[f"{name}.{count}"] = name
            count += 1
    return [renamed.get(name, name) for name in names]


def _replicate_letters(names: Sequence[str]) -> set[str]:
    """The shapes of names whose letter is no unit, as 0_d beside 0_c, or 6m beside 6f."""
    letters = defaultdict(set)
    for name in names:
        for match in re.finditer(r"\d[ _.-]?([A-Za-z])(?![A-Za-z\d])", name):
            letters[shape_of(name[: match.start(1)]), shape_of(name[match.end() :])].add(match[1].lower())
    return {before for (before, _), own in letters.items() if own - set(SECONDS)}


def _unitless(number: Number, name: str, lettered: set[str]) -> Number:
    end = number.start + len(number.digits)
    if number.rank != _UNIT or not re.fullmatch("[ _.-]?[A-Za-z]", name[end : number.span[1]]):
        return number
    return _numbers(name[:end])[-1] if shape_of(name[: number.span[1] - 1]) in lettered else number


def _columns(numbers: Sequence[Sequence[Number]]) -> list[list[Number]] | None:
    """The first number of every name, the second and so on, where they vary; None if names differ in how many."""
    if len({len(own) for own in numbers}) != 1:
        return None
    return [list(column) for column in zip(*numbers, strict=True) if len({number.time for number in column}) > 1]


def _marked(names: Sequence[str], numbers: list[list[Number]], label: str) -> list[Number] | None:
    """The number with a unit or a mark. A name may do without if it has only one number, or a zero."""
    marked = [[number for number in own if number.rank >= _MARKED] for own in numbers]
    if not any(marked):
        return None
    if columns := _columns(marked):
        columns.sort(key=lambda column: -min(number.rank for number in column))
        for other in columns[1:]:
            pairs = {(one.time, two.time) for one, two in zip(columns[0], other, strict=True)}
            if len(pairs) > len({one for one, _ in pairs}):  # unlike T1_0h and T2_6h, they say different things
                raise _which(names, columns, label)
        return columns[0]
    chosen = []
    for name, own, all_of in zip(names, marked, numbers, strict=True):
        usable = [number for number in all_of if number.rank > _NEVER]
        for fitting in (
            own,
            [number for number in usable if not number.time.number],
            [number for number in usable if number.rank == _LETTERED or not number.span[0]],
        ):
            if len({number.time for number in fitting}) == 1:
                chosen.append(fitting[0])
                break
            if fitting:
                raise _which(names, [], label)
        else:
            if 2 * sum(map(bool, marked)) <= len(names):  # the CT of CT6 and KO6 is a control
                return None
            raise _not_times([name], label)
    return chosen


def _order(column: Sequence[Number]) -> int:
    """2 for 1, 2, 3, which count replicates; 1 for 0, 1, 2, which may; 0 for other numbers."""
    values = {number.time.number for number in column}
    return 2 if counting(values) else int(values == set(range(len(values))))


def _unmarked(names: Sequence[str], numbers: list[list[Number]], label: str, column: bool) -> list[Number]:
    """The number that varies and does not just count."""
    usable = [[number for number in own if number.rank > _NEVER] for own in numbers]
    if not all(usable):
        raise _not_times([name for name, own in zip(names, usable, strict=True) if not own], label)
    columns = _columns(usable)
    if columns is None:  # p53_0 beside WT_0, or 6_2 beside 6
        apart = [
            [n for n in own if n.rank > _BARE or not name[: n.start][-1:].isalpha()]
            for name, own in zip(names, usable, strict=True)
        ]
        columns = _columns(apart) if all(apart) else None
    if columns is None and len({name[: own[0].start] for name, own in zip(names, usable, strict=True)}) > 1:
        raise _which(names, [[own[at] for own in usable] for at in (0, -1)], label)
    columns = columns or [[own[0] for own in usable]]

    def leads(column: Sequence[Number]) -> bool:
        return all(number.rank == _LETTERED or not number.span[0] for number in column)

    least = min(map(_order, columns))
    best = [each for each in columns if _order(each) == least]
    if len(best) > 1 and least:
        best = [each for each in best if leads(each)]
    if len(best) != 1 or (least == 1 and len(columns) > 1 and not leads(best[0])):
        raise _which(names, columns, label)
    chosen = best[0]
    far = min(number.time.number for number in chosen) >= _FIRST_TIME_UNDER
    if (least or far) and not (leads(chosen) or column):
        pattern = suggest(names, [number.span for number in chosen])
        remedy = (
            f"If they are, pass {flag('--name-pattern', pattern)}; if not, {_SHEET}" if pattern else _SHEET.capitalize()
        )
        raise InputError(f"The numbers in {few(names)}, in {label}, may number the samples and not be times. {remedy}.")
    if len({number.rank for number in chosen if number.word}) > 1:  # D6 beside L6 is not a day
        return [n._replace(time=Time(n.time.number), span=(n.start, n.span[1])) for n in chosen]
    return chosen


def _signed(names: Sequence[str], chosen: Sequence[Number]) -> list[Time]:
    """The hyphen of day-1 is a minus sign beside day0, and a separator beside day-0."""
    hyphen = [name[: number.start].endswith("-") for name, number in zip(names, chosen, strict=True)]
    sign = [
        own
        and not all(hyphen)
        and number.time.number > 0
        and re.fullmatch(f"{UNIT_BEFORE}|{MARK}|{LETTER}", number.word)
        for own, number in zip(hyphen, chosen, strict=True)
    ]
    return [n.time._replace(number=-n.time.number) if minus else n.time for n, minus in zip(chosen, sign, strict=True)]


def _check_points(names: Sequence[str], chosen: Sequence[Number], label: str) -> None:
    """Refuse CT2.1, CT2.2, CT6.1, and rep1.6h: the point may be a decimal one or a separator."""
    after: dict[str, set[int]] = defaultdict(set)
    twice = False
    for name, number in zip(names, chosen, strict=True):
        whole, _, decimals = number.digits.partition(".")
        rest = name[number.start + len(number.digits) :]
        twice |= bool(re.match(r"\.\d", rest))
        if (
            decimals
            and decimals[0] != "0"
            and not re.match(rf"(?i)\.\d|[ _.-]?({UNIT}|{REPLICATE_WORD}|r)(?![a-z])", rest)
        ):
            after[whole].add(int(decimals))
    steps = np.diff(sorted({number.time.number for number in chosen}))
    fine_grid = len(steps) > 1 and steps[0] < 1 and np.allclose(steps, steps[0])
    most = [max(own) for own in after.values()]
    counted = 2 * sum(map(len, after.values())) > sum(most) or (len(most) > 1 and max(most) < 5)
    readings = [[(n.start, n.start + len(n.digits.partition(".")[0])) for n in chosen], [n.span for n in chosen]]
    if after and not fine_grid and (counted or twice):
        raise _either(
            f"The columns of {label} ({few(names, 6)}) may be times with decimals, or replicates that pandas or R "
            "renamed or that are numbered after a point.",
            names,
            dict(zip(("replicates", "times"), readings, strict=True)),
        )
    if all(
        "." in n.digits and n.word and n.span[0] == n.start and name[n.start - 1].isalpha() and n.rank == _UNIT
        for name, n in zip(names, chosen, strict=True)
    ):
        readings[0] = [(n.start + n.digits.index(".") + 1, n.span[1]) for n in chosen]
        raise _either(
            f"In {few(names)}, in {label}, the point may be a decimal one or stand before the time.",
            names,
            dict(zip(("a separator", "decimals"), readings, strict=True)),
        )


def _check_underscores(names: Sequence[str], numbers: list[list[Number]], chosen: Sequence[Number], label: str) -> None:
    """Refuse t0_5, 0_5h and 1h30, whose two numbers may be one time."""
    joined: list[tuple[int, int]] = []
    following, counts, glued, preceded = [], set(), [], 0
    for name, own, number in zip(names, numbers, chosen, strict=True):
        span = number.span
        for one, two in pairwise(own):
            between = name[one.start + len(one.digits) : two.start]
            if one.start == number.start and between == "_" and two.rank > _NEVER:
                following.append(two.digits)
                span = span if two.digits not in _DECIMALS | {"0"} else (span[0], two.span[1])
            elif one.start == number.start and one.span[1] == two.start:
                glued.append(two.time.number)
            elif two.start == number.start and between in ("_", ".") and two.digits in _DECIMALS | {"0"}:
                bare = (
                    one.rank > _BARE or between == "." or not (one.rank == _NEVER or name[: one.start][-1:].isalpha())
                )
                preceded += bare
                span = (one.span[0], span[1]) if bare else span
        counts.add(sum(other.start > number.start for other in own))
        joined.append(span)
    replicates = counting([float(digits) for digits in following if digits.isdecimal()]) and (
        len(counts) == 1 or max(counts) < 2
    )
    replicates |= set(following) == set(map(str, range(len(set(following)))))
    others = [name for name, n, span in zip(names, chosen, joined, strict=True) if span[0] == n.span[0]]
    numbered = all(re.search(r"\d[_.]$", name[: n.start]) for name, n in zip(names, chosen, strict=True)) and others
    if (_DECIMALS & set(following) and not replicates) or (
        preceded and not numbered and _DECIMALS & {n.digits for n in chosen}
    ):
        raise _either(
            f"In {few(names, 6)}, in {label}, the underscore may stand for a decimal point.",
            names,
            {"decimals": joined, "a separator": [number.span for number in chosen]},
        )
    if glued and not counting(glued):
        raise InputError(f"The times in {few(names, 6)}, in {label}, are unclear. Write 1h30min or 90min, or {_SHEET}.")


def _check_conditions(names: Sequence[str], chosen: Sequence[Number], parts: Parts, label: str) -> None:
    """Refuse where the words beside the times do not behave as conditions do."""
    times = defaultdict(set)
    for condition, number in zip(parts.conditions, chosen, strict=True):
        times[condition].add(number.time)
    if len(times) < 2:
        return
    if _order(chosen) == 2 and any(word.isdecimal() for condition in times for word in condition.split("_")):
        raise _which(names, _columns([[n for n in _numbers(name) if n.rank > _NEVER] for name in names]) or [], label)
    courses = sum(len(own) > 1 for own in times.values())
    lone = sum(len(own) == 1 and next(iter(own)).number > 0 for own in times.values())
    later = [time for own in times.values() for time in own if time.number]
    if not all(time.unit for time in later) and len(later) == len(set(later)) and courses + lone > 1:
        raise InputError(
            f"The times in {few(names, 6)}, in {label}, may not be on one scale. Give each its unit, or {_SHEET}."
        )
    if lone > courses and len(set(later)) > 1:
        raise _either(
            f"In {label}, the words beside the times ({few(times)}) differ from one time to the next.",
            names,
            {"words that say nothing": [number.span for number in chosen]},
            free="id",
        )


def _either(
    problem: str, names: Sequence[str], readings: dict[str, list[tuple[int, int]]], free: str = "*"
) -> InputError:
    patterns = {meaning: suggest(names, spans, free) for meaning, spans in readings.items()}
    offers = [
        f"For {meaning}, pass {flag('--name-pattern', pattern)}." for meaning, pattern in patterns.items() if pattern
    ]
    return InputError(" ".join([problem, *offers, f"{'Or' if offers else 'Please'} {_SHEET}."]))


def _which(names: Sequence[str], columns: Sequence[Sequence[Number]], label: str) -> InputError:
    readings = {
        f"times {few(dict.fromkeys(number.digits for number in column), 3)}": [number.span for number in column]
        for column in columns
    }
    return _either(f"It is unclear which number is the time in {few(names)}, in {label}.", names, readings)


def _not_times(names: Sequence[str], label: str) -> InputError:
    remedy = f" To leave {'it' if len(names) == 1 else 'them'} out, pass {flag('--ignore-columns', *names)}." * (
        len(names) < 5
    )
    return InputError(
        f"These are not times, in {label}: {few(name or '(empty)' for name in names)}. Head each column with its "
        f"time (0, 1.5, t10, 30min, WT_2h_rep1), or {_SHEET}.{remedy}"
    )
