"""The two stages' stories as one."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dgrn.methods import telling
from dgrn.network import Network
from dgrn.story import Column, Columns, Fact, Story, Strength, Verdict, counted

if TYPE_CHECKING:
    from dgrn.methods.pipeline.result import PipelineNetwork

DISAGREE = "signs_disagree"
ENDS = list(telling.ENDS)


def tell(network: "PipelineNetwork") -> Story:
    first, second = network.transport.story, network.kinetics.story
    edges = telling.ENDS | {
        "score": Column("The edge's ranks in the two methods, joined into one number from 0 to 1; no probability."),
        "sign": Column("The role in the time courses' models or, where they give none, the correlation's sign."),
        "(ot|ode)_rank": Column("The edge's place in that method's own list."),
    }
    edges |= _prefixed(first, "ot", "Two conditions") | _prefixed(second, "ode", "Time courses")
    edges |= {name: story.columns["edges"][name] for story, name in ((first, "correlation"), (second, "caution"))}
    return Story(
        compared=_joined(first.compared, second.compared),
        conditions=first.conditions,
        drivers=first.drivers or second.drivers,
        across=first.across,
        changes=first.changes,
        changed=first.changed,
        edges=_believed(network),
        explained=second.explained,
        strength=Strength("score", 1.0),
        cautions=[first.cautions[0], *second.cautions, *first.cautions[1:]],
        columns=(second.columns | first.columns if first.drivers else first.columns | second.columns)
        | {"edges": edges},
        statuses=second.statuses | {DISAGREE: "The two conditions and the time courses give it opposite signs."},
        annotate=partial(_annotated, first, second),
        knock_downs=second.knock_downs,
    )


def _prefixed(story: Story, prefix: str, source: str) -> Columns:
    """Of a stage's columns, only those that decide what is believed stay in view."""
    return {
        f"{prefix}_{name}": Column(
            f"{source}: {column.meaning}", main=f"{prefix}_{name}" in ("ot_q_value", "ode_score")
        )
        for name, column in story.columns["edges"].items()
    }


def _joined(first: list[Fact], second: list[Fact]) -> list[Fact]:
    shared = {fact.label for fact in first} & {fact.label for fact in second}
    return first + [Fact(f"{label} (courses)" if label in shared else label, text) for label, text in second]


def _among(network: Network, stage: Network, verdict: Verdict) -> np.ndarray | None:
    """Which of the merged edges pass this test of a stage's."""
    if verdict.passed is None:
        return None
    return pd.MultiIndex.from_frame(network.edges[ENDS]).isin(
        pd.MultiIndex.from_frame(stage.edges[verdict.passed][ENDS])
    )


def _opposed(edges: pd.DataFrame) -> np.ndarray:
    return (edges["ot_sign"] * edges["ode_sign"] < 0).to_numpy()


def _believed(network: "PipelineNetwork") -> Verdict:
    """The search has seen both kinds of data, so its rule counts; Double OT's adds edges where it has one."""
    passed, verdict = np.zeros(len(network.edges), bool), network.kinetics.story.edges
    rule = verdict.rule
    if (found := _among(network, network.kinetics, verdict)) is not None:
        passed |= found
    if (found := _among(network, network.transport, network.transport.story.edges)) is not None:
        passed |= found & ~_opposed(network.edges)
        rule += " Edges that pass Double OT's test count too, unless the time courses give the opposite sign."
    return Verdict(passed, f"{counted(int(passed.sum()), 'edge')} can be believed", rule)


def _annotated(first: Story, second: Story, edges: pd.DataFrame) -> pd.DataFrame:
    edges = second.annotate(first.annotate(edges))
    return edges.assign(caution=(edges["caution"] + np.where(_opposed(edges), f" {DISAGREE}", "")).str.strip())
