"""Streams the plan's largest entries out of the tiles."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dgrn.device.lanes import Array
from dgrn.transport import kernels
from dgrn.transport.sinkhorn import Spread, State
from dgrn.transport.tiles import Gibbs, Tiles

GPU_BATCH = 1 << 17  # a GPU sorts so many entries in the time that a launch takes


class Entries(NamedTuple):
    places: Array  # (entries, 2) int32: row, column
    log_scores: Array  # (entries,) float32, up to a constant


class Best(NamedTuple):
    rows: np.ndarray
    columns: np.ndarray
    log_mass: np.ndarray  # float32


def _best(xp: Array, parts: list[Entries], top: int) -> tuple[Entries, float]:
    """The ``top`` best and any that tie with the last, and the score that a further entry must reach."""
    places, scores = (xp.concatenate(arrays) for arrays in zip(*parts, strict=True))
    if len(scores) < top:
        return Entries(places, scores), -np.inf
    least = float((np.partition(scores, -top) if xp is np else xp.sort(scores))[-top])  # a GPU sorts faster
    chosen = xp.flatnonzero(scores >= least)
    return Entries(places.take(chosen, axis=0), scores[chosen]), least


def top_in_tiles(
    tiles: Tiles, share: Sequence[int], gibbs: Gibbs, log_u: np.ndarray, weights: np.ndarray, top: int, least: float
) -> Entries:
    """The best entries of these tiles that reach ``least``, without self-loops.

    The bar rises each time one or two ``top`` of new entries have passed it, so the rows between merges double and the
    work beyond one read of the tiles is about top x log(entries / top).
    """
    device, xp = tiles.device, tiles.device.xp
    regulators, genes = tiles.problem.shape
    row_offsets, column_weights = tiles.pad(log_u), tiles.pad(weights)
    itself = device.put(tiles.problem.regulators, np.int32)
    strips = -(-genes // kernels.STRIP)
    growth = 1 if device.name == "cpu" else max(1, GPU_BATCH // top)
    parts: list[Entries] = []
    held, seen = 0, 0 if least == -np.inf else regulators  # a good first bar needs no slow start
    for span, values, peaks in tiles.visit(share, gibbs):
        offsets = row_offsets[span] + peaks
        start, stop = 0, min(span.stop, regulators) - span.start
        while start < stop:
            rows = min(max(seen * growth, top * growth // genes + 1), stop - start)
            room = min(rows * genes, 4 * growth * top + genes)
            while True:
                found = xp.zeros(1, np.int32)
                out = Entries(xp.empty((room, 2), np.int32), xp.empty(room, np.float32))
                block = values[start:], offsets[start:], itself[span.start + start :]
                device.launch(kernels.select_entries, rows * strips, *block, column_weights, genes, least, found, *out)
                count = int(found[0])
                if count <= room:
                    break
                rows = max(1, rows * room // count // 2)
            out.places[:count, 0] += span.start + start
            parts.append(Entries(out.places[:count].copy(), out.log_scores[:count].copy()))
            start, seen, held = start + rows, seen + rows, held + count
            if held >= (top if least == -np.inf else 2 * top):
                kept, least = _best(xp, parts, top)
                parts, held = [kept], 0
    return Entries(*map(device.get, _best(xp, parts, top)[0]))


def final_tiles(state: State) -> tuple[Gibbs, np.ndarray, np.ndarray, float]:
    """Tiles, log row factors and column factors whose product ranks all entries as the plan does, and the log of the
    constant by which that product falls short of the plan.

    Under weak regularisation the plan spans more than float32 holds, so a power of it is ranked instead.
    """
    gibbs = state.gibbs._replace(visit=state.gibbs.visit + 1)
    log_u, log_v = state.log_u - state.log_u.max(), state.log_v - state.log_v.max()
    power = 1.0
    if gibbs.sharpness + np.ptp(gibbs.base) + np.ptp(log_v - gibbs.base) > -kernels.LOG_FLOOR:
        power = min(1, -kernels.LOG_FLOOR / (gibbs.sharpness + np.ptp(log_v)))
        log_u, log_v = power * log_u, power * log_v
        gibbs = gibbs._replace(sharpness=power * gibbs.sharpness, base=log_v, version=gibbs.version + 1)
    drift = log_v - gibbs.base
    short = power * (state.log_u.max() + state.log_v.max()) + drift.max()
    return gibbs, log_u.astype(np.float32), np.exp(drift - drift.max()).astype(np.float32), short


def top_entries(tiles: Tiles, state: State, spread: Spread, top: int | None, guess: float = -np.inf) -> Best:
    """The plan's ``top`` largest entries (None for all), in no order, without self-loops.

    ``guess`` is a log mass that they probably all reach. It only saves time.
    """
    regulators, genes = tiles.problem.shape
    top = min(top or regulators * genes, regulators * (genes - 1))
    gibbs, log_u, weights, short = final_tiles(state)
    power = gibbs.sharpness / state.gibbs.sharpness
    for bar in (float(power * guess - short), -np.inf):
        (places, scores), least = _best(np, spread("top-edges", top_in_tiles, gibbs, log_u, weights, top, bar), top)
        if len(scores) >= top:
            break
    tied = np.flatnonzero(scores == least)
    surplus = tied[np.lexsort(places[tied].T[::-1])][len(tied) - (len(scores) - top) :]
    if len(surplus):
        places, scores = np.delete(places, surplus, axis=0), np.delete(scores, surplus)
    return Best(places[:, 0], places[:, 1], (scores + np.float32(short)) / np.float32(power))
