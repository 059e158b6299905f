"""Every feature through the command line and Python, at three sizes: python benchmarks/features.py [FEATURE...]

The last size is ten times the work of the second, so "growth" should be at most 10. Shapes are awkward on purpose.
"""

import logging
import sys
import tempfile
from pathlib import Path
from typing import Any

from feature_cases import FEATURES, informed
from measure import DGRN, command, print_table, seconds


def in_python(name: str, size: int, folder: str) -> None:
    """In a process of its own, for its peak memory."""
    make, _, sizes, _ = FEATURES[name]
    logging.disable(logging.WARNING)
    call = make(Path(folder), *sizes[size]).python
    first = seconds(call, 1)
    print(first if first > 0.5 else seconds(call, 5, warm=False))


def feature(name: str) -> list[list[Any]]:
    make, meaning, sizes, baseline = FEATURES[name]
    rows: list[list[Any]] = []
    for number, size in enumerate(sizes):
        with tempfile.TemporaryDirectory() as folder:
            case = make(Path(folder), *size)
            python = command(sys.executable, __file__, "--one", name, number, folder)
            whole, ours = command(*DGRN, *case.arguments), float(python.output)
            label = [f"{name} ({meaning})", baseline] if number == 0 else ["", ""]
            growth = ours / rows[1][3] if number == 2 else ""
            figures = [ours, python.peak_bytes / 1e9, whole.seconds, whole.peak_bytes / 1e9, case.baseline() / ours]
            rows.append([*label, " x ".join(f"{each:,}" for each in size), *figures, growth])
    return rows


def start_up() -> None:
    bare = "import pandas, distributed as d; c = d.LocalCluster(processes=False, protocol='tcp://', host='127.0.0.1', "
    bare += "dashboard_address='127.0.0.1:0'); d.Client(c).close(); c.close()"
    with tempfile.TemporaryDirectory() as folder:
        ours = command(*DGRN, *informed(Path(folder), 500, 50, 30).arguments, repeats=9).seconds
    peer, usage = command(sys.executable, "-c", bare, repeats=9).seconds, command(*DGRN, "--help", repeats=9).seconds
    print(f"dgrn --help: {usage:.2f} s. dgrn ot on 500 genes: {ours:.2f} s, {ours / peer:.2f} times the {peer:.2f} s")
    print("of a script that imports pandas and distributed and starts a local cluster of threads.\n")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        in_python(sys.argv[2], int(sys.argv[3]), sys.argv[4])
    else:
        logging.disable(logging.WARNING)
        names = sys.argv[1:] or ["start-up", *FEATURES]
        if "start-up" in names:
            start_up()
        header = ["Feature", "Baseline", "Size", "Python s", "GB", "Command s", "GB", "x baseline", "Growth"]
        print_table(header, [row for name in names if name != "start-up" for row in feature(name)])
