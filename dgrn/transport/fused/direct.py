"""Direct edges with the fused cost: the plan's candidates for each target, re-ranked by their effect given the rest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dgrn.device import Device, get_device
from dgrn.device.lanes import Array, padded
from dgrn.transport import direct, effects
from dgrn.transport.fused import kernels
from dgrn.transport.fused.plan import FusedPlan
from dgrn.transport.fused.problem import Strengths
from dgrn.transport.ranks import Ranks
from dgrn.transport.tiles import tile_rows


@dataclass(frozen=True, eq=False)
class Regressions:
    plan: FusedPlan
    top: int | None
    device: str

    @property
    def blocks(self) -> list[range]:
        return direct.target_blocks(self.plan.problem.shape[1], self.device)

    @cached_property
    def samples(self) -> tuple[int, int]:
        """The independent samples within the conditions, and the independent pairs."""
        profiles, across = self.plan.problem.profiles, self.plan.problem.across
        values = profiles.values[:, :-1]
        within = direct.independent_samples(values, values, profiles.subject, profiles.freedom.sum() + 2)
        if across is None:
            return within, 0
        return within, direct.independent_samples(across.before, across.after, across.subject, len(across.subject))


def _put(device: Device, values: np.ndarray, scale: np.ndarray) -> Ranks:
    wide = np.zeros((len(values), padded(values.shape[1])), np.float32)
    wide[:, : values.shape[1]] = values
    return Ranks(device.put(wide), device.put(scale, np.float32))


def _candidates(task: Regressions, targets: range, device: Device) -> tuple[Array, Array]:
    """(targets, candidates) rows of the plan or -1, and their strengths."""
    problem, xp = task.plan.problem, device.xp
    rows, width = problem.shape[0], padded(problem.shape[0])
    own_row = np.full(problem.shape[1], -1, np.int32)
    own_row[problem.regulators] = np.arange(rows)
    absent = device.put(np.where(np.arange(width) < rows, 0, effects.NEVER), np.float32)
    count, step = min(direct.CANDIDATES, rows), tile_rows((len(targets), width), device.name)
    picked, strength = xp.empty((len(targets), padded(count)), np.int32), device.empty(len(targets), padded(count))
    strengths = Strengths(problem, device, np.arange(rows), np.array(targets[:1]))
    for start in range(0, len(targets), step):
        columns, part = np.array(targets[start : start + step]), slice(start, start + step)
        strengths.turn_to(columns)
        tile = strengths.fill(slice(0, width), device.empty(width, padded(len(columns))))
        lines = device.put(tile.T[: len(columns)])
        vectors = strengths.row_scale, strengths.column_scale, absent, device.put(own_row[columns])
        device.launch(effects.pick_candidates, len(columns), lines, *vectors, count, picked[part])
        strength[part] = xp.take_along_axis(lines, xp.maximum(picked[part], 0), axis=1)
    return picked, strength


def regress(task: Regressions, targets: range) -> direct.Found:
    """The ``top`` best direct edges into these targets.

    Within the conditions, a target's profile is regressed on the candidates', given the change between conditions.
    Across them, its ranks after are regressed on theirs before, given its own. Each counts by the weight of its kind.
    """
    device, problem, mine = get_device(task.device), task.plan.problem, slice(targets.start, targets.stop)
    xp, profiles, across, regulators = device.xp, problem.profiles, problem.across, problem.regulators
    picked, strength = _candidates(task, targets, device)
    log_mass = (xp.maximum(strength, 0) - 1) * np.float32(problem.sharpness)
    log_mass += device.put(task.plan.log_v[mine, None], np.float32)
    favour = xp.zeros_like(log_mass)
    if problem.guide:  # the prior's odds take the place of even ones
        favour = (xp.maximum(strength, 0) - 1) * np.float32(kernels.GUIDED_SPAN * kernels.SHARPNESS)
        favour += np.float32(np.log(kernels.LARGEST_MASS * len(regulators)))

    found = []
    if (weight := across.within if across else 1.0) > 0.5:  # below that, links within are only echoes of those across
        scale, signs = problem.scales[0] * profiles.reliability, np.append(problem.signs(profiles.subject), 1)
        sources = _put(device, profiles.values[regulators] * signs.astype(np.int16), scale[regulators])
        change = np.broadcast_to(np.arange(len(signs)) == len(signs) - 1, (len(targets), len(signs)))
        given, own = _put(device, change, np.ones(len(targets))), _put(device, profiles.values[mine], scale[mine])
        prior = favour + np.float32(direct.even_odds(len(regulators), task.samples[0]))
        found.append((weight, *direct.select(device, sources, given, own, picked, prior, task.samples[0])))
    if across:
        ranks = across.before[regulators] * problem.signs(across.subject)
        sources = _put(device, ranks, across.before_scale[regulators])
        given = _put(device, across.before[mine], across.before_scale[mine])
        own = _put(device, across.after[mine], across.after_scale[mine])
        changed = (device.put(across.log_changed[genes], np.float32) for genes in (regulators, mine))
        prior = favour + next(changed)[picked] + next(changed)[:, None]
        prior += np.float32(direct.even_odds(len(regulators), task.samples[1]))
        found.append((across.weight, *direct.select(device, sources, given, own, picked, prior, task.samples[1])))

    score, effect = found[0][1] * np.float32(found[0][0]), found[0][2]
    for weight, other, its_effect in found[1:]:
        better = other * np.float32(weight) > score
        score, effect = xp.where(better, other * np.float32(weight), score), xp.where(better, its_effect, effect)
    return direct.best_in_block(device, picked, targets, task.top, score=score, effect=effect, mass=xp.exp(log_mass))
