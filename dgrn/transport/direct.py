"""Direct edges: the plan's candidates for each target, re-ranked by their effect given the other regulators."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dgrn.device import Device, get_device
from dgrn.device.lanes import LANES, Array, padded
from dgrn.transport import effects
from dgrn.transport.plan import Plan
from dgrn.transport.ranks import Ranks, rank_genes
from dgrn.transport.tiles import tile_rows

CANDIDATES = 128  # for each target
MOST_CHOSEN = 12  # regulators in one target's regression, and at most one for each 4 pairs
_BLOCK = 1024  # targets in one CPU task
_PROBES = 2000  # pairs of genes on which repetition is measured
_LEAST_SAMPLES = 3  # leave a regression one degree of freedom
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
    independent: int  # of the samples; fewer where subjects were measured more than once
    regulators: np.ndarray
    log_u: np.ndarray  # the plan's row scalings; a target's own does not change which candidates are its best
    sharpness: float
    log_prior: np.ndarray  # (genes,)
    top: int | None
    device: str

    @property
    def blocks(self) -> list[range]:
        return target_blocks(len(self.after), self.device)


def target_blocks(genes: int, device: str) -> list[range]:
    """The targets of each task."""
    step = _BLOCK if device == "cpu" else 16 * _BLOCK
    return [range(start, min(start + step, genes)) for start in range(0, genes, step)]


def regressions(
    plan: Plan,
    before: np.ndarray,
    after: np.ndarray,
    regulators: np.ndarray,
    top: int | None,
    device: str,
    subject: np.ndarray | None = None,
) -> Regressions:
    """``before`` and ``after`` are (genes, pairs): a target's own level before counts even if it is no regulator.

    Pairs that share a ``subject`` code are not independent.
    """
    genes, samples = before.shape
    ranks, scale = plan.before_ranks, plan.before_scale
    if len(regulators) < genes:
        ranks, scale = (array[:genes] for array in rank_genes(before, get_device("cpu")))
    itself = np.vecdot(ranks, plan.after_ranks) * scale * plan.after_scale
    widen = (0, 0), (0, padded(samples) - samples)
    arrays = np.pad(ranks, widen), scale, np.pad(plan.after_ranks, widen), plan.after_scale
    log_u = plan.log_u - plan.log_u.max()
    independent = samples if subject is None else independent_samples(ranks, plan.after_ranks, subject, samples)
    return Regressions(
        *arrays, samples, independent, regulators, log_u, plan.sharpness, log_prior(before, after, itself), top, device
    )


def independent_samples(left: np.ndarray, right: np.ndarray, subject: np.ndarray, samples: float) -> int:
    """How many of so many samples count, given that a subject's repeat each other. Columns have ``subject`` codes.

    It compares the variance of a product of unrelated rows when summed by subject with that when summed by column.
    """
    order = np.argsort(subject, kind="stable")
    starts = np.flatnonzero(np.diff(subject[order], prepend=-1))
    if len(starts) < len(subject):
        rng = np.random.default_rng(0)
        first, second = (rows[rng.integers(len(rows), size=_PROBES)][:, order].astype(float) for rows in (left, right))
        terms = first * second
        terms -= terms.mean(axis=1, keepdims=True)  # a real link is no repetition
        by_subject = np.square(np.add.reduceat(terms, starts, axis=1)).sum() * len(starts) / max(len(starts) - 1, 1)
        samples *= min(1.0, np.square(terms).sum() / by_subject) if by_subject else len(starts) / len(subject)
    return max(round(samples), _LEAST_SAMPLES)


def log_prior(before: np.ndarray, after: np.ndarray, itself: np.ndarray) -> np.ndarray:
    """The log of each gene's prior weight in an edge, with a mean weight of 1: high for a differential gene.

    A gene has changed if its mean, its spread or its correlation with ``itself`` lies far from that of most genes.
    """
    means = [values.mean(axis=1) for values in (before, after)]
    centred = before - means[0][:, None], after - means[1][:, None]
    first, second = (np.maximum(np.sqrt(np.vecdot(values, values), dtype=float), 1e-30) for values in centred)
    signs = np.array([(means[1] - means[0]) / first, np.log(second / first), np.arctanh(0.999 * itself, dtype=float)])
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
    device, mine = get_device(task.device), slice(targets.start, targets.stop)
    picked = _candidates(task, targets, device)
    genes = device.put(np.append(task.regulators, -1), np.int32)[picked]
    before = Ranks(device.put(task.before), device.put(task.before_scale))
    own = Ranks(before.centred[mine], before.scale[mine])
    after = Ranks(device.put(task.after[mine]), device.put(task.after_scale[mine]))
    log_prior = device.put(task.log_prior, np.float32)
    prior = log_prior[genes] + (log_prior[mine, None] + np.float32(even_odds(len(task.regulators), task.independent)))
    scores, partial = select(device, before, own, after, genes, prior, task.independent)
    return best_in_block(device, picked, targets, task.top, score=scores, effect=partial)


def even_odds(regulators: int, samples: int) -> float:
    """A target has one regulator a priori, and each effect's size costs half the log of the sample size (BIC)."""
    return float(-np.log(regulators) - 0.5 * np.log(samples))


def select(
    device: Device, sources: Ranks, own: Ranks, targets: Ranks, picked: Array, prior: Array, samples: int
) -> tuple[Array, Array]:
    """Scores and partial correlations of each target's candidates, given its row of ``own`` and its other regulators.

    ``picked`` is (targets, candidates) rows of ``sources`` or -1, and ``prior`` their log odds. Rows are padded to
    whole lanes. ``samples`` counts the independent ones.
    """
    shape = effects.FACTOR + 1 + min(MOST_CHOSEN, samples // 4), picked.shape[1] + LANES
    slots = device.slots(len(picked), 4 * shape[0] * shape[1])
    scores, partial = device.empty(*picked.shape), device.empty(*picked.shape)
    arguments = *sources, *own, *targets, samples, picked, prior, device.empty(slots, *shape)
    device.launch(effects.select_regulators, len(picked), *arguments, scores, partial, slots=slots)
    return scores, partial


def best_in_block(device: Device, picked: Array, targets: range, top: int | None, **columns: Array) -> Found:
    """The candidates with the ``top`` best of the column "score", on the host. All are (targets, candidates)."""
    kept = _best(device.xp, columns["score"].ravel(), top)
    found = {"row": picked.ravel()[kept], "column": kept // picked.shape[1] + targets.start}
    found |= {name: values.ravel()[kept] for name, values in columns.items()}
    return {name: device.get(values) for name, values in found.items()}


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
