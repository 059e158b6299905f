"""Drivers and sample alignment on real studies, beside decoupler's ULM and each regulator's own t.

    python benchmarks/drivers.py [PART ...] [--splits N] [--decoupler PYTHON]

Needs ../shared/data and the test extra (for the gastric data). `ranks` also needs decoupler, here or in the
environment of the given interpreter.
"""

import argparse
import logging
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import anndata
import numpy as np
import pandas as pd
from measure import SHARED_DATA, print_table
from scipy import optimize, special, stats

import dgrn

REAL = SHARED_DATA / "real"
GASTRIC_DRIVERS = ["E2F1", "FOXM1", "MYC"]
# All methods are ranked among the regulators that decoupler scores: those with 5 targets in the data.
ULM = """
import sys, decoupler, pandas
statistics, net = pandas.read_csv(sys.argv[1], index_col=0), pandas.read_csv(sys.argv[2])
decoupler.mt.ulm(statistics.T, net, tmin=5, empty=False)[0].T.to_csv(sys.argv[1])
"""


class Study(NamedTuple):
    values: pd.DataFrame  # genes x samples, as the study gives them
    sheet: pd.DataFrame  # by sample: its condition, "before" or "after", and any donor
    drivers: list[str]  # all are more active after
    counts: bool = False

    @property
    def after(self) -> np.ndarray:
        return (self.sheet["condition"] == "after").to_numpy()

    def logged(self) -> "Study":
        """As a user of limma would have it: log2(1 + CPM), without the genes that are rarely seen."""
        if not self.counts:
            return self
        seen = (self.values > 0).sum(axis=1) >= min(10, self.after.sum())
        return self._replace(values=np.log2(1 + 1e6 * self.values / self.values.sum())[seen], counts=False)


def table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", index_col=0)


def gastric() -> list[pd.DataFrame]:
    folder = files("ot_grn") / "data"
    return [pd.read_csv(folder / f"{kind}_data_source1.csv", index_col=0) for kind in ("normal", "tumor")]


@cache
def collectri() -> pd.DataFrame:
    return pd.read_csv(SHARED_DATA / "human" / "collectri.tsv.gz", sep="\t").drop_duplicates(["source", "target"])


def _study(name: str, values: pd.DataFrame, column: str, before: str, after: str, counts: bool) -> Study:
    sheet = table(REAL / name / "samples.tsv")
    sheet["condition"] = sheet[column].map({before: "before", after: "after"})
    sheet = sheet.dropna(subset="condition").filter(["condition", "donor"])
    return Study(values[sheet.index], sheet, list(table(REAL / name / "drivers.tsv").index), counts)


@cache
def studies() -> dict[str, Study]:
    normal, tumour = gastric()
    both = pd.concat([normal.add_prefix("normal "), tumour.add_prefix("tumour ")], axis=1)
    tissue = pd.DataFrame({"condition": np.where(both.columns.str.startswith("n"), "before", "after")}, both.columns)
    cells = anndata.read_h5ad(REAL / "kang_ifnb" / "cells.h5ad").to_df().T
    named = {
        "scanb_er": (table(REAL / "scanb_er" / "expression.tsv.gz"), "er", "neg", "pos", False),
        "kang_ifnb": (cells, "condition", "CTRL", "STIM", True),
        "tcell_activation": (table(REAL / "tcell_activation" / "counts.tsv.gz"), "condition", "ctr", "act", True),
        "p53_irradiation": (table(REAL / "p53_irradiation/expression.tsv.gz"), "condition", "control", "treated", True),
    }
    return {name: _study(name, *how) for name, how in named.items()} | {"gastric": Study(both, tissue, GASTRIC_DRIVERS)}


def run(study: Study, prior: bool, **options: Any) -> Any:
    known = {"prior": collectri()} if prior else {"regulators": sorted(set(collectri()["source"]))}
    sheet = study.sheet.rename_axis("sample").reset_index()
    return dgrn.double_ot(study.values, sample_sheet=sheet, compare=["before", "after"], **known, **options)


def moderated_t(study: Study) -> pd.Series:
    """Smyth (2004): each gene's variance, shrunk towards a prior that is fitted by the moments of their logarithms."""
    study = study.logged()
    groups = [study.values.loc[:, side] for side in (~study.after, study.after)]
    freedom = len(study.after) - 2
    variance = sum(group.var(axis=1) * (group.shape[1] - 1) for group in groups) / freedom
    logs = np.log(variance[variance > 0]) - special.digamma(freedom / 2) + np.log(freedom / 2)
    spread = logs.var() - special.polygamma(1, freedom / 2)
    half = optimize.brentq(lambda x: special.polygamma(1, x) - spread, 1e-3, 1e6)
    typical = np.exp(logs.mean() + special.digamma(half) - np.log(half))
    variance = (2 * half * typical + freedom * variance) / (2 * half + freedom)
    change = groups[1].mean(axis=1) - groups[0].mean(axis=1)
    return change / np.sqrt(variance * sum(1 / group.shape[1] for group in groups))


def ulm(statistics: pd.DataFrame, python: str) -> pd.DataFrame:
    """decoupler's scores, regulators x the columns of `statistics`."""
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "t.csv"), Path(folder, "net.csv")
        statistics.to_csv(paths[0])
        collectri().to_csv(paths[1], index=False)
        subprocess.run([python, "-c", ULM, *map(str, paths)], check=True, capture_output=True)
        return pd.read_csv(paths[0], index_col=0)


def without_own_change(study: Study, shuffled: bool) -> Study:
    """The drivers' own rows are moved to equal means, or shuffled, which also cuts their ties to their targets."""
    study, rng = study.logged(), np.random.default_rng(0)
    values = study.values.copy()
    for gene in study.drivers:
        row = rng.permutation(values.loc[gene]) if shuffled else values.loc[gene].to_numpy()
        values.loc[gene] = row - study.after * (row[study.after].mean() - row[~study.after].mean())
    return study._replace(values=values)


def signed_scores(study: Study, prior: bool) -> pd.Series:
    drivers = run(study, prior).drivers.set_index("regulator")
    return drivers["score"] * drivers["direction"]


def ranks(arguments: argparse.Namespace) -> None:
    """The geometric mean rank of the known drivers, and how many have the right direction."""
    found: dict[str, list[tuple[float, int]]] = {}
    for study in studies().values():
        moved, shuffled = (without_own_change(study, how) for how in (False, True))
        t = pd.DataFrame({"as given": moderated_t(study), "moved": moderated_t(moved)})
        peer = ulm(t, arguments.decoupler)
        degree = collectri()["source"][collectri()["target"].isin(t.index)].value_counts()
        methods = {
            "dgrn with CollecTRI": signed_scores(study, True),
            "decoupler's ULM": peer["as given"],
            "The prior's out-degree alone": degree,
            "dgrn, drivers' mRNA moved to no change": signed_scores(moved, True),
            "dgrn, drivers' mRNA shuffled": signed_scores(shuffled, True),
            "ULM, drivers' mRNA without change": peer["moved"],
            "dgrn without a prior": signed_scores(study, False),
            "The regulator's own t": t["as given"],
        }
        for method, scores in methods.items():
            scores = scores.reindex(peer.index).fillna(0)
            places = scores.abs().rank(ascending=False)[study.drivers]
            found.setdefault(method, []).append((stats.gmean(places), int((scores[study.drivers] > 0).sum())))
    total = sum(len(study.drivers) for study in studies().values())
    rows = []
    for method, results in found.items():
        places, right = zip(*results, strict=True)
        rows.append([method, *places, float(stats.gmean(places)), f"{sum(right)} of {total}"])
    print_table(["Rank", *studies(), "All", "Right direction"], rows)


def split_at_random(study: Study, side: str, splits: int) -> Iterator[Study]:
    sheet = study.sheet[study.sheet["condition"] == side]
    for seed in range(splits):
        half = np.random.default_rng(seed).permutation(len(sheet)) % 2
        yield study._replace(
            values=study.values[sheet.index], sheet=sheet.assign(condition=np.where(half, "after", "before"))
        )


def halves(arguments: argparse.Namespace) -> None:
    """Random halves of one condition differ in nothing, so every finding is false."""
    rows = []
    for name, side in (
        ("scanb_er", "after"),
        ("kang_ifnb", "before"),
        ("tcell_activation", "after"),
        ("gastric", "after"),
    ):
        counts = np.zeros(4, int)
        for study in split_at_random(studies()[name], side, arguments.splits):
            known, inferred = (run(study, prior) for prior in (True, False))
            drivers = [(network.drivers["q_value"] < 0.05).any() for network in (known, inferred)]
            counts += [*drivers, (known.edges["change_q"] < 0.05).any(), known.info["alignment"]["informative"]]
        rows.append([name, *counts])
    header = ["A driver, with CollecTRI", "without", "A changed edge", "An informative pairing"]
    print_table([f"Of {arguments.splits} splits", *header], rows)


def own_tumours(normal: pd.DataFrame, tumour: pd.DataFrame) -> int:
    pairs = dgrn.double_ot(normal, tumour.add_prefix("tumour "), regulators=list(normal.index[:20]), top=1).pairs
    return int(("tumour " + pairs["before"] == pairs["after"]).sum())


def alignment(arguments: argparse.Namespace) -> None:
    """Gastric normals that get their own patient's tumour, with the names hidden."""
    normal, tumour = gastric()
    among_all, among_own = [], []
    for rng in map(np.random.default_rng, range(arguments.splits)):
        genes = rng.choice(normal.index, len(normal) // 2, replace=False)
        some = normal.loc[genes, rng.choice(normal.columns, 30, replace=False)]
        among_all.append(own_tumours(some, tumour.loc[genes]))
        among_own.append(own_tumours(some, tumour.loc[genes, some.columns]))
    cases = {
        "43 normals, 100 tumours": [own_tumours(normal, tumour)],
        "30 normals, 100 tumours, half the genes": among_all,
        "30 normals, their 30 tumours, half the genes": among_own,
    }
    rows = [[name, min(counts), float(np.median(counts)), max(counts)] for name, counts in cases.items()]
    print_table(["Paired rightly", "Least", "Median", "Most"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (ranks, halves, alignment)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}; else all")
    parser.add_argument("--splits", type=int, default=12, help="random splits or draws of each case")
    parser.add_argument("--decoupler", default=sys.executable, metavar="PYTHON", help="an interpreter that has it")
    arguments = parser.parse_args()
    logging.getLogger("dgrn").setLevel(logging.ERROR)
    for name in arguments.parts or parts:
        parts[name](arguments)
