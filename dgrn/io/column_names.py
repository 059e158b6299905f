"""What a column's name says about it: that it names genes, describes them, or is one of a sample's measures."""

import re
from collections import defaultdict
from collections.abc import Sequence

from dgrn.data.names import few, flag
from dgrn.data.vocabulary import USUAL_COLUMNS
from dgrn.errors import InputError

GENE_HEADER = re.compile(
    r"(?i)((ncbi|official|approved)[ _.]?)?"
    r"(gene|probe|feature|transcript|target|tracking|hugo|hgnc|mgi|ensembl|entrez|external|ncbi)s?"
    r"([ _.]?(gene|set|stable|short))?([ _.]?(id|name|symbol)s?)?|id|id_ref|name|symbol|orf|locus([ _.]?(tag|id))?"
    r"|locuslink|eg[ _.]?id|row\.?names"
)
_TEST = (
    r"base[ _.]?mean[ab]?|log2?[ _.]?\(?(fc|fold[ _.]?change|ratio)\)?|fold[ _.]?change|logcpm|aveexpr|lfc[ _.]?se"
    r"|test[ _.]stat|p[ _.-]?val(ue)?s?|p[ _.]?adj(ust(ed)?)?|adj\.p\.val|fdr|q[ _.-]?val(ue)?"
    r"|conf[ _.](lo|hi)|ci\.[lr]"
    r"|count_(variance|uncertainty_var|dispersion_var)|[tzf][ _.-]?(stat(istic)?|score|value)"
)
_TESTED = re.compile(rf"(?i)(.*[ _.:])?({_TEST})([ _.:(].*)?")
# Columns that hold numbers and yet are not expression. No gene has one of these names, as MAX does.
_DESCRIPTIVE = re.compile(
    r"(?i)chr|chrom|chromosome([ _.]name)?|seqnames?|strand|(gene[ _.]?|tx)?(start|end|stop)([ _.]position)?|width"
    r"|(gene|exon|transcript|eff|effective)?[ _.]?length|gc([ _.]content)|description|gweight|cytoband|coverage"
    r"|class_code|copies"
    r"|(grand )?total|sum|mean|average|median|variance|st[d.]?[ _.]?dev|dispersion|batch|replicate|notes?|comments?"
    rf"|[a-z_. ]+[ _.]id|taxid|{_TESTED.pattern.removeprefix('(?i)')}|"
    + "|".join(USUAL_COLUMNS[role] for role in ("condition", "subject", "time", "experiment"))
)
# These are statistics only beside others: B and F may be samples, and sd and stat are genes.
_BESIDE = re.compile(
    r"(?i)(.*[_.:])?stat(istic)?([_.:].*)?|[tbfzp]|lr|fc|se|sd|sem|cv|var|score|rank|sig(nificant)?|min|max"
)
_SUMMARY = re.compile(r"(?i)(?:(.+)[ _.])?(mean|avg|average|median|sd|std|stdev|sem?)(?:[ _.](.+))?")
_MEASURE = re.compile(
    r"(?i)(?:(.+?)[ _.:-])?((?:(?:raw|read|norm|normali[sz]ed)[ _.]?)?counts?|reads|tpm|[fr]pkm|cpm)(?:[ _.:-](.+))?"
)


def _matching(pattern: re.Pattern[str], stems: Sequence[str]) -> set[str]:
    return {stem for stem in set(stems) if pattern.fullmatch(stem)}


def _stems(names: Sequence[str]) -> list[str]:
    """Names that differ only in a last number are judged once, as a table may have a million."""
    return [stem + "0" * (len(stem) < len(name)) for name in names for stem in [name.rstrip("0123456789")]]


def descriptive(header: Sequence[str]) -> list[bool]:
    """For each column, whether its name says that it is not one sample's expression."""
    stems = _stems(header)
    sure = _matching(_DESCRIPTIVE, stems) | _matching(GENE_HEADER, stems)
    weak, summary = (_matching(pattern, stems) - sure for pattern in (_BESIDE, _SUMMARY))
    found = [stem in sure for stem in stems]
    doubtful = [at for at, stem in enumerate(stems) if stem in weak]
    letters = {name for name in header if len(name) == 1}
    tests = _matching(_TESTED, list(sure))
    statistics = {at for at, stem in enumerate(stems) if stem in tests}
    for at in [*doubtful, *reversed(doubtful)]:
        lettered = len(header[at]) == 1 and chr(ord(header[at]) - 1) in letters  # F after E
        if {at - 1, at + 1} & statistics and not lettered:
            statistics.add(at)
            found[at] = True
    summaries = {
        at: match
        for at, stem in enumerate(stems)
        if stem in summary and not found[at] and (match := _SUMMARY.fullmatch(header[at]))
    }
    means = {at for at, match in summaries.items() if match[2].lower()[0] in "ma"}
    owners = {(summaries[at][1], summaries[at][3]) for at in means} | {(name, None) for name in header if summaries}
    spreads = {at for at, match in summaries.items() if at not in means and (match[1], match[3]) in owners}
    # Means are the values only in a table that has little else.
    for at in spreads | (means if found.count(False) - len(spreads) > 2 * len(means) else set()):
        found[at] = True
    return found


def one_measure(names: Sequence[str], wanted: str | None, label: str) -> dict[int, str]:
    """Where each sample has several columns (a_counts, a_TPM): those of one measure, with their samples' names.

    Empty if the table is not of that kind.
    """
    measures: dict[str, dict[int, str]] = defaultdict(dict)
    measured = _matching(_MEASURE, stems := _stems(names))
    for at, (name, stem) in enumerate(zip(names, stems, strict=True)):
        if stem in measured and (match := _MEASURE.fullmatch(name)) and (match[1] or match[3]):
            measures[match[2]][at] = "_".join(filter(None, (match[1], match[3])))
    if wanted is not None:
        if own := [columns for measure, columns in measures.items() if measure.casefold() == wanted.casefold()]:
            return own[0]
        raise InputError(f"{label} has no columns of {wanted!r} for --measure. It has {few(measures or names, 8)}.")
    samples = [sample for columns in measures.values() for sample in columns.values()]
    if len(measures) > 1 and len(set(samples)) < len(samples):
        choices = " or ".join(flag("--measure", measure) for measure in measures)
        raise InputError(f"{label} has several columns for each sample ({few(names)}). Choose with {choices}.")
    return {}
