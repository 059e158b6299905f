"""Tables beside the time courses: steady states, and knock-outs whose columns are named after their genes."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from dgrn.data.names import few, plural, positions
from dgrn.data.study import Study
from dgrn.errors import InputError

_WILD_TYPE = re.compile(r"(?i)wt|wild[ _-]?type|control|ctrl|non[ _-]?targeting|ntc|scrambled?|mock|parental")
_REPLICATE = re.compile(r"(?i)[ _.-]+((r|rep|replicate)[ _.]?)?\d+$")
_MARKS = re.compile(
    r"(?i)^(Δ|∆|(ko|kd|del|delta)[ _-]|s[gih][_-]?)|(Δ|∆|-/-|[ _-]?(ko|kd)|[ _-](del|null|knock-?out))$"
)


class Knockouts(NamedTuple):
    """Steady states in which one gene is missing. Values are linear, and NaN where not measured."""

    genes: np.ndarray  # (knock-outs,): the gene that each lacks; replicates repeat it
    values: np.ndarray  # (genes, knock-outs)
    wild: np.ndarray  # (genes, wild types): the table's samples that lack none


WILD, UNKNOWN = -1, -2


def knocked_genes(
    study: Study, samples: np.ndarray, values: np.ndarray, genes: np.ndarray, notes: list[str]
) -> np.ndarray:
    """For each of these samples of the study, the index of the gene that it lacks, or WILD or UNKNOWN."""
    if study.numbered and len(study.samples) == len(study.genes):
        notes.append(f"The rows of {study.label} have no names: took row k for the knock-out of its k-th gene.")
        found = positions(study.genes[positions(samples, study.samples)], genes)
        found[found < 0] = UNKNOWN
    else:
        index = {gene: at for at, gene in enumerate(genes)}
        folded = Counter(gene.casefold() for gene in genes)  # bacterial mutants are written as their proteins are
        index = {gene.casefold(): at for gene, at in index.items() if folded[gene.casefold()] == 1} | index
        found = np.array([_knocked(name, index) for name in samples])
    named = np.flatnonzero(found >= 0)
    if not len(named):
        raise InputError(
            f"No column of {study.label} ({few(samples)}) is named after a gene of the time courses "
            f"({few(genes)}). Head each knock-out with its gene, and any wild type with 'wt'."
        )
    if (found == UNKNOWN).any():
        notes.append(
            f"{plural(int((found == UNKNOWN).sum()), 'column')} of {study.label} named no single measured gene, and "
            f"will count only towards which genes vary together: {few(samples[found == UNKNOWN])}."
        )
    # A frameshift leaves the mRNA in place, so this is no refusal.
    own, usual = values[found[named], named], np.ma.median(np.ma.masked_invalid(values[found[named]]), axis=1)
    if len(named) > 2 and np.mean(own < 0.7 * np.ma.filled(usual, np.nan)) < 0.5:
        notes.append(f"Most genes of {study.label} are not lower in their own knock-out. Check the columns' names.")
    notes.append(f"Used knock-outs of {plural(len(set(found[named])), 'gene')} from {study.label}.")
    return found


def _knocked(name: str, index: dict[str, int]) -> int:
    """Names such as Myc, Myc_KO, sgMyc_2 or Myc.1. A gene's whole name always wins over what is left of one."""
    bare = _REPLICATE.sub("", name)
    for spelling in (name, bare, _MARKS.sub("", name), _MARKS.sub("", bare)):
        if (at := index.get(spelling, index.get(spelling.casefold()))) is not None:
            return at
    return WILD if _WILD_TYPE.fullmatch(bare.rstrip("0123456789")) else UNKNOWN
