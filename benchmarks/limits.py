"""The two hot loops beside this machine's limits: python benchmarks/limits.py"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
from measure import print_table, seconds
from threadpoolctl import threadpool_limits

import dgrn
from dgrn.device import get_device
from dgrn.device.lanes import Array, load, store
from dgrn.kinetics.paper.annealing import SOLVES_PER_TRIAL
from dgrn.kinetics.paper.course import PANELS
from dgrn.kinetics.paper.ensemble import size_distribution
from dgrn.runtime.pools import ThreadPool
from dgrn.runtime.resources import cores
from dgrn.transport import sinkhorn
from dgrn.transport.plan import solve_here
from dgrn.transport.problem import Problem


def multiply_add(item: int, values: Array, steps: int) -> None:
    """Independent chains of fused multiply-adds, all in registers."""
    x = load(values, 0)
    a, b, c, d, e, f = x, x + 1, x + 2, x + 3, x + 4, x + 5
    for _ in range(steps):
        a, b, c, d, e, f = a * x + x, b * x + x, c * x + x, d * x + x, e * x + x, f * x + x
    store(values, 32, a + b + c + d + e + f)


def memory() -> None:
    threads, block = cores(), np.ones((cores(), (2 << 30) // 4 // cores()), np.float32)
    with ThreadPoolExecutor(threads) as pool:
        reading = block.nbytes / seconds(lambda: list(pool.map(np.max, block)), 9)
    rows = [("Reading 2 GB (numpy.max)", reading / 1e9, 100.0)]
    for regulators, genes in [(20_000, 20_000), (6000, 60_000)]:
        before, after = (table.to_numpy() for table in dgrn.simulate_samples(genes, 50)[:2])
        tiles, state, _ = solve_here(Problem(before[:regulators], after, np.arange(regulators)))
        call = "pass", sinkhorn.sweep, tiles, tiles.count, state.gibbs, np.ones(regulators), np.ones(genes), 0.5
        with closing(ThreadPool(threads)) as pool:
            rate = 4 * regulators * genes / seconds(lambda pool=pool, call=call: pool.spread(*call), 9)
        rows.append((f"A Sinkhorn pass, {regulators:,} x {genes:,}", rate / 1e9, 100 * rate / reading))
    print_table([f"{threads} cores", "GB/s", "% of reading"], rows)


def arithmetic() -> None:
    steps, values = 50_000_000, np.full(64, 0.5, np.float32)
    peak = 6 * 32 * steps / seconds(lambda: get_device("cpu").launch(multiply_add, 1, values, steps))
    series, trials = dgrn.simulate_kinetics(1000)[0][0], 500_000
    keywords = {"search": "paper", "targets": ["G1"], "trials": trials, "workers": 1, "device": "cpu"}
    solves = trials * SOLVES_PER_TRIAL / seconds(lambda: dgrn.ode_search(series, **keywords), 3)
    # Instructions, a multiply-add being one: 35 a panel, 16 an interval, 6 a term and knot, 50 a parameter's move.
    terms = size_distribution(999) @ np.arange(len(size_distribution(999)))
    work = solves * (11 * (35 * PANELS + 16) + 12 * 6 * terms + 50 * (terms + 3))
    rows = [("Multiply-adds alone", peak / 1e9, 100.0), ("The paper's search", work / 1e9, 100 * work / peak)]
    print_table(["One core", "10^9 float32 operations a second", "% of that"], rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        memory()
        arithmetic()
