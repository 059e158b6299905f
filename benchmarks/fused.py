"""The fused cost's edges on real and simulated data, beside its peers and the trivial baselines.

    python benchmarks/fused.py [PART ...] [--seeds N] [--inferelator PYTHON]

Needs ../shared/data and the test extra. The Inferelator runs, for some minutes, only if an interpreter that has it is
given.
"""

import argparse
import itertools
import logging
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from drivers import REAL, collectri, run, split_at_random, studies, table
from measure import SHARED_DATA, print_table
from peers import grnboost2
from sklearn.metrics import average_precision_score

import dgrn
from tests.support.rewiring import simulate_rewiring

ENDS = ["regulator", "target"]
BACILLUS = REAL / "bsubtilis"
HUMAN = "scanb_er", "kang_ifnb", "tcell_activation", "gastric"
INFERELATOR = """
import sys, inferelator
worker = inferelator.inferelator_workflow(regression="bbsr", workflow="tfa")
worker.set_file_paths(input_dir=sys.argv[1], output_dir=sys.argv[1], expression_matrix_file="values.tsv",
                      tf_names_file="regulators.txt", priors_file="prior.tsv", gold_standard_file="prior.tsv")
worker.set_file_properties(expression_matrix_columns_are_genes=False)
worker.set_run_parameters(num_bootstraps=5, random_seed=0)
worker.run().combined_confidences.T.to_csv(sys.argv[1] + "/scores.tsv", sep="\\t")
"""


def judged(scores: pd.DataFrame, truth: pd.DataFrame, targets: Any = None) -> Any:
    """A regulators x genes table of scores, on the reference's regulators x the genes that are someone's target."""
    truth = truth[truth["regulator"].isin(scores.index) & truth["target"].isin(scores.columns)]
    truth = truth[truth["regulator"] != truth["target"]]
    sources = sorted(set(truth["regulator"]))
    targets = sorted(set(truth["target"]) if targets is None else set(truth["target"]) & set(targets))
    edges = scores.loc[sources, targets].rename_axis(index="regulator", columns="target").stack()
    return dgrn.evaluate(edges.rename("score").reset_index(), truth[ENDS], regulators=sources, targets=targets)


def lift(scores: pd.DataFrame, truth: pd.DataFrame, targets: Any = None) -> float:
    found = judged(scores, truth, targets)
    return found.aupr / found.aupr_chance


def pearson(values: pd.DataFrame, regulators: Any, groups: Any = None) -> pd.DataFrame:
    """|r| within the groups of samples."""
    centred = values - values.T.groupby(np.zeros(values.shape[1]) if groups is None else groups).transform("mean").T
    unit = centred.div(np.linalg.norm(centred, axis=1) + 1e-12, axis=0)
    return (unit.loc[regulators] @ unit.T).abs()


def out_degree(prior: pd.DataFrame, like: pd.DataFrame) -> pd.DataFrame:
    degree = prior[prior["target"].isin(like.columns)]["regulator"].value_counts()
    return (0 * like).add(degree.reindex(like.index, fill_value=0), axis=0)


def cpu_seconds(call: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return call(), time.process_time() - start


@cache
def bacillus() -> tuple[pd.DataFrame, list[str], pd.DataFrame]:
    regulators = (BACILLUS / "regulators.txt").read_text().split()
    return table(BACILLUS / "all_samples.tsv.gz"), regulators, pd.read_csv(BACILLUS / "truth.tsv", sep="\t")


def no_prior(_: argparse.Namespace) -> None:
    values, regulators, truth = bacillus()
    logs, rows = np.log2(1 + values), []
    dgrn.double_ot(values, regulators=regulators)  # loads the kernels
    network, ours = cpu_seconds(lambda: dgrn.double_ot(values, regulators=regulators))
    for name, method in (("Pearson", pearson), ("GRNBoost2's recipe", grnboost2)):
        scores, spent = cpu_seconds(partial(method, logs, regulators))
        rows.append([name, lift(scores, truth), spent])
    rows += [["dgrn", lift(network.scores(), truth), ours]]
    rows += [["dgrn, every gene a regulator", lift(dgrn.double_ot(values).scores(), truth), ""]]
    edges = dgrn.double_ot(values, regulators=regulators, direct=True, top="all").edges
    rows += [
        ["dgrn --direct", lift(edges.pivot(index="regulator", columns="target", values="score").fillna(0), truth), ""]
    ]
    print_table(["B. subtilis, no prior", "lift", "CPU s"], rows)


def inferelator(python: str, prior: pd.DataFrame) -> pd.DataFrame:
    values, regulators, _ = bacillus()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.log2(1 + values).to_csv(folder / "values.tsv", sep="\t")
        (folder / "regulators.txt").write_text("\n".join(regulators))
        prior.pivot(index="target", columns="regulator", values="sign").fillna(0).to_csv(folder / "prior.tsv", sep="\t")
        subprocess.run([python, "-c", INFERELATOR, name], check=True, capture_output=True)
        return table(folder / "scores.tsv").reindex(index=regulators, columns=values.index).fillna(0)


def spoilt(prior: pd.DataFrame, seed: int) -> dict[str, pd.DataFrame]:
    """The prior with four false edges for each true one, drawn in three ways, and shuffled in three."""
    (values, regulators, _), rng, count = bacillus(), np.random.default_rng(seed), 4 * len(prior)

    def added(sources: Any, targets: Any) -> pd.DataFrame:
        false = pd.DataFrame({"regulator": rng.choice(sources, count), "target": rng.choice(targets, count), "sign": 1})
        return pd.concat([prior, false]).drop_duplicates(ENDS)

    def renamed(end: str, names: Any) -> pd.DataFrame:
        return prior.assign(**{end: prior[end].map(dict(zip(names, rng.permutation(names), strict=True)))})

    return {
        "4 false edges for each true one, anywhere": added(regulators, values.index),
        "... into the prior's targets": added(regulators, prior["target"]),
        "... from regulators by their out-degree": added(prior["regulator"], values.index),
        "Targets shuffled among the edges": prior.assign(target=rng.permutation(prior["target"])).drop_duplicates(ENDS),
        "Genes renamed at random": renamed("target", values.index),
        "Regulators renamed at random": renamed("regulator", regulators),
    }


def with_prior(arguments: argparse.Namespace) -> None:
    """Half of the targets have their edges in the prior, and the other half are scored."""
    values, regulators, truth = bacillus()
    plain, rows = dgrn.double_ot(values, regulators=regulators).scores(), []

    def lifts(prior: pd.DataFrame, scored: list[str]) -> list[float]:
        guided = dgrn.double_ot(values, regulators=regulators, prior=prior).scores()
        return [lift(scores, truth, scored) for scores in (out_degree(prior, plain), plain, guided)]

    for split in ("blocks", "genes"):
        prior = pd.read_csv(BACILLUS / f"prior_{split}.tsv", sep="\t")
        scored = (BACILLUS / f"scored_{split}.txt").read_text().split()
        peer = (
            lift(inferelator(arguments.inferelator, prior), truth, scored)
            if arguments.inferelator and split == "genes"
            else ""
        )
        rows.append([f"By {split}", *lifts(prior, scored), "", peer])
    priors = [spoilt(prior, seed) for seed in range(arguments.seeds)]
    for name in priors[0]:
        found = np.array([lifts(each[name], scored) for each in priors])
        rows.append([name, *found.mean(axis=0), found[:, 2].min(), ""])
    print_table(["B. subtilis: lift", "out-degree", "no prior", "dgrn", "at worst", "Inferelator"], rows)


def human(_: argparse.Namespace) -> None:
    """Early precision without a prior; and lift with the edges into half of the genes as the prior."""
    references = {"CollecTRI": collectri().set_axis([*ENDS, "sign"], axis=1)}
    references["TRRUST"] = pd.read_csv(
        SHARED_DATA / "human/trrust_rawdata.human.tsv", sep="\t", names=ENDS, usecols=[0, 1]
    )
    rows, truth = [], references["CollecTRI"]
    for name in HUMAN:
        study = studies()[name]
        ours = run(study, prior=False).scores()
        logs = np.log2(1 + 1e6 * study.values / study.values.sum()) if study.counts else study.values
        theirs = pearson(logs.loc[ours.columns], ours.index, study.after)
        early = [judged(x, reference).early_precision for reference in references.values() for x in (theirs, ours)]
        scored = ours.columns[np.random.default_rng(0).random(ours.shape[1]) < 0.5]
        prior = truth[~truth["target"].isin(scored)]
        sheet = study.sheet.rename_axis("sample").reset_index()
        guided = dgrn.double_ot(study.values, sample_sheet=sheet, compare=["before", "after"], prior=prior).scores()
        lifts = [lift(scores, truth, scored) for scores in (out_degree(prior, guided), guided)]
        rows.append([name, *early[:2], early[1] / early[0], early[3] / early[2], *lifts])
    rows.append(["geometric mean", *np.exp(np.log([row[1:] for row in rows]).mean(axis=0))])
    header = ["Pearson", "dgrn", "ratio", "ratio on TRRUST", "lift: out-degree", "dgrn with the prior"]
    print_table(["Early precision on CollecTRI", *header], rows)


def halves(arguments: argparse.Namespace) -> None:
    """Random halves of one condition differ in nothing, so every changed edge is false."""
    rows = []
    for name, side in itertools.product(HUMAN, ("before", "after")):
        runs = [run(study, prior=False) for study in split_at_random(studies()[name], side, arguments.seeds)]
        rows.append([f"{name}, {side}", len(runs), sum((each.edges["change_q"] < 0.05).any() for each in runs)])
    print_table(["Random halves", "splits", "with a changed edge at q < 0.05"], rows)


REWIRINGS: dict[str, dict[str, Any]] = {
    "60 samples a condition, 3 broad factors": {},
    "30 samples": {"samples": (30, 30)},
    "200 samples": {"samples": (200, 200)},
    "40 against 160": {"samples": (40, 160)},
    "whole regulons rewired": {"whole": True},
    "2,000 genes, 8 factors, 100 samples": {"genes": 2000, "regulators": 100, "factors": 8, "samples": (100, 100)},
    "no broad factors": {"factors": 0},
}


def rewiring(arguments: argparse.Namespace) -> None:
    rows = []
    for name, settings in REWIRINGS.items():
        runs = []
        for seed in range(100, 100 + arguments.seeds):
            before, after, truth = simulate_rewiring(seed=seed, **settings)
            regulators = list(before.index[: settings.get("regulators", 40)])
            edges = dgrn.double_ot(before, after, regulators=regulators, top="all").edges
            at = before.index.get_indexer(edges["regulator"]), before.index.get_indexer(edges["target"])
            fisher = np.abs(np.arctanh(np.corrcoef(after)[at]) - np.arctanh(np.corrcoef(before)[at]))
            changed = edges.merge(truth, how="left", on=ENDS)["rewired"].eq(True).to_numpy()
            scores, found = (fisher, edges["change"].abs(), -edges["change_q"]), edges["change_q"] < 0.05
            false = (found & ~changed).sum() / max(found.sum(), 1)
            runs.append([*(average_precision_score(changed, x) for x in scores), found[changed].mean(), false])
        means = np.mean(runs, axis=0)
        rows.append([name, *means[:3], means[2] / means[0], *means[3:]])
    print_table(["AUPR", "Fisher's z", "size of change", "change_q", "ratio", "found at q < 0.05", "false share"], rows)


def simulated(arguments: argparse.Namespace) -> None:
    """The paper's simulation, and a study of counts whose prior has half of the true edges and some false ones."""
    rows = []
    for genes, shares, paired in ((500, (0.05, 0.1, 0.2), True), (500, (0.1,), False), (5000, (0.01, 0.1), True)):
        runs = []
        for k, (n, share, parents) in enumerate(itertools.product((40, 100), shares, (2, 5, 8))):
            before, after, truth = dgrn.simulate_samples(genes, n, differential=share, parents=parents, seed=500 + k)
            ways = itertools.product((False, True), ("paper", "fused"))
            networks = (dgrn.double_ot(before, after, paired=paired, cost=cost, direct=on) for on, cost in ways)
            runs.append([dgrn.evaluate(network, truth).aupr for network in networks])
        worst = min(fused / paper for paper, fused, *_ in runs)
        rows.append([f"{genes:,} genes" + ", names hidden" * (not paired), *np.mean(runs, axis=0), worst])
    print_table(["Mean AUPR", "paper", "fused", "paper --direct", "fused --direct", "fused / paper at worst"], rows)

    rows = []
    for samples in (4, 12, 50):
        runs = []
        for seed in range(100, 100 + min(arguments.seeds, 3)):
            study = dgrn.simulate_study(2000, samples, seed=seed)
            regulators = sorted(set(study.prior["regulator"]))
            options = {"sample_sheet": study.samples, "covariates": "batch", "regulators": regulators}
            rankings = study.prior, *(dgrn.double_ot(study.counts, prior=p, **options) for p in (None, study.prior))
            runs.append([dgrn.evaluate(each, study.truth, regulators=regulators).aupr for each in rankings])
        rows.append([samples, *np.mean(runs, axis=0)])
    print_table(["Samples a condition", "the prior alone", "dgrn without it", "dgrn with it"], rows)


PARTS = {
    "no-prior": no_prior,
    "prior": with_prior,
    "human": human,
    "halves": halves,
    "rewiring": rewiring,
    "simulated": simulated,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--seeds", type=int, default=5, help="simulations, or random splits, for each row")
    parser.add_argument("--inferelator", metavar="PYTHON", help="an interpreter that has the Inferelator")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    logging.disable(logging.WARNING)
    for part in arguments.parts or PARTS:
        PARTS[part](arguments)
