"""Accuracy, calibration and cost of the guided search, beside a random forest per gene (dynGENIE3's method and cost).

    python benchmarks/guided.py                     # every part, about 16 minutes on one core
    python benchmarks/guided.py dream4 prior        # some of them

Times are CPU seconds, with the compiled kernel already in the disk cache.
"""

import argparse
import logging
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from measure import SHARED_DATA, print_table
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import average_precision_score

import dgrn
from tests.support.thermodynamic import simulate_thermodynamic

Series = list[pd.DataFrame]
TIMED_GENES = 10  # a forest's time is scaled up from so many, where its accuracy is not asked for


def timed(call: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[Any, float]:
    start = time.process_time()
    return call(*arguments, **keywords), time.process_time() - start


def search(series: Series, **options: Any) -> tuple[dgrn.Network, float]:
    return timed(dgrn.ode_search, series, top="all", device="cpu", workers=1, **options)


def forest(series: Series, targets: int | None = None) -> pd.DataFrame:
    """Edges by the importance of each gene for dx/dt + decay x of another (Huynh-Thu and Geurts 2018)."""
    genes = series[0].index
    before = np.hstack([table.to_numpy()[:, :-1] for table in series])
    slopes = np.hstack([np.diff(table.to_numpy()) / np.diff(table.columns.to_numpy(float)) for table in series])
    rows = []
    for target in range(targets or len(genes)):
        # As if the gene decayed exponentially from its highest value to its lowest
        courses = [table.iloc[target].clip(lower=1e-6) for table in series]
        decay = max(np.log(x.max() / x.min()) / max(abs(float(x.idxmax()) - float(x.idxmin())), 1e-9) for x in courses)
        model = RandomForestRegressor(1000, max_features="sqrt", random_state=0)
        score = model.fit(before.T, slopes[target] + decay * before[target]).feature_importances_.copy()
        score[target] = 0
        rows.append(pd.DataFrame({"regulator": genes, "target": genes[target], "score": score / (score.sum() or 1)}))
    return pd.concat(rows).query("regulator != target")


def is_true(edges: pd.DataFrame, truth: pd.DataFrame) -> np.ndarray:
    pairs = ["regulator", "target"]
    return pd.MultiIndex.from_frame(edges[pairs].astype(str)).isin(pd.MultiIndex.from_frame(truth[pairs]))


def aupr(edges: pd.DataFrame, truth: pd.DataFrame) -> float:
    return float(average_precision_score(is_true(edges, truth), edges["score"]))


def read_dream4(size: int, number: int) -> tuple[Series, pd.DataFrame]:
    folder = SHARED_DATA / "dream4"
    table = pd.read_csv(folder / f"insilico_size{size}_{number}_timeseries.tsv", sep="\t", index_col=0)
    names = ["regulator", "target", "present"]
    truth = pd.read_csv(folder / f"DREAM4_GoldStandard_InSilico_Size{size}_{number}.tsv", sep="\t", names=names)
    return [table.iloc[start : start + 21].T for start in range(0, len(table), 21)], truth[truth["present"] == 1]


def read_series(pattern: str) -> Series:
    return [pd.read_csv(path, sep="\t", index_col=0) for path in sorted(SHARED_DATA.glob(pattern))]


def beside_forest(cases: dict[str, tuple[Series, pd.DataFrame]]) -> None:
    rows = []
    for name, (series, truth) in cases.items():
        (network, ours), (baseline, theirs) = search(series), timed(forest, series)
        chosen = ", ".join(str(network.info["settings"][key]) for key in ("hill", "delay", "stimulus_end"))
        rows.append([name, aupr(network.edges, truth), aupr(baseline, truth), ours, theirs, ours / theirs, chosen])
    print_table(["Network", "AUPR", "Forest's", "CPU s", "Forest's", "Ratio", "Hill, delay, stimulus end"], rows)


def dream4() -> None:
    """DREAM4"""
    beside_forest({f"size {size}, {k}": read_dream4(size, k) for size in (100, 10) for k in (1, 2)})


def fresh() -> None:
    """Fresh simulations in DREAM4's manner"""
    cases = [(100, 21), *((10, seed) for seed in range(21, 26))]
    beside_forest({f"size {size}, seed {seed}": simulate_thermodynamic(size, seed=seed) for size, seed in cases})


def kinetic() -> None:
    """1,000 genes, two exact experiments: the share of true edges found"""
    shared = read_series("kinetic-simulated/experiment*"), read_truth()
    rows = []
    for name, (series, truth) in {
        "kinetic-simulated": shared,
        "seed 21": dgrn.simulate_kinetics(1000, seed=21),
    }.items():
        network, ours = search(series)
        theirs = timed(forest, series, TIMED_GENES)[1] * 1000 / TIMED_GENES
        true = is_true(network.edges, truth)
        found = [true[np.cumsum(~true) <= 1000 * false].sum() / len(truth) for false in (14, 140)]
        rows.append([name, aupr(network.edges, truth), *found, ours, theirs, ours / theirs])
    print_table(["Network", "AUPR", "At 14 false a gene", "At 140", "CPU s", "Forest's (scaled up)", "Ratio"], rows)


def read_truth() -> pd.DataFrame:
    return pd.read_csv(SHARED_DATA / "kinetic-simulated" / "truth.tsv", sep="\t")


def paper() -> None:
    """The paper's data: G645's activators are G359, G594 and G973"""
    rows = []
    for seed in range(3):
        network, seconds = search(read_series("kinetic-paper/genes1000-*"), targets=["G645"], seed=seed)
        first, second = network.edges.nlargest(2, "activation")[["regulator", "activation"]].itertuples(index=False)
        rows.append([seed, *first, *second, seconds])
    print_table(["Seed", "Top activator", "Frequency", "Second", "Frequency", "CPU s"], rows)


def shuffled(series: Series, seed: int) -> Series:
    rng = np.random.default_rng(seed)
    return [pd.DataFrame(rng.permuted(table.to_numpy(), axis=1), table.index, table.columns) for table in series]


def calibration() -> None:
    """Edges with frequency above 0.8, over five networks of 100 genes"""
    rows = []
    for noise in (0.0, 0.05, 0.2):
        sure = right = by_chance = 0
        for seed in range(21, 26):
            series, truth = dgrn.simulate_kinetics(100, noise=noise, seed=seed)
            edges = search(series)[0].edges.query("frequency > 0.8")
            sure, right = sure + len(edges), right + int(is_true(edges, truth).sum())
            by_chance += int((search(shuffled(series, seed))[0].edges["frequency"] > 0.8).sum())
        rows.append([f"{noise:.0%}", sure, right / max(sure, 1), by_chance])
    print_table(["Noise", "Edges", "True", "Edges after shuffling in time"], rows)


def prior() -> None:
    """AUPR with a prior of half the true edges and as many false ones, and with as large a random one"""
    cases = {f"noise {noise:.0%}": dgrn.simulate_kinetics(100, noise=noise, seed=21) for noise in (0, 0.05, 0.2)}
    rows = []
    for name, (series, truth) in (cases | {"DREAM4 size 100, 1": read_dream4(100, 1)}).items():
        edges = search(series)[0].edges
        pairs = edges[["regulator", "target"]].astype(str).sort_values(["regulator", "target"])
        true, half = is_true(pairs, truth), len(truth) // 2
        good = pd.concat([pairs[true].sample(half, random_state=0), pairs[~true].sample(half, random_state=0)])
        tilted = [search(series, prior=listed)[0].edges for listed in (good, pairs.sample(2 * half, random_state=1))]
        rows.append([name, *(aupr(each, truth) for each in (edges, *tilted))])
    print_table(["Network", "No prior", "Half true", "Random"], rows)


def scaling() -> None:
    """Time of the last round for each target, and of all that comes before it"""
    rows = []
    for genes, targets in ((1_000, 200), (10_000, 50)):
        series, _ = dgrn.simulate_kinetics(genes, seed=21)
        network, whole = search(series, targets=list(series[0].index[:targets]))
        share = network.info["seconds"]["search"] / network.info["seconds"]["total"]
        rows.append([genes, whole * share / targets, whole * (1 - share)])
    print_table(["Regulators", "CPU s a target", "CPU s before"], [*rows, ["ratio", *np.divide(*rows[::-1])[1:]]])


PARTS = {part.__name__: part for part in (dream4, fresh, kinetic, paper, calibration, prior, scaling)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    if unknown := set(asked := parser.parse_args().parts) - set(PARTS):
        parser.error(f"no part is called {unknown.pop()}")
    logging.disable(logging.WARNING)
    search(dgrn.simulate_kinetics(10)[0], trials=1)  # loads the kernel
    for name in asked or PARTS:
        print(f"## {PARTS[name].__doc__}\n")
        PARTS[name]()
