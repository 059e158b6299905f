"""Knock-downs in whole networks drawn from the ensemble, each with one model for every gene.

A model is trusted for how a gene changes, not for its level: each network is set to rest at a measured state, so a gene
that a knock-down does not reach stays exactly where it was. A *node* is one gene of one drawn network.

As far as a gene's models miss its data, it responds as a *switch* instead: its edges are drawn by their frequencies,
and each can turn it off, or up to the highest level that it was seen at. A fit says little of a regulator's effect
beyond the range that it covered, and edges that no kept model has would otherwise count for nothing.
"""

from typing import Any, NamedTuple

import numpy as np

from dgrn.kinetics.rate_law import transcription

SETTLED = 1e-5  # of a gene's range: a smaller step is no change
# Full steps settle a cascade at once and half steps a loop. What still moves then is a rhythm, and is averaged.
FULL_STEPS, HALF_STEPS, AVERAGED_STEPS = 12, 60, 60
STEPS_A_GAP = 8  # between two typical time points of the data
MOST_STEPS = 20_000
HEADROOM = 0.3  # of a regulator's peak: how far beyond it a rise has its full effect on a switch


class Models(NamedTuple):
    """Every kept model of every gene, sorted by gene, in the data's units."""

    gene: np.ndarray  # (models,)
    weight: np.ndarray  # sums to 1 for each gene
    ceiling: np.ndarray  # r0 / d
    decay: np.ndarray
    basal: np.ndarray
    stimuli: np.ndarray  # (models, experiments)
    terms: (
        Any  # sparse rows, (models, 2 x genes): the weights of `readings` in A where positive, and in I where negative
    )
    offsets: np.ndarray  # (genes,), above 0
    hill: np.ndarray  # (models,)
    delay: np.ndarray  # (models,)

    def readings(self, levels: np.ndarray) -> np.ndarray:
        """What terms read of these (genes, ...) levels: each, and for joint models its reciprocal."""
        return np.concatenate([levels, (1 / (levels.T + self.offsets)).T])

    def steady(self, rows: Any, activation: np.ndarray, inhibition: np.ndarray, stimulus: Any) -> np.ndarray:
        """The level at which each of these models would come to rest."""
        drives = np.maximum(activation, 0), np.maximum(inhibition, 0)
        return self.ceiling[rows] * transcription(*drives, self.basal[rows], stimulus, self.hill[rows])


class Switches(NamedTuple):
    """How genes respond where their models are in doubt."""

    doubt: np.ndarray  # (genes,): the share of the networks in which each is a switch
    peaks: np.ndarray  # (genes,)
    edges: Any  # sparse rows, (genes, genes): target by regulator; the frequency, negative for an inhibitor


class State(NamedTuple):
    """Where a knock-down starts."""

    levels: np.ndarray  # (genes,)
    inputs: np.ndarray  # (genes,): what its targets see of each gene, which is its level or its activity
    experiment: int  # whose stimuli are on; -1 for none

    def stimuli(self, models: Models) -> np.ndarray:
        return models.stimuli[:, self.experiment] if self.experiment >= 0 else np.zeros(len(models.gene))


class Networks(NamedTuple):
    """Drawn networks side by side, as one graph of draws x genes nodes."""

    models: Models
    genes: int
    chosen: np.ndarray  # (nodes,): its model, or -1
    levels: np.ndarray  # (nodes,)
    offsets: np.ndarray  # (nodes,): the models' in units of each level
    stimulus: np.ndarray  # (nodes,)
    peaks: np.ndarray  # (genes,)
    terms: Any  # sparse rows, (nodes, nodes): target by regulator, for the nodes that follow their model
    needs: Any  # the same for the terms of joint models
    switches: Any  # the same for the others: 1 or -1
    children: Any  # regulator by target, of both


def _signed(terms: Any) -> tuple[Any, Any]:
    return terms.maximum(0), (-terms).maximum(0)


def unrest(models: Models, state: State) -> np.ndarray:
    """How far the ensemble would move each gene from this state, (genes,)."""
    activators, inhibitors = _signed(models.terms)
    readings = models.readings(state.inputs)
    steady = models.steady(slice(None), activators @ readings, inhibitors @ readings, state.stimuli(models))
    return np.bincount(models.gene, models.weight * np.abs(steady - state.levels[models.gene]), len(state.levels))


def draw_networks(
    models: Models, switches: Switches, states: list[State], draws: int, rng: np.random.Generator
) -> Networks:
    """Each model is in its weight's share of the networks, and the states take turns."""
    from scipy import sparse

    genes = len(states[0].levels)
    ends = np.cumsum(models.weight)
    starts = np.append(0, ends)[np.searchsorted(models.gene, np.arange(genes))]
    places, doubts = rng.permuted(np.tile((np.arange(draws) + 0.5)[:, None] / draws, (2, 1, genes)), axis=1)
    chosen = np.searchsorted(ends, starts + places)
    chosen = np.where(np.append(models.gene, -1)[chosen] == np.arange(genes), chosen, -1)
    padded = sparse.vstack([models.terms, sparse.csr_array((1, 2 * genes))], format="csr")
    turns = [states[draw % len(states)] for draw in range(draws)]
    blocks, joint, drawn, offsets, edges = [], [], [], [], switches.edges.tocoo()
    for own, state, is_switch in zip(chosen, turns, doubts < switches.doubt, strict=True):
        at = np.flatnonzero(is_switch[edges.row] & (rng.random(edges.nnz) < np.abs(edges.data)))
        drawn.append(sparse.csr_array((np.sign(edges.data[at]), (edges.row[at], edges.col[at])), edges.shape))
        block = padded[np.where(is_switch, -1, own)]
        # An activity follows its gene's mRNA in proportion.
        seen = np.divide(state.inputs, state.levels, out=np.ones(genes), where=(state.levels > 0) & (state.inputs > 0))
        blocks.append(block[:, :genes].multiply(seen))
        joint.append(block[:, genes:].multiply(1 / seen))
        offsets.append(models.offsets / seen)
    terms, needs, signs = (sparse.block_diag(each, format="csr") for each in (blocks, joint, drawn))
    levels = np.concatenate([state.levels for state in turns])
    stimulus = np.concatenate([np.append(s.stimuli(models), 0)[own] for own, s in zip(chosen, turns, strict=True)])
    children = (terms + needs + signs).T.tocsr()
    return Networks(
        models,
        genes,
        chosen.ravel(),
        levels,
        np.concatenate(offsets),
        stimulus,
        switches.peaks,
        terms,
        needs,
        signs,
        children,
    )


class _Responders:
    """Some nodes, and the change of level towards which each is drawn by changes in the `moving` nodes."""

    def __init__(self, networks: Networks, nodes: np.ndarray, moving: np.ndarray) -> None:
        from scipy import sparse

        self.models, self.rows, self.stimulus = networks.models, networks.chosen[nodes], networks.stimulus[nodes]
        terms, needs = networks.terms[nodes], networks.needs[nodes]
        shifted = networks.levels + networks.offsets
        sides = zip(_signed(terms), _signed(needs), strict=True)
        self.activation, self.inhibition = (plain @ networks.levels + joint @ (1 / shifted) for plain, joint in sides)
        self.activators, self.inhibitors = _signed(sparse.hstack([terms[:, moving], needs[:, moving]], format="csr"))
        self.shifted = shifted[moving]
        self.rest = self.models.steady(self.rows, self.activation, self.inhibition, self.stimulus)
        # A gene cannot lose more than it has, where its model puts it higher than it was measured.
        levels = networks.levels[nodes]
        self.losable = np.divide(levels, self.rest, out=np.ones(len(nodes)), where=self.rest > levels)
        self.raising, self.lowering = _signed(networks.switches[nodes][:, moving])
        self.room = np.column_stack([np.maximum(networks.peaks[nodes % networks.genes] - levels, 0), -levels])
        own, peaks = networks.levels[moving], networks.peaks[moving % networks.genes]
        self.lowest = -own
        self.swings = np.column_stack([np.maximum(peaks - own, 0) + HEADROOM * peaks, -own])
        self.swings[self.swings == 0] = np.inf

    def __call__(self, changes: np.ndarray) -> np.ndarray:
        read = np.concatenate([changes, 1 / (self.shifted + np.maximum(changes, self.lowest)) - 1 / self.shifted])
        drives = self.activation + self.activators @ read, self.inhibition + self.inhibitors @ read
        change = self.models.steady(self.rows, *drives, self.stimulus) - self.rest
        # How far each regulator has risen and fallen. Squared, since a small move seldom crosses a threshold.
        moved = np.clip(changes[:, None] / self.swings, 0, 1) ** 2
        pushed = np.minimum(self.raising @ moved + self.lowering @ moved[:, ::-1], 1)
        return np.where(change < 0, change * self.losable, change) + np.vecdot(pushed, self.room)


def _reach(networks: Networks, knocked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The knocked-down nodes, and all others downstream of them."""
    held = (np.arange(0, len(networks.levels), networks.genes)[:, None] + knocked).ravel()
    reached, front = np.zeros(len(networks.levels), bool), held
    while len(front):
        reached[front] = True
        children = networks.children[front].indices
        front = np.unique(children[~reached[children]])
    reached[held] = False
    return held, np.flatnonzero(reached)


def _by_draw(networks: Networks, nodes: np.ndarray, changes: np.ndarray) -> np.ndarray:
    result = np.zeros(len(networks.levels))
    result[nodes] = changes
    return result.reshape(-1, networks.genes)


def steady_change(networks: Networks, knocked: np.ndarray, share: float) -> np.ndarray:
    """Each gene's change once all has settled, with the `knocked` genes held at `share`: (draws, genes)."""
    held, reached = _reach(networks, knocked)
    regulates = np.diff(networks.children.indptr)[reached] > 0
    core, leaves = reached[regulates], reached[~regulates]
    moving = np.concatenate([held, core])
    changes = np.concatenate([(share - 1) * networks.levels[held], np.zeros(len(core))])
    free, respond = changes[len(held) :], _Responders(networks, core, moving)
    tolerance = SETTLED * np.maximum(networks.levels[core], respond.rest)
    for rate in [1.0] * FULL_STEPS + [0.5] * HALF_STEPS + [1 / k for k in range(3, 3 + AVERAGED_STEPS)]:
        step = respond(changes) - free
        free += rate * step
        if (np.abs(step) <= tolerance).all():
            break
    last = _Responders(networks, leaves, moving)(changes)
    return _by_draw(networks, np.concatenate([moving, leaves]), np.concatenate([changes, last]))


def changes_in_time(networks: Networks, knocked: np.ndarray, share: float, times: np.ndarray, gap: float) -> np.ndarray:
    """The same at each of these increasing times after the knock-down, (times, draws, genes).

    `gap` is the data's typical interval. A step is exact for a constant rate, and takes the rate at its middle.
    """
    held, reached = _reach(networks, knocked)
    moving, models = np.concatenate([held, reached]), networks.models
    respond = _Responders(networks, reached, moving)
    step, delay = max(gap / STEPS_A_GAP, times[-1] / MOST_STEPS), models.delay.min()
    least = int(np.ceil(delay / step - 0.1))  # a whole number of steps, so that a knock-down arrives at the end of one
    step = delay / least if least else step
    lags = np.rint(models.delay[respond.rows] / step).astype(int)
    done = -np.expm1(-models.decay[respond.rows] * step)
    now = np.concatenate([(share - 1) * networks.levels[held], np.zeros(len(reached))])
    past, count = [now], 0  # the states of the longest delay
    result: list[np.ndarray] = []

    def advanced(inputs: np.ndarray) -> np.ndarray:
        return np.concatenate([now[: len(held)], now[len(held) :] * (1 - done) + respond(inputs) * done])

    distinct = np.unique(lags).tolist()
    while len(result) < len(times):
        after = now.copy()
        for lag in (each for each in distinct if each <= count):
            middle = (past[-lag - 1] + (past[-lag] if lag else advanced(now))) / 2
            np.copyto(after[len(held) :], advanced(middle)[len(held) :], where=lags == lag)
        for time in times[len(result) : np.searchsorted(times, (count + 1) * step, side="right")]:
            result.append(_by_draw(networks, moving, now + (after - now) * (time / step - count)))
        past, now, count = [*past, after][-max(distinct, default=0) - 1 :], after, count + 1
    return np.array(result)
