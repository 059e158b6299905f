"""Every feature through the command line and Python, at three sizes: python benchmarks/features.py [FEATURE...]

The last size is ten times the work of the second, so "growth" should be at most 10. Shapes are awkward on purpose.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from measure import DGRN, command, print_table, seconds
from peers import odeint_solver, pot_top_edges

import dgrn
from dgrn.io.tables import write_new_tables


class Case(NamedTuple):
    python: Callable[[], Any]
    arguments: list[Any]
    baseline: Callable[[], float]  # its seconds


def timed(call: Callable[[], Any], times: float = 1) -> Callable[[], float]:
    return lambda: times * seconds(call, 1)


def saved(folder: Path, **tables: pd.DataFrame) -> list[Path]:
    write_new_tables(tables, folder)
    return [folder / f"{name}.tsv" for name in tables]


def flags(folder: Path, keywords: dict[str, Any]) -> list[Any]:
    given = [f"--{name}" if value is True else f"--{name}={value}" for name, value in keywords.items()]
    return [*given, "--device=cpu", "--overwrite", "-o", folder / "run"]


def transport(folder: Path, genes: int, samples: int, regulators: int | None = None, **keywords: Any) -> Case:
    before, after, _ = dgrn.simulate_samples(genes, samples, seed=5)
    if regulators:
        keywords["regulators"] = folder / "regulators.txt"
        keywords["regulators"].write_text("\n".join(before.index[:regulators]))
    arguments = ["ot", *saved(folder, before=before, after=after), *flags(folder, keywords)]
    keywords["paired"] = not keywords.pop("unpaired", False)
    run = partial(dgrn.double_ot, before, after, device="cpu")
    peer = partial(
        pot_top_edges,
        before.to_numpy()[:regulators],
        after.to_numpy(),
        min(100_000, (regulators or genes) * (genes - 1)),
    )
    if not keywords["paired"]:
        from ot_grn import double_ot

        return Case(partial(run, **keywords), arguments, timed(partial(double_ot, before.values, after.values, False)))
    if plain_runs := keywords.get("direct") or keywords.get("permutations", 0) + keywords.get("bootstrap", 0):
        return Case(partial(run, **keywords), arguments, timed(partial(run, paired=True), plain_runs))
    return Case(partial(run, **keywords), arguments, timed(peer))


def reading(folder: Path, genes: int, samples: int) -> Case:
    from pyarrow import csv

    before, after = saved(folder, **dict(zip("ab", dgrn.simulate_samples(genes, samples)[:2], strict=True)))
    peer = partial(csv.read_csv, before, parse_options=csv.ParseOptions(delimiter="\t"))
    arguments = ["ot", before, after, "--paired", "--dry-run", *flags(folder, {})]
    return Case(partial(dgrn.read_matrix, before), arguments, timed(peer))


def search(folder: Path, genes: int, times: int, **keywords: Any) -> Case:
    rng = np.random.default_rng(5)
    dense = dgrn.simulate_kinetics(genes, times=2 * times, noise=0.05, seed=5)[0]
    series = [table.iloc[:, np.sort(rng.choice(2 * times, times, replace=False))] for table in dense]
    arguments = ["ode", *saved(folder, a=series[0], b=series[1]), *flags(folder, keywords)]
    values = np.hstack(series).T
    if "trials" in keywords:
        solver = odeint_solver(series[0].columns.to_numpy(float), series[0].to_numpy(), 0, 0)
        peer = timed(solver, 2 * genes * keywords["trials"] * 101)
    else:
        from sklearn.ensemble import RandomForestRegressor

        forest = RandomForestRegressor(1000, max_features="sqrt")
        peer = timed(lambda: forest.fit(values[:-1], np.diff(values[:, 0])), genes / 2)  # as if on two cores
    return Case(partial(dgrn.ode_search, series, device="cpu", **keywords), arguments, peer)


def result(folder: Path, genes: int, top: int, verb: str) -> Case:
    before, after, truth = dgrn.simulate_samples(genes, 30, seed=5)
    run, out, (reference,) = folder / "run", folder / "out", saved(folder, truth=truth)
    network = dgrn.double_ot(before, after, paired=True, top=top, out=run, store_cost=False, device="cpu")
    if verb == "evaluate":
        from sklearn.metrics import average_precision_score

        def peer() -> None:
            scores = network.scores()
            labels = np.zeros(scores.shape, bool)
            labels[scores.index.get_indexer(truth.regulator), scores.columns.get_indexer(truth.target)] = True
            average_precision_score(labels.ravel(), scores.to_numpy().ravel())

        return Case(partial(dgrn.evaluate, run, reference), [verb, run, reference], timed(peer))
    if verb == "export":
        import networkx

        python = partial(dgrn.export, run, out, "graphml", overwrite=True)
        arguments = [verb, run, "--format=graphml", "--overwrite", "-o", out]
        return Case(python, arguments, timed(lambda: networkx.write_graphml(network.to_networkx(), out)))
    return Case(partial(dgrn.write_report, run), [verb, run], timed(lambda: pd.read_csv(run / "edges.tsv", sep="\t")))


def replicates(folder: Path, genes: int, samples: int, count: int) -> Case:
    return transport(folder, genes, samples, paired=True, permutations=count, bootstrap=count)


paired, unpaired = partial(transport, paired=True), partial(transport, unpaired=True)
SERIES, RESULTS = [(15, 8), (60, 20), (60, 200)], [(200, 3000), (1200, 30_000), (3800, 300_000)]
# name: how to make a case, what its sizes mean, the sizes, the baseline
FEATURES: dict[str, tuple[Callable[..., Case], str, list[tuple[int, ...]], str]] = {
    "reading": (reading, "genes, samples", [(300, 60), (3000, 350), (30_000, 350)], "pyarrow"),
    "many-samples": (paired, "genes, samples", [(200, 100), (1500, 600), (1500, 6000)], "NumPy + POT"),
    "few-regulators": (
        paired,
        "genes, samples, regulators",
        [(700, 60, 30), (9000, 60, 300), (90_000, 60, 300)],
        "NumPy + POT",
    ),
    "unpaired": (unpaired, "genes, samples", [(200, 30), (900, 250), (900, 790)], "ot-grn"),
    "direct": (partial(paired, direct=True), "genes, samples", [(300, 50), (3000, 150), (9500, 150)], "a plain run"),
    "replicates": (replicates, "genes, samples, each", [(300, 50, 5), (1500, 70, 15), (1500, 70, 150)], "plain runs"),
    "guided": (search, "genes, times", SERIES, "random forests"),
    "paper": (partial(search, search="paper", trials=1000), "genes, times", SERIES, "odeint, one core"),
    "evaluate": (partial(result, verb="evaluate"), "genes, edges", RESULTS, "scikit-learn"),
    "export": (partial(result, verb="export"), "genes, edges", RESULTS, "networkx"),
    "report": (partial(result, verb="report"), "genes, edges", RESULTS, "reading edges.tsv"),
}


def in_python(name: str, size: int, folder: str) -> None:
    """In a process of its own, for its peak memory."""
    make, _, sizes, _ = FEATURES[name]
    print(seconds(make(Path(folder), *sizes[size]).python, 3))


def feature(name: str) -> list[list[Any]]:
    make, meaning, sizes, baseline = FEATURES[name]
    rows: list[list[Any]] = []
    for number, size in enumerate(sizes):
        with tempfile.TemporaryDirectory() as folder:
            case = make(Path(folder), *size)
            python = command(sys.executable, __file__, "--one", name, number, folder)
            whole, ours = command(*DGRN, *case.arguments), float(python.output)
            label = [f"{name} ({meaning})", baseline] if number == 0 else ["", ""]
            growth = ours / rows[1][3] if number == 2 else ""
            figures = [ours, python.peak_bytes / 1e9, whole.seconds, whole.peak_bytes / 1e9, case.baseline() / ours]
            rows.append([*label, " x ".join(f"{each:,}" for each in size), *figures, growth])
    return rows


def start_up() -> None:
    bare = "import pandas, distributed as d; c = d.LocalCluster(processes=False, protocol='tcp://', host='127.0.0.1', "
    bare += "dashboard_address='127.0.0.1:0'); d.Client(c).close(); c.close()"
    with tempfile.TemporaryDirectory() as folder:
        ours = command(*DGRN, *paired(Path(folder), 500, 100).arguments, repeats=9).seconds
    peer, usage = command(sys.executable, "-c", bare, repeats=9).seconds, command(*DGRN, "--help", repeats=9).seconds
    print(f"dgrn --help: {usage:.2f} s. dgrn ot on 500 genes: {ours:.2f} s, {ours / peer:.2f} times the {peer:.2f} s")
    print("of a script that imports pandas and distributed and starts a local cluster of threads.\n")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        in_python(sys.argv[2], int(sys.argv[3]), sys.argv[4])
    else:
        names = sys.argv[1:] or ["start-up", *FEATURES]
        if "start-up" in names:
            start_up()
        header = ["Feature", "Baseline", "Size", "Python s", "GB", "Command s", "GB", "x baseline", "Growth"]
        print_table(header, [row for name in names if name != "start-up" for row in feature(name)])
