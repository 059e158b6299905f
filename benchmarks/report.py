"""The report's size and first sentence: on real studies, on two halves of one condition, and at 60,000 genes."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measure import SHARED_DATA, print_table

import dgrn

REAL, PRIOR = SHARED_DATA / "real", SHARED_DATA / "human" / "collectri.tsv.gz"
TARGETS = 250  # searched in the time courses; drivers come from all genes


def cells() -> dgrn.Network:
    folder = REAL / "kang_ifnb"
    return dgrn.double_ot(folder / "cells.h5ad", sample_sheet=folder / "samples.tsv", prior=PRIOR)


def tumours(*, halves: bool) -> dgrn.Network:
    sheet = pd.read_csv(REAL / "scanb_er" / "samples.tsv", sep="\t")
    design = {"condition": "er", "compare": ["neg", "pos"]}
    if halves:
        sheet["half"] = np.random.default_rng(0).choice(["A", "B"], len(sheet))
        design = {"where": "er=pos", "condition": "half", "compare": ["A", "B"]}
    return dgrn.double_ot(REAL / "scanb_er" / "expression.tsv.gz", sample_sheet=sheet, prior=PRIOR, **design)


def t_cells() -> dgrn.Network:
    folder = REAL / "tcell_activation"
    counts = pd.read_csv(folder / "counts.tsv.gz", sep="\t", index_col=0)
    targets = np.log2(1 + 1e6 * counts / counts.sum()).std(axis=1).nlargest(TARGETS).index
    regulators = pd.read_csv(PRIOR, sep="\t")["source"].unique()
    lists = {"regulators": regulators, "targets": targets}
    return dgrn.ode_search(counts, sample_sheet=folder / "samples.tsv", control="ctr", prior=PRIOR, **lists)


def genome() -> dgrn.Network:
    """Noise and long names, which pack worst."""
    rng = np.random.default_rng(0)
    genes = [f"ENSG{number:011d}" for number in rng.choice(300_000, 60_000, replace=False)]
    before, after = (pd.DataFrame(rng.normal(8, 1, (len(genes), 30)), genes).add_prefix(side) for side in "AB")
    return dgrn.double_ot(before, after, regulators=genes[:3000], top=1_000_000)


def main() -> None:
    runs = {
        "kang_ifnb": cells,
        "scanb_er": lambda: tumours(halves=False),
        "tcell_activation": t_cells,
        "Halves of scanb_er's ER+": lambda: tumours(halves=True),
        "Noise, a million edges": genome,
    }
    rows = []
    with TemporaryDirectory() as folder:
        for name, run in runs.items():
            network = run()
            size = dgrn.write_report(network, Path(folder) / "report.html").stat().st_size
            rows.append([name, f"{len(network.genes):,}", f"{size / 1e6:.1f} MB", network.story.headline])
    print_table(["Run", "Genes", "Page", "First sentence"], rows)


if __name__ == "__main__":
    main()
