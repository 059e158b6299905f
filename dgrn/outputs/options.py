"""The options for evaluating, exporting and reporting a run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dgrn.data.options.reading import Decoding, EdgeReading
from dgrn.options import Choice, Names, Options, Source, Switch, Texts, Whole, option, record
from dgrn.options.kinds import LARGEST_COUNT


@record()
class OfRun(Options):
    run: Any = option(Source("RUN"), "a run folder; in Python also a Network", kw_only=False, argument=True)


@record()
class EvaluateOptions(EdgeReading):
    run: Any = option(Source("RUN"), "a run, or any method's edge table", kw_only=False, argument=True)
    reference: Any = option(Source("REFERENCE"), "the true edges, as an edge table", kw_only=False, argument=True)
    restrict: str = option(
        Choice("none", "genes", "regulators"),
        "keep the candidates to the reference's genes, or to its regulators x its genes",
        default="none",
    )
    regulators: Any = option(Names(), "keep the candidates to these regulators, one a line", default=None)
    targets: Any = option(Names(), "keep the candidates to these targets, one a line", default=None)
    ignore_case: bool = option(Switch(), "match the reference's names in any letter case", default=False)
    ranking_columns: Sequence[str] = option(
        Texts("COLUMN"), "as --edge-columns, which is for the reference", default=(), group="reading edge tables"
    )


@record()
class ExportOptions(OfRun, Decoding):
    out: str | Path = option(
        Source(read=False),
        "the file to write; for pyscenic, .csv or .tsv picks the delimiter",
        kw_only=False,
        short="-o",
    )
    format: str = option(
        Choice("pyscenic", "beeline", "decoupler", "graphml", "sif"), "the tool that will read it", kw_only=False
    )
    top: Any = option(
        Whole(1, or_all=True, everything=LARGEST_COUNT),
        "the best N edges, else all; for pyscenic, N for each regulator, else 200",
        default=None,
    )
    regulators: Any = option(Names(), "only these regulators' edges, one name a line", default=None)
    overwrite: bool = option(Switch(), "replace the file if it exists", default=False)


@record()
class ReportOptions(OfRun):
    out: str | Path | None = option(
        Source(read=False), "the file to write; else report.html in the run", default=None, kw_only=False, short="-o"
    )
    overwrite: bool = option(Switch(), "replace the file even if it is not an earlier report", default=False)
