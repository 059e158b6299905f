"""Learning from the known edges how to weigh a prior against the data.

The odds of an edge are a logistic model, fitted to tell known edges from other pairs. A share of the known edges is
taken to be false, and a share of the true ones to be unknown.
"""

from dataclasses import replace
from operator import call
from typing import Any

import numpy as np

from dgrn.device import get_device
from dgrn.device.host import in_order
from dgrn.transport.fused.across import spaced
from dgrn.transport.fused.design import ramp, ratio, squares
from dgrn.transport.fused.guide import Guide
from dgrn.transport.fused.kernels import MOST_LOST, NEGATIVE, SHARPNESS
from dgrn.transport.fused.neighbours import KnownEdges, Neighbours, Verdicts, judge_by_data, likeness_of, sharpened
from dgrn.transport.fused.plan import FusedPlan, dots
from dgrn.transport.fused.problem import REG, FusedProblem
from dgrn.transport.fused.profiles import LENGTH, whole_numbers
from dgrn.transport.fused.trust import trust_in

CAUTION = 3  # an edge votes with this power of its chance of being true, since false edges would vouch for each other
LEAST_PLAIN = 0.02  # of the mass stays with the data alone, for regulation that the prior knows nothing of
KNOWN_SHARE = 0.7  # of the true edges into a gene that the prior lists; the ranking hardly depends on it
MOSTLY = 0.4, 0.6  # the share of known edges that are supported, from a clear minority to a clear majority
BLIND = 0.25, 0.1  # the mean chance that the model gives those, from data that see them to data that do not
EXAMPLES = 30_000  # of known edges at most, and of other pairs
# The model's terms: the data's own log mass, the log of the neighbours' support, that support itself, and the strength
# of the link to the regulator's activity. With few known edges their slopes stay near the usual, within the spread.
USUAL = np.array([0.5, 1.0, 0.0, 0.5 * SHARPNESS])
SPREAD = np.array([1.0, 1.0, 5.0, SHARPNESS])


def unguided(problem: FusedProblem) -> FusedProblem:
    """The problem whose plan ``learn_guide`` starts from."""
    return replace(problem, guide=None, reg=REG, relax=problem.relax * REG / problem.reg)


def _chances(
    neighbours: Neighbours, by_others: Verdicts, by_data: Verdicts, given: np.ndarray
) -> tuple[np.ndarray, float]:
    """Each known edge's chance of being one that these data bear out, and the share of those, by EM."""
    lifts, shares = np.array([by_others.lift, by_data.lift, np.ones(len(given))]), np.full(3, 1 / 3)
    for _ in range(50):
        shares *= lifts @ ratio(given, shares @ lifts) / given.sum()

    def chance(lift: np.ndarray) -> np.ndarray:
        support = shares[0] * lift + shares[1] * by_data.lift
        return support / (support + shares[2] + 1e-12)

    return chance(neighbours.judge(given * (chance(by_others.lift) ** CAUTION + 1e-4)).lift), min(
        float(shares[:2].sum()), 1.0
    )


def _examples(edges: KnownEdges, given: np.ndarray) -> tuple[KnownEdges, np.ndarray, np.ndarray]:
    """Pairs of the prior's regulators and targets; each one's number among the known edges, or -1; and its weight."""
    rows, columns, rng = np.arange(len(edges.own)), np.unique(edges.columns), np.random.default_rng(0)
    pairs, some = len(rows) * len(columns), spaced(np.arange(len(given)), EXAMPLES)
    drawn = np.arange(pairs) if pairs <= EXAMPLES else rng.integers(pairs, size=EXAMPLES)
    row, column = rows[drawn // len(columns)].astype(np.int64), columns[drawn % len(columns)]
    listed = np.isin(row * edges.genes + column, edges.rows.astype(np.int64) * edges.genes + edges.columns)
    other = ~listed & (edges.own[row] != column)
    row, column = np.append(edges.rows[some], row[other]), np.append(edges.columns[some], column[other])
    weight = np.append(given[some] * len(given) / len(some), np.full(other.sum(), pairs / len(drawn)))
    order = np.argsort(row, kind="stable")
    return (
        edges._replace(rows=row[order], columns=column[order]),
        np.append(some, np.full(other.sum(), -1))[order],
        weight[order],
    )


def _fit(
    terms: np.ndarray, known: np.ndarray, weight: np.ndarray, chance: np.ndarray, least_false: float
) -> tuple[np.ndarray, float, float]:
    """Coefficients of the (examples, terms), the intercept, and the share of known edges there by ``chance``."""
    from scipy.optimize import minimize
    from scipy.special import expit

    centre, total = np.average(terms, axis=0, weights=weight), weight[known].sum()
    design = np.column_stack([(terms - centre) * SPREAD, np.ones(len(terms))])

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        true, false, off = expit(design @ x[:-1]), chance * x[-1], x[:-2] - USUAL / SPREAD
        listed = KNOWN_SHARE * true + false * (1 - true)
        seen = np.where(known, listed, 1 - listed)
        slope = np.where(known, -weight, weight) / seen
        by_term = design.T @ (slope * (KNOWN_SHARE - false) * true * (1 - true)) + np.append(off, 0)
        return (off @ off / 2 - weight @ np.log(seen)) / total, np.append(
            by_term, slope @ (chance * (1 - true))
        ) / total

    # No kind of evidence may count against an edge.
    bounds = [(0, None)] * len(USUAL) + [(None, None)] + [(min(max(least_false, 0.01), 0.9), 0.95)]
    start = np.append(USUAL / SPREAD / 2, [np.log(total / weight.sum()), max(least_false, 0.2)])
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x.round(3)  # the same on any processor
    coefficients = best[:-2] * SPREAD
    return coefficients, float(best[-2] - coefficients @ centre), float(best[-1])


def _activities(likeness: np.ndarray, edges: KnownEdges, signed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The signed sum of each regulator's targets and own gene, and each edge's r with that sum less its own target."""
    sums = edges.matrix(signed, np.abs(signed).mean()).astype(float) @ (likeness / LENGTH)
    product = dots(sums, edges.rows, likeness, edges.columns) / LENGTH
    rest = np.maximum(squares(sums)[edges.rows] - 2 * signed * product + signed**2, 0)
    return whole_numbers(sums), np.clip(ratio(product - signed, np.sqrt(rest)), -1, 1)


def _strength(r: np.ndarray) -> np.ndarray:
    return np.max([r, -NEGATIVE * r, -r - MOST_LOST], axis=0)


def _shares(neighbours: Neighbours, votes: Any, scale: np.ndarray, pairs: KnownEdges) -> np.ndarray:
    """Each pair's regulator's share of the votes for its target."""
    (targets, column), shares = np.unique(pairs.columns, return_inverse=True), np.empty(len(pairs.rows))
    for rows, part, row in pairs.blocks():
        shares[part] = neighbours.support(votes[rows], targets, scale[targets])[row, column[part]]
    return shares


def learn_guide(plain: FusedPlan, prior: Any, device_name: str = "cpu", threads: int = 1) -> Guide | None:
    """None if the data speak against the prior: a regulators x genes CSR of weights up to 1, negative for repression.

    ``plain`` is the plan of the ``unguided`` problem.
    """
    from scipy.special import expit

    problem, listed = plain.problem, prior.tocoo()
    used = (listed.data != 0) & (listed.col != problem.regulators[listed.row])
    if not used.any():
        return None
    edges = KnownEdges(listed.row[used], listed.col[used], problem.regulators, problem.shape[1])
    signs, given = np.sign(listed.data[used]), np.abs(listed.data[used]).astype(float)
    device, (examples, number, weight) = get_device(device_name), _examples(edges, given)

    def from_neighbours() -> tuple[Any, ...]:
        neighbours = Neighbours(device, likeness_of(problem.profiles), edges, threads)
        return neighbours, neighbours.judge(given)

    def from_data() -> tuple[Any, ...]:
        return judge_by_data(plain, edges), plain.masses(examples.rows, examples.columns)

    (neighbours, by_others), (by_data, masses) = in_order(call, [(from_neighbours,), (from_data,)], threads)
    likeness = neighbours.likeness
    trust = round(trust_in(by_others.z, by_data.z, given, likeness, edges, problem.profiles.freedom.sum()), 3)
    if not trust:
        return None

    likely, borne_out = _chances(neighbours, by_others, by_data, given)
    # Half of the false edges rank below the middle of their row, and few true ones do.
    low = min(np.average(verdicts.low, weights=given) for verdicts in (by_others, by_data))
    doubtful, weights = min(np.sqrt(1 - borne_out), 2 * low), given * (likely**CAUTION + 1e-4)
    activity, left_out = _activities(likeness, edges, signs * weights)
    neighbours = Neighbours(device, sharpened(likeness, edges, weights), edges, threads)
    votes, scale = neighbours.votes(weights, np.arange(edges.genes))
    # Known edges that these data do not bear out still tell which regulators have many targets.
    degree, idle = np.bincount(edges.rows, given, problem.shape[0]), (1 - borne_out) ** 2
    scale, base = neighbours.per_voter(votes, scale) * (1 - idle), idle * degree / degree.sum() + 0.01 / len(degree)
    by_chance = np.minimum((degree + 0.5) / len(np.unique(edges.columns)), 0.6)

    rows, columns, known, share = *examples[:2], number >= 0, _shares(neighbours, votes, scale, examples)
    others = base[rows] - idle * known * given[number] / degree.sum()  # no example may count itself
    link = _strength(np.where(known, left_out[number], dots(activity, rows, likeness, columns) / LENGTH**2))
    terms = np.column_stack([np.log(masses), np.log(share + others), share, link])
    slopes, intercept, false = _fit(terms, known, weight, by_chance[rows], doubtful)

    # Being listed raises an edge's own odds if most known edges are true. It also does if the model hardly predicts
    # even those: data that see so little cannot tell a false edge from one that is idle in these samples.
    supported = max(borne_out, 1 - doubtful)
    blind = ramp(expit(terms[known] @ slopes + intercept).mean() / max(supported, 0.25), *BLIND)
    listing = np.log(KNOWN_SHARE / (1 - KNOWN_SHARE) / (false * by_chance[edges.rows]))
    with_itself = _strength(dots(activity, edges.rows, likeness, edges.columns) / LENGTH**2)
    bonus = max(ramp(supported, *MOSTLY), blind) * given * listing + slopes[3] * (_strength(left_out) - with_itself)
    return Guide(
        likeness=likeness,
        activity=activity,
        nearness=neighbours.likeness,
        votes=votes,
        column_scale=scale,
        known=edges.matrix(bonus),
        base=base,
        offset=intercept,
        floor=max((1 - borne_out) ** 3, blind * (1 - supported)) * false * by_chance,
        log_v=plain.log_v,
        slopes=slopes,
        guided=min(trust, 1 - LEAST_PLAIN),
        signed=bool(trust > 0.5 and (signs < 0).any()),
        trust=trust,
        borne_out=round(borne_out, 3),
    )
