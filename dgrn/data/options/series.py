"""The options that say which samples form time courses."""

from typing import Any

from dgrn.data.options.reading import SAMPLES, Preparing
from dgrn.options import Effect, Names, Number, Source, Text, option, record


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
    log_base: float | None = option(
        Number(1, metavar="B", above=True),
        "the values are logarithms to this base: undo that",
        default=None,
        group="normalisation and gene filters",
    )
