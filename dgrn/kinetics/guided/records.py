"""The kernel's arguments, in named groups. ``layout`` says what lies where in each array.

A *point* is one time of one experiment, and a *node* one of the ``NODES`` times in the gap before a point.
A *candidate* is a regulator's column in the table of profiles, plus the table's width if it inhibits.
"""

from typing import NamedTuple

from dgrn.device.lanes import Array, Value

# What a launch is given


class Schedule(NamedTuple):
    """The work of each chain."""

    sweeps: int
    restless: int  # the first sweeps, in which a chain that fits badly draws boldly
    bearable: float  # the relative error above which it fits badly
    most: int  # regulators in a model; 0 to refit the model that the chain starts with
    screens: int  # in a step; after each, the 32 most promising candidates are fitted


class Beliefs(NamedTuple):
    """The centres of the priors on log parameters, the odds of a stimulus, and the weight of the data."""

    decay: float = -0.3  # a half-life of about one unit of time
    ceiling: float = 0.5  # a little above the target's peak
    basal: float = -2.0  # alone, it gives a tenth of the full rate
    stimulus_odds: float = -1.2  # log odds that an experiment stimulates a gene: about one in four
    independence: float = 0.65  # the observations that one residual is worth, since a model's errors are smooth in time
    distinct: float = 1.0  # the share of the experiments that are not repeats; a stimulus's prior counts as much


class Shared(NamedTuple):
    """What does not depend on the target. A *variant* is one choice of the settings."""

    bounds: Array  # (experiments + 1,): each experiment's first point, and the end of the last
    gaps: Array  # (points,): the time since the point before
    hills: Array  # (variants,)
    shining: Array  # (variants, nodes): 1 while the stimulus lasts
    tables: Array  # (tables, nodes, width): each regulator over its size
    centres: Array  # (width,): of the prior on log(size / K)
    error_models: Array  # (2, models): a floor and a share of drift


class Targets(NamedTuple):
    seen: Array  # (targets, points), over each target's peak
    counts: Array  # replicates behind each value, 0 where missing
    level: Array  # the values without noise
    errors: Array  # the least standard error that each value is known to have
    least_floor: Array  # (targets,): below which errors cannot be relative
    residuals: Array  # (targets,): how many values are predicted
    odds: Array  # (rows, candidates): prior log odds


class Chains(NamedTuple):
    """A row for each chain, which goes on from the model that is here."""

    target: Array
    variant: Array
    table: Array
    odds: Array  # its row of the targets'
    keys: Array  # of its random numbers
    held: Array  # (chains, MOST)
    states: Array  # (chains, STATES, STRENGTHS + experiments)


class Walked(NamedTuple):
    """The outputs, with a row for each chain. Its sweeps are shared out over its *records*."""

    tallies: Array  # (chains, records, candidates): probabilities, summed over the record's steps
    posterior: Array  # (chains, records): log evidence and prior
    members: Array  # (chains, records, MOST): the model reached
    fits: Array  # and its state
    passes: Array  # (chains,): blocks of 32 models that were screened or fitted
    curves: Array  # (chains, points): the last model's


class Space(NamedTuple):
    """One chain's scratch; in a launch, each array has a leading axis of slots."""

    work: Array
    levels: Array
    points: Array
    columns: Array
    stimuli: Array
    tangent: Array  # see ``screen``
    curve: Array  # a row for each point
    estimates: Array  # of each candidate's log evidence
    fitted: Array  # the same from its own fit, if it has had one
    priors: Array  # its log odds
    luck: Array  # the same plus Gumbel noise


# One chain's view of those


class Grid(NamedTuple):
    bounds: Array
    gaps: Array
    shining: Array


class Gene(NamedTuple):
    seen: Array
    counts: Array
    level: Array
    errors: Array
    least_floor: float


class Bench(NamedTuple):
    """All that a fit needs."""

    hill: float
    beliefs: Beliefs
    grid: Grid
    gene: Gene
    space: Space


class Inputs(NamedTuple):
    """The regulators, and the priors."""

    table: Array
    centres: Array
    odds: Array
    error_models: Array


class Chain(NamedTuple):
    held: Array  # the model's candidates, then -1
    states: Array


class Step(NamedTuple):
    """One Gibbs step, which fills the place after the `fixed` regulators."""

    fixed: int
    incumbent: int  # the candidate that was taken out of that place, or -1
    vacancies: int  # the places that this one stands for
    bearable: float  # while the rest's error is more, the draw is bolder than the probabilities that are added up
    errors: Value  # the error model that each lane tries on the rest
    screens: int
    key: Value
