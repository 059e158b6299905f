"""Launches the search for a batch of genes in one experiment, and keeps the best models."""

from functools import cache
from typing import NamedTuple

import numpy as np

from dgrn.device import Device
from dgrn.device.lanes import LANES, Array, padded
from dgrn.kinetics.paper.annealing import BEST, MAX_TERMS, run_trials
from dgrn.kinetics.paper.course import Course
from dgrn.kinetics.paper.integrator import BINDING, solve_models

TRIALS_PER_LAUNCH = {"cpu": 1 << 20, "gpu": 1 << 25}
# With no number of trials given, a gene's trials double until enough models are accepted; the paper asks for 5,000.
FIRST_ROUND, ENOUGH, MOST_TRIALS = 1 << 13, 5000, 1 << 19


class Models(NamedTuple):
    """So many models for each gene, in the course's units."""

    members: np.ndarray  # (genes, models, terms) int32: +-(position among the regulators + 1), or 0 for no term
    parameters: np.ndarray  # (genes, models, 3 + terms) float32: log r0, log d, log e, log 1 / K


class Ensemble(NamedTuple):
    counts: np.ndarray  # (genes, 2, regulators): accepted models with that activator, and with that inhibitor
    tried: np.ndarray  # (genes,)
    accepted: np.ndarray
    errors: np.ndarray  # (genes, models), increasing
    models: Models


@cache
def size_distribution(candidates: int) -> np.ndarray:
    """P(size) after the paper's walk from the empty model: 50 to 200 moves, 45% add, 45% remove, 10% keep."""
    sizes = np.arange(min(candidates, MAX_TERMS) + 1)
    moves = 0.1 * np.eye(len(sizes))
    moves[sizes, np.minimum(sizes + 1, sizes[-1])] += 0.45
    moves[sizes, np.maximum(sizes - 1, 0)] += 0.45
    state, mixture = np.linalg.matrix_power(moves, 50)[0], np.zeros(len(sizes))
    for _ in range(50, 201):
        mixture, state = mixture + state, state @ moves
    return mixture / mixture.sum()


def _first_of_size(trials: int, regulators: int) -> np.ndarray:
    """The first trial with more than k terms, for a target that is not a regulator and for one that is.

    The walk treats all regulators alike, so a trial is a size and a uniform choice. Dealing sizes out in order, in
    their exact shares, gives neighbouring lanes equal work.
    """
    firsts = np.full((2, MAX_TERMS), np.iinfo(np.int32).max, np.int32)
    for row in (0, 1):
        shares = np.cumsum(size_distribution(regulators - row))[:-1]
        firsts[row, : len(shares)] = np.round(shares * trials)
    return firsts


def _by_lane(array: np.ndarray) -> np.ndarray:
    """(genes, models, k) as (items, k x LANES)."""
    _, models, k = array.shape
    array = np.pad(array, ((0, 0), (0, padded(models) - models), (0, 0)))
    return array.reshape(-1, LANES, k).swapaxes(1, 2).reshape(-1, k * LANES)


def _by_model(array: np.ndarray, genes: int, models: int) -> np.ndarray:
    """The inverse of ``_by_lane``."""
    k = array.shape[1] // LANES
    return array.reshape(-1, k, LANES).swapaxes(1, 2).reshape(genes, -1, k)[:, :models]


def simulate(
    device: Device, course: Course, targets: np.ndarray, models: Models, hill: float
) -> tuple[np.ndarray, np.ndarray]:
    """Errors (genes, models) and trajectories (genes, models, times) of given models for rows of ``course.goals``."""
    (genes, count, terms), knots = models.members.shape, len(course.pieces)
    owners = device.put(np.repeat(targets, padded(count) // LANES), np.int32)
    slots = device.slots(len(owners), 8 * knots * terms * LANES)
    errors, paths = device.empty(len(owners), LANES), device.xp.full((len(owners), knots * LANES), np.nan, np.float32)
    given = device.put(_by_lane(models.parameters), np.float32), device.put(_by_lane(models.members), np.int32)
    scratch = device.empty(slots, 2 * knots * terms * LANES), device.empty(slots, terms * LANES)
    data = *map(device.put, course[:4]), float(hill)
    device.launch(solve_models, len(owners), owners, *given, *data, *scratch, errors, paths, slots=slots)
    errors, paths = (_by_model(device.get(array), genes, count) for array in (errors, paths))
    return errors[:, :, 0], paths[:, :, course.observed]


class Trials:
    """The numbered trials of some genes. Trial t of a gene is the same model and fit however it is launched."""

    def __init__(
        self,
        device: Device,
        course: Course,
        targets: np.ndarray,
        itself: np.ndarray,
        keys: np.ndarray,
        trials: int | None,
        hill: float,
    ) -> None:
        """``itself`` is each target's position among the regulators (their number, if it is none of them)."""
        self.device, self.hill = device, float(hill)
        self.rounds = (
            [trials] if trials else [FIRST_ROUND << k for k in range((MOST_TRIALS // FIRST_ROUND).bit_length())]
        )
        self.regulators, self.knots = course.inputs.shape[2], len(course.pieces)
        self.targets, self.itself = device.put(targets, np.int32), device.put(itself, np.int32)
        self.keys = device.put(keys, np.uint32)
        self.sizes = device.put(_first_of_size(self.rounds[0], self.regulators)), -1 if trials else FIRST_ROUND - 1
        self.course = [device.put(array) for array in course[:4]]
        self.terms = min(MAX_TERMS, self.regulators)

    def slots(self, items: int) -> int:
        return self.device.slots(items, 4 * LANES * (2 * self.knots + 6) * self.terms)

    def launch(
        self, genes: slice | Array, numbers: Array, threshold: float, counts: Array
    ) -> tuple[Array, Array, Array]:
        """Errors of these trials, and the members and parameters left in each slot."""
        device, items = self.device, numbers.size // LANES
        slots = self.slots(items)
        profiles = device.empty(slots, 2 * self.knots * self.terms * LANES)
        work = device.xp.zeros((slots, 4, (BINDING + self.terms) * LANES), np.float32)
        members, errors = device.xp.zeros((slots, self.terms * LANES), np.int32), device.empty(*numbers.shape)
        which = self.targets[genes], self.keys[genes], numbers, *self.sizes, self.itself[genes]
        scratch = profiles, work, members, device.empty(0)
        device.launch(
            run_trials, items, *which, *self.course, self.hill, threshold, *scratch, errors, counts, slots=slots
        )
        return errors, members, work[:, BEST]

    def replay(self, numbers: Array, counts: Array) -> Models:
        """The models of these trials (genes, models), from launches that give each item a slot of its own."""
        xp, (genes, models) = self.device.xp, numbers.shape
        numbers = xp.pad(numbers, ((0, 0), (0, padded(models) - models)), constant_values=-1)
        members = np.empty((genes, padded(models) // LANES, self.terms * LANES), np.int32)
        parameters = np.empty((*members.shape[:2], (BINDING + self.terms) * LANES), np.float32)
        step = max(1, self.slots(genes) // 2)  # free memory, and so the number of slots, may change
        for start in range(0, genes, step):
            for group in range(members.shape[1]):
                rows = slice(start, start + step)
                chosen = xp.ascontiguousarray(numbers[rows, group * LANES : (group + 1) * LANES])
                _, *kept = self.launch(rows, chosen, 0.0, counts[rows])
                members[rows, group], parameters[rows, group] = map(self.device.get, kept)
        return Models(*(_by_model(a.reshape(-1, a.shape[2]), genes, models) for a in (members, parameters)))

    def search(self, threshold: float, keep: int) -> Ensemble:
        """Run the trials. Only counts and the ``keep`` best models of each gene leave the device."""
        xp, genes, keep = self.device.xp, len(self.targets), min(max(keep, 1), self.rounds[0])
        counts = xp.zeros((genes, 2, self.regulators), np.int32)
        tried, accepted = xp.zeros(genes, np.int64), xp.zeros(genes, np.int64)
        best = xp.full((genes, keep), np.iinfo(np.int64).max, np.int64)
        active, done = xp.arange(genes), 0
        for stop in self.rounds:
            step = padded(max(1, TRIALS_PER_LAUNCH[self.device.name] // len(active)))
            tally = counts[active]
            for start in range(done, stop, step):
                numbers = xp.arange(start, min(start + step, padded(stop)), dtype=np.int32)
                numbers = xp.tile(xp.where(numbers < stop, numbers, np.int32(-1)), (len(active), 1))
                errors = self.launch(active, numbers, float(threshold), tally)[0]
                accepted[active] += xp.count_nonzero(errors < threshold, axis=1)
                # Errors are not negative, so their bits sort as they do; the trial's number breaks ties.
                ranked = errors.view(np.int32).astype(np.int64) << 32 | numbers.view(np.uint32)
                best[active] = xp.sort(xp.concatenate([best[active], ranked], axis=1), axis=1)[:, :keep]
            counts[active], tried[active], done = tally, stop, stop
            active = xp.flatnonzero(accepted < ENOUGH)
            if not len(active):
                break
        least = self.device.get(best >> 32).astype(np.int32).view(np.float32)
        models = self.replay((best & 0xFFFFFFFF).astype(np.int32), counts)
        get = self.device.get
        return Ensemble(get(counts), get(tried), get(accepted), least, models)
