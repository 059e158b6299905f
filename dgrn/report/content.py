"""The data that the page's scripts draw. Each part has a budget, so a larger run gives no larger page."""

import base64
from typing import Any

import numpy as np
import pandas as pd

from dgrn.network import Network
from dgrn.report import tables, views
from dgrn.report.tables import rounded
from dgrn.story import KnockDowns, Story

PLOTTED_VALUES = 2_000_000  # a byte each
ACTIVITIES = 200_000
MOST_NAMES = 150_000  # that a search can find: more than any genome has
MOST_TIMES = 200  # of one experiment
MOST_EXPERIMENTS = 12
TARGET_SEPARATOR = r",?\s+"  # in drivers.tsv


def content(network: Network, story: Story, knock_downs: KnockDowns | None) -> dict[str, Any]:
    """Genes are positions in "genes", where those that the page is about stand first."""
    edges, unbroken = tables.held_edges(network, story)
    whole = tables.other_tables(network, story) | ({"knock_downs": knock_downs.table} if knock_downs else {})
    held = {name: tables.held_rows(name, table) for name, table in whole.items()} | {"edges": edges}
    if len(left_out := network.tables["left_out"]):
        whole["left_out"], held["left_out"] = left_out, left_out.iloc[: MOST_NAMES // 2]
    genes = _genes(network, story, held)
    held["genes"] = tables.gene_table(network, story, genes)
    totals = {name: len(table) for name, table in (held | whole | {"edges": network.edges}).items()}
    result: dict[str, Any] = {
        "genes": genes.tolist(),
        "roles": {
            role: genes.isin(names).astype(int).tolist()
            for role, names in (
                ("used", network.genes),
                ("regulator", network.regulators),
                ("target", network.searched),
            )
        },
        "tables": {name: tables.encoded(name, table, totals[name], story, genes) for name, table in held.items()},
        "unbroken": {
            end: counts.reindex(genes, fill_value=0).tolist() for end, counts in zip(tables.ENDS, unbroken, strict=True)
        },
        "interactions": network.interactions(edges).where(edges["sign"] != 0, "unknown").tolist(),
        "signs": dict(zip(("up", "down"), network.sign_words, strict=True)),
        "strength": story.strength._asdict(),
        "believed": None if story.edges.passed is None else story.edges.found,
        "rule": story.edges.rule,
        "statuses": story.statuses,
        "conditions": story.conditions,
    }
    room = PLOTTED_VALUES // (2 if network.transport and network.kinetics else 1)
    if story.drivers:
        result["drivers"] = _drivers(network, story, genes)
    if network.transport:
        result["samples"] = _samples(network.transport, genes, room) | {"across": story.across}
        result["convergence"] = rounded(np.array(network.transport.info["convergence"]["errors"]))
    if network.kinetics:
        result["courses"] = _courses(network.kinetics, genes, room)
    return result


def _genes(network: Network, story: Story, held: dict[str, pd.DataFrame]) -> pd.Index:
    """All names, in the order in which they get room for their values."""
    first = [held[name].iloc[:200] for name in ("changes", "targets", "edges") if name in held]
    if story.drivers:
        leading = story.drivers.leading.iloc[:200]
        first += [leading, _leading_targets(leading).explode().rename("gene").to_frame()]
    named = [table.filter(tables.GENE_COLUMNS).to_numpy().ravel() for table in (*first, held["edges"], *held.values())]
    unused = [held[name].iloc[:, 0].to_numpy(object) for name in ("drivers", "left_out") if name in held]
    genes = pd.Index(np.concatenate(named), dtype=object).unique()
    # A model without regulators names none, and a name that holds the separator comes apart.
    genes = genes[genes.isin(network.genes) | genes.isin(np.concatenate([*unused, []]))]
    return genes.append(pd.Index(network.genes, dtype=object).difference(genes)[: max(0, MOST_NAMES - len(genes))])


def _leading_targets(drivers: pd.DataFrame) -> pd.Series:
    return drivers["leading_targets"].fillna("").astype(str).str.split(TARGET_SEPARATOR, regex=True)


def _packed(values: np.ndarray, names: Any, genes: pd.Index, columns: np.ndarray, room: int) -> dict[str, Any]:
    """As many rows as fit, each in 254 steps from its least value to its largest. `names` are the rows' genes."""
    rows = pd.Index(names).get_indexer(genes)
    shown = np.flatnonzero(rows >= 0)[: room // (len(columns) + 12)]
    block = values[np.ix_(rows[shown], columns)].astype(float)
    known = np.isfinite(block)
    low, high = block.min(axis=1, where=known, initial=np.inf), block.max(axis=1, where=known, initial=-np.inf)
    low, high = (np.where(known.any(axis=1), end, 0) for end in (low, high))
    steps = np.round((block - low[:, None]) / np.where(high > low, high - low, 1)[:, None] * 254)
    parts = {
        "steps": np.where(known, steps, 255).astype(np.uint8),
        "ranges": np.column_stack([low, high]).astype("<f4"),
    }
    texts = {name: base64.b64encode(part.tobytes()).decode() for name, part in parts.items()}
    return texts | {"width": len(columns), "genes": shown.tolist()}


def _drivers(network: Network, story: Story, genes: pd.Index) -> dict[str, Any]:
    assert story.drivers
    table, passed = story.drivers.table.iloc[: tables.MOST_DRIVERS], story.drivers.verdict.passed
    values, conditions, condition, times, shared = views.activity(network, table["regulator"].tolist())
    values = values.iloc[: ACTIVITIES // (values.shape[1] + 12)]
    place = {gene: at for at, gene in enumerate(genes)}
    return {
        "passed": None if passed is None else passed[: len(table)].tolist(),
        "how": [story.drivers.how(row) for row in table.to_dict("records")],
        "targets": [[place[name] for name in names if name in place] for names in _leading_targets(table)],
        "activity": _packed(values.to_numpy(), values.index, genes, np.arange(values.shape[1]), ACTIVITIES),
        "names": values.columns.tolist(),
        "conditions": views.short_names(conditions),
        "condition": condition.tolist(),
        "times": None if times is None else times.tolist(),
        "shared": shared,
    }


def _samples(network: Network, genes: pd.Index, room: int) -> dict[str, Any]:
    shown = views.samples(network)
    places, explained = views.sample_places(shown)
    return {
        "values": _packed(shown.values, network.genes, genes, np.arange(len(shown.names)), room),
        "measured": genes.isin(network.genes).astype(int).tolist(),
        "names": shown.names.tolist(),
        "condition": shown.condition.tolist(),
        "pairs": shown.pairs.tolist(),
        "confidence": rounded(shown.confidence),
        "total": shown.total,
        "places": [rounded(axis) for axis in places.T],
        "explained": rounded(explained),
    }


def _courses(network: Network, genes: pd.Index, room: int) -> dict[str, Any]:
    arrays, courses = network.arrays, views.courses(network)
    experiments, points, replicates = [], [], []
    for course in courses[:MOST_EXPERIMENTS]:
        at = views.evenly(len(course.times), MOST_TIMES)
        own = course.replicates[views.evenly(len(course.replicates), MOST_TIMES)]
        times = {"times": course.times[at].tolist(), "replicates": [arrays["sample_times"][k].item() for k in own]}
        experiments.append({"name": course.name, "title": course.title} | times)
        points.append(course.columns[at])
        replicates.append(own)
    columns, single = np.concatenate(points), np.concatenate(replicates)
    values = np.hstack([arrays["values"][:, columns], *([arrays["sample_values"][:, single]] if len(single) else [])])
    acting, (names, treatment) = views.acting(network), views.treatments(network)
    share = values.shape[1] / (values.shape[1] + len(columns))
    return {
        "experiments": experiments,
        "titles": [course.title for course in courses],
        "treatments": views.short_names(names),
        "treatment": treatment.tolist(),
        "time": views.time_label(network),
        "settings": {name: network.info["settings"].get(name) for name in ("hill", "delay", "stimulus_end")},
        "measured": genes.isin(network.genes).astype(int).tolist(),
        "values": _packed(values, network.genes, genes, np.arange(values.shape[1]), int(room * share)),
        "acting": _packed(acting.to_numpy(), acting.index, genes, columns, ACTIVITIES),
        "curves": _packed(arrays["curves"], network.searched, genes, columns, int(room * (1 - share))),
    }
