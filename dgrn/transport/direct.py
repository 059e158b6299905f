"""Direct edges: the plan's candidates for each target, re-ranked by their effect given the other regulators."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dgrn.device import Device, get_device
from dgrn.device.lanes import LANES, Array, padded
from dgrn.transport import effects
from dgrn.transport.plan import Plan
from dgrn.transport.ranks import rank_genes
from dgrn.transport.tiles import tile_rows

CANDIDATES = 128  # for each target
MOST_CHOSEN = 12  # regulators in one target's regression, and at most one for each 4 pairs
_BLOCK = 1024  # targets in one CPU task
_WIDENING = 5.0  # how much more widely a changed gene's statistics spread than an unchanged one's
_UNCHANGED = 0.01  # an unchanged gene's prior weight, where a changed one's is 1

Found = dict[str, np.ndarray]  # row (of the plan), column, score, effect


class Regressions(NamedTuple):
    """All that the regressions need. Ranks are as in ``Ranks``, for every gene, with zeros up to whole lanes."""

    before: np.ndarray
    before_scale: np.ndarray
    after: np.ndarray
    after_scale: np.ndarray
    samples: int
    regulators: np.ndarray
    log_u: np.ndarray  # the plan's row scalings; a target's own does not change which candidates are its best
    sharpness: float
    log_prior: np.ndarray  # (genes,)
    top: int | None
    device: str

    @property
    def blocks(self) -> list[range]:
        """The targets of each task."""
        genes, step = len(self.after), _BLOCK if self.device == "cpu" else 16 * _BLOCK
        return [range(start, min(start + step, genes)) for start in range(0, genes, step)]


def regressions(
    plan: Plan, before: np.ndarray, after: np.ndarray, regulators: np.ndarray, top: int | None, device: str
) -> Regressions:
    """``before`` and ``after`` are (genes, pairs): a target's own level before counts even if it is no regulator."""
    genes, samples = before.shape
    ranks, scale = plan.before_ranks, plan.before_scale
    if len(regulators) < genes:
        ranks, scale = (array[:genes] for array in rank_genes(before, get_device("cpu")))
    itself = np.vecdot(ranks, plan.after_ranks) * scale * plan.after_scale
    widen = (0, 0), (0, padded(samples) - samples)
    arrays = np.pad(ranks, widen), scale, np.pad(plan.after_ranks, widen), plan.after_scale
    log_u = plan.log_u - plan.log_u.max()
    return Regressions(
        *arrays, samples, regulators, log_u, plan.sharpness, log_prior(before, after, itself), top, device
    )


def log_prior(before: np.ndarray, after: np.ndarray, itself: np.ndarray) -> np.ndarray:
    """The log of each gene's prior weight in an edge, with a mean weight of 1: high for a differential gene.

    A gene has changed if its mean, its spread or its correlation with ``itself`` lies far from that of most genes.
    """
    means = [values.mean(axis=1) for values in (before, after)]
    centred = before - means[0][:, None], after - means[1][:, None]
    first, second = (np.maximum(np.sqrt(np.vecdot(values, values), dtype=float), 1e-30) for values in centred)
    signs = np.array([(means[1] - means[0]) / first, np.log(second / first), np.arctanh(0.999 * itself)])
    signs = np.abs(signs - np.median(signs, axis=1, keepdims=True))
    z = signs / np.maximum(1.4826 * np.median(signs, axis=1, keepdims=True), 1e-4)
    evidence = (0.5 * (1 - _WIDENING**-2) * z**2 - np.log(_WIDENING)).sum(axis=0)
    ratio, share = np.exp(np.minimum(evidence, 50)), 0.1
    for _ in range(10):
        changed = share * ratio / (share * ratio + 1 - share)
        share = changed.mean()
    return np.log((changed + _UNCHANGED) / (share + _UNCHANGED))


def _candidates(task: Regressions, targets: range, device: Device) -> Array:
    """(targets, candidates) rows of the plan, or -1."""
    rows, samples = len(task.regulators), task.samples
    filled = task.regulators[np.minimum(np.arange(padded(rows)), rows - 1)]
    before, scale = device.put(task.before[filled, :samples]), device.put(task.before_scale[filled])
    log_u = device.put(np.append(task.log_u, np.full(len(filled) - rows, effects.NEVER)), np.float32)
    own_row = np.full(len(task.after), -1, np.int32)
    own_row[task.regulators] = np.arange(rows)
    mine = slice(targets.start, targets.stop)
    after, itself = device.put(task.after[mine, :samples]), device.put(own_row[mine])
    gains = device.put(task.after_scale[mine] * task.sharpness, np.float32)

    count = min(CANDIDATES, rows)
    picked = device.xp.empty((len(targets), padded(count)), np.int32)
    step = min(tile_rows((len(targets), len(filled)), device.name), len(targets))
    tile = device.empty(step, len(filled))
    for start in range(0, len(targets), step):
        block = after[start : start + step]
        device.xp.matmul(block, before.T, out=tile[: len(block)])
        vectors = scale, gains[start:], log_u, itself[start:]
        device.launch(effects.pick_candidates, len(block), tile, *vectors, count, picked[start:])
    return picked


def regress(task: Regressions, targets: range) -> Found:
    """The ``top`` best direct edges into these targets."""
    device = get_device(task.device)
    xp, picked = device.xp, _candidates(task, targets, device)
    genes = device.put(np.append(task.regulators, -1), np.int32)[picked]
    before = device.put(task.before), device.put(task.before_scale), device.put(task.log_prior, np.float32)
    after = device.put(task.after), device.put(task.after_scale)
    # A target has one regulator a priori, and each effect's size costs half the log of the sample size (BIC).
    offset = float(-np.log(len(task.regulators)) - 0.5 * np.log(task.samples))

    shape = effects.FACTOR + 1 + min(MOST_CHOSEN, task.samples // 4), picked.shape[1] + LANES
    slots = device.slots(len(targets), 4 * shape[0] * shape[1])
    scores, partial = device.empty(*picked.shape), device.empty(*picked.shape)
    arguments = *before, targets.start, *after, offset, task.samples, genes, device.empty(slots, *shape)
    device.launch(effects.select_regulators, len(targets), *arguments, scores, partial, slots=slots)

    kept = _best(xp, scores.ravel(), task.top)
    found = picked.ravel()[kept], kept // picked.shape[1] + targets.start, scores.ravel()[kept], partial.ravel()[kept]
    return dict(zip(("row", "column", "score", "effect"), map(device.get, found), strict=True))


def _best(xp: Array, scores: Array, top: int | None) -> Array:
    """Where the ``top`` best scores are, and any that tie with the last. Negative scores mark padding."""
    least = float(xp.partition(scores, len(scores) - top)[-top]) if top and top < len(scores) else 0.0
    return xp.flatnonzero(scores >= max(least, 0.0))


def best_of(parts: Iterable[Found], top: int | None) -> Found:
    """The ``top`` best edges of these blocks, in no order. Ties go to the first regulators and targets."""
    parts = list(parts)
    found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    kept = _best(np, found["score"], top)
    if top and len(kept) > top:
        kept = kept[np.lexsort((found["column"][kept], found["row"][kept], -found["score"][kept]))[:top]]
    return {name: values[kept] for name, values in found.items()}
