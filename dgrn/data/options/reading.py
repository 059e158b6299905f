"""The options that say how a file becomes a study, and what both methods can do to one."""

from collections.abc import Sequence
from typing import Any

from dgrn.options import Choice, Effect, Names, Number, Options, Source, Switch, Text, Texts, Whole, option, record

SAMPLES = "sample annotations, from a sample sheet or AnnData's obs"


@record("reading files", Effect.DATA)
class Decoding(Options):
    encoding: Sequence[str] = option(
        Texts("NAME"),
        "of text files that are not UTF-8, such as cp1252 or utf-16; FILE=NAME for one file alone",
        default=(),
    )


@record("reading edge tables", Effect.DATA)
class EdgeReading(Decoding):
    edge_columns: Sequence[str] = option(
        Texts("COLUMN"), "the columns of the regulator, the target and any score or sign, by name or number", default=()
    )
    regulators_in: str | None = option(
        Choice("rows", "columns"), "where a matrix of edges has its regulators", default=None
    )


@record("reading files", Effect.DATA)
class Reading(EdgeReading):
    layer: str | None = option(Text("NAME"), "the layer of an AnnData or loom file, or 'raw'; else X", default=None)
    worksheet: Sequence[str] = option(Texts("NAME"), "the worksheet of an Excel file, or one for each file", default=())
    gene_column: str | None = option(Text("COLUMN"), "the column with the gene names to use", default=None)
    ignore_columns: Sequence[str] = option(Texts("COLUMN"), "columns or samples to leave out", default=())
    decimal: str | None = option(
        Choice(".", ",", metavar="MARK"), "'.' or ',', where the numbers do not show which", default=None
    )
    samples_in_rows: bool | None = option(Switch(), "tables are samples x genes, or are not", default=None)
    empty_as_zero: bool = option(Switch(), "read empty and missing cells as 0", default=False)
    measure: str | None = option(
        Text("NAME"), "which of each sample's columns to read, such as TPM; else the read counts", default=None
    )
    gene_map: Any = option(
        Source(), "sum transcripts to genes by this table of transcripts and genes, or this GTF", default=None
    )
    sample_sheet: Any = option(Source(), "a table with a row for each sample", default=None, group=SAMPLES)
    name_pattern: str | None = option(
        Text("PATTERN"),
        "columns to take from the samples' names, as in '{condition}_{time}_{replicate}'",
        default=None,
        group=SAMPLES,
    )
    where: Sequence[str] = option(
        Texts("COLUMN=VALUE"), "use only the samples with these values; != leaves them out", default=(), group=SAMPLES
    )
    condition: str | None = option(
        Text("COLUMN"), "the column with each sample's condition; else 'condition'", default=None, group=SAMPLES
    )
    subject: Sequence[str] = option(
        Texts("COLUMN"),
        "the columns that together name a sample's subject; else 'subject', 'patient' or 'donor'",
        default=(),
        group=SAMPLES,
    )
    time_unit: str | None = option(
        Choice("s", "min", "h", "days", "weeks", "months", "years", metavar="UNIT"),
        "s, min, h, days, weeks, months or years: for times that have no unit, or whose 'm' is in doubt",
        default=None,
        group=SAMPLES,
    )
    sum_by: str | None = option(
        Text("COLUMN"), "sum single cells by this column, such as their donor", default=None, group=SAMPLES
    )

    def sample_columns(self) -> list[str]:
        """The columns that the user says describe samples, and so are not expression."""
        named = [clause.partition("=")[0].rstrip("! ") for clause in self.where]
        for option_name in ("condition", "subject", "time", "pseudotime", "experiment", "sum_by", "covariates"):
            value = getattr(self, option_name, None) or ()
            named += [value] if isinstance(value, str) else value
        return named


@record("reading files", Effect.DATA)
class MatrixOptions(Reading):
    source: Any = option(
        Source("FILE"), "a path, a list of files of one sample each, a DataFrame or an AnnData", kw_only=False
    )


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
