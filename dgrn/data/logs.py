"""Telling logged time courses from linear ones, and undoing the logarithm. The rate law needs a linear scale."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from dgrn.data.options.series import SeriesOptions
from dgrn.data.roughness import roughness
from dgrn.data.scale import stored_values, whole_numbers
from dgrn.data.study import Stored, Study, dense
from dgrn.errors import InputError

BASES = (2.0, math.e, 10.0)
LOG_RANGE = (2.0, 32.0)  # of the largest logarithm: from log10(100) to log2 of more reads than a library has
MOST_LOGGED = 1e30  # what comes of undoing a logarithm that was never taken
GLANCE = 8  # samples that are searched for the exact marks of log(1 + x)
LEAST_GENES = 20  # with fewer, linear values look like logarithms too often to be refused for it
# Measured on bacterial arrays, RNA-seq counts and simulations, as they are (first) and logged (second):
NARROW = 2.0  # the 95th percentile over the median: 1.2 to 16; 1.1 to 1.9
STILL = 0.12  # a gene's coefficient of variation: 0.29 to 1.9; on real data 0.04 to 0.13
CALM = 0.35  # the same, where the noise speaks for logarithms too: logged, up to 0.31
EVEN_NOISE = 0.1  # the power by which noise grows with the level: 0.3 to 1.1; on counts, below 0
# Logged TPM and the like span more, since their low end is still linear. Only their high values show the logarithm.
LIGHT_TAIL = 4.0  # as NARROW: 2 to 3.6, where linear transcriptomes have over 4
HIGH = 0.2  # of the 99th percentile
# The power of their level by which the high genes' noise and swings may grow, for each unit of that ratio. In linear
# data it is 0.5 where all genes share a ceiling, and near 1 where they have a tail.
EVEN_HIGH = 0.2


class Logarithm(NamedTuple):
    """Values are log(x + pseudocount) to this base."""

    base: float
    pseudocount: float

    def __str__(self) -> str:
        name = "ln" if abs(self.base - math.e) < 0.01 else f"log{self.base:g}"
        return f"{name}(x + {self.pseudocount:g})" if self.pseudocount else f"{name}(x)"

    def undo(self, values: Any) -> Any:
        """Linear values in double precision, sparse if zeros stay zeros."""
        linear = (values if self.pseudocount == 1 else dense(values)).astype(np.float64)
        stored = stored_values(linear)
        with np.errstate(over="ignore"):
            stored[:] = np.maximum(self.base**stored - self.pseudocount, 0)
        if (stored > MOST_LOGGED).any():
            raise InputError("The values are too large to be logarithms. Leave out --log-base.")
        return linear


@dataclass(frozen=True)
class _Unlogged(Stored):
    """Values on disk, made linear as they are read."""

    logarithm: Logarithm = field(kw_only=True)

    @property
    def logged(self) -> Stored:
        return Stored(self.array, self.transposed, self.axis, self.size, self.kept)

    def pieces(self) -> Iterator[tuple[slice, slice, Any]]:
        return ((genes, samples, self.logarithm.undo(piece)) for genes, samples, piece in self.logged.pieces())

    def load(self) -> Any:
        return self.logarithm.undo(self.logged.load())


def unlogged(study: Study, options: SeriesOptions) -> tuple[Study, bool]:
    """The study without a logarithm that the user, the file or the values prove, and whether there was one."""
    if options.linear:
        return study, False
    values = study.values
    glance = next(values.pieces())[2] if isinstance(values, Stored) else values
    stored = stored_values(glance)
    counts = study.counts or whole_numbers(glance)
    if options.log_base is not None:
        logarithm, why = Logarithm(options.log_base, _pseudocount(study, glance, options)), "as --log-base says"
    elif counts or (stored < 0).any() or (stored > LOG_RANGE[1]).any():
        return study, False  # AnnData's record of log1p outlives a return to the counts
    elif study.logged is not None:
        logarithm, why = Logarithm(study.logged, 1), "as its record of log1p says"
    elif base := _base_of_log1p(glance):
        logarithm, why = Logarithm(base, 1), "since that gives back counts"
    else:
        return study, False
    if isinstance(values, Stored):
        values = _Unlogged(values.array, values.transposed, values.axis, values.size, values.kept, logarithm=logarithm)
    else:
        values = logarithm.undo(values)
    note = f"Took the values of {study.label} for {logarithm}, {why}, and used x."
    return replace(study, values=values).noting(note), True


def _pseudocount(study: Study, values: Any, options: SeriesOptions) -> float:
    """Zeros beside positive values, and nothing below them, are the mark of log(x + 1)."""
    if options.pseudocount is not None:
        return options.pseudocount
    if (stored_values(values) < 0).any():
        return 0
    if study.logged is not None or not isinstance(values, np.ndarray):
        return 1
    return float(((values == 0).any(axis=0) & (values > 0).any(axis=0)).any())


def _base_of_log1p(values: Any) -> float | None:
    """The base under which the values are log(1 + counts), perhaps scaled to one total for every sample."""
    values = values if isinstance(values, np.ndarray) else values.tocsc()
    samples = np.nan_to_num(dense(values[:, :GLANCE]).astype(np.float64), posinf=0, neginf=0)
    samples = samples[:, samples.any(axis=0)]
    if len(samples) < LEAST_GENES or samples.shape[1] < 3 or samples.max() < LOG_RANGE[0]:
        return None

    def counted(linear: np.ndarray) -> bool:
        totals = linear.sum(axis=0)
        lowest = [np.unique(sample[sample > 0])[:8] for sample in linear.T]
        multiples = [each / each[0] for each in lowest]
        on_steps = all(len(each) > 2 and np.abs(each - each.round()).max() < 0.05 for each in multiples)
        return (on_steps and max(each[-1] for each in multiples) < 100) or np.ptp(totals) < 1e-3 * totals.mean()

    fitting = [] if counted(samples) else [base for base in BASES if counted(base**samples - 1)]
    return fitting[0] if len(fitting) == 1 else None


def check_linear(
    values: np.ndarray, times: np.ndarray, courses: list[np.ndarray], label: str, notes: list[str]
) -> None:
    """Refuse values (genes, samples) that look like logarithms. `courses` are positions among the samples."""
    if not (reason := _why_logarithms(values, times, courses)):
        return
    doubt = (
        f"The values of {label} look like logarithms: they are at most {np.nanmax(values):.3g}, the highest are "
        f"not far above the median, and {reason}. The rate law needs a linear scale. Undo the logarithm with "
        "--log-base 2 (or 10, or 2.718), or pass --linear if there is none."
    )
    if len(values) >= LEAST_GENES:
        raise InputError(doubt)
    notes.append(doubt)


def check_not_negative(values: np.ndarray, genes: np.ndarray, samples: np.ndarray, label: str) -> None:
    if (values < 0).any():
        gene, sample = np.argwhere(values < 0)[0]
        raise InputError(
            f"There are negative values in {label} ({genes[gene]} is {values[gene, sample]:g} in {samples[sample]}), "
            "as on a log scale. The rate law needs a linear scale: undo the log with --log-base 2 (or 10, or 2.718). "
            "If they are noise around zero, set them to 0."
        )


def _why_logarithms(values: np.ndarray, times: np.ndarray, courses: list[np.ndarray]) -> str | None:
    """Small values alone prove nothing, since any unit may be used. The other signs have no unit."""
    values = values[np.isfinite(values).any(axis=1)]
    values = values[np.nanmax(values, axis=1) > np.nanmin(values, axis=1)]
    if len(values) < 5 or not LOG_RANGE[0] <= np.nanmax(values) <= LOG_RANGE[1]:
        return None
    means, spreads, top = np.nanmean(values, axis=1), np.nanstd(values, axis=1), np.nanquantile(values, 0.99)
    expressed = values[values > 0.05 * top]
    tail = np.quantile(expressed, 0.95) / np.median(expressed)
    if tail > LIGHT_TAIL:
        return None
    residuals, levels = roughness(values, times, courses)
    residuals, high = np.abs(residuals), means > HIGH * top
    noises = np.ma.masked_invalid(residuals[high]).mean(axis=1).filled(0) if residuals.size else np.zeros(high.sum())
    if max(_most_growth(means[high], each) for each in (noises, spreads[high])) < EVEN_HIGH * max(tail, NARROW):
        return "the high genes vary little more than the middling ones"
    if tail > NARROW or means.var() <= np.mean(spreads**2):
        return None
    variation = np.median(spreads / means)
    if variation < STILL:
        return f"the typical gene varies by only {variation:.0%}"
    used = levels >= expressed.min()
    if variation > CALM or used.sum() < 100:
        return None
    residuals, levels = residuals[used], levels[used]
    lower, _, upper = np.array_split(np.argsort(levels, kind="stable"), 3)
    growth = (np.median(levels[upper]) / np.median(levels[lower])) ** EVEN_NOISE
    even = np.median(residuals[upper]) < growth * np.median(residuals[lower])
    return "their noise does not grow with their size" if even else None


def _most_growth(levels: np.ndarray, sizes: np.ndarray) -> float:
    """The power of the genes' levels by which their sizes grow, plus two standard errors."""
    x, y = np.log(levels[sizes > 0]), np.log(sizes[sizes > 0])
    if len(x) < LEAST_GENES or np.ptp(x) < 0.1:
        return np.inf
    (slope, _), covariance = np.polyfit(x, y, 1, cov=True)
    return float(slope + 2 * np.sqrt(covariance[0, 0]))
