"""The guided search on real time courses, and where it should claim nothing, beside trivial baselines.

    python benchmarks/guided_real.py                # every part, about 4 minutes on one core
    python benchmarks/guided_real.py courses null   # some of them

Lift is AUPR over chance, on the reference's regulators x the genes that are someone's target.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from guided import aupr, correlations, is_true, read_dream4, run_parts, search
from measure import SHARED_DATA, print_table

import dgrn
from tests.support.kinetics import TWO_GENES, independent_genes, two_genes

REAL = SHARED_DATA / "real"
SURE = 0.8


class Courses(NamedTuple):
    series: list[pd.DataFrame]  # a column for each sample, named by its time
    truth: pd.DataFrame
    regulators: list[str]
    targets: list[str]

    def search(self, **options: Any) -> dgrn.Network:
        return search(self.series, regulators=self.regulators, targets=self.targets, **options)[0]

    def correlations(self, method: str = "pearson") -> pd.DataFrame:
        edges = correlations(self.series, method)
        return edges[edges["regulator"].isin(self.regulators) & edges["target"].isin(self.targets)]

    def lift(self, edges: pd.DataFrame) -> float:
        judged = edges["regulator"].isin(self.truth["regulator"]) & edges["target"].isin(self.truth["target"])
        edges = edges if len(self.regulators) == len(self.series[0]) < 10 else edges[judged]  # sos: every pair
        return aupr(edges, self.truth) / is_true(edges, self.truth).mean()


def read(name: str) -> Courses:
    folder = SHARED_DATA / name if name == "sos" else REAL / name
    if name == "hesc":
        cells = pd.read_csv(folder / "cells.tsv.gz", sep="\t", index_col=0)
        order = pd.read_csv(folder / "pseudotime.tsv", sep="\t", index_col=0)["pseudotime"].sort_values()
        bins = np.array_split(order.index.to_numpy(), 20)
        series = [pd.DataFrame({order[each].mean(): cells[each].mean(axis=1) for each in bins})]
    else:
        paths = sorted([*folder.glob("series_*"), *folder.glob("Exp*")])
        series = [pd.read_csv(path, sep="\t", index_col=0) for path in paths]
        series = [table.rename(columns=lambda sample: float(sample.partition("_")[0])) for table in series]
    lists = [folder / f"{role}.txt" for role in ("regulators", "targets")]
    regulators, targets = (path.read_text().split() if path.exists() else list(series[0].index) for path in lists)
    return Courses(series, pd.read_csv(folder / "truth.tsv", sep="\t"), regulators, targets)


def known_among_best(edges: pd.DataFrame, count: int, truth: pd.DataFrame) -> int:
    return int(is_true(edges.nlargest(count, "score"), truth).sum())


def courses() -> None:
    """Real time courses"""
    rows = []
    for name in ("bsubtilis", "ecoli_stress", "hesc", "sos"):
        data = read(name)
        network = data.search()
        ours, theirs = data.lift(network.edges), data.lift(data.correlations())
        sure = int((network.edges["frequency"] > SURE).sum())
        known = [known_among_best(each, sure, data.truth) for each in (network.edges, data.correlations("spearman"))]
        best = [known_among_best(each, 50, data.truth) for each in (network.edges, data.correlations("spearman"))]
        rows.append([name, ours, theirs, ours / theirs, network.info["settings"]["unmeasured"], sure, *known, *best])
    header = ["Data", "Lift", "Pearson's", "Ratio", "Unmeasured", "Above 0.8", "Known", "Of Spearman's"]
    print_table([*header, "Known in the best 50", "In Spearman's"], rows)
    print(f"Geometric mean of the ratios: {np.exp(np.mean(np.log([row[3] for row in rows]))):.2f}\n")


def prior() -> None:
    """With the edges into half of the targets as the prior, scored on the other half"""
    bacillus, coli, folder = read("bsubtilis"), read("ecoli_stress"), REAL / "bsubtilis"
    half = np.random.default_rng(0).permutation(sorted(set(coli.truth["target"])))[::2]
    by_gene, rng = pd.read_csv(folder / "prior_genes.tsv", sep="\t"), np.random.default_rng(0)
    false = [by_gene.assign(target=rng.permutation(by_gene["target"])) for _ in range(4)]
    cases = {
        "bsubtilis, by gene": (bacillus, by_gene),
        "bsubtilis, by block": (bacillus, pd.read_csv(folder / "prior_blocks.tsv", sep="\t")),
        "bsubtilis, 4 false for each true": (bacillus, pd.concat([by_gene, *false])),
        "ecoli_stress": (coli, coli.truth[coli.truth["target"].isin(half)]),
    }
    rows = []
    for name, (data, listed) in cases.items():
        data = data._replace(targets=sorted(set(data.targets) - set(listed["target"])))
        edges = data.search(prior=listed).edges
        degree = edges.assign(score=edges["regulator"].astype(str).map(listed["regulator"].value_counts()).fillna(0))
        sure = int((edges["frequency"] > SURE).sum())
        known = [known_among_best(each, sure, data.truth) for each in (edges, degree, data.correlations("spearman"))]
        rows.append([name, data.lift(edges), data.lift(degree), data.lift(data.correlations()), sure, *known])
    lifts = ["Lift", "Out-degree alone", "Pearson"]
    print_table(["Data", *lifts, "Above 0.8", "Known", "Of the out-degree's", "Of Spearman's"], rows)


def knockouts() -> None:
    """DREAM4 size 100 with its knock-outs: AUPR"""
    rows = []
    for number in (1, 2):
        series, truth = read_dream4(100, number)
        table = pd.read_csv(SHARED_DATA / "dream4" / f"insilico_size100_{number}_knockouts.tsv", sep="\t")
        table.index = table.columns  # row k is the steady state without gene k
        others = table.mask(np.eye(len(table), dtype=bool))
        z = ((others - others.mean()) / others.std()).abs().rename_axis(index="regulator", columns="target")
        z = z.stack().dropna().rename("score").reset_index()
        rows.append([number, aupr(search(series, knockouts=table.T)[0].edges, truth), aupr(z, truth)])
    print_table(["Network", "Time courses and knock-outs", "The knock-outs' z-scores alone"], rows)


def null() -> None:
    """Edges above 0.8 among 100 genes that do not regulate each other, over three seeds"""
    layouts: dict[str, Callable[[list[pd.DataFrame]], list[pd.DataFrame]]] = {
        "Three experiments": lambda tables: tables,
        "As replicates": lambda tables: [pd.concat(tables, axis=1)],
        "One of them": lambda tables: tables[:1],
    }
    rows = []
    for kind in ("responses", "waves", "one rhythm", "rhythms"):
        data = [independent_genes(kind, seed=seed) for seed in range(21, 24)]
        found = [[search(lay_out(tables))[0].edges["frequency"] for tables in data] for lay_out in layouts.values()]
        rows.append([kind, *(sum(int((each > SURE).sum()) for each in runs) for runs in found)])
    print_table(["Genes", *layouts], rows)


def permuted() -> None:
    """Edges above 0.8 once each course's time points are permuted, alike for all genes"""
    rows, rng = [], np.random.default_rng(0)
    for name in ("bsubtilis", "ecoli_stress", "hesc", "sos"):
        data, series = read(name), []
        for table in data.series:
            times = table.columns.unique()
            series.append(table.rename(columns=dict(zip(times, rng.permutation(times), strict=True))))
        rows.append([name, int((data._replace(series=series).search().edges["frequency"] > SURE).sum())])
    print_table(["Data", "Above 0.8"], rows)


def density() -> None:
    """Two genes with 2% noise: the worst relative error over five seeds"""
    rows = []
    for points in (16, 46, 250):
        errors = []
        for seed in range(21, 26):
            network = search(two_genes(points, 0.02, seed=seed))[0]
            found = network.info["settings"] | network.tables["models"].query("target == 'target'").iloc[0].to_dict()
            errors.append([abs(found[name] / true - 1) for name, true in TWO_GENES.items()])
        rows.append([points, *(f"{worst:.1%}" for worst in np.max(errors, axis=0))])
    print_table(["Points", *TWO_GENES], rows)


if __name__ == "__main__":
    run_parts(__doc__, [courses, prior, knockouts, null, permuted, density])
