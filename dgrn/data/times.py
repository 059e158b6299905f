"""Times from column names, row names or sample annotations."""

import re
from collections.abc import Sequence

import numpy as np

from dgrn.data.limits import MIN_TIMES
from dgrn.data.names import few
from dgrn.data.options.series import SeriesOptions
from dgrn.data.orientation import look
from dgrn.data.sheet import USUAL_COLUMNS
from dgrn.data.study import Study
from dgrn.errors import InputError

_SECONDS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours", "hpi", "hpf"], 3_600),
    **dict.fromkeys(["d", "day", "days", "dpi", "dpf"], 86_400),
    **dict.fromkeys(["w", "wk", "week", "weeks"], 604_800),
}
_UNIT = "|".join(sorted(_SECONDS, key=len, reverse=True))
_TIME = re.compile(
    r"(?i)(?:(?:x|t|tp|time|timepoint|zt|ct|(?P<before>h|hr|hour|min|d|day|week))[ _=:]*)?"
    r"(?P<number>[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)"
    rf"(?:[ _.]?(?P<after>{_UNIT}))?"
    r"(?:[ _.-]*(?:r|rep|replicate)[ _.]?\d+|_\d\d?|(?<!,\d{3})\.[1-9]|[ _.-][a-f])?"
)
TIME_HEADER = re.compile(rf"(?i:{USUAL_COLUMNS['time']}|hours?|minutes|days?)|t")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_CLOCK = re.compile(r"(?:(\d+) days?,? )?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")


def _parse(name: str) -> tuple[float, int | None] | None:
    if clock := _CLOCK.fullmatch(name):
        days, hours, minutes, seconds = (float(part or 0) for part in clock.groups())
        return 24 * days + hours + minutes / 60 + seconds / 3_600, 3_600
    if not (match := _TIME.fullmatch(name)):
        return None
    number = float(match["number"].replace(",", "."))
    unit = _SECONDS.get((match["after"] or match["before"] or "").lower())
    return (number, unit) if np.isfinite(number) else None


def _mostly_times(names: np.ndarray) -> bool:
    return 2 * sum(_parse(name) is not None for name in names) > len(names)


def parse_times(names: Sequence[str] | np.ndarray, label: str) -> tuple[np.ndarray, int | None]:
    """Read names such as 6, t6, 30min and 2h_rep1 as times in the smallest unit among them."""
    parsed = [_parse(name) for name in names]
    if wrong := [name or "(empty)" for name, time in zip(names, parsed, strict=True) if time is None]:
        raise InputError(
            f"These are not times, in {label}: {few(wrong)}. Head each column with its time (0, 1.5, t10, 30min, "
            "2h_rep1), or give a --sample-sheet with a column 'time'. --ignore-columns leaves columns out."
        )
    times = [time for time in parsed if time is not None]
    for grouped in filter(None, map(_GROUPED.fullmatch, names)):
        marks_decimals = any(grouped[1] in name and not _GROUPED.fullmatch(name) for name in names)
        if not marks_decimals and max(number for number, _ in times) >= 100:
            raise InputError(
                f"The time {grouped[0]} in {label} may have a thousands separator. Write times without one."
            )
        break
    units = {unit for _, unit in times if unit}
    if len(units) > 1 and any(number and not unit for number, unit in times):
        raise InputError(f"Some times in {label} have no unit while others differ in theirs: {few(names, 8)}.")
    least = min(units, default=None)
    return np.array([number * (unit / least if unit and least else 1) for number, unit in times]), least


def check_renamed_replicates(table: Study) -> None:
    """pandas and R rename the repeats of a column 6 as 6.1 and 6.2, which would pass for times."""
    names = {name.removeprefix("X") for name in table.samples}
    twins = [name for name in names if f"{name}.1" in names]
    whole = [name for name in twins if name.isdecimal()]
    tenths = any(f"{name}.{digit}" in names for name in whole for digit in (6, 7, 8, 9))
    if len(twins) >= MIN_TIMES and whole and not tenths:
        raise InputError(
            f"The columns of {table.label} ({few(table.samples, 6)}) may be times, or replicates that pandas or R "
            "renamed. Name replicates alike or as 6_rep1, 6_rep2; if they are times, give them a unit, as in 6.1h."
        )


def _times_in_rows(table: Study, column: str | None) -> bool:
    if table.oriented:
        return False
    described = () if table.gene_annotations is None else table.gene_annotations.columns
    if any(name == column or re.fullmatch(USUAL_COLUMNS["time"], name, re.IGNORECASE) for name in described):
        return True
    if not _mostly_times(table.genes):
        return False
    headed = table.corner == column or bool(TIME_HEADER.fullmatch(table.corner))
    if not _mostly_times(table.samples):
        from_zero = any(time and not time[0] for time in map(_parse, table.genes))
        return headed or (look(table.samples) > 0 and from_zero) or (not table.corner and look(table.samples) >= 0)
    # Numbers on both sides: the genes are numbered.
    if not headed:
        return False
    in_rows, in_columns = (
        any(time and not time[0] for time in map(_parse, names)) for names in (table.genes, table.samples)
    )
    if in_rows == in_columns:
        raise InputError(
            f"Both the rows and the columns of {table.label} are named by numbers. Pass --samples-in-rows if "
            "the rows are times, or --no-samples-in-rows if they are genes."
        )
    return in_rows


def orient_series(table: Study, options: SeriesOptions) -> Study:
    """Turn a table whose rows are times, as in the DREAM layout."""
    return table.transposed() if _times_in_rows(table, options.time) else table
