"""Validated inputs. Genes and samples are sorted by name, so their order in a file changes no result."""

from dataclasses import dataclass

import numpy as np

from dgrn.kinetics.series import Experiment


@dataclass(frozen=True)
class Conditions:
    """Two conditions on the same genes. Every value is finite and no gene is constant."""

    genes: np.ndarray  # (genes,) of str
    before: np.ndarray  # (genes, samples before), C order, float32 or float64
    after: np.ndarray  # (genes, samples after)
    before_samples: np.ndarray
    after_samples: np.ndarray
    paired: bool  # if so, column k of both matrices is the same subject
    regulators: np.ndarray  # increasing indices into genes
    notes: list[str]  # what was done to the input, as sentences for the user
    left_out: dict[str, str]  # gene -> reason


@dataclass(frozen=True)
class TimeCourses:
    """Experiments on the same genes. Each gene has at least two values in each experiment."""

    genes: np.ndarray
    experiments: list[Experiment]
    names: list[str]  # one for each experiment
    regulators: np.ndarray  # increasing indices into genes
    targets: np.ndarray
    notes: list[str]
    left_out: dict[str, str]
