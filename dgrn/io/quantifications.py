"""One file for each sample, as salmon, kallisto, RSEM, STAR, HTSeq and featureCounts write them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from dgrn.data import limits
from dgrn.data.names import as_names, few, flag, plural, positions
from dgrn.data.options.reading import Reading
from dgrn.data.scale import whole_numbers
from dgrn.data.study import Study
from dgrn.errors import InputError
from dgrn.io.columns import tidy
from dgrn.io.delimited import parse
from dgrn.io.files import COMPRESSED, TextFile, suffix_of
from dgrn.io.grids import read_grid
from dgrn.io.numbers import parse_columns, text_share
from dgrn.io.text import Head, read_head

_STRANDS = ["unstranded", "forward", "reverse"]  # STAR's three columns
_STRANDED = 0.8  # of the reads on one strand. Unstranded libraries have half there, stranded ones over 90%.
_TEXT = (".txt", ".tsv", ".csv", ".tab", ".sf", ".results", ".out", ".count", ".counts", ".htseq", "")
_TOOL_WORDS = re.compile(
    r"(?i)([._-]?ReadsPerGene.*|(^|[._-])(quant|abundances?|genes?|isoforms|results|htseq|star|rsem|salmon|kallisto"
    r"|featurecounts?|counts?|raw|rna_seq|augmented|txt|tsv|csv|tab|sf|out|gz|bgz|bz2|zst|xz|zip))+$"
)
_DEPTH = ("*", "*/*", "*/*/*")


class Format(NamedTuple):
    tool: str
    columns: list[str]  # the header, or names for the columns of a file without one
    headed: bool
    counts: str  # the column to read unless --measure names another
    transcripts: bool = False


def format_of(head: Head, path: Path) -> Format | None:
    """The format, if the file is one sample's."""
    rows = [row for row in head.rows if row.filled and not row.comment]
    if len(rows) < 2:
        return None
    cells = rows[0].cells
    for tool, marks, counts in (
        ("salmon", {"Name", "EffectiveLength"}, "NumReads"),
        ("kallisto", {"target_id", "eff_length"}, "est_counts"),
        ("RSEM", {"gene_id", "effective_length"}, "expected_count"),
        ("STAR", {"gene_id", "stranded_first"}, "unstranded"),
        ("StringTie", {"Gene ID", "Coverage"}, "TPM"),
    ):
        if {*marks, counts} <= set(cells):
            return Format(
                tool, cells, True, counts, not cells[0].lower().startswith("gene") and "genes" not in path.name
            )
    if cells[:6] == ["Geneid", "Chr", "Start", "End", "Strand", "Length"] and len(cells) == 7:
        return Format("featureCounts", [*cells[:6], "counts"], True, "counts")
    if cells[0] == "N_unmapped" and len(cells) == 4:
        return Format("STAR", ["gene", *_STRANDS], False, _STRANDS[0])
    columns = list(zip(*(row.cells for row in rows[1:]), strict=False))
    named = len(cells) == 2 or (len(cells) == 3 == len(columns) and text_share(columns[1]) > 0.5)
    if named and {len(row.cells) for row in rows} == {len(cells)} and all(columns[-1]) and not text_share(columns[-1]):
        if not text_share(cells[-1:]):
            return Format("HTSeq", [*["gene", "name"][: len(cells) - 1], "counts"], False, "counts")
        return Format("plain", [*cells[:-1], "values"], True, "values")
    return None


def one_sample_error(label: str, found: Format) -> InputError:
    tool = "" if found.tool == "plain" else f" from {found.tool}"
    return InputError(
        f"{label} is one sample's output{tool}. Give the folder that holds all the samples' files, or a pattern in "
        "quotes such as 'quants/*/quant.sf', and dgrn merges them into one table."
    )


def find_files(folder: Path, options: Reading) -> tuple[list[Path], list[str]]:
    """The samples' files in a folder or under it, and a note on those that were passed over."""
    for depth in _DEPTH:
        paths = [p for p in sorted(folder.glob(depth)) if p.is_file() and suffix_of(p) in _TEXT and p.name[0] != "."]
        formats = {path: found for path in paths if (found := _tried(path, options))}
        deeper = depth != _DEPTH[-1] and len(formats) < 2
        if formats and not deeper:
            break
    else:
        return [], []
    # Some tools write both genes and transcripts, and all write logs and summaries.
    uses = Counter(
        (found.tool, found.transcripts, _TOOL_WORDS.sub("", path.name) == "") for path, found in formats.items()
    )
    wanted = options.gene_map is not None
    tool, transcripts, _ = max(
        uses, key=lambda kind: (kind[0] not in ("plain", "HTSeq"), kind[1] == wanted, uses[kind])
    )
    chosen = [path for path, found in formats.items() if (found.tool, found.transcripts) == (tool, transcripts)]
    chosen = [path for path in chosen if not (path.suffix.lower() in COMPRESSED and path.with_suffix("") in formats)]
    others = [path.relative_to(folder) for path in paths if path not in chosen]
    return chosen, [f"Passed over {plural(len(others), 'other file')} in {folder.name}: {few(others)}."] * bool(others)


def _tried(path: Path, options: Reading) -> Format | None:
    if re.search(r"(?i)log\.|\.summary$|readme", path.name):
        return None
    try:
        return format_of(read_head(TextFile.of(path, options.encoding)), path)
    except InputError:
        if path.suffix:  # it says that it is text, so it may be a sample's file that is damaged
            raise
        return None


def _sample_names(paths: Sequence[Path]) -> list[str]:
    """The files' names less what the tool adds, or else the nearest folders that tell them apart."""
    stems = [_TOOL_WORDS.sub("", path.name) for path in paths]
    folders = zip(*(reversed(path.absolute().parent.parts) for path in paths), strict=False)
    for names in (
        stems,
        *map(list, folders),
        ["_".join(filter(None, (p.parent.name, s))) for p, s in zip(paths, stems, strict=True)],
    ):
        if all(names) and len(set(names)) == len(paths):
            return names
    raise InputError(
        f"Several files are for one sample: {few(Counter(stems).most_common(1)[0][:1])}. Give one for each."
    )


def _sample_format(file: TextFile, head: Head) -> Format:
    if (found := format_of(head, file.path)) is None:
        raise InputError(f"{file.label} is not one sample's output, with a row for each gene or transcript.")
    return found


def read_quantifications(paths: Sequence[Path], label: str, options: Reading) -> Study:
    """A sample for each file. Genes are matched by name."""
    limits.check_limit(len(paths), limits.MAX_SAMPLES, "files", label)
    samples = _sample_names(paths)
    files = [TextFile.of(path, options.encoding, str(path)) for path in paths]
    heads = list(map(read_head, files))
    formats = list(map(_sample_format, files, heads))
    first = formats[0]
    for file, found in zip(files, formats, strict=True):
        if (found.tool, found.transcripts) != (first.tool, first.transcripts):
            raise InputError(f"{files[0].label} and {file.label} are of different kinds. Give one tool's files.")
    measure = _column(first, options.measure, "--measure", label) or first.counts
    key = _column(first, options.gene_column if options.gene_map is None else None, "--gene-column", label)
    stranded = first.tool == "STAR" and options.measure is None

    def places(file: TextFile, found: Format) -> tuple[int, list[int]]:
        """The file's column of names, and those to read. Versions of a tool differ in their columns."""
        if lacking := [name for name in (key, measure) if name and name not in found.columns]:
            raise InputError(f"{file.label} has no column {lacking[0]!r}, which {files[0].label} has.")
        named, at = key or first.columns[0], found.columns.index(measure)
        return found.columns.index(named) if named in found.columns else 0, [at, at + 1, at + 2] if stranded else [at]

    def in_full(file: TextFile, head: Head, found: Format) -> tuple[Study, pd.DataFrame]:
        rows = read_grid(file, options, limits.MAX_GENES, "").rows.iloc[int(found.headed) :]
        naming, read = places(file, found)
        genes = rows.iloc[:, naming].to_numpy()
        cells = [rows.iloc[:, c].to_numpy() for c in read]
        values = parse_columns(cells, [measure] * 3, genes.item, options.decimal, file.label, head.delimiter)
        if np.isnan(values[-1]).any():
            raise InputError(f"The last row of {file.label} ({genes[-1]}) has no value. Is the file cut short?")
        return Study(values, genes, as_names(read), file.label), rows

    model, described = in_full(files[0], heads[0], first)
    limits.check_limit(len(model.genes) * len(files), limits.MAX_VALUES, "values", label)
    described = described.set_axis(first.columns, axis=1).reset_index(drop=True)
    tables, names, whole = [model], pa.array(model.genes, pa.string()), whole_numbers(model.values)
    for file, head, found in zip(files[1:], heads[1:], formats[1:], strict=True):
        values = _plain_values(file, head, found, names, *places(file, found))
        if values is not None and (whole_numbers(values) if whole else options.decimal != ","):  # 1.234 may be 1234
            tables.append(replace(model, values=values, label=file.label))
        else:
            table = in_full(file, head, found)[0]
            tables.append(replace(table, genes=model.genes) if np.array_equal(table.genes, model.genes) else table)
    genes, values = _aligned(tables, options)
    column, why = _strand(values, genes) if stranded else (0, "")
    measure = first.columns[first.columns.index(measure) + column]
    notes = [f"Merged {plural(len(files), f'{first.tool} file')} of {label}, by their column {measure!r}{why}."]
    if first.transcripts and options.gene_map is None:
        notes.append(f"The rows of {label} are transcripts. --gene-map sums them to genes.")
    study = Study(
        np.ascontiguousarray(values[:, column]),
        genes,
        as_names(samples),
        label,
        gene_annotations=described.loc[:, [text_share(list(c[:20])) > 0.5 for _, c in described.items()]]
        if len(described) == len(genes)
        else None,
        notes=notes,
        oriented=True,
        counts=bool(re.search("(?i)count|reads|strand|forward|reverse", measure)) and first.tool != "HTSeq",
    )
    return replace(tidy(study), breaks=())


def _plain_values(file: TextFile, head: Head, found: Format, names: pa.Array, naming: int, read: list[int]) -> Any:
    """The columns `read` if the rows have just these names and plain numbers, else None. It is quicker than a grid."""
    start = [row for row in head.rows if row.filled and not row.comment][found.headed]
    file.check_length(limits.MAX_GENES)
    with file.reading():
        table = parse(file.after(head.lines[: start.line - 1]), head.delimiter, len(found.columns), read)
    if table is None or not table[naming].equals(pa.chunked_array([names])):
        return None
    values = np.column_stack([table[at].to_numpy() for at in read])
    return values if np.isfinite(values).all() else None


def _column(found: Format, wanted: str | None, option: str, label: str) -> str | None:
    named = [name for name in found.columns if wanted is not None and name.casefold() == wanted.casefold()]
    if wanted is not None and not named:
        raise InputError(
            f"The files of {label} have no column {wanted!r} for {option}. They have {few(found.columns, 10)}."
        )
    return next(iter(named), None)


def _aligned(tables: Sequence[Study], options: Reading) -> tuple[np.ndarray, np.ndarray]:
    """The genes, and the values as (genes, columns read, samples)."""
    if all(one.genes is two.genes for one, two in pairwise(tables)):
        return tables[0].genes, np.stack([table.values for table in tables], axis=2)
    genes = pd.unique(np.concatenate([table.genes for table in tables]))
    values = np.full((len(genes), tables[0].values.shape[1], len(tables)), np.nan)
    for sample, table in enumerate(tables):
        at = positions(table.genes, genes)
        if len(set(table.genes)) < len(at):
            raise InputError(f"{table.label} repeats names, and its rows differ from those of the other files.")
        if len(at) < len(genes) and not options.empty_as_zero:
            raise InputError(
                f"{table.label} lacks {len(genes) - len(at):,} of the {len(genes):,} names in the other files "
                f"({few(np.delete(genes, at), 3)}). Is it cut short, or from another annotation? If it leaves out "
                "those without reads, pass --empty-as-zero."
            )
        values[at, :, sample] = table.values
    return genes, values


def _strand(values: np.ndarray, genes: np.ndarray) -> tuple[int, str]:
    """Which of STAR's three columns fits the library, and why."""
    forward, reverse = np.nansum(values[[not gene.startswith("N_") for gene in genes], 1:], axis=0)
    shares = forward / np.maximum(1, forward + reverse)
    column = 1 if (shares > _STRANDED).all() else 2 if (shares < 1 - _STRANDED).all() else 0
    share = f"{forward.sum() / max(1, (forward + reverse).sum()):.0%}"
    return column, f", since {share} of the reads are on the forward strand; {flag('--measure')} picks another"
