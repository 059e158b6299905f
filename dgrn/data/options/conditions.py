"""The options that say which samples are compared."""

from collections.abc import Sequence
from typing import Any

from dgrn.data.options.reading import SAMPLES, Preparing
from dgrn.options import Effect, Source, Switch, Texts, option, record


@record(SAMPLES, Effect.DATA)
class ConditionOptions(Preparing):
    before: Any = option(
        Source("MATRIX"), "genes x samples: a file, a DataFrame or an AnnData", kw_only=False, argument=True
    )
    after: Any = option(
        Source("AFTER"),
        "the second condition; omit it if a sample sheet splits the first table, or for one condition",
        default=None,
        kw_only=False,
        argument=True,
    )
    paired: bool | None = option(
        Switch("unpaired", "ignore sample names, and align the samples"),
        "pair the samples that are named in both conditions",
        default=None,
        group="",
    )
    compare: Sequence[str] | None = option(
        Texts(("BEFORE", "AFTER")), "the two conditions, as --condition's column names them", default=None
    )
    covariates: Sequence[str] = option(
        Texts("COLUMN"), "columns, such as batch, cell type or age, whose effects are removed", default=()
    )
    equal_mass: bool = option(
        Switch(),
        "give all genes the same mass, as z-scores and log ratios need with --cost paper",
        default=False,
        effect=Effect.RESULT,
        group="gene-level transport",
    )
