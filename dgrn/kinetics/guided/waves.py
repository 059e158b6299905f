"""Shares a target's chains out among the forms of model, and spends more of them only where they can help.

1. Every target gets a few chains, which take the forms in turn.
2. If those held large models or disagree, it gets more, in the forms that did well.
3. Activators add up in the rate law, so a gene that needs several at once looks stimulated in most experiments, and
   no chain leaves that. Such a gene also gets joint chains that have no stimulus, and so must find the regulators.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, expit

from dgrn.kinetics.guided.ensemble import Ensemble, Explorer
from dgrn.kinetics.guided.launch import Batch, Effort, chain_keys
from dgrn.kinetics.guided.layout import STRENGTHS
from dgrn.kinetics.guided.problem import Problem, Settings

CROWDED = 0.45  # the share of a model's places that are filled, on average, where a target is hard
DISCORD = 4.0  # of log posterior, between chains of one form
SURPRISING = 0.025  # the chance of so many stimuli, at the rate of all genes, below which a gate is looked for
LEAST_STIMULI = 4  # fewer are matched by some pair of regulators by chance
GATE_CHAINS = 2  # in each form. They agree: with no stimulus to hide behind, each regulator helps by itself.


class Waves(NamedTuple):
    forms: tuple[Settings, ...]  # the run's own comes first
    further: int = 0  # chains in the second wave
    gates: tuple[Settings, ...] = ()  # the forms of the third


def _hard(explorer: Explorer, effort: Effort) -> np.ndarray:
    (wave,) = explorer.waves
    chains = wave.posterior.reshape(len(wave.rows), effort.chains, -1).max(axis=2)
    behind = np.take_along_axis(explorer.heights(), wave.form[:, :: effort.records], axis=1) - chains
    filled = (wave.models.members >= 0).sum(axis=2).mean(axis=1) / explorer.problem.most
    return (filled > CROWDED) | (behind.max(axis=1) > DISCORD)


def stimuli_of(problem: Problem, states: np.ndarray) -> np.ndarray:
    """Whether each of these models has a stimulus in each experiment that is no control."""
    return states[:, STRENGTHS:][:, np.flatnonzero(problem.timeline.stimulated)] != 0


def _overstimulated(problem: Problem, found: Ensemble) -> np.ndarray:
    stimuli = stimuli_of(problem, found.best().states)
    chance = bdtrc(stimuli.sum(axis=1) - 1, stimuli.shape[1], expit(problem.beliefs.stimulus_odds))
    return (chance < SURPRISING) & (stimuli.sum(axis=1) >= LEAST_STIMULI)


def explore_in_waves(
    explorer: Explorer,
    targets: np.ndarray,
    names: np.ndarray,
    stream: str,
    effort: Effort,
    waves: Waves,
    bar: np.ndarray,
) -> Ensemble:
    """`explorer` has the forms and then the gates. A target whose first wave stays below its `bar` gets no second."""

    def run(rows: np.ndarray, form: np.ndarray, stream: str) -> None:
        if len(rows):
            form = np.broadcast_to(form, (len(rows), form.shape[-1]))
            batch = Batch(targets[rows], [explorer.forms[k] for k in form.ravel()])
            keys = chain_keys(names[rows], stream, form.shape[1])
            explorer.run(rows, batch, keys, effort._replace(chains=form.shape[1]))

    run(np.arange(len(targets)), np.arange(effort.chains) % len(waves.forms), stream)
    if waves.further:
        hard = np.flatnonzero(_hard(explorer, effort) & (explorer.heights().max(axis=1) > bar))
        steps = (np.arange(waves.further) + 0.5) / waves.further
        run(hard, (explorer.shares()[hard].cumsum(axis=1)[:, None] < steps[:, None]).sum(axis=2), f"{stream} further")
    found = explorer.ensemble()
    if not waves.gates or not len(suspects := np.flatnonzero(_overstimulated(explorer.problem, found))):
        return explorer.seconded(found)
    run(suspects, np.repeat([explorer.forms.index(each) for each in waves.gates], GATE_CHAINS), f"{stream} gates")
    return explorer.seconded(explorer.ensemble())
