"""A time-course analysis: python examples/time_course.py [SERIES...]

With no files it simulates four noisy experiments on a known network, and scores the result against that.
"""

import sys

import dgrn

if len(sys.argv) > 1:
    series, truth = sys.argv[1:], None
else:
    series, truth = dgrn.simulate_kinetics(40, experiments=4, noise=0.02, seed=1)

network = dgrn.ode_search(series, top="all", out="time-course")
print("Chosen from the data:", network.info["settings"])
print(network.targets["status"].value_counts().to_string(), end="\n\n")

confident = network.edges[network.edges["frequency"] > 0.8]
print(f"{len(confident)} edges are in more than 80% of their target's models. The best ten:")
print(network.edges.head(10).to_string(index=False), end="\n\n")

if truth is not None:
    found = dgrn.evaluate(network, truth)
    print(f"AUPR {found.aupr:.3f}, chance {found.aupr_chance:.3f}")

dgrn.plot_fit(network, network.edges["target"].iloc[0]).savefig("time-course/best-fit.png")
print("Open", dgrn.write_report("time-course"))
