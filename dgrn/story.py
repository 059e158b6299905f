"""What a result says about itself, in plain words. The command's last lines and the report both come from here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

FALSE_SHARE = 0.05  # the q-value below which anything counts as found
NAMED = 3  # drivers in the headline
PRINTED = 6  # and in the command's last lines


def listed(names: Sequence[str]) -> str:
    """A, B and C."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted(count: int, noun: str) -> str:
    """No edge, 1 edge, 2 edges: the start of a sentence."""
    return f"{count:,} {noun}s" if count > 1 else f"{count or 'No'} {noun}"


def q_words(q: float) -> str:
    """Smaller values rest on the far tail of a model, and say no more."""
    return "q < 0.001" if q < 0.001 else f"q = {q:.2g}"


class Fact(NamedTuple):
    label: str
    text: str


class Column(NamedTuple):
    meaning: str
    label: str = ""  # its heading, where the name is not plain
    main: bool = True  # else it is shown only on request


Columns = dict[str, Column]  # by a regular expression for the whole name


class Verdict(NamedTuple):
    """Which rows of a table can be believed."""

    passed: np.ndarray | None  # (rows,) bool; None if the run has no test
    sentence: str  # without its full stop
    rule: str  # in full sentences: the test, or how to get one

    @property
    def found(self) -> int:
        return 0 if self.passed is None else int(self.passed.sum())

    @property
    def line(self) -> str:
        return f"{self.sentence}. {self.rule}"


class Drivers(NamedTuple):
    table: pd.DataFrame  # best first
    verdict: Verdict
    conditions: tuple[str, str]  # direction 1 is more active in the second
    unit: str = ""  # of time

    @property
    def leading(self) -> pd.DataFrame:
        """Those that pass the test or, where there is none, all that have a score."""
        return self.table[self.table["score"] > 0 if self.verdict.passed is None else self.verdict.passed]

    def how(self, row: Mapping[str, Any]) -> str:
        """More active in which condition, and from when."""
        way, where = "more" if row["direction"] > 0 else "less", row.get("condition", self.conditions[1])
        if pd.isna(row.get("time")):
            return f"{way} active in {where}"
        time = float(f"{row['time']:.2g}")
        return f"{way} active in {where}, from " + (f"{time:g} {self.unit}" if self.unit else f"time {time:g}")


class Strength(NamedTuple):
    """The one scale of every line and bar that stands for an edge."""

    column: str
    full: float  # what a full width stands for


class KnockDowns(NamedTuple):
    table: pd.DataFrame  # as `Network.predict` gives it
    about: str


@dataclass(frozen=True)
class Story:
    """Making one costs a pass over the edges. Whatever costs more is a function, which only the report calls."""

    compared: list[Fact]
    edges: Verdict
    strength: Strength
    cautions: list[str]  # the gravest first
    columns: dict[str, Columns]  # by table
    conditions: tuple[str, ...] = ()  # of the samples: none, one or two names
    across: bool = False  # whether edges rest only on the regulator in one condition and the target in the other
    drivers: Drivers | None = None
    changes: Verdict | None = None  # the edges whose strength differs between the conditions
    explained: Verdict | None = None  # on the table of targets
    statuses: dict[str, str] = field(default_factory=dict)  # what each word in a `status` or `caution` column means
    annotate: Callable[[pd.DataFrame], pd.DataFrame] = lambda edges: edges  # adds columns to some of the edges
    changed: Callable[[], pd.DataFrame] = pd.DataFrame  # those that `changes` passes, the surest first
    knock_downs: Callable[[], KnockDowns | None] = lambda: None

    @property
    def empty(self) -> bool:
        """Whether the run tested what it was asked, and found nothing."""
        asked = [self.drivers and self.drivers.verdict, self.changes or self.edges]
        tested = [verdict for verdict in asked if verdict and verdict.passed is not None]
        ranked = self.drivers is not None and not self.drivers.leading.empty
        return bool(tested) and not ranked and not any(verdict.found for verdict in tested)

    @property
    def headline(self) -> str:
        """The answer in one sentence, without its full stop."""
        between = " between " + listed(self.drivers.conditions if self.drivers else self.conditions)
        if self.empty:
            return "Nothing was found" + (f": no regulator stands out{between}" if self.drivers else "")
        if self.drivers and (names := self.drivers.leading["regulator"].tolist()):
            best, one = listed(names[:NAMED]), len(names) == 1
            if self.drivers.verdict.passed is None:
                return f"{best} {'ranks' if one else 'rank'} first, untested, for a change in activity{between}"
            if len(names) > NAMED:
                return f"{best} lead {len(names):,} regulators whose activity differs{between}"
            return f"The activity of {best} differs{between}"
        return (self.changes if self.changes and self.changes.found else self.edges).sentence

    def lines(self) -> list[str]:
        """The findings, as a command prints them."""
        lines = [f"{self.headline}."] if self.empty else []
        if self.drivers:
            lines.append(self.drivers.verdict.line)
            best = self.drivers.leading.head(PRINTED)
            width = max(map(len, best["regulator"]), default=0)
            for row in best.to_dict("records"):
                sure = "" if np.isnan(row["q_value"]) else f", {q_words(row['q_value'])}"
                lines.append(f"  {row['regulator']:<{width}}  {self.drivers.how(row)}{sure}")
        return lines + [verdict.line for verdict in (self.changes, self.edges, self.explained) if verdict]
