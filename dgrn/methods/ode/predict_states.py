"""The measured state from which a knock-down starts, and how far a measurement may fall from a prediction."""

from typing import NamedTuple

import numpy as np

from dgrn.data.levels import SIGMA
from dgrn.data.names import few
from dgrn.errors import InputError
from dgrn.kinetics.prediction import Models, State, unrest
from dgrn.methods.ode.predict_options import PredictOptions
from dgrn.network import Network

CLEARLY = 2.0  # the courses' ends are taken only if they are this many times nearer to rest than their starts


class Origin(NamedTuple):
    """Where knock-downs start. The drawn networks take the states in turn."""

    states: list[State]
    samples: int  # behind their mean
    words: str

    @property
    def before(self) -> np.ndarray:
        return np.mean([state.levels for state in self.states], axis=0)


class Errors(NamedTuple):
    """For each gene. A measured value y has a standard deviation of about noise * (y + floor)."""

    noise: np.ndarray
    floor: np.ndarray
    misfit: np.ndarray  # the share of its swings that its best model misses, and so of a predicted change


def _mean(values: np.ndarray) -> np.ndarray:
    return np.ma.masked_invalid(values).mean(axis=1).filled(np.nan)


def choose_origin(network: Network, models: Models, options: PredictOptions) -> Origin:
    """The run's steady states if it has any; else the start of the courses, unless they begin far from rest."""
    arrays, end = network.arrays, network.info["settings"].get("stimulus_end")
    courses = _courses(network, options.course)
    which = "the courses" if options.course is None else options.course
    spans = [np.flatnonzero(arrays["experiment"] == number) for number in courses]

    def state(points: list[int], experiment: int) -> State:
        levels = _mean(arrays["values"][:, points])
        levels = np.where(np.isnan(levels), _mean(arrays["values"]), levels)
        inputs = levels.copy()
        if "inputs" in arrays:
            active = arrays["is_activity"]
            inputs[arrays["regulators"][active]] = _mean(arrays["inputs"][active][:, points])
        return State(levels, inputs, experiment)

    start = Origin([state([span[0] for span in spans], -1)], len(spans), f"the start of {which}")
    steady = arrays.get("steady", np.zeros((0, 0)))
    if options.state == "steady" and not steady.size:
        raise InputError("--state steady needs a run that was given --steady, or wild types among its --knockouts.")
    if steady.size and options.state in (None, "steady") and options.course is None:
        (first,) = start.states
        levels = np.ma.median(np.ma.masked_invalid(steady), axis=1).filled(first.levels)
        inputs = np.where(first.inputs == first.levels, levels, first.inputs)
        return Origin([State(levels, inputs, -1)], steady.shape[1], "the median of the steady states")
    ends = [
        state([span[-1]], number if end is None or arrays["times"][span[-1]] <= end else -1)
        for number, span in zip(courses, spans, strict=True)
    ]
    peaks = np.maximum(np.nanmax(arrays["values"], axis=1), np.finfo(float).tiny)
    at_start, at_end = (np.mean([unrest(models, one) / peaks for one in states]) for states in (start.states, ends))
    if options.state == "start" or (options.state is None and at_start < CLEARLY * at_end):
        return start
    return Origin(ends, len(ends), f"the end of {which}" + ", averaged over them" * (len(ends) > 1))


def _courses(network: Network, wanted: str | None) -> list[int]:
    names = network.info["experiments"]
    if wanted is None:
        return list(range(len(names)))
    conditions = network.arrays.get("conditions", [""] * len(names))
    if found := [number for number, labels in enumerate(zip(names, conditions, strict=True)) if wanted in labels]:
        return found
    known = dict.fromkeys([*filter(None, conditions), *names])
    raise InputError(f"--course names {wanted!r}, but the run has {few(known, 12)}.")


def measure_errors(network: Network) -> Errors:
    """From how far the data lie from each gene's best curve. The median leaves out swings that no model explains."""
    arrays, settings = network.arrays, network.info["settings"]
    later = np.diff(arrays["experiment"], prepend=-1) == 0  # a curve starts on its first point
    seen = np.ma.masked_invalid(arrays["values"][arrays["targets"]][:, later])
    curves = np.ma.masked_invalid(arrays["curves"][:, later])
    tiny = np.finfo(float).tiny
    errors = Errors(*np.zeros((3, len(network.genes))))
    errors.floor[:] = settings["noise_floor"] + tiny
    missed = np.ma.median(np.abs(seen - curves) / (curves + errors.floor[arrays["targets"], None]), axis=1)
    errors.noise[arrays["targets"]] = np.ma.filled(SIGMA * missed, settings["noise"])
    missed = np.ma.mean((seen - curves) ** 2, axis=1)
    swings = seen.var(axis=1)
    if (beside := arrays.get("sample_course", np.zeros(0)) < 0).any():  # steady states and knock-outs were fitted too
        swings = np.ma.maximum(
            swings, np.ma.masked_invalid(arrays["sample_values"][arrays["targets"]][:, beside]).var(axis=1)
        )
    share = missed / (np.maximum(swings, missed) + tiny)
    errors.misfit[arrays["targets"]] = np.sqrt(np.ma.filled(share, 1))
    return errors
