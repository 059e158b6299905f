"""The options of the ODE subnetwork search."""

from typing import Any

from dgrn.data.options.series import SeriesOptions
from dgrn.methods.options import MethodOptions
from dgrn.options import Choice, Number, Source, Whole, option, record

GUIDED, PAPER = {"search": "guided"}, {"search": "paper"}
MOST_KEPT = 10_000


@record("the search")
class OdeOptions(SeriesOptions, MethodOptions):
    search: str = option(Choice("guided", "paper"), "dgrn's search, or the published one", default="guided")
    trials: int | None = option(Whole(1), "models to try for each target (paper: and each experiment)", default=None)
    hill: float | None = option(
        Number(1, 8, "N"), "the Hill coefficient; else chosen from the data (paper: 4)", default=None
    )
    delay: float | None = option(
        Number(0, metavar="T"), "in the data's time; else chosen from the data (paper: one interval)", default=None
    )
    keep: int = option(Whole(0, MOST_KEPT), "best models to keep for each target", default=10)
    prior: Any = option(Source("EDGES"), "an edge table or a run that tilts the search", default=None, only=GUIDED)
    stimulus_end: float | None = option(
        Number(0, metavar="T"), "when stimuli end; else chosen from the data", default=None, only=GUIDED
    )
    threshold: float | None = option(
        Number(1e-12), "accept models whose error is below X; else 0.005", default=None, only=PAPER
    )
    combine: str | None = option(
        Choice("cv", "union", "intersection"), "how experiments combine; else cv", default=None, only=PAPER
    )
