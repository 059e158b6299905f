"""Time courses of a random network with Hill kinetics, as in Thiagarajan et al. (2017), equations 1 and 2."""

import numpy as np
import pandas as pd

from dgrn.errors import InputError
from dgrn.kinetics.rate_law import transcription
from dgrn.options import takes
from dgrn.simulate.options import KineticSimulation

HILL = 4  # the delay is one unit of time, which is also the gap between two samples
STEPS = 64  # integration steps in one unit of time
MOST_REGULATORS = 20
DEGREE_EXPONENT = 1.4  # of the power law of in-degrees: 3.8 regulators a gene on average
STIMULATED = (0.25, 0.20)  # share of the genes, in odd and even experiments


@takes(KineticSimulation)
def simulate_kinetics(options: KineticSimulation) -> tuple[list[pd.DataFrame], pd.DataFrame]:
    """Return one genes x times table for each experiment, and the true edges (regulator, target, sign).

    Every gene starts at 1. Experiments share the network and its kinetics, and each stimulates its own random
    genes. `noise` is the coefficient of variation of log-normal measurement noise; it changes nothing else.
    `network` replaces the random edges. Its genes keep their names, and `genes` is then not used, unless
    they are all among G1..G<genes>.
    """
    genes, times, network = options.genes, options.times, options.network
    wiring, kinetics, measuring = np.random.default_rng(options.seed).spawn(3)
    names = pd.Index([f"G{i + 1}" for i in range(genes)], name="gene")
    if network is None:
        regulator, target, sign = _random_edges(genes, wiring)
    else:
        names, regulator, target, sign = _given_edges(network, names)

    count = len(names)
    binding = kinetics.uniform(0.25, 9.75, len(sign))
    rate, decay = kinetics.uniform(0.5, 8, count), kinetics.uniform(0.1, 2, count)
    spread = np.sqrt(np.log1p(options.noise**2))
    tables = []
    for k in range(options.experiments):
        stimulus = np.zeros(count)
        chosen = kinetics.choice(count, max(1, round(STIMULATED[k % 2] * count)), replace=False)
        stimulus[chosen] = kinetics.uniform(1, 21, len(chosen))
        values = _solve(regulator, target, sign / binding, rate, decay, stimulus, times)
        values *= measuring.lognormal(-(spread**2) / 2, spread, values.shape)
        tables.append(pd.DataFrame(values, index=names, columns=range(times)))
    return tables, pd.DataFrame({"regulator": names[regulator], "target": names[target], "sign": sign})


def _random_edges(genes: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Power-law in-degrees; regulators drawn evenly from the other genes; signs by coin."""
    degrees = np.arange(1, min(MOST_REGULATORS, max(1, genes // 2)) + 1)
    weights = degrees**-DEGREE_EXPONENT
    degree = rng.choice(degrees, genes, p=weights / weights.sum())
    target = np.repeat(np.arange(genes), degree)
    regulator = np.concatenate([np.sort(rng.choice(genes - 1, k, replace=False)) for k in degree])
    return regulator + (regulator >= target), target, rng.choice([-1, 1], len(target))


def _given_edges(network: pd.DataFrame, names: pd.Index) -> tuple[pd.Index, np.ndarray, np.ndarray, np.ndarray]:
    if not {"regulator", "target", "sign"} <= set(network.columns) or not network["sign"].isin([-1, 1]).all():
        raise InputError("A network to simulate needs the columns regulator, target and sign (1 or -1).")
    edges = network.astype({"regulator": str, "target": str}).drop_duplicates(["regulator", "target"])
    named = pd.Index(sorted({*edges["regulator"], *edges["target"]}), name="gene")
    if not named.isin(names).all():
        names = named
    regulator, target = names.get_indexer(edges["regulator"]), names.get_indexer(edges["target"])
    return names, regulator, target, edges["sign"].to_numpy(int)


def _solve(
    regulator: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    rate: np.ndarray,
    decay: np.ndarray,
    stimulus: np.ndarray,
    times: int,
) -> np.ndarray:
    """Expression at 0, 1, ..., (genes, times). `weight` is sign / K for each edge.

    One unit of time fixes every transcription rate of the next, which leaves a linear equation.
    """
    from scipy.integrate import cumulative_simpson
    from scipy.sparse import csr_array

    shape = (len(rate), len(rate))
    activating = csr_array((np.maximum(weight, 0), (target, regulator)), shape)
    inhibiting = csr_array((np.maximum(-weight, 0), (target, regulator)), shape)
    growth = np.exp(np.outer(decay, np.linspace(0, 1, STEPS + 1)))
    past = np.ones_like(growth)
    values = np.ones((len(rate), times))
    for t in range(1, times):
        made = rate[:, None] * transcription(activating @ past, inhibiting @ past, 0, stimulus[:, None], HILL)
        past = (past[:, -1:] + cumulative_simpson(made * growth, dx=1 / STEPS, initial=0)) / growth
        values[:, t] = past[:, -1]
    return values
