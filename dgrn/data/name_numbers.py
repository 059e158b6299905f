"""The numbers in samples' names, and how surely each is a time."""

import re
from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from dgrn.data.name_parts import REPLICATE_LETTER, REPLICATE_WORD, SUBJECT_WORD, counting
from dgrn.data.names import shape_of
from dgrn.data.times import CLOCK, LETTER, MARK, SECONDS, UNIT, UNIT_BEFORE, Time, clock_time

_AFTER_UNIT = r"(?![A-Za-z])|(?i:rep)|(?<=[hnr])[a-f](?![A-Za-z])|(?<=[a-ln-rt-z])[A-Z]"  # not 5mM, but 6hLPS
_NUMBER = re.compile(
    rf"(?P<counted>(?<![A-Za-z])(?i:(?:{REPLICATE_WORD}|{SUBJECT_WORD})[ _.-]?|{REPLICATE_LETTER}|gsm|[sed]r[rxs])"
    rf"0*[1-9]\d*(?!\d|(?i:{UNIT})(?![A-Za-z])))"
    rf"|(?P<word>[A-Za-z]*)(?P<gap>[ _=:.-]*)(?P<number>{CLOCK}|\d+(?:[.,p]\d+)?)"
    rf"(?:(?:(?P<unit>(?i:{UNIT}))|[ _.-](?P<apart>(?i:{UNIT}))(?!\d))(?={_AFTER_UNIT}))?"
)
_WORD_AFTER = re.compile(rf"(?i)(?!{REPLICATE_WORD})[a-z]{{2}}")


class Rank(IntEnum):
    NEVER = 0  # rep2, GSM101
    BARE = 1
    LETTERED = 2  # D3
    MARKED = 3  # t3
    UNIT = 4  # 3h, day3


_WORDS_BEFORE = (Rank.UNIT, UNIT_BEFORE), (Rank.MARKED, MARK), (Rank.LETTERED, LETTER)


class Number(NamedTuple):
    """A number in a name."""

    rank: Rank
    time: Time
    word: str  # the letters before it, in lower case
    start: int  # of the digits
    digits: str
    span: tuple[int, int]  # with the mark before and the unit after
    label: bool = False  # it touches letters that say nothing of time, as in IL2 or 10uM

    @property
    def end(self) -> int:
        """Of the digits."""
        return self.start + len(self.digits)


def numbers_in(name: str) -> list[Number]:
    found: list[Number] = []
    at = 0
    while match := _NUMBER.search(name, at):
        number, at = _number(match), match.end()
        if number.label and re.fullmatch(UNIT_BEFORE, (match["apart"] or "").lower()):
            at = match.start("apart")  # the day of IL2_day_3 may go with either number
        last = found[-1] if found else None
        longer = last and SECONDS.get(last.time.unit, 0) > SECONDS.get(number.time.unit, 0) > 0
        if last and longer and last.end < last.span[1] == number.start:  # 1h30min
            total = last.time.number * SECONDS[last.time.unit] / SECONDS[number.time.unit] + number.time.number
            found[-1] = last._replace(time=Time(total, number.time.unit), span=(last.span[0], at))
        else:
            found.append(number)
    return found


def _number(match: re.Match[str]) -> Number:
    if match["counted"]:
        return Number(Rank.NEVER, Time(0), "", match.start(), match[0], match.span())
    word, gap, digits, start = match["word"].lower(), match["gap"], match["number"], match.start("number")
    unit = (match["unit"] or match["apart"] or "").lower()
    time = clock_time(digits) if ":" in digits else Time(float(re.sub("[,p]", ".", digits)), unit)
    close = len(word) > 1 or gap in ("", "=")  # T_6 may be a treated sample
    rank = next((rank for rank, words in _WORDS_BEFORE if close and re.fullmatch(words, word)), Rank.BARE)
    label = (rank == Rank.BARE and word and not gap) or (not unit and _WORD_AFTER.match(match.string, match.end()))
    first = match.start() if rank > Rank.BARE and word not in ("zt", "ct") else start
    if (word == "minus" and not gap) or (gap.endswith("-") and not word and (len(gap) > 1 or not match.start())):
        time, first = time._replace(number=-time.number), match.start()
    if time.unit:
        rank = Rank.UNIT
    elif rank > Rank.BARE and word in SECONDS:
        time = time._replace(unit=word)
    return Number(rank, time, word, start, digits, (first, match.end()), bool(label))


def says_time(name: str) -> bool:
    """Whether a name has a number that is marked as a time, as in WT_30min_2 or t0a."""
    return any(number.rank >= Rank.MARKED for number in numbers_in(name))


def numbers_in_all(names: Sequence[str]) -> list[list[Number]]:
    """Each name's numbers. A letter is no unit where other names have another in its place: 0_d beside 0_c."""
    letters = defaultdict(set)
    for name in names:
        for match in re.finditer(r"\d[ _.-]?([A-Za-z])(?![A-Za-z\d])", name):
            letters[shape_of(name[: match.start(1)]), shape_of(name[match.end() :])].add(match[1].lower())
    lettered = {before for (before, _), own in letters.items() if own - set(SECONDS)}

    def unitless(number: Number, name: str) -> Number:
        one_letter = re.fullmatch("[ _.-]?[A-Za-z]", name[number.end : number.span[1]])
        if one_letter and shape_of(name[: number.span[1] - 1]) in lettered:
            return numbers_in(name[: number.end])[-1]
        return number

    return [[unitless(number, name) for number in numbers_in(name)] for name in names]


def varying(numbers: Sequence[Sequence[Number]]) -> list[list[Number]] | None:
    """The first number of every name, the second and so on, where they vary; None if names differ in how many."""
    if len({len(own) for own in numbers}) != 1:
        return None
    return [list(column) for column in zip(*numbers, strict=True) if len({number.time for number in column}) > 1]


def serial(column: Sequence[Number]) -> int:
    """2 for 1, 2, 3, which count replicates; 1 for 0, 1, 2, which may; 0 for other numbers."""
    values = {number.time.number for number in column}
    return 2 if counting(values) else int(values == set(range(len(values))))
