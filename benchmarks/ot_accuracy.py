"""How far Double OT can be trusted: alignment, direct edges, q-values, their cost, and the pipeline.

    python benchmarks/ot_accuracy.py [PART ...] [--seeds N]

Needs the test extra, for ot-grn (the peer, and the gastric data) and scikit-learn.
"""

import argparse
import itertools
import logging
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import ot_grn
import pandas as pd
from measure import command, print_table, seconds
from sklearn.metrics import average_precision_score

import dgrn
from dgrn.methods.pipeline.algorithm import run_pipeline
from tests.support.cohorts import simulate_cohorts

Pair = tuple[pd.DataFrame, pd.DataFrame]
ENDS = ["regulator", "target"]
GRID = {500: (0.05, 0.1, 0.2), 5000: (0.01, 0.05, 0.1)}  # the paper's shares of differential genes
COHORTS: dict[str, dict[str, Any]] = {
    "batches, subtypes and processes": {},
    "40 against 100 samples": {"samples": (40, 100)},
    "half as many personal genes": {"personal": 0.08},
    "25 of 50 subjects in common": {"samples": (50, 50), "common": 25, "personal": 0.25},
    "none in common": {"common": 0},
    "none in common, strong subtypes": {"common": 0, "subtype": 2, "processes": 0},
}


def cells_of(genes: int) -> list[tuple[int, float, int]]:
    return list(itertools.product((40, 100), GRID[genes], (2, 5, 8)))


def gastric() -> Pair:
    """43 normal samples, and 100 tumours."""
    normal, tumour = ot_grn.load_gastric_cancer_data(paired=False)
    return normal.sort_index(), tumour.sort_index()


def aligned(before: pd.DataFrame, after: pd.DataFrame, method: str) -> tuple[pd.DataFrame, bool]:
    """The pairs found with the names after hidden and shuffled, and whether the run calls them informative."""
    names = np.random.default_rng(0).permutation(after.columns)
    hidden = after[names].set_axis([f"hidden{k:04}" for k in range(len(names))], axis=1)
    network = dgrn.double_ot(before, hidden, align=method, top=1, regulators=list(before.index[:1]))
    pairs = network.pairs.assign(after=names[hidden.columns.get_indexer(network.pairs["after"])])
    return pairs.assign(right=pairs["before"] == pairs["after"]), network.info["alignment"]["informative"]


def alignment(seeds: int) -> None:
    """Samples that get their own subject."""
    from ot_grn.double_ot import _align_samples

    normal, tumour = gastric()
    rows = []
    for after in (tumour, tumour[normal.columns], tumour.drop(columns=normal.columns)):
        first, second = np.nonzero(_align_samples(normal.to_numpy(), after.to_numpy())[2])
        (paper, _), (pairs, informative) = (aligned(normal, after, method) for method in ("paper", "whitened"))
        theirs = (normal.columns[first] == after.columns[second]).sum()
        rows.append([after.shape[1], theirs, paper["right"].sum(), pairs["right"].sum(), informative])
    print_table(["Gastric tumours (57: other patients)", "ot-grn", "paper", "whitened", "informative"], rows)

    shares = []
    for k, ((n, share, parents), _) in enumerate(itertools.product(cells_of(500), range(min(seeds, 3)))):
        before, after, _ = dgrn.simulate_samples(500, n, differential=share, parents=parents, seed=k)
        shares.append([aligned(before, after, method)[0]["right"].mean() for method in ("paper", "whitened")])
    worse = sum(whitened < paper for paper, whitened in shares)
    print_table(["Paper's grid: runs", "paper", "whitened", "worse in"], [[len(shares), *np.mean(shares, 0), worse]])

    rows = []
    for name, settings in COHORTS.items():
        runs = []
        for seed in range(seeds):
            before, after, subtype = simulate_cohorts(seed=100 + seed, **settings)
            (paper, _), (pairs, informative) = (aligned(before, after, method) for method in ("paper", "whitened"))
            alike = [np.mean(subtype[p["before"]].to_numpy() == subtype[p["after"]].to_numpy()) for p in (paper, pairs)]
            runs.append([paper["right"].mean(), pairs["right"].mean(), pairs["confidence"].mean(), informative, *alike])
        rows.append([name, *np.mean(runs, axis=0)])
    header = ["right: paper", "whitened", "mean confidence", "informative", "same subtype: paper", "whitened"]
    print_table(["Simulated cohorts", *header], rows)


def _authors_run(genes: int, n: int, share: float, parents: int, seed: int) -> list[float]:
    """AUPR of ot-grn, dgrn and dgrn --direct, on data from ot-grn's own simulator."""
    np.random.seed(seed)
    x, y, links = ot_grn.generate_simulated_data(genes, n, share, parents)
    names, others = np.array([f"G{i}" for i in range(genes)]), ~np.eye(genes, dtype=bool)
    truth = pd.DataFrame(names[np.argwhere(others & (links > 0))], columns=ENDS)
    before, after = (pd.DataFrame(values, names, [f"S{k}" for k in range(n)]) for values in (x, y))
    return [average_precision_score(links[others], ot_grn.double_ot(x, y)[others]), *_both(before, after, truth)]


def _own_run(genes: int, n: int, share: float, parents: int, seed: int) -> list[float]:
    """Where ot-grn is too slow, the plan's mass stands in for it: the smaller grid shows that they agree."""
    plain, better = _both(*dgrn.simulate_samples(genes, n, differential=share, parents=parents, seed=seed))
    return [plain, plain, better]


def _both(before: pd.DataFrame, after: pd.DataFrame, truth: pd.DataFrame) -> list[float]:
    networks = (dgrn.double_ot(before, after, paired=True, direct=on, cost="paper") for on in (False, True))
    return [dgrn.evaluate(network, truth).aupr for network in networks]


def direct(genes: int, seeds: int) -> None:
    """AUPR over the paper's grid, paired."""
    run, rows = _authors_run if genes <= 500 else _own_run, []
    for k, cell in enumerate(cells_of(genes)):
        theirs, plain, better = np.mean([run(genes, *cell, 1000 * k + seed) for seed in range(seeds)], axis=0)
        rows.append([*cell, theirs, plain, better, better / theirs])
    means = np.mean([row[3:6] for row in rows], axis=0)
    rows.append(["mean", "", "", *means, means[2] / means[0]])
    peer = "ot-grn" if genes <= 500 else "ot-grn's stand-in"
    print_table([f"{genes:,} genes: samples", "differential", "parents", peer, "dgrn", "--direct", "ratio"], rows)


def _modules(seed: int) -> Pair:
    rng = np.random.default_rng(seed)
    before = 8 + np.repeat(rng.standard_normal((30, 40)), 10, axis=0) + 0.5 * rng.standard_normal((300, 40))
    names = [f"G{i}" for i in range(300)], [f"S{k}" for k in range(40)]
    return pd.DataFrame(before, *names), pd.DataFrame(before + 0.5 * rng.standard_normal((300, 40)), *names)


def _strangers(seed: int, **settings: float) -> Pair:
    before, after, _ = simulate_cohorts(300, common=0, seed=seed, **settings)  # type: ignore[arg-type]
    return before, after.set_axis(before.columns, axis=1)


def null(seeds: int) -> None:
    """Runs with any edge at q < 0.05, when no gene is linked to another."""
    kinds: dict[str, Callable[[int], Any]] = {
        "the paper's, no differential genes": lambda seed: dgrn.simulate_samples(300, 40, differential=0, seed=seed),
        "co-expressed modules": _modules,
        "same subjects, batches, subtypes": lambda seed: simulate_cohorts(300, personal=0.5, seed=seed),
        "unrelated, independent genes": partial(_strangers, batch=0, subtype=0, processes=0),
        "unrelated, shared subtypes": partial(_strangers, subtype=2),
    }
    rows, modes = [], list(itertools.product((True, False), (False, True)))
    for k, (name, make) in enumerate(kinds.items()):
        data = [make(1000 * k + seed)[:2] for seed in range(3 * seeds)]
        rows.append([name])
        for paired, on in modes:
            runs = (
                dgrn.double_ot(*each, paired=paired, direct=on, permutations=50, top=2000, cost="paper")
                for each in data
            )
            rows[-1].append(f"{sum(run.edges['q_value'].min() < 0.05 for run in runs)} of {len(data)}")
    print_table(["No true links", *(("paired" if p else "unpaired") + " --direct" * on for p, on in modes)], rows)


def false_share(seeds: int) -> None:
    """The mean false share at q < 0.1, over the paper's grid at 500 genes."""
    rows = []
    for paired, on in itertools.product((True, False), (False, True)):
        runs = []
        for k, ((n, share, parents), _) in enumerate(itertools.product(cells_of(500), range(-(-seeds // 5)))):
            before, after, truth = dgrn.simulate_samples(500, n, differential=share, parents=parents, seed=k)
            edges = dgrn.double_ot(
                before, after, paired=paired, direct=on, permutations=50, top=5000, cost="paper"
            ).edges
            found = edges[edges["q_value"] < 0.1]
            true = len(found.merge(truth, on=ENDS))
            runs.append([(len(found) - true) / max(len(found), 1), true / len(truth)])
        rows.append([("paired" if paired else "unpaired") + " --direct" * on, len(runs), *np.mean(runs, axis=0)])
    print_table(["True links", "runs", "false share at q < 0.1", "share of true edges found"], rows)


def cost(_: int) -> None:
    """Wall time as multiples of the same run without the option."""
    normal, tumour = gastric()
    data = {"gastric": (normal, tumour), "500 x 100": dgrn.simulate_samples(500, 100)[:2]}
    rows = []
    for (name, tables), paired, top in itertools.product(data.items(), (True, False), (100_000, 10_000)):
        run = partial(dgrn.double_ot, *tables, paired=paired, top=top, cost="paper")
        plain = seconds(run)
        ratios = [seconds(partial(run, direct=True)) / plain]
        for option in ("permutations", "bootstrap"):
            ratios.append(seconds(partial(run, **{option: 100}), 1, warm=False) / plain)
        rows.append([name, paired, f"{top:,}", plain, *ratios])
    print_table(["Data", "paired", "top", "plain, s", "--direct", "--permutations 100", "--bootstrap 100"], rows)


_CELLS = """
import dgrn, numpy as np
from tests.support.cohorts import simulate_cohorts
before, after, kind = simulate_cohorts(2000, (5000, 5000), common={common}, personal=0.3)
pairs = dgrn.double_ot(before, after, paired=False, cost="paper").pairs
print(np.mean(pairs.before == pairs.after), np.mean(kind[pairs.before].values == kind[pairs.after].values))
"""


def cells(_: int) -> None:
    """A whole unpaired run on 5,000 x 5,000 cells of 2,000 genes, their simulation included."""
    rows = []
    for common in (5000, 0):
        done = command(sys.executable, "-c", _CELLS.format(common=common))
        rows.append([common, done.seconds, done.peak_bytes / 1e9, *map(float, done.output.split())])
    print_table(["True pairs", "s", "peak GB", "right", "same subtype"], rows)


_PIPELINE = """
out = "run"
[ot]
before = "before.tsv"
after = "after.tsv"
paired = true
direct = true
[ode]
series = ["first.tsv", "second.tsv"]
"""


def pipeline(seeds: int) -> None:
    """AUPR on 100 genes whose one network gives both two conditions and two time courses."""
    rows = []
    for samples, noise, same in ((40, 0.0, True), (15, 0.0, True), (40, 0.1, True), (40, 0.0, False)):
        runs = []
        for seed in range(min(seeds, 3)):
            series, truth = dgrn.simulate_kinetics(100, noise=noise, seed=seed)
            wiring = truth if same else dgrn.simulate_kinetics(100, seed=1000 + seed)[1]
            tables = *dgrn.simulate_samples(100, samples, network=wiring, seed=seed)[:2], *series
            with tempfile.TemporaryDirectory() as name:
                folder = Path(name)
                for stem, table in zip(("before", "after", "first", "second"), tables, strict=True):
                    table.to_csv(folder / f"{stem}.tsv", sep="\t")
                (folder / "pipeline.toml").write_text(_PIPELINE)
                both = run_pipeline(folder / "pipeline.toml")
                networks = folder / "run" / "ot", dgrn.ode_search(series), folder / "run" / "ode", both
                scores = [dgrn.evaluate(network, truth) for network in networks]
            runs.append([scores[-1].aupr_chance, *(score.aupr for score in scores)])
        rows.append([f"{samples}" + ", of another network" * (not same), noise, *np.mean(runs, axis=0)])
    header = ["chance", "Double OT --direct", "ODE search", "ODE search with the prior", "pipeline"]
    print_table(["Pairs of samples", "noise in time courses", *header], rows)


PARTS: dict[str, Callable[[int], None]] = {
    "alignment": alignment,
    "direct": partial(direct, 500),
    "direct-5000": lambda seeds: direct(5000, -(-seeds // 5)),
    "null": null,
    "false-share": false_share,
    "cost": cost,
    "cells": cells,
    "pipeline": pipeline,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--seeds", type=int, default=10, help="scales the number of simulations (default: 10)")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    logging.disable(logging.WARNING)
    warnings.filterwarnings("ignore", module="ot")
    for part in arguments.parts or PARTS:
        PARTS[part](arguments.seeds)
