"""The forms of model that a gene may have besides the run's own.

Real genes differ in how steeply they answer their regulators, and in whether any activator will do or all are needed.
Where the data show that, each target is searched in several forms, and its edges are averaged over them.
"""

import numpy as np

from dgrn.kinetics.guided.problem import Settings
from dgrn.kinetics.guided.settings import HILLS

STEEP, SOONER = 4.0, 0.5  # a complex of factors binds steeply, and so lets go before they have fallen far
DECISIVE = 1.0  # of log evidence, for a gene to have a say
DISSENT = 0.2  # the share of those that prefer another Hill coefficient, from which genes differ
DOUBT = 1.5  # genes added to those: it takes several to show that all are alike


def other_hills(settings: Settings) -> list[Settings]:
    """Half as steep and twice as steep, as far as the range allows."""
    hills = max(settings.hill / 2, HILLS[0]), min(settings.hill * 2, HILLS[-1])
    return [settings._replace(hill=each) for each in hills if each != settings.hill]


def gate_forms(settings: Settings, *, hill_given: bool, delay_given: bool) -> tuple[Settings, ...]:
    """Joint forms for a gene that needs several activators. Only the first allows a stimulus."""
    gate = settings._replace(hill=settings.hill if hill_given else STEEP, joint=True)
    sooner = gate._replace(delay=gate.delay * (1 if delay_given else SOONER))
    return tuple(dict.fromkeys([sooner, *(each._replace(stimulus_end=-np.inf) for each in (sooner, gate))]))


def genes_differ(evidence: np.ndarray) -> bool:
    """From the log evidence of some genes' best models, refitted in the run's form and then in the `other_hills`."""
    gain = evidence[1:].max(axis=0) - evidence[0]
    dissent, assent = np.sum(gain > DECISIVE) + DOUBT, np.sum(gain < -DECISIVE)
    return bool(dissent > DISSENT * (dissent + assent))


def all_forms(settings: Settings, gates: tuple[Settings, ...]) -> tuple[Settings, ...]:
    """For genes that differ."""
    return tuple(dict.fromkeys([settings, *other_hills(settings), settings._replace(joint=True), gates[0]]))
