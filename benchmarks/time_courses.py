"""Predicted knock-outs, knock-outs as input, and drivers and donors in T cells. Prints docs/figures/time-courses.md."""

import logging
import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from measure import SHARED_DATA, print_table, seconds
from sklearn.linear_model import RidgeCV

import dgrn
from tests.support.thermodynamic import with_knockouts

FRESH_SEEDS = 101, 102, 103
LARGE = 0.1  # a predicted change, where each network's highest value is 1


class Network(NamedTuple):
    name: str
    series: list[pd.DataFrame]
    truth: pd.DataFrame
    knockouts: pd.DataFrame  # genes x knock-outs
    wild: pd.Series | None  # one more measurement of the wild type


def networks() -> Iterator[Network]:
    for number in (1, 2):
        stem = SHARED_DATA / "dream4" / f"insilico_size100_{number}"
        rows = pd.read_csv(f"{stem}_timeseries.tsv", sep="\t", index_col=0)
        series = [rows.iloc[start : start + 21].T for start in range(0, len(rows), 21)]
        truth = pd.read_csv(f"{stem}_goldstandard_signed.tsv", sep="\t").iloc[:, :2]
        knockouts, wild = (pd.read_csv(f"{stem}_{name}.tsv", sep="\t") for name in ("knockouts", "wildtype"))
        truth.columns = ["regulator", "target"]
        yield Network(f"DREAM4 {number}", series, truth, knockouts.set_axis(knockouts.columns).T, wild.iloc[0])
    for seed in FRESH_SEEDS:
        yield Network(f"Fresh {seed}", *with_knockouts(100, seed), None)


def ridge_changes(series: list[pd.DataFrame], before: pd.Series) -> pd.DataFrame:
    """Each point regressed on the one before, then two steps with one gene held at 0: genes x knock-outs."""
    earlier, later = (np.hstack([table.iloc[:, part] for table in series]).T for part in (slice(-1), slice(1, None)))
    weights = RidgeCV(np.geomspace(0.01, 100, 9)).fit(earlier, later).coef_
    genes = series[0].index
    held = changes = -np.diag(before[genes])
    for _ in range(2):
        changes = np.where(np.eye(len(genes)), held, weights @ changes)
    return pd.DataFrame(changes, genes, genes)


def pairs(table: pd.DataFrame, rows: pd.DataFrame) -> np.ndarray:
    return table.to_numpy()[table.index.get_indexer(rows["gene"]), table.columns.get_indexer(rows["perturbed"])]


def prediction() -> None:
    rows = []
    for network in networks():
        found = dgrn.ode_search(network.series).predict(each=True).query("perturbed != gene")
        measured, before = pairs(network.knockouts, found), found.groupby("gene")["before"].first()
        change = measured - found["before"]
        covariance = pd.concat(network.series, axis=1).T.cov()
        slopes = -covariance / np.diag(covariance) * before[covariance.columns]
        peers = (pairs(each, found) for each in (ridge_changes(network.series, before), slopes))
        held = (found["after_low"] <= measured) & (measured <= found["after_high"])
        single = "" if network.wild is None else found["change"].corr(measured - found["gene"].map(network.wild))
        r = [np.corrcoef(each, change)[0, 1] for each in (found["change"], *peers)]
        rows.append([network.name, *r, single, held.mean(), held[found["change"].abs() > LARGE].mean()])
    header = [
        "Network",
        "r",
        "Ridge",
        "Correlation",
        "r, from one wild type",
        "In the interval",
        "... of large changes",
    ]
    print_table(header, rows)


def knockouts() -> None:
    rows = []
    for network in networks():
        table = network.knockouts.where(
            network.knockouts.index.to_numpy()[:, None] != network.knockouts.columns.to_numpy()
        )
        z = table.sub(table.mean(axis=1), axis=0).div(table.std(axis=1), axis=0)
        runs = [dgrn.ode_search(network.series, knockouts=given) for given in (network.knockouts, None)]
        for scores in (z, pd.concat(network.series, axis=1).T.corr()):
            listed = scores.abs().rename_axis(index="target", columns="regulator").stack().rename("score")
            runs.append(listed.reset_index().query("regulator != target")[["regulator", "target", "score"]])
        rows.append([network.name, *(dgrn.evaluate(run, network.truth).aupr for run in runs)])
    print_table(["AUPR", "With --knockouts", "Time series alone", "Knock-outs' z-scores", "Correlation"], rows)


def t_cells() -> None:
    folder, prior = SHARED_DATA / "real" / "tcell_activation", SHARED_DATA / "human" / "collectri.tsv.gz"
    known = pd.read_csv(folder / "drivers.tsv", sep="\t")["gene"]
    edges = pd.read_csv(prior, sep="\t").iloc[:, :2].drop_duplicates()
    counts = pd.read_csv(folder / "counts.tsv.gz", sep="\t", index_col=0)
    degree = edges[edges.iloc[:, 1].isin(counts.index)].iloc[:, 0].value_counts()
    regulators = degree.index[(degree >= 5) & degree.index.isin(counts.index)]
    targets = counts.index.to_series().sample(200, random_state=0)
    options = {"sample_sheet": folder / "samples.tsv", "regulators": regulators, "targets": targets, "control": "ctr"}
    network = dgrn.ode_search(counts, prior=prior, **options)
    drivers = network.drivers.set_index("regulator")
    sheet = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0).loc[counts.columns]
    logs = np.log2(1 + 1e6 * counts / counts.sum()).loc[regulators]
    own = logs.loc[:, sheet["condition"] == "act"].mean(axis=1) - logs.loc[:, sheet["condition"] == "ctr"].mean(axis=1)
    scores = {"dgrn": drivers["score"], "Its own fold change": own.abs(), "Out-degree alone": degree[regulators]}
    ranks = {name: score.rank(ascending=False)[known] for name, score in scores.items()}
    rows = [[name, *rank, float(np.exp(np.log(rank).mean()))] for name, rank in ranks.items()]
    rows.append(["Turns at hour", *map(float, drivers["time"][known]), ""])
    print_table([f"Rank among {len(regulators)}", *known, "Geometric mean"], rows)
    bands = pd.cut(network.edges["frequency"], [-1, 0.01, 0.1, 0.5, 1])
    shares = (network.edges["donors"] >= 3).groupby(bands, observed=True).agg(["size", "mean"])
    print_table(["Frequency", "Edges", "Hold in 3 or 4 donors"], shares.reset_index().to_numpy().tolist())


def timing() -> None:
    series, _ = dgrn.simulate_kinetics(1000, noise=0.05)
    found = []
    search = seconds(lambda: found.append(dgrn.ode_search(series, trials=20_000, workers=1)), 1, warm=False)
    one, each = (
        seconds(lambda k=k: found[0].predict(workers=1, **k), 1) for k in ({"knock_down": "G1"}, {"each": True})
    )
    print_table(
        ["1,000 genes, one core", "A short search", "One knock-down", "--each"], [["Seconds", search, one, each]]
    )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for name in sys.argv[1:] or ["prediction", "knockouts", "t_cells", "timing"]:
        {"prediction": prediction, "knockouts": knockouts, "t_cells": t_cells, "timing": timing}[name]()
