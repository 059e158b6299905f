"""One table with awkward names, which every way of saving must give back."""

import numpy as np
import pandas as pd

GENES = ["TP53", "NA", "1e5", "0012", "SEPT2", "HLA-A", "MAX", "nan", "TRUE", "C1orf112"]
TABLE = pd.DataFrame(
    np.random.default_rng(0).uniform(0, 3000, (10, 6)).round(4),
    pd.Index(GENES, name="gene"),
    [f"S{n}" for n in range(6)],
)


def assert_table(found, expected=TABLE):
    assert list(found.index) == list(expected.index)
    assert list(found.columns) == list(expected.columns)
    np.testing.assert_array_equal(found.to_numpy(float), expected.to_numpy(float))
