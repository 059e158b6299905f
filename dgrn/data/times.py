"""How one time is written, and several times in one unit."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dgrn.data.names import few
from dgrn.errors import InputError

_HOUR, _DAY, _YEAR = 3_600, 86_400, 31_557_600
_SPELLINGS = {  # the first of each is the one that dgrn writes
    1: "s sec secs second seconds",
    60: "min m mins minute minutes",
    _HOUR: "h hr hrs hour hours hpi hpf hpt",
    _DAY: "days d day dpi dpf dpc dpt",
    7 * _DAY: "weeks w wk wks week wpi",
    _YEAR // 12: "months mo mos mth month",
    _YEAR: "years yr yrs year y",
}
SECONDS = {word: seconds for seconds, words in _SPELLINGS.items() for word in words.split()}
UNIT = "|".join(sorted(SECONDS, key=len, reverse=True))
UNIT_BEFORE = "hours?|hr|min|days?|weeks?|wk|month"  # day3
MARK = "t|tp|time|timepoint|zt|ct"  # t3
LETTER = "d|h|w|x"  # D3 may be a day or a donor; R puts an X before a number
CLOCK = r"\d+:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?"
STEADY = re.compile(r"(?i)steady([ _.-]?state)?|ss|inf")

_PLAIN = re.compile(
    rf"(?i)(?:(?P<before>{UNIT_BEFORE}|{MARK}|{LETTER})[ _=:]*)?"
    rf"(?P<number>[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)(?:[ _.]?(?P<after>{UNIT}))?"
)
_DURATION = re.compile(rf"(?:(\d+) days?,? )?({CLOCK})")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")


class Time(NamedTuple):
    """A number, and its unit as it was written, in lower case; empty if it has none."""

    number: float
    unit: str = ""


def clock_time(text: str, days: float = 0) -> Time:
    """1:30 as 1.5 hours."""
    return Time(24 * days + sum(float(part) / 60**at for at, part in enumerate(text.split(":"))), "h")


def plain_time(text: str) -> Time | None:
    """The time, if the text is one and nothing else: 6, t6, day3, 30 min or 1:30."""
    if duration := _DURATION.fullmatch(text):
        return clock_time(duration[2], float(duration[1] or 0))
    if not (match := _PLAIN.fullmatch(text)):
        return None
    number, unit = float(match["number"].replace(",", ".")), (match["after"] or match["before"] or "").lower()
    return Time(number, unit if unit in SECONDS else "") if np.isfinite(number) else None


def unit_in_header(header: str) -> str:
    """The unit that some words give, as in 'time (min)' or 'hours after infection'."""
    units = [word for word in re.findall("[a-z]+", header.lower()) if word in SECONDS]
    return units[0] if units else ""


def unit_name(seconds: int | None) -> str:
    return _SPELLINGS[seconds].split()[0] if seconds else ""


def check_separators(texts: Sequence[str], times: Sequence[Time], label: str) -> None:
    """Refuse 1,000 or 1.000 among large times, where nothing shows that the mark is a decimal one."""
    grouped = next(filter(None, map(_GROUPED.fullmatch, texts)), None)
    if grouped is None or any(grouped[1] in text and not _GROUPED.fullmatch(text) for text in texts):
        return
    if max(time.number for time in times) >= 100:
        raise InputError(f"The time {grouped[0]} in {label} may have a thousands separator. Write times without one.")


def in_one_unit(times: Sequence[Time], given: Sequence[str], label: str) -> tuple[np.ndarray, int | None]:
    """The times in the smallest unit among them, and the seconds in that unit; None if they have none.

    `given` is what a column or the user says of each time's unit. It counts where the time has none, or has 'm'.
    """
    words = {text: unit_in_header(text) for text in given}
    if (unknown := sorted(text for text in words if text and not words[text])) and len(words) > 1:
        raise InputError(f"The units of time in {label} include {few(unknown)}. Use s, min, h, days, weeks or months.")
    given = [words[text] for text in given]
    units = [time.unit or unit for time, unit in zip(times, given, strict=True)]
    for at, unit in enumerate(given):
        if units[at] == "m" and SECONDS.get(unit) in (SECONDS["min"], SECONDS["months"]):
            units[at] = unit
    written = [f"{time.number:g}{unit}" for time, unit in zip(times, units, strict=True)]
    seconds = {SECONDS[unit] for unit in units if unit}
    # Nobody samples after hours, a day, and then more than a year.
    short = _HOUR in seconds and max(seconds) == _DAY and any(t.number > 12 for t in times if t.unit == "m")
    if "m" in units and max(seconds) >= _DAY and not short:
        raise InputError(
            f"In {label}, 'm' stands beside longer times ({few(dict.fromkeys(written), 8)}), so it may mean minutes "
            "or months. Pass --time-unit months or --time-unit min."
        )
    if len(seconds) > 1 and any(time.number and not unit for time, unit in zip(times, units, strict=True)):
        raise InputError(
            f"Some times in {label} have no unit while others differ in theirs: {few(dict.fromkeys(written), 8)}. "
            f"Give their unit, as in --time-unit {unit_name(min(seconds))}."
        )
    least = min(seconds, default=None)
    scales = [SECONDS[unit] / least if unit and least else 1 for unit in units]
    return np.array([time.number for time in times]) * scales, least
