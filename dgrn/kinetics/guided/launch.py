"""Launches chains for a batch of targets."""

import hashlib
from typing import Any, NamedTuple

import numpy as np

from dgrn.device import Device
from dgrn.device.lanes import LANES, Array
from dgrn.kinetics.guided import layout
from dgrn.kinetics.guided.problem import Problem, Settings
from dgrn.kinetics.guided.records import Beliefs, Chains, Schedule, Shared, Space, Targets, Walked
from dgrn.kinetics.guided.walk import walk

# Each chain picks its error model: a floor, over the target's peak, and the share of variance that is drift.
ERROR_MODELS = np.array([(f, d) for f in (0.05, 1e-5, 1e-4, 1e-3, 1e-2, 0.2, 0.6, 2) for d in (0.5, 0.03, 0.15, 1)]).T
BEARABLE = 2  # times the noise: a chain whose error is more has not found its model yet
RECORDS = 12  # kept by a chain, at most


class Effort(NamedTuple):
    """For each target: chains, sweeps of each, and screens in each step."""

    chains: int
    sweeps: int
    screens: int

    @property
    def records(self) -> int:
        return min(self.sweeps, RECORDS)


class Models(NamedTuple):
    """Leading axes are targets, and perhaps records."""

    members: np.ndarray  # (..., MOST) candidates, then -1; in a joint model, on the side that their reciprocals are
    states: np.ndarray  # (..., STRENGTHS + experiments), as in ``layout``


class Batch(NamedTuple):
    """Targets, each with its settings, and perhaps with a model to refit in place of a search."""

    targets: np.ndarray
    settings: list[Settings]  # one for each target or, in a launch, perhaps for each of its chains
    refit: Models | None = None

    def part(self, rows: np.ndarray) -> "Batch":
        models = self.refit and Models(*(array[rows] for array in self.refit))
        return Batch(self.targets[rows], [self.settings[row] for row in rows], models)

    def of_chains(self, chains: int) -> list[Settings]:
        """Each chain's settings, target by target."""
        return [each for each in self.settings for _ in range(chains * len(self.targets) // len(self.settings))]


def chain_keys(names: np.ndarray, stream: str, chains: int) -> np.ndarray:
    """A random word for each chain of each gene, which nothing but the gene's name and the stream decide."""
    return np.array(
        [np.frombuffer(hashlib.shake_128(f"{stream} {n}".encode()).digest(4 * chains), "<u4") for n in names]
    )


def scratch_shapes(problem: Problem) -> list[tuple[int, ...]]:
    """Of one running chain's ``Space``."""
    points, longest = len(problem.timeline.times), int(np.diff(problem.timeline.bounds).max())
    return [
        (layout.WORK,),
        (layout.MOST, points * layout.NODES + 1),
        (points * layout.POINT,),
        (longest * layout.COLUMN,),
        (len(problem.timeline.spans) * layout.EXPERIMENT,),
        ((points + layout.SIZE) * LANES,),
        (points * LANES,),
        *[(2 * problem.width,)] * 4,
    ]


def no_models(problem: Problem, count: int) -> Models:
    states = np.zeros((count, layout.STRENGTHS + len(problem.timeline.spans)), np.float32)
    states[:, layout.DECAY] = problem.beliefs.decay
    return Models(np.full((count, layout.MOST), -1, np.int32), states)


def launch_arguments(
    device: Device, problem: Problem, batch: Batch, odds: np.ndarray, keys: np.ndarray, effort: Effort
) -> tuple[Schedule, Beliefs, Shared, Targets, Chains, Space, Walked]:
    """The kernel's arguments, on the device."""
    genes, settings, refit = batch.targets, batch.of_chains(effort.chains), batch.refit
    items, records, xp = len(settings), effort.records, device.xp
    target, joint = np.arange(items) // effort.chains, np.array([each.joint for each in settings])
    folds = problem.regulators.folds(genes)[target].tolist()
    views = [(each.delay, fold, each.joint) for each, fold in zip(settings, folds, strict=True)]
    variants, tables = sorted(set(settings)), sorted(set(views))
    start = refit or no_models(problem, len(genes))

    def floats(array: Any) -> Array:
        return device.put(array, np.float32)

    def per_chain(array: Any, dtype: Any = np.int32) -> Array:
        return device.put(np.repeat(array, effort.chains, axis=0), dtype)

    schedule = Schedule(
        sweeps=effort.sweeps,
        restless=0 if refit else max(effort.sweeps * 3 // 4 - (effort.sweeps < 8), 0),
        bearable=BEARABLE * problem.noise.level,
        most=0 if refit else problem.most,
        screens=effort.screens,
    )
    shared = Shared(
        bounds=device.put(problem.timeline.bounds, np.int32),
        gaps=floats(problem.timeline.gaps),
        hills=floats(np.array([each.hill for each in variants])),
        shining=floats(np.array([problem.timeline.shining(each.stimulus_end) for each in variants])),
        tables=floats(np.array([problem.regulators.table(*view) for view in tables])),
        centres=floats(problem.regulators.centres()),
        error_models=floats(ERROR_MODELS),
    )
    targets = Targets(
        seen=floats(problem.seen[genes]),
        counts=floats(problem.counts[genes]),
        level=floats(problem.smooth[genes]),
        errors=floats(problem.least_errors(genes)),
        least_floor=floats(problem.least_floor(genes)),
        residuals=floats(problem.residuals(genes)),
        odds=floats(np.vstack([odds, np.roll(odds, problem.width, axis=1)]) if joint.any() else odds),
    )
    chains = Chains(
        target=device.put(target, np.int32),
        variant=device.put([variants.index(each) for each in settings], np.int32),
        table=device.put([tables.index(view) for view in views], np.int32),
        odds=device.put(target + joint * len(genes), np.int32),
        keys=device.put(keys.ravel(), np.uint32),
        held=per_chain(start.members),
        states=per_chain(np.stack([start.states] * layout.STATES, axis=1), np.float32),
    )
    shapes = scratch_shapes(problem)
    slots = device.slots(items, 4 * sum(int(np.prod(shape)) for shape in shapes))
    scratch = Space(*(device.empty(slots, *shape) for shape in shapes))
    for array in scratch:
        array.fill(0)
    walked = Walked(
        tallies=xp.zeros((items, records, 0 if refit else 2 * problem.width), np.float32),
        posterior=device.empty(items, records),
        members=xp.empty((items, records, layout.MOST), np.int32),
        fits=device.empty(items, records, start.states.shape[1]),
        passes=xp.empty(items, np.int32),
        curves=device.empty(items, len(problem.timeline.times)),
    )
    return schedule, problem.beliefs, shared, targets, chains, scratch, walked


def launch(
    device: Device, problem: Problem, batch: Batch, odds: np.ndarray, keys: np.ndarray, effort: Effort
) -> Walked:
    """Run the chains. `odds` are prior log odds, (targets, candidates), and `keys` is (targets, chains)."""
    *given, scratch, walked = launch_arguments(device, problem, batch, odds, keys, effort)
    device.launch(walk, len(walked.passes), *given, scratch, walked, slots=len(scratch.work))
    return walked


def curves(device: Device, problem: Problem, batch: Batch) -> np.ndarray:
    """The batch's models integrated from the first point of each experiment, (targets, points), over each peak."""
    unused = np.zeros((len(batch.targets), 1))
    return device.get(launch(device, problem, batch, unused, unused, Effort(chains=1, sweeps=0, screens=0)).curves)
