"""Knock-outs, as states at rest for the models to fit, and as log odds to add to the search's prior.

A target moves when its regulator is knocked out. So do the genes further down, by less, and those are told by the
knock-out of a gene in between. The models then decide among what is left.
"""

from typing import NamedTuple

import numpy as np

from dgrn.data.courses import TimeCourses
from dgrn.data.levels import SIGMA
from dgrn.data.roughness import roughness
from dgrn.kinetics.guided.priors import Outside
from dgrn.kinetics.guided.problem import Steady

TAILS = 10  # degrees of freedom of a gene's noise, which is estimated and has outliers
VISIBLE = 0.8  # the share of true edges that a knock-out shows; the rest are redundant or idle
DIRECT, INDIRECT = 0.6, 0.3  # a typical effect, as a share of how far the gene can move that way
LEAST_ROOM = 3.0  # in standard deviations of the noise
ENOUGH = 8  # samples, for their median to be the wild type and their spread the noise
LEAST_NOISE = 0.01  # of a gene's largest value: exact data do not make every last digit an effect
MOST_EVIDENCE = 8.0  # in log odds, either way: the time courses can still overrule
UNFITTED = 0.6  # the share of those odds that counts, since the models are fitted to the same knock-outs
KNOCKED_DOWN = 0.5  # of the wild type


class Knockouts(NamedTuple):
    outside: Outside  # for the edges from the regulators that were knocked out
    states: Steady  # one for each gene that was knocked out


class _Effects(NamedTuple):
    """Arrays are (genes, k) unless they say otherwise."""

    knocked: np.ndarray  # (k,) the distinct genes
    usual: np.ndarray  # (genes, 1): the wild type
    means: np.ndarray  # over a knock-out's samples; NaN for the gene itself
    z: np.ndarray  # the change, over its noise
    room: np.ndarray  # how far the gene could change that way, likewise
    expressed: np.ndarray  # (k,) the chance that each knocked-out gene was expressed at all


def weigh_knockouts(data: TimeCourses) -> Knockouts | None:
    """None if no candidate regulator was knocked out."""
    from scipy import stats

    if data.knockouts is None or not np.isin(data.knockouts.genes, data.regulators).any():
        return None
    knocked, usual, means, z, room, expressed = _effects(data)
    known, z = np.isfinite(z), np.nan_to_num(z)
    still = stats.t.pdf(z, TAILS)
    direct, indirect = (stats.norm.pdf(z, scale=np.hypot(1, size * room)) + 1e-300 for size in (DIRECT, INDIRECT))
    share = 0.05
    for _ in range(30):  # the share of genes that a knock-out moves, by expectation maximisation
        moved = known * share * direct / (share * direct + (1 - share) * still)
        share = float(np.clip(moved.sum() / max(known.sum(), 1), 1e-4, 0.9))

    # Paths through a third gene. Where two genes move each other, neither is known to lie upstream.
    onward = np.where(moved > 0.5, moved, 0)
    onward[knocked] *= 1 - moved[knocked].T
    through = 1 - (1 - share / 2) * np.exp(-onward @ onward[knocked])
    absent = (1 - through) * still + through * indirect
    rises, visible = stats.norm.cdf(z), VISIBLE * expressed
    present = [(1 - visible) * still + 2 * visible * direct * way for way in (1 - rises, rises)]
    odds = np.clip(np.log(np.stack(present, axis=1) / absent[:, None]), -MOST_EVIDENCE, MOST_EVIDENCE) * known[:, None]
    candidates = np.isin(knocked, data.regulators)
    outside = Outside(
        np.searchsorted(data.regulators, knocked[candidates]), (UNFITTED * odds[:, :, candidates]).astype(np.float32)
    )

    # Most genes do not move, and their noise would blur what they do as regulators.
    levels = np.where(known, usual + moved * (means - usual), usual)
    levels[knocked, np.arange(len(knocked))] = _remains(data, knocked, usual[knocked, 0])
    return Knockouts(outside, Steady(means, levels))


def _remains(data: TimeCourses, knocked: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """What acts of each knocked gene: what a knock-down left, or nothing if its mRNA stayed, as after a frameshift."""
    assert data.knockouts is not None
    genes, values, _ = data.knockouts
    own, group = np.nan_to_num(values[genes, np.arange(len(genes))]), np.searchsorted(knocked, genes)
    left = np.bincount(group, own) / np.bincount(group)
    return np.where(left < KNOCKED_DOWN * usual, left, 0)


def _effects(data: TimeCourses) -> _Effects:
    assert data.knockouts is not None
    genes, values, wild = data.knockouts
    others = values.copy()
    others[genes, np.arange(len(genes))] = np.nan
    knocked, group = np.unique(genes, return_inverse=True)
    # Most knock-outs leave any one gene alone, so many of them are a better wild type than one sample is.
    usual = np.hstack([others, wild]) if len(knocked) >= ENOUGH else wild
    if not usual.shape[1]:
        usual = np.column_stack([experiment.values[:, 0] for experiment in data.experiments])
    measured = np.ma.masked_invalid(usual)
    level = np.ma.median(measured, axis=1).filled(np.nan)[:, None]
    peak = np.nanmax(data.samples.values, axis=1, keepdims=True)
    noise = np.maximum(_noise(measured - level, data), LEAST_NOISE * peak + np.finfo(float).tiny)

    member = group[:, None] == np.arange(len(knocked))
    counts = np.isfinite(others) @ member.astype(float)
    means = np.divide(np.nan_to_num(others) @ member, counts, out=np.full(counts.shape, np.nan), where=counts > 0)
    error = noise * np.sqrt(1 / np.maximum(counts, 1) + 1 / np.maximum(measured.count(axis=1), 1)[:, None])
    z = (means - level) / error
    room = np.fmax(np.where(z < 0, level, peak - level) / error, LEAST_ROOM)
    return _Effects(knocked, level, means, z, room, np.nan_to_num(np.clip(level / noise, 0, 1))[knocked, 0])


def _noise(deviations: np.ma.MaskedArray, data: TimeCourses) -> np.ndarray:
    """One sample's standard deviation, (genes, 1): among the wild types if there are enough, else along the courses."""
    if deviations.shape[1] < ENOUGH:
        samples = data.samples
        jumps = roughness(samples.values, samples.times, samples.members)[0] / np.sqrt(
            1.5
        )  # its neighbours add half as much
        deviations = np.ma.masked_invalid(jumps) if jumps.size else np.ma.masked_invalid(np.diff(samples.values))
    spread = SIGMA * np.ma.median(np.abs(deviations), axis=1)[:, None]
    for _ in range(2):  # a mean square is steadier than a median, once the true effects are out
        spread = np.ma.sqrt(np.ma.masked_where(np.abs(deviations) > 3 * spread, deviations**2).mean(axis=1))[:, None]
    return np.ma.filled(spread, 0)
