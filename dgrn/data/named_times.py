"""Finding the time in each sample's name."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from dgrn.data.limits import MIN_TIMES
from dgrn.data.name_doubts import SHEET, check_conditions, check_points, check_underscores, either, which
from dgrn.data.name_numbers import Number, Rank, numbers_in_all, serial, varying
from dgrn.data.name_parts import Parts, split_parts
from dgrn.data.names import few, flag
from dgrn.data.times import LETTER, MARK, UNIT_BEFORE, Time, plain_time
from dgrn.errors import InputError

_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[./]\d\d?[./](19|20)\d\d.*|\d\d?/\d\d?/\d\d")
_GROUPED = re.compile(r"[1-9]\d{0,2}(,\d{3}\.\d+|\.\d{3},\d+|['\u00a0\u202f]\d{3}([.,]\d+)?)")
_FIRST_TIME_UNDER = 100  # alpha7 may be a time; F2007 is a sample's number
_MARK = re.compile(f"{UNIT_BEFORE}|{MARK}|{LETTER}")


class Named(NamedTuple):
    times: list[Time]
    parts: Parts


def times_in_names(names: Sequence[str], label: str, column: bool = False) -> Named:
    """The time in each name, and what the rest of it says. With `column`, the user says that these are times."""
    if any(map(_DATE.fullmatch, names)):
        raise InputError(f"The times of {label} are dates ({few(names, 3)}). Give the time since the start instead.")
    if grouped := next(filter(_GROUPED.fullmatch, names), None):
        raise InputError(f"The time {grouped} in {label} has a thousands separator. Write times without one.")
    plain = [plain_time(name) for name in names]
    hyphenated = any(re.match(r"[A-Za-z]+-", name) for name in names)  # Day-3 need not be negative
    if all(plain) and not hyphenated and (column or any(re.search(r"\d[eE][-+]?\d|^\.\d|:", name) for name in names)):
        return Named([time for time in plain if time], Parts(*([""] * len(names) for _ in Parts._fields)))
    if (first := _without_renaming(names)) != list(names):
        with suppress(InputError):  # a refusal's patterns must fit the names as they are
            return _read(first, label, column)
    return _read(names, label, column)


def _read(names: Sequence[str], label: str, column: bool) -> Named:
    numbers = numbers_in_all(names)
    chosen = _unmark(_marked(names, numbers, label) or _bare(names, numbers, label, column))
    check_underscores(names, numbers, chosen, label)
    if not column:
        check_points(names, chosen, label)
    times = _signed(names, chosen)
    parts = split_parts([(name[: n.span[0]], name[n.span[1] :]) for name, n in zip(names, chosen, strict=True)], times)
    check_conditions(names, numbers, chosen, parts, label)
    return Named(times, parts)


def _without_renaming(names: Sequence[str]) -> list[str]:
    """pandas and R call the repeats of a column 6.1 and 6.2. A name such as 0.5.1 proves that they did."""
    present = set(names)
    if not any(re.search(r"\d\.\d+\.1$", name) and name[:-2] in present for name in names):
        return list(names)
    renamed: dict[str, str] = {}
    for name in sorted(present, key=len):
        count = 1
        while name not in renamed and f"{name}.{count}" in present:
            renamed[f"{name}.{count}"] = name
            count += 1
    first = [renamed.get(name, name) for name in names]
    unexplained = any(re.search(r"(?<![\d.])\d+\.[1-4](\.\d)?$", name) for name in first)
    return list(names) if unexplained or any(f"{name}.1" in present for name in renamed) else first


def _marked(names: Sequence[str], numbers: list[list[Number]], label: str) -> list[Number] | None:
    """The number with a unit or a mark. A name may do without if it starts with its number, or has a zero."""
    marked = [[number for number in own if number.rank >= Rank.MARKED] for own in numbers]
    if not any(marked):
        return None
    unlabelled = [[number for number in own if not number.label] for own in marked]
    if (
        varying(marked) is None and all(unlabelled) and len({own[0].word for own in unlabelled}) == 1
    ):  # p53_day_3 beside WT_day_3
        marked = unlabelled
    if columns := varying(marked):
        columns.sort(key=lambda column: -min(number.rank for number in column))
        for other in columns[1:]:
            pairs = {(one.time, two.time) for one, two in zip(columns[0], other, strict=True)}
            if len(pairs) > len({one for one, _ in pairs}):  # unlike T1_0h and T2_6h, they say different things
                raise which(names, columns, label)
        return columns[0]
    chosen = []
    for name, own, every in zip(names, marked, numbers, strict=True):
        usable = [number for number in every if number.rank > Rank.NEVER]
        zeros = [number for number in usable if not number.time.number]
        fitting = own or zeros or [number for number in usable if number.rank == Rank.LETTERED or not number.span[0]]
        if len({number.time for number in fitting}) > 1:
            raise which(names, [[own[at] for own in marked] for at in (0, -1) if all(marked)], label)
        if not fitting and 2 * sum(map(bool, marked)) <= len(names):  # the CT of CT6 and KO6 is a control
            return None
        if not fitting:
            raise _not_times([name for name, own in zip(names, marked, strict=True) if not own], label)
        chosen.append(fitting[0])
    return chosen


def _leads(column: Sequence[Number]) -> bool:
    return all(number.rank == Rank.LETTERED or not number.span[0] for number in column)


def _bare(names: Sequence[str], numbers: list[list[Number]], label: str, column: bool) -> list[Number]:
    """The number that varies and does not just count."""
    usable = [[number for number in own if number.rank > Rank.NEVER] for own in numbers]
    if not all(usable):
        raise _not_times([name for name, own in zip(names, usable, strict=True) if not own], label)
    apart = [[number for number in own if not number.label] for own in usable]  # p53_0 beside WT_0
    columns = varying(usable)
    if columns is None and all(apart):
        columns = varying(apart)
    if columns is None:  # 6_2 beside 6
        first = [own[0] for own in (apart if all(apart) else usable)]
        placed = len({name[: number.start] for name, number in zip(names, first, strict=True)}) == 1 or _leads(first)
        if not placed or (first[0].label and any(sum(n.label for n in own) > 1 for own in usable)):
            raise which(names, [first, [own[-1] for own in usable]], label)
        columns = [first]
    columns = columns or [[own[0] for own in usable]]

    least = min(map(serial, columns))
    best = [each for each in columns if serial(each) == least]
    best = [each for each in best if _leads(each)] if len(best) > 1 and least else best
    if len(best) != 1:
        raise which(names, columns, label)
    chosen, others = best[0], [each for each in columns if each is not best[0]]
    # IL2 and IL4 may be conditions, and then the number that counts is the time.
    named = any(n.label for n in chosen) and any(each[0].label or each[0].rank > Rank.BARE for each in others)
    scant = len({number.time for number in chosen}) < MIN_TIMES
    if named or (others and scant) or (least == 1 and others and not _leads(chosen)):
        raise which(names, columns, label)
    low, high = (end(number.time.number for number in chosen) for end in (min, max))
    far = low >= _FIRST_TIME_UNDER or (low > 0 and high >= 10 * _FIRST_TIME_UNDER)
    if (least or far) and not (_leads(chosen) or column):
        problem = f"The numbers in {few(names)}, in {label}, may number the samples and not be times."
        raise either(problem, names, {"times": [number.span for number in chosen]})
    return chosen


def _unmark(chosen: list[Number]) -> list[Number]:
    """Beside C6, the D of D6 is a condition and no day."""
    if not any(number.label and len(number.word) == 1 for number in chosen):
        return chosen
    return [
        n._replace(time=n.time if n.rank == Rank.UNIT else Time(n.time.number), span=(n.start, n.span[1]))
        if len(n.word) == 1
        else n
        for n in chosen
    ]


def _signed(names: Sequence[str], chosen: Sequence[Number]) -> list[Time]:
    """The hyphen of day-1 is a minus sign beside day0, and a separator beside day-0."""
    hyphens = [name[: number.start].endswith("-") for name, number in zip(names, chosen, strict=True)]
    return [
        n.time._replace(number=-abs(n.time.number))
        if hyphen and not all(hyphens) and _MARK.fullmatch(n.word)
        else n.time
        for n, hyphen in zip(chosen, hyphens, strict=True)
    ]


def _not_times(names: Sequence[str], label: str) -> InputError:
    remedy = f" To leave {'it' if len(names) == 1 else 'them'} out, pass {flag('--ignore-columns', *names)}."
    return InputError(
        f"These are not times, in {label}: {few(name or '(empty)' for name in names)}. Head each column with its "
        f"time (0, 1.5, t10, 30min, WT_2h_rep1), or {SHEET}.{remedy * (len(names) < 5)}"
    )
