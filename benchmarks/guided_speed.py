"""CPU time and AUPR of the guided search among 1,600 regulators, beside that of another checkout, such as a release.

    python benchmarks/guided_speed.py                       # this checkout alone, in two minutes
    python benchmarks/guided_speed.py --beside ../release   # about five minutes more

The stages before the last are the same for any number of targets, so a genome's time is theirs plus 20,000 targets'.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from measure import ROOT, print_table

# Experiments, times in each, and targets. The first and the last differ tenfold in nothing but the points.
CASES = [(2, 12, 800), (10, 21, 120), (20, 12, 120)]
GENOME = 20_000

_RUN = """
import json, logging, sys, time, dgrn, numpy as np
from sklearn.metrics import average_precision_score
logging.disable(logging.WARNING)
experiments, times, targets = map(int, sys.argv[1:])
dgrn.ode_search(dgrn.simulate_kinetics(10)[0], trials=1, device="cpu", workers=1)  # loads the kernels
series, truth = dgrn.simulate_kinetics(1600, experiments=experiments, times=times, noise=0.02, seed=21)
start = time.process_time()
network = dgrn.ode_search(series, targets=list(series[0].index[:targets]), top="all", device="cpu", workers=1)
whole, seconds = time.process_time() - start, network.info["seconds"]
share, pairs = seconds["search"] / seconds["total"], network.edges[["regulator", "target"]].astype(str)
true = pairs.merge(truth, how="left")["sign"].notna()
values = np.hstack(series)
r = np.abs(np.corrcoef(values))[tuple(series[0].index.get_indexer(pairs[end]) for end in pairs)]
scores = [average_precision_score(true, each) for each in (network.edges["score"], np.nan_to_num(r))]
print(json.dumps([whole * (1 - share), whole * share / targets, *scores]))
"""


def timed(checkout: Path, case: tuple[int, int, int]) -> list[float]:
    """CPU seconds before the last stage, and for each target in it; its AUPR, and Pearson's."""
    environment = os.environ | {"PYTHONPATH": str(checkout), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", _RUN, *map(str, case)]
    return json.loads(subprocess.run(command, cwd=checkout, env=environment, capture_output=True, check=True).stdout)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--beside", type=Path, metavar="CHECKOUT", help="timed on the first two cases")
    other, rows = parser.parse_args().beside, []
    for case in CASES:
        before, each, aupr, pearson = timed(ROOT, case)
        rows.append([case[0] * case[1], before, each, (before + GENOME * each) / 60, aupr, pearson, "", ""])
        if other and case in CASES[:2]:
            theirs = timed(other.resolve(), case)
            rows[-1][6:] = (theirs[0] + GENOME * theirs[1]) / (before + GENOME * each), theirs[2]
    header = ["Points", "CPU s before", "A target", "Minutes a genome", "AUPR", "Pearson's"]
    print_table([*header, "Times as fast as the other", "The other's AUPR"], rows)
    print(f"Ten times the points take {rows[2][3] / rows[0][3]:.1f} times as long.")
