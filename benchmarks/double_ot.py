"""Double OT on the CPU, beside ot-grn and NumPy + POT: python benchmarks/double_ot.py [gastric] [large] [small]"""

import logging
import sys
import tempfile
from functools import partial
from importlib.resources import files

import numpy as np
import pandas as pd
from measure import DGRN, command, print_table, seconds
from peers import pot_top_edges

import dgrn

TOP = 10_000


def gastric() -> None:
    import ot_grn.double_ot  # noqa: F401

    authors = sys.modules["ot_grn.double_ot"]
    paths = [str(files("ot_grn") / "data" / f"{kind}_data_source1.csv") for kind in ("normal", "tumor")]
    before, after = (pd.read_csv(path, index_col=0) for path in paths)
    arrays = before.to_numpy(), after[before.columns].to_numpy()
    ours = seconds(lambda: dgrn.double_ot(before, after, paired=True, cost="paper", top=TOP, device="cpu"), 9)
    pot, tuned = (seconds(lambda tuned=tuned: pot_top_edges(*arrays, TOP, np, tuned)) for tuned in (False, True))
    with tempfile.TemporaryDirectory() as folder:
        whole = command(
            *DGRN,
            "ot",
            *paths,
            "--paired",
            "--cost",
            "paper",
            "--device",
            "cpu",
            "-o",
            folder,
            "--overwrite",
            repeats=7,
        )
    plans = []
    theirs = seconds(lambda: plans.append(authors.double_ot(*arrays)), 1, warm=False)
    rows = [("ot-grn", theirs), ("NumPy + POT", pot), ("NumPy + POT, tuned", tuned)]
    rows += [("dgrn.double_ot", ours), ("dgrn ot", whole.seconds)]
    header = ["Gastric, 6,276 x 43", "seconds", "x ot-grn", "x NumPy + POT"]
    print_table(header, [(name, time, theirs / time, pot / time) for name, time in rows])

    network, (plan,) = dgrn.double_ot(before, after, paired=True, cost="paper", top=TOP, device="cpu"), plans
    error = abs(network.scores(before.index, before.index).to_numpy() / plan - 1).max()
    np.fill_diagonal(plan, 0)
    ends = (before.index.get_indexer(network.edges[end]) for end in ("regulator", "target"))
    same = np.isin(np.ravel_multi_index(tuple(ends), plan.shape), np.argpartition(plan.ravel(), -TOP)[-TOP:]).mean()
    print(f"Largest relative difference from ot-grn over all scores: {error:.1e}. Same top {TOP:,}: {same:.2%}.\n")


def large_run(who: str) -> None:
    """In a process of its own, for its peak memory."""
    before, after, _ = dgrn.simulate_samples(20_000, 100)
    if who == "dgrn":
        print(seconds(lambda: dgrn.double_ot(before, after, paired=True, cost="paper", top=TOP, device="cpu"), 3))
    else:
        print(seconds(lambda: pot_top_edges(before.to_numpy(), after.to_numpy(), TOP, np, who.endswith("tuned")), 3))


def large() -> None:
    runs = {
        name: command(sys.executable, __file__, "--one", name) for name in ("NumPy + POT", "NumPy + POT, tuned", "dgrn")
    }
    peer = float(runs["NumPy + POT"].output)
    rows = [(name, float(run.output), peer / float(run.output), run.peak_bytes / 1e9) for name, run in runs.items()]
    print_table(["20,000 x 100", "seconds", "x NumPy + POT", "peak GB"], rows)


def small() -> None:
    """Where checks and names are much of the time. The top is the default, 100,000."""
    rows = []
    for genes, samples, count in (
        (700, 60, 30),
        (1000, 40, 1000),
        (2000, 50, 2000),
        (1500, 600, 1500),
        (9000, 60, 300),
    ):
        before, after, _ = dgrn.simulate_samples(genes, samples)
        arrays, top = (before.to_numpy()[:count], after.to_numpy()), min(100_000, count * (genes - 1))
        run = partial(dgrn.double_ot, before, after, paired=True, regulators=list(before.index[:count]), device="cpu")
        calls = partial(pot_top_edges, *arrays, top), partial(run, cost="paper"), run
        peer, paper, fused = (1000 * seconds(call, 21) for call in calls)
        rows.append([f"{genes:,} x {samples}, {count:,}", peer, paper, peer / paper, fused])
    print_table(["Genes x samples, regulators", "NumPy + POT, ms", "--cost paper", "x NumPy + POT", "fused"], rows)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    if sys.argv[1:2] == ["--one"]:
        large_run(sys.argv[2])
    else:
        for part in sys.argv[1:] or ["gastric", "large", "small"]:
            {"gastric": gastric, "large": large, "small": small}[part]()
