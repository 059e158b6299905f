"""The options that say which samples form time courses."""

from dataclasses import dataclass
from numbers import Real

from dgrn.data.options.reading import Preparing
from dgrn.errors import InputError


@dataclass(frozen=True)
class SeriesOptions(Preparing):
    """The options of `load_time_courses`."""

    time: str | None = None
    experiment: str | None = None
    log_base: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        base = self.log_base
        if base is not None and not (isinstance(base, Real) and 1 < base < float("inf")):
            raise InputError(f"--log-base is a number above 1, such as 2 or 10, not {base!r}.")
