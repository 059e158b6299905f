"""The options of `dgrn inspect`: those with which a run reads its input."""

from typing import Any

from dgrn.data.options.reading import SAMPLES
from dgrn.data.options.series import SeriesOptions
from dgrn.options import Effect, Source, option, record


@record(SAMPLES, Effect.DATA)
class InspectOptions(SeriesOptions):
    series: Any = option(
        Source("FILE", many=True),
        "expression, an edge table, a sample sheet or a list of genes; or several of them",
        kw_only=False,
        argument=True,
    )
