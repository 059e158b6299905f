"""What features.py times: for each feature, a call, the same as a command, and a baseline, at any size."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from measure import seconds
from peers import odeint_solver, pot_top_edges

import dgrn
from dgrn.io.tables import write_new_tables


class Case(NamedTuple):
    python: Callable[[], Any]
    arguments: list[Any]
    baseline: Callable[[bool], float]  # its seconds, after a call to warm up if asked


def settled_seconds(call: Callable[[], Any], warm: bool) -> float:
    """A short call is repeated."""
    first = seconds(call, 1, warm=warm)
    return first if first > 0.4 else seconds(call, 3 if first > 0.1 else 15, warm=False)


def timed(call: Callable[[], Any], times: float = 1) -> Callable[[bool], float]:
    return lambda warm: times * settled_seconds(call, warm)


def saved(folder: Path, **tables: pd.DataFrame) -> list[Path]:
    write_new_tables(tables, folder)
    return [folder / f"{name}.tsv" for name in tables]


def flags(folder: Path, keywords: dict[str, Any]) -> list[Any]:
    given = [f"--{name.replace('_', '-')}" + f"={value}" * (value is not True) for name, value in keywords.items()]
    return [*given, "--device=cpu", "--overwrite", "-o", folder / "run"]


def transport(folder: Path, genes: int, samples: int, regulators: int | None = None, **keywords: Any) -> Case:
    before, after, _ = dgrn.simulate_samples(genes, samples, seed=5)
    keywords["cost"] = "paper"
    if regulators:
        keywords["regulators"] = folder / "regulators.txt"
        keywords["regulators"].write_text("\n".join(before.index[:regulators]))
    arguments = ["ot", *saved(folder, before=before, after=after), *flags(folder, keywords)]
    if regulators:
        keywords["regulators"] = list(before.index[:regulators])  # the peer reads no file either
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
        return Case(partial(run, **keywords), arguments, timed(partial(run, paired=True, cost="paper"), plain_runs))
    return Case(partial(run, **keywords), arguments, timed(peer))


def correlations(values: np.ndarray, regulators: int) -> None:
    """The least that any method must do: Pearson's r for every regulator and gene, and its best 100,000."""
    centred = np.log1p(values, dtype=np.float32)
    centred -= centred.mean(axis=1, keepdims=True)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9
    strength = np.abs(centred[:regulators] @ centred.T).ravel()
    np.argpartition(strength, -min(100_000, len(strength)))


def study(folder: Path, genes: int, samples: int, regulators: int, given: str = "", **keywords: Any) -> Case:
    """The fused cost. ``given`` names what it gets beside the counts: the sheet, the prior."""
    made = dgrn.simulate_study(genes, samples, regulators=regulators, seed=5)
    counts, sheet, prior = saved(folder, counts=made.counts, sheet=made.samples, prior=made.prior)
    (listed := folder / "regulators.txt").write_text("\n".join(made.counts.index[:regulators]))
    plain: dict[str, Any] = {"prior": prior} if "prior" in given else {"regulators": listed}
    plain |= {"sample_sheet": sheet, "covariates": "batch"} if "sheet" in given else {}
    run = partial(dgrn.double_ot, made.counts, device="cpu", **plain)
    peer = timed(partial(correlations, made.counts.to_numpy(), regulators))
    if plain_runs := keywords.get("direct") or keywords.get("permutations", 0) + keywords.get("bootstrap", 0):
        peer = timed(run, plain_runs)
    return Case(partial(run, **keywords), ["ot", counts, *flags(folder, plain | keywords)], peer)


def inspection(folder: Path, genes: int, samples: int) -> Case:
    made = dgrn.simulate_study(genes, samples // 2, seed=5)
    counts, sheet = saved(folder, counts=made.counts, sheet=made.samples)
    python = partial(dgrn.inspect, counts, sample_sheet=sheet)
    return Case(python, ["inspect", counts, "--sample-sheet", sheet], timed(partial(pd.read_csv, counts, sep="\t")))


def quantifications(folder: Path, genes: int, samples: int) -> Case:
    """A file for each sample, as HTSeq writes them."""
    (files := folder / "counts").mkdir(exist_ok=True)
    for name, column in dgrn.simulate_study(genes, samples // 2, seed=5).counts.items():
        column.to_csv(files / f"{name}.txt", sep="\t", header=False)

    def peer() -> None:
        pd.concat([pd.read_csv(path, sep="\t", header=None, index_col=0) for path in files.iterdir()], axis=1)

    return Case(partial(dgrn.read_matrix, files), ["inspect", files], timed(peer))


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


def designed(folder: Path, genes: int, targets: int, design: str) -> Case:
    """A search with a real design, beside one of the bare courses. Fifty regulators are candidates."""
    series, truth = dgrn.simulate_kinetics(genes, times=9, noise=0.05, seed=5)
    rng, names = np.random.default_rng(5), series[0].index
    for role, count in (("regulators", 50), ("targets", targets)):
        (folder / f"{role}.txt").write_text("\n".join(names[:count]))
    shared = {role: folder / f"{role}.txt" for role in ("regulators", "targets")}
    if design == "pseudotime":
        places = rng.uniform(0, 8, 20 * targets)
        levels = np.array([np.interp(places, series[0].columns, row) for row in series[0].to_numpy()])
        matrix = pd.DataFrame(rng.poisson(5 * levels), names).add_prefix("cell")
        sheet, keywords = pd.DataFrame({"sample": matrix.columns, "place": places}), {"pseudotime": "place"}
    else:
        arms = {"drug": series[0], "mock": 1 + 0 * series[0]}
        courses = {(arm, donor): table for arm, table in arms.items() for donor in ("a", "b", "c")}
        matrix = pd.concat(courses, axis=1) * rng.lognormal(0, 0.05, (genes, 54))
        sheet = matrix.columns.to_frame(False, ["condition", "donor", "time"])
        matrix.columns = sheet["sample"] = [f"lib{k}" for k in range(54)]
        lost = pd.DataFrame(rng.lognormal(0, 0.1, (genes, 20)), names, names[:20]) * (1 - np.eye(genes, 20))
        keywords = dict(zip(("prior", "knockouts"), saved(folder, prior=truth, lost=lost), strict=True), control="mock")
    table, keywords["sample_sheet"] = saved(folder, matrix=matrix, sheet=sheet)
    python = partial(dgrn.ode_search, table, device="cpu", **shared | keywords)
    bare = timed(partial(dgrn.ode_search, series, device="cpu", **shared))
    return Case(python, ["ode", table, *flags(folder, shared | keywords)], bare)


def prediction(folder: Path, genes: int, regulators: int) -> Case:
    series = dgrn.simulate_kinetics(genes, noise=0.02, seed=5)[0]
    settings = {"hill": 4, "delay": 1, "stimulus_end": 11, "trials": 2000, "device": "cpu"}
    search = partial(dgrn.ode_search, series, regulators=series[0].index[:regulators], **settings)
    network = search(out=folder / "run")
    arguments = ["predict", folder / "run", "--each", "--overwrite", "-o", folder / "each.tsv"]
    return Case(partial(network.predict, each=True), arguments, timed(search))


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
    if verb == "decoupler":
        python = partial(dgrn.export, run, out, verb, overwrite=True)
        arguments = ["export", run, f"--format={verb}", "--overwrite", "-o", out]
        return Case(python, arguments, timed(lambda: pd.read_csv(run / "edges.tsv", sep="\t").iloc[:, :3].to_csv(out)))
    return Case(partial(dgrn.write_report, run), [verb, run], timed(lambda: pd.read_csv(run / "edges.tsv", sep="\t")))


def replicates(folder: Path, genes: int, samples: int, count: int) -> Case:
    return transport(folder, genes, samples, paired=True, permutations=count, bootstrap=count)


def resampled(folder: Path, genes: int, samples: int, regulators: int, count: int) -> Case:
    return compared(folder, genes, samples, regulators, permutations=count, bootstrap=count)


compared, informed = partial(study, given="sheet"), partial(study, given="sheet prior")
STUDY, DESIGN, RUN, RUNS = "genes, samples a side, regulators", "genes, targets", "a plain run", "plain runs"
paired, unpaired = partial(transport, paired=True), partial(transport, unpaired=True)
SERIES, RESULTS = [(15, 8), (60, 20), (60, 200)], [(200, 3000), (1200, 30_000), (3800, 300_000)]
# name: how to make a case, what its sizes mean, the sizes, the baseline
FEATURES: dict[str, tuple[Callable[..., Case], str, list[tuple[int, ...]], str]] = {
    "reading": (reading, "genes, samples", [(300, 60), (3000, 350), (30_000, 350)], "pyarrow"),
    "inspect": (inspection, "genes, samples", [(300, 12), (2500, 200), (25_000, 200)], "pandas, reading"),
    "sample-files": (quantifications, "genes, samples", [(300, 6), (12_000, 14), (12_000, 140)], "pandas"),
    "one-table": (study, STUDY, [(400, 15, 25), (4000, 45, 400), (40_000, 45, 400)], "correlation"),
    "drivers": (compared, STUDY, [(400, 5, 25), (5000, 70, 300), (5000, 700, 300)], "correlation"),
    "prior": (informed, STUDY, [(400, 5, 25), (4500, 35, 350), (14_200, 35, 1100)], "correlation"),
    "fused-direct": (partial(compared, direct=True), STUDY, [(400, 15, 25), (1500, 50, 300), (15_000, 50, 300)], RUN),
    "fused-replicates": (
        resampled,
        STUDY + ", each",
        [(400, 15, 25, 3), (1500, 30, 150, 8), (1500, 30, 150, 80)],
        RUNS,
    ),
    "many-samples": (paired, "genes, samples", [(200, 100), (1500, 600), (1500, 6000)], "NumPy + POT"),
    "few-regulators": (
        paired,
        "genes, samples, regulators",
        [(700, 60, 30), (9000, 60, 300), (90_000, 60, 300)],
        "NumPy + POT",
    ),
    "unpaired": (unpaired, "genes, samples", [(200, 30), (900, 250), (900, 790)], "ot-grn"),
    "direct": (partial(paired, direct=True), "genes, samples", [(300, 50), (3000, 150), (9500, 150)], RUN),
    "replicates": (replicates, "genes, samples, each", [(300, 50, 5), (1500, 70, 15), (1500, 70, 150)], RUNS),
    "guided": (search, "genes, times", SERIES, "random forests"),
    "control": (partial(designed, design="control"), DESIGN, [(60, 5), (300, 20), (3000, 200)], "bare courses"),
    "pseudotime": (partial(designed, design="pseudotime"), DESIGN, [(60, 10), (300, 25), (300, 250)], "bare courses"),
    "predict": (prediction, "genes, regulators", [(20, 10), (100, 30), (320, 95)], "the search"),
    "paper": (partial(search, search="paper", trials=1000), "genes, times", SERIES, "odeint, one core"),
    "evaluate": (partial(result, verb="evaluate"), "genes, edges", RESULTS, "scikit-learn"),
    "export": (partial(result, verb="export"), "genes, edges", RESULTS, "networkx"),
    "decoupler": (partial(result, verb="decoupler"), "genes, edges", RESULTS, "pandas"),
    "report": (partial(result, verb="report"), "genes, edges", RESULTS, "reading edges.tsv"),
}
