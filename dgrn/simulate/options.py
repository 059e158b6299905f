"""The options of the simulators."""

from typing import Any

from dgrn.options import Number, Object, Options, Whole, option, record

MOST_GENES = 1_000_000


@record()
class Simulating(Options):
    seed: int = option(Whole(0, 2**63 - 1), "for all random draws", default=0)


@record()
class OnNetwork(Simulating):
    network: Any = option(Object(), "a table of true edges to use instead of random ones", default=None)


@record()
class SampleSimulation(OnNetwork):
    genes: int = option(Whole(2, MOST_GENES), "how many genes", default=500, kw_only=False)
    samples: int = option(Whole(2), "how many samples in each condition", default=100, kw_only=False)
    differential: float = option(Number(0, 1, "SHARE"), "the share of genes that change", default=0.1)
    parents: float = option(Number(1, metavar="N"), "a changed gene's mean regulators, itself included", default=5)
    noise: float = option(Number(0), "the noise's standard deviation, as a share of the gene's own", default=0.5)


@record()
class KineticSimulation(OnNetwork):
    genes: int = option(Whole(2, MOST_GENES), "how many genes", default=100, kw_only=False)
    experiments: int = option(Whole(1), "how many time courses", default=2)
    times: int = option(Whole(2), "how many time points in each", default=12)
    noise: float = option(Number(0, metavar="CV"), "measurement noise, relative to the value", default=0.0)


@record()
class StudySimulation(Simulating):
    genes: int = option(Whole(3, MOST_GENES), "how many genes", default=2000, kw_only=False)
    samples: int = option(Whole(2), "how many samples in each condition", default=12, kw_only=False)
    regulators: int = option(Whole(1), "how many of the genes regulate others", default=60)
    drivers: int = option(Whole(0), "how many of those change their activity", default=3)
    depth: float = option(Number(0, 1e9, "N", above=True), "a typical gene's mean count", default=300)
