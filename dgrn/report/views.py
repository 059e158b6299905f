"""What the page and the figures both show, taken from a run."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from dgrn.network import Network

MOST_SAMPLES = 400  # drawn in one plot
PCA_GENES = 2_000
TITLE_LENGTH = 24  # characters over a small panel


class Course(NamedTuple):
    name: str
    title: str  # short, and unlike any other course's
    times: np.ndarray
    columns: np.ndarray  # of the run's "values" and "curves"
    replicates: np.ndarray  # columns of "sample_values": the samples of the times that have several


class Samples(NamedTuple):
    """Of two conditions or one: all samples, or an even choice of them."""

    values: np.ndarray  # (genes, samples)
    names: np.ndarray
    condition: np.ndarray  # (samples,) 0 or 1
    pairs: np.ndarray  # (pairs, 2) columns
    confidence: np.ndarray  # (pairs,)
    total: int  # samples in the run


class Activity(NamedTuple):
    """Samples stand by condition, the baseline first, and then by time."""

    values: pd.DataFrame  # regulators x samples, less each regulator's mean in the baseline
    conditions: list[str]
    condition: np.ndarray  # (samples,) positions in `conditions`
    times: np.ndarray | None
    shared: bool = False  # whether every condition starts from the baseline's first samples


def evenly(count: int, most: int) -> np.ndarray:
    """All of ``count`` positions, or ``most`` of them evenly spread."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _shared_start(names: Sequence[str]) -> int:
    return next((at for at, letters in enumerate(zip(*names, strict=False)) if len(set(letters)) > 1), 0)


def _cut(name: str, most: int) -> str:
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def _differing(names: Sequence[str], margin: int) -> list[str]:
    """Without the start and the end that all share, but for a margin."""
    head = max(0, _shared_start(names) - margin)
    tail = max(0, _shared_start([name[head:][::-1] for name in names]) - margin)
    return ["…" * bool(head) + name[head : len(name) - tail] + "…" * bool(tail) for name in names]


def short_names(names: Sequence[str], most: int = TITLE_LENGTH) -> list[str]:
    """Names cut to what tells them apart. Where that fails, all are numbered."""
    whole = pd.Series(names)
    short = whole.map(lambda name: _cut(name, most))
    for _, alike in whole[short.duplicated(keep=False)].groupby(short):
        short[alike.index] = [_cut(name, most) for name in _differing(alike.tolist(), most // 3)]
    return short.tolist() if short.is_unique else [f"{at}: {name}" for at, name in enumerate(short, 1)]


def _titles(names: Sequence[str]) -> list[str]:
    """Without the words that all start with, such as a file's name, unless that leaves a bare number."""
    start = names[0][: _shared_start(names)].rfind(" ") + 1
    return short_names([name[start:] for name in names] if all(name[start:][:1].isalpha() for name in names) else names)


def courses(network: Network) -> list[Course]:
    """The experiments of a result with kinetic models."""
    arrays, names = network.arrays, network.info["experiments"]
    design = pd.DataFrame({name: arrays.get(f"sample_{name}", ()) for name in ("course", "times")})
    repeated = design["course"].where(design.duplicated(keep=False)).to_numpy()
    columns = [np.flatnonzero(arrays["experiment"] == at) for at in range(len(names))]
    return [
        Course(name, title, arrays["times"][own], own, np.flatnonzero(repeated == at))
        for at, (name, title, own) in enumerate(zip(names, _titles(names), columns, strict=True))
    ]


def treatments(network: Network) -> tuple[list[str], np.ndarray]:
    """The names of the courses' conditions, the control first, and each course's. Without one, a course is its own."""
    names = network.info["experiments"]
    courses = network.info.get("courses") or [{"condition": "", "control": False}] * len(names)
    labels = [course["condition"] or name for course, name in zip(courses, names, strict=True)]
    order = sorted(range(len(names)), key=lambda at: not courses[at]["control"])
    distinct = list(dict.fromkeys(labels[at] for at in order))
    return distinct, pd.Index(distinct).get_indexer(labels)


def acting(network: Network) -> pd.DataFrame:
    """Regulators x points: the activities that stand in for mRNA in the kinetic models."""
    if "inputs" not in network.arrays:
        return pd.DataFrame(np.empty((0, len(network.arrays["times"]))))
    return pd.DataFrame(network.arrays["inputs"], network.regulators)[network.arrays["is_activity"]]


def time_label(network: Network) -> str:
    return f"time ({unit})" if (unit := network.info.get("time_unit")) else "time"


def samples(network: Network) -> Samples:
    """Those of a result with a transport plan. A run that keeps its pairs' values keeps no others."""
    arrays = network.arrays
    if "sample_values" in arrays:
        kept = [arrays[f"sample_{name}"] for name in Samples._fields[:-1]]
        return Samples._make([*kept, sum(network.info["design"]["conditions"].values())])
    rows = evenly(len(network.pairs), MOST_SAMPLES)
    pairs = network.pairs.iloc[rows]
    return Samples(
        np.hstack([arrays[side][:, rows] for side in ("before", "after")]),
        np.concatenate([pairs["before"], pairs["after"]]),
        np.repeat([0, 1], len(rows)),
        np.arange(2 * len(rows)).reshape(2, -1).T,
        pairs["confidence"].to_numpy(),
        2 * len(network.pairs),
    )


def sample_places(shown: Samples) -> tuple[np.ndarray, np.ndarray]:
    """(samples, 2) on the principal components of the most variable genes, and the variance that each explains."""
    values = shown.values[np.argsort(shown.values.var(axis=1), kind="stable")[-PCA_GENES:]].astype(float)
    _, sizes, axes = np.linalg.svd(values - values.mean(axis=1, keepdims=True), full_matrices=False)
    return axes[:2].T * sizes[:2], sizes[:2] ** 2 / (sizes**2).sum()


def activity(network: Network, regulators: Sequence[str]) -> Activity:
    """Of those of these drivers that the table of activities has."""
    part = next(each for each in (network.transport, network.kinetics) if each and "drivers" in each.tables)
    table, times, shared = part.activity, None, False
    if part.kinetics:
        arrays, (names, treatment) = part.arrays, treatments(part)
        condition, times = treatment[arrays["sample_course"]], arrays["sample_times"]
        first = times == np.nanmin(times)
        # The run files a sample that the arms share under one of them.
        starting = treatment[arrays["experiment"][arrays["times"] == np.nanmin(times)]]
        shared = len(set(condition[first])) == 1 < len(set(starting))
        condition[first & shared] = 0
        order = np.lexsort((times, condition))
        order = order[arrays["sample_course"][order] >= 0]
    else:
        sizes = part.info["design"]["conditions"]
        names, condition = list(sizes), np.repeat([0, 1], list(sizes.values()))
        order = np.arange(len(condition))
    own = [order[condition[order] == at] for at in range(len(names))]
    order = np.concatenate([at[evenly(len(at), max(1, MOST_SAMPLES // len(names)))] for at in own])
    rows = pd.Index(table.iloc[:, 0]).get_indexer(regulators)
    values = table.iloc[rows[rows >= 0], order + 1].set_axis(np.asarray(regulators)[rows >= 0])
    values = values.sub(values.loc[:, condition[order] == 0].mean(axis=1), axis=0)
    return Activity(values, names, condition[order], None if times is None else times[order], shared)
