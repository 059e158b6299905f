"""The paper's ODE search on the CPU, on the paper's data: python benchmarks/ode_paper.py [speed] [genome]"""

import sys
import time

from measure import SHARED_DATA, print_table, seconds
from peers import odeint_solver

import dgrn
from dgrn.kinetics.paper.annealing import SOLVES_PER_TRIAL

PATHS = [SHARED_DATA / "kinetic-paper" / f"genes1000-experiment{k}.tsv" for k in (1, 2)]


def speed() -> None:
    table = dgrn.read_matrix(PATHS[0])
    solvers = [odeint_solver(table.columns.to_numpy(float), table.to_numpy(), gene, gene) for gene in range(200)]
    baseline = len(solvers) / seconds(lambda: [solver() for solver in solvers], 3)
    keywords = {"search": "paper", "targets": table.index[:100], "trials": 10_000, "device": "cpu"}
    times = [seconds(lambda n=n: dgrn.ode_search(table, workers=n, **keywords), 3) for n in (1, 2)]
    rates = [100 * 10_000 * SOLVES_PER_TRIAL / each for each in times]
    rows = zip(["odeint", "dgrn, 1 worker", "dgrn, 2 workers"], [baseline, *rates], strict=True)
    print_table(["Whole calls", "solves a second", "x odeint"], [(name, rate, rate / baseline) for name, rate in rows])
    print(f"2 workers are {rates[1] / rates[0]:.2f} times as fast as 1.\n")


def genome() -> None:
    start = time.perf_counter()
    network = dgrn.ode_search(PATHS, search="paper", top="all", device="cpu")
    print(f"1,000 genes, two experiments, {network.targets.tried.sum():,} trials: {time.perf_counter() - start:.0f} s")
    print(network.targets.status.value_counts().to_string())
    print(network.edges.query("target == 'G645' and regulator in ('G359', 'G594', 'G973')").to_string())


if __name__ == "__main__":
    for part in sys.argv[1:] or ["speed", "genome"]:
        {"speed": speed, "genome": genome}[part]()
