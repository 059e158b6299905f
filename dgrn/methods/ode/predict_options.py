"""The options of a prediction."""

from collections.abc import Iterable, Sequence
from dataclasses import field
from pathlib import Path
from typing import Any

from dgrn.errors import InputError
from dgrn.options import Choice, Effect, Number, Source, Switch, Text, Texts, Whole, option, record
from dgrn.runtime.options import RunOptions

START = "where it starts"


class _Times(Number):
    """One or more, in increasing order."""

    def check(self, value: Any) -> Any:
        times = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        return tuple(sorted({Number.check(self, time) for time in times}))

    def flag(self) -> dict[str, Any]:
        return super().flag() | {"nargs": "+"}


@record()
class PredictOptions(RunOptions):
    knock_down: str | int | Sequence[str | int] = option(
        Texts("GENE"), "the gene, or the genes to knock down together", default=(), kw_only=False, unless="each"
    )
    each: bool = option(Switch(), "knock down every regulator in turn", default=False)
    to: float = option(Number(0, metavar="SHARE"), "the share of expression left; above 1 overexpresses", default=0.0)
    times: Sequence[float] = option(
        _Times(0, metavar="T"), "times after the knock-down, in the data's unit; else the steady state", default=()
    )
    top: int | None = option(Whole(1), "keep the N genes that each knock-down moves most; else all", default=None)
    interval: float = option(
        Number(0, 0.99, "SHARE", above=True), "the share of measurements that the interval should hold", default=0.8
    )
    state: str | None = option(
        Choice("start", "end", "steady"),
        "the courses' first or last time, or the run's --steady samples; else whichever is at rest",
        default=None,
        group=START,
    )
    course: str | None = option(
        Text("NAME"), "only this course or condition; else the mean of all", default=None, group=START
    )
    draws: int = option(Whole(20, 10_000), "networks to draw from the ensemble", default=200)
    seed: int = option(Whole(0, 2**63 - 1), "of the draws", default=0)
    out: str | Path | None = option(
        Source(read=False), "the table to write: .tsv or .csv, perhaps with .gz", default=None, short="-o"
    )
    overwrite: bool = option(Switch(), "replace the files to write if they exist", default=False, effect=Effect.NONE)
    # A prediction runs on CPUs and has no folder to plan for.
    device: str = field(default="cpu", init=False)
    dry_run: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.knock_down and not self.each:
            raise InputError("Name the genes with --knock-down, or take every regulator in turn with --each.")
        if self.course is not None and self.state == "steady":
            raise InputError("--course has no meaning with --state steady.")

    @property
    def folder(self) -> None:
        return None


@record()
class PredictCommand(PredictOptions):
    run: str | Path = option(Source("RUN"), "the folder of an ODE search or a pipeline", argument=True)
    plot: str | Path | None = option(
        Source(read=False), "also draw the prediction, as .png, .pdf or .svg", default=None
    )
