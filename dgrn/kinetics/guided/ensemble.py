"""Launches chains for a batch of targets, and reduces what they saw to edge frequencies."""

import hashlib
from typing import Any, NamedTuple

import numpy as np

from dgrn.device import Device
from dgrn.device.lanes import LANES, Array
from dgrn.kinetics.guided import layout
from dgrn.kinetics.guided.problem import Problem, Settings, X
from dgrn.kinetics.guided.walk import replay, walk

KN = dict(
    prec=1e-4,
    add=0,
    ww=1.0,
    wd=1.0,
    wb=2.0,
    lam=0.5,
    pi=-0.8,
    clip=1,
    slack=1,
    shake=0.7,
    inh=1.5,
    clear=0.5,
    cd=-0.5,
    cc=0.5,
    cb=-1,
    r0=20,
    r2=25,
    r1=3,
    d0=3,
    dn=0.3,
    br=0.3,
    up=20,
    dm=0.3,
    st=0,
    bf=-2,
)
# Each chain picks its error model: a floor, over the target's peak, and the share of variance that is drift.
ERROR_MODELS = np.array([(f, d) for f in (0.05, 1e-5, 1e-4, 1e-3, 1e-2, 0.2, 0.6, 2) for d in (0.5, 0.03, 0.15, 1)]).T
RECORDS = 12  # kept by a chain, at most
TOLERANCE = 6.0  # of log posterior: sweeps this close to the best count in full


class Effort(NamedTuple):
    """For each target: chains, sweeps of each, and Gauss-Newton rounds given to every candidate."""

    chains: int
    sweeps: int
    rounds: int

    @property
    def records(self) -> int:
        return min(self.sweeps, RECORDS)


class Models(NamedTuple):
    """Leading axes are targets, and perhaps records."""

    members: np.ndarray  # (..., MOST) candidates, then -1
    states: np.ndarray  # (..., STRENGTHS + experiments), as in ``layout``


class Ensemble(NamedTuple):
    """One row for each target; records of all its chains are end to end."""

    frequency: Array  # (targets, 2, regulators) as an activator and as an inhibitor, on the device
    posterior: np.ndarray  # (targets, records): log evidence and prior
    weights: np.ndarray  # (targets, records), in 0..1
    models: Models
    tried: np.ndarray

    def best(self) -> Models:
        rows = np.arange(len(self.posterior)), self.posterior.argmax(axis=1)
        return Models(self.models.members[rows], self.models.states[rows])


def chain_keys(names: np.ndarray, stream: str, chains: int) -> np.ndarray:
    """A random word for each chain of each gene, which nothing but the gene's name and the stream decide."""
    return np.array(
        [np.frombuffer(hashlib.shake_128(f"{stream} {n}".encode()).digest(4 * chains), "<u4") for n in names]
    )


def scratch_shapes(problem: Problem) -> list[tuple[int, ...]]:
    """Of one running chain's ``space``, and of its lists of scores."""
    points, longest = len(problem.times), int(np.diff(problem.bounds).max())
    return [
        (layout.WORK,),
        (layout.MOST, points * layout.NODES + 1),
        (points * layout.POINT,),
        (longest * layout.COLUMN,),
        (len(problem.spans) * layout.EXPERIMENT,),
        (2, 2 * problem.width),
    ]


def _scratch(device: Device, problem: Problem, items: int) -> tuple[int, list[Array]]:
    shapes = scratch_shapes(problem)
    slots = device.slots(items, 4 * sum(int(np.prod(shape)) for shape in shapes))
    arrays = [device.empty(slots, *shape) for shape in shapes]
    for array in arrays:
        array.fill(0)
    return slots, arrays


def _genes(problem: Problem, targets: np.ndarray) -> np.ndarray:
    return np.stack([problem.seen[targets], problem.counts[targets], problem.smooth[targets]], axis=1)


def no_models(problem: Problem, count: int) -> Models:
    states = np.zeros((count, layout.STRENGTHS + len(problem.spans)), np.float32)
    states[:, layout.DECAY] = KN["cd"]
    return Models(np.full((count, layout.MOST), -1, np.int32), states)


def explore(
    device: Device,
    problem: Problem,
    targets: np.ndarray,
    settings: list[Settings],
    odds: np.ndarray,
    keys: np.ndarray,
    effort: Effort,
    refit: Models | None = None,
) -> Ensemble:
    """Search each target under its own settings, or only `refit` a model of each.

    `odds` are the regulators' prior log odds, (targets, width), and `keys` is (targets, chains).
    """
    count, (chains, sweeps, rounds), records, xp = len(targets), effort, effort.records, device.xp
    items = count * chains
    variants, delays = sorted(set(settings)), sorted({each.delay for each in settings})
    rows = [(row, variants.index(each), delays.index(each.delay)) for row, each in enumerate(settings)]
    start = refit or no_models(problem, count)
    genes = _genes(problem, targets)
    residuals = np.maximum((genes[:, 1] > 0).sum(axis=1) - len(problem.spans), 1)

    def floats(array: Any) -> Array:
        return device.put(array, np.float32)

    def per_chain(array: Any, dtype: Any) -> Array:
        return device.put(np.repeat(array, chains, axis=0), dtype)

    slots, scratch = _scratch(device, problem, items)
    tallies = xp.zeros((items, records, 2 * problem.width if refit is None else LANES), np.float32)
    posterior, fits = device.empty(items, records), device.empty(items, records, start.states.shape[1])
    members, passes = xp.empty((items, records, layout.MOST), np.int32), xp.empty(items, np.int32)
    device.launch(
        walk,
        items,
        per_chain(rows, np.int32),
        device.put(keys.ravel(), np.uint32),
        sweeps,
        problem.most if refit is None else 0,
        rounds,
        device.put(problem.bounds, np.int32),
        floats(problem.gaps),
        floats([each.hill for each in variants]),
        floats(np.array([problem.shining(each.stimulus_end) for each in variants])),
        floats(np.array([problem.table(delay) for delay in delays])),
        floats(problem.centres()),
        floats(ERROR_MODELS),
        floats(genes),
        floats(np.column_stack([residuals, np.full(count, X["share"])])),
        floats(odds),
        floats(list(KN.values())),
        *scratch,
        per_chain(np.stack([start.states] * 2, axis=1), np.float32),
        per_chain(start.members, np.int32),
        *(tallies, posterior, members, fits, passes),
        slots=slots,
    )

    # Chains that are stuck far below the best one, and every chain's first sweep, count for nothing.
    scores = device.get(posterior).astype(float).reshape(count, chains, records)
    settled = np.where(np.arange(records) >= min(1, records - 1), scores, -np.inf).reshape(count, -1)
    weights = np.exp(np.minimum(settled - settled.max(axis=1, keepdims=True) + X["tol"], 0))
    per_record = np.bincount(np.arange(sweeps) * records // sweeps)
    shares = weights / weights.sum(axis=1, keepdims=True) / np.tile(per_record, chains)
    tallies = tallies.reshape(count, chains * records, 2, -1)
    tallies *= floats(shares)[:, :, None, None]
    models = Models(*(device.get(array).reshape(count, chains * records, -1) for array in (members, fits)))
    tried = LANES * device.get(passes).astype(np.int64).reshape(count, chains).sum(axis=1)
    frequency = tallies.sum(axis=1)[:, :, : len(problem.regulators)]
    return Ensemble(frequency, scores.reshape(count, -1), weights, models, tried)


def curves(device: Device, problem: Problem, targets: np.ndarray, settings: Settings, models: Models) -> np.ndarray:
    """Each target's model integrated from the first point of each experiment, (targets, points), over its peak."""
    slots, scratch = _scratch(device, problem, len(targets))
    result = device.empty(len(targets), len(problem.times))
    arrays = problem.gaps, problem.shining(settings.stimulus_end), problem.table(settings.delay), problem.centres()
    device.launch(
        replay,
        len(targets),
        float(settings.hill),
        device.put(problem.bounds, np.int32),
        *(device.put(array, np.float32) for array in (*arrays, _genes(problem, targets))),
        *scratch[:-1],
        device.put(models.states, np.float32),
        device.put(models.members, np.int32),
        result,
        slots=slots,
    )
    return device.get(result)
