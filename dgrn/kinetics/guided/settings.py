"""Chooses the Hill coefficient, the delay and the end of the stimulus, by the evidence of short searches."""

from collections.abc import Callable
from itertools import product

import numpy as np

from dgrn.kinetics.guided.ensemble import Models
from dgrn.kinetics.guided.problem import Settings
from dgrn.kinetics.guided.timeline import DIGITS, Timeline

HILLS, FIRST_HILLS = (1.0, 2.0, 3.0, 4.0, 6.0, 8.0), (1.0, 2.0, 4.0)
DELAYS, FIRST_DELAYS = (0.0, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0), (0.0, 1.0, 2.0)
FINE_DELAYS = 2 ** (np.arange(-8, 9) / 8)  # factors on the best of those
USUAL = Settings(hill=2.0, delay=1.0, stimulus_end=np.inf)
MOST_ENDS = 64
LEAST_GAIN = 3  # in log evidence over all genes, for a setting to change
UNOPPOSED = 4  # times what all other genes lose
MOST_SWAY = 12.0  # of one gene, in log evidence: a short search that gets lucky or stuck must not decide
MOST_MOVES = 4

# (stage, settings, models to refit or None to search) -> each gene's log evidence (settings, genes) and best models
Pilot = Callable[[str, list[Settings], Models | None], tuple[np.ndarray, list[Models]]]


def _leader(evidence: np.ndarray) -> int:
    """The row that wins its worst match against another by most."""
    gains = np.clip(evidence[:, None] - evidence, -MOST_SWAY, MOST_SWAY).sum(axis=2)
    np.fill_diagonal(gains, np.inf)
    return int(gains.min(axis=1).argmax())


def _clearly_better(challenger: np.ndarray, holder: np.ndarray, errors: float = 2) -> bool:
    """Whether the gain, over the genes, is so many standard errors, or is large and next to unopposed."""
    gain = np.clip(challenger - holder, -MOST_SWAY, MOST_SWAY)
    unopposed = gain.max() == MOST_SWAY and gain.sum() > -UNOPPOSED * gain[gain < 0].sum()
    return bool(unopposed or gain.sum() > max(errors * gain.std() * np.sqrt(len(gain)), LEAST_GAIN))


def _beside(ladder: list[float], value: float) -> list[float]:
    place = ladder.index(value)
    return [*ladder[max(place - 1, 0) : place], *ladder[place + 1 : place + 2]]


def _likeliest_end(timeline: Timeline, pilot: Pilot, settings: Settings, models: Models) -> float:
    """Refit the models with each time point as the end. A stimulus over one gap only would excuse any bad start."""
    inner = np.unique(np.concatenate([timeline.times[span][2:-1] for span in timeline.courses]))
    if not len(inner):
        return np.inf
    ends = np.unique(inner[np.linspace(0, len(inner) - 1, MOST_ENDS).round().astype(int)]).tolist()
    evidence, _ = pilot("settings-stimulus", [settings._replace(stimulus_end=end) for end in ends], models)
    return ends[int(evidence.sum(axis=1).argmax())]


def _finer_delay(pilot: Pilot, settings: Settings, models: Models, longest: float) -> float:
    """Refit the models at delays around theirs. No search adds its luck, so small differences show."""
    delays = [each for each in (settings.delay * FINE_DELAYS).round(DIGITS).tolist() if each < longest]
    evidence, _ = pilot("settings-delay", [settings._replace(delay=each) for each in delays], models)
    leader, holder = int(evidence.sum(axis=1).argmax()), delays.index(settings.delay)
    return delays[leader if _clearly_better(evidence[leader], evidence[holder]) else holder]


def choose(timeline: Timeline, pilot: Pilot, hill: float | None, delay: float | None, end: float | None) -> Settings:
    """Choose those that are None. A setting leaves its usual value only for one that is clearly better.

    Noisy data barely tell settings apart, and a steep Hill function chosen by chance would amplify their noise.
    """
    longest = max(np.ptp(timeline.times[span]) for span in timeline.courses)
    hills = list(HILLS) if hill is None else [hill]
    delays = [each for each in DELAYS if each <= max(longest / 3, 1)] if delay is None else [delay]
    first_hills = [each for each in hills if each in FIRST_HILLS] or hills
    first_delays = [each for each in delays if each in FIRST_DELAYS] or delays
    best = Settings(USUAL.hill if hill is None else hill, USUAL.delay if delay is None else delay, USUAL.stimulus_end)
    evidence: dict[Settings, np.ndarray] = {}
    models: dict[Settings, Models] = {}

    def weigh(stage: str, options: list[Settings]) -> np.ndarray:
        if unknown := [each for each in dict.fromkeys(options) if each not in evidence]:
            found = pilot(stage, unknown, None)
            evidence.update(zip(unknown, found[0], strict=True))
            models.update(zip(unknown, found[1], strict=True))
        return np.array([evidence[each] for each in options])

    def challenge(stage: str, holder: Settings, options: list[Settings]) -> Settings:
        if not (options := [each for each in options if each != holder]):
            return holder
        found = weigh(stage, [holder, *options])
        leader = _leader(found)
        # A value that is not the usual one has no claim to stay.
        leaves = any(now == usual != then for now, usual, then in zip(holder, USUAL, options[leader - 1], strict=True))
        return options[leader - 1] if _clearly_better(found[leader], found[0], 2 if leaves else 0) else holder

    endless = [np.inf] * (end is None)  # an end may only have made up for a wrong delay, so it is questioned again
    if end is None:
        lasting = [best._replace(hill=each) for each in first_hills[-2:]]
        found = weigh("settings-start", lasting)
        end = _likeliest_end(timeline, pilot, lasting[_leader(found)], models[lasting[_leader(found)]])
        # Those models were found without an end, so the end gets a search of its own.
        ending = weigh("settings-end", [each._replace(stimulus_end=end) for each in lasting])
        end = end if _clearly_better(ending.max(axis=0), found.max(axis=0), errors=1) else np.inf
    best = best._replace(stimulus_end=end)

    if len(grid := [Settings(*each, end) for each in product(first_hills, first_delays)]) > 1:
        weigh("settings-grid", grid)
        best = challenge("settings-grid", best, [each for each in grid if each.hill == best.hill])
        best = challenge("settings-grid", best, grid)
    for move in range(1, MOST_MOVES + 1):
        near = [best._replace(hill=each) for each in _beside(hills, best.hill)]
        near += [best._replace(delay=each) for each in _beside(delays, best.delay)]
        near += [best._replace(stimulus_end=each) for each in endless]
        if (winner := challenge(f"settings-step-{move}", best, near)) == best:
            break
        best = winner
    if delay is None and 0 < best.delay < longest and best in models:
        best = best._replace(delay=_finer_delay(pilot, best, models[best], longest))
    return best
