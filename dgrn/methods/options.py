"""The options that every method has."""

from typing import Any

from dgrn.options import Whole, option, record
from dgrn.runtime.options import RunOptions


@record()
class MethodOptions(RunOptions):
    top: Any = option(Whole(1, or_all=True), "edges to keep", default=100_000)  # None once checked, for "all"
    seed: int = option(Whole(0, 2**63 - 1), "for all random draws; the number of workers changes none", default=0)
