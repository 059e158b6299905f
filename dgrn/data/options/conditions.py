"""The options that say which samples are compared."""

from collections.abc import Sequence
from dataclasses import dataclass

from dgrn.data.options.reading import Preparing
from dgrn.errors import InputError


@dataclass(frozen=True)
class ConditionOptions(Preparing):
    """The options of `load_conditions`."""

    condition: str | None = None
    compare: Sequence[str] | None = None
    subject: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        pair = self.compare
        if pair is not None and not (isinstance(pair, list | tuple) and len(set(pair)) == len(pair) == 2):
            raise InputError(f"--compare takes two different conditions, before and after, not {pair!r}.")
