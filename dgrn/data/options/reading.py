"""The options that say how a file becomes a study, and what both methods can do to one."""

from collections.abc import Sequence
from typing import Any

from dgrn.options import Choice, Effect, Names, Number, Options, Source, Switch, Text, Texts, Whole, option, record

SAMPLES = "sample annotations, from a sample sheet or AnnData's obs"


@record("reading files", Effect.DATA)
class Reading(Options):
    layer: str | None = option(Text("NAME"), "the layer of an AnnData or loom file, or 'raw'; else X", default=None)
    worksheet: Any = option(Texts("NAME"), "the worksheet of an Excel file, or one for each file", default=())
    gene_column: str | None = option(Text("COLUMN"), "the column with the gene names to use", default=None)
    ignore_columns: Sequence[str] = option(Texts("COLUMN"), "columns or samples to leave out", default=())
    decimal: str | None = option(
        Choice(".", ",", metavar="MARK"), "'.' or ',', where the numbers do not show which", default=None
    )
    samples_in_rows: bool | None = option(Switch(), "tables are samples x genes, or are not", default=None)
    sample_sheet: Any = option(Source(), "a table with a row for each sample", default=None, group=SAMPLES)
    sum_by: str | None = option(
        Text("COLUMN"), "sum single cells by this column, such as their donor", default=None, group=SAMPLES
    )

    def sample_columns(self) -> list[str]:
        """The columns that the user says describe samples, and so are not expression."""
        named = (getattr(self, name, None) for name in ("condition", "subject", "time", "experiment", "sum_by"))
        return [name for name in named if name is not None]


@record("normalisation and gene filters", Effect.DATA)
class Preparing(Reading):
    regulators: Any = option(Names(), "the genes that may regulate, one a line; else all", default=None, group="")
    normalise: str = option(
        Choice("auto", "on", "off", switched=("off", "on")),
        "correct for library size; auto tells from the values whether to",
        default="auto",
    )
    min_mean: float | None = option(Number(), "keep genes whose mean, after normalisation, is at least X", default=None)
    min_detected: float | None = option(
        Number(0, 1, "SHARE"), "keep genes above 0 in this share of the samples", default=None
    )
    most_variable: int | None = option(Whole(1), "keep the N most variable genes", default=None)

    @property
    def filters(self) -> bool:
        return any(value is not None for value in (self.min_mean, self.min_detected, self.most_variable))
