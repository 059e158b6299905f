"""An RNA-seq study as a lab has it: counts, a sample sheet, and a prior that is partly wrong."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dgrn.errors import InputError
from dgrn.options import takes
from dgrn.simulate.options import StudySimulation

REGULATORS_PER_GENE = 1.5  # on average
REPRESSING = 0.25  # of the edges
SHIFT = 3.0  # of a driver's activity, in standard deviations between samples
EFFECT, BATCH, NOISE = 0.3, 0.2, 0.25  # natural log: a unit of activity, a batch, and what is a gene's own
KNOWN, FALSE = 0.5, 0.5  # the share of true edges that the prior has, and its false edges for each of those


class SimulatedStudy(NamedTuple):
    counts: pd.DataFrame  # genes x samples
    samples: pd.DataFrame  # sample, condition, batch
    prior: pd.DataFrame  # regulator, target, sign
    truth: pd.DataFrame  # regulator, target, sign
    drivers: pd.DataFrame  # regulator, direction


@takes(StudySimulation)
def simulate_study(options: StudySimulation) -> SimulatedStudy:
    """Simulate control and treated samples in which a few regulators change their activity.

    Returns `counts`, `samples` (the sheet), `prior`, `truth` (all edges) and `drivers`, as a named tuple of tables.
    The drivers are TF1, TF2, ... Odd ones are activated and show it in their own mRNA. Even ones are repressed and
    do not, as with a regulator that is switched by phosphorylation.
    """
    genes, regulators, rng = options.genes, options.regulators, np.random.default_rng(options.seed)
    if not options.drivers <= regulators < genes:
        raise InputError("There must be at least as many regulators as drivers, and more genes than regulators.")
    names = np.array([f"TF{k + 1}" if k < regulators else f"G{k + 1 - regulators}" for k in range(genes)], object)
    treated, batch = np.repeat([0, 1], options.samples), np.arange(2 * options.samples) % 2
    reach = rng.lognormal(0, 0.6, regulators)
    reach[: options.drivers] = np.maximum(reach[: options.drivers], 1)  # a driver without targets would drive nothing

    def random_edges(count: float) -> pd.DataFrame:
        ends = {"regulator": rng.choice(regulators, round(count), p=reach / reach.sum())}
        ends["target"] = rng.integers(regulators, genes, round(count))
        return pd.DataFrame(ends | {"sign": np.where(rng.random(round(count)) < REPRESSING, -1, 1)})

    def named(edges: pd.DataFrame) -> pd.DataFrame:
        edges = edges.drop_duplicates(["regulator", "target"]).sort_values(["regulator", "target"], ignore_index=True)
        return edges.assign(regulator=names[edges["regulator"]], target=names[edges["target"]])

    truth = random_edges(REGULATORS_PER_GENE * (genes - regulators)).drop_duplicates(["regulator", "target"])
    known = truth[rng.random(len(truth)) < KNOWN]
    direction = np.zeros(regulators, int)
    direction[: options.drivers] = (-1) ** np.arange(options.drivers)
    usual = rng.standard_normal((regulators, len(treated)))
    activity = usual + SHIFT * np.outer(direction, treated)

    level = NOISE * rng.standard_normal((genes, len(treated))) + BATCH * np.outer(rng.standard_normal(genes), batch)
    level[:regulators] += EFFECT * np.where(direction[:, None] < 0, usual, activity)
    strength = EFFECT * truth["sign"].to_numpy() * rng.uniform(0.5, 1.5, len(truth))
    np.add.at(level, truth["target"].to_numpy(), strength[:, None] * activity[truth["regulator"]])
    depth = options.depth * rng.lognormal(0, 0.3, len(treated))
    counts = rng.poisson(np.exp(level + rng.normal(-0.5, 1, (genes, 1))) * depth)

    samples = [f"S{k + 1}" for k in range(len(treated))]
    sheet = {
        "sample": samples,
        "condition": np.where(treated, "treated", "control"),
        "batch": np.where(batch, "b", "a"),
    }
    return SimulatedStudy(
        pd.DataFrame(counts, pd.Index(names, name="gene"), samples),
        pd.DataFrame(sheet),
        named(pd.concat([known, random_edges(FALSE * len(known))])),
        named(truth),
        pd.DataFrame({"regulator": names[: options.drivers], "direction": direction[: options.drivers]}),
    )
