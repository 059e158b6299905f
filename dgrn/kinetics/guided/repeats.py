"""Finds the experiments that repeat each other, whether or not the design says so."""

import numpy as np

TIMES, GENES = 16, 500  # at which, and in which, experiments are compared
ALIKE = 0.85  # the agreement of their curves: 1 if they are equal, and 0 if unrelated
SAME_TIMES = 0.2  # the share of its duration by which a repeat's times may differ


def find_repeats(
    times: list[np.ndarray], smooth: list[np.ndarray], treatments: np.ndarray, controls: np.ndarray
) -> np.ndarray:
    """For each experiment the first that it repeats, or itself. `smooth` holds each one's (genes, times) over peaks.

    A repeat has the same treatment by the design, or its genes follow the same curves at about the same times.
    """
    genes = np.unique(np.linspace(0, len(smooth[0]) - 1, GENES).astype(int))
    spans, curves = np.array([(each[0], each[-1]) for each in times]), []
    for when, table in zip(times, smooth, strict=True):
        place = np.interp(np.linspace(when[0], when[-1], TIMES), when, np.arange(len(when)))
        left = np.minimum(place.astype(int), len(when) - 2)
        curves.append(table[genes][:, left] + (place - left) * np.diff(table[genes])[:, left])
    shapes = (np.array(curves) - np.mean(curves, axis=2, keepdims=True)).reshape(len(times), -1)
    products = shapes @ shapes.T
    squares = np.diag(products)
    alike = 2 * products > ALIKE * (squares + squares[:, None])
    alike &= np.abs(spans - spans[:, None]).max(axis=2) <= SAME_TIMES * np.ptp(spans, axis=1)
    alike = (alike & (controls == controls[:, None])) | (treatments == treatments[:, None])
    first = np.arange(len(times))
    for experiment in range(len(times)):
        first[experiment] = first[alike[experiment].argmax()]
    return first
