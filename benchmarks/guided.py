"""Accuracy, calibration and cost of the guided search on simulations, beside correlation and dynGENIE3's forests.

    python benchmarks/guided.py                     # every part but the forests, about 7 minutes on one core
    python benchmarks/guided.py dream4 prior        # some of them
    python benchmarks/guided.py forests             # 8 minutes more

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


def timed(call: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[Any, float]:
    start = time.process_time()
    return call(*arguments, **keywords), time.process_time() - start


def search(series: Series, **options: Any) -> tuple[dgrn.Network, float]:
    return timed(dgrn.ode_search, series, top="all", device="cpu", workers=1, **options)


def forest(series: Series) -> pd.DataFrame:
    """Edges by the importance of each gene for dx/dt + decay x of another (Huynh-Thu and Geurts 2018)."""
    genes = series[0].index
    before = np.hstack([table.to_numpy()[:, :-1] for table in series])
    slopes = np.hstack([np.diff(table.to_numpy()) / np.diff(table.columns.to_numpy(float)) for table in series])
    rows = []
    for target in range(len(genes)):
        # As if the gene decayed exponentially from its highest value to its lowest
        courses = [table.iloc[target].clip(lower=1e-6) for table in series]
        decay = max(np.log(x.max() / x.min()) / max(abs(float(x.idxmax()) - float(x.idxmin())), 1e-9) for x in courses)
        model = RandomForestRegressor(1000, max_features="sqrt", random_state=0)
        score = model.fit(before.T, slopes[target] + decay * before[target]).feature_importances_.copy()
        score[target] = 0
        rows.append(pd.DataFrame({"regulator": genes, "target": genes[target], "score": score / (score.sum() or 1)}))
    return pd.concat(rows).query("regulator != target")


def correlations(series: Series, method: str = "pearson") -> pd.DataFrame:
    """Edges by the absolute correlation over all time points, with replicates averaged."""
    means = pd.concat([table.T.groupby(level=0).mean() for table in series])
    r = means.corr(method).abs().fillna(0).rename_axis(index="regulator", columns="target")
    return r.stack().rename("score").reset_index().query("regulator != target")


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


def beside_correlation(cases: dict[str, tuple[Series, pd.DataFrame]]) -> None:
    rows = []
    for name, (series, truth) in cases.items():
        network, seconds = search(series)
        chosen = ", ".join(str(network.info["settings"][key]) for key in ("hill", "delay", "stimulus_end"))
        rows.append([name, aupr(network.edges, truth), aupr(correlations(series), truth), seconds, chosen])
    print_table(["Network", "AUPR", "Pearson's", "CPU s", "Hill, delay, stimulus end"], rows)


def dream4_cases() -> dict[str, tuple[Series, pd.DataFrame]]:
    return {f"size {size}, {k}": read_dream4(size, k) for size in (100, 10) for k in (1, 2)}


def fresh_cases() -> dict[str, tuple[Series, pd.DataFrame]]:
    cases = [(100, 21), *((10, seed) for seed in range(21, 26))]
    return {f"size {size}, seed {seed}": simulate_thermodynamic(size, seed=seed) for size, seed in cases}


def dream4() -> None:
    """DREAM4"""
    beside_correlation(dream4_cases())


def fresh() -> None:
    """Simulations in DREAM4's manner"""
    beside_correlation(fresh_cases())


def forests() -> None:
    """A random forest for each gene, on both of those"""
    rows = []
    for name, (series, truth) in (dream4_cases() | fresh_cases()).items():
        edges, seconds = timed(forest, series)
        rows.append([name, aupr(edges, truth), seconds, seconds / search(series)[1]])
    print_table(["Network", "AUPR", "CPU s", "Over the guided search's"], rows)


def kinetic() -> None:
    """1,000 genes, two exact experiments: the share of true edges found"""
    shared = read_series("kinetic-simulated/experiment*"), read_truth()
    rows = []
    for name, (series, truth) in {
        "kinetic-simulated": shared,
        "seed 21": dgrn.simulate_kinetics(1000, seed=21),
    }.items():
        for method, edges in {"guided": search(series)[0].edges, "Pearson": correlations(series)}.items():
            true = is_true(edges.sort_values("score", ascending=False, kind="stable"), truth)
            found = [true[np.cumsum(~true) <= 1000 * false].sum() / len(truth) for false in (14, 140)]
            rows.append([name, method, aupr(edges, truth), *found])
    print_table(["Network", "Method", "AUPR", "At 14 false a gene", "At 140"], rows)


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
        alone = pairs.assign(score=is_true(pairs, good))
        degree = pairs.assign(score=pairs["regulator"].map(good["regulator"].value_counts()).fillna(0))
        rows.append([name, *(aupr(each, truth) for each in (edges, *tilted, alone, degree, correlations(series)))])
    print_table(["Network", "No prior", "Half true", "Random", "That prior alone", "Its out-degree", "Pearson"], rows)


def run_parts(description: str, usual: list[Callable[[], None]], *rare: Callable[[], None]) -> None:
    """Run the parts that the command line names, or the usual ones."""
    parts = {part.__name__: part for part in (*usual, *rare)}
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    if unknown := set(asked := parser.parse_args().parts) - set(parts):
        parser.error(f"no part is called {unknown.pop()}")
    logging.disable(logging.WARNING)
    search(dgrn.simulate_kinetics(10)[0], trials=1)  # loads the kernel
    for part in [parts[name] for name in asked] or usual:
        print(f"## {part.__doc__}\n")
        part()


if __name__ == "__main__":
    run_parts(__doc__, [dream4, fresh, kinetic, paper, calibration, prior], forests)
