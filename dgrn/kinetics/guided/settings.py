"""Chooses the Hill coefficient, the delay and the end of the stimulus, by the evidence of short searches."""

from itertools import product
from typing import Protocol

import numpy as np

from dgrn.kinetics.guided.launch import Models
from dgrn.kinetics.guided.problem import Settings
from dgrn.kinetics.guided.timeline import DIGITS, Timeline

HILLS, FIRST_HILLS = (1.0, 2.0, 3.0, 4.0, 6.0, 8.0), (1.0, 2.0, 4.0)
DELAYS, FIRST_DELAYS = (0.0, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0), (0.0, 1.0, 2.0)
FINE_DELAYS = 2 ** (np.arange(-3, 4) / 10)  # factors that reach half way to the next of those
USUAL = Settings(hill=2.0, delay=1.0, stimulus_end=np.inf)
MOST_ENDS = 64
LEAST_GAIN = 3  # in log evidence over all genes, for a setting to change
CLEAR = 2  # standard errors of that gain, for a setting to leave its usual value
HINT = 0.5  # and for more genes to be asked, if it is not clear
UNOPPOSED = 4  # a gain is clear too if it is so many times what all other genes lose
MOST_SWAY = 12.0  # of one gene, in log evidence: a short search that gets lucky or stuck must not decide
MOST_MOVES = 4
# Genes with a common regulator fit each other best without a delay. So for each gene, a delay of half the usual one or
# less has to gain this much log evidence before it counts as better.
MIMICRY = 1.0


class Pilot(Protocol):
    """Short searches of a few genes. Evidence is (settings, genes), in logarithms."""

    def search(self, stage: str, options: list[Settings]) -> tuple[np.ndarray, list[Models]]:
        """The evidence, and the best models under each of the settings."""

    def refit(self, stage: str, options: list[Settings], models: Models) -> np.ndarray:
        """The evidence of these models. No search adds its luck, so small differences show."""

    def second_opinion(self, stage: str, options: list[Settings]) -> np.ndarray:
        """The evidence of further genes, if there are any."""


def _fair(evidence: np.ndarray, options: list[Settings]) -> np.ndarray:
    shortfall = np.array([2 * (1 - each.delay / USUAL.delay) for each in options])
    return evidence - MIMICRY * np.clip(shortfall, 0, 1)[:, None]


def _leader(evidence: np.ndarray) -> int:
    """The row that wins its worst match against another by most."""
    gains = np.clip(evidence[:, None] - evidence, -MOST_SWAY, MOST_SWAY).sum(axis=2)
    np.fill_diagonal(gains, np.inf)
    return int(gains.min(axis=1).argmax())


def _better(challenger: np.ndarray, holder: np.ndarray, errors: float) -> bool:
    """Whether the gain, over the genes, is so many standard errors, or is large and next to unopposed."""
    gain = np.clip(challenger - holder, -MOST_SWAY, MOST_SWAY)
    unopposed = gain.max() > 2 * LEAST_GAIN and gain.sum() > -UNOPPOSED * gain[gain < 0].sum()
    return bool(unopposed or gain.sum() > max(errors * gain.std() * np.sqrt(len(gain)), LEAST_GAIN))


def _beside(ladder: list[float], value: float) -> list[float]:
    place = ladder.index(value)
    return [*ladder[max(place - 1, 0) : place], *ladder[place + 1 : place + 2]]


class _Contest:
    """Compares settings, and searches under none twice."""

    def __init__(self, pilot: Pilot) -> None:
        self._pilot = pilot
        self._evidence: dict[Settings, np.ndarray] = {}
        self._further: dict[Settings, np.ndarray] = {}
        self._models: dict[Settings, Models] = {}

    def weigh(self, stage: str, options: list[Settings]) -> np.ndarray:
        if unknown := [each for each in dict.fromkeys(options) if each not in self._evidence]:
            evidence, models = self._pilot.search(stage, unknown)
            self._evidence.update(zip(unknown, _fair(evidence, unknown), strict=True))
            self._models.update(zip(unknown, models, strict=True))
        return np.array([self._evidence[each] for each in options])

    def challenge(self, stage: str, holder: Settings, options: list[Settings]) -> Settings:
        """The best of the options if it beats the holder, and clearly so where that has a usual value."""
        options = list(dict.fromkeys([holder, *options]))
        if len(options) == 1 or not (leader := _leader(self.weigh(stage, options))):
            return holder
        pair = [options[leader], holder]
        found = self.weigh(stage, pair)
        errors = CLEAR * any(now == usual != then for usual, then, now in zip(USUAL, *pair, strict=True))
        if _better(found[0], found[1], HINT) and not _better(found[0], found[1], errors):
            found = self._with_more_genes(stage, pair)
        return pair[0] if _better(found[0], found[1], errors) else holder

    def _with_more_genes(self, stage: str, options: list[Settings]) -> np.ndarray:
        if unknown := [each for each in options if each not in self._further]:
            further = self._pilot.second_opinion(f"{stage}-more", unknown)
            self._further.update(zip(unknown, _fair(further, unknown), strict=True))
        return np.hstack([self.weigh(stage, options), [self._further[each] for each in options]])

    def run_off(self, holder: Settings, rivals: list[Settings]) -> Settings:
        """The best of the holder and those rivals that it does not clearly beat, by all the genes there are."""
        own, *others = self.weigh("settings-run-off", [holder, *rivals])
        close = [each for each, other in zip(rivals, others, strict=True) if not _better(own, other, CLEAR)]
        options = [holder, *close]
        return options[_leader(self._with_more_genes("settings-run-off", options))] if close else holder

    def refit(self, stage: str, holder: Settings, delays: list[float]) -> Settings:
        """The holder, or the delay at which its models fit clearly better."""
        options = list(dict.fromkeys([holder, *(holder._replace(delay=each) for each in delays)]))
        self.weigh(stage, [holder])
        evidence = _fair(self._pilot.refit(stage, options, self._models[holder]), options)
        leader = int(evidence.sum(axis=1).argmax())
        return options[leader] if _better(evidence[leader], evidence[0], CLEAR) else holder

    def stimulus_end(self, timeline: Timeline, lasting: list[Settings]) -> float:
        """When stimuli end, if an end is better than these settings without one."""
        # A stimulus over one gap only would excuse any bad start.
        inner = np.unique(np.concatenate([timeline.times[span][2:-1] for span in timeline.courses]))
        if not len(inner):
            return np.inf
        ends = np.unique(inner[np.linspace(0, len(inner) - 1, MOST_ENDS).round().astype(int)]).tolist()
        found = self.weigh("settings-start", lasting)
        best = lasting[_leader(found)]
        options = [best._replace(stimulus_end=end) for end in ends]
        end = ends[int(self._pilot.refit("settings-stimulus", options, self._models[best]).sum(axis=1).argmax())]
        # Those models were found without an end, so the end gets a search of its own.
        ending = self.weigh("settings-end", [each._replace(stimulus_end=end) for each in lasting])
        return end if _better(ending.max(axis=0), found.max(axis=0), errors=1) else np.inf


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
    contest, lasting = _Contest(pilot), [best._replace(hill=each) for each in first_hills[-2:]]
    best = best._replace(stimulus_end=contest.stimulus_end(timeline, lasting) if end is None else end)

    best = contest.challenge("settings-grid", best, [best._replace(delay=each) for each in first_delays])
    grid = [Settings(*each, best.stimulus_end) for each in product(first_hills, {best.delay, *first_delays[1:2]})]
    best = contest.challenge("settings-hill", best, sorted(grid))
    if delay is None:
        best = contest.refit("settings-delays", best, delays)
    for move in range(1, MOST_MOVES + 1):
        near = [best._replace(hill=each) for each in _beside(hills, best.hill)]
        near += [best._replace(delay=each) for each in _beside(delays, best.delay)]
        if end is None:  # it may only have made up for a wrong delay
            near.append(best._replace(stimulus_end=np.inf))
        if (winner := contest.challenge(f"settings-step-{move}", best, near)) == best:
            break
        best = winner
    if best.hill > USUAL.hill:  # among many candidates, a Hill coefficient that is off by one costs many edges
        steep = [each for each in _beside(hills, best.hill) if each > USUAL.hill]
        best = contest.run_off(best, [best._replace(hill=each) for each in steep])
    if delay is None and best.delay > 0:
        best = contest.refit("settings-delay", best, (best.delay * FINE_DELAYS).round(DIGITS).tolist())
    return best
