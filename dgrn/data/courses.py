"""From the sources as they were read to validated time courses."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from dgrn.data import limits
from dgrn.data.arms import Arm, Course
from dgrn.data.experiments import Series
from dgrn.data.filters import Selection, filter_genes
from dgrn.data.levels import noise_floor
from dgrn.data.listed import find_listed
from dgrn.data.names import few, plural, positions
from dgrn.data.options.reading import Preparing
from dgrn.data.options.series import SeriesOptions
from dgrn.data.perturbed import WILD, Knockouts, knocked_genes
from dgrn.data.pooled import Pooled, pool_samples
from dgrn.data.times import unit_name
from dgrn.errors import InputError
from dgrn.kinetics.series import Experiment


class Samples(NamedTuple):
    """Every sample once, before any average: those of the courses, lone ones, steady states and knock-outs."""

    values: np.ndarray  # (genes, samples), linear; NaN where missing
    names: np.ndarray  # all different
    course: np.ndarray  # its experiment, or -1; a shared start counts for the first that has it
    times: np.ndarray  # NaN for a steady state or a knock-out
    members: list[np.ndarray]  # for each experiment all its samples, shared ones too


@dataclass(frozen=True)
class TimeCourses:
    """Experiments on the same genes, in one linear unit. Each gene has at least two values in each experiment."""

    genes: np.ndarray
    experiments: list[Experiment]
    courses: list[Course]  # one for each experiment
    samples: Samples
    steady: np.ndarray  # (genes, steady states), NaN where missing; with the wild types among the knock-outs
    knockouts: Knockouts | None
    regulators: np.ndarray  # increasing indices into genes
    targets: np.ndarray
    notes: list[str]
    left_out: dict[str, str]
    files: list[str]
    unit: str  # of time, if the sources say
    unused: dict[str, int]  # reason -> samples
    # With a control, the same before --most-variable: drivers stand out only against the genes that did not change.
    whole: "TimeCourses | None" = None

    @property
    def names(self) -> list[str]:
        return [course.name for course in self.courses]

    def arrays(self) -> dict[str, np.ndarray]:
        """The data as a run folder keeps them."""
        return {
            "genes": self.genes.astype(str),
            "regulators": self.regulators,
            "targets": self.targets,
            "times": np.concatenate([experiment.times for experiment in self.experiments]),
            "experiment": np.repeat(np.arange(len(self.courses)), [len(each.times) for each in self.experiments]),
            "values": np.hstack([experiment.values for experiment in self.experiments]),
            "conditions": np.array([course.condition for course in self.courses], str),
            "subjects": np.array([course.subject for course in self.courses], str),
            "control": np.array([course.control for course in self.courses]),
            "steady": self.steady,
            "sample_values": self.samples.values.astype(np.float32),
            "sample_names": self.samples.names.astype(str),
            "sample_course": self.samples.course,
            "sample_times": self.samples.times,
        }

    def record(self) -> dict[str, Any]:
        """What run.json says of the design."""
        courses = [course._asdict() for course in self.courses]
        design = {"files": self.files, "time_unit": self.unit, "unused": self.unused}
        return {"experiments": self.names, "courses": courses} | design

    def fingerprint(self) -> dict[str, list[np.ndarray]]:
        """Arrays that tell these data from any others. What most runs lack is named only where it is there."""
        inputs = {f"experiment {k}": [self.genes, *experiment] for k, experiment in enumerate(self.experiments, 1)}
        inputs |= {"regulators": [self.regulators], "targets": [self.targets]}
        if any(course.subject or course.control for course in self.courses):
            inputs["design"] = [np.array([f"{each.subject} {each.stimulus} {each.control}" for each in self.courses])]
        if (self.samples.course < 0).any() or any(each.counts.max() > 1 for each in self.experiments):
            inputs["samples"] = [self.samples.values, self.samples.course, self.steady]
        if self.whole is not None:
            inputs["drivers"] = [self.whole.genes, self.whole.samples.values]
        if self.knockouts is not None:
            inputs["knockouts"] = list(self.knockouts)
        return inputs


def make_time_courses(
    series: Sequence[Series],
    steady: Series | None,
    knockouts: Series | None,
    regulators: Sequence[str] | None,
    targets: Sequence[str] | None,
    options: SeriesOptions,
) -> TimeCourses:
    """Match genes by name, form the courses, and average replicates. Flat genes stay: a search reports on them."""
    beside = [one for one in (steady, knockouts) if one is not None]
    notes = [note for one in (*series, *beside) for note in one.study.notes]
    left_out: dict[str, str] = {}
    pooled = pool_samples(series, beside, options, notes, left_out)
    genes, values, layout, arms = pooled
    _check_enough(pooled, series[0].study.label)
    selection = Selection(genes, notes, left_out)
    experiments = [_experiment(pooled, arm, selection) for arm in arms]
    notes.append(_described(arms, experiments))

    lowest = Preparing.of({"min_mean": options.min_mean, "min_detected": options.min_detected})
    filter_genes(selection, [each.values for each in experiments], np.arange(0), lowest)
    detected = np.flatnonzero(selection.keep)
    if options.most_variable is not None:
        spared, floor = positions([*(regulators or ()), *(targets or ())], genes), noise_floor(values[detected])
        logs = [np.log1p(each.values / floor) for each in experiments]
        most = Preparing.of({"most_variable": options.most_variable})
        filter_genes(selection, logs, spared[spared >= 0], most)
    limits.check_enough(int(selection.keep.sum()), limits.MIN_GENES, "gene", series[0].study.label)

    course = np.full(len(layout.names), -1)
    for number, arm in reversed(list(enumerate(arms))):
        course[arm.samples] = number
    files = [one.study.label for one in (*series, *beside)]
    names = _distinct_names(pooled, course, files)
    failed = sum(len(one.layout.names) for one in (*series, *beside)) - len(names)
    unused = {"without a time": sum(one.untimed for one in series), "failed": failed}

    def among(kept: np.ndarray, notes: list[str]) -> TimeCourses:
        sources, sinks = (
            np.arange(len(kept))
            if listed is None
            else find_listed(listed, role, genes[kept], series[0].study, left_out, notes)
            for listed, role in ((regulators, "regulator"), (targets, "target"))
        )
        own = pooled._replace(genes=genes[kept], values=values[kept])
        at_rest, knocked = _at_rest(own, knockouts, len(files) - 1, notes)
        return TimeCourses(
            genes=own.genes,
            experiments=[Experiment(times, means[kept], counts[kept]) for times, means, counts in experiments],
            courses=[arm.course for arm in arms],
            samples=Samples(own.values, names, course, layout.times, [arm.samples for arm in arms]),
            steady=at_rest,
            knockouts=knocked,
            regulators=sources,
            targets=sinks,
            notes=list(dict.fromkeys(notes)),
            left_out=dict(sorted(left_out.items())),
            files=files,
            unit=unit_name(min((one.unit for one in series if one.unit), default=None)),
            unused={reason: count for reason, count in unused.items() if count},
        )

    data = among(np.flatnonzero(selection.keep), notes)
    narrowed = options.control is not None and len(data.genes) < len(detected)
    return replace(data, whole=among(detected, [])) if narrowed else data


def _at_rest(
    pooled: Pooled, knockouts: Series | None, source: int, notes: list[str]
) -> tuple[np.ndarray, Knockouts | None]:
    """The steady states, and the knock-outs, which are that `source` of the pool."""
    genes, values, layout, _ = pooled
    steady, knocked = np.isnan(layout.times), None
    if knockouts is not None:
        own = np.flatnonzero(layout.sources == source)
        lacking = knocked_genes(knockouts.study, layout.names[own], values[:, own], genes, notes)
        knocked = Knockouts(lacking[lacking >= 0], values[:, own[lacking >= 0]], values[:, own[lacking == WILD]])
        steady[own[lacking != WILD]] = False
    if steady.any():
        notes.append(f"Used {plural(int(steady.sum()), 'steady state')}.")
    return values[:, steady], knocked


def _check_enough(pooled: Pooled, label: str) -> None:
    """One course of three times will do, or a shorter one beside any other sample."""
    times = pooled.layout.times
    lengths = [len(np.unique(times[arm.samples])) for arm in pooled.arms]
    if not lengths:
        raise InputError(
            f"No course of {label} has two time points, and the search needs at least {limits.MIN_TIMES} time points "
            "in all. For samples without a time, use dgrn ot."
        )
    if len(pooled.arms[0].samples) == len(times):
        remedy = "A short course can be used beside others, or beside --steady or --knockouts."
        limits.check_enough(sum(lengths), limits.MIN_TIMES, "time point", label, remedy)
    for arm, length in zip(pooled.arms, lengths, strict=True):
        limits.check_limit(length, limits.MAX_TIMES, "time points", arm.course.name, "For cells, see --pseudotime.")


def _experiment(pooled: Pooled, arm: Arm, selection: Selection) -> Experiment:
    """The mean of the replicates at each time."""
    distinct, group = np.unique(pooled.layout.times[arm.samples], return_inverse=True)
    means = np.full((len(pooled.genes), len(distinct)), np.nan)
    counts = np.zeros(means.shape, np.int64)
    members = np.split(arm.samples[np.argsort(group, kind="stable")], np.cumsum(np.bincount(group))[:-1])
    for at, columns in enumerate(members):
        replicates = np.sort(pooled.values[:, columns], axis=1)  # sorted, so column order cannot change the sum
        counts[:, at] = np.isfinite(replicates).sum(axis=1)
        np.divide(np.nansum(replicates, axis=1), counts[:, at], out=means[:, at], where=counts[:, at] > 0)
    selection.drop((counts > 0).sum(axis=1) < 2, f"with fewer than two values in {arm.course.name}")
    if gaps := int((counts[selection.keep] == 0).sum()):
        selection.notes.append(f"Skipped {plural(gaps, 'missing value')} in {arm.course.name}.")
    return Experiment(distinct + 0.0, means, counts)


def _described(arms: list[Arm], experiments: list[Experiment]) -> str:
    lengths = sorted({len(experiment.times) for experiment in experiments})
    span = str(lengths[0]) + f" to {lengths[-1]}" * (len(lengths) > 1)
    names = few((arm.course.name + " (control)" * arm.course.control for arm in arms), 8)
    averaged = " Averaged the replicates at each time." * any(each.counts.max() > 1 for each in experiments)
    return f"{plural(len(arms), 'course')} of {span} time points: {names}.{averaged}"


def _distinct_names(pooled: Pooled, course: np.ndarray, labels: list[str]) -> np.ndarray:
    """Samples' own names, behind their course's if they repeat, and numbered if they still do."""
    names = pooled.layout.names.tolist()
    if len(set(names)) < len(names):
        owners = zip(course, pooled.layout.sources, names, strict=True)
        names = [f"{pooled.arms[own].course.name if own >= 0 else labels[at]} {name}" for own, at, name in owners]
    uses: Counter[str] = Counter()
    for at, name in enumerate(names):
        uses[name] += 1
        names[at] = name if uses[name] == 1 else f"{name} ({uses[name]})"
    return np.array(names, object)
