"""The gene filters."""

import numpy as np

from dgrn.data.filters import Selection, filter_genes
from dgrn.data.options.reading import Preparing


def test_a_stray_count_is_not_most_variable_in_any_unit():
    values = np.full((5, 12), 50.0) + np.arange(12) % 2
    values[1], values[3] = np.eye(12)[4], np.linspace(10, 90, 12)
    for unit in (1e-3, 1e3):
        selection = Selection(np.array(list("abcde"), object), [], {})
        filter_genes(selection, [unit * values], np.array([0]), Preparing(most_variable=1), relative=True)
        assert selection.genes[selection.keep].tolist() == ["a", "d"]
