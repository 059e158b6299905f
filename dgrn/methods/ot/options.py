"""The options of Double OT."""

from typing import Any

from dgrn.data.limits import MIN_SAMPLES
from dgrn.data.options.conditions import ConditionOptions
from dgrn.methods.options import MethodOptions
from dgrn.options import Choice, Effect, Number, Options, Source, Switch, Whole, option, record

MOST_REPLICATES = 100_000


@record("which edges to believe")
class Believing(Options):
    direct: bool = option(Switch(), "score each edge by its effect given the target's other regulators", default=False)
    permutations: int = option(Whole(0, MOST_REPLICATES), "add q_value, from N runs on shuffled data", default=0)
    bootstrap: int = option(Whole(0, MOST_REPLICATES), "add stability, from N runs on resampled samples", default=0)


@record("sample alignment")
class Aligning(Options):
    align: str = option(Choice("whitened", "paper"), "how samples are paired", default="whitened")
    budget: int | None = option(
        Whole(MIN_SAMPLES, metavar="S"),
        "pairs to make; else the smaller number of samples",
        default=None,
        unless="paired",
    )
    components: int | None = option(
        Whole(1, metavar="R"),
        "principal components kept by --align paper (all), or the most factors damped (64)",
        default=None,
        unless="paired",
    )
    align_reg: float = option(
        Number(0), "entropic regularisation, or 0 for exact", default=0.005, only={"align": "paper"}, unless="paired"
    )


@record("gene-level transport")
class OtOptions(Aligning, Believing, ConditionOptions, MethodOptions):
    cost: str = option(
        Choice("fused", "paper"),
        "fused: all samples, within and across the conditions; paper: one gene before against another after",
        default="fused",
        formerly="paper",
        group="",
    )
    prior: Any = option(
        Source("EDGES"),
        "a known network, signed or not, such as CollecTRI; believed as far as the data bear it out",
        default=None,
        only={"cost": "fused"},
        group="",
    )
    reg: float | None = option(Number(0), "entropic regularisation; else 0.1, or 0.05 with --cost paper", default=None)
    relax: float | None = option(Number(0), "marginal relaxation; else 0.3, or 0.05 with --cost paper", default=None)
    store_cost: bool = option(Switch(), "write cost.zarr", default=True, effect=Effect.NONE)
