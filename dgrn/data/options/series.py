"""The options that say which samples form time courses."""

from typing import Any

from dgrn.data.options.reading import SAMPLES, Preparing
from dgrn.errors import InputError
from dgrn.options import Effect, Names, Number, Source, Switch, Text, Whole, option, record

SCALE = "normalisation and gene filters"


@record(SAMPLES, Effect.DATA)
class SeriesOptions(Preparing):
    series: Any = option(
        Source("SERIES", many=True),
        "genes x times, or the DREAM layout: a file, a DataFrame or an AnnData, or a list of them",
        kw_only=False,
        argument=True,
    )
    targets: Any = option(Names(), "the genes to explain, one a line; else all", default=None, group="")
    time: str | None = option(Text("COLUMN"), "the column with each sample's time; else 'time'", default=None)
    experiment: str | None = option(
        Text("COLUMN"), "the column with each sample's experiment; else 'experiment'", default=None
    )
    control: str | None = option(
        Text("CONDITION", or_number=True),
        "the condition, experiment or file without a stimulus; adds drivers.tsv",
        default=None,
        group="",
    )
    pseudotime: str | None = option(
        Text("COLUMN"), "the samples are single cells: bin them along this column", default=None, unless="sum_by"
    )
    bins: int | None = option(Whole(3, 10_000), "with --pseudotime, in each course; else up to 20", default=None)
    steady: Any = option(Source(), "steady states, as genes x samples", default=None, group="")
    knockouts: Any = option(
        Source(), "genes x samples, each named after the gene that it lacks, or 'wt'", default=None, group=""
    )
    log_base: float | None = option(
        Number(1, metavar="B", above=True),
        "the values are logarithms to this base: undo that",
        default=None,
        group=SCALE,
        unless="linear",
    )
    pseudocount: float | None = option(
        Number(0),
        "with --log-base, what was added first; else 1 if zeros are the lowest values",
        default=None,
        group=SCALE,
    )
    linear: bool = option(
        Switch(), "the values are not logarithms, whatever they look like", default=False, group=SCALE
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bins is not None and self.pseudotime is None:
            raise InputError("--bins has no meaning without --pseudotime.")
        if self.pseudocount is not None and self.log_base is None:
            raise InputError("--pseudocount has no meaning without --log-base.")
        if self.pseudotime is not None and self.time is not None:
            raise InputError("--time has no meaning with --pseudotime.")
        if self.control is not None and not isinstance(self.control, str):  # a dose of 0
            object.__setattr__(self, "control", f"{self.control:g}")
