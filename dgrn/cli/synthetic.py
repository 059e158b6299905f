"""dgrn simulate and dgrn demo."""

from pathlib import Path
from typing import Any

import dgrn
from dgrn.cli.flags import add_command
from dgrn.options import Choice, Options, Source, option, record
from dgrn.simulate.options import KineticSimulation, SampleSimulation, StudySimulation


@record()
class DemoOptions(Options):
    out: str | None = option(Source("FOLDER", read=False), "keep the data and the runs here", default=None, short="-o")
    device: str = option(Choice("auto", "cpu", "gpu"), "auto takes a GPU if there is one", default="auto")


def _save(tables: dict[str, Any], out: str) -> None:
    from dgrn.io.tables import write_new_tables

    write_new_tables(tables, Path(out))
    print(f"Wrote {', '.join(f'{name}.tsv' for name in tables)} to {out}")


def _samples(out: str, **keywords: Any) -> None:
    _save(dict(zip(("before", "after", "truth"), dgrn.simulate_samples(**keywords), strict=True)), out)


def _kinetics(out: str, **keywords: Any) -> None:
    series, truth = dgrn.simulate_kinetics(**keywords)
    _save({f"experiment{k}": table for k, table in enumerate(series, 1)} | {"truth": truth}, out)


def _study(out: str, **keywords: Any) -> None:
    _save(dgrn.simulate_study(**keywords)._asdict(), out)


def _demo(**keywords: Any) -> None:
    from dgrn.methods.demo import demo

    print(demo(**keywords))


def add_commands(commands: Any) -> None:
    summary = "synthetic data, with its true network"
    kinds = commands.add_parser("simulate", help=summary, description=summary).add_subparsers(required=True)
    for simulator in (
        ("study", _study, "counts, a sample sheet and a prior, with known drivers", StudySimulation),
        ("samples", _samples, "two paired conditions, as the Double OT paper makes them", SampleSimulation),
        ("kinetics", _kinetics, "time courses, as the ODE search's paper makes them", KineticSimulation),
    ):
        add_command(kinds, *simulator).add_argument("-o", "--out", required=True, metavar="FOLDER")
    add_command(commands, "demo", _demo, "both methods on simulated data, scored against the truth", DemoOptions)
