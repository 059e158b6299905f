"""Each edge's prior odds. They start even, and are tilted by each of these, as far as a first round calls for it:

- a plan of the same samples, which knows what is expressed together;
- the regulators that the first round found to be hubs;
- the edges, and signs, that the user lists;
- outside evidence, such as knock-outs.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.special import expit, logsumexp

from dgrn.kinetics.guided.fit import HOPELESS
from dgrn.kinetics.guided.hubs import Hubs, learn_hubs
from dgrn.kinetics.guided.problem import Problem
from dgrn.kinetics.guided.unmeasured import prevalence

DEGREE = 3.0  # regulators that a gene is expected to have
FEWEST_CANDIDATES = 10  # a short list of regulators does not make each of them likely
TRUST, PLANNED_TRUST = (
    8.0,
    100.0,
)  # in a listed edge before the kinetics have had their say; and if the plan bears it out
TRUSTS = np.geomspace(1, 1000, 31)
SIGN_RIGHT, HINT_RIGHT = 0.9, 0.8  # how often a listed sign is the true one, and how often that of a correlation
USUALLY_KNOWN = 1.0  # the log odds that a typical target has a regulator among the candidates
SLIGHT = 0.4  # the standard deviation of log odds up to which the plan only breaks the kinetics' ties
MOST_ODDS = 1.5  # that being a hub gives an edge
# A plan that a known network guides is too sure. This share of its odds, and of this power of them above 1, holds about
# as often as it says for genes that were left out of the network, in bacteria and in human cells.
SOBER_SHARE, SOBER_POWER = 0.4, 0.55


_WAYS = np.array([[1], [-1]])  # activation, inhibition


class Plan(Protocol):
    """What is expressed together. Arrays are (targets, regulators)."""

    def log_mass(self, targets: np.ndarray) -> np.ndarray: ...

    def signs(self, targets: np.ndarray) -> np.ndarray: ...


class Listed(NamedTuple):
    """The user's edges: sparse, genes x regulators, with a row for each target."""

    weights: Any  # up to 1
    signs: Any  # 1, -1, or 0 where unknown


class Outside(NamedTuple):
    """Log Bayes factors from other experiments, for some of the regulators."""

    regulators: np.ndarray  # (k,) positions
    log_odds: np.ndarray  # (genes, 2, k): as an activator and as an inhibitor


class Prior(NamedTuple):
    """What is known of the edges before a round."""

    plan: Plan | None = None
    power: float = 0.0  # to which the plan is raised
    usual_mass: float = 0.0  # the log of a typical target's whole mass in it
    listed: Listed | None = None
    trust: float = 0.0  # a listed edge's odds are multiplied by 1 + trust * weight
    outside: Outside | None = None
    hubs: Hubs | None = None
    curated: float = 0.0  # the plan's trust in a network of established edges, from 0 to 1

    def shares(self, problem: Problem, targets: np.ndarray) -> np.ndarray:
        """What hubs do to the odds: (targets, regulators), with a mean of 1 over a target's candidates, else 0."""
        shape = len(targets), len(problem.regulators)
        shares = np.ones(shape) if self.hubs is None else self.hubs.of(targets).astype(float)
        shares[:, problem.regulators.flat] = 0
        shares[targets[:, None] == problem.regulators.genes] = 0
        return shares * _normaliser(shares, shares > 0)

    def odds(self, problem: Problem, targets: np.ndarray) -> "Odds":
        shares = self.shares(problem, targets)
        tilt, known, hints = np.ones_like(shares), np.ones(len(targets)), np.zeros_like(shares)
        resembling = np.zeros_like(shares)
        if self.plan is not None:
            log_mass, hints = self.plan.log_mass(targets), self.plan.signs(targets)
            tilt = _tilt(log_mass, self.power, shares)
            known = expit(logsumexp(log_mass, axis=1) - self.usual_mass + USUALLY_KNOWN) ** self.power
            if self.curated:
                odds = np.expm1(np.exp(log_mass))
                resembling = self.curated * (1 - 1 / (1 + SOBER_SHARE * np.minimum(odds, odds**SOBER_POWER)))
        signed = np.stack([shares * tilt] * 2, axis=1)
        if self.listed is not None:
            weights, signs = (each[targets].toarray() for each in self.listed)
            leaning = (2 * SIGN_RIGHT - 1) * signs[:, None] * _WAYS
            signed *= 1 + self.trust * weights[:, None] * (1 + leaning)
            signed *= _normaliser(signed.mean(axis=1), shares)[:, None]
        if self.outside is not None:
            signed[:, :, self.outside.regulators] *= np.exp(self.outside.log_odds[targets], dtype=float)
        leaning = 1 + (2 * HINT_RIGHT - 1) * hints[:, None] * _WAYS
        return Odds(signed * _even_odds(problem) / 2, tilt, leaning, known, resembling)

    def learned_hubs(self, problem: Problem, sample: np.ndarray, frequency: np.ndarray, held: np.ndarray) -> Hubs:
        """The hubs that a search under this prior shows. `held` is how far the kinetics hold for each of the sample."""
        now, before = (each.odds(problem, sample).chances(problem) for each in (self, self._replace(outside=None)))
        found = held[:, None] * frequency + (1 - held[:, None]) * now
        return learn_hubs(sample, found, before, self.shares(problem, sample), MOST_ODDS / _even_odds(problem))


def _even_odds(problem: Problem) -> float:
    return DEGREE / max(len(problem.regulators), FEWEST_CANDIDATES)


class Odds(NamedTuple):
    edges: np.ndarray  # (targets, 2, regulators): the odds of an edge as an activator and as an inhibitor
    tilt: np.ndarray  # (targets, regulators): the factor in them that comes from the plan
    # For a target that no kinetics explain:
    leaning: np.ndarray  # (targets, 2, regulators): a factor for each sign, by the plan's
    known: np.ndarray  # (targets,): up to 1, as far as the plan has any regulator for it
    resembling: np.ndarray  # (targets, regulators): the probability of an edge, by its likeness to the known targets

    def places(self, problem: Problem) -> np.ndarray:
        """The log odds that one place in a model holds each candidate, (targets, 2 * width), as the kernel has them."""
        odds = np.full((*self.edges.shape[:2], problem.width), HOPELESS, np.float32)
        logs = np.log(self.edges / problem.most, out=np.full_like(self.edges, HOPELESS), where=self.edges > 0)
        odds[:, :, : logs.shape[2]] = logs
        return odds.reshape(len(odds), -1)

    def chances(self, problem: Problem) -> np.ndarray:
        """The probability of each edge before any fit, (targets, regulators): all compete for a model's places."""
        odds = self.edges.sum(axis=1)
        return -np.expm1(-odds / (1 + odds.sum(axis=1, keepdims=True) / problem.most))

    def excess(self, problem: Problem, frequency: np.ndarray) -> np.ndarray:
        """What a chain's log posterior owes to its prior and not to the data, (targets,).

        Odds are not probabilities, of edges or of stimuli;
        and the plan, having seen the data, is no evidence for any regulator.
        """
        whole = problem.most * np.log1p(self.edges.sum(axis=(1, 2)) / problem.most)
        whole += len(problem.repeats) * problem.beliefs.distinct * np.logaddexp(0, problem.beliefs.stimulus_odds)
        return whole + np.sum(frequency * np.log(np.maximum(self.tilt, 1)), axis=1)


def _normaliser(tilted: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """What gives each row of `tilted` the sum of that of `shares`, (rows, 1)."""
    return shares.sum(axis=1, keepdims=True) / np.maximum(tilted.sum(axis=1, keepdims=True), 1e-300)


def _tilt(log_mass: np.ndarray, power: float, shares: np.ndarray) -> np.ndarray:
    tilt = np.exp(power * (log_mass - log_mass.max(axis=1, keepdims=True)))
    return tilt * _normaliser(tilt * shares, shares)


def _support(tilt: np.ndarray, found: np.ndarray) -> float:
    """The log of the factor by which a tilt of the prior would have raised the evidence of a round without it.

    Multiplying some of a target's prior odds by b, and scaling all so that their sum stays, multiplies the evidence by
    about the product over edges of 1 + (b - 1) * frequency. So a prior that the data ignore ends up nearly ignored.
    """
    return float(np.log(np.maximum(1 + (tilt - 1) * found, 1e-9)).sum())


def usual_mass(log_mass: np.ndarray) -> float:
    """The log of the whole mass of a typical one of these targets."""
    return float(np.median(logsumexp(log_mass, axis=1)))


def power_of(log_mass: np.ndarray, unmeasured: float) -> float:
    """The power to which the plan is raised, given some targets' log mass, and the share that no kinetics explain.

    Where the kinetic models hold, they have used all that the plan knows of the same samples, and a plan with strong
    opinions only repeats chance correlations. Where they fail, it is the better guide.
    """
    quartiles = np.quantile(log_mass, [0.25, 0.75], axis=1)
    spread = np.mean(quartiles[1] - quartiles[0]) / 1.349  # as for a normal distribution
    slight = (SLIGHT / max(spread, SLIGHT)) ** 2
    return round(float(max(prevalence(unmeasured), slight)), 2)


def trust_in(weights: np.ndarray, found: np.ndarray, planned: float) -> float:
    """The most probable factor by which to favour listed edges. `planned`, from 0 to 1, is the plan's trust in them."""
    even, usual = np.ones(found.shape), TRUST * (PLANNED_TRUST / TRUST) ** planned

    def log_posterior(trust: float) -> float:
        tilt = 1 + trust * weights
        return _support(tilt * _normaliser(tilt, even), found) - np.log(trust / usual) ** 2 / 4

    return float(max(TRUSTS, key=log_posterior))
