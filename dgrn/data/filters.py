"""Leaving genes out: those that cannot be used, and those that the user's filters drop."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from dgrn.data.limits import MIN_GENES
from dgrn.data.names import few, plural
from dgrn.data.options.reading import Preparing
from dgrn.data.study import row_blocks
from dgrn.device import csc
from dgrn.errors import InputError


class Selection:
    """The genes still in use, with a record of the others."""

    def __init__(self, genes: np.ndarray, notes: list[str], left_out: dict[str, str]) -> None:
        self.genes, self.notes, self.left_out = genes, notes, left_out
        self.keep = np.ones(len(genes), bool)

    def drop(self, which: np.ndarray, reason: str) -> np.ndarray:
        """Leave out the genes of a mask. Returns the indices of those that were still in."""
        at = np.flatnonzero(which & self.keep)
        if len(at):
            self.keep[at] = False
            self.left_out.update(dict.fromkeys(self.genes[at], reason))
            self.notes.append(f"Left out {plural(len(at), 'gene')}, {reason}: {few(self.genes[at])}.")
            if (left := int(self.keep.sum())) < MIN_GENES:
                raise InputError(
                    f"Only {plural(left, 'usable gene')} of {len(self.keep):,}, and a network needs {MIN_GENES}. "
                    + self.notes[-1]
                )
        return at

    def apply(self, matrices: Sequence[Any]) -> list[Any]:
        """Remove the rows of the dropped genes."""
        if self.keep.all():
            return list(matrices)
        at = np.flatnonzero(self.keep)
        self.genes, self.keep = self.genes[at], self.keep[at]
        return [values[at] for values in matrices]


def constant_rows(values: Any) -> np.ndarray:
    """A mask of the rows that hold one value."""
    constant = np.zeros(values.shape[0], bool)
    if isinstance(values, np.ndarray):
        at = np.flatnonzero(values[:, 0] == values[:, 1])  # spares most rows a full reading
        values = values[at] if 4 * len(at) < len(values) else values
    found = np.zeros(values.shape[0], bool)
    for rows, block in row_blocks(values):
        found[rows] = (block == block[:, :1]).all(axis=1)
    if len(found) == len(constant):
        return found
    constant[at] = found
    return constant


def filter_genes(selection: Selection, blocks: Iterable[Any], spared: np.ndarray, options: Preparing) -> np.ndarray:
    """Apply the user's filters over all blocks of samples together. Only --most-variable keeps the `spared` indices.

    Returns the indices that only --most-variable left out.
    """
    steady = np.zeros(0, np.intp)
    if not options.filters:
        return steady
    size = len(selection.genes)
    count, total, detected, squares = sum(map(_moments, blocks), np.zeros((4, size)))
    count = np.maximum(count, 1)
    mean = total / count
    if options.min_detected is not None:
        selection.drop(detected / count < options.min_detected, "below --min-detected")
    if options.min_mean is not None:
        selection.drop(mean < options.min_mean, "below --min-mean")
    if options.most_variable is not None:
        spread = squares / count - mean**2
        others = np.ones(size, bool)
        others[np.argsort(np.where(selection.keep, -spread, np.inf), kind="stable")[: options.most_variable]] = False
        others[spared] = False
        steady = selection.drop(others, "not among --most-variable")
    return steady


def _moments(block: Any) -> Any:
    """(4, genes): how many values each gene has, their sum, how many are positive, and the sum of their squares."""
    genes, samples = block.shape
    if not isinstance(block, np.ndarray):
        sums, squares = csc.row_sums(block, np.ones((samples, 1)))
        return np.array(
            [np.full(genes, samples), sums[:, 0], np.bincount(block.indices[block.data > 0], minlength=genes), squares]
        )
    moments = np.empty((4, genes))
    for rows, part in row_blocks(block):
        present = np.isfinite(part)
        part = np.where(present, part, 0).astype(float)
        moments[:, rows] = present.sum(axis=1), part.sum(axis=1), (part > 0).sum(axis=1), np.vecdot(part, part)
    return moments
