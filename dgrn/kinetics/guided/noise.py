"""Estimates measurement noise from the series themselves, and removes it.

Each series, as log(value + floor), is a smooth random curve plus white noise. The noise and the floor are shared by
all genes and the curve's kind and size belong to each gene; all are chosen by marginal likelihood. A gene with no order
in time is flattened, or its spikes would explain other genes' by coincidence.
"""

from typing import NamedTuple

import numpy as np

LEVELS = np.geomspace(1e-4, 3, 46)  # of noise
FLOORS = (1e-5, 1e-3, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)  # over the typical gene's largest value
SIZES = np.geomspace(1e-9, 1e4, 27)  # of a curve's variance
FADES = 8, 28, 90  # rates at which a curve settles down, over its whole length; a fast one needs as many points
SAMPLE = 200  # genes that the noise is estimated from
FADED, MOST_FADED = 1e-4, 0.1  # of the typical gene's largest value; and the share of a series that may lie below it
WINDOW = 256  # a longer series is smoothed in pieces, since the work is cubic in its length


class Noise(NamedTuple):
    """A value y has a standard deviation of about level * (y + floor)."""

    level: float
    floor: float


def _kernels(t: np.ndarray) -> list[np.ndarray]:
    """Covariances of the kinds of curve on 0..1: a random walk, damped or integrated, each steady or settling down.

    In a long series, all may be over within its first few points. A smooth curve may start at any slope.
    """
    fine = np.unique(np.concatenate([np.linspace(0, 1, 101), t]))
    middle, width = (fine[1:] + fine[:-1]) / 2, np.diff(fine)
    since, kernels = np.maximum(t[:, None] - middle, 0), []
    for fade in (0, *(each for each in FADES if each == FADES[0] or each < len(t))):
        rate = max(fade, FADES[0])
        responses = since > 0, -np.expm1(-rate * since), 4 * since
        trends = np.zeros(len(t)), np.exp(-rate * t), t
        kernels += [
            (r * width * np.exp(-fade * middle)) @ r.T + np.outer(s, s) for r, s in zip(responses, trends, strict=True)
        ]
    return kernels


class _Spectra:
    """One experiment in the eigenvectors of each kind of curve, after its mean is removed."""

    def __init__(self, times: np.ndarray) -> None:
        count = len(times)
        contrasts = np.linalg.qr(np.ones((count, 1)), mode="complete")[0][:, 1:]
        t = (times - times[0]) / np.ptp(times)
        pairs = [np.linalg.eigh(contrasts.T @ kernel @ contrasts) for kernel in _kernels(t)]
        self.power = np.maximum([values for values, _ in pairs], 0)  # (kinds, contrasts)
        self.basis = np.array([contrasts @ vectors for _, vectors in pairs])  # (kinds, times, contrasts)

    def likelihood(self, logs: np.ndarray, level: float) -> np.ndarray:
        """Log-likelihood for each kind of curve, gene and size."""
        variance = self.power[:, :, None] * SIZES + level**2
        return -0.5 * ((logs @ self.basis) ** 2 @ (1 / variance) + np.log(variance).sum(axis=1, keepdims=True))

    def smooth(self, logs: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """The posterior mean over kinds and sizes of curve, and the log odds of no curve but more noise."""
        likelihood = self.likelihood(logs, level)
        best = likelihood.max(axis=(0, 2), keepdims=True)
        weight = np.exp(likelihood - best)
        mass = weight.sum(axis=(0, 2), keepdims=True)
        noisy = level**2 / (self.power[:, None, :] * SIZES[:, None] + level**2)
        removed = ((logs @ self.basis) * ((weight / mass) @ noisy)) @ self.basis.transpose(0, 2, 1)

        variance = np.maximum(logs.var(axis=1, ddof=1), level**2)
        white = -0.5 * (logs.shape[1] - 1) * (np.log(variance) + logs.var(axis=1, ddof=1) / variance)
        return logs - removed.sum(axis=0), white - (best + np.log(mass / len(self.power))).ravel()


def _erratic(odds: np.ndarray, loud: np.ndarray) -> np.ndarray:
    """The probability that each gene is only noise. How common that is, is learned from those that vary widely."""
    ratio, share = np.exp(np.clip(odds, -50, 50)), 0.5
    for _ in range(30):
        chance = share * ratio / (share * ratio + 1 - share)
        share = max(chance[loud].sum() / (loud.sum() + 0.1), 1e-6)
    return chance


def denoise(times: list[np.ndarray], values: list[np.ndarray]) -> tuple[Noise, list[np.ndarray]]:
    """The noise, and each experiment's values (genes, times) without it."""
    pieces = [-(-len(each) // WINDOW) for each in times]
    noise, smooth = _denoise(
        [part for each, count in zip(times, pieces, strict=True) for part in np.array_split(each, count)],
        [part for table, count in zip(values, pieces, strict=True) for part in np.array_split(table, count, axis=1)],
    )
    return noise, [
        np.hstack(smooth[stop - count : stop]) for count, stop in zip(pieces, np.cumsum(pieces), strict=True)
    ]


def _telling(table: np.ndarray, *, faded: bool) -> np.ndarray:
    """The series that show the noise. One that has `faded` to nothing lies flat on any floor, as if it had none."""
    return table[(np.ptp(table, axis=1) > 0) & ~(faded & (np.mean(table < FADED, axis=1) > MOST_FADED))]


def _denoise(times: list[np.ndarray], values: list[np.ndarray]) -> tuple[Noise, list[np.ndarray]]:
    peaks = np.max([table.max(axis=1) for table in values], axis=0)
    unit = float(np.median(peaks[peaks > 0])) if peaks.any() else 1.0
    spectra = [_Spectra(each) for each in times]
    sample = np.unique(np.linspace(0, len(peaks) - 1, SAMPLE).astype(int))
    # Zeros are values below a limit of detection. A floor under that limit would take them for exact ones.
    varying = np.concatenate([table[sample[np.ptp(table[sample], axis=1) > 0]].ravel() for table in values]) / unit
    zeros = np.mean(varying == 0) if len(varying) else 0
    limit = np.quantile(varying[varying > 0], zeros) if zeros else 0
    floors = [floor for floor in FLOORS[:-1] if floor >= limit] + [FLOORS[-1]]
    used = [_telling(table[sample] / unit, faded=limit < FADED) for table in values]
    if not any(map(len, used)):
        used = [_telling(table[sample] / unit, faded=False) for table in values]

    def likelihood(level: float, floor: float) -> float:
        result = 0.0
        for spectrum, table in zip(spectra, used, strict=True):
            logs = np.log(table + floor)
            best = spectrum.likelihood(logs, level).max(axis=(0, 2))
            result += best.sum() - logs.mean(axis=1).sum() * (logs.shape[1] - 1)  # with the logarithm's Jacobian
        return result

    _, coarse, floor = max((likelihood(LEVELS[k], floor), k, floor) for k in range(2, 46, 4) for floor in floors)
    level = max(LEVELS[max(coarse - 3, 0) : coarse + 4], key=lambda level: likelihood(level, floor))
    logs = [np.log(table / unit + floor) for table in values]
    smooth, odds = [], np.zeros(len(peaks))
    for spectrum, table in zip(spectra, logs, strict=True):
        parts = [spectrum.smooth(part, level) for part in np.array_split(table, len(table) // 1000 + 1)]
        smooth.append(np.concatenate([curves for curves, _ in parts]))
        odds += np.concatenate([each for _, each in parts])
    erratic = _erratic(odds, np.max([table.std(axis=1) for table in logs], axis=0) > 2 * level)[:, None]
    smooth = [(1 - erratic) * table + erratic * table.mean(axis=1, keepdims=True) for table in smooth]
    return Noise(float(level), floor * unit), [np.maximum(np.exp(table) - floor, 0) * unit for table in smooth]
