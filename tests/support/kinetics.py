"""Inputs for the kinetic kernels."""

import numpy as np

from dgrn.kinetics.series import Experiment


def experiment_of(table):
    return Experiment(table.columns.to_numpy(float), table.to_numpy(), np.ones(table.shape))
