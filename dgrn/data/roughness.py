"""How far each sample lies from those beside it in time. Biology is smooth; noise and technical faults are not."""

from collections.abc import Iterator

import numpy as np


def neighbours(times: np.ndarray, courses: list[np.ndarray]) -> Iterator[tuple[int, int, int]]:
    """Each sample that has one on either side in its course, between those two. A replicate counts as a side."""
    for course in courses:
        ordered = course[np.argsort(times[course], kind="stable")].tolist()
        yield from zip(ordered, ordered[1:], ordered[2:], strict=False)


def roughness(values: np.ndarray, times: np.ndarray, courses: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each value less the straight line through its neighbours, and the mean of the three: (genes, inner samples)."""
    left, middle, right = np.array(list(neighbours(times, courses)), int).reshape(-1, 3).T
    span = times[right] - times[left]
    along = np.divide(times[middle] - times[left], span, out=np.full(len(span), 0.5), where=span > 0)
    line = values[:, left] * (1 - along) + values[:, right] * along
    return values[:, middle] - line, (values[:, left] + values[:, middle] + values[:, right]) / 3
