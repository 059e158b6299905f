"""From gene indices and arrays to the tables that users read."""

import numpy as np
import pandas as pd

from dgrn.kinetics.findings import Columns


def named_table(columns: Columns, genes: np.ndarray) -> pd.DataFrame:
    """Gene indices become names, and -1 an empty name."""
    names = np.append(genes.astype(object), "")
    table = {name: names[c] if name in ("regulator", "target", "gene") else c for name, c in columns.items()}
    return pd.DataFrame({name: c.astype(np.int64) if c.dtype.kind in "iu" else c for name, c in table.items()})


def left_out_table(left_out: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame({"gene": list(left_out), "reason": list(left_out.values())}, dtype=str)
