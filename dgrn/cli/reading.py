"""The flags that say how to read and prepare the input. Each is passed on, if given, as the keyword of its name."""

import argparse


def add_condition_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `load_conditions`."""
    _add_file_flags(parser)
    add = _sample_flags(parser).add_argument
    add("--condition", metavar="COLUMN", help="the column that splits one matrix in two (default: condition)")
    add("--compare", nargs=2, metavar=("BEFORE", "AFTER"), help="the two conditions, as that column names them")
    add("--subject", metavar="COLUMN", help="the column that pairs samples (default: subject, patient or donor)")
    _value_flags(parser, "scale to log2(1 + counts per million); auto does if the values look unlogged")


def add_series_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `load_time_courses`."""
    _add_file_flags(parser)
    add = _sample_flags(parser).add_argument
    add("--time", metavar="COLUMN", help="the column with each sample's time (default: time)")
    add("--experiment", metavar="COLUMN", help="the column with each sample's experiment (default: experiment)")
    add = _value_flags(parser, "scale to counts per million; auto does so only after --sum-by").add_argument
    add("--log-base", type=float, metavar="B", help="the values are logarithms to this base: undo that")


def _group(parser: argparse.ArgumentParser, title: str) -> argparse._ArgumentGroup:
    return parser.add_argument_group(title, argument_default=argparse.SUPPRESS)


def _add_file_flags(parser: argparse.ArgumentParser) -> None:
    add = _group(parser, "reading files").add_argument
    add("--layer", metavar="NAME", help="the layer of an AnnData or loom file, or 'raw' (default: X)")
    add("--worksheet", nargs="+", metavar="NAME", help="the worksheet of an Excel file, or one for each file")
    add("--gene-column", metavar="COLUMN", help="the column with the gene names to use")
    add("--ignore-columns", nargs="+", action="extend", metavar="COLUMN", help="columns or samples to leave out")
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',', where the numbers do not show which")
    add("--samples-in-rows", action=argparse.BooleanOptionalAction, help="tables are samples x genes, or are not")


def _sample_flags(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = _group(parser, "sample annotations, from a sample sheet or AnnData's obs")
    group.add_argument("--sample-sheet", metavar="FILE", help="a table with a row for each sample")
    group.add_argument("--sum-by", metavar="COLUMN", help="sum single cells by this column, such as their donor")
    return group


def _value_flags(parser: argparse.ArgumentParser, normalise: str) -> argparse._ArgumentGroup:
    group = _group(parser, "normalisation and gene filters (filters never drop listed genes)")
    add = group.add_argument
    add("--normalise", choices=["auto", "on", "off"], help=normalise)
    add("--min-mean", type=float, metavar="X", help="keep genes whose mean, after normalisation, is at least X")
    add("--min-detected", type=float, metavar="SHARE", help="keep genes above 0 in this share of the samples")
    add("--most-variable", type=int, metavar="N", help="keep the N most variable genes")
    return group
