"""One time course, as the searches see it."""

from typing import NamedTuple

import numpy as np


class Experiment(NamedTuple):
    """Expression of every gene over time, on a linear scale."""

    times: np.ndarray  # (times,), float64, strictly increasing
    values: np.ndarray  # (genes, times), float64, >= 0: the mean over replicates, NaN where missing
    counts: np.ndarray  # (genes, times): the number of replicates behind each value, 0 where missing
