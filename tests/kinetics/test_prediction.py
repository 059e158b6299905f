"""Drawn networks, against the rate law by hand."""

import numpy as np
import pytest
from scipy import sparse

from dgrn.kinetics.prediction import Models, State, Switches, draw_networks, steady_change


def test_a_joint_model_reads_its_regulator_s_activity_and_not_its_mrna():
    one, binding, offset, activity = np.ones(1), 0.6, 0.1, 0.8
    terms = sparse.csr_array(([-binding], ([0], [2])), (1, 4))  # the lack of gene 0 inhibits gene 1
    models = Models(np.array([1]), one, 3 * one, one, one, np.zeros((1, 1)), terms, np.array([offset, 1]), 2 * one, one)

    def rest(acting):
        return 3 / (2 + (binding / (acting + offset)) ** 2)

    state = State(np.array([500, rest(activity)]), np.array([activity, rest(activity)]), -1)
    switches = Switches(np.zeros(2), state.levels, sparse.csr_array((2, 2)))
    networks = draw_networks(models, switches, [state], 2, np.random.default_rng(0))
    assert steady_change(networks, np.array([0]), 0.25)[:, 1] == pytest.approx(rest(activity / 4) - rest(activity))
