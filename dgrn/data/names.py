"""Names of genes and samples: as text, in order, and in messages."""

import re
import shlex
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


def few(names: Iterable[Any], limit: int = 4) -> str:
    """The first names, for a message."""
    first = [name if len(name) <= 40 else name[:37] + "..." for name in map(str, islice(names, limit + 1))]
    return ", ".join(first[:limit]) + (" and others" if len(first) > limit else "")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def flag(name: str, *values: Any) -> str:
    """A flag with its values, as it can be pasted into a shell."""
    words = [shlex.quote(str(value)) for value in values]
    if len(values) == 1 and str(values[0]).startswith("-"):  # it would pass for another flag
        return f"{name}={words[0]}"
    return " ".join([name, *words])


def shape_of(name: str) -> str:
    """What names that are numbered in one series have in common."""
    return re.sub(r"\d+", "0", name)


def as_text(value: Any) -> str:
    """A name or label as text, without surrounding spaces; empty where missing."""
    if isinstance(value, bytes):
        value = value.decode()
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, tuple):
        return "_".join(map(as_text, value))
    if value is None or pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer() and abs(float(value)) < 1e15:
        return str(int(value))
    return str(value)


def as_names(values: Any) -> np.ndarray:
    """`as_text` of each value, as an object array."""
    array = np.asarray(values, dtype=object) if not isinstance(values, list) else values
    try:
        return np.fromiter(map(str.strip, array), object, len(array))
    except TypeError:
        return np.fromiter(map(as_text, array), object, len(array))


class Sorted(NamedTuple):
    """Distinct names in order, and where they stand in their source."""

    names: np.ndarray
    at: np.ndarray  # the first position of each
    repeats: dict[str, np.ndarray]  # name -> all its positions
    text: pa.Array  # the names again, for Arrow's kernels


def sort_names(names: np.ndarray) -> Sorted:
    """Sort by code point, which no locale changes."""
    text = pa.array(names, pa.large_string())
    order = pc.sort_indices(text).to_numpy().astype(np.intp)
    text = text.take(order)
    first = np.ones(len(names), bool)
    first[1:] = pc.not_equal(text[1:], text[:-1]).to_numpy(zero_copy_only=False)
    if first.all():
        return Sorted(names[order], order, {}, text)
    starts = np.flatnonzero(first)
    ends = np.append(starts[1:], len(names))
    many = ends - starts > 1
    repeats = {names[order[a]]: order[a:b] for a, b in zip(starts[many], ends[many], strict=True)}
    return Sorted(names[order[starts]], order[starts], repeats, text.take(starts))


def positions(names: Any, among: Any) -> np.ndarray:
    """Where each name stands among distinct names; -1 where it does not."""
    found = pc.index_in(pa.array(names, pa.large_string()), pa.array(among, pa.large_string()))
    return found.fill_null(-1).to_numpy().astype(np.intp)
