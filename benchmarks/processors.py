"""Whether AVX2 and AVX-512 give the same edges, and what that costs. Needs a processor with AVX-512.

The cost is against leaving LLVM to choose which products to fuse, as it would for each processor.
"""

import hashlib
import os
import subprocess
import sys
import tempfile
import time

from measure import print_table

SEARCHES = {"guided": {}, "paper": {"trials": 4000}}
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


def search_both(fusing: str) -> None:
    """Prints each search's processor time and a digest of its edges."""
    import dgrn
    from dgrn.device import simd

    if fusing == "llvm":
        simd._float_arithmetic = lambda builder, name, a, b: getattr(builder, "f" + name)(a, b, flags=("contract",))
    series = dgrn.simulate_kinetics(60)[0]
    for search, keywords in SEARCHES.items():
        times = []
        for _ in range(3):  # the first compiles
            start = time.process_time()
            edges = dgrn.ode_search(series, search=search, device="cpu", workers=1, **keywords).edges
            times.append(time.process_time() - start)
        print(min(times), hashlib.sha256(edges.to_csv().encode()).hexdigest())


def measured(fusing: str, settings: dict[str, str]) -> list[tuple[float, str]]:
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | settings | ({"NUMBA_CACHE_DIR": cache} if fusing == "llvm" else {})
        printed = subprocess.check_output([sys.executable, __file__, fusing], env=environment, text=True)
    return [(float(seconds), digest) for seconds, digest in map(str.split, printed.splitlines())]


if __name__ == "__main__":
    if sys.argv[1:]:
        search_both(sys.argv[1])
    else:
        runs = [measured(fusing, settings) for fusing in ("source", "llvm") for settings in ({}, AVX2)]
        rows = [
            (search, wide[1] == narrow[1], free[1] == free_narrow[1], wide[0] / free[0], narrow[0] / free_narrow[0])
            for search, wide, narrow, free, free_narrow in zip(SEARCHES, *runs, strict=True)
        ]
        print_table(("Search", "Same edges", "... if LLVM chose", "Time over LLVM's, AVX-512", "... AVX2"), rows)
