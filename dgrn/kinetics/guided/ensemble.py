"""Reduces what a batch's chains saw to edge frequencies and weighted models."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from dgrn.device import Device
from dgrn.device.lanes import LANES, Array
from dgrn.kinetics.guided import layout
from dgrn.kinetics.guided.launch import Batch, Effort, Models, launch
from dgrn.kinetics.guided.problem import Problem, Settings

TOLERANCE = 8.0  # of log posterior: sweeps this close to the best of their form count in full
LENIENCE = 3.0  # divides the log posteriors of forms, none of which is the true one
SECONDING = 0.2  # the share of the other chains that must hold an edge for it to count in full
ALONE = 0.45  # what an edge that none of them holds loses of its frequency above 0.5


class Wave(NamedTuple):
    """One launch, for some rows of a batch. Arrays are (rows, chains x records, ...)."""

    rows: np.ndarray
    chains: int
    form: np.ndarray  # among the batch's
    posterior: np.ndarray  # log evidence and prior
    merits: np.ndarray  # the same for the one model that ends each record
    models: Models
    tallies: Array  # (..., 2, width), on the device: each record's frequencies
    tried: np.ndarray  # (rows,)


class Ensemble(NamedTuple):
    """One row for each target. The records of all its chains are end to end, and those that it lacks are at -inf."""

    frequency: np.ndarray  # (targets, 2, regulators): as an activator and as an inhibitor
    posterior: np.ndarray  # (targets, records)
    merits: np.ndarray
    models: Models
    forms: list[Settings]
    form: np.ndarray  # (targets, records)
    tried: np.ndarray

    def best(self) -> Models:
        rows = np.arange(len(self.posterior)), self.merits.argmax(axis=1)
        return Models(self.models.members[rows], self.models.states[rows])

    def best_forms(self) -> list[Settings]:
        return [self.forms[form[record]] for form, record in zip(self.form, self.merits.argmax(axis=1), strict=True)]


class Explorer:
    """Gathers waves of chains for some targets. `odds` are their prior log odds, (targets, candidates)."""

    def __init__(self, device: Device, problem: Problem, odds: np.ndarray, forms: list[Settings]) -> None:
        self.device, self.problem, self.odds, self.forms = device, problem, odds, forms
        self.waves: list[Wave] = []

    def run(self, rows: np.ndarray, batch: Batch, keys: np.ndarray, effort: Effort) -> Wave:
        """Add chains for these rows, which are the batch's targets. `keys` is (rows, chains)."""
        device, problem, odds, records = self.device, self.problem, self.odds[rows], effort.records
        walked, settings = launch(device, problem, batch, odds, keys, effort), batch.of_chains(effort.chains)
        shape = len(rows), effort.chains * records
        posterior = device.get(walked.posterior).astype(float)
        posterior[:, 0] -= np.inf if records > 1 else 0  # the first record is for settling in
        sweeps = np.bincount(np.arange(effort.sweeps) * records // effort.sweeps)
        tallies = walked.tallies.reshape(len(settings), records, 2, walked.tallies.shape[2] // 2)
        if sweeps.max() > 1:
            tallies /= device.put(sweeps, np.float32)[:, None, None]
        joint = device.put(np.flatnonzero([each.joint for each in settings]))
        tallies[joint] = tallies[joint][:, :, ::-1]

        form = np.repeat([self.forms.index(each) for each in settings], records).reshape(shape)
        models = Models(*(device.get(each).reshape(*shape, -1) for each in (walked.members, walked.fits)))
        held = np.take_along_axis(odds[:, None, :], as_edges(problem, models.members, self.forms, form), axis=2)
        places = np.log(np.maximum(problem.most - np.arange(layout.MOST), 1))
        merits = models.states[:, :, layout.SCORE] + np.sum(held + places, axis=2, where=models.members >= 0)
        tried = LANES * device.get(walked.passes).astype(np.int64).reshape(len(rows), -1).sum(axis=1)
        tallies = tallies.reshape(*shape, *tallies.shape[2:])
        self.waves.append(Wave(rows, effort.chains, form, posterior.reshape(shape), merits, models, tallies, tried))
        return self.waves[-1]

    def _joined(self, parts: list[np.ndarray], absent: float) -> np.ndarray:
        whole = [np.full((len(self.odds), *part.shape[1:]), absent, part.dtype) for part in parts]
        for array, part, wave in zip(whole, parts, self.waves, strict=True):
            array[wave.rows] = part
        return np.concatenate(whole, axis=1)

    def heights(self) -> np.ndarray:
        """Each form's highest log posterior, (targets, forms)."""
        heights = np.full((len(self.odds), len(self.forms)), -np.inf)
        for wave in self.waves:
            np.maximum.at(heights, (wave.rows[:, None], wave.form), wave.posterior)
        return heights

    def shares(self) -> np.ndarray:
        """Each form's weight, (targets, forms)."""
        return softmax(self.heights() / LENIENCE, axis=1)

    def ensemble(self) -> Ensemble:
        device, waves, heights = self.device, self.waves, self.heights()
        # Chains rarely cross between distant modes, so how long they stay in one says little: its height has to.
        places = [(wave.rows[:, None], wave.form) for wave in waves]
        below = [wave.posterior - heights[at] for wave, at in zip(waves, places, strict=True)]
        weights, mass = [np.exp(np.minimum(each + TOLERANCE, 0)) for each in below], np.zeros(heights.shape)
        for weight, at in zip(weights, places, strict=True):
            np.add.at(mass, at, weight)
        scale = self.shares() / np.maximum(mass, 1)
        frequency, tried = np.zeros((len(heights), *waves[0].tallies.shape[2:])), np.zeros(len(heights), np.int64)
        for wave, weight, at in zip(waves, weights, places, strict=True):
            shares = device.put(weight * scale[at], np.float32)[:, :, None, None]
            frequency[wave.rows] += device.get((wave.tallies * shares).sum(axis=1))
            tried[wave.rows] += wave.tried
        frequency = frequency[:, :, : len(self.problem.regulators)]
        frequency /= np.maximum(frequency.sum(axis=1, keepdims=True), 1)  # one that moves between places counts twice
        return Ensemble(
            frequency=frequency,
            posterior=self._joined([wave.posterior for wave in waves], -np.inf),
            merits=self._joined([wave.merits for wave in waves], -np.inf),
            models=Models(*(self._joined([wave.models[k] for wave in waves], -1) for k in range(2))),
            forms=self.forms,
            form=self._joined([wave.form for wave in waves], 0),
            tried=tried,
        )

    def seconded(self, found: Ensemble) -> Ensemble:
        """An edge that only one chain came upon is not sure, however well that fits: the next may find a better one."""
        summed, most = np.zeros((2, *found.frequency.shape))
        others = np.full((len(summed), 1, 1), -1)
        for wave in self.waves:
            by_chain = wave.tallies.reshape(len(wave.rows), wave.chains, -1, *wave.tallies.shape[2:])
            held = by_chain[:, :, by_chain.shape[2] // 2 :, :, : summed.shape[2]].mean(axis=2)
            summed[wave.rows] += self.device.get(held.sum(axis=1))
            most[wave.rows] = np.maximum(most[wave.rows], self.device.get(held.max(axis=1)))
            others[wave.rows] += wave.chains
        lacking = np.maximum(1 - (summed - most) / (SECONDING * np.maximum(others, 1)), 0)
        return found._replace(frequency=found.frequency - ALONE * lacking * np.maximum(found.frequency - 0.5, 0))


def as_edges(problem: Problem, members: np.ndarray, forms: list[Settings], form: np.ndarray) -> np.ndarray:
    """Models' members, (..., MOST), with the signs that their regulators have. `form` is (...)."""
    joint = np.array([each.joint for each in forms])[form][..., None] & (members >= 0)
    return np.where(joint, (members + problem.width) % (2 * problem.width), members)


def explore(
    device: Device, problem: Problem, batch: Batch, odds: np.ndarray, keys: np.ndarray, effort: Effort
) -> Ensemble:
    """The ensemble of a single wave."""
    explorer = Explorer(device, problem, odds, sorted(set(batch.settings)))
    explorer.run(np.arange(len(odds)), batch, keys, effort)
    return explorer.ensemble()
