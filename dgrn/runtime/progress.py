"""Progress with time left: as log records, which the command line shows, and on a board, which the dashboard shows."""

import logging
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

log = logging.getLogger("dgrn")

OWN_STAGES = {"starting": "Starting the workers", "read": "Reading the data", "write": "Saving the results"}


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def size(count: float) -> str:
    unit, name = next(pair for pair in ((1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1, "")) if max(count, 1) >= pair[0])
    return f"{count / unit:.{1 if count < 100 * unit else 0}f} {name}" if name else f"{count / 1e3:.0f} kB"


class Curve(NamedTuple):
    """Positive values, one for each step so far."""

    title: str
    values: list[float]


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def plain(stage: str, words: Mapping[str, str]) -> str:
    """A stage in plain words. The keys of `words` are regular expressions; a stage that none matches keeps its name."""
    known = {**words, **OWN_STAGES}
    return next((text for pattern, text in known.items() if re.fullmatch(pattern, stage)), stage)


@dataclass
class Part:
    """One method's share of a run."""

    title: str
    resumed: bool = False  # whether it continues an earlier attempt
    progress: dict[str, "Progress"] = field(default_factory=dict)  # by stage


class Board:
    """Where a run stands. The run writes it, and the dashboard's thread reads it."""

    def __init__(self, title: str = "") -> None:
        self.title, self.stage = title, "starting"
        self.words: Mapping[str, str] = {}  # for `plain`
        self.planned: Sequence[str] = ()  # the parts' titles, where there are several
        self.parts = [Part("")]  # those begun; the last is at work
        self.curve: Curve | None = None
        self.table: Table | None = None
        self.outcome: list[str] = []  # once all has ended well
        self.failure = ""  # once it has ended badly
        self.watched = False  # whether the page is open somewhere
        self._start = time.monotonic()

    def begin(self, part: str, *, resumed: bool) -> None:
        self.parts, self.curve, self.table = [*self.parts, Part(part, resumed)], None, None

    def enter(self, stage: str) -> None:
        self.stage = stage
        log.info("%s: started", stage, extra={"transient": True, "stage": stage})

    def end(self, outcome: list[str]) -> None:
        self.outcome = outcome

    def snapshot(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "state": "failed" if self.failure else "finished" if self.outcome else "running",
            "stage": plain(self.stage, self.words),
            "elapsed": duration(time.monotonic() - self._start),
            "parts": self._parts(),
            "curve": self.curve and self.curve._replace(title=plain(self.curve.title, self.words))._asdict(),
            "table": self.table and self.table._asdict(),
            "outcome": [self.failure] if self.failure else self.outcome,
        }

    def _parts(self) -> list[dict[str, Any]]:
        """A planned part that was passed over had been finished by an earlier attempt."""
        current, begun = self.parts[-1].title, {part.title: part for part in self.parts}
        titles = self.planned or [current]
        at = len(titles) if self.outcome else titles.index(current) if current in titles else -1
        parts = []
        for place, title in enumerate(titles):
            part = begun.get(title, Part(title, resumed=place < at))
            state = "done" if place < at else "waiting" if place > at else "failed" if self.failure else "running"
            # Stages that share their words share one bar, which shows the latest.
            latest = {plain(stage, self.words): each for stage, each in list(part.progress.items())}
            progress = [{"stage": words} | each.snapshot() for words, each in latest.items()]
            parts.append({"title": title, "state": state, "resumed": part.resumed, "progress": progress})
        return parts


class Progress:
    """One stage. Work restored from checkpoints counts as done, but not toward the rate."""

    def __init__(self, board: Board, stage: str, unit: str, total: int, restored: int = 0) -> None:
        self.stage, self.unit, self.total, self.done = stage, unit, max(total, restored), restored
        self._restored, self._start, self._when = restored, time.monotonic(), ""
        board.parts[-1].progress[stage] = self
        if restored:
            log.info("%s: resuming after %s %s.", stage, f"{restored:,}", unit)

    def advance(self, amount: int = 1, *, total: int | None = None, detail: str = "") -> None:
        """``total`` replaces the earlier one, for a stage that can only estimate it."""
        self.done, self.total = self.done + amount, total or self.total
        spent, finished = time.monotonic() - self._start, self.done >= self.total
        left = spent / max(self.done - self._restored, 1) * (self.total - self.done)
        self._when = f"in {duration(spent)}" if finished else f"about {duration(left)} left"
        text = f"{self.stage}: {self.done:,} of {self.total:,} {self.unit}, {detail}{detail and ', '}{self._when}"
        log.info(text, extra={"transient": not finished})

    def snapshot(self) -> dict[str, Any]:
        return {
            "done": int(self.done),
            "total": int(self.total),
            "unit": self.unit,
            "when": self._when,
        }
