"""Chooses the Hill coefficient, the delay and the end of the stimulus, by the evidence of short searches."""

from collections.abc import Callable
from itertools import product

import numpy as np

from dgrn.kinetics.guided.ensemble import Models
from dgrn.kinetics.guided.problem import Problem, Settings

HILLS, FIRST_HILLS = (1.0, 2.0, 3.0, 4.0, 6.0, 8.0), (1.0, 2.0, 4.0)
DELAYS, FIRST_DELAYS = (0.0, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0), (0.5, 1.0, 2.0)  # in gaps
MOST_ENDS = 64
MOST_SWAY = 12.0  # of one gene, in log evidence: a short search that gets lucky or stuck must not decide
MOST_MOVES = 4

# (stage, settings, models to refit or None to search) -> each gene's log evidence (settings, genes) and best models
Pilot = Callable[[str, list[Settings], Models | None], tuple[np.ndarray, list[Models]]]


def _leader(evidence: np.ndarray) -> int:
    """The row that wins its worst match against another by most."""
    gains = np.clip(evidence[:, None] - evidence, -MOST_SWAY, MOST_SWAY).sum(axis=2)
    np.fill_diagonal(gains, np.inf)
    return int(gains.min(axis=1).argmax())


def _clearly_better(challenger: np.ndarray, holder: np.ndarray) -> bool:
    """Whether the gain is two standard errors over the genes."""
    gain = np.clip(challenger - holder, -MOST_SWAY, MOST_SWAY)
    return bool(gain.sum() > max(2 * gain.std() * np.sqrt(len(gain)), 3))


def _beside(ladder: list[float], value: float) -> list[float]:
    place = ladder.index(value)
    return [*ladder[max(place - 1, 0) : place], *ladder[place + 1 : place + 2]]


def _stimulus_end(problem: Problem, pilot: Pilot, starts: list[Settings]) -> float:
    """Search as if stimuli never ended, then refit the models found with each time point as the end."""
    inner = np.unique(np.concatenate([problem.times[span][1:-1] for span in problem.spans]))
    if not len(inner):
        return np.inf
    evidence, models = pilot("settings-start", starts, None)
    start = _leader(evidence)
    ends = [np.inf, *np.unique(inner[np.linspace(0, len(inner) - 1, MOST_ENDS).round().astype(int)]).tolist()]
    evidence, _ = pilot("settings-stimulus", [starts[start]._replace(stimulus_end=end) for end in ends], models[start])
    return ends[1 + int(evidence[1:].sum(axis=1).argmax())]


def choose(problem: Problem, pilot: Pilot, hill: float | None, delay: float | None, end: float | None) -> Settings:
    """Those that are None are chosen: first on a coarse grid, then by stepping to clearly better neighbours."""
    longest = max(np.ptp(problem.times[span]) for span in problem.spans)
    hills = list(HILLS) if hill is None else [hill]
    delays = [each for each in DELAYS if each <= max(longest / 3, 0.5)] if delay is None else [delay]
    first_hills = [each for each in hills if each in FIRST_HILLS] or hills
    first_delays = [each for each in delays if each in FIRST_DELAYS] or delays
    middle = first_delays[len(first_delays) // 2]
    if end is None:
        # The best end has to beat a stimulus that lasts, in a search of its own.
        ends = [np.inf, _stimulus_end(problem, pilot, [Settings(each, middle, np.inf) for each in first_hills[-2:]])]
        ends = list(dict.fromkeys(ends))
    else:
        ends = [end]

    evidence: dict[Settings, np.ndarray] = {}

    def weigh(stage: str, options: list[Settings]) -> np.ndarray:
        if unknown := [each for each in options if each not in evidence]:
            evidence.update(zip(unknown, pilot(stage, unknown, None)[0], strict=True))
        return np.array([evidence[each] for each in options])

    if len(ends) > 1:
        pairs = [Settings(each, middle, end) for end in ends for each in first_hills[-2:]]
        lasting, ending = weigh("settings-end", pairs).reshape(2, len(pairs) // 2, -1).max(axis=1)
        ends = [ends[_clearly_better(ending, lasting)]]
    grid = [Settings(*each) for each in product(first_hills, first_delays, ends)]
    best = grid[_leader(weigh("settings-grid", grid))] if len(grid) > 1 else grid[0]
    for move in range(MOST_MOVES):
        near = [best._replace(hill=each) for each in _beside(hills, best.hill)]
        near += [best._replace(delay=each) for each in _beside(delays, best.delay)]
        if not near:
            break
        found = weigh(f"settings-step-{move + 1}", [best, *near])
        if not _clearly_better(found[leader := _leader(found)], found[0]):
            break
        best = near[leader - 1]
    return best
