"""Regulators between their time points, and regulators that cannot be told apart.

A gene relaxes toward a level that is set by its transcription rate (equation 1). That level changes less than the gene
does, so it is the level that is interpolated, with the gene's own decay rate. This is exact while transcription is
steady, and has about half the error of a cubic spline on the paper's kind of data.
"""

import numpy as np

RATES = np.geomspace(0.1, 4, 24)  # decay rates to try, per typical gap


def _levels(times: np.ndarray, values: np.ndarray, decay: np.ndarray) -> np.ndarray:
    """The steady level that would carry each gene from each point to the next, (genes, times - 1)."""
    return values[:, :-1] + np.diff(values, axis=1) / -np.expm1(-decay[:, None] * np.abs(np.diff(times, axis=-1)))


def decay_rates(times: list[np.ndarray], values: list[np.ndarray]) -> np.ndarray:
    """For each gene, the decay rate under which its transcription changes least, and is not negative."""
    peak = np.maximum(np.nanmax(np.hstack(values), axis=1, keepdims=True), np.finfo(float).tiny)
    series = []
    for when, table in zip(times, values, strict=True):
        order = np.argsort(np.isnan(table), axis=1, kind="stable")  # missing values go last
        series.append((when[order] if np.isnan(table).any() else when, np.take_along_axis(table, order, 1) / peak))

    def unrest(decay: np.ndarray) -> np.ndarray:
        result = np.zeros(len(decay))
        for when, table in series:
            level = _levels(when, table, decay)
            result += np.nansum(np.sqrt(np.abs(np.diff(level, axis=1))), axis=1)
            result += 3 * np.nansum(np.sqrt(np.maximum(-level, 0)), axis=1)
        return result.round(5)  # so that rounding error breaks no tie

    tries = np.outer(RATES, np.ones(len(peak)))
    for reach in (0.12, 0.03, 0.008, 0.002):
        best = np.take_along_axis(tries, np.argmin([unrest(row) for row in tries], axis=0)[None], axis=0)
        tries = np.exp(np.linspace(-reach, reach, 7))[:, None] * best
    return best[0]


def interpolate(times: np.ndarray, values: np.ndarray, decay: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Values (genes, times) at other times, (genes, at). Outside its times a gene keeps its nearest value."""
    level, gaps = _levels(times, values, decay), np.diff(times)
    change = np.diff(level, axis=1) / ((gaps[1:] + gaps[:-1]) / 2)
    left = np.pad(change, ((0, 0), (1, 0)))
    right = np.concatenate([change, left[:, -1:]], axis=1)
    # The level's slope in each gap, limited so that a sudden switch does not spill into the gaps beside it.
    slope = np.sign(left + right) * np.minimum(np.abs(left + right) / 2, 3 * np.minimum(np.abs(left), np.abs(right)))
    gap = np.clip(np.searchsorted(times, at, side="right") - 1, 0, len(gaps) - 1)
    since, whole, rate = np.clip(at - times[gap], 0, gaps[gap]), gaps[gap], decay[:, None]
    done = -np.expm1(-rate * since)
    bend = since - done * whole / -np.expm1(-rate * whole)
    return np.maximum(values[:, gap] * (1 - done) + level[:, gap] * done + slope[:, gap] * bend, 0)


def fill(times: list[np.ndarray], values: list[np.ndarray]) -> list[np.ndarray]:
    """Each experiment's values with the missing ones interpolated."""
    values = [table.copy() for table in values]
    lacking = np.flatnonzero(np.isnan(np.hstack(values)).any(axis=1))
    for gene, decay in zip(lacking, decay_rates(times, [table[lacking] for table in values]), strict=True):
        for when, table in zip(times, values, strict=True):
            if not (known := ~np.isnan(table[gene])).all():
                table[gene, ~known] = interpolate(when[known], table[None, gene, known], decay[None], when[~known])[0]
    return values


def alike(logs: np.ndarray, tolerance: float) -> np.ndarray:
    """A group number from 1 up for each row of (regulators, points), or 0 for a row that is like no other.

    Rows are alike when they differ by a constant, to within `tolerance` in root mean square. A group is its first
    member and all free rows that are like it, so likeness does not spread along a chain of neighbours.
    """
    from scipy.spatial import KDTree

    shapes = (logs - logs.mean(axis=1, keepdims=True)) / np.sqrt(logs.shape[1])
    some = shapes[:, :: -(-shapes.shape[1] // 512)]
    leading = some @ np.linalg.eigh(some.T @ some)[1][:, -8:]  # projection only shortens distances
    tree, groups, count = KDTree(leading), np.zeros(len(logs), np.int32), 0
    for row in range(len(logs)):
        if not groups[row]:
            near = np.array(tree.query_ball_point(leading[row], tolerance))
            near = near[groups[near] == 0]
            near = near[np.linalg.norm(shapes[near] - shapes[row], axis=1) <= tolerance]
            if len(near) > 1:
                count += 1
                groups[near] = count
    return groups
