"""dgrn simulate and dgrn demo."""

from pathlib import Path
from typing import Any

import dgrn
from dgrn.cli.parsing import add_command, count


def _save(tables: dict[str, Any], out: str) -> None:
    from dgrn.io.tables import write_new_tables

    write_new_tables(tables, Path(out))
    print(f"Wrote {', '.join(f'{name}.tsv' for name in tables)} to {out}")


def _samples(out: str, **keywords: Any) -> None:
    _save(dict(zip(("before", "after", "truth"), dgrn.simulate_samples(**keywords), strict=True)), out)


def _kinetics(out: str, **keywords: Any) -> None:
    series, truth = dgrn.simulate_kinetics(**keywords)
    _save({f"experiment{k}": table for k, table in enumerate(series, 1)} | {"truth": truth}, out)


def _demo(**keywords: Any) -> None:
    from dgrn.methods.demo import demo

    print(demo(**keywords))


def _add_simulator(kinds: Any, name: str, function: Any, summary: str, genes: int) -> Any:
    add = add_command(kinds, name, function, summary).add_argument
    add("-o", "--out", required=True, metavar="FOLDER")
    add("--genes", type=count, metavar="N", help=f"default: {genes}")
    add("--seed", type=int, metavar="N", help="default: 0")
    return add


def add_commands(commands: Any) -> None:
    summary = "each paper's synthetic data, with its true network"
    kinds = commands.add_parser("simulate", help=summary, description=summary).add_subparsers(required=True)
    add = _add_simulator(kinds, "samples", _samples, "two paired conditions, for Double OT", 500)
    add("--samples", type=count, metavar="N", help="default: 100")
    add("--differential", type=float, metavar="SHARE", help="the share of genes that change (default: 0.1)")
    add("--parents", type=float, metavar="N", help="a changed gene's mean regulators, itself included (default: 5)")
    add = _add_simulator(kinds, "kinetics", _kinetics, "time courses, for the ODE search", 100)
    add("--experiments", type=int, metavar="N", help="default: 2")
    add("--times", type=int, metavar="N", help="default: 12")
    add("--noise", type=float, metavar="CV", help="measurement noise, relative to the value (default: 0)")

    parser = add_command(commands, "demo", _demo, "both methods on simulated data, scored against the truth")
    parser.add_argument("-o", "--out", metavar="RUN", help="keep the data and both runs in this folder")
    parser.add_argument("--device", choices=["auto", "cpu", "gpu"], help="default: auto")
