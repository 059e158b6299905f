"""What a study's table of samples means. Each view has one value for each sample, empty or NaN where none is given."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from dgrn.data.names import as_names, few, flag, plural
from dgrn.data.study import Study
from dgrn.data.vocabulary import BASELINE, CATEGORICAL, UNSET, USUAL_COLUMNS, core
from dgrn.errors import InputError

_FEW_LEVELS = 3  # 0, 1 and "unknown" are labels; more numbers with a word among them are a measurement
_DEPENDENT = 1e-8  # the share of a covariate's length that earlier ones leave, below which it adds nothing


@dataclass(frozen=True)
class Disagreement:
    """The cell of a sample whose rows in the sheet differ there. It is a fault only in a column that is used."""

    sample: str
    values: tuple[str, ...]

    def __str__(self) -> str:
        return "; ".join(self.values)


class Covariates(NamedTuple):
    matrix: np.ndarray  # (samples, k) float64: centred, of full rank, without an intercept
    names: list[str]  # "age", or "batch=b2" for each level of a text column but its first


def column_names(study: Study) -> list[str]:
    return [] if study.annotations is None else [str(column) for column in study.annotations.columns]


def usual_column(study: Study, role: str) -> str | None:
    """The column that has one of the usual names for a role, the role's own first."""
    columns = sorted(column_names(study))
    patterns = (role, USUAL_COLUMNS[role])
    return next((c for pattern in patterns for c in columns if re.fullmatch(pattern, core(c), re.IGNORECASE)), None)


def cells(study: Study, column: str, option: str) -> pd.Series:
    """A column as the source has it. `option` is the flag that named it."""
    columns = column_names(study)
    for spell in (str, str.casefold, lambda name: core(name).casefold()):
        if study.annotations is not None and spell(column) in (spelled := list(map(spell, columns))):
            found = study.annotations.iloc[:, spelled.index(spell(column))]
            break
    else:
        has = f"Its annotations are {few(columns, 20)}." if columns else "Give a --sample-sheet that has it."
        raise InputError(f"{option} names {column!r}, but the samples of {study.label} have no such column. {has}")
    if found.dtype == object and (cell := next((c for c in found if isinstance(c, Disagreement)), None)):
        raise InputError(
            f"The sample sheet has different rows for sample {cell.sample}: its {column!r} is "
            f"{' and '.join(map(repr, cell.values[:3]))}. Make them agree."
        )
    return found


def as_labels(column: pd.Series) -> np.ndarray:
    codes, levels = pd.factorize(column, use_na_sentinel=False)
    return as_names(["" if text in UNSET else normalize("NFC", text) for text in as_names(levels)])[codes]


def labels(study: Study, column: str, option: str) -> np.ndarray:
    """A column as text."""
    return as_labels(cells(study, column, option))


def _as_numbers(texts: np.ndarray) -> np.ndarray:
    """NaN for what is no number. A comma is a decimal mark unless it may group thousands."""
    codes, levels = pd.factorize(texts)
    commas = any(re.fullmatch(r"[-+]?(\d+,(\d\d?|\d{4,})|0,\d+)", text) for text in levels)
    spelled = [text.replace(",", ".") if commas else text for text in levels]
    return pd.to_numeric(pd.Series(spelled, dtype=object), errors="coerce").to_numpy(float)[codes]


def numbers(study: Study, column: str, option: str) -> np.ndarray:
    """A column of numbers."""
    texts = labels(study, column, option)
    values = _as_numbers(texts)
    if (wrong := np.flatnonzero(np.isnan(values) & (texts != ""))).size:
        raise InputError(
            f"{flag(option, column)} needs numbers, but sample {study.samples[wrong[0]]} of {study.label} has "
            f"{texts[wrong[0]]!r}."
        )
    return values


def spelled_alike(values: np.ndarray, where: str, role: str) -> np.ndarray:
    """Refuse labels that differ only as a slip of typing would."""
    spellings: dict[str, str] = {}
    for one in sorted(set(values)):
        if (other := spellings.setdefault(normalize("NFKC", one).casefold().rstrip("."), one)) != one:
            raise InputError(f"{where} has both {other!r} and {one!r}. Spell each {role} one way.")
    return values


def _role(study: Study, role: str, column: str | None) -> np.ndarray | None:
    column = usual_column(study, role) if column is None else column
    if column is None:
        return None
    return spelled_alike(labels(study, column, f"--{role}"), f"The column {column!r}", role)


def conditions(study: Study, column: str | None = None) -> np.ndarray | None:
    """Each sample's condition, from the named column or else the usual one; None if there is none."""
    return _role(study, "condition", column)


def experiments(study: Study, column: str | None = None) -> np.ndarray | None:
    """The time course that each sample is in, likewise."""
    return _role(study, "experiment", column)


def baseline(levels: Iterable[str]) -> str | None:
    """The one condition that is plainly the control, if there is one."""
    found = {level for level in levels if BASELINE.fullmatch(level)}
    return found.pop() if len(found) == 1 else None


def joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    """One label for each combination, as in D1_6h; empty where a part is."""
    if len(parts) == 1:
        return parts[0]
    codes, rows = pd.MultiIndex.from_arrays(parts).factorize()
    clash = len({"_".join(row) for row in rows}) < len(rows)  # a_b with c, and a with b_c
    return as_names([(" | " if clash else "_").join(row) if all(row) else "" for row in rows])[codes]


def subjects(study: Study, columns: Sequence[str] = ()) -> np.ndarray | None:
    """Each sample's subject, from one column or several, or else the usual one; None if there is none."""
    named = list(columns) or list(filter(None, [usual_column(study, "subject")]))
    return joined([labels(study, column, "--subject") for column in named]) if named else None


def tally(values: Iterable[str], limit: int = 8) -> str:
    """Each label with its number of samples, for a message."""
    counts = Counter(values)
    levels = sorted(counts, key=lambda level: re.sub(r"\d+", lambda digits: digits[0].zfill(12), level))
    return few((f"{level[:28] or 'not given'} ({counts[level]:,})" for level in levels), limit)


def covariates(studies: Sequence[Study], columns: Sequence[str]) -> Covariates:
    """The design matrix of the named columns, over the samples of all the studies in order.

    Numbers are used as they are, unless the column's name (batch, donor) says that they only label. Text has an
    indicator for each level but the first. What earlier columns already explain is left out.
    """
    samples = np.concatenate([study.samples for study in studies])
    terms: dict[str, np.ndarray] = {}
    for column in columns:
        texts = np.concatenate([labels(study, column, "--covariates") for study in studies])
        if (absent := texts == "").any():
            raise InputError(
                f"The covariate {column!r} has no value for {plural(int(absent.sum()), 'sample')} "
                f"({few(samples[absent])}). Fill them in, or leave them out with {flag('--where', column + '!=')}."
            )
        values, levels = _as_numbers(texts), sorted(set(texts))
        typed = isinstance(cells(studies[0], column, "--covariates").dtype, pd.CategoricalDtype)
        labelling = typed or CATEGORICAL.fullmatch(core(column))
        if np.isfinite(values).all() and not labelling:
            terms[column] = values
        elif not labelling and 2 * np.isfinite(values).sum() > len(values) and len(levels) > _FEW_LEVELS:
            odd = few(map(repr, sorted(set(texts[~np.isfinite(values)]))), 3)
            raise InputError(f"The covariate {column!r} is a number for most samples, but also {odd}. Correct those.")
        elif len(levels) > len(samples) / 2 + 1:
            raise InputError(
                f"The covariate {column!r} has {len(levels):,} different labels for {len(samples):,} samples, so "
                f"removing it would leave next to nothing."
            )
        else:
            spelled_alike(texts, f"The column {column!r}", "level")
            terms |= {f"{column}={level}": (texts == level).astype(float) for level in levels[1:]}
    kept: dict[str, np.ndarray] = {}
    basis = np.empty((len(terms), len(samples)))
    for name, values in terms.items():
        centred, earlier = values - values.mean(), basis[: len(kept)]
        rest = centred - earlier @ centred @ earlier
        if (length := np.linalg.norm(rest)) > _DEPENDENT * np.linalg.norm(values):
            basis[len(kept)], kept[name] = rest / length, centred
    return Covariates(np.array(list(kept.values())).reshape(len(kept), len(samples)).T, list(kept))
