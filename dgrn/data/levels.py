"""Faults that move all genes of a sample together: a failed library, unequal depths, and different units.

A search would take any of them for regulation, since each makes every gene a perfect predictor of every other.
Values are linear, (genes, samples), and NaN where missing; `courses` are lists of positions among the samples.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dgrn.data.roughness import neighbours, roughness
from dgrn.data.scale import whole_numbers
from dgrn.errors import InputError

MANY_GENES = 200  # most of so many do not change together; a panel of chosen genes may
SOME_GENES = 10  # enough for a median, and for a spread around it
LOST = 0.8  # of the genes that both neighbours show: a sample that lacks more has failed
LEAST_DEPTH = 0.02  # the shared jump between neighbours, in natural logs, that is worth correcting in counts
PLAIN_DEPTH = 3.0  # in other values, the shared jump must be this many times a gene's own
GROSS_DEPTH = 0.33  # or this large, and larger than a gene's own: normalised arrays have up to 0.28
ESTIMATED = 0.3  # the share of whole numbers among small values, where a quantifier split some reads between genes
SIGMA = 1.4826  # a normal distribution's standard deviation over its median absolute deviation
FLOOR_SHARE, FLOOR_READS = 0.1, 10  # of the typical value; and reads, whose own scatter is then a third
LOOKED_AT = 4_000  # genes: enough to settle any median here
# Factors between two experiments. Between the cultures of one study, all genes together differ by up to 2.
EXACT_UNIT, PLAIN_UNIT, DOUBTFUL_UNIT = 1.5, 3.0, 10.0


def failed_samples(values: np.ndarray, times: np.ndarray, courses: list[np.ndarray]) -> np.ndarray:
    """A mask of the samples that show nothing, or next to nothing of what their neighbours show."""
    shown = values > 0
    failed = shown.sum(axis=0) == 0
    if len(values) < MANY_GENES:
        failed[_unlit_starts(values, times, courses, failed)] = False
    for left, middle, right in neighbours(times, courses):
        expected = shown[:, left] & shown[:, right] & np.isfinite(values[:, middle])
        if expected.sum() >= 2 * SOME_GENES and np.mean(~shown[expected, middle]) > LOST:
            failed[middle] = True
    return failed


def _unlit_starts(values: np.ndarray, times: np.ndarray, courses: list[np.ndarray], empty: np.ndarray) -> list[int]:
    """Reporters read zero until they are induced: in every course, or in one whose genes then go on rising."""
    starts, lit = [], []
    for course in courses:
        lit.append(course[~empty[course]])
        starts.append(course[times[course] < times[lit[-1]].min()] if len(lit[-1]) else course[:0])
    if len(courses) > 1 and all(map(len, starts)):
        return np.concatenate(starts).tolist()
    genuine = []
    for start, rest in zip(starts, lit, strict=True):
        if len(start) and len(rest) > 1:
            first = values[:, rest[np.argmin(times[rest])]]
            if np.mean(np.nanmax(np.nan_to_num(values[:, rest]), axis=1) > 1.25 * first) > 0.6:
                genuine += start.tolist()
    return genuine


def unequal_depths(values: np.ndarray, times: np.ndarray, courses: list[np.ndarray], label: str) -> bool:
    """Whether samples differ by a factor that all genes share and that jumps from one sample to the next.

    Among a few genes that may be their regulation, so it is refused. No rule depends on the unit of the values.
    """
    totals = np.nansum(values, axis=0)
    if len(values) < SOME_GENES or np.ptp(totals) <= 0.01 * totals.mean():
        return False
    some = values[:: -(-len(values) // LOOKED_AT)]
    logs = np.log(some, out=np.full(some.shape, np.nan), where=some > 0)
    jumps = roughness(logs, times, courses)[0]
    jumps = jumps[:, np.isfinite(jumps).sum(axis=0) >= SOME_GENES]
    counts, many = _are_counts(values), len(values) >= MANY_GENES
    if not jumps.size:
        return counts and many
    shared = np.nanmedian(jumps, axis=0)
    own, size = np.nanmedian(np.abs(jumps - shared), axis=0), np.abs(shared)
    by_chance = 1.25 * SIGMA * own / np.sqrt(np.isfinite(jumps).sum(axis=0))  # the standard error of a median
    if counts:
        # Most samples, or one that is far off. The bend of a fast response moves only the first few.
        most = np.mean(size > np.maximum(3 * by_chance, LEAST_DEPTH)) >= 0.5
        unequal = most or (size > np.maximum(2 * PLAIN_DEPTH * own, np.log(2))).any()
    else:
        plain = max(PLAIN_DEPTH * np.median(own), 5 * LEAST_DEPTH)
        unequal = np.median(size) > min(plain, max(GROSS_DEPTH, np.median(np.maximum(own, 2 * by_chance))))
    if unequal and not many:
        raise InputError(
            f"All {len(values)} genes of {label} jump up and down together from sample to sample, as raw counts do "
            "when libraries differ in depth. With so few genes it might also be regulation. Pass --normalise on to "
            "scale each sample to one total, or --normalise off to use the values as they are."
        )
    return bool(unequal)


def _are_counts(values: np.ndarray) -> bool:
    """Whether the lowest values are small multiples of one step, which is one read in whatever unit."""
    positive = values[values > 0]
    lowest = np.unique(positive)[:200]
    if len(lowest) < SOME_GENES:
        return False
    if whole_numbers(values) and lowest[0] <= 100:
        return True
    small = positive[positive < 100]
    estimated = len(small) >= MANY_GENES and np.mean(small == np.rint(small)) > ESTIMATED
    steps = lowest / np.diff(lowest).min()
    skewed = np.quantile(positive, 0.99) > 10 * np.median(positive)  # or any table of rounded values would pass
    return bool(skewed and (estimated or (steps[0] <= 100 and np.abs(steps - steps.round()).max() < 0.05)))


def noise_floor(values: np.ndarray) -> float:
    """A level to add before a logarithm, so that a few stray reads are no large fold change."""
    positive = np.where(values > 0, values, np.inf)
    if not np.isfinite(positive).any():
        return 1.0
    least = positive.min(axis=0)[(values == 0).any(axis=0) & (values > 0).any(axis=0)]  # one read, where some have none
    return float(
        max(
            FLOOR_SHARE * np.median(values[values > 0]),
            FLOOR_READS * np.median(least) if len(least) and len(values) >= MANY_GENES else 0,
        )
    )


def totals_of(values: np.ndarray) -> np.ndarray:
    """Each sample's sum, with the genes that it lacks at their usual share."""
    totals, known = np.nansum(values, axis=0), np.isfinite(values)
    if known.all():
        return totals
    usual = np.ma.masked_invalid(values).mean(axis=1).filled(0)
    return totals * usual.sum() / (usual[:, None] * known).sum(axis=0)


def library_sizes(values: np.ndarray) -> np.ndarray:
    """Each sample's depth in millions, (samples,), by the median of ratios of Anders and Huber (2010).

    Unlike a total, it does not make all other genes fall when a few abundant ones are induced.
    """
    totals = totals_of(values)
    everywhere = values[(values > 0).all(axis=1)]
    if len(everywhere) < MANY_GENES / 4:
        return totals / 1e6
    logs = np.log(everywhere)
    depths = np.median(logs - logs.mean(axis=1, keepdims=True), axis=0)
    return np.exp(depths - depths.mean() + np.log(totals).mean()) / 1e6


class Level(NamedTuple):
    """What one table or experiment shows of its unit."""

    name: str
    start: np.ndarray  # (genes,): at its first time
    mean: np.ndarray


def level_of(name: str, values: np.ndarray, times: np.ndarray) -> Level:
    """Samples without a time all count as the start."""
    measured = np.ma.masked_invalid(values)
    first = ~(times > np.fmin.reduce(times))
    return Level(name, measured[:, first].mean(axis=1).filled(0), measured.mean(axis=1).filled(0))


def unit_factors(levels: Sequence[Level]) -> np.ndarray:
    """By what each experiment must be divided to be in the unit of the first."""
    return np.array([1.0, *(_unit_factor(level, levels[0]) for level in levels[1:])])


def _log_ratios(ours: np.ndarray, theirs: np.ndarray) -> tuple[float, float, int]:
    """The median, the spread and the number of the genes' log ratios."""
    both = (ours > 0) & (theirs > 0)
    if not both.any():
        return 0.0, np.inf, 0
    ratios = np.log(ours[both]) - np.log(theirs[both])
    return float(np.median(ratios)), SIGMA * float(np.median(np.abs(ratios - np.median(ratios)))), int(both.sum())


def _unit_factor(level: Level, first: Level) -> float:
    overall, overall_spread, genes = _log_ratios(level.mean, first.mean)
    shift, spread, starters = _log_ratios(level.start, first.start)
    if 2 * starters < genes:
        shift, spread, starters = overall, overall_spread, genes
    # Courses that start alike, or that are alike on the whole, are in one unit.
    if abs(shift) < np.log(EXACT_UNIT) or shift * overall <= 0:
        return 1.0
    least = min(abs(shift), abs(overall))
    exact = starters >= SOME_GENES and abs(shift) > 5 * spread and abs(overall) > abs(shift) / 2
    if not exact and not (genes >= MANY_GENES and least > np.log(PLAIN_UNIT)):
        far = least > np.log(DOUBTFUL_UNIT) and abs(overall) > overall_spread and abs(shift) > 2 * spread
        by_chance = 1.25 * max(overall_spread / np.sqrt(genes), spread / np.sqrt(starters))  # of a median
        if far or (starters >= SOME_GENES and least - 2 * by_chance > np.log(PLAIN_UNIT)):
            raise InputError(
                f"The genes of {level.name} are about {np.exp(overall):.3g} times those of {first.name}, as if in "
                "another unit, but too few agree to tell the factor. Bring them to one unit; or pass --normalise on "
                "to scale each sample to one total, or --normalise off if the difference is real."
            )
        return 1.0
    if overall_spread < spread:
        shift, spread = overall, overall_spread
    decades = round(shift / np.log(10))  # units mostly differ by a power of ten, and then the rest is real
    return 10.0**decades if decades and abs(shift - decades * np.log(10)) <= spread + 1e-9 else float(np.exp(shift))
