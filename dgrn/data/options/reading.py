"""The options for reading and preparing expression data. Each is named as its flag."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Self

from dgrn.errors import InputError


@dataclass(frozen=True)
class Reading:
    """How one file becomes a matrix."""

    layer: str | None = None
    worksheet: Any = None  # a name, or one for each source
    gene_column: str | None = None
    ignore_columns: Sequence[str] = ()
    decimal: str | None = None
    samples_in_rows: bool | None = None  # None: no, unless the names say otherwise
    sample_sheet: Any = None
    sum_by: str | None = None

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in fields(cls)]

    @classmethod
    def of(cls, keywords: dict[str, Any]) -> Self:
        """Build the options from a user's keywords, naming any that is unknown."""
        for name in keywords:
            if name not in cls.names():
                close = difflib.get_close_matches(name, cls.names(), 1)
                advice = f"Did you mean {close[0]!r}?" if close else f"Those for reading: {', '.join(cls.names())}."
                raise InputError(f"There is no option {name!r}. {advice}")
        return cls(**{name: value for name, value in keywords.items() if value is not None})

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is '.' or ',', not {self.decimal!r}.")
        if self.samples_in_rows not in (None, True, False):
            raise InputError(f"samples_in_rows is True or False, not {self.samples_in_rows!r}.")
        if isinstance(self.ignore_columns, str):
            object.__setattr__(self, "ignore_columns", (self.ignore_columns,))

    def sample_columns(self) -> list[str]:
        """The columns that the user says describe samples, and so are not expression."""
        named = (getattr(self, name, None) for name in ("condition", "subject", "time", "experiment", "sum_by"))
        return [name for name in named if name is not None]


@dataclass(frozen=True)
class Preparing(Reading):
    """What both methods can do to a matrix."""

    normalise: str = "auto"
    min_mean: float | None = None
    min_detected: float | None = None
    most_variable: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.normalise, bool):
            object.__setattr__(self, "normalise", "on" if self.normalise else "off")
        if self.normalise not in ("auto", "on", "off"):
            raise InputError(f"--normalise is auto, on or off, not {self.normalise!r}.")
        mean, share, count = self.min_mean, self.min_detected, self.most_variable
        if mean is not None and not (isinstance(mean, Real) and mean == mean):
            raise InputError(f"--min-mean is a number, not {mean!r}.")
        if share is not None and not (isinstance(share, Real) and 0 <= share <= 1):
            raise InputError(f"--min-detected is a share of the samples, from 0 to 1, not {share!r}.")
        if count is not None and not (isinstance(count, Integral) and count >= 1):
            raise InputError(f"--most-variable is a number of genes, at least 1, not {count!r}.")

    @property
    def filters(self) -> bool:
        return any(value is not None for value in (self.min_mean, self.min_detected, self.most_variable))
