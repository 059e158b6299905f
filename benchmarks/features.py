"""Every feature through the command line and Python, at three sizes: python benchmarks/features.py [FEATURE...]

The last size is ten times the work of the second, so "growth" should be at most 10. Shapes are awkward on purpose.
"""

import logging
import sys
import tempfile
from pathlib import Path

from feature_cases import FEATURES, informed, settled_seconds
from measure import DGRN, command, print_table


def feature(name: str) -> list[str]:
    """Its row of the table. The smallest size loads the kernels and the libraries for the others."""
    make, meaning, sizes, baseline = FEATURES[name]
    figures = []
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            case = make(Path(folder), *size)
            ours, whole = settled_seconds(case.python, size == sizes[0]), command(*DGRN, *case.arguments)
            figures.append([ours, whole.seconds, whole.peak_bytes / 1e9, case.baseline(size == sizes[0]) / ours])
    python, whole, peak, ratio = (
        ", ".join(f"{float(f'{x:.2g}'):,g}" for x in each) for each in zip(*figures, strict=True)
    )
    shapes = "; ".join(" x ".join(f"{each:,}" for each in size) for size in sizes)
    growth = f"{figures[2][0] / figures[1][0]:.1f}"
    return [name, f"{meaning}: {shapes}", python, whole, peak, f"{baseline}: {ratio}", growth]


def start_up() -> None:
    bare = "import pandas, distributed as d; c = d.LocalCluster(processes=False, protocol='tcp://', host='127.0.0.1', "
    bare += "dashboard_address='127.0.0.1:0'); d.Client(c).close(); c.close()"
    with tempfile.TemporaryDirectory() as folder:
        ours = command(*DGRN, *informed(Path(folder), 500, 50, 30).arguments, repeats=9).seconds
    peer, usage = command(sys.executable, "-c", bare, repeats=9).seconds, command(*DGRN, "--help", repeats=9).seconds
    print(f"dgrn --help: {usage:.2f} s. dgrn ot on 500 genes: {ours:.2f} s, {ours / peer:.2f} times the {peer:.2f} s")
    print("of a script that imports pandas and distributed and starts a local cluster of threads.\n")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    names = sys.argv[1:] or ["start-up", *FEATURES]
    if "start-up" in names:
        start_up()
    header = ["Feature", "Sizes", "Python (s)", "Command (s)", "Memory (GB)", "Times as fast as", "Growth"]
    print_table(header, (feature(name) for name in names if name != "start-up"))
