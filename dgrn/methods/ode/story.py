"""What an ODE search was given and found, and what not to believe."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dgrn.data.names import few, plural
from dgrn.methods import telling
from dgrn.methods.ode.words import PAPER_STATUSES, STATUSES, UNEXPLAINED, table_columns
from dgrn.story import Column, Fact, KnockDowns, Story, Strength, Verdict, counted, listed

if TYPE_CHECKING:
    from dgrn.methods.ode.result import OdeNetwork

LIKELY = 0.8  # the frequency above which an edge counts as found
FEW_POINTS = 20  # in all experiments: a model with one regulator has four parameters, and there are many to try
MOSTLY = 0.7  # of the targets
SURE_P = 10.0  # -log10 of a p-value that stays small when corrected for every pair of a genome
KNOCKED, MOVED = 12, 15  # regulators whose knock-out the report predicts, and genes shown for each
CAUTION = Column("Why this edge deserves extra doubt, if it does.")
UNMEASURED = (
    "A regulator that was not measured, or acts without a change in its mRNA, is replaced by a gene that resembles it."
)


def tell(network: "OdeNetwork") -> Story:
    paper, ok = network.info["parameters"]["search"] == "paper", (network.targets["status"] == "ok").to_numpy()
    arms = _arms(network)
    columns = table_columns(*arms, paper=paper)
    story = Story(
        compared=_compared(network),
        drivers=telling.drivers_of(network, arms, network.info.get("time_unit", "")),
        edges=_believed(network, ok),
        explained=_explained(network),
        strength=Strength("score", 1.0),
        cautions=_cautions(network, ok),
        columns=columns | {"edges": columns["edges"] | {"caution": CAUTION}},
        statuses=STATUSES,
        annotate=partial(_annotated, network),
        knock_downs=partial(_knock_downs, network),
    )
    if not paper:
        return story
    rule = "The paper's p-values are not corrected, and do not separate true edges. --search guided gives a rule."
    return replace(
        story,
        edges=Verdict(None, "Edges were ranked, but not tested", rule) if len(network.edges) else story.edges,
        strength=Strength("score", SURE_P),
        cautions=["Over a whole network, the paper's search ranks edges little better than chance.", *story.cautions],
        statuses=PAPER_STATUSES,
    )


def _arms(network: "OdeNetwork") -> tuple[str, str]:
    """The names of the control and of the treated conditions."""
    courses = network.info.get("courses", ())
    control, treated = (
        list(dict.fromkeys(course["condition"] for course in courses if course["control"] == is_control))
        for is_control in (True, False)
    )
    return listed(control) or "the control", treated[0] if len(treated) == 1 else "the treated courses"


def _donors(network: "OdeNetwork") -> set[str]:
    return {course["subject"] for course in network.info.get("courses", ())} - {""}


def _compared(network: "OdeNetwork") -> list[Fact]:
    info, times = network.info, network.arrays["times"]
    names, donors = info["experiments"], _donors(network)
    facts = [Fact("Conditions", " against ".join(_arms(network)[::-1]))] if "drivers" in network.tables else []
    which = f" from {plural(len(donors), 'donor')}" if len(donors) > 1 else f": {few(names)}"
    facts.append(Fact("Time courses", f"{len(names):,}{which}"))
    span = f"{len(np.unique(times)):,} times from {times.min():g} to {times.max():g} {info.get('time_unit', '')}"
    samples = len(network.arrays.get("sample_times", times))
    facts.append(Fact("Samples", f"{samples:,}, at {span.strip()}"))
    return [*facts, *telling.sample_facts(info), telling.gene_fact(network)]


def _believed(network: "OdeNetwork", ok: np.ndarray) -> Verdict:
    edges, targets = network.edges, network.targets
    likely = (edges["score"] > LIKELY).to_numpy()
    passed = likely & edges["target"].isin(targets["target"][ok]).to_numpy()
    rule = f"The rule is a probability above {LIKELY}, into a target that its regulators explain."
    if network.info["settings"].get("regulon_trust"):
        # The kinetics alone cannot take an edge so high where their rival is as sure.
        resembling = likely & edges["target"].isin(targets["target"][targets["unmeasured"] > LIKELY]).to_numpy()
        if resembling.any():
            some = f"{resembling.sum():,}" if (passed & ~resembling).any() else "all"
            passed = passed | resembling
            rule = (
                f"The rule is a probability above {LIKELY}. For {some} of them that comes from the target's likeness "
                "to the regulator's known targets, and not from timing."
            )
    sentence = f"{'At least ' * bool(network.cut_short and passed[-1:].any())}{counted(int(passed.sum()), 'edge')}"
    if "known" in edges and passed.any():
        rule += f" The prior lists {edges['known'][passed].sum():,} of them."
    if "donors" in edges and passed.any():
        donors = len(_donors(network))
        rule += f" Of these, {(2 * edges['donors'][passed] > donors).sum():,} hold in most of the {donors} donors."
    return Verdict(passed, f"{sentence} can be believed", rule)


def _explained(network: "OdeNetwork") -> Verdict:
    status = network.targets["status"]
    ok, others = (status == "ok").to_numpy(), status[status != "ok"].value_counts()
    sentence = f"{f'{ok.sum():,}' if ok.any() else 'None'} of {plural(len(ok), 'target')} explained by regulators"
    rest = [f"{count:,} {UNEXPLAINED.get(word, word)}" for word, count in others.items()]
    return Verdict(ok, sentence, f"{listed(rest)}." if rest else "Each has the status ok.")


def _cautions(network: "OdeNetwork", ok: np.ndarray) -> list[str]:
    cautions, points = [], len(network.arrays["times"])
    if network.info["settings"].get("unmeasured", 0) > MOSTLY:
        cautions.append(
            "Most genes follow something unmeasured, such as the stimulus itself. So edges are ranked mostly by "
            "co-expression and any known network, not by timing."
        )
    if ok.mean() < 0.5:
        share = "most targets" if ok.any() else "every target"
        cautions.append(f"For {share}, the time courses single out no regulator. A missing edge may still be real.")
    if points < FEW_POINTS:
        cautions.append(f"With {plural(points, 'time point')} in all, many models fit equally well.")
    if "groups" in network.tables and (alike := len(network.tables["groups"])):
        cautions.append(f"{alike:,} regulators have look-alikes, which these data cannot tell apart from them.")
    return [*cautions, UNMEASURED]


def _annotated(network: "OdeNetwork", edges: pd.DataFrame) -> pd.DataFrame:
    """An edge carries its target's status, unless that is ok."""
    status = edges["target"].map(network.targets.set_index("target")["status"]).fillna("ok")
    return edges.assign(caution=status.where(status != "ok", ""))


def _knock_downs(network: "OdeNetwork") -> KnockDowns | None:
    """Only regulators with edges that can be believed: any other's prediction would be noise."""
    from dgrn.methods.ode.predict import predictions
    from dgrn.methods.ode.predict_options import PredictOptions

    hubs = network.believed["regulator"].value_counts(sort=False).nlargest(KNOCKED).index.tolist()
    if not hubs or network.models.empty:
        return None
    table = predictions(network, PredictOptions(hubs, top=MOVED), aside=True)
    table = table[(table["perturbed"] != table["gene"]) & (table["probability"] > 0)]
    about = (
        f"What the fitted models expect if one gene is switched off, for the {plural(len(hubs), 'regulator')} with "
        "most believed targets. These are experiments to try, not findings; grey rows are less likely than not. "
        "dgrn predict takes any gene."
    )
    return KnockDowns(table, about) if len(table) else None
