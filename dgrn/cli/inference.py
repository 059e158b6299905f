"""dgrn ot, dgrn ode and dgrn run."""

import argparse
from typing import Any

import dgrn
from dgrn.cli.parsing import add_command, count, count_or_all
from dgrn.cli.placement import add_placement_flags, with_cluster
from dgrn.cli.reading import add_condition_flags, add_series_flags


def _finished(network: "dgrn.Network", out: str | None) -> None:
    print(network.summary() + (f", in {out}" if out and network.info["status"] == "complete" else ""))


def _ot(**keywords: Any) -> None:
    _finished(dgrn.double_ot(**with_cluster(keywords)), keywords["out"])


def _ode(**keywords: Any) -> None:
    _finished(dgrn.ode_search(**with_cluster(keywords)), keywords["out"])


def _run(config: str, **keywords: Any) -> None:
    _finished(dgrn.run_pipeline(config, **with_cluster(keywords)), keywords.get("out"))


def _add_shared(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--out", required=True, metavar="RUN", help="the run folder; the same command resumes a stopped run")
    add("--top", type=count_or_all, metavar="N|all", help="edges to keep (default: 100,000)")
    add("--regulators", metavar="FILE", help="the genes that may regulate, one a line (default: all)")
    add("--seed", type=int, metavar="N", help="default: 0")


def _add_ot(commands: Any) -> None:
    parser = add_command(commands, "ot", _ot, "Double OT: the differential network between two conditions")
    parser.add_argument("before", metavar="BEFORE", help="genes x samples")
    parser.add_argument(
        "after", metavar="AFTER", nargs="?", help="genes x samples; omit if a sample sheet splits BEFORE"
    )
    _add_shared(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--paired", action="store_true", help="pair the samples that are named in both tables")
    add("--unpaired", dest="paired", action="store_false", help="ignore sample names, and align the samples")

    add = parser.add_argument_group("which edges to believe").add_argument
    add("--direct", action="store_true", help="score each edge by its effect given the target's other regulators")
    add("--permutations", type=count, metavar="N", help="add q_value, from N runs on shuffled data")
    add("--bootstrap", type=count, metavar="N", help="add stability, from N runs on resampled pairs")

    add = parser.add_argument_group("sample alignment").add_argument
    add("--align", choices=["whitened", "paper"], help="default: whitened")
    add("--budget", type=int, metavar="S", help="pairs to make (default: the smaller number of samples)")
    add("--components", type=int, metavar="R", help="principal components (paper: all are kept by default)")
    add("--align-reg", type=float, metavar="X", help="paper: entropic regularisation, 0 for exact (default: 0.005)")

    add = parser.add_argument_group("gene-level transport").add_argument
    add("--reg", type=float, metavar="X", help="entropic regularisation (default: 0.05)")
    add("--relax", type=float, metavar="X", help="marginal relaxation (default: 0.05)")
    add("--equal-mass", action="store_true", help="give all genes the same mass, as z-scores and log ratios need")
    add("--store-cost", action=argparse.BooleanOptionalAction, help="write cost.zarr (default: yes)")
    add_placement_flags(parser)
    add_condition_flags(parser)


def _add_ode(commands: Any) -> None:
    parser = add_command(commands, "ode", _ode, "the ODE subnetwork search: signed edges from time courses")
    parser.add_argument("series", metavar="SERIES", nargs="+", help="genes x times, or the DREAM layout")
    _add_shared(parser)
    add = parser.add_argument_group("the search").add_argument
    add("--search", choices=["guided", "paper"], help="default: guided")
    add("--targets", metavar="FILE", help="the genes to explain, one a line (default: all)")
    add("--trials", type=count, metavar="N", help="models to try for each target (paper: and each experiment)")
    add("--hill", type=float, metavar="N", help="the Hill coefficient (default: chosen from the data; paper: 4)")
    add("--delay", type=float, metavar="T", help="in the data's time (default: chosen; paper: one interval)")
    add("--keep", type=count, metavar="N", help="best models to keep for each target (default: 10)")
    add("--prior", metavar="RUN_OR_EDGES", help="guided: a Double OT run or an edge table that tilts the search")
    add("--stimulus-end", type=float, metavar="T", help="guided: when stimuli end (default: chosen from the data)")
    add("--threshold", type=float, metavar="X", help="paper: accept models whose error is below X (default: 0.005)")
    add("--combine", choices=["cv", "union", "intersection"], help="paper: how experiments combine (default: cv)")
    add_placement_flags(parser)
    add_series_flags(parser)


def add_commands(commands: Any) -> None:
    _add_ot(commands)
    _add_ode(commands)
    parser = add_command(commands, "run", _run, "Double OT, then the ODE search with its result as the prior")
    parser.add_argument("config", metavar="CONFIG.toml")
    parser.add_argument("-o", "--out", metavar="RUN", help="the run folder (default: the one that the file names)")
    add_placement_flags(parser)
