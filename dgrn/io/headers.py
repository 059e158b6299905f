"""Headers of several rows, such as times or conditions merged over their replicates."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from dgrn.data.name_numbers import says_time
from dgrn.data.name_parts import counting_tokens
from dgrn.data.names import few
from dgrn.data.times import plain_time
from dgrn.data.vocabulary import BIOLOGICAL, TIME_HEADER, USUAL_COLUMNS
from dgrn.io.column_names import GENE_HEADER


class Header(NamedTuple):
    samples: list[str]
    annotations: pd.DataFrame | None
    notes: list[str]


def describes_samples(label: str) -> bool:
    """Whether a row's first cell names a property of the samples, such as time, and no gene."""
    usual = re.fullmatch("(?i)" + "|".join(USUAL_COLUMNS.values()) + "|batch|sex|age", label)
    return len(label) > 2 and bool(usual or TIME_HEADER.fullmatch(label) or BIOLOGICAL.fullmatch(label))


def _filled(cells: list[str]) -> list[str]:
    """A merged cell has its value in the first column alone."""
    return pd.Series(cells, dtype="string").replace("", None).ffill().tolist() if cells[0] and "" in cells else cells


def _role(cells: list[str], taken: Sequence[str]) -> str | None:
    """What a row without a label says."""
    levels = set(cells)
    if "" in levels or len(levels) == 1:
        return None
    if counting_tokens(levels) and "0" not in levels and "replicate" not in taken:
        return "replicate"
    if "time" not in taken and (all(map(plain_time, levels)) and len(levels) > 2):
        return "time"
    return "condition" if (len(levels) < len(cells) and not all(map(says_time, levels))) or len(levels) == 2 else None


def read_header(rows: Sequence[list[str]], main: int, names: int, columns: list[int], label: str) -> Header:
    """Name and describe the samples in `columns`. Of the header's rows, `main` tells them apart best."""
    labels = [next(filter(None, [row[names], *reversed(row[: columns[0]])]), "") for row in rows]
    labels = ["" if GENE_HEADER.fullmatch(text) else text for text in labels]
    cells = [[row[at] for at in columns] for row in rows]
    cells = [
        _filled(own) if not text or at <= main else own
        for at, (text, own) in enumerate(zip(labels, cells, strict=True))
    ]
    used = [at for at, own in enumerate(cells) if any(own)]
    distinct = len(set(cells[main])) == len(columns)
    described: dict[str, list[str]] = {
        labels[at]: cells[at] for at in used if labels[at] and (at != main or not distinct)
    }
    taken = ["time" if TIME_HEADER.fullmatch(name) else name.lower() for name in described]
    # A row with units is the time, rather than one of bare numbers; of two that count, the lower counts replicates.
    for at in sorted(used, key=lambda at: (not all(map(says_time, cells[at])), -at)):
        if not labels[at] and (at != main or not distinct):
            role = _role(cells[at], taken)
            if role == "condition" and role in described:
                described[role] = ["_".join(pair) for pair in zip(cells[at], described[role], strict=True)]
            else:
                described[role or f"header {at + 1}"] = cells[at]
            taken.append(role or "")
    timed = all(plain_time(cell) or says_time(cell) for cell in cells[main])
    if distinct or (timed and all(labels[at] for at in used if at != main)):
        samples = cells[main]
    else:
        samples = ["_".join(filter(None, column)) for column in zip(*cells, strict=True)]
    said = "; ".join(f"{name} ({few(dict.fromkeys(own), 3)})" for name, own in list(described.items())[:6])
    notes = [f"The header rows of {label} describe its samples: {said}."] if described else []
    return Header(samples, pd.DataFrame(described, dtype=object) if described else None, notes)
