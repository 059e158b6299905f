"""The user's lists of regulators and targets: finding them among the genes, or why they are not there."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from dgrn.data.names import as_names, few, flag, plural, positions
from dgrn.data.study import Study
from dgrn.errors import InputError


class Listed(list[str]):
    """Names, with sentences on how their file was understood."""

    notes: Sequence[str] = ()


def find_listed(
    listed: Sequence[str], role: str, genes: np.ndarray, table: Study, left_out: dict[str, str], notes: list[str]
) -> np.ndarray:
    """Increasing indices into `genes` of the listed regulators or targets."""
    names = sorted(set(listed))
    notes.extend(listed.notes if isinstance(listed, Listed) else ())
    if not names:
        raise InputError(f"The list of {role}s is empty. It should have one gene name a line.")
    at, among = np.full(len(names), -1), positions(genes, names)  # the shorter list is the one to hash
    at[among[among >= 0]] = np.flatnonzero(among >= 0)
    absent = [name for name, place in zip(names, at, strict=True) if place < 0]
    dropped = [f"{name} ({left_out[name]})" for name in absent if name in left_out]
    found = len(names) - len(absent)
    if not found and dropped:
        raise InputError(f"Every listed {role} in the data had to be left out: {'; '.join(dropped[:4])}.")
    folded = {name.casefold() for name in absent if name not in left_out}
    other_case = [gene for gene in genes if gene.casefold() in folded] if folded else []
    # A few symbols, such as T or C2, are spelled alike in mouse and human.
    if not found or len(other_case) > max(2, 4 * found):
        raise InputError(
            f"{f'Only {found}' if found else 'None'} of the {plural(len(names), 'listed ' + role)} "
            f"({few(absent)}) {'are' if found > 1 else 'is'} among the genes of {table.label} "
            f"({few(other_case or genes)}). {why_unmatched(absent, table)}"
        )
    if absent:
        notes.append(f"Found {found:,} of the {len(names):,} listed {role}s; not in the data used: {few(absent)}.")
    return np.sort(at[at >= 0])


def why_unmatched(names: Iterable[str], table: Study, source: Study | None = None) -> str:
    """A likely reason why these names are not the table's genes."""
    wanted = set(names)

    def matches(others: Iterable[str], key: Any = str) -> bool:
        ours, theirs = set(map(key, wanted)), set(map(key, others))
        return 2 * len(ours & theirs) >= min(len(ours), len(theirs)) > 0

    if matches(table.genes, str.casefold):
        return "They differ in letter case, as mouse (Trp53) and human (TP53) symbols do. Spell them alike."
    if matches(table.genes, lambda name: re.sub(r"\.\d+$", "", name)):
        return "They differ in version suffixes such as '.5'. Remove those."
    if matches(table.samples):
        return "Those names head the columns, so a table is transposed. See --samples-in-rows."
    for own, others in ((table, None), (source, table.genes)):
        if own is not None and own.gene_annotations is not None:
            if others is not None:
                wanted = set(others)
            for column, values in own.gene_annotations.items():
                if matches(as_names(values)):
                    return f"They match the column {column!r} of {own.label}: use {flag('--gene-column', column)}."
    return "Use the same kind of gene identifier throughout."
