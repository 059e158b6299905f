"""What a Double OT run compared and found, and what not to believe."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dgrn.data.names import plural
from dgrn.methods import telling
from dgrn.methods.ot.words import UNNAMED, table_columns
from dgrn.story import FALSE_SHARE, Fact, Story, Strength, Verdict, listed

if TYPE_CHECKING:
    from dgrn.methods.ot.result import OtNetwork

FEW_SAMPLES = 20  # below this, a correlation of 0.5 is within chance
SURE_EFFECT = np.log(100)  # the score of a direct edge at odds of 99 to 1
ASSOCIATION = "An edge is an association, not proof of regulation: a cell type or a batch can link genes too."


def tell(network: "OtNetwork") -> Story:
    design = network.info.get("design", {})
    sizes = design.get("conditions") or dict.fromkeys(UNNAMED, len(network.pairs))
    names = first, *others = tuple(sizes)
    second = others[0] if others else first
    best = float(network.edges["score"].max()) if len(network.edges) else 1.0
    return Story(
        compared=_compared(network, sizes),
        conditions=names,
        across=_across(network),
        changed=partial(_changed, network),
        drivers=telling.drivers_of(network, (first, second)),
        changes=_changes(network),
        edges=_believed(network),
        strength=Strength("score", max(best, SURE_EFFECT) if network.direct else best),
        cautions=_cautions(network, sizes),
        columns=table_columns(first, second, direct=network.direct, across=_across(network)),
        annotate=partial(_annotated, network),
    )


def _across(network: "OtNetwork") -> bool:
    """Whether an edge links the regulator before with the target after, and nothing else: the paper's cost."""
    return network.info["parameters"].get("cost", "paper") == "paper"


def _compared(network: "OtNetwork", sizes: dict[str, int]) -> list[Fact]:
    design, parameters = network.info.get("design", {}), network.info["parameters"]
    groups = [f"{name} ({plural(size, 'cell' if design.get('cells') else 'sample')})" for name, size in sizes.items()]
    if len(groups) == 1:
        facts = [Fact("Samples", f"{sum(sizes.values()):,}, in one condition, so nothing is compared")]
    else:
        facts = [Fact("Conditions", " against ".join(groups[::-1]))]
    if parameters["paired"]:
        facts.append(Fact("Pairs", f"{len(network.pairs):,}, by their names"))
    elif _across(network):
        facts.append(Fact("Pairs", f"{len(network.pairs):,}, matched by their expression"))
        if spare := sum(sizes.values()) - network.pairs["before"].nunique() - network.pairs["after"].nunique():
            design = design | {"unused": design.get("unused", {}) | {"without a partner": spare}}
    if design.get("covariates"):
        facts.append(Fact("Corrected for", listed(design["covariates"])))
    facts += telling.sample_facts(design)
    if design.get("prior") is not None:
        facts.append(Fact("Known network", design["prior"] or "given"))
    return [*facts, telling.gene_fact(network)]


def _believed(network: "OtNetwork") -> Verdict:
    permutations = network.info["parameters"]["permutations"]
    passed = telling.significant(network.edges, "q_value")
    if passed is None or 0 < permutations < 1 / FALSE_SHARE:
        rule = "None can be called sure" + ", and their number is only a cut-off" * network.cut_short
        return Verdict(None, "Edges were ranked, but not tested", f"{rule}. A run with --permutations 100 tests them.")
    sentence = f"{telling.at_least(network, passed, 'edge')} can be believed"
    return Verdict(passed, sentence, f"The rule is {telling.Q_RULE}")


def _changes(network: "OtNetwork") -> Verdict | None:
    if "change" not in network.edges:
        return None
    if (passed := telling.significant(network.edges, "change_q")) is None:
        return Verdict(None, "Changes in edges were not tested", "There are too few independent samples.")
    sentence = f"{telling.counted(int(passed.sum()), 'edge')} changed in strength"
    return Verdict(passed, sentence, f"The rule is q < {FALSE_SHARE}, among the edges that the run kept.")


def _changed(network: "OtNetwork") -> pd.DataFrame:
    edges = network.edges[network.edges["change_q"] < FALSE_SHARE].sort_values("change_q", kind="stable")
    sizes = edges[["r_before", "r_after"]].abs()
    closer, absent = sizes["r_after"] > sizes["r_before"], sizes.min(axis=1) < sizes.max(axis=1) / 2
    cases = {"gained": absent & closer, "lost": absent, "reversed": edges["r_before"] * edges["r_after"] < 0}
    kind = np.select([*cases.values(), closer], [*cases, "stronger"], "weaker")
    return edges.assign(kind=kind).filter(["regulator", "target", "kind", "r_before", "r_after", "change_q", "known"])


def _cautions(network: "OtNetwork", sizes: dict[str, int]) -> list[str]:
    info, cautions = network.info, []
    if not info.get("convergence", {}).get("converged", True):
        cautions.append("The computation did not converge, so the order of the edges is approximate.")
    if _across(network):
        if not info.get("alignment", {}).get("informative", True):
            cautions.append(
                "The samples could not be paired better than by chance, and every edge rests on those pairs."
            )
        cautions.append(
            "The published cost links a gene before with another after. On real tissue its best edges mostly "
            "join highly expressed genes."
        )
    else:
        cautions += _design_cautions(network)
    if (total := min(sizes.values()) if _across(network) else sum(sizes.values())) < FEW_SAMPLES:
        cautions.append(f"With {plural(total, 'sample')}, many genes correlate by chance: do not rely on one edge.")
    return [*cautions, ASSOCIATION]


def _design_cautions(network: "OtNetwork") -> list[str]:
    design, cautions = network.info["design"], []
    compared, trust = "drivers" in network.tables, network.info["evidence"].get("prior")
    if trust == 0:
        cautions.append("The known network does not fit these data, so it is no guide. Is it for this organism?")
    if compared and design["cells"] and design["subjects"] == sum(design["conditions"].values()):
        cautions.append(
            "Each cell counts as an independent sample, so the q-values speak of these cells, not of other donors. "
            "With donors, use --subject."
        )
    if compared and trust is None:
        cautions.append(
            "Without a known network (--prior), a driver is a gene that changed along with its partners. "
            "It may as well be an effect as a cause."
        )
    elif compared and (network.drivers["q_value"] < FALSE_SHARE).sum() > 1:
        cautions.append(
            "Regulators that share known targets rise and fall together, so not every driver need be a cause."
        )
    if trust:
        cautions.append(
            "The known network shapes the edges: a gene ranks high if it resembles a regulator's known targets, "
            "even where the regulator's own mRNA does not follow it."
        )
    return cautions


def _annotated(network: "OtNetwork", edges: pd.DataFrame) -> pd.DataFrame:
    """The paper's score is a mass, which does not say how close the link is."""
    if not _across(network):
        return edges
    rows = pd.Index(network.regulators).get_indexer(edges["regulator"])
    columns = pd.Index(network.genes).get_indexer(edges["target"])
    return edges.assign(
        correlation=np.where((rows >= 0) & (columns >= 0), network.plan.entries(rows, columns)[1], np.nan)
    )
