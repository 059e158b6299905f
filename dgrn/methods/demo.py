"""Both methods on simulated data, scored against the truth."""

from pathlib import Path
from typing import Any

from dgrn.accuracy import evaluate
from dgrn.io.tables import write_new_tables
from dgrn.methods.ode.algorithm import ode_search
from dgrn.methods.ot.algorithm import double_ot
from dgrn.simulate.kinetics import simulate_kinetics
from dgrn.simulate.samples import simulate_samples


def demo(out: str | Path | None = None, **options: Any) -> str:
    """A table of accuracy beside chance. ``out`` gets the data (samples/, kinetics/) and the runs (ot/, ode/)."""
    before, after, linked = simulate_samples(500, 100)
    series, regulated = simulate_kinetics(50, experiments=4)
    folders: dict[str, Path | None] = {name: None if out is None else Path(out, name) for name in ("ot", "ode")}
    if out is not None:
        write_new_tables({"before": before, "after": after, "truth": linked}, Path(out, "samples"))
        courses = {f"experiment{k}": table for k, table in enumerate(series, 1)}
        write_new_tables(courses | {"truth": regulated}, Path(out, "kinetics"))
    transported = double_ot(before, after, paired=False, top="all", out=folders["ot"], **options)
    searched = ode_search(series, top="all", out=folders["ode"], **options)
    scores = {
        "Double OT, 500 genes, 100 unpaired samples": evaluate(transported, linked),
        "ODE search, 50 genes, 4 time courses": evaluate(searched, regulated),
    }
    lines = [f"\n{'':44}{'AUROC (chance)':18}{'AUPR (chance)':18}Early precision (chance)"]
    for name, found in scores.items():
        measures = ("auroc", "aupr", "early_precision")
        cells = (f"{getattr(found, each):.3f} ({getattr(found, each + '_chance'):.3f})" for each in measures)
        lines.append(f"{name:44}" + "".join(f"{cell:18}" for cell in cells).rstrip())
    return "\n".join(lines)
